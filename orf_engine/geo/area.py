"""The true area of pixels on the ground, in any coordinate system."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
from rasterio import warp
from rasterio._err import CPLE_BaseError
from rasterio.windows import Window

from .grid import Grid

#: Where a projection changes areas by less than this, a pixel keeps its nominal size, so that 30 m pixels are the
#: 0.09 ha that every reader expects. UTM and national grids pass; Web Mercator is out by 0.67% even at the equator.
NEGLIGIBLE_DISTORTION = 0.006

_RADIUS, _ECCENTRICITY_SQUARED = 6378137.0, 0.00669437999014  # WGS 84
_SQUARE_METRES = 1e4  # in a hectare
#: Pixels are measured about this many metres apart, and interpolated between.
_NODE_SPACING = 20_000
_MAX_NODES = 200


def pixel_hectares(grid: Grid, window: Window) -> np.ndarray | None:
    """The hectares of the pixels in a window, broadcastable to its shape, or None without georeferencing."""
    if not is_georeferenced(grid):
        return None
    nominal = nominal_hectares(grid)
    if nominal is not None:
        return np.full((1, 1), nominal)
    (top, bottom), (left, right) = window.toranges()
    node_rows, node_columns = _nodes(grid, top, bottom), _nodes(grid, left, right)
    measured = _measure(grid, node_rows, node_columns)
    by_row = _interpolate(measured, node_rows, np.arange(top, bottom))
    if np.allclose(measured, measured[:, :1], rtol=1e-6, atol=0):
        return by_row[:, :1]
    return _interpolate(by_row.T, node_columns, np.arange(left, right)).T


def pixel_size(grid: Grid) -> float | None:
    """The side in metres of a square as large as the middle pixel, or None without georeferencing."""
    hectares = pixel_hectares(grid, Window(grid.width // 2, grid.height // 2, 1, 1))
    size = np.nan if hectares is None else float(np.sqrt(hectares[0, 0] * _SQUARE_METRES))
    return size if 0 < size < np.inf else None


def is_georeferenced(grid: Grid) -> bool:
    """Whether the pixels have a size on the ground."""
    return grid.crs is not None and not grid.transform.is_identity


@functools.lru_cache(maxsize=16)
def nominal_hectares(grid: Grid) -> float | None:
    """The hectares of a pixel as the grid states them, or None where the projection distorts them."""
    crs: Any = grid.crs
    if not is_georeferenced(grid) or crs.is_geographic:
        return None
    nominal = abs(grid.transform.determinant) * crs.units_factor[1] ** 2 / _SQUARE_METRES
    if not crs.is_projected:
        return nominal  # a local grid
    try:
        measured = _measure(grid, np.linspace(0, grid.height - 1, 5), np.linspace(0, grid.width - 1, 5))
    except CPLE_BaseError:
        return nominal  # corners off the globe, as in the equal-area maps of the world
    return (
        None if np.isfinite(measured).all() and abs(measured / nominal - 1).max() > NEGLIGIBLE_DISTORTION else nominal
    )


def _nodes(grid: Grid, start: int, stop: int) -> np.ndarray:
    crs: Any = grid.crs
    unit = crs.units_factor[1] * (_RADIUS if crs.is_geographic else 1)
    metres = (stop - start) * abs(grid.transform.determinant) ** 0.5 * unit
    return np.linspace(start, stop - 1, int(min(stop - start, 3 + metres // _NODE_SPACING, _MAX_NODES)))


def _measure(grid: Grid, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Hectares of the pixels at rows x columns, from the two lines that join the middles of opposite edges."""
    down, across = np.meshgrid(rows, columns, indexing="ij")
    west, east, north, south = (
        _in_space(grid, across.ravel() + x, down.ravel() + y) for x, y in ((-0.5, 0), (0.5, 0), (0, -0.5), (0, 0.5))
    )
    return np.linalg.norm(np.cross(east - west, south - north), axis=1).reshape(down.shape) / _SQUARE_METRES


def _in_space(grid: Grid, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Pixel centres as earth-centred metres, points x 3, which have no trouble at the poles or the date line."""
    crs: Any = grid.crs
    x, y = grid.centres(rows, columns).T
    if crs.is_geographic:
        longitude, latitude = np.multiply((x, y), crs.units_factor[1])
    else:
        longitude, latitude = np.radians(warp.transform(crs, "EPSG:4326", x, y))
    normal = _RADIUS / np.sqrt(1 - _ECCENTRICITY_SQUARED * np.sin(latitude) ** 2)
    ring = normal * np.cos(latitude)
    height = normal * (1 - _ECCENTRICITY_SQUARED) * np.sin(latitude)
    return np.column_stack((ring * np.cos(longitude), ring * np.sin(longitude), height))


def _interpolate(values: np.ndarray, nodes: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Rows of `values`, given at `nodes`, linearly at `places`."""
    position = np.interp(places, nodes, np.arange(len(nodes)))
    before = position.astype(int)
    beyond = (position - before)[:, None]
    return values[before] * (1 - beyond) + values[np.minimum(before + 1, len(nodes) - 1)] * beyond
