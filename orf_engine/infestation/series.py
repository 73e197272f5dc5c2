"""Everything that is found about an infestation."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from ..accuracy.estimates import AreaSample, Estimate
from ..accuracy.matrix import ratio
from ..assessment.assess import Assessment
from ..assessment.zonal import ZoneSample
from ..raster.class_raster import area_unit
from ..runtime.progress import Progress
from .change import compare
from .effects import Areas, Effect, find_effects
from .false_change import false_transitions, state_matrix
from .maps import DatedMap
from .pictures import Pictures
from .regions import Regions
from .roles import Roles
from .states import (
    CLEARED,
    INFESTED,
    NEWLY_INFESTED,
    OTHER,
    RECOVERED,
    REPLACED,
    UNSEEN,
    WATER,
    change_area,
    change_classes,
)
from .treatments import Treatment
from .trend import Trend, find_trend


@dataclass(frozen=True, eq=False)
class Check:
    """How right the map of one date is, by reference points or else by its model's validation."""

    matrix: np.ndarray  # mapped state x true state, in any unit
    assessment: Assessment | None = None
    infested: np.ndarray = field(default_factory=lambda: np.empty(0, bool))  # a mask of the assessment's classes
    #: Region -> the error-adjusted infested area of the part that was seen.
    adjusted: Mapping[int, Estimate] = field(default_factory=dict)
    #: The points that lie in the zones, if there are zones.
    site_sample: ZoneSample | None = None


@dataclass(frozen=True, eq=False)
class Series:
    """Dates from the earliest to the latest, for each of the regions."""

    maps: list[DatedMap]
    dated: bool
    roles: Roles
    regions: Regions
    trend: Trend
    least_seen: float  # the share of a region below which it has no figure
    #: The first and the last date that have a figure for the site; without any, both are the latest.
    first: int
    last: int
    transitions: np.ndarray  # seen on both of those: regions x state on the first x state on the last
    pictures: Pictures  # of those
    checks: dict[int, Check]  # by date
    treatments: Sequence[Treatment] = ()

    @property
    def unit(self) -> str:
        """Of every area."""
        return area_unit(self.regions.grid)

    @property
    def site(self) -> int:
        """The region that the headline is about."""
        return self.regions.site

    @property
    def has_change(self) -> bool:
        """Whether two dates have a figure."""
        return self.first < self.last

    @property
    def base(self) -> tuple[list[int], str]:
        """The states that the infested area is a share of, and what they are called."""
        if not self.roles.is_extent:
            return list(range(WATER)), "the plants"
        if self.roles.names[WATER]:
            return list(range(OTHER)), "the water surface"
        return list(range(UNSEEN)), "the area"

    @cached_property
    def shares(self) -> np.ndarray:
        """The infested share of the `base`, dates x regions. NaN where there is none of that, or no figure."""
        return ratio(self.trend.infested, self.trend.areas[..., self.base[0]].sum(axis=2))

    @property
    def is_cover(self) -> bool:
        """Whether any date's areas are sums of cover fractions."""
        return any(each.is_cover for each in self.maps)

    @cached_property
    def effects(self) -> list[Effect]:
        """Of the treatments together, and then of each kind."""
        if not self.treatments:
            return []
        trend, dates = self.trend, [each.date for each in self.maps]
        habitat = np.fmax.reduce(trend.areas[..., self.base[0]].sum(axis=2))
        areas = Areas(dates, trend.infested, (trend.high - trend.low) / 2, trend.size - trend.unmapped, habitat)
        return find_effects(self.treatments, areas, self.regions)

    def mapped(self, date: int, region: int) -> Estimate:
        """The infested area as mapped, with the range that the hidden part leaves."""
        trend = self.trend
        return Estimate(trend.infested[date, region], math.nan, trend.low[date, region], trend.high[date, region])

    def adjusted(self, date: int, region: int) -> Estimate | None:
        """The infested area with the seen part corrected for the map's errors, if reference points allow it."""
        mapped, seen = (
            self.mapped(date, region),
            self.checks[date].adjusted.get(region) if date in self.checks else None,
        )
        if seen is None or math.isnan(mapped.value):
            return None
        value = seen.value + mapped.value - self.trend.seen[date, region, INFESTED]
        below = math.hypot(seen.value - seen.low, mapped.value - mapped.low)
        above = math.hypot(seen.high - seen.value, mapped.high - mapped.value)
        return Estimate(value, seen.margin, max(value - below, 0), value + above)

    def mapped_change(self, region: int) -> Estimate:
        """The change in the mapped infested area from the first date to the last."""
        before, after = self.mapped(self.first, region), self.mapped(self.last, region)
        value = after.value - before.value
        below = math.hypot(after.value - after.low, before.high - before.value)
        above = math.hypot(after.high - after.value, before.value - before.low)
        return Estimate(value, math.nan, value - below, value + above)

    @cached_property
    def change_parts(self) -> np.ndarray:
        """Regions x five parts that add up to the mapped change: newly infested, recovered, cleared and replaced by
        other cover, where both dates were seen; and the estimate for the rest. NaN without a figure on both dates.
        """
        net = self.trend.infested[self.last] - self.trend.infested[self.first]
        kinds = ((NEWLY_INFESTED, 1), (RECOVERED, -1), (CLEARED, -1), (REPLACED, -1))
        parts = [sign * change_area(self.transitions, code) + 0 * net for code, sign in kinds]
        return np.column_stack([*parts, net - sum(parts)]).round(8) + 0.0

    @property
    def false_transitions(self) -> np.ndarray | None:
        """What the first and last maps would show of an unchanged site, if their errors are known."""
        if self.first not in self.checks or self.last not in self.checks or self.is_cover:
            return None
        compared = self.transitions[self.site].sum(axis=1)
        return false_transitions(compared, self.checks[self.first].matrix, self.checks[self.last].matrix)

    @property
    def adjusted_change(self) -> Estimate | None:
        """The true change where the last date saw the site, if its points are all labelled for the first date too."""
        if not self.has_change or self.first not in self.checks or self.last not in self.checks:
            return None
        earlier, later = self.checks[self.first], self.checks[self.last]
        first, last = earlier.assessment, later.assessment
        if not first or not last or not isinstance(last.sample, AreaSample):
            return None
        part = later.site_sample
        sample, cases = (part.sample, last.cases.take(part.members)) if part else (last.sample, last.cases)
        inside = cases.mapped >= 0
        if sample is None or not np.isin(cases.unit[inside], first.cases.unit[first.cases.mapped >= 0]).all():
            return None
        before = np.isin(cases.unit, first.cases.unit[earlier.infested[first.cases.label]])
        return sample.growth(before, later.infested[cases.label], inside)


