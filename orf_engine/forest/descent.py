"""The second stage of prediction: splits that few of a tile's pixels reach, or that weigh many bands.

The pixels descend a tree together, a level at a time, without a branch that depends on a pixel. So it hardly
matters whether neighbouring pixels are alike. They are read from a table that has a page for each subspace of a run of
trees, and on each page a row for each pixel. For trees in 16-bit numbers, the table and the weights are int32, and each
of their numbers holds two bands.

Near the root, many pixels share a split. It takes the list of their rows, loads its weights once, and deals the list to
its children. Where a list has become short, each of its pixels goes on alone, as a cursor.

A cursor is one 64-bit number: a node in the high half, and in the low half the place in the table of the values that
this node weighs. Adding one of the split's two steps moves both to a child. At a leaf the cursor is negative, and its
low half is the start of the pixel's row on the first page. A node by itself is written as the cursor of the first row.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..runtime.compiled import subroutine
from . import simd
from .layout import Leaves, Splits, Tile
from .simd import BLOCK, DOT_LANES, NARROW_LANES, ROW_LANES, SHORT_LANES, aligned_empty, aligned_zeros, padded

_BANDS_IN_CACHE = 128  # A tile on this many bands stays in the processor's cache.
_LOW_HALF = 2**32 - 1
_LONG = 16  # A list this long is worth a loop of its own.
_SPARE = DOT_LANES  # cursors beside the lists, which a batch may touch
_PARTS = 4  # of the lists

#: How many pixels have entered a tree, how many long lists they form, and how many of them are cursors.
Entered = tuple[int, int, int]


class Descent(NamedTuple):
    """`Trees` as this stage reads them."""

    run_of_tree: np.ndarray
    run_bounds: np.ndarray  # run r has the pages `page_bands[run_bounds[r]:run_bounds[r + 1]]`
    page_bands: np.ndarray  # pages x bands of a row: where each band starts in `Tile.bands`
    row_length: int  # 1 for axis splits, whose table is `Tile.bands` itself
    to_column: int  # A row's start times this is its column, 32 bits up. That is quicker than dividing.
    nodes: np.ndarray  # each split as a cursor
    weights: np.ndarray  # splits x row_length
    thresholds: np.ndarray
    steps: np.ndarray  # splits x 2

    def workspace(self, tile: Tile) -> DescentWorkspace:
        """Room for one tile."""
        columns, pages = tile.bands.shape[1], int(np.diff(self.run_bounds).max())
        table = aligned_empty((pages * columns * self.row_length,), self.weights.dtype.type)
        if self.row_length == 1:
            table = tile.bands.ravel()
        cursors, arrived = aligned_zeros((2, columns + 2 * _SPARE), np.int64)
        lists = np.zeros((_PARTS, columns + 4 * _SPARE), np.uint32)
        lists[-1] = np.arange(lists.shape[1]) * self.row_length
        queues = np.empty((2, columns // _LONG + 2, 3), np.int64)
        sides = np.zeros(columns // DOT_LANES + 1, np.uint16)
        return DescentWorkspace(table, np.full(1, -1, np.intp), lists.ravel(), queues, sides, cursors, arrived)


class DescentWorkspace(NamedTuple):
    """The table, and lists with an entry for each pixel."""

    table: np.ndarray
    run: np.ndarray  # one number: the run whose pages the table holds, or -1
    lists: np.ndarray  # of rows' starts, in parts: the pixels as they enter, two levels, and every row
    queues: np.ndarray  # 2 levels x entries x (node, start of its list, length)
    sides: np.ndarray  # of one list: a bit for each pixel, set if it is above the split
    cursors: np.ndarray
    arrived: np.ndarray  # the cursors that have reached a leaf, filled from the end


def subspaces_in_cache(width: int) -> int:
    """How many subspaces of this width a run of trees may share, and be descended at full speed."""
    return max(2, _BANDS_IN_CACHE // padded(width, DOT_LANES))


def lay_out_descent(splits: Splits, n_bands: int, band_stride: int) -> Descent:
    """Arrange trees for this stage."""
    count, width = splits.weights.shape
    if splits.rounded:
        lanes = min(length for length in ROW_LANES if width <= 2 * length)
        thresholds = np.floor(splits.thresholds.astype(np.float64)).clip(-(2**31), 2**31 - 1).astype(np.int32)
    else:
        lanes = 1 if width == 1 else NARROW_LANES if n_bands <= NARROW_LANES else padded(width, DOT_LANES)
        thresholds = splits.thresholds.copy()
    row_bands = lanes * (2 if splits.rounded else 1)
    weights = aligned_zeros((max(count, 1), row_bands), splits.weights.dtype.type)
    weights[:count, :width] = splits.weights
    starts = np.pad(splits.subspaces, ((0, 0), (0, row_bands - width)), mode="edge") * band_stride
    if lanes == 1:
        run_of_tree, runs = np.zeros(len(splits.roots), np.intp), [np.zeros(0, np.intp)]
        places = starts[splits.split_subspaces, 0]
    else:
        run_of_tree, runs, slots = _runs(splits, subspaces_in_cache(row_bands))
        places = slots * lanes * band_stride
    places = np.append(places, 0)

    def cursors(numbers: np.ndarray) -> np.ndarray:
        return (numbers.astype(np.int64) << 32) + places[np.maximum(numbers, -1)]

    nodes = cursors(np.arange(count))
    return Descent(
        run_of_tree,
        np.cumsum([0, *map(len, runs)], dtype=np.intp),
        starts[np.concatenate(runs)],
        lanes,
        2**32 // lanes + 1,
        nodes,
        weights.view(thresholds.dtype),
        thresholds,
        cursors(splits.children) - nodes[:, None],
    )


def _runs(splits: Splits, most: int) -> tuple[np.ndarray, list[np.ndarray], np.ndarray]:
    """Runs of trees that use at most `most` subspaces, or those of one tree.

    Returns each tree's run, each run's subspaces, and the place of each split's subspace among those of its run.
    """
    bounds = splits.tree_bounds()
    if bounds is None:
        subspaces, slots = np.unique(splits.split_subspaces, return_inverse=True)
        return np.zeros(len(splits.roots), np.intp), [subspaces], slots
    first_trees, in_use = [0], set[int]()
    for tree in range(len(splits.roots)):
        needed = set(splits.split_subspaces[bounds[tree] : bounds[tree + 1]].tolist())
        if len(in_use | needed) > max(most, len(in_use), len(needed)):
            first_trees.append(tree)
            in_use = set()
        in_use |= needed
    found = [np.unique(run, return_inverse=True) for run in np.split(splits.split_subspaces, bounds[first_trees[1:]])]
    run_of_tree = np.searchsorted(first_trees, np.arange(len(splits.roots)), "right") - 1
    return run_of_tree, [subspaces for subspaces, _ in found], np.concatenate([slots for _, slots in found])


@subroutine(forceinline=True)
def may_move(descent: Descent, tree: int) -> bool:
    """Whether the tile's columns may move before this tree: the table is small, or has to be filled afresh anyway."""
    return len(descent.page_bands) <= 1 or descent.run_of_tree[tree] != descent.run_of_tree[max(tree - 1, 0)]


