"""Permutation importance from a random forest that is grown for nothing else.

Boruta and backward elimination grow hundreds of forests. Each tree here is grown on bands reduced to 64 ranks,
tested on its out-of-bag rows and thrown away, which is many times faster than fitting and keeping a model.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..runtime.compiled import kernel, subroutine
from ..runtime.progress import Progress
from ..runtime.threads import thread_map
from .task import Task

_LEVELS = 64
_BATCH = 25  # trees
_MAX_ROWS = 1000  # that one tree is grown on, and that it is tested on
_SHORT = 12  # fewer rows are sorted by insertion
_FEWEST_GROUPS = 4


class Trial(NamedTuple):
    """What a forest found."""

    importance: np.ndarray  # for each band, the out-of-bag accuracy that a tree loses on average if it is permuted
    error: float  # of the out-of-bag vote


class _Tree(NamedTuple):
    """A node holds the rows `rows[low:high]`. It is a leaf of the class `cut` if its `band` is -1."""

    band: np.ndarray
    cut: np.ndarray  # ranks up to this go to the node `child`, and higher ones to `child + 1`
    child: np.ndarray
    low: np.ndarray
    high: np.ndarray


class _Scratch(NamedTuple):
    bands: np.ndarray  # a permutation, whose start is the draw of a node
    keys: np.ndarray  # rank * 256 + class for each row of a node, ascending
    starts: np.ndarray  # of each rank in `keys`
    total: np.ndarray  # rows of each class in a node
    left: np.ndarray  # and on the left of a cut


def ranked_bands(values: np.ndarray) -> np.ndarray:
    """Bands x rows, uint8: the quantile of each value of rows x bands within its band."""
    bands = np.ascontiguousarray(values.T)
    return np.array([np.searchsorted(np.sort(band), band) * _LEVELS // len(band) for band in bands], np.uint8)


def try_forest(
    ranks: np.ndarray, task: Task, trees: int, tried: int, rng: np.random.Generator, progress: Progress
) -> Trial:
    """Grow `trees` trees on some `ranked_bands`, trying `tried` bands at each node."""
    index, groups = task.index.astype(np.uint8), _bagging_groups(task)
    n_classes = int(index.max()) + 1

    def batch(seed: int) -> tuple[np.ndarray, np.ndarray]:
        tree_rng = np.random.default_rng(seed)
        lost, votes = np.zeros(len(ranks)), np.zeros((len(index), n_classes), np.int32)
        tree = _Tree(*np.empty((5, 2 * _MAX_ROWS), np.int32))
        sizes = (_MAX_ROWS, _LEVELS + 1, n_classes, n_classes)
        scratch = _Scratch(np.arange(len(ranks), dtype=np.int32), *(np.empty(size, np.int32) for size in sizes))
        for _ in range(_BATCH):
            bag, held = _bootstrap(groups, tree_rng)
            _grow(ranks, index, bag, tried, tree_rng.integers(2**31), tree, scratch)
            _test(ranks, index, held, tree, lost, votes)
        return lost, votes

    seeds = rng.integers(2**63, size=-(-trees // _BATCH)).tolist()
    lost, votes = map(sum, zip(*thread_map(batch, seeds, task.threads, progress), strict=True))
    voted = np.any(votes, axis=1)
    wrong = np.argmax(votes, axis=1)[voted] != index[voted]
    return Trial(np.asarray(lost) / (len(seeds) * _BATCH), float(wrong.mean()) if voted.any() else 1.0)


def _bagging_groups(task: Task) -> np.ndarray:
    """Whole groups go out of the bag, so that a band gains nothing by recognising a plot; unless they are too few."""
    groups = np.unique(task.groups, return_inverse=True)[1]
    per_class = np.bincount(np.unique(task.index * len(groups) + groups) // len(groups))
    return groups if np.median(per_class) >= _FEWEST_GROUPS else np.arange(len(groups))


def _bootstrap(groups: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """In-bag rows with their repeats, and out-of-bag rows in random order."""
    count = groups.max() + 1
    draws = np.bincount(rng.integers(count, size=count), minlength=count)[groups]
    bag, held = np.repeat(np.arange(len(groups)), draws), np.flatnonzero(draws == 0)
    return rng.permutation(bag)[:_MAX_ROWS], rng.permutation(held)[:_MAX_ROWS]


@kernel
def _grow(
    ranks: np.ndarray, index: np.ndarray, rows: np.ndarray, tried: int, seed: int, tree: _Tree, scratch: _Scratch
) -> None:
    """Split by the best Gini until the leaves are pure."""
    np.random.seed(seed)
    bands, total = scratch.bands, scratch.total
    tree.low[0], tree.high[0] = 0, len(rows)
    node, count = 0, 1
    while node < count:
        node_rows = rows[tree.low[node] : tree.high[node]]
        total[:] = 0
        for row in node_rows:
            total[index[row]] += 1
        best, band, cut = 0.0, -1, total.argmax()
        for draw in range(tried if total[cut] < len(node_rows) else 0):
            other = np.random.randint(draw, len(bands))
            bands[draw], bands[other] = bands[other], bands[draw]
            _sort_keys(ranks[bands[draw]], index, node_rows, scratch)
            purity, rank = _best_cut(len(node_rows), scratch)
            if purity > best:
                best, band, cut = purity, bands[draw], rank
        tree.band[node], tree.cut[node], tree.child[node] = band, cut, count
        if band >= 0:
            middle = tree.low[node] + _partition(ranks[band], node_rows, cut)
            tree.low[count], tree.high[count] = tree.low[node], middle
            tree.low[count + 1], tree.high[count + 1] = middle, tree.high[node]
            count += 2
        node += 1


@subroutine
def _sort_keys(ranks: np.ndarray, index: np.ndarray, rows: np.ndarray, scratch: _Scratch) -> None:
    keys, starts = scratch.keys, scratch.starts
    if len(rows) < _SHORT:
        for i in range(len(rows)):
            key, place = ranks[rows[i]] * 256 + index[rows[i]], i
            while place > 0 and keys[place - 1] > key:
                keys[place] = keys[place - 1]
                place -= 1
            keys[place] = key
        return
    for rank in range(_LEVELS + 1):
        starts[rank] = 0
    for row in rows:
        starts[ranks[row] + 1] += 1
    for rank in range(_LEVELS):
        starts[rank + 1] += starts[rank]
    for row in rows:
        keys[starts[ranks[row]]] = ranks[row] * 256 + index[row]
        starts[ranks[row]] += 1


@subroutine
def _best_cut(size: int, scratch: _Scratch) -> tuple[float, int]:
    """The highest sum over both sides of squared class counts over size, and its cut; 0 if the ranks are all equal."""
    keys, total, left = scratch.keys, scratch.total, scratch.left
    below, above = 0, 0
    for k in range(len(total)):
        left[k] = 0
        above += total[k] * total[k]
    best, cut = 0.0, 0
    for i in range(size - 1):
        k, rank, following = keys[i] & 255, keys[i] >> 8, keys[i + 1] >> 8
        below += 2 * left[k] + 1
        above -= 2 * (total[k] - left[k]) - 1
        left[k] += 1
        purity = (below * (size - i - 1) + above * (i + 1)) / ((i + 1) * (size - i - 1))
        if purity > best and rank < following:
            best, cut = purity, (rank + following) // 2
    return best, cut


@subroutine
def _partition(ranks: np.ndarray, rows: np.ndarray, cut: int) -> int:
    below = 0
    for i in range(len(rows)):
        if ranks[rows[i]] <= cut:
            rows[i], rows[below] = rows[below], rows[i]
            below += 1
    return below


@kernel
def _test(
    ranks: np.ndarray, index: np.ndarray, held: np.ndarray, tree: _Tree, lost: np.ndarray, votes: np.ndarray
) -> None:
    """Add the tree's votes, and the accuracy lost when a band's value comes from another of the shuffled rows."""
    seen = np.full(len(ranks), -1)
    for i, row in enumerate(held):
        answer = _walk(ranks, tree, 0, row, -1, row)
        votes[row, answer] += 1
        node = 0
        while tree.band[node] >= 0:  # only the bands on the row's path can change its answer
            band = np.int64(tree.band[node])
            if seen[band] != i:
                seen[band] = i
                permuted = _walk(ranks, tree, node, row, band, held[i - 1])
                lost[band] += (int(answer == index[row]) - int(permuted == index[row])) / len(held)
            node = tree.child[node] + (ranks[band, row] > tree.cut[node])


@subroutine
def _walk(ranks: np.ndarray, tree: _Tree, node: int, row: int, swapped: int, donor: int) -> int:
    """The class of `row` from `node` down, with the band `swapped` taken from the row `donor`."""
    while tree.band[node] >= 0:
        band = tree.band[node]
        node = tree.child[node] + (ranks[band, donor if band == swapped else row] > tree.cut[node])
    return tree.cut[node]
