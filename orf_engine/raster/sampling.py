"""Reading the pixels of an image that lie under points, polygons or a label raster."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from rasterio.windows import Window

from ..errors import OrfError
from ..geo.alignment import aligned, reproject
from ..geo.grid import Grid
from ..geo.rasterize import Runs, footprints
from ..geo.vectors import read_features
from ..options.inputs import ImageLabels
from ..options.layer import Features
from ..runtime.progress import SILENT, Progress
from ..runtime.wording import counted
from ..spectra.core import Spectra

if TYPE_CHECKING:
    from .cube import Cube

__all__ = ["aligned", "burn", "read_pixels", "reproject", "sample_labels"]

#: Labels that cover more are thinned.
MAX_PIXELS = 500_000
MAX_VALUES = 50_000_000
_WINDOW_PIXELS = 1 << 16
_BURNT: weakref.WeakKeyDictionary[Features, tuple[Grid, Runs]] = weakref.WeakKeyDictionary()


def burn(features: Features, grid: Grid, window: Window) -> np.ndarray:
    """For each pixel of a window, the index of the last feature over its centre, or -1.

    The features are in the grid's CRS.
    """
    known, runs = _BURNT.get(features, (None, None))
    if runs is None or known != grid:
        runs = footprints(features, grid, keep_small=False)
        runs = runs.take(np.argsort(runs.start))
        _BURNT[features] = grid, runs
    left, top, width, height = map(int, window.flatten())
    runs = runs.take(np.arange(*np.searchsorted(runs.start, [top * grid.width, (top + height) * grid.width])))
    rows = runs.start // grid.width
    starts, stops = ((end - rows * grid.width - left).clip(0, width) for end in (runs.start, runs.stop))
    spans = np.column_stack([runs.feature, rows - top, starts, stops])[stops > starts]
    burnt = np.full((height, width), -1, np.int32)
    for feature, row, start, stop in spans[np.argsort(spans[:, 0])].tolist():
        burnt[row, start:stop] = feature
    return burnt


def read_pixels(
    read: Callable[[Window], np.ndarray],
    grid: Grid,
    rows: np.ndarray,
    columns: np.ndarray,
    block_shape: tuple[int, int] = (1, 256),
    progress: Progress = SILENT,
) -> np.ndarray:
    """The values of some pixels, pixels x bands. `read` gives bands x rows x columns for a window.

    Only the file's blocks of `block_shape` that hold some of the pixels are read.
    """
    if not len(rows):
        return np.asarray(read(Window(0, 0, 1, 1)))[:, 0, :0].T
    values = None
    for members, _ in progress.steps(_neighbours(rows, columns, block_shape[0], min(block_shape[1], grid.width))):
        own_rows, own_columns = rows[members], columns[members]
        top, left = int(own_rows.min()), int(own_columns.min())
        block = read(Window(left, top, int(own_columns.max()) - left + 1, int(own_rows.max()) - top + 1))
        if values is None:
            values = np.empty((len(rows), len(block)), block.dtype)
        values[members] = block[:, own_rows - top, own_columns - left].T
    return np.asarray(values)


def _neighbours(rows: np.ndarray, columns: np.ndarray, height: int, width: int) -> list[np.ndarray]:
    """Sets of pixels to read together: in one column of blocks, in a window of bounded size, with no block skipped."""
    reach = max(1, _WINDOW_PIXELS // width)
    reach -= reach % height if reach > height else 0
    shelves, stacks = rows // max(reach, height), columns // width
    order = np.lexsort((rows, stacks, shelves))
    apart = np.diff(rows[order] // height) > 1
    for place in (shelves, stacks, rows // reach):
        apart |= np.diff(place[order]) != 0
    return np.split(order, np.flatnonzero(apart) + 1)


def sample_labels(cube: Cube, job: ImageLabels, progress: Progress = SILENT) -> Spectra:
    """The labelled pixels of an image that have data, in row order.

    Groups are those of the group field, or else the polygons; polygons of one class that overlap are one group.
    """
    from .labels import layer_pixels, raster_pixels

    grid, limit = cube.grid, min(MAX_PIXELS, MAX_VALUES // len(cube.bands))
    if job.labels is not None and job.label_raster is not None:
        raise OrfError("Give either labelled points or polygons, or a label raster, not both.")
    if job.label_raster is not None:
        found = raster_pixels(job.label_raster, grid, job.zero_is_class, limit, progress.part(0, 0.2))
    elif job.labels is not None:
        found = layer_pixels(read_features(job.labels), grid, job.label_field, job.group_field, limit, progress)
    else:
        raise OrfError(f"The image {cube.name} needs labels: points or polygons, or a label raster.")
    rows, columns = np.divmod(found.pixels, grid.width)
    values = read_pixels(cube.read, grid, rows, columns, cube.block_shape, progress.part(0.2, 1))
    spectra = Spectra(
        values,
        cube.bands,
        found.labels,
        found.groups,
        found.attributes,
        grid.centres(rows, columns),
        grid,
        found.colours,
        found.codes,
        lost_classes=found.lost_classes,
    )
    filled = np.isfinite(values).any(axis=1)
    if not filled.any():
        raise OrfError(f"Every pixel that {found.name} labels is no-data in {cube.name}.")
    if not filled.all():
        progress.info(f"{found.name}: {counted(np.sum(~filled), 'labelled pixel')} on no-data, left out.")
        if len(lost := np.setdiff1d(found.labels, found.labels[filled])):
            progress.warn(f"{found.name}: no pixels with data are left of: {', '.join(map(str, lost))}.")
    return spectra if filled.all() else spectra.without(~filled)
