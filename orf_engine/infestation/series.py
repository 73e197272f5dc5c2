"""Everything that is found about an infestation, and its tables."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..accuracy.estimates import AreaSample, Estimate
from ..accuracy.matrix import ratio
from ..assessment.assess import Assessment
from ..raster.class_raster import area_unit
from .false_change import false_transitions
from .states import CLEARED, HEALTHY, INFESTED, NEWLY_INFESTED, RECOVERED, UNSEEN, WATER
from .tally import StateMap, Tally, change_areas

WHOLE_MAP = "Whole map"


class Survey(NamedTuple):
    """One date."""

    date: str  # or the map's name, if the maps have no dates
    map: StateMap
    areas: np.ndarray  # zones x states, of all that this map shows
    rates: np.ndarray | None  # see `confusion_rates`
    assessment: Assessment | None = None
    infested: np.ndarray = np.empty(0, bool)  # a mask of the assessment's classes

    @property
    def adjusted(self) -> Estimate | None:
        """The infested area of the whole map, corrected for its errors."""
        return self.assessment.area(self.infested) if self.assessment else None

    @property
    def model(self) -> str | None:
        """The model that made the map, if it is recorded."""
        return self.map.raster.origin.model_id if self.map.raster.origin else None


def infested_share(areas: np.ndarray) -> np.ndarray:
    """The infested share of the plants, from areas whose last axis is the state. NaN where there are no plants."""
    return ratio(areas[..., INFESTED], areas[..., INFESTED] + areas[..., HEALTHY])


@dataclass(frozen=True, eq=False)
class Series:
    """Surveys from the earliest to the latest. Zone 0 is the whole map."""

    surveys: list[Survey]
    dated: bool
    zones: list[str]
    common: Tally

    @property
    def unit(self) -> str:
        """Of every area."""
        return area_unit(self.surveys[-1].map.raster.grid)

    @property
    def false_transitions(self) -> np.ndarray | None:
        """What the first and last maps would show of an unchanged site, if their errors are known."""
        first, last = self.surveys[0].rates, self.surveys[-1].rates
        if first is None or last is None:
            return None
        return false_transitions(self.common.areas[0, 0, :UNSEEN], first, last)

    @property
    def adjusted_change(self) -> Estimate | None:
        """The true change in the infested area, if the points of the last date are all labelled for the first too."""
        first, last = self.surveys[0].assessment, self.surveys[-1].assessment
        if not first or not last or not isinstance(last.sample, AreaSample):
            return None
        inside = last.cases.mapped >= 0
        if not np.isin(last.cases.unit[inside], first.cases.unit[first.cases.mapped >= 0]).all():
            return None
        before = np.isin(last.cases.unit, first.cases.unit[self.surveys[0].infested[first.cases.label]])
        return last.sample.growth(before, self.surveys[-1].infested[last.cases.label], inside)

    def rows(self) -> list[dict[str, Any]]:
        """A record for each zone and date. Only the `whole_` figures include pixels that another date lacks."""
        unit, records = self.unit, []
        for zone, name in enumerate(self.zones):
            for survey, areas in zip(self.surveys, self.common.areas[:, zone], strict=True):
                adjusted, whole = survey.adjusted if zone == 0 else None, survey.areas[zone]
                figures = {
                    f"mapped_infested_{unit}": areas[INFESTED],
                    f"mapped_healthy_{unit}": areas[HEALTHY],
                    f"mapped_water_{unit}": areas[WATER],
                    "percent_infested": 100 * infested_share(areas),
                    f"compared_{unit}": areas[:UNSEEN].sum(),
                    f"whole_mapped_infested_{unit}": whole[INFESTED],
                    f"whole_mapped_healthy_{unit}": whole[HEALTHY],
                    f"whole_adjusted_infested_{unit}": adjusted.value if adjusted else np.nan,
                    f"whole_adjusted_low_{unit}": adjusted.low if adjusted else np.nan,
                    f"whole_adjusted_high_{unit}": adjusted.high if adjusted else np.nan,
                }
                records.append({"zone": name, "date": survey.date} | {key: _tidy(own) for key, own in figures.items()})
        return records

    def zone_fields(self) -> dict[str, list[float | None]]:
        """Mapped figures for each zone, under names that are short enough for a shapefile."""
        latest, unit = self.surveys[-1].areas, "ha" if self.unit == "ha" else "px"
        columns = {
            f"infest_{unit}": latest[:, INFESTED],
            f"healthy_{unit}": latest[:, HEALTHY],
            "infest_pct": 100 * infested_share(latest),
            f"unknown_{unit}": latest[:, UNSEEN],
        }
        if len(self.surveys) > 1:
            changes = change_areas(self.common.transitions)
            columns[f"change_{unit}"] = self.common.areas[-1, :, INFESTED] - self.common.areas[0, :, INFESTED]
            for name, kind in (("newly", NEWLY_INFESTED), ("recover", RECOVERED), ("cleared", CLEARED)):
                columns[f"{name}_{unit}"] = changes[:, kind]
        return {name: [_tidy(value) for value in column] for name, column in columns.items()}


def _tidy(value: Any) -> float | None:
    return None if np.isnan(value) else round(float(value), 8)
