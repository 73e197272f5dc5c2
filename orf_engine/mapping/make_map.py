"""From an image and an adapted model to a class map and the rasters that go with it, in bounded memory."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from rasterio.windows import Window

from ..geo.area import pixel_size
from ..geo.grid import Grid
from ..model.adaptation import Adapted, input_columns
from ..model.model import Model
from ..options.mapping import MapOptions
from ..raster.formats.dataset import small_cache
from ..raster.maps.class_raster import Census, with_class
from ..raster.maps.rival import Rival
from ..raster.maps.runner_up import create_runner_up
from ..raster.maps.writing import TILE, MapOrigin, create_class_map, create_raster
from ..raster.pixels.cube import Cube
from ..runtime.progress import Progress
from ..runtime.threads import thread_count, thread_map
from ..spectra.classes import UNKNOWN, UNKNOWN_COLOUR, Classes, label_key
from ..spectra.core import Bands
from .batch import identify
from .classify_block import NO_CLASS, classify_block, is_novel, record_type
from .decision import Decision
from .scratch import Scratch
from .sky import Sky

#: The working arrays of a tile should fit the processor's cache, and those of all threads this much memory.
_TILE_BYTES, _ALL_TILES_BYTES = 12 << 20, 160 << 20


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
            return classify_block(plan.model, block, plan.record, plan.cube.grid.chessboard(window), progress.check)

        yield from thread_map(classify, plan.windows, threads, progress)

    return run


@dataclass(frozen=True, eq=False)
class Mapped:
    """What a finished map holds."""

    classes: Classes  # the model's, and Unknown if a pixel has it
    census: Census
    unlike: int  # pixels unlike the training data
    decision: Decision
    not_seen: float  # the area under cloud, whether a mask marks it or not

    @property
    def unlike_share(self) -> float:
        """The share of the pixels with data that are unlike the training data."""
        return self.unlike / max(int(self.census.pixels.sum()), 1)


def make_map(
    cube: Cube,
    adapted: Adapted,
    options: MapOptions,
    paths: Mapping[str, Path],
    engine: Engine,
    progress: Progress,
    run_id: str = "",
    threads: int | None = None,
) -> Mapped:
    """Write the rasters that `paths` name: "map", and any of "probabilities", "confidence" and "unlikeness"."""
    model = adapted.model
    legend = with_unknown(model.classes)
    decision = _decision(cube, model, options, legend.index(UNKNOWN))
    if decision.sentence:
        progress.info(decision.sentence)
    record = record_type(
        len(model.classes),
        confidence="confidence" in paths or options.min_confidence > 0,
        probabilities="probabilities" in paths,
        edges=decision.radius > 0,
    )
    columns = input_columns(model, cube.bands)
    plan = Plan(model, cube, cube.indexes[columns], record, cube.windows(columns))
    split = 0.75 if "probabilities" in (record.names or ()) else 0.95
    with small_cache(), closing(Scratch(cube.grid, record, paths["map"].parent)) as scratch:
        unlike = 0
        sky = Sky(cube.grid, cube.clouded_area(progress))
        with closing(engine(plan, progress.part(0, split))) as results:
            for window, records in zip(plan.windows, results, strict=True):
                scratch.write(window, records)
                unlike += int(np.count_nonzero(is_novel(records)))
                if options.unknown:
                    sky.add(window, records["sky"], records["index"] != NO_CLASS)
        unlike -= sky.cloud_pixels
        decision = replace(decision, hiding=sky.hiding if options.unknown else ())
        classes = legend if (unlike and options.unknown) or options.min_confidence else model.classes
        # A map records the model's error matrix, for the least false change to expect. It says nothing of other ground.
        tags = map_tags(cube, adapted, run_id, sky.not_seen, with_matrix=adapted.relation != "other")
        extras = paths.keys() - {"map"}
        with closing(_tiles(scratch, decision, len(classes), extras, threads, progress.part(split, 1))) as tiles:
            census = _write(tiles, cube.grid, classes, model.classes, paths, tags)
    return Mapped(classes, census, unlike, decision, sky.not_seen)


def _decision(cube: Cube, model: Model, options: MapOptions, unknown: int) -> Decision:
    is_learnt = options.smoothing is None
    radius = options.smoothing or 0
    if is_learnt and model.smoothing is not None:
        radius = model.smoothing.radius_for(pixel_size(cube.grid))
    return Decision(radius, is_learnt, options.unknown, options.min_confidence, options.min_patch, unknown)


def with_unknown(classes: Classes) -> Classes:
    """The classes, and Unknown if they lack it."""
    if label_key(UNKNOWN) in map(label_key, classes.names):
        return classes
    return with_class(classes, UNKNOWN, max(classes.codes) + 1, UNKNOWN_COLOUR)


def map_tags(cube: Cube, adapted: Adapted, run_id: str, not_seen: float, with_matrix: bool) -> dict[str, str]:
    """What a map records of its image, its model and any rival, with or without the model's error matrix."""
    origin = replace(origin_of(cube, adapted.model, run_id, with_matrix), not_seen=not_seen)
    rival = {} if adapted.rival is None else Rival(adapted.model.classes.names, adapted.rival).tags()
    return origin.tags(cube.grid) | rival


