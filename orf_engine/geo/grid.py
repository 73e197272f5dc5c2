"""The pixel grid of a raster."""

from __future__ import annotations

import hashlib
import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from affine import Affine
from rasterio.crs import CRS
from rasterio.windows import Window

#: GDAL gives metres to coordinates that have no unit, such as those of ENVI's `map info = {Arbitrary, ...}`.
_UNITLESS = re.compile(r'(LOCAL_CS|ENGCRS)\[("(arbitrary|unknown|undefined|pixel)|.*UNIT\["unknown")', re.IGNORECASE)

STRIP_PIXELS = 2**20


@dataclass(frozen=True)
class Grid:
    """Size and place of a raster. Without georeferencing, `crs` is None and `transform` the identity."""

    width: int
    height: int
    transform: Affine
    crs: CRS | None
    #: Ground control points with their CRS, and rational polynomials, which place an image that is not rectified.
    gcps: Any = field(default=None, compare=False)
    rpcs: Any = field(default=None, compare=False)
    #: The numbers of those, where no transform places the image. They tell two crops of one size apart.
    control: tuple[float, ...] = field(default=(), repr=False)

    @classmethod
    def of(cls, dataset: Any) -> Grid:
        """The grid of an open rasterio dataset."""
        crs = dataset.crs if dataset.crs and not _UNITLESS.match(dataset.crs.to_wkt()) else None
        (points, points_crs), rpcs = dataset.gcps, dataset.rpcs
        gcps, control = None, []
        if dataset.transform.is_identity and points:
            gcps = points, points_crs or CRS()  # rasterio writes an empty CRS, but not None
            control = sorted((point.row, point.col, point.x, point.y) for point in points)
        elif dataset.transform.is_identity and rpcs:
            control = [(rpcs.line_off, rpcs.samp_off, rpcs.long_off, rpcs.lat_off)]
        numbers = tuple(float(f"{number:.11g}") for point in control for number in point)
        return cls(dataset.width, dataset.height, dataset.transform, crs, gcps, rpcs, numbers)

    @property
    def whole(self) -> Window:
        """The window that holds every pixel."""
        return Window(0, 0, self.width, self.height)

    def centres(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Map coordinates of pixel centres, pixels x 2."""
        return np.column_stack(self.transform * (columns + 0.5, rows + 0.5))

    def pixels(self, coordinates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Rows and columns under points x 2 finite map coordinates. They may lie outside the grid."""
        columns, rows = ~self.transform * (coordinates[:, 0], coordinates[:, 1])
        return np.floor(rows).astype(np.int64), np.floor(columns).astype(np.int64)

    def windows(self, height: int, width: int) -> list[Window]:
        """Windows of at most this size that cover the grid, row by row."""
        return [
            Window(column, row, min(width, self.width - column), min(height, self.height - row))
            for row in range(0, self.height, height)
            for column in range(0, self.width, width)
        ]

    def with_margin(self, window: Window, margin: int) -> tuple[Window, tuple[slice, slice]]:
        """A window grown on each side as far as the grid allows, and the rows and columns of the original in it."""
        top, left = max(window.row_off - margin, 0), max(window.col_off - margin, 0)
        bottom = min(window.row_off + window.height + margin, self.height)
        right = min(window.col_off + window.width + margin, self.width)
        inner = Window(window.col_off - left, window.row_off - top, window.width, window.height)
        return Window(left, top, right - left, bottom - top), inner.toslices()

    def chessboard(self, window: Window) -> np.ndarray:
        """Colour the pixels of a window 0 and 1 in turn. Any crop of a raster gives its ground the same colours."""
        corner = window.row_off + window.col_off
        if not self.transform.is_degenerate:
            # Origins lie on the corners or the centres of pixels, and rounding must not move one to the next.
            corner += np.floor(np.nan_to_num(~self.transform * (0, 0)) + 0.25).sum() % 2
        rows = (int(corner) + np.arange(window.height)) % 2
        return rows.astype(np.uint8)[:, None] ^ (np.arange(window.width) % 2).astype(np.uint8)

    def digest(self) -> str:
        """Equal for rasters on the same grid, without telling where that is."""
        numbers = (self.width, self.height, *self.transform[:6], *self.control)
        return hashlib.sha256(" ".join(f"{number + 0.0:.11g}" for number in numbers).encode()).hexdigest()[:16]


def strips(grid: Grid) -> list[Window]:
    """Windows of whole rows, from the top down."""
    return grid.windows(max(1, STRIP_PIXELS // grid.width), grid.width)
