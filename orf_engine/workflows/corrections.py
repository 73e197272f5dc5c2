"""Applying a season's corrections: each goes onto the maps of its date, and nothing is classified again."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import cache

import numpy as np
from rasterio.windows import Window

from ..errors import OrfError
from ..files.outputs import Outputs
from ..geo.features import Features
from ..geo.grid import Grid
from ..infestation.dates import dates_where_known
from ..jobs.batchclassify import BatchClassify
from ..raster.maps.cover_raster import open_map
from ..raster.pixels.cube import Cube
from ..runtime.progress import Progress
from ..season.corrections import Corrections
from ..season.painting import stage_corrected
from ..season.records import MapFile
from ..season.scene import Scene


def apply_corrections(
    corrections: Corrections, scenes: Sequence[Scene], batch: BatchClassify, dates: Sequence[str], progress: Progress
) -> list[str]:
    """Give each map the corrections of its date, and no others. Returns a sentence on any that found no place."""
    mapped = [scene for scene in scenes if scene.map]
    days = _days(mapped, dates) if corrections.labels else {}
    dated: set[int] = set()
    placed: set[int] = set()
    for scene, _ in progress.steps(mapped):
        rows = corrections.rows_of(days.get(scene))
        with scene.attempt(progress):
            _correct(scene, corrections.of(days.get(scene)), batch)
            dated.update(rows)
            placed.update(row for row, each in zip(rows, scene.corrections, strict=True) if each.area)
    unused = corrections.unused(dated, placed)
    for text in unused:
        progress.warn(text)
    return unused


def _days(scenes: Sequence[Scene], given: Sequence[str]) -> dict[Scene, str]:
    """The date under which the report will count each scene that has one."""
    recorded = {scene.files[0].path.name: scene.image.date for scene in scenes if scene.image and scene.image.date}
    rasters = {}
    for scene in scenes:
        with suppress(OrfError), open_map(scene.files[0].path) as raster:  # The report names a damaged map.
            rasters[scene] = raster
    dates, _ = dates_where_known(list(rasters.values()), given, recorded)
    return {scene: dates[raster] for scene, raster in rasters.items() if raster in dates}


def _correct(scene: Scene, polygons: Features, batch: BatchClassify) -> None:
    if not len(polygons) and not any(file.record and file.record.corrections_digest for file in scene.files):
        return
    with Outputs(batch) as outputs, ExitStack() as stack:

        @cache
        def image() -> Cube:
            return stack.enter_context(Cube(scene.path, batch, batch.area))

        def imaged(grid: Grid, window: Window) -> np.ndarray:
            if scene.is_elsewhere or image().grid.digest() != grid.digest():
                return np.zeros((window.height, window.width), bool)
            return image().clouded(window) | np.isfinite(image().read(window, np.arange(1))[0])

        for file in scene.files:
            stage_corrected(MapFile.at(file.path), polygons, imaged, outputs)
    scene.reread_files()
