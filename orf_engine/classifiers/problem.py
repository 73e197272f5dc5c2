"""What a classifier is given and what it hands back."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..jobs.classifier import ClassifierOptions
from ..predictor import Predictor


@dataclass(frozen=True, eq=False)
class Fit:
    """A fitted classifier."""

    predictor: Predictor
    importance: np.ndarray | None = None  # a share for each feature
    oob_error: float | None = None
    details: dict[str, Any] = field(default_factory=dict)  # JSON values: the settings used, and what a search chose


@dataclass(frozen=True, eq=False)
class Problem:
    """Training rows, with the settings of the fit."""

    features: np.ndarray  # rows x features
    index: np.ndarray
    n_classes: int
    units: np.ndarray
    options: ClassifierOptions
    seed: int
    threads: int | None

    def __len__(self) -> int:
        return len(self.index)

    @cached_property
    def present(self) -> np.ndarray:
        """The indices of the classes that have rows, ascending."""
        return np.unique(self.index)

    @property
    def compact_index(self) -> np.ndarray:
        """Each row's class, as its place in `present`."""
        return np.searchsorted(self.present, self.index)

    def targets(self) -> np.ndarray:
        """Rows x present classes: 1 for the row's own class and -1 for the others."""
        return np.where(self.index[:, None] == self.present, 1.0, -1.0)

    def take(self, rows: np.ndarray) -> Problem:
        """The same problem on some of its rows."""
        return replace(self, features=self.features[rows], index=self.index[rows], units=self.units[rows])

    def at_most(self, limit: int) -> Problem:
        """The problem on a random sample of `limit` rows, or one for each class if that is more."""
        if len(self) <= limit:
            return self
        rank = _random_rank(self.index, np.random.default_rng(self.seed))
        sizes = np.bincount(self.index)[self.index]
        # The classes keep their proportions, but a part of the sample is first shared out equally.
        floor = max(1, limit // (4 * len(self.present)))
        priority = np.where(rank < floor, -1.0, (rank + 0.5) / sizes)
        return self.take(np.sort(np.argsort(priority, kind="stable")[: max(limit, len(self.present))]))

    def weights(self) -> np.ndarray:
        """Each row's weight in a fit to all the rows."""
        return balance_weights(self.index, self.options.balance, np.random.default_rng(self.seed))

    def scoring_weights(self) -> np.ndarray:
        """Each row's weight when it is held out. A search that ignored the balance would undo it."""
        return np.ones(len(self)) if self.options.balance == "none" else equal_class_weights(self.index)

    def folds(self, count: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """Up to `count` stratified (training rows, held-out rows) that keep units whole and train on every class.

        If no unit can be held out, as when each class is one polygon, single rows are. The list may be empty.
        """
        for units in (self.units, np.arange(len(self))):
            fold = _deal(units, self.index, count, np.random.default_rng(self.seed))
            if fold.max() >= 0:
                return [(np.flatnonzero(fold != f), np.flatnonzero(fold == f)) for f in np.unique(fold[fold >= 0])]
        return []


def balance_weights(index: np.ndarray, balance: str, rng: np.random.Generator) -> np.ndarray:
    """A weight for each row. Re-sampling gives the number of times that a row is drawn.

    Since no row is ever copied, a copy cannot end up on the other side of a split.
    """
    if balance == "none":
        return np.ones(len(index))
    if balance == "weights":
        return equal_class_weights(index)
    sizes = np.bincount(index)[index]
    target = sizes.max() if balance == "up" else sizes.min()
    return (target // sizes + (_random_rank(index, rng) < target % sizes)).astype(float)


def equal_class_weights(index: np.ndarray) -> np.ndarray:
    """Row weights with a mean of 1 that give every class the same total."""
    sizes = np.bincount(index)
    return len(index) / (np.count_nonzero(sizes) * sizes[index])


def _random_rank(index: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each row's place, from 0, in a shuffle of its class."""
    order = np.lexsort((rng.random(len(index)), index))
    rank = np.empty(len(index), np.int64)
    rank[order] = np.arange(len(index)) - np.searchsorted(index[order], index[order])
    return rank


def _deal(units: np.ndarray, index: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Each row's fold: units are dealt out class by class. -1 marks a unit that training cannot do without."""
    _, first, unit = np.unique(units, return_index=True, return_inverse=True)
    turn = np.argsort(np.lexsort((rng.random(len(first)), index[first])))
    fold = (turn % count)[unit]
    for k in np.unique(index):
        own = np.flatnonzero(index == k)
        if np.ptp(fold[own]) == 0:
            fold[unit == unit[own[0]]] = -1
    return fold
