"""The part of an image that is on the screen, at about the screen's resolution."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from affine import Affine
from rasterio.windows import Window

from ..geo.grid import Grid
from ..geo.overlay import placement
from ..raster.pixels.block import Block
from ..raster.pixels.cube import Cube
from ..runtime.progress import Progress
from ..runtime.threads import thread_map

#: A view is coarsened until it is within both limits.
_MOST_PIXELS, _MOST_BYTES = 1_000_000, 600 << 20
_STRIP_ROWS = 64


class Extent(NamedTuple):
    """A rectangle in the image's CRS, and the screen pixels that show it."""

    left: float
    bottom: float
    right: float
    top: float
    width: int
    height: int


def pixel_window(grid: Grid, x: float, y: float) -> Window | None:
    """The one pixel that is drawn at a place; None outside the image."""
    column, row = ~placement(grid) * (x, y)
    return Window(int(column), int(row), 1, 1) if 0 <= column < grid.width and 0 <= row < grid.height else None


@dataclass(frozen=True)
class View:
    """Every `step`-th pixel of an image, from `row` and `column` on."""

    row: int
    column: int
    shape: tuple[int, int]
    step: int

    @classmethod
    def of(cls, cube: Cube, extent: Extent) -> View | None:
        """The view of what the extent shows of the image; None if it shows nothing."""
        xs, ys = np.meshgrid([extent.left, extent.right], [extent.bottom, extent.top])
        if not (np.abs([xs, ys]) < 1e15).all():  # A failed reprojection gives NaN or the largest float.
            return None
        columns, rows = ~placement(cube.grid) * (xs, ys)
        top, bottom = np.clip([np.floor(rows.min()), np.ceil(rows.max())], 0, cube.grid.height).astype(int).tolist()
        left, right = (
            np.clip([np.floor(columns.min()), np.ceil(columns.max())], 0, cube.grid.width).astype(int).tolist()
        )
        height, width = bottom - top, right - left
        if not height or not width:
            return None
        per_screen_pixel = math.sqrt(np.ptp(rows) * np.ptp(columns) / max(extent.width * extent.height, 1))
        most = min(_MOST_PIXELS, _MOST_BYTES // (len(cube.bands) * cube.dtype.itemsize))
        step = min(max(round(per_screen_pixel), math.ceil(math.sqrt(height * width / most))), height, width)
        return cls(top, left, (height // step, width // step), step)

    def transform(self, grid: Grid) -> Affine:
        """From the view's columns and rows to map coordinates."""
        return placement(grid) * Affine.translation(self.column, self.row) * Affine.scale(self.step)

    def pixel_at(self, grid: Grid, x: float, y: float) -> tuple[int, int] | None:
        """Find the view's row and column at a place; None outside the view."""
        column, row = ~self.transform(grid) * (x, y)
        return (int(row), int(column)) if 0 <= row < self.shape[0] and 0 <= column < self.shape[1] else None

    def marks(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """A mask of the view's pixels that hold any of these pixels of the image."""
        rows, columns = (rows - self.row) // self.step, (columns - self.column) // self.step
        inside = (rows >= 0) & (rows < self.shape[0]) & (columns >= 0) & (columns < self.shape[1])
        marked = np.zeros(self.shape, bool)
        marked[rows[inside], columns[inside]] = True
        return marked

    def read(self, cube: Cube, columns: np.ndarray, progress: Progress) -> list[Block]:
        """The stored pixels of some bands, in strips from the top down."""
        height, width = self.shape

        def strip(first: int) -> Block:
            rows = min(_STRIP_ROWS, height - first)
            window = Window(self.column, self.row + first * self.step, width * self.step, rows * self.step)
            return cube.stored(window, cube.indexes[columns], None, (rows, width))

        return list(thread_map(strip, range(0, height, _STRIP_ROWS), progress=progress))
