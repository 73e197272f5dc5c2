"""What a classifier is given and what it hands back."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..accuracy.splits import Scheme, Split, stratified_rows
from ..options.classifier import ClassifierOptions
from .predictor import Predictor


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
    groups: np.ndarray
    options: ClassifierOptions
    seed: int
    threads: int | None
    copies: int = 1  # of each spectrum among the rows, altered at random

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
        return replace(self, features=self.features[rows], index=self.index[rows], groups=self.groups[rows])

    def at_most(self, limit: int) -> Problem:
        """The problem on a random sample of `limit` rows, or one for each class if that is more."""
        return self if len(self) <= limit else self.take(stratified_rows(self.index, limit, self.seed))

    def weights(self) -> np.ndarray:
        """Each row's weight in a fit to all the rows."""
        return balance_weights(self.index, self.options.balance, np.random.default_rng(self.seed))

    def scoring_weights(self) -> np.ndarray:
        """Each row's weight when it is held out. A search that ignored the balance would undo it."""
        return np.ones(len(self)) if self.options.balance == "none" else equal_class_weights(self.index)

    def folds(self, count: int) -> list[Split]:
        """Up to `count` stratified (training rows, held-out rows) that keep groups whole and train on every class.

        A class that lies in a single group is held out row by row: untested, it would count for nothing in a search
        and be pruned from a tree. The list is empty if every class is one row.
        """
        groups = np.unique(self.groups, return_inverse=True)[1]
        confined = np.isin(self.index, [k for k in self.present if np.ptp(groups[self.index == k]) == 0])
        groups[confined] = len(self) + np.flatnonzero(confined)
        splits = []
        for train, test in Scheme.grouped(self.index, groups).folds(count, self.seed):
            needed = [groups[self.index == k][0] for k in np.setdiff1d(self.present, self.index[train])]
            returned = np.isin(groups[test], needed)
            if not returned.all():
                splits.append((np.union1d(train, test[returned]), test[~returned]))
        return splits


def balance_weights(index: np.ndarray, balance: str, rng: np.random.Generator) -> np.ndarray:
    """A weight for each row. Re-sampling gives the number of times that a row is drawn.

    Since no row is ever copied, a copy cannot end up on the other side of a split.
    """
    if balance == "none":
        return np.ones(len(index))
    if balance == "weights":
        return equal_class_weights(index)
    members, size = balanced_classes(index, balance)
    drawn = np.concatenate([np.resize(rng.permutation(class_rows), size) for class_rows in members])
    return np.bincount(drawn, minlength=len(index)).astype(float)


def balanced_classes(index: np.ndarray, balance: str) -> tuple[list[np.ndarray], int]:
    """The rows of each class, and the size that sampling 'up' or 'down' gives every class."""
    members = [np.flatnonzero(index == k) for k in np.unique(index)]
    return members, (max if balance == "up" else min)(map(len, members))


def equal_class_weights(index: np.ndarray) -> np.ndarray:
    """Row weights with a mean of 1 that give every class the same total."""
    sizes = np.bincount(index)
    return len(index) / (np.count_nonzero(sizes) * sizes[index])
