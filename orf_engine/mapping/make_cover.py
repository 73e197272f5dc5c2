"""From an image and a model to a raster of cover fractions, in bounded memory."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from rasterio.windows import Window

from ..classifiers.network import Network
from ..model.adaptation import input_columns
from ..model.model import Model
from ..model.unmixing import fit_unmixer
from ..raster.class_raster import pixel_areas
from ..raster.cover_raster import create_cover_raster
from ..raster.cube import Cube
from ..raster.dataset import small_cache
from ..raster.writing import TILE
from ..runtime.progress import Progress
from ..runtime.threads import thread_map
from .scratch import Scratch

#: The fractions of one task take at most about this many bytes.
_TASK_BYTES = 16 << 20


@dataclass(frozen=True, eq=False)
class Covered:
    """What a finished raster holds."""

    areas: np.ndarray  # of each class: its fractions times the pixels' areas
    pixels: int  # with data
    novel: int  # of those, unlike the training data and their mixtures


def unmixer_for(cube: Cube, trained: Model, adapted: Model, progress: Progress) -> Network:
    """Fit an unmixer to a sample of the image, without its clouds and other novel pixels."""
    values = cube.sample().values[:, input_columns(adapted, cube.bands)]
    values = np.random.default_rng(trained.recipe.seed).permutation(values[np.isfinite(values).all(axis=1)])
    block = adapted.in_training_units(values.T)
    return fit_unmixer(trained, adapted, cube.bands, block.T[adapted.novelty.score(block) <= 1], progress)


def make_cover(
    cube: Cube,
    model: Model,
    unmixer: Network,
    path: Path,
    tags: Mapping[str, str],
    *,
    shown: int,
    hide_novel: bool,
    threads: int | None,
    progress: Progress,
) -> Covered:
    """Write the raster, styled for the class at index `shown`. With `hide_novel`, novel pixels are no-data."""
    grid = cube.grid
    columns, n_classes = input_columns(model, cube.bands), len(model.classes)
    record = np.dtype([("fractions", np.float32, (n_classes,))])

    def unmix(window: Window) -> tuple[np.ndarray, int, int]:
        block, pixels, novel = cube.block(window, columns), 0, 0
        fractions = np.full((len(block), n_classes), np.nan, np.float32)
        for places, values in block.corrected(*model.correction).chunks():
            progress.check()
            unlike = model.novelty.score(values) > 1
            fractions[places] = np.where(unlike & hide_novel, np.nan, unmixer.probabilities(values)).T
            pixels, novel = pixels + len(unlike), novel + int(unlike.sum())
        return fractions.view(record).reshape(block.shape), pixels, novel

    windows = [piece for window in cube.windows(columns) for piece in _cut(window, _TASK_BYTES // record.itemsize)]
    areas, pixels, novel = np.zeros(n_classes), 0, 0
    # The image's windows need not fill the output's tiles, and a compressed tile is best written once.
    with small_cache(), closing(Scratch(grid, record, path.parent)) as scratch:
        results = thread_map(unmix, windows, threads, progress.part(0, 0.7))
        for window, (records, with_data, unlike) in zip(windows, results, strict=True):
            scratch.write(window, records)
            pixels, novel = pixels + with_data, novel + unlike
        with create_cover_raster(path, grid, model.classes, shown, tags) as dataset:
            for window, _ in progress.part(0.7, 1).steps(grid.windows(TILE, TILE)):
                fractions = scratch.read(window)["fractions"].transpose(2, 0, 1)
                dataset.write(fractions, window=window)
                areas += np.nansum(fractions * pixel_areas(grid, window), axis=(1, 2))
    return Covered(areas, pixels, novel)


def _cut(window: Window, pixels: int) -> list[Window]:
    """The window in strips of at most about so many pixels."""
    step, bottom = max(1, pixels // window.width), window.row_off + window.height
    tops = range(window.row_off, bottom, step)
    return [Window(window.col_off, top, window.width, min(step, bottom - top)) for top in tops]
