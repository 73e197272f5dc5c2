"""Intervals and paired tests for methods that were tried on the same splits."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from scipy.special import stdtr, stdtrit

from .matrix import ErrorMatrix, clustered_interval, mcnemar, ratio
from .splits import Scheme, Split

SIGNIFICANCE = 0.05
_RESAMPLES = 1000
#: More groups than this are pooled at random, which keeps them independent and the bootstrap small.
_MAX_POOLS = 1000

K = TypeVar("K")
#: The part (0..P-1) of each tested row -> P rows of totals that can be added up.
Totals = Callable[[np.ndarray], np.ndarray]
#: Rows of totals -> a figure for each.
Figure = Callable[[np.ndarray], np.ndarray]


class Interval(NamedTuple):
    """A figure with its 95% interval."""

    value: float
    low: float
    high: float

    def covering(self, low: float, high: float) -> Interval:
        """The interval, widened to take in these limits where they are known."""
        return Interval(self.value, float(np.fmin(self.low, low)), float(np.fmax(self.high, high)))

    def within(self, low: float, high: float) -> Interval:
        """The interval, cut to the possible values."""
        return Interval(*np.clip(self, low, high).tolist())


class Difference(NamedTuple):
    """One method's accuracy less another's, and the two-sided p-value of there being none."""

    estimate: Interval
    p: float


class Spread(NamedTuple):
    """A standard error with its degrees of freedom."""

    error: float
    freedom: int

    def interval(self, value: float) -> tuple[float, float]:
        """Student's 95% limits around `value`."""
        margin = self.error * stdtrit(self.freedom, 1 - SIGNIFICANCE / 2)
        return value - margin, value + margin

    def p(self, value: float) -> float:
        """The two-sided p-value of `value` against 0."""
        return 2 * float(stdtr(self.freedom, -abs(value) / max(self.error, 1e-300)))


def nadeau_bengio(values: np.ndarray, test_to_training: float) -> Spread:
    """The standard error of the mean of a figure over repeated splits, which overlap (Nadeau and Bengio 2003)."""
    return Spread(float(np.sqrt(np.var(values, ddof=1) * (1 / len(values) + test_to_training))), len(values) - 1)


def holm(differences: Mapping[K, Difference]) -> dict[K, Difference]:
    """The differences with p-values that allow for how many were tested (Holm 1979)."""
    adjusted, highest = dict(differences), 0.0
    for rank, key in enumerate(sorted(differences, key=lambda key: differences[key].p)):
        highest = max(highest, min(1.0, differences[key].p * (len(differences) - rank)))
        adjusted[key] = differences[key]._replace(p=highest)
    return adjusted


def equalised_loss(noisy: float, clean: float) -> float:
    """The error under noise over the accuracy without it (Saez et al. 2016). Lower is better."""
    return float(ratio(1 - noisy, clean))


