"""Every classifier with its default settings: accuracy on public data, and the speed of mapping.

Run `python -m benchmarks.classifiers`, optionally followed by names of data sets.
"""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator, Sequence

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from orf_engine.classifiers import fit_classifier
from orf_engine.options.classifier import ClassifierOptions

from .datasets import best_time, load, load_scene, print_table, splits

NAMES = ("orf-ridge", "rf", "cart", "svm", "ls-svm", "mlp", "elm")
SETS = ("myrtle_rust", "indian_pines", "santa_barbara_species", "usgs_minerals")


def accuracy(set_name: str, name: str) -> str:
    """Mean overall accuracy, in percent, over the panel's three splits."""
    data = load(set_name)
    classes, index = np.unique(data.labels, return_inverse=True)
    scores = []
    for train, test in splits(set_name, data):
        groups = None if data.groups is None else data.groups[train]
        options = ClassifierOptions(classifier=name)
        fit = fit_classifier(options, data.values[train], index[train], len(classes), groups=groups)
        predicted = fit.predictor.probabilities(np.ascontiguousarray(data.values[test].T)).argmax(axis=0)
        scores.append(np.mean(predicted == index[test]))
    return f"{100 * np.mean(scores):.1f}"


def speeds() -> Iterator[list[str]]:
    """Train on 10% of the labels of Indian Pines, and give probabilities for the whole scene, on one thread."""
    data, pixels = load("indian_pines"), load_scene("indian_pines").values
    classes, index = np.unique(data.labels, return_inverse=True)
    train, _ = splits("indian_pines", data)[0]
    blocks = [np.ascontiguousarray(rows.T) for rows in np.array_split(pixels, 16)]

    def row(name: str) -> list[str]:
        start = time.perf_counter()
        fit = fit_classifier(
            ClassifierOptions(classifier=name), data.values[train], index[train], len(classes), threads=1
        )
        training = time.perf_counter() - start
        ours = best_time(lambda: [fit.predictor.probabilities(block) for block in blocks], 5)
        cells = [name, f"{training:.2f}", f"{len(pixels) / ours:,.0f}"]
        if name not in ("rf", "cart"):
            return [*cells, "", ""]
        peer = (
            RandomForestClassifier() if name == "rf" else DecisionTreeClassifier(max_leaf_nodes=fit.details["leaves"])
        )
        peer.set_params(random_state=0).fit(data.values[train], index[train])
        theirs = best_time(lambda: peer.predict_proba(pixels), 5)
        return [*cells, f"{len(pixels) / theirs:,.0f}", f"{theirs / ours:.1f}"]

    return map(row, NAMES)


def main(sets: Sequence[str]) -> None:
    print_table(
        ["accuracy, %", *NAMES], ([data_set, *(accuracy(data_set, name) for name in NAMES)] for data_set in sets)
    )
    print_table(["classifier", "training, s", "pixels/s", "scikit-learn's pixels/s", "times as fast"], speeds())


if __name__ == "__main__":
    main(sys.argv[1:] or SETS)
