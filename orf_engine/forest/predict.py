"""The prediction kernel.

A tile of pixels descends each tree together, a level at a time. A split gets the list of the pixels that reach it,
weighs them eight at a time, and deals them to the lists of its children without a branch. Its weights are loaded once,
and no work is spent on a pixel that is elsewhere, so it hardly matters whether neighbouring pixels are alike.

For that, the tile is laid out as a table of pixels x bands for each subspace in use. A list holds offsets in it.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..runtime.compiled import kernel, subroutine
from .simd import BATCH, DOT_LANES, aligned_empty, aligned_zeros, dot, exceeding, pack, padded, prefetch, transpose_four

if TYPE_CHECKING:
    from .trees import Trees

_TILE = 1024
_LIST = _TILE + BATCH  # The room for one side of one level, with space for the rest of the last batch.
_UNDECIDED, _ANSWERS = 4 * _LIST, 5 * _LIST  # In `Room.lists`, after the low and the high sides of two levels.
_BANDS_IN_CACHE = 128  # A tile on this many bands stays in the processor's cache.
_COUNT_EVERY = 5  # trees
_FEW = 2  # A list this short, as deep in a large tree, is dealt pixel by pixel.
_RUN = 64  # Pixels are transposed in runs of this many, which stay in the fastest cache.


class Layout(NamedTuple):
    """`Trees` as the kernel reads them. Indices are unsigned, which spares numba its test for negative ones."""

    n_classes: int
    used: np.ndarray  # the features that some split weighs
    centre: np.ndarray
    scale: np.ndarray
    subspaces: np.ndarray  # of places in `used`; padded to whole vectors, as are the weights
    roots: np.ndarray
    split_subspaces: np.ndarray
    weights: np.ndarray
    thresholds: np.ndarray
    children: np.ndarray
    leaf_bounds: np.ndarray
    leaf_classes: np.ndarray
    leaf_shares: np.ndarray


class Room(NamedTuple):
    """Workspace for one tile."""

    bands: np.ndarray  # used features x pixels, standardised
    tables: np.ndarray  # slots x pixels x subspace; subspace w goes in slot w % slots
    loaded: np.ndarray  # by slot: its subspace
    votes: np.ndarray  # classes x pixels, and two rows for the leading votes
    lists: np.ndarray
    queue: np.ndarray  # 2 levels x entries x (node, start of its list, length)


def subspaces_in_cache(width: int) -> int:
    """How many subspaces of this width a run of trees may share, and be walked at full speed."""
    return max(2, _BANDS_IN_CACHE // padded(width, DOT_LANES))


def lay_out(trees: Trees) -> Layout:
    """Arrange trees for the kernel."""
    count, width = trees.weights.shape
    lanes = padded(width, DOT_LANES) if width > 1 else 1
    weights = aligned_zeros((count, lanes), np.float32)
    weights[:, :width] = trees.weights
    used = np.unique(trees.subspaces[np.unique(trees.split_subspaces)])
    subspaces = np.pad(np.searchsorted(used, trees.subspaces), ((0, 0), (0, lanes - width)), mode="edge")
    return Layout(
        trees.n_classes,
        used.astype(np.uint32),
        trees.centre.copy(),
        trees.scale.copy(),
        subspaces.astype(np.intp),
        trees.roots.copy(),
        trees.split_subspaces.astype(np.uint32),
        weights,
        trees.thresholds.copy(),
        trees.children.copy(),
        trees.leaf_bounds.astype(np.uint32),
        trees.leaf_classes.astype(np.uint32),
        trees.leaf_shares.astype(np.float64),
    )


def shares(layout: Layout, features: np.ndarray, until_decided: bool) -> np.ndarray:
    """Classes x pixels shares of the vote, from features x pixels. A transposed row-major array is read in place.

    With `until_decided`, a pixel skips the trees that can no longer change which class has the most.
    """
    if features.ndim != 2 or len(features) != len(layout.centre):
        raise ValueError(f"expected {len(layout.centre)} features x pixels, not an array of shape {features.shape}")
    by_pixel = features.flags.f_contiguous
    values = np.ascontiguousarray(features.T if by_pixel else features, np.float32).view()
    values.flags.writeable = False  # One compiled version then serves read-only arrays too.
    lanes = layout.weights.shape[1]
    slots = 1 << (subspaces_in_cache(lanes) - 1).bit_length()
    tile = min(_TILE, padded(features.shape[1], _RUN))
    room = Room(
        aligned_empty((len(layout.used), tile + DOT_LANES), np.float32),  # The odd length spreads it over the cache.
        aligned_empty((slots, tile, lanes), np.float32),
        np.empty(slots, np.int64),
        np.empty((layout.n_classes + 2, tile)),
        np.zeros(_ANSWERS + _LIST, np.uint32),
        np.empty((2, _TILE + 1, 3), np.int32),
    )
    result = np.empty((layout.n_classes, features.shape[1]), np.float32)
    _predict(layout, values, by_pixel, until_decided, room, result)
    return result


@kernel(_nrt=False, error_model="numpy")
def _predict(
    layout: Layout, values: np.ndarray, by_pixel: bool, until_decided: bool, room: Room, result: np.ndarray
) -> None:
    pixels, trees, lanes = result.shape[1], len(layout.roots), layout.weights.shape[1]
    tiles = -(-pixels // _TILE)
    for tile in range(tiles):
        first = tile * pixels // tiles
        undecided = count = (tile + 1) * pixels // tiles - first
        _standardise(layout, values, by_pixel, first, count, room.bands)
        room.loaded[:] = -1
        room.votes[:] = 0
        for pixel in range(count):
            room.lists[_UNDECIDED + pixel] = pixel * lanes
        for tree in range(trees):
            _descend(layout, room, layout.roots[tree], undecided, count)
            left = trees - 1 - tree
            if until_decided and 0 < left < tree and left % _COUNT_EVERY == 0:
                undecided = _list_undecided(room.votes, count, left, lanes, room.lists[_UNDECIDED:])
        for label in range(layout.n_classes):
            row, votes = result[label, first:], room.votes[label]
            for pixel in range(count):
                row[pixel] = np.float32(votes[pixel]) / np.float32(trees)


@subroutine
def _standardise(layout: Layout, values: np.ndarray, by_pixel: bool, first: int, count: int, bands: np.ndarray) -> None:
    """Fill `bands` from `count` pixels of `values`."""
    run = DOT_LANES if by_pixel else count
    for start in range(0, count, run):
        for place in range(len(layout.used)):
            band, row, length = layout.used[place], bands[place, start:], min(run, count - start)
            middle, factor = layout.centre[band], layout.scale[band]
            if by_pixel:
                for pixel in range(length):
                    row[pixel] = (values[np.uintp(first + start + pixel), band] - middle) * factor
            else:
                for pixel in range(length):
                    row[pixel] = (values[band, np.uintp(first + pixel)] - middle) * factor


@subroutine
def _spread(bands: np.ndarray, count: int, subspace: np.ndarray, table: np.ndarray) -> None:
    """`table[pixel, j] = bands[subspace[j], pixel]`."""
    row, lanes = bands.shape[1], len(subspace)
    for first in range(0, count, _RUN):
        for j in range(0, lanes, 4):
            a, b, c, d = subspace[j] * row, subspace[j + 1] * row, subspace[j + 2] * row, subspace[j + 3] * row
            for pixel in range(first, first + _RUN, 4):
                transpose_four(bands, (a + pixel, b + pixel, c + pixel, d + pixel), table, pixel * lanes + j, lanes)


@subroutine(forceinline=True)
def _descend(layout: Layout, room: Room, root: int, undecided: int, count: int) -> None:
    """Take the undecided pixels, of a tile of `count`, down one tree, and add its votes."""
    lanes, lists = layout.weights.shape[1], room.lists
    inverse = 2**32 // lanes + 1  # Multiplying by this turns an offset back into a pixel, 32 bits up.
    level, waiting = 0, _enqueue(room.queue[0], 0, root, _UNDECIDED, undecided)
    while waiting:
        current, following = room.queue[np.uintp(level)], room.queue[np.uintp(1 - level)]
        low, high, queued = 2 * level * _LIST, (2 * level + 1) * _LIST, 0
        for entry in range(waiting):
            node, start, length = current[entry, 0], current[entry, 1], current[entry, 2]
            if node < 0:
                _vote(layout, np.uint32(~node), lists, start, length, inverse, room.votes)
                continue
            split = np.uint32(node)
            weights, threshold = layout.weights[split], layout.thresholds[split]
            for side in range(2):
                prefetch(layout.weights, max(layout.children[split, side], 0) * lanes)
                prefetch(layout.weights, max(layout.children[split, side], 0) * lanes + DOT_LANES)
            table = _table(layout, room, layout.split_subspaces[split], count)
            # The usual widths are spelled out, so that each gets a loop of its own with the sums unrolled.
            if lanes == 2 * DOT_LANES:
                lows = _deal(weights, table, 2 * DOT_LANES, threshold, lists, start, length, low, high)
            elif lanes == DOT_LANES:
                lows = _deal(weights, table, DOT_LANES, threshold, lists, start, length, low, high)
            else:
                lows = _deal(weights, table, lanes, threshold, lists, start, length, low, high)
            queued = _enqueue(following, queued, layout.children[split, 0], low, lows)
            queued = _enqueue(following, queued, layout.children[split, 1], high, length - lows)
            low, high = low + lows, high + length - lows
        level, waiting = 1 - level, queued


@subroutine(inline="always")  # A subroutine cannot return a view.
def _table(layout: Layout, room: Room, subspace: int, count: int) -> np.ndarray:
    """The tile's values on a subspace, pixel by pixel."""
    if layout.weights.shape[1] == 1:
        return room.bands[np.uintp(layout.subspaces[subspace, 0])]
    slot = np.uintp(subspace & (len(room.loaded) - 1))
    if room.loaded[slot] != subspace:
        room.loaded[slot] = subspace
        _spread(room.bands, count, layout.subspaces[subspace], room.tables[slot])
    return room.tables[slot, 0]


