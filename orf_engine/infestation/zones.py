"""The zones that split an infestation's figures, and the layer that shows them."""

from __future__ import annotations

from collections import Counter
from typing import Any

from ..errors import OrfError
from ..geo.alignment import reproject
from ..geo.grid import Grid
from ..geo.overlay import crs_text, placement
from ..geo.vectors import read_features
from ..options.fields import VectorSource
from ..options.layer import Features
from ..readers.sheet import as_text
from .series import Series

MAX_ZONES = 100_000


def read_zones(source: VectorSource | None, field: str | None) -> tuple[Features | None, list[str]]:
    """The zones and a name for each. Zones that share a name are numbered."""
    if source is None:
        return None, []
    zones = read_features(source)
    if len(zones) > MAX_ZONES:
        raise OrfError(f"{zones.name} has {len(zones):,} zones, and at most {MAX_ZONES:,} are allowed.")
    if not any(zones.geometries) or any(own and not _polygons(own) for own in zones.geometries):
        raise OrfError(f"The zones, {zones.name}, must be polygons.")
    field = field or next((own for own in zones.fields if own.casefold() in ("name", "zone")), None)
    values = zones.column(field) if field else [None] * len(zones)
    names = [as_text(value).strip() or f"Zone {number}" for number, value in enumerate(values, 1)]
    totals, seen = Counter(names), Counter[str]()
    for place, name in enumerate(names):
        seen[name] += 1
        if totals[name] > 1:
            names[place] = f"{name} ({seen[name]})"
    return zones, names


def zone_layer(series: Series, zones: Features | None) -> Features:
    """The zones with their figures; without zones, the outline of the latest map."""
    grid = series.surveys[-1].map.raster.grid
    shapes = [_outline(grid)] if zones is None else reproject(zones, grid.crs).geometries
    wanted = slice(0 if zones is None else 1, None)
    figures = {name: column[wanted] for name, column in series.zone_fields().items()}
    return Features(
        [own and {"type": "MultiPolygon", "coordinates": _polygons(own)} for own in shapes],
        {"zone": series.zones[wanted], "date": [series.surveys[-1].date] * len(shapes), **figures},
        crs_text(grid) or (zones.crs if zones else None),
        "Infestation by zone",
        geometry_type="MultiPolygon",
        field_types=dict.fromkeys(figures, float),
    )


def _polygons(geometry: dict[str, Any]) -> list[Any]:
    if geometry["type"] == "GeometryCollection":
        return [polygon for part in geometry["geometries"] for polygon in _polygons(part)]
    return {"Polygon": [geometry["coordinates"]], "MultiPolygon": geometry["coordinates"]}.get(geometry["type"], [])


def _outline(grid: Grid) -> dict[str, Any]:
    corners = ((0, 0), (0, grid.height), (grid.width, grid.height), (grid.width, 0), (0, 0))
    return {"type": "Polygon", "coordinates": [[placement(grid) * corner for corner in corners]]}
