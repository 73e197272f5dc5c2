"""From an image and an adapted model to a class map and the rasters that go with it, in bounded memory."""

from __future__ import annotations

from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from rasterio.windows import Window

from ..model.adaptation import input_columns
from ..model.model import Model
from ..options.mapping import MapOptions
from ..raster.class_raster import Census, pixel_areas, with_class
from ..raster.cube import Cube
from ..raster.dataset import small_cache
from ..raster.writing import TILE, MapOrigin, create_class_map, create_raster
from ..runtime.progress import Progress
from ..runtime.threads import thread_map
from ..spectra.classes import UNKNOWN, UNKNOWN_COLOUR, Classes, label_key
from ..spectra.core import Bands
from .batch import identify
from .classify_block import NO_DATA, UNLIKENESS_STEPS, classify_block, most_probable, record_type
from .postprocess import sieve_reach, sieved, smoothed
from .scratch import Scratch

_TILE_BYTES = 12 << 20


@dataclass(frozen=True, eq=False)
class Plan:
    """What to read of an image, and what to keep of each pixel."""

    model: Model
    cube: Cube
    indexes: np.ndarray  # band numbers
    record: np.dtype
    windows: Sequence[Window]


#: Gives the records of each window of a plan in turn, computed here or elsewhere.
Engine = Callable[[Plan, Progress], Generator[np.ndarray, None, None]]


def on_threads(threads: int | None) -> Engine:
    """The engine that uses this machine's cores. While one thread waits for the file, the others compute."""

    def run(plan: Plan, progress: Progress) -> Generator[np.ndarray, None, None]:
        def classify(window: Window) -> np.ndarray:
            block = plan.cube.stored(window, plan.indexes, plan.cube.inside(window))
            return classify_block(plan.model, block, plan.record, progress.check)

        yield from thread_map(classify, plan.windows, threads, progress)

    return run


@dataclass(frozen=True, eq=False)
class Mapped:
    """What a finished map holds."""

    classes: Classes  # the model's, and Unknown if a pixel has it
    census: Census
    unlike: int  # pixels unlike the training data

    @property
    def unlike_share(self) -> float:
        """Of the pixels with data."""
        return self.unlike / max(int(self.census.pixels.sum()), 1)


def make_map(
    cube: Cube,
    model: Model,
    options: MapOptions,
    paths: Mapping[str, Path],
    engine: Engine,
    progress: Progress,
    run_id: str = "",
) -> Mapped:
    """Write the rasters that `paths` name: "map", and any of "probabilities", "confidence" and "unlikeness"."""
    keep_probabilities = "probabilities" in paths or options.smoothing > 0
    record = record_type(len(model.classes), "confidence" in paths or options.min_confidence > 0, keep_probabilities)
    columns = input_columns(model, cube.bands)
    plan = Plan(model, cube, cube.indexes[columns], record, cube.windows(columns))
    split = 0.7 if keep_probabilities else 0.95
    with small_cache(), closing(Scratch(cube.grid, record, paths["map"].parent)) as scratch:
        unlike = 0
        with closing(engine(plan, progress.part(0, split))) as results:
            for window, records in zip(plan.windows, results, strict=True):
                scratch.write(window, records)
                unlike += int(np.count_nonzero(records["unlikeness"] > UNLIKENESS_STEPS))
        classes = model.classes
        if (unlike and options.unknown) or options.min_confidence:
            classes = _with_unknown(classes)
        origin = _origin(cube, model, run_id).tags(cube.grid)
        return Mapped(classes, _write(scratch, classes, model, options, paths, origin, progress.part(split, 1)), unlike)


def _with_unknown(classes: Classes) -> Classes:
    if label_key(UNKNOWN) in map(label_key, classes.names):
        return classes
    return with_class(classes, UNKNOWN, max(classes.codes) + 1, UNKNOWN_COLOUR)


def _origin(cube: Cube, model: Model, run_id: str) -> MapOrigin:
    pixels = model.trained_on[1] if model.trained_on and model.trained_on[0] == cube.grid.digest() else None
    matrix = model.validation.counts if model.validation else None
    source = (*identify(cube.path, cube.date), cube.sensor or f"{cube.declared.good.size} bands")
    return MapOrigin(model.id, model.classes.names, matrix, cube.date, pixels, run_id, *source)


def _write(
    scratch: Scratch,
    classes: Classes,
    model: Model,
    options: MapOptions,
    paths: Mapping[str, Path],
    tags: Mapping[str, str],
    progress: Progress,
) -> Census:
    grid = scratch.grid
    layers = {"probabilities": model.classes.names, "confidence": ("Confidence",), "unlikeness": ("Unlikeness",)}
    pixels, areas = np.zeros(NO_DATA + 1, np.int64), np.zeros(NO_DATA + 1)
    side = TILE * int(np.clip(np.sqrt(_TILE_BYTES / scratch.record.itemsize) // TILE, 1, 4))
    with ExitStack() as stack:
        class_map = stack.enter_context(create_class_map(paths["map"], grid, classes, tags))
        extras: dict[str, Any] = {
            name: stack.enter_context(create_raster(paths[name], grid, len(names), np.float32, np.nan, Bands(names)))
            for name, names in layers.items()
            if name in paths
        }
        codes = np.full(NO_DATA + 1, class_map.nodata, class_map.dtypes[0])
        codes[: len(classes)] = classes.codes
        for window, _ in progress.steps(grid.windows(side, side)):
            index, records = _decide(scratch, window, classes, options)
            class_map.write(codes[index], 1, window=window)
            pixels += np.bincount(index.ravel(), minlength=len(pixels))
            areas += np.bincount(index.ravel(), pixel_areas(grid, window).ravel(), len(areas))
            for name, dataset in extras.items():
                values = np.atleast_3d(records[name] / np.float32(UNLIKENESS_STEPS if name == "unlikeness" else 1))
                dataset.write(np.where(index == NO_DATA, np.nan, values.transpose(2, 0, 1)), window=window)
    return Census(pixels[: len(classes)], areas[: len(classes)])


def _decide(scratch: Scratch, window: Window, classes: Classes, options: MapOptions) -> tuple[np.ndarray, np.ndarray]:
    """The final class index of each pixel in a window, and its records after smoothing."""
    grid, reach = scratch.grid, options.smoothing + sieve_reach(options.min_patch)
    top, left = max(window.row_off - reach, 0), max(window.col_off - reach, 0)
    bottom = min(window.row_off + window.height + reach, grid.height)
    right = min(window.col_off + window.width + reach, grid.width)
    records = scratch.read(Window(left, top, right - left, bottom - top))
    index = records["index"].copy()
    present = index != NO_DATA
    unknown = (records["unlikeness"] > UNLIKENESS_STEPS) & options.unknown
    if options.smoothing:
        probabilities = smoothed(records["probabilities"].transpose(2, 0, 1), present & ~unknown, options.smoothing)
        best, confidence = most_probable(np.require(probabilities.reshape(len(probabilities), -1), np.float32, "C"))
        index[present] = best.reshape(index.shape)[present]
        records["probabilities"] = probabilities.transpose(1, 2, 0)
        if "confidence" in (records.dtype.names or ()):
            records["confidence"] = confidence.reshape(index.shape)
    if options.min_confidence:
        unknown |= present & (records["confidence"] < options.min_confidence)
    if unknown.any():
        index[unknown] = classes.index(UNKNOWN)
    if options.min_patch > 1:
        index = sieved(index, options.min_patch, NO_DATA)
    inner = Window(window.col_off - left, window.row_off - top, window.width, window.height).toslices()
    return index[inner], records[inner]
