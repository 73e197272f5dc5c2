"""What the Unknown test catches and costs, and what smoothing gains on ground that training never saw."""

from __future__ import annotations

import tempfile
from pathlib import Path

import numpy as np

from orf_engine.geo.grid import Grid
from orf_engine.jobs import Classify, Train
from orf_engine.model.model import Model, Recipe
from orf_engine.model.training import Labelled, fit_model, with_coverage
from orf_engine.options.classifier import ClassifierOptions
from orf_engine.raster.cube import open_raster
from orf_engine.raster.writing import create_raster
from orf_engine.spectra.core import Bands, Spectra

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


def read(path: Path) -> np.ndarray:
    """The first band of a raster."""
    with open_raster(path) as dataset:
        return dataset.read(1)


def trained(name: str, where: np.ndarray, folder: Path, trees: int = 100) -> Path:
    """The file of a model that `orf train` fits to a scene's labels at these pixels."""
    image, labels = scene_paths(name)
    with open_raster(labels) as source, create_raster(folder / "labels.tif", Grid.of(source), 1, np.uint8, 0) as part:
        part.write(source.read(1) * where, 1)
    Train(raster=image, label_raster=folder / "labels.tif", model=folder / "m.orf", folds=0, trees=trees).run()
    return folder / "m.orf"


def caught(share: float, folder: Path, draws: int = 40) -> np.ndarray:
    """Map Potsdam from this share of its vegetation: the percentage of other vegetation and of each class Unknown."""
    image, labels = scene_paths("enmap_potsdam")
    truth, found = read(labels), []
    for seed in range(draws):
        pixels = np.random.default_rng(seed).permutation(np.flatnonzero(np.isin(truth, VEGETATION)))
        train, test = np.split(pixels, [int(share * len(pixels))])
        model = trained("enmap_potsdam", np.isin(np.arange(truth.size), train).reshape(truth.shape), folder, trees=1)
        Classify(raster=image, model=model, output=folder / "map.tif").run()
        unknown = read(folder / "map.tif") == max(VEGETATION) + 1
        found.append([unknown.flat[test].mean(), *(unknown[truth == code].mean() for code in POTSDAM.values())])
    return 100 * np.mean(found, axis=0)


def alarms(name: str, repeats: int = 40) -> tuple[float, float]:
    """The percentages Unknown of a panel set's test spectra whose class is known, and of a class that was left out."""
    data = load(name)
    parts = splits(name, data, repeats)

    def unknown(train: np.ndarray, test: np.ndarray) -> float:
        return 100 * np.mean(fitted(data, train).unlikeness(data.values[test].T) > 1)

    false = [unknown(train, test[np.isin(data.labels[test], data.labels[train])]) for train, test in parts]
    train, names = parts[0][0], np.unique(data.labels)
    true = [unknown(train[data.labels[train] != own], data.labels == own) for own in names if len(names) > 2]
    return np.mean(false), np.mean(true or np.nan)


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
    truth = read(labels)
    rows, columns = np.indices(truth.shape)
    inner = np.all([(axis % BLOCK >= BUFFER) & (axis % BLOCK < BLOCK - BUFFER) for axis in (rows, columns)], axis=0)
    scores = []
    for colour in (0, 1):
        training = (rows // BLOCK + columns // BLOCK) % 2 == colour
        model = trained(name, training, folder)
        test = ~training & inner & np.isin(truth, truth[training & (truth > 0)])
        for options in SMOOTHING.values():
            Classify(raster=image, model=model, output=folder / "map.tif", **options).run()
            scores.append(np.mean((read(folder / "map.tif") == truth)[test]))
    return [name, *(f"{100 * mean:.1f}" for mean in np.reshape(scores, (2, -1)).mean(axis=0))]


def main() -> None:
    """Print the four tables."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rows = ([f"{share:.0%}", *caught(share, folder).round(1)] for share in (0.1, 0.5, 0.7))
        print_table(["Vegetation trained on", "Other vegetation", *POTSDAM], rows)
        rows = ([name, *np.round(alarms(name), 2)] for name in PANEL)
        print_table(["Set", "Unknown among known classes (%)", "of a class left out (%)"], rows)
        print_table(["Scene", "Unknown test / forest, in time"], map(cost, SCENES))
        print_table(["Scene", *SMOOTHING], (smoothing_gain(name, folder) for name in SCENES))


if __name__ == "__main__":
    main()
