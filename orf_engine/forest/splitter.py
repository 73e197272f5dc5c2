"""Where to cut a node's rows along a direction."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..runtime.compiled import subroutine
from .counting_sort import counting_sort
from .simd import dot

_MAX_BINS = 1024


class Cutter(NamedTuple):
    """Workspace. `scores` and `bins` are by a row's position in its node."""

    gini: bool
    purity: np.ndarray  # by a class's count c: c * c for Gini, c * log(c) for entropy
    scores: np.ndarray
    bins: np.ndarray
    order: np.ndarray
    bin_starts: np.ndarray
    below: np.ndarray  # by class
    above: np.ndarray


def workspace(rows: int, total_count: int, n_classes: int, gini: bool) -> Cutter:
    """Room to cut nodes of up to `rows` rows, whose counts sum to at most `total_count`."""
    counts = np.arange(total_count + 1.0)
    purity = counts * (counts if gini else np.log(np.maximum(counts, 1)))
    indices = (np.zeros(length, np.uint32) for length in (rows, rows, _MAX_BINS + 1, n_classes, n_classes))
    return Cutter(gini, purity, np.zeros(rows, np.float32), *indices)


@subroutine(forceinline=True)
def project(subspace: np.ndarray, rows: np.ndarray, weights: np.ndarray, scores: np.ndarray) -> None:
    """Score the rows along a direction."""
    for i in range(len(rows)):
        scores[i] = dot(weights, 0, subspace, rows[i] * len(weights), len(weights))


@subroutine
def best_cut(cutter: Cutter, rows: np.ndarray, labels: np.ndarray, counts: np.ndarray) -> tuple[float, float]:
    """The gain in purity and the threshold of the best cut of the scored rows. The gain is -1 if there is no cut."""
    if not _sort_into_bins(cutter, len(rows)):
        return -1.0, np.float32(0)
    purity, below, above = cutter.purity, cutter.below, cutter.above
    below[:] = 0
    above[:] = 0
    size_below = size_above = np.uintp(0)
    for i in range(len(rows)):
        above[labels[rows[i]]] += counts[rows[i]]
        size_above += counts[rows[i]]
    sum_below = sum_above = 0.0
    for label in range(len(above)):
        sum_above += purity[above[label]]
    whole = sum_above / size_above if cutter.gini else sum_above - purity[size_above]
    best, last = -np.inf, np.intp(0)
    for i in range(len(rows) - 1):
        position = cutter.order[i]
        label, count = labels[rows[position]], counts[rows[position]]
        sum_below += purity[below[label] + count] - purity[below[label]]
        sum_above += purity[above[label] - count] - purity[above[label]]
        below[label], size_below = below[label] + count, size_below + count
        above[label], size_above = above[label] - count, size_above - count
        if cutter.gini:
            parts = sum_below / size_below + sum_above / size_above
        else:
            parts = sum_below - purity[size_below] + sum_above - purity[size_above]
        if parts > best and cutter.bins[position] != cutter.bins[cutter.order[i + 1]]:
            best, last = parts, i
    return max(best - whole, 0.0), _midway(cutter, len(rows), last)


@subroutine(forceinline=True)
def gain_at(cutter: Cutter, rows: np.ndarray, labels: np.ndarray, counts: np.ndarray, threshold: float) -> float:
    """The gain in entropy of cutting the scored rows at a threshold, or -1 if they all fall on one side."""
    purity, gain = cutter.purity, 0.0
    size, size_above, first = np.uintp(0), np.uintp(0), 0
    while first < len(rows):
        stop, members, above = class_end(rows, labels, first), np.uintp(0), np.uintp(0)
        for i in range(np.uintp(first), np.uintp(stop)):
            members += counts[rows[i]]
            above += counts[rows[i]] * np.uint32(cutter.scores[i] > threshold)
        gain += purity[members - above] + purity[above] - purity[members]
        size, size_above, first = size + members, size_above + above, stop
    if size_above == 0 or size_above == size:
        return -1.0
    return max(gain + purity[size] - purity[size_above] - purity[size - size_above], 0.0)


@subroutine(forceinline=True)
def class_end(rows: np.ndarray, labels: np.ndarray, first: int) -> int:
    """The position after the last row of the class that starts at `first`. The rows are in class order."""
    label, last, left = labels[rows[np.uintp(first)]], np.uintp(first), np.uintp(len(rows) - np.intp(first))
    while left > 1:
        half = left >> np.uintp(1)
        last, left = last + half * np.uintp(labels[rows[last + half]] == label), left - half
    return np.intp(last) + 1


@subroutine(forceinline=True)
def partition(rows: np.ndarray, scores: np.ndarray, threshold: float, spare: np.ndarray) -> int:
    """Move the rows that score above the threshold to the end, keeping their order. Returns the number of others."""
    low = high = np.uintp(0)
    for i in range(len(rows)):
        rows[low] = spare[high] = rows[i]
        above = np.uintp(scores[i] > threshold)
        low, high = low + np.uintp(1) - above, high + above
    for i in range(high):
        rows[low + i] = spare[i]
    return np.intp(low)


@subroutine(forceinline=True)
def _sort_into_bins(cutter: Cutter, size: int) -> bool:
    """Order the positions by a counting sort of their scores. False if the scores cannot be told apart."""
    finite = True
    for i in range(size):
        finite &= abs(cutter.scores[i]) < np.float32(np.inf)
    lowest, highest = _extremes(cutter.scores[:size]) if finite else (0.0, 0.0)
    if highest == lowest:
        return False
    starts = cutter.bin_starts[: min(4 * size + 32, _MAX_BINS) + 1]
    per_unit = (len(starts) - 1.5) / (highest - lowest)
    for i in range(size):
        cutter.bins[i] = np.int32((cutter.scores[i] - lowest) * per_unit)
    counting_sort(cutter.bins[:size], starts, cutter.order)
    return True


@subroutine(fastmath={"nnan", "nsz"})
def _extremes(scores: np.ndarray) -> tuple[float, float]:
    lowest = highest = scores[0]
    for i in range(len(scores)):
        lowest, highest = np.fmin(lowest, scores[i]), np.fmax(highest, scores[i])
    return np.float64(lowest), np.float64(highest)


@subroutine(forceinline=True)
def _midway(cutter: Cutter, size: int, last: int) -> float:
    """The middle of the gap between the scores up to the place `last` of the order, which ends a bin, and the rest."""
    order, scores, bins = cutter.order, cutter.scores, cutter.bins
    low, high = scores[order[last]], scores[order[last + 1]]
    for i in range(last - 1, -1, -1):
        if bins[order[i]] != bins[order[last]]:
            break
        low = max(low, scores[order[i]])
    for i in range(last + 2, size):
        if bins[order[i]] != bins[order[last + 1]]:
            break
        high = min(high, scores[order[i]])
    middle = np.float32(0.5 * low + 0.5 * high)
    return middle if middle < high else low
