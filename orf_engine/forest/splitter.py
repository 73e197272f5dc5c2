"""Where to cut a node's rows along a direction."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..runtime.compiled import subroutine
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


@subroutine
def project(subspace: np.ndarray, rows: np.ndarray, weights: np.ndarray, scores: np.ndarray) -> None:
    """Score the rows with the same sum as prediction uses."""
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
    best, last_bin = -np.inf, np.uint32(0)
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
            best, last_bin = parts, cutter.bins[position]
    return max(best - whole, 0.0), _midway(cutter, len(rows), last_bin)


@subroutine
def gain_at(cutter: Cutter, rows: np.ndarray, labels: np.ndarray, counts: np.ndarray, threshold: float) -> float:
    """The gain in entropy of cutting the scored rows at a threshold, or -1 if they all fall on one side."""
    purity, below, above = cutter.purity, cutter.below, cutter.above
    below[:] = 0
    above[:] = 0
    size = size_above = np.uintp(0)
    for i in range(len(rows)):
        count = counts[rows[i]]
        count_above = count * np.uint32(cutter.scores[i] > threshold)
        above[labels[rows[i]]] += count_above
        below[labels[rows[i]]] += count - count_above
        size, size_above = size + count, size_above + count_above
    if size_above == 0 or size_above == size:
        return -1.0
    gain = purity[size] - purity[size_above] - purity[size - size_above]
    for label in range(len(above)):
        gain += purity[below[label]] + purity[above[label]] - purity[below[label] + above[label]]
    return max(gain, 0.0)


@subroutine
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


@subroutine
def _sort_into_bins(cutter: Cutter, size: int) -> bool:
    """Order the positions by a counting sort of their scores. False if the scores cannot be told apart."""
    lowest = highest = total = np.float64(cutter.scores[0])
    for i in range(size):
        score = np.float64(cutter.scores[i])
        lowest, highest, total = min(lowest, score), max(highest, score), total + score
    if not (highest > lowest and abs(total) < np.inf):
        return False
    starts = cutter.bin_starts[: min(4 * size + 32, _MAX_BINS) + 1]
    starts[:] = 0
    per_unit = (len(starts) - 1.5) / (highest - lowest)
    for i in range(size):
        cutter.bins[i] = np.uint32((cutter.scores[i] - lowest) * per_unit)
        starts[cutter.bins[i]] += 1
    before = 0
    for i in range(len(starts)):
        starts[i], before = before, before + starts[i]
    for i in range(size):
        cutter.order[starts[cutter.bins[i]]] = i
        starts[cutter.bins[i]] += 1
    return True


@subroutine
def _midway(cutter: Cutter, size: int, last_bin: int) -> float:
    """The middle of the gap between the scores up to `last_bin` and the rest."""
    low, high = np.float32(-np.inf), np.float32(np.inf)
    for i in range(size):
        below = cutter.bins[i] <= last_bin
        low = max(low, cutter.scores[i] if below else low)
        high = min(high, high if below else cutter.scores[i])
    middle = np.float32(0.5 * low + 0.5 * high)
    return middle if middle < high else low
