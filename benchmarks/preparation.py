"""What each preparation step does to accuracy, and what it costs when mapping."""

from __future__ import annotations

from typing import Any

import numpy as np

from orf_engine import ObliqueForestClassifier
from orf_engine.preparation.pipeline import Steps, fit_preparation
from orf_engine.spectra.core import Bands, Spectra

from .datasets import Dataset, best_time, load, print_table, splits

SETS = ("myrtle_rust", "usgs_minerals", "santa_barbara_species", "ely_crop_leaves", "enmap_potsdam")
CHOICES: dict[str, dict[str, Any]] = {
    "none": {},
    "smoothing, 50 nm": {"smoothing": 50},
    "first derivative, 50 nm": {"smoothing": 50, "derivative": 1},
    "brightness": {"brightness": True},
    "continuum": {"continuum": True},
    "four indices": {"indices": ("NDVI", "NDRE", "PRI", "NDWI")},
    "20 MNF components": {"mnf": 20},
}
BLOCK_PIXELS = 1216


def accuracy(name: str, data: Dataset, steps: Steps) -> str:
    scores = []
    for train, test in splits(name, data):
        table = fit_preparation(steps, Spectra(data.values[train], Bands.at(data.wavelengths))).table(data.values)
        forest = ObliqueForestClassifier(random_state=0).fit(table[train], data.labels[train])
        scores.append(forest.score(table[test], data.labels[test]))
    return f"{100 * np.mean(scores):.1f}"


def seconds_a_million(data: Dataset, steps: Steps) -> str:
    """On one thread, in blocks of the size that mapping uses."""
    preparation = fit_preparation(steps, Spectra(data.values, Bands.at(data.wavelengths)))
    block = np.ascontiguousarray(data.values[:BLOCK_PIXELS].T)
    return f"{best_time(lambda: preparation.apply(block), 50) / BLOCK_PIXELS * 1e6:.2f}"


def main() -> None:
    data = {name: load(name) for name in SETS}
    rows = (
        [
            title,
            *(accuracy(name, data[name], Steps(**choice)) for name in SETS),
            seconds_a_million(data["enmap_potsdam"], Steps(**choice)),
        ]
        for title, choice in CHOICES.items()
    )
    print_table(["accuracy (%)", *SETS, "seconds for a million pixels of 218 bands"], rows)


if __name__ == "__main__":
    main()