class Trials:
    """Splits of one data set. A method's `predicted` are the class indices of all the test rows, split after split.

    Uncertainty comes from resampling whole groups. If splits share test rows, their own spread is a second estimate,
    and the wider interval and the larger p-value are given.
    """

    def __init__(self, scheme: Scheme, n_classes: int, splits: Sequence[Split], seed: int) -> None:
        self.scheme = scheme
        self.splits, self.n_classes = splits, n_classes
        rows = np.concatenate([test for _, test in splits])
        self.truth = scheme.index[rows]
        self._split = np.repeat(np.arange(len(splits)), [len(test) for _, test in splits])
        self._group = np.unique(scheme.groups[rows], return_inverse=True)[1]
        self.n_rows, self.n_units = len(np.unique(rows)), int(self._group.max()) + 1
        self._repeated = self.n_rows < len(rows)
        self._test_to_training = len(rows) / sum(len(train) for train, _ in splits)
        rng, pools = np.random.default_rng(seed), min(self.n_units, _MAX_POOLS)
        self._pool = (rng.permutation(self.n_units) % pools)[self._group]
        self._draws = rng.multinomial(pools, np.full(pools, 1 / pools), _RESAMPLES).astype(float)

    @property
    def test_name(self) -> str:
        """How `difference` tests."""
        if self._repeated:
            return "a t-test corrected for overlapping splits, checked by resampling the test data"
        if self.n_units == self.n_rows:
            return "McNemar's exact test"
        return f"a bootstrap of the {self.n_units:,} groups or blocks"

    def matrix(self, predicted: np.ndarray) -> ErrorMatrix:
        """The error matrix over all splits."""
        return ErrorMatrix.of(predicted, self.truth, self.n_classes)

    def accuracy(self, predicted: np.ndarray) -> Interval:
        """Overall accuracy."""
        right, once = predicted == self.truth, self.n_rows / len(self.truth)
        value = float(right.mean())
        limits = clustered_interval(np.bincount(self._group, right) * once, np.bincount(self._group) * once)
        estimate = Interval(value, *limits)
        for spread in self._over_splits(lambda part: _sum_and_count(right, part), _share):
            estimate = estimate.covering(*spread.interval(value))
        return estimate.within(0, 1)

    def kappa(self, predicted: np.ndarray) -> Interval:
        """Cohen's kappa. Its interval is no narrower than that of the accuracy implies."""
        matrix = self.matrix(predicted)
        estimate = Interval(*ratio(np.array(self.accuracy(predicted)) - matrix.chance, 1 - matrix.chance))

        def totals(part: np.ndarray) -> np.ndarray:
            count = (part.max() + 1) * self.n_classes
            sides = (np.bincount(part * self.n_classes + side, minlength=count) for side in (predicted, self.truth))
            return np.hstack(
                [_sum_and_count(predicted == self.truth, part), *(s.reshape(-1, self.n_classes) for s in sides)]
            )

        for spread in self._over_units(totals, _kappa) + self._over_splits(totals, _kappa):
            estimate = estimate.covering(*spread.interval(matrix.kappa))
        return estimate.within(-1, 1)

    def by_class(self, predicted: np.ndarray) -> tuple[list[Interval], list[Interval]]:
        """The producer's and the user's accuracy of each class, for splits that test each row once."""
        right = predicted == self.truth

        def among(members: np.ndarray) -> Interval:
            hits = np.bincount(self._group, right & members)
            totals = np.bincount(self._group, members)
            return Interval(float(ratio(hits.sum(), totals.sum())), *clustered_interval(hits, totals))

        classes = range(self.n_classes)
        return [among(self.truth == k) for k in classes], [among(predicted == k) for k in classes]

    def difference(self, first: np.ndarray, second: np.ndarray) -> Difference:
        """How much more accurate `first` is than `second`."""
        gain = (first == self.truth).astype(float) - (second == self.truth)
        value = float(gain.mean())
        spreads = [
            spread
            for over in (self._over_units, self._over_splits)
            for spread in over(lambda part: _sum_and_count(gain, part), _share)
        ]
        estimate = Interval(value, np.nan, np.nan)
        for spread in spreads:
            estimate = estimate.covering(*spread.interval(value))
        if self.n_units == len(gain):
            return Difference(estimate.within(-1, 1), mcnemar(gain > 0, gain < 0)[2])
        # However well they agree, a few groups are no stronger evidence than as many tosses of a coin.
        coin = 2.0 ** (1 - int(np.count_nonzero(np.bincount(self._group, gain))))
        return Difference(estimate.within(-1, 1), min(1.0, max([coin, *(spread.p(value) for spread in spreads)])))

    def _over_units(self, totals: Totals, figure: Figure) -> list[Spread]:
        values, pools = _defined(figure(self._draws @ totals(self._pool))), self._draws.shape[1]
        if pools < 2 or len(values) < 2:
            return []
        return [Spread(float(values.std() * np.sqrt(pools / (pools - 1))), pools - 1)]

    def _over_splits(self, totals: Totals, figure: Figure) -> list[Spread]:
        values = _defined(figure(totals(self._split)))
        return [nadeau_bengio(values, self._test_to_training)] if self._repeated and len(values) > 1 else []


def _sum_and_count(values: np.ndarray, part: np.ndarray) -> np.ndarray:
    return np.column_stack([np.bincount(part, values), np.bincount(part)])


def _defined(values: np.ndarray) -> np.ndarray:
    return values[np.isfinite(values)]


def _share(totals: np.ndarray) -> np.ndarray:
    return ratio(totals[:, 0], totals[:, 1])


def _kappa(totals: np.ndarray) -> np.ndarray:
    """From rows of: right, tested, the count of each mapped class, the count of each reference class."""
    mapped, reference = np.hsplit(totals[:, 2:], 2)
    chance = ratio((mapped * reference).sum(axis=1), totals[:, 1] ** 2)
    return ratio(_share(totals) - chance, 1 - chance)