@subroutine(forceinline=True)
def _deal(
    weights: np.ndarray,
    table: np.ndarray,
    lanes: int,
    threshold: float,
    lists: np.ndarray,
    start: int,
    length: int,
    low: int,
    high: int,
) -> int:
    """Copy a list's pixels to `high` if their sum exceeds the threshold, else to `low`. Returns how many are low."""
    lows = 0
    if length <= _FEW and lanes > 1:
        for i in range(length):
            pixel = lists[np.uintp(start + i)]
            lists[np.uintp(low + lows)] = lists[np.uintp(high + i - lows)] = pixel
            lows += 1 - (dot(weights, 0, table, pixel, lanes) > threshold)
        return lows
    for done in range(0, length, BATCH):
        lists[np.uintp(_ANSWERS + done)] = exceeding(weights, table, lists, start + done, lanes, threshold)
    for done in range(0, length, BATCH):
        present = (1 << min(length - done, BATCH)) - 1
        above = lists[np.uintp(_ANSWERS + done)]
        pack(lists, start + done, above & present, high + done - lows)
        lows += pack(lists, start + done, ~above & present, low + lows)
    return lows


@subroutine(forceinline=True)
def _enqueue(queue: np.ndarray, size: int, node: int, start: int, length: int) -> int:
    """Add a node unless its list is empty. Returns the new size."""
    entry = np.uintp(size)
    queue[entry, 0], queue[entry, 1], queue[entry, 2] = node, start, length
    return size + (length > 0)


