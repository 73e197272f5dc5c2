"""Training and prediction in memory, beside scikit-learn and YDF: 100 trees, equal threads."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from .datasets import PANEL, SCENES, best_time, load, load_scene, print_table, splits
from .peers import CLASSIFIERS, FOREST, OURS, YDF_AXIS, YDF_OBLIQUE

SCENE_PIXELS = 200_000


def training_set(name: str) -> tuple[np.ndarray, np.ndarray]:
    """The training side of a set's first split."""
    data = load(name)
    rows = splits(name, data)[0][0]
    return data.values[rows], data.labels[rows]


def training() -> Iterator[list[str]]:
    """Our seconds, and how many times as long each peer takes."""
    ratios = []
    for name in PANEL:
        values, labels = training_set(name)
        ours, *peers = (
            best_time(lambda own=own, x=values, y=labels: CLASSIFIERS[own](0).fit(x, y), repeats)
            for own, repeats in ((OURS, 5), (FOREST, 5), (YDF_OBLIQUE, 2))
        )
        ratios.append(np.array(peers) / ours)
        yield [name, f"{ours:.3f}", *(f"{ratio:.1f}x" for ratio in ratios[-1])]
    yield ["geometric mean", "", *(f"{ratio:.1f}x" for ratio in np.exp(np.log(ratios).mean(axis=0)))]


def prediction() -> Iterator[list[str]]:
    """The same for a scene, repeated to a fixed size: in order, shuffled, and with larger trees."""
    for name in SCENES:
        scene = load_scene(name).values
        rows = np.arange(SCENE_PIXELS) % len(scene)
        usual, large = (_forests(*data) for data in (training_set(name), load(name)[:2]))
        yield _race(name, usual, scene[rows])
        yield _race(f"{name}, shuffled", usual, scene[np.random.default_rng(0).permutation(rows)])
        yield _race(f"{name}, trained on ten times the pixels", large, scene[rows])


def _forests(values: np.ndarray, labels: np.ndarray) -> list[Any]:
    return [CLASSIFIERS[name](0).fit(values, labels) for name in (OURS, FOREST, YDF_AXIS, YDF_OBLIQUE)]


def _race(title: str, forests: list[Any], pixels: np.ndarray) -> list[str]:
    ours, *peers = (best_time(partial(forest.predict, pixels), 5) for forest in forests)
    return [title, f"{ours:.2f}", *(f"{peer / ours:.1f}x" for peer in peers)]


def main() -> None:
    """Print both tables."""
    print_table(["Training", "Seconds", FOREST, YDF_OBLIQUE], training())
    print_table([f"Predicting {SCENE_PIXELS:,} pixels", "Seconds", FOREST, YDF_AXIS, YDF_OBLIQUE], prediction())


if __name__ == "__main__":
    main()