@subroutine(forceinline=True)
def enter(descent: Descent, work: DescentWorkspace, split: int, masks: np.ndarray, so_far: Entered) -> Entered:
    """List the pixels of a tile's masks, to descend from this split."""
    start, queued, moving = so_far
    every_row, stop, blocks = len(work.lists) // _PARTS * (_PARTS - 1), start, simd.nonzero_bits(masks)
    while blocks:
        block, blocks = simd.take_lowest_bit(blocks)
        for first in range(0, BLOCK, DOT_LANES):
            bits = masks[np.uintp(block)] >> first & (1 << DOT_LANES) - 1
            stop += simd.pack(work.lists, every_row + block * BLOCK + first, bits, stop)
    queued, moving = _hand_on(descent, work, work.queues[0], queued, moving, descent.nodes[split], start, stop - start)
    return stop, queued, moving


@subroutine(forceinline=True)
def descend(
    descent: Descent, leaves: Leaves, tree: int, tile: Tile, columns: int, work: DescentWorkspace, entered: Entered
) -> None:
    """Take the pixels that have entered a tree to its leaves, and add the votes."""
    if work.run[0] != descent.run_of_tree[tree]:
        work.run[0] = run = descent.run_of_tree[tree]
        first, page_length = descent.run_bounds[run], tile.bands.shape[1] * descent.row_length
        for page in range(descent.run_bounds[run + 1] - first):
            starts = descent.page_bands[first + page]
            _fill_page(tile.bands, columns, starts, descent.row_length, work.table[page * page_length :])
    following = _deal_lists(descent, leaves, entered[1], entered[2], work, tile.votes)
    moving = _set_arrivals_aside(work.cursors, following, work.arrived)
    while moving:
        _advance(descent, work.table, work.cursors, moving)
        moving = _set_arrivals_aside(work.cursors, moving, work.arrived)
    _vote(leaves, work.arrived[_SPARE : _SPARE + following], descent.to_column, tile.votes)


