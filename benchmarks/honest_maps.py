"""What the Unknown test catches and costs, and what smoothing gains on ground that training never saw."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from orf_engine.jobs import Classify, Train
from orf_engine.jobs.classifier import ClassifierOptions
from orf_engine.model import Model, Recipe
from orf_engine.raster.classmap import create_raster
from orf_engine.raster.cube import open_raster
from orf_engine.raster.grid import Grid
from orf_engine.spectra.core import Bands, Spectra
from orf_engine.training import Labelled, fit_model, with_coverage

from .datasets import PANEL, SCENES, Dataset, best_time, load, load_scene, print_table, scene_paths, splits

POTSDAM = {"Roof": 1, "Pavement": 2, "Soil": 5, "Water": 6}
VEGETATION = (3, 4)
SMOOTHING = {"none": {}, "radius 1": {"smoothing": 1}, "radius 2": {"smoothing": 2}, "radius 4": {"smoothing": 4}}
SMOOTHING |= {"minimum unit 9": {"min_patch": 9}}
BLOCK, BUFFER = 32, 4


def fitted(data: Dataset, rows: np.ndarray, trees: int = 1) -> Model:
    """A model of some rows. The Unknown test does not depend on its trees."""
    bands = Bands.numbered(data.values.shape[1]) if data.wavelengths is None else Bands.at(data.wavelengths)
    labelled = Labelled.of(Spectra(data.values, bands, data.labels, data.groups).take(rows))
    return with_coverage(fit_model(labelled, Recipe(ClassifierOptions(trees=trees))))


def caught(share: float) -> list[str]:
    """With this share of Potsdam's vegetation for training: the percentage of each other class that is Unknown."""
    data, found = load("enmap_potsdam"), []
    for seed in range(10):
        rows = np.random.default_rng(seed).permutation(np.flatnonzero(np.isin(data.labels, VEGETATION)))
        train, test = np.split(rows, [int(share * len(rows))])
        unknown = fitted(data, train).unlikeness(data.values.T) > 1
        found.append([unknown[test].mean(), *(unknown[data.labels == code].mean() for code in POTSDAM.values())])
    return [f"{share:.0%}", *(f"{100 * mean:.1f}" for mean in np.mean(found, axis=0))]


def false_alarms() -> Iterator[list[str]]:
    """The percentage of each panel set's test spectra that are Unknown."""
    for name in PANEL:
        data = load(name)
        rates = [np.mean(fitted(data, a).unlikeness(data.values[b].T) > 1) for a, b in splits(name, data, 10)]
        yield [name, f"{100 * np.mean(rates):.2f}"]


def cost(name: str) -> list[str]:
    """The time of the Unknown test over that of the forest, for a scene."""
    data, scene = load(name), load_scene(name).values
    model = fitted(data, splits(name, data)[0][0], trees=100)
    blocks = [np.ascontiguousarray(scene[start : start + 1344].T) for start in range(0, len(scene), 1344)]
    test, forest = (
        best_time(lambda f=f: [f(b) for b in blocks], 7) for f in (model.unlikeness, model.block_probabilities)
    )
    return [name, f"{test / forest:.2f}"]


def smoothing_gain(name: str, folder: Path) -> list[str]:
    """Train on the black squares of a chessboard and test on the white, away from their edges; then the reverse."""
    image, labels = scene_paths(name)
    with open_raster(labels) as dataset:
        truth, grid = dataset.read(1), Grid.of(dataset)
    rows, columns = np.indices(truth.shape)
    inner = np.all([(axis % BLOCK >= BUFFER) & (axis % BLOCK < BLOCK - BUFFER) for axis in (rows, columns)], axis=0)
    scores = []
    for colour in (0, 1):
        training = (rows // BLOCK + columns // BLOCK) % 2 == colour
        with create_raster(folder / "labels.tif", grid, 1, np.uint8, 0) as dataset:
            dataset.write(truth * training, 1)
        Train(raster=image, label_raster=folder / "labels.tif", model=folder / "m.orf", folds=0).run()
        test = ~training & inner & np.isin(truth, truth[training & (truth > 0)])
        for options in SMOOTHING.values():
            Classify(raster=image, model=folder / "m.orf", output=folder / "map.tif", **options).run()
            with open_raster(folder / "map.tif") as dataset:
                scores.append(np.mean((dataset.read(1) == truth)[test]))
    return [name, *(f"{100 * mean:.1f}" for mean in np.reshape(scores, (2, -1)).mean(axis=0))]


def main() -> None:
    """Print the four tables."""
    print_table(["Vegetation trained on", "Other vegetation", *POTSDAM], map(caught, (0.1, 0.5, 0.7)))
    print_table(["Set", "Unknown among covered spectra (%)"], false_alarms())
    print_table(["Scene", "Unknown test / forest, in time"], map(cost, SCENES))
    with tempfile.TemporaryDirectory() as folder:
        print_table(["Scene", *SMOOTHING], (smoothing_gain(name, Path(folder)) for name in SCENES))


if __name__ == "__main__":
    main()