@subroutine(forceinline=True)
def _vote(
    layout: Layout, leaf: int, lists: np.ndarray, start: int, length: int, inverse: int, votes: np.ndarray
) -> None:
    """Add a leaf's shares to the votes of a list of pixels."""
    for entry in range(layout.leaf_bounds[leaf], layout.leaf_bounds[leaf + np.uint32(1)]):
        row, share = votes[layout.leaf_classes[np.uintp(entry)]], layout.leaf_shares[np.uintp(entry)]
        for i in range(start, start + length):
            row[np.uintp(lists[np.uintp(i)] * inverse >> 32)] += share


@subroutine(fastmath={"nnan", "nsz"})
def _list_undecided(votes: np.ndarray, count: int, trees_left: int, lanes: int, pixels: np.ndarray) -> int:
    """List the pixels whose leading class could still be caught, or nearly. Returns their number."""
    first, second = votes[-1], votes[-2]
    votes[-2:] = 0
    for label in range(len(votes) - 2):
        class_votes = votes[label]
        for pixel in range(count):
            best, vote = first[pixel], class_votes[pixel]
            second[pixel], first[pixel] = np.fmax(second[pixel], np.fmin(best, vote)), np.fmax(best, vote)
    kept = 0
    for pixel in range(count):
        pixels[np.uintp(kept)] = pixel * lanes
        kept += first[pixel] - second[pixel] < trees_left + 0.5
    return kept