def find_series(
    maps: list[DatedMap],
    dated: bool,
    roles: Roles,
    regions: Regions,
    least_seen: float,
    change_path: Callable[[], Path] | None,
    progress: Progress,
) -> Series:
    """Add up the maps. If two dates have a figure, the change map is written to `change_path()`."""
    trend = find_trend(maps, regions, least_seen, progress.part(0, 0.85))
    clear = np.flatnonzero(np.isfinite(trend.infested[:, regions.site])).tolist() or [len(maps) - 1]
    first, last = clear[0], clear[-1]
    path = change_path() if change_path and first < last else None
    ends = [maps[date] for date in sorted({first, last})]
    transitions, pictures = compare(ends, regions, path, change_classes(roles.is_extent), progress.part(0.85, 1))
    return Series(
        maps, dated, roles, regions, trend, least_seen, first, last, transitions, pictures, _validation_checks(maps)
    )


def _validation_checks(maps: list[DatedMap]) -> dict[int, Check]:
    """The errors that the model of each date made in its validation, where the map records them."""
    checks = {}
    for date, each in enumerate(maps):
        raster, origin = each.tiles[0].raster, each.tiles[0].raster.origin
        if origin and origin.matrix is not None:
            states = dict(zip(raster.classes.names, each.tiles[0].states, strict=True))
            known = np.array([states.get(name, UNSEEN) for name in origin.class_names])
            checks[date] = Check(state_matrix(origin.matrix, known))
    return checks
