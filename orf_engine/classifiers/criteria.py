"""Growing a tree by gain ratio or twoing, the two splitting rules that scikit-learn lacks."""

from __future__ import annotations

from collections import deque

import numpy as np

from ..runtime.compiled import kernel, subroutine
from ..runtime.progress import Progress
from .axis_tree import AxisTree


def grow_tree(
    features: np.ndarray, index: np.ndarray, n_classes: int, weights: np.ndarray, criterion: str, progress: Progress
) -> AxisTree:
    """A tree grown on the rows of positive weight until its leaves are pure."""
    rows = np.flatnonzero(weights)
    table, index, weights = np.ascontiguousarray(features[rows].T), index[rows].astype(np.int64), weights[rows]
    # For each node still to be split, features x its rows: the rows in ascending order of each feature.
    pending = deque([np.argsort(table, axis=1, kind="stable").astype(np.int32)])
    nodes: list[tuple[int, int, int, float, np.ndarray]] = []
    while pending:
        progress.check()
        order = pending.popleft()
        totals = np.bincount(index[order[0]], weights[order[0]], n_classes)
        split = _best_split(table, order, index, weights, totals, criterion) if np.count_nonzero(totals) > 1 else None
        if split is None:
            nodes.append((-1, -1, 0, 0.0, totals / totals.sum()))
            continue
        child = len(nodes) + len(pending) + 1
        nodes.append((child, child + 1, *split, totals / totals.sum()))
        goes_left = (table[split[0]].astype(float) <= split[1])[order]
        pending += [order[side].reshape(len(table), -1) for side in (goes_left, ~goes_left)]
    return AxisTree(*map(np.array, zip(*nodes, strict=True)))


def _best_split(
    table: np.ndarray, order: np.ndarray, index: np.ndarray, weights: np.ndarray, totals: np.ndarray, criterion: str
) -> tuple[int, float] | None:
    """The feature and threshold, or None if the rows are all alike."""
    merit, cuts, left_share = np.full((3, len(table)), -1.0)
    _scan(
        table,
        order,
        index,
        weights / totals.sum(),
        totals / totals.sum(),
        criterion == "twoing",
        merit,
        cuts,
        left_share,
    )
    possible = np.flatnonzero(left_share >= 0)
    if not len(possible):
        return None
    merit, left = merit[possible], np.clip(left_share[possible], 1e-12, 1 - 1e-12)
    if criterion == "gain-ratio":
        # As in C4.5, only cuts with at least the mean gain compete: the ratio alone would peel off single rows.
        ratio = merit / -(left * np.log(left) + (1 - left) * np.log(1 - left))
        merit = np.where(merit >= merit.mean() - 1e-12, ratio, -np.inf)
    feature = int(possible[merit.round(12).argmax()])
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
    table: np.ndarray,
    order: np.ndarray,
    index: np.ndarray,
    weights: np.ndarray,
    totals: np.ndarray,
    twoing: bool,
    merit: np.ndarray,
    cuts: np.ndarray,
    left_share: np.ndarray,
) -> None:
    """Fill in each feature's best cut, by twoing or by gain. The node's weights sum to 1."""
    left = np.zeros(len(totals))
    entropy = -_gain(left, totals, 0.0)
    for f in range(len(table)):
        left[:] = 0
        size, last = 0.0, order.shape[1] - 1
        for i in range(last):
            row, following = order[f, i], order[f, i + 1]
            left[index[row]] += weights[row]
            size += weights[row]
            low, high = np.float64(table[f, row]), np.float64(table[f, following])
            # Both rules are convex, so the best cut is never between two rows of one class, unless values tie there.
            tied = (i > 0 and table[f, order[f, i - 1]] == low) or (i + 1 < last and table[f, order[f, i + 2]] == high)
            if low == high or (index[row] == index[following] and not tied):
                continue
            value = _twoing(left, totals, size) if twoing else entropy + _gain(left, totals, size)
            if value > merit[f] + 1e-13:
                merit[f], cuts[f], left_share[f] = value, (low + high) / 2, size
