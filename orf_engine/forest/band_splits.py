"""Splits on a single band, or on the ratio of two. Both are linear, so they are stored like any other split."""

from __future__ import annotations

import numpy as np

from ..runtime.compiled import subroutine
from .splitter import Cutter, best_cut

_CANDIDATES = 2
_RATIO_CHANCE = 0.5


@subroutine(forceinline=True)
def split_on_bands(
    cutter: Cutter,
    values: np.ndarray,
    zero: np.ndarray,
    rows: np.ndarray,
    labels: np.ndarray,
    counts: np.ndarray,
    weights: np.ndarray,
) -> float:
    """Write the weights of the best of a few random bands and ratios, and return its threshold.

    `values` are standardised, and `zero` is what a spectrum of zeros becomes.
    """
    width = len(zero)
    best_gain, best_threshold, best_first, best_second = -np.inf, 0.0, 0, 0
    for _ in range(_CANDIDATES):
        first = second = int(np.random.random() * width)
        if np.random.random() < _RATIO_CHANCE:
            second = (first + 1 + int(np.random.random() * (width - 1))) % width
        _score(values, zero, rows, np.uintp(first), np.uintp(second), cutter.scores)
        gain, threshold = best_cut(cutter, rows, labels, counts)
        if gain > best_gain:
            best_gain, best_threshold, best_first, best_second = gain, threshold, first, second
    weights[:] = 0
    if best_first == best_second:
        weights[best_first] = 1
        return best_threshold
    # For positive a and b, (a - b) / (a + b) > t is the same as (1 - t) a - (1 + t) b > 0.
    length = np.sqrt(2 + 2 * best_threshold**2)
    weights[best_first], weights[best_second] = (1 - best_threshold) / length, -(1 + best_threshold) / length
    return weights[best_first] * zero[best_first] + weights[best_second] * zero[best_second]


@subroutine(forceinline=True)
def _score(values: np.ndarray, zero: np.ndarray, rows: np.ndarray, first: int, second: int, scores: np.ndarray) -> None:
    """Each row's normalised difference of two bands, or its value if they are the same band."""
    first_zero, second_zero = np.float32(zero[first]), np.float32(zero[second])
    for i in range(len(rows)):
        if first == second:
            scores[i] = values[rows[i], first]
        else:
            a, b = values[rows[i], first] - first_zero, values[rows[i], second] - second_zero
            scores[i] = (a - b) / (abs(a) + abs(b) + np.float32(1e-9))
