"""What a selection method is given and what it hands back."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..preparation import formulas
from ..preparation.feature_set import Projection
from ..preparation.formulas import Formula
from ..preparation.stages import Formulas

DEFAULT_COUNT = 20

Features: TypeAlias = "tuple[Formula, ...] | Projection"


@dataclass(frozen=True, eq=False)
class Task:
    """Labelled, prepared spectra with values of about 1."""

    values: np.ndarray  # rows x bands, finite float32
    index: np.ndarray  # 0..K-1, with every class present
    groups: np.ndarray  # rows that share a number are not independent
    order: np.ndarray  # the bands by ascending wavelength
    count: int = 0  # of features wanted; 0 leaves it to the method
    seed: int = 0
    threads: int | None = None

    @property
    def n_bands(self) -> int:
        return self.values.shape[1]

    def take(self, rows: np.ndarray) -> Task:
        """The task on some of its rows, with the classes that remain numbered afresh."""
        index = np.unique(self.index[rows], return_inverse=True)[1]
        return replace(self, values=self.values[rows], index=index, groups=self.groups[rows])

    def class_means(self) -> np.ndarray:
        """Classes x bands."""
        return np.array([self.values[self.index == k].mean(axis=0, dtype=float) for k in range(self.index.max() + 1)])


class Scatter(NamedTuple):
    """Class means and each row's departure from its mean, in groups of each band's deviation within the classes."""

    means: np.ndarray  # classes x bands, about the mean of all rows
    residuals: np.ndarray  # bands x rows, scaled so that `residuals @ residuals.T` is their correlation matrix
    spread: np.ndarray  # bands

    @classmethod
    def of(cls, task: Task) -> Scatter:
        means = task.class_means()
        residuals = task.values - means[task.index]
        means -= np.average(means, axis=0, weights=np.bincount(task.index))
        spread = np.maximum(residuals.std(axis=0), 1e-3 * means.std(axis=0))
        spread[np.ptp(task.values, axis=0) == 0] = np.inf
        residuals /= spread * np.sqrt(len(residuals))
        return cls(means / spread, np.ascontiguousarray(residuals.T), spread)


@dataclass(frozen=True, eq=False)
class Selection:
    """A method's answer, and what it would answer for any other number of features."""

    count: int  # the number chosen
    most: int  # the largest number that `best` can give
    best: Callable[[int], Features]
    #: What the method measured for each band, if it ranks them.
    scores: np.ndarray | None = None
    details: dict[str, Any] = field(default_factory=dict)  # for the report

    @classmethod
    def ranked(cls, ranking: np.ndarray, count: int, scores: np.ndarray, **details: Any) -> Selection:
        """The first bands of a ranking of them all."""
        return cls(min(count, len(ranking)), len(ranking), lambda n: plain_bands(ranking[:n]), scores, details)

    @property
    def features(self) -> Features:
        return self.best(self.count)


def plain_bands(columns: Any) -> tuple[Formula, ...]:
    """These bands as features, in the order of the columns."""
    return tuple(map(formulas.band, sorted(columns)))


def evenly_spaced(order: np.ndarray, count: int) -> tuple[Formula, ...]:
    """The middle band of each of `count` equal stretches of `order`."""
    count = min(count, len(order))
    return plain_bands(order[(2 * np.arange(count) + 1) * len(order) // (2 * count)])


def feature_table(features: Features, values: np.ndarray) -> np.ndarray:
    """Rows x features from rows x bands, by the same stages as a model uses."""
    if isinstance(features, Projection):
        return features.stage().apply(np.ascontiguousarray(values.T)).T
    return Formulas(features, 1.0).apply(values.T).T


def knee(x: np.ndarray, y: np.ndarray) -> int:
    """The point of a curve that lies furthest below the line between its ends, with both axes scaled to 0..1."""
    x, y = ((axis - axis.min()) / (np.ptp(axis) or 1) for axis in (x, y))
    first, last = np.argmin(x), np.argmax(x)
    return int(np.argmax(y[first] + (y[last] - y[first]) * x - y))