def origin_of(cube: Cube, model: Model, run_id: str, with_matrix: bool) -> MapOrigin:
    """What a map records of its image and its model, with or without the model's error matrix."""
    pixels = model.trained_on.get(cube.grid.digest())
    matrix = model.validation.counts if model.validation and with_matrix else None
    source = (*identify(cube.path, cube.date), cube.sensor or f"{cube.declared.good.size} bands")
    return MapOrigin(
        model.id, model.classes.names, matrix, cube.date, pixels, run_id, *source, training_id=model.training_id
    )


class _Tile(NamedTuple):
    window: Window
    rasters: dict[str, np.ndarray]  # as `Decision` gives them
    census: Census


def _tiles(
    scratch: Scratch, decision: Decision, classes: int, extras: set[str], threads: int | None, progress: Progress
) -> Generator[_Tile, None, None]:
    """The finished tiles, each worked with as much of its surroundings as can affect it."""
    grid = scratch.grid
    record = scratch.record
    planes = record["probabilities"].shape[0] + 1 if "probabilities" in (record.names or ()) else 0
    pixel_bytes = 2 * record.itemsize + 16 * planes + 8
    side = TILE * int(np.clip(np.sqrt(_TILE_BYTES / pixel_bytes) // TILE, 1, 4))

    def finish(window: Window) -> _Tile:
        outer, inner = grid.with_margin(window, decision.reach)
        rasters = {name: found[(..., *inner)] for name, found in decision(scratch.read(outer), extras).items()}
        return _Tile(window, rasters, Census.of(rasters["index"], classes, grid, window))

    fitting = _ALL_TILES_BYTES // (pixel_bytes * (side + 2 * decision.reach) ** 2)
    yield from thread_map(finish, grid.windows(side, side), max(1, min(thread_count(threads), fitting)), progress)


def _write(
    tiles: Iterable[_Tile],
    grid: Grid,
    legend: Classes,
    learnt: Classes,
    paths: Mapping[str, Path],
    tags: Mapping[str, str],
) -> Census:
    layers = {"probabilities": learnt.names, "confidence": ("Confidence",), "unlikeness": ("Unlikeness",)}
    pixels = np.zeros(len(legend), np.int64)
    areas = np.zeros(len(legend))
    with ExitStack() as stack:
        class_map = stack.enter_context(create_class_map(paths["map"], grid, legend, tags))
        runner_up = stack.enter_context(create_runner_up(paths["map"], grid, learnt.names))
        extras: dict[str, Any] = {
            name: stack.enter_context(create_raster(paths[name], grid, len(names), np.float32, np.nan, Bands(names)))
            for name, names in layers.items()
            if name in paths
        }
        codes = np.full(NO_CLASS + 1, class_map.nodata, class_map.dtypes[0])
        codes[: len(legend)] = legend.codes
        for window, rasters, census in tiles:
            class_map.write(codes.take(rasters["index"])[None], window=window)
            runner_up.write(rasters["runner_up"][None], window=window)
            for name, dataset in extras.items():
                dataset.write(rasters[name], window=window)
            pixels += census.pixels
            areas += census.areas
    return Census(pixels, areas)
