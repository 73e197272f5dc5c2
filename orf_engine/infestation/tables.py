"""The table by zone and date, and the layer of zones."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..geo.grid import Grid
from ..geo.overlay import crs_text, placement
from ..options.layer import Features
from .regions import FIRST_ZONE
from .series import Series
from .states import HEALTHY, INFESTED, OTHER, WATER
from .zones import polygons


def table_header(series: Series) -> list[str]:
    """The names of the table's columns."""
    return ["zone", "date", *_figures(series, 0), "sensor"]


def table_rows(series: Series) -> Iterator[list[Any]]:
    """A row for the whole map and for each zone on each date. The zones' total has none, so that they can be summed."""
    dates, sensors = [each.date for each in series.maps], [each.sensor for each in series.maps]
    for region in (0, *range(FIRST_ZONE, len(series.regions))):
        figures = _cells(np.column_stack(list(_figures(series, region).values())))
        for date, row, sensor in zip(dates, figures, sensors, strict=True):
            yield [series.regions.names[region], date, *row, sensor]


def _figures(series: Series, region: int) -> dict[str, np.ndarray]:
    """The columns of one region. `mapped_` figures fill the gaps, and `whole_` ones are what each date saw."""
    trend, unit = series.trend, series.unit
    areas, share = trend.areas[:, region], trend.share_seen(region=region)
    seen = np.where(share[:, None] > 0, trend.shown[:, region], np.nan)
    healthy = np.nan if series.roles.is_extent else 1
    adjusted = np.full((len(areas), 4), np.nan)
    for date, check in series.checks.items():
        adjusted[date] = check.adjusted.get(region, np.nan)
    return {
        f"mapped_infested_{unit}": areas[:, INFESTED],
        f"mapped_healthy_{unit}": areas[:, HEALTHY] * healthy,
        f"mapped_water_{unit}": areas[:, WATER],
        "percent_infested": 100 * series.shares[:, region],
        f"compared_{unit}": areas.sum(axis=1),
        f"whole_mapped_infested_{unit}": seen[:, INFESTED],
        f"whole_mapped_healthy_{unit}": seen[:, HEALTHY] * healthy,
        f"whole_adjusted_infested_{unit}": adjusted[:, 0],
        f"whole_adjusted_low_{unit}": adjusted[:, 2],
        f"whole_adjusted_high_{unit}": adjusted[:, 3],
        f"mapped_infested_low_{unit}": trend.low[:, region],
        f"mapped_infested_high_{unit}": trend.high[:, region],
        f"mapped_other_{unit}": areas[:, OTHER],
        "percent_seen": 100 * share,
    }


def zone_layer(series: Series) -> Features:
    """The zones with their figures on the last date; without zones, the outline of the maps."""
    regions = series.regions
    shapes = regions.zones.geometries if regions.zones else [_outline(regions.grid)]
    wanted = slice(FIRST_ZONE if regions.zones else 0, None)
    figures = {name: _cells(column[wanted]) for name, column in _zone_fields(series).items()}
    return Features(
        [shape and {"type": "MultiPolygon", "coordinates": polygons(shape)} for shape in shapes],
        {"zone": regions.names[wanted], "date": [series.maps[series.last].date] * len(shapes), **figures},
        crs_text(regions.grid) or (regions.zones.crs if regions.zones else None),
        "Infestation by zone",
        geometry_type="MultiPolygon",
        field_types=dict.fromkeys(figures, float),
    )


def _zone_fields(series: Series) -> dict[str, np.ndarray]:
    """Under names that are short enough for a shapefile."""
    trend, last, unit = series.trend, series.last, "ha" if series.unit == "ha" else "px"
    columns = {
        f"infest_{unit}": trend.infested[last],
        f"healthy_{unit}": trend.areas[last, :, HEALTHY] * (np.nan if series.roles.is_extent else 1),
        "infest_pct": 100 * series.shares[last],
        f"unknown_{unit}": (trend.size - trend.seen[last].sum(axis=1)).clip(0),
        "seen_pct": 100 * trend.share_seen(last),
        f"low_{unit}": trend.low[last],
        f"high_{unit}": trend.high[last],
    }
    if len(series.maps) > 1:
        parts = series.change_parts if series.has_change else np.full((len(series.regions), 5), np.nan)
        columns[f"change_{unit}"] = parts.sum(axis=1)
        names = ("newly", "recover", "cleared", "other", "hidden")
        columns |= {f"{name}_{unit}": part for name, part in zip(names, (parts * [1, -1, -1, -1, 1]).T, strict=True)}
    if last in series.checks and (adjusted := series.checks[last].adjusted):
        estimates = np.full((len(series.regions), 4), np.nan)
        for region in adjusted:
            estimates[region] = series.adjusted(last, region) or np.nan
        columns |= {f"{name}_{unit}": estimates[:, k] for name, k in (("adjust", 0), ("adj_lo", 2), ("adj_hi", 3))}
    return columns


def _cells(values: np.ndarray) -> list[Any]:
    """Numbers without the dust of summing, and None for NaN."""
    return np.where(np.isnan(values), np.array(None), values.round(6) + 0.0).tolist()


def _outline(grid: Grid) -> dict[str, Any]:
    corners = ((0, 0), (0, grid.height), (grid.width, grid.height), (grid.width, 0), (0, 0))
    return {"type": "Polygon", "coordinates": [[placement(grid) * corner for corner in corners]]}
