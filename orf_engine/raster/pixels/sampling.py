"""Reading the pixels of an image that lie under points, polygons or a label raster."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from rasterio.windows import Window

from ...errors import OrfError
from ...files.vectors import read_features
from ...geo.grid import Grid
from ...options.inputs import ImageLabels
from ...runtime.progress import SILENT, Progress
from ...runtime.wording import counted
from ...spectra.core import Spectra
from ..maps.amount_raster import amount_pixels
from ..maps.dated_labels import date_of_image, labels_by_image
from ..maps.labels import layer_pixels, raster_pixels
from .cube import Cube

#: Labels that cover more are thinned.
MAX_PIXELS = 200_000
MAX_VALUES = 10_000_000
_WINDOW_PIXELS = 1 << 14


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
        some_rows, some_columns = rows[members], columns[members]
        top, left = int(some_rows.min()), int(some_columns.min())
        block = read(Window(left, top, int(some_columns.max()) - left + 1, int(some_rows.max()) - top + 1))
        if values is None:
            values = np.empty((len(rows), len(block)), block.dtype)
        values[members] = block[:, some_rows - top, some_columns - left].T
    return np.asarray(values)


def _neighbours(rows: np.ndarray, columns: np.ndarray, height: int, width: int) -> list[np.ndarray]:
    """Group the pixels to read together: in one column of blocks and a bounded window, with no block skipped."""
    reach = max(1, _WINDOW_PIXELS // width)
    reach -= reach % height if reach > height else 0
    block_rows, block_columns = rows // max(reach, height), columns // width
    order = np.lexsort((rows, block_columns, block_rows))
    apart = np.diff(rows[order] // height) > 1
    for place in (block_rows, block_columns, rows // reach):
        apart |= np.diff(place[order]) != 0
    return np.split(order, np.flatnonzero(apart) + 1)


def sample_labels(cube: Cube, job: ImageLabels, progress: Progress = SILENT, continuous: bool = False) -> Spectra:
    """The labelled pixels of an image that have data, in row order.

    Groups are those of the group field, or else the polygons; polygons of one class that overlap are one group.
    With `continuous`, a label raster holds amounts.
    """
    grid = cube.grid
    limit = min(MAX_PIXELS, MAX_VALUES // len(cube.bands))
    if job.labels is not None and job.label_raster is not None:
        raise OrfError("Give either labelled points or polygons, or a label raster, not both.")
    if job.label_raster is not None and continuous:
        found = amount_pixels(job.label_raster, grid, limit, progress.part(0, 0.2))
    elif job.label_raster is not None:
        found = raster_pixels(job.label_raster, grid, job.zero_is_class, limit, progress.part(0, 0.2))
    elif job.labels is not None:
        dates = {cube.name: date_of_image(cube.path, cube.date)}
        own_labels = labels_by_image(read_features(job.labels), dates, progress)[cube.name]
        found = layer_pixels(own_labels, grid, job.label_field, job.group_field, limit, progress)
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
        if not continuous and len(lost := np.setdiff1d(found.labels, found.labels[filled])):
            progress.warn(f"{found.name}: no pixels with data are left of: {', '.join(map(str, lost))}.")
    return spectra if filled.all() else spectra.without(~filled)
