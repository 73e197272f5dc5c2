"""Training and prediction in memory, beside scikit-learn and YDF: 100 trees, equal threads."""

from __future__ import annotations

from collections.abc import Iterator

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
    """The same for a scene, repeated to a fixed size, with its pixels in order and shuffled."""
    for name in SCENES:
        forests = [CLASSIFIERS[own](0).fit(*training_set(name)) for own in (OURS, FOREST, YDF_AXIS, YDF_OBLIQUE)]
        scene = load_scene(name).values
        rows = np.arange(SCENE_PIXELS) % len(scene)
        for title, order in ((name, rows), (f"{name}, shuffled", np.random.default_rng(0).permutation(rows))):
            pixels = scene[order]
            ours, *peers = (best_time(lambda own=own, x=pixels: own.predict(x)) for own in forests)
            yield [title, f"{ours:.3f}", *(f"{peer / ours:.1f}x" for peer in peers)]


def main() -> None:
    """Print both tables."""
    print_table(["Training", "Seconds", FOREST, YDF_OBLIQUE], training())
    print_table([f"Predicting {SCENE_PIXELS:,} pixels", "Seconds", FOREST, YDF_AXIS, YDF_OBLIQUE], prediction())


if __name__ == "__main__":
    main()