@subroutine(forceinline=True)
def _deal_lists(
    descent: Descent, leaves: Leaves, waiting: int, moving: int, work: DescentWorkspace, votes: np.ndarray
) -> int:
    """Take the lists of the first queue down their tree as far as they are long. Returns the new number of cursors.

    A level's part of the lists is filled from its start with the high sides, and from its end with the low ones.
    """
    lists, room, level = work.lists, len(work.lists) // _PARTS, 0
    while waiting:
        current, following = work.queues[np.uintp(level)], work.queues[np.uintp(1 - level)]
        high, low, queued = (level + 1) * room, (level + 2) * room - _SPARE, 0
        for entry in range(waiting):
            node, start, length = current[entry, 0], current[entry, 1], current[entry, 2]
            rows = lists[np.uintp(start) : np.uintp(start + length)]
            if node < 0:
                _vote_list(leaves, np.uintp(~(node >> 32)), rows, descent.to_column, votes)
                continue
            split = np.uintp(node >> 32)
            _weigh(descent, split, work.table[node & _LOW_HALF :], rows, work.sides)
            highs = _deal(lists, start, length, work.sides, low, high)
            to_low, to_high, lows = node + descent.steps[split, 0], node + descent.steps[split, 1], length - highs
            queued, moving = _hand_on(descent, work, following, queued, moving, to_low, low - lows, lows)
            queued, moving = _hand_on(descent, work, following, queued, moving, to_high, high, highs)
            low, high = low - lows, high + highs
        level, waiting = 1 - level, queued
    return moving


