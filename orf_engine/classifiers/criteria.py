"""Growing one tree on all features, by any of CART's splitting rules.

scikit-learn lacks twoing and gain ratio, and sorts every feature again at every node, which on thousands of bands is
most of the work. Here the features are sorted once, and each split keeps the order within its two sides.
"""

from __future__ import annotations

from collections import deque
from typing import NamedTuple

import numpy as np

from ..runtime.compiled import kernel, subroutine
from ..runtime.progress import Progress
from .axis_tree import AxisTree

_GINI, _GAIN, _TWOING = range(3)
_RULES = {"gini": _GINI, "entropy": _GAIN, "gain-ratio": _GAIN, "twoing": _TWOING}


class SortedTable(NamedTuple):
    """Features x rows, each feature in ascending order. While a tree grows, a node is a stretch of the columns."""

    rows: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, features: np.ndarray) -> SortedTable:
        """From rows x features."""
        table = np.ascontiguousarray(features.T, np.float32)
        rows = np.argsort(table, axis=1, kind="stable").astype(np.int32)
        return cls(rows, np.take_along_axis(table, rows, axis=1))


def grow_tree(
    table: SortedTable, index: np.ndarray, n_classes: int, weights: np.ndarray, criterion: str, progress: Progress
) -> AxisTree:
    """A tree grown on the rows of positive weight until its leaves are pure."""
    table, index, goes_left = SortedTable(table.rows.copy(), table.values.copy()), index.astype(np.int64), weights > 0
    pending = deque([(0, _partition(table, 0, len(index), goes_left))])
    nodes: list[tuple[int, int, int, float, np.ndarray]] = []
    while pending:
        progress.check()
        low, high = pending.popleft()
        rows = table.rows[0, low:high]
        totals = np.bincount(index[rows], weights[rows], n_classes)
        shares, split = totals / totals.sum(), None
        if np.count_nonzero(totals) > 1:
            split = _best_split(
                _scan(table, low, high, index, weights / totals.sum(), shares, _RULES[criterion]), criterion
            )
        if split is None:
            nodes.append((-1, -1, 0, 0.0, shares))
            continue
        feature, threshold = split
        child = len(nodes) + len(pending) + 1
        nodes.append((child, child + 1, feature, threshold, shares))
        goes_left[table.rows[feature, low:high]] = table.values[feature, low:high].astype(float) <= threshold
        middle = _partition(table, low, high, goes_left)
        pending += [(low, middle), (middle, high)]
    return AxisTree(*map(np.array, zip(*nodes, strict=True)))


def _best_split(scanned: np.ndarray, criterion: str) -> tuple[int, float] | None:
    """The feature and threshold, or None if the rows are all alike. Of equal cuts, the one in the widest gap wins."""
    merit, cuts, left_share, gaps = scanned
    possible = np.flatnonzero(left_share >= 0)
    if not len(possible):
        return None
    merit, left = merit[possible], np.clip(left_share[possible], 1e-12, 1 - 1e-12)
    if criterion == "gain-ratio":
        # As in C4.5, only cuts with at least the mean gain compete: the ratio alone would peel off single rows.
        ratio = merit / -(left * np.log(left) + (1 - left) * np.log(1 - left))
        merit = np.where(merit >= merit.mean() - 1e-12, ratio, -np.inf)
    tied = possible[merit >= merit.max() - 1e-12]
    feature = int(tied[gaps[tied].argmax()])
    return feature, float(cuts[feature])


@subroutine
def _information(share: float) -> float:
    return -share * np.log(share) if share > 1e-15 else 0.0


@subroutine
def _gain(left: np.ndarray, totals: np.ndarray, size: float) -> float:
    """The fall in entropy, less the node's own entropy, which is the same for every cut."""
    gain = _information(size) + _information(1 - size)
    for k in range(len(totals)):
        gain -= _information(left[k]) + _information(totals[k] - left[k])
    return gain


@subroutine
def _twoing(left: np.ndarray, totals: np.ndarray, size: float) -> float:
    """pL pR / 4 x (sum of |p(k|L) - p(k|R)|)², rearranged to divide once."""
    distance = 0.0
    for k in range(len(totals)):
        distance += abs(left[k] - size * totals[k])
    return distance**2 / (4 * max(size * (1 - size), 1e-15))


@kernel
def _scan(
    table: SortedTable, low: int, high: int, index: np.ndarray, weights: np.ndarray, totals: np.ndarray, rule: int
) -> np.ndarray:
    """The merit, threshold, left share and relative gap of each feature's best cut, or -1. The weights sum to 1."""
    found, left = np.full((4, len(table.rows)), -1.0), np.zeros(len(totals))
    entropy, squares, last = -_gain(left, totals, 0.0), (totals * totals).sum(), high - low - 1
    for f in range(len(table.rows)):
        rows, values = table.rows[f, low:high], table.values[f, low:high]
        left[:] = 0
        size, left_squares, right_squares, best = 0.0, 0.0, squares, -1.0
        for i in range(last):
            k, weight = index[rows[i]], weights[rows[i]]
            left_squares += weight * (2 * left[k] + weight)
            right_squares -= weight * (2 * (totals[k] - left[k]) - weight)
            left[k] += weight
            size += weight
            if values[i] == values[i + 1]:
                continue
            if rule == _GINI:
                merit = left_squares / size + right_squares / max(1 - size, 1e-15)
            else:
                # These rules are convex, so the best cut is never between two rows of one class, unless values tie.
                tied = (i > 0 and values[i - 1] == values[i]) or (i + 1 < last and values[i + 2] == values[i + 1])
                if k == index[rows[i + 1]] and not tied:
                    continue
                merit = _twoing(left, totals, size) if rule == _TWOING else entropy + _gain(left, totals, size)
            if merit > best + 1e-13:
                best = merit
                found[0, f], found[1, f], found[2, f] = merit, (np.float64(values[i]) + values[i + 1]) / 2, size
                found[3, f] = (values[i + 1] - values[i]) / (values[last] - values[0])
    return found


@kernel
def _partition(table: SortedTable, low: int, high: int, goes_left: np.ndarray) -> int:
    """Move the rows that go left to the front of a stretch, keeping their order. Returns where the others start."""
    right_rows, right_values, middle = np.empty(high - low, np.int32), np.empty(high - low, np.float32), low
    for f in range(len(table.rows)):
        rows, values, middle, n_right = table.rows[f], table.values[f], low, 0
        for i in range(low, high):  # Writing to both sides spares a branch that cannot be predicted.
            row, value = rows[i], values[i]
            rows[middle], values[middle], right_rows[n_right], right_values[n_right] = row, value, row, value
            middle += goes_left[row]
            n_right += not goes_left[row]
        for i in range(n_right):
            rows[middle + i], values[middle + i] = right_rows[i], right_values[i]
    return middle
