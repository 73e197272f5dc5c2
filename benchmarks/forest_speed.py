"""Training and prediction in memory, beside the forests of scikit-learn, Intel and YDF: 100 trees, equal threads."""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from rasterio.windows import Window

from orf_engine.forest.predict import most_probable
from orf_engine.mapping.image_profile import image_profile
from orf_engine.model.adaptation import adapt
from orf_engine.model.model import Model
from orf_engine.model.storage import load_model
from orf_engine.raster.pixels.block import Block
from orf_engine.raster.pixels.cube import Cube
from orf_engine.runtime.threads import thread_count, thread_map

from .datasets import FEW_BANDS, PANEL, SCENES, TURNS, best_time, load, load_scene, print_table, scene_paths, splits
from .file_to_map import DRY_SEASON, NOISE, train_all
from .peers import CLASSIFIERS, FORESTS, OURS
from .scenes import write_scene

SCENE_PIXELS = 200_000
#: Each timing is the best of this many, or of as many as start within this many seconds.
REPEATS, ENOUGH_SECONDS = 5, 0.8


def training_set(name: str) -> tuple[np.ndarray, np.ndarray]:
    """The training side of a set's first split."""
    data = load(name)
    rows = splits(name, data)[0][0]
    return data.values[rows], data.labels[rows]


def fitted(values: np.ndarray, labels: np.ndarray) -> tuple[list[Any], np.ndarray]:
    """Our forest and each peer, and the seconds that each took to train."""
    forests = [CLASSIFIERS[name](0) for name in (OURS, *FORESTS)]
    return forests, np.array([_timed(forest.fit, values, labels) for forest in forests])


def training() -> Iterator[list[str]]:
    """The eight sets of the panel, and all the labelled pixels of each scene of few bands."""
    fitted(*training_set("statlog_landsat"))  # This loads the libraries, and may compile.
    seconds = np.array([fitted(*training_set(name))[1] for name in PANEL])
    yield _row("the eight sets, geometric mean", np.exp(np.log(seconds).mean(axis=0)))
    yield ["the same, the least ratio", "", *(f"{ratio:.1f}x" for ratio in (seconds / seconds[:, :1]).min(axis=0)[1:])]
    for name in FEW_BANDS:
        values, labels = load(name)[:2]
        yield _row(f"{name}, {len(values):,} x {values.shape[1]}", fitted(values, labels)[1])


def prediction(method: str) -> Iterator[list[str]]:
    """Each scene, repeated in turned copies to a fixed size. `method` is what is timed.

    Where the copies are all alike, a processor may learn a peer's branches by heart, as it cannot on a real image.
    """
    for name in (*SCENES, *FEW_BANDS):
        copies = [load_scene(name, turn).values for turn in range(TURNS)]
        scene, alike = (np.resize(rows, (SCENE_PIXELS, rows.shape[1])) for rows in (np.vstack(copies), copies[0]))
        labelled = load(name)
        usual, large = (fitted(*data)[0] for data in (training_set(name), labelled[:2]))
        yield _race(f"{name}, {scene.shape[1]} bands, trained on a tenth", usual, scene, method)
        yield _race(f"trained on all {len(labelled.labels):,} pixels", large, scene, method)
        yield _race("the same, shuffled", large, np.random.default_rng(0).permutation(scene), method)
        yield _race("the same, in order, with the copies all alike", large, alike, method)


def adapted() -> Iterator[list[str]]:
    """Models that were fitted again for an image, beside peers that were trained on the same spectra and left alone."""
    side, pines = int(SCENE_PIXELS**0.5) + 1, {"source": scene_paths("indian_pines")[0], "noise": NOISE}
    shuffled = {"shuffled": True}
    scenes = {
        ("indian_pines", 0.1): {"with noise: another date": pines, "shuffled too: another place": pines | shuffled},
        ("chiapas", 1): {"the dry season: another date": {"source": DRY_SEASON}},
    }
    with tempfile.TemporaryDirectory() as folder:
        for (name, share), images in scenes.items():
            spectra, model = train_all(name, share, Path(folder)), load_model(Path(folder, "model.orf"))
            peers = fitted(spectra.values, np.asarray(spectra.labels, int))[0][1:]
            for title, changes in images.items():
                with Cube(write_scene(Path(folder, "new.tif"), side, side, turned=True, **changes)) as cube:
                    again = adapt(model, image_profile(cube, model)).model
                    pixels = cube.read(Window(0, 0, side, side)).reshape(len(cube.bands), -1).T[:SCENE_PIXELS]
                assert again.fit is not model.fit, f"{name} was not fitted again"
                yield _race(f"{name}, {title}", [_AsInAMap(again), *peers], np.ascontiguousarray(pixels))


class _AsInAMap(NamedTuple):
    """A model that takes its pixels as it does those of a file."""

    model: Model

    def predict(self, pixels: np.ndarray) -> np.ndarray:
        columns = self.model.preparation.columns
        nodata = np.full(len(columns), np.nan, np.float32)

        def classes(rows: np.ndarray) -> list[np.ndarray]:
            block = Block(rows, columns, (1, len(rows)), None, nodata, *self.model.correction)
            return [most_probable(self.model.block_probabilities(values, True))[0] for _, values in block.chunks()]

        parts = np.array_split(pixels, min(len(pixels), thread_count()))
        return np.concatenate([found for part in thread_map(classes, parts) for found in part])


def _timed(method: Any, *arguments: np.ndarray) -> float:
    return best_time(partial(method, *arguments), REPEATS, ENOUGH_SECONDS)


def _race(title: str, forests: list[Any], pixels: np.ndarray, method: str = "predict") -> list[str]:
    forests[0].predict(pixels[:1])  # It may have a kernel to compile.
    return _row(title, np.array([_timed(getattr(forest, method), pixels) for forest in forests]))


def _row(title: str, seconds: np.ndarray) -> list[str]:
    """Our seconds, and how many times as long each peer takes."""
    return [title, f"{seconds[0]:.3f}", *(f"{ratio:.1f}x" for ratio in seconds[1:] / seconds[0])]


def main(parts: Sequence[str]) -> None:
    """Print the tables."""
    if "training" in parts:
        print_table(["training", "seconds", *FORESTS], training())
    if "prediction" in parts:
        print_table([f"predicting {SCENE_PIXELS:,} pixels", "seconds", *FORESTS], prediction("predict"))
    if "probabilities" in parts:
        print_table([f"probabilities of {SCENE_PIXELS:,} pixels", "seconds", *FORESTS], prediction("predict_proba"))
    if "adapted" in parts:
        print_table(["an adapted model", "seconds", *FORESTS], adapted())


if __name__ == "__main__":
    main(sys.argv[1:] or ("training", "prediction", "probabilities", "adapted"))