@subroutine(forceinline=True)
def _weigh(descent: Descent, split: int, table: np.ndarray, rows: np.ndarray, sides: np.ndarray) -> None:
    """Set a bit of `sides` for each of the listed rows that is above the split, and for the rest of the last batch."""
    weights, threshold, lanes = descent.weights[split], descent.thresholds[split], descent.weights.shape[1]
    for done in range(0, len(rows), DOT_LANES):
        if lanes >= DOT_LANES:
            above = simd.above_wide(rows, done, table, weights, threshold, lanes)
        elif lanes == NARROW_LANES:
            above = simd.above_narrow(rows, done, table, weights, threshold, NARROW_LANES)
        elif lanes == SHORT_LANES:
            above = simd.above_short(rows, done, table, weights, threshold, SHORT_LANES)
        else:
            above = 0
            for i in range(DOT_LANES):
                above |= (weights[0] * table[rows[np.uintp(done + i)]] > threshold) << i
        sides[np.uintp(done // DOT_LANES)] = above
    sides[np.uintp(len(rows) // DOT_LANES)] |= -1 << len(rows) % DOT_LANES


@subroutine(forceinline=True)
def _deal(lists: np.ndarray, start: int, length: int, sides: np.ndarray, low: int, high: int) -> int:
    """Copy a list's pixels to just before `low` or from `high` on, as `sides` says. Returns how many are high.

    In one loop with the weighing, the processor would wait to learn where each batch is written.
    """
    highs = 0
    for done in range(0, length, DOT_LANES):
        above = np.intp(sides[np.uintp(done // DOT_LANES)])
        for first in (done, done + NARROW_LANES):
            highs += simd.deal_by_bits(lists, start + first, above & 255, high + highs, low - first + highs)
            above >>= NARROW_LANES
    padding = -length % DOT_LANES  # It follows the high pixels, where the next list overwrites it.
    return highs - padding


@subroutine(forceinline=True)
def _hand_on(
    descent: Descent,
    work: DescentWorkspace,
    queue: np.ndarray,
    queued: int,
    moving: int,
    node: int,
    start: int,
    length: int,
) -> tuple[int, int]:
    """Queue a node's list if it is long, or else make cursors of it. Returns the new numbers of both."""
    entry, is_long, split = np.uintp(queued), length >= _LONG, max(node >> 32, 0)
    queue[entry, 0], queue[entry, 1], queue[entry, 2] = node, start, length
    simd.widen(work.lists, start, node, work.cursors, moving)
    simd.prefetch(descent.weights, split * descent.weights.shape[1])
    simd.prefetch(descent.weights, split * descent.weights.shape[1] + DOT_LANES)
    simd.prefetch(descent.steps, 2 * split)
    simd.prefetch(descent.thresholds, split)
    return queued + is_long, moving + (0 if is_long else length)


@subroutine(forceinline=True)
def _vote_list(leaves: Leaves, leaf: int, rows: np.ndarray, to_column: int, votes: np.ndarray) -> None:
    for entry in range(leaves.bounds[leaf], leaves.bounds[leaf + np.uintp(1)]):
        class_votes, share = votes[leaves.classes[entry]], leaves.shares[entry]
        for i in range(len(rows)):
            class_votes[np.uintp(rows[i] * to_column >> 32)] += share


@subroutine
def _fill_page(bands: np.ndarray, columns: int, starts: np.ndarray, row_length: int, page: np.ndarray) -> None:
    """Give each column's row of the page its values of the bands at `starts`."""
    if row_length < DOT_LANES:
        for column in range(0, columns, row_length):
            if row_length == NARROW_LANES:
                simd.transpose_narrow(bands, starts, column, page, column * row_length, row_length)
            else:
                simd.transpose_short(bands, starts, column, page, column * row_length, row_length)
        return
    bands_a_lane = len(starts) // row_length
    for column in range(0, columns, DOT_LANES):
        for j in range(0, row_length, DOT_LANES):
            simd.transpose_wide(bands, starts[j * bands_a_lane :], column, page, column * row_length + j, row_length)


@subroutine(forceinline=True)
def _advance(descent: Descent, table: np.ndarray, cursors: np.ndarray, moving: int) -> None:
    """Move the cursors down a level."""
    weights, thresholds, steps, lanes = descent.weights, descent.thresholds, descent.steps, descent.weights.shape[1]
    for i in range(_SPARE):
        cursors[np.uintp(moving + i)] = 0
    if lanes == 1:
        for i in range(moving):
            split, place = np.uintp(cursors[i] >> 32), np.uintp(cursors[i] & _LOW_HALF)
            cursors[i] += steps[split, np.uintp(weights[split, 0] * table[place] > thresholds[split])]
    elif lanes == SHORT_LANES:
        for i in range(0, moving, DOT_LANES):
            simd.advance_short(cursors, i, table, weights, thresholds, steps, SHORT_LANES)
    elif lanes == NARROW_LANES:
        for i in range(0, moving, DOT_LANES):
            simd.advance_narrow(cursors, i, table, weights, thresholds, steps, NARROW_LANES)
    else:
        for i in range(0, moving, DOT_LANES):
            simd.advance_wide(cursors, i, table, weights, thresholds, steps, lanes)


@subroutine(forceinline=True)
def _set_arrivals_aside(cursors: np.ndarray, moving: int, arrived: np.ndarray) -> int:
    """Move the cursors that are at a leaf to the end of the free part of `arrived`. Returns how many are left."""
    for i in range(4):
        cursors[np.uintp(moving + i)] = 0
    gone = 0
    for i in range(0, moving, 4):
        gone += simd.deal_by_sign(cursors, i, i - gone, arrived, _SPARE + moving - gone)
    return moving - gone


@subroutine
def _vote(leaves: Leaves, cursors: np.ndarray, to_column: int, votes: np.ndarray) -> None:
    for i in range(len(cursors)):
        leaf, column = np.uintp(~(cursors[i] >> 32)), np.uintp((cursors[i] & _LOW_HALF) * to_column >> 32)
        if leaf < np.uintp(len(votes)):
            votes[leaf, column] += np.float32(1)
            continue
        entry, stop = leaves.bounds[leaf], leaves.bounds[leaf + np.uintp(1)]
        while entry < stop:
            votes[leaves.classes[entry], column] += leaves.shares[entry]
            entry += np.uint32(1)
