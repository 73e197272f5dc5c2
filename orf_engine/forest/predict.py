"""Counting the trees' votes, a tile of pixels at a time, and stopping for the pixels whose class is settled."""

from __future__ import annotations

import numpy as np

from ..runtime.compiled import kernel, subroutine
from ..runtime.processor import cache_kilobytes
from ..runtime.threads import Spares
from .descent import Descent, DescentWorkspace, lay_out_descent, may_move
from .layout import LARGEST_WHOLE, Leaves, Splits, Tile, with_sure_leaves_merged
from .simd import BLOCK, DOT_LANES, aligned_empty, aligned_zeros, padded
from .sweep import FEW_BANDS, MOST_BLOCKS, Sweep, SweepWorkspace, count_tree, lay_out_sweep
from .tiles import Layout, load, pack, put_off, resume, start_tile, store
from .transposing import TransposeWorkspace
from .z_order import Sorter, sort_pixels

#: Pixels in a tile. The descent's table takes 512 bytes for each, and should fill no more than half the cache.
_TILE = 1024 if cache_kilobytes() >= 1024 else 512
_TILE_ON_FEW_BANDS = MOST_BLOCKS * BLOCK
_SORTED = 2**14 + DOT_LANES  # pixels at a time, where blocks of them are swept
_TURNED = 15 * DOT_LANES  # pixels at a time, from an input that is stored pixel by pixel
_MOST_TILE_VALUES = 2**22  # A tile on thousands of bands has fewer pixels.
_LARGEST = np.finfo(np.float32).max
_ROUNDER = 1.5 * 2**23  # Added to a float32, it leaves no bits for a fraction.
_CHECK_EVERY = 4  # trees
_ROUND = 7 * _CHECK_EVERY  # trees
_PACK_BELOW = 0.3  # The columns are packed once less than this share of them is undecided.

_Workspace = tuple[SweepWorkspace, DescentWorkspace, Sorter, Tile]


class VoteCounter:
    """Trees, arranged for the kernel. Several threads may use it at once."""

    def __init__(self, splits: Splits, leaves: Leaves, centre: np.ndarray, scale: np.ndarray, n_classes: int) -> None:
        in_use, split_subspaces = np.unique(splits.split_subspaces, return_inverse=True)
        subspaces = splits.subspaces[in_use if len(in_use) else [0]].astype(np.intp)
        used = np.unique(subspaces)
        splits = splits._replace(subspaces=np.searchsorted(used, subspaces), split_subspaces=split_subspaces)
        splits, leaves = with_sure_leaves_merged(splits, leaves, n_classes)
        largest, rounder = np.array((LARGEST_WHOLE, _ROUNDER) if splits.rounded else (_LARGEST, 0), np.float32)
        self._layout = Layout(0, len(splits.roots), used, centre[used], scale[used], largest, rounder, leaves)
        self._n_classes, self._dtype = n_classes, splits.weights.dtype.type
        fitting = _MOST_TILE_VALUES // (len(subspaces) * padded(subspaces.shape[1], DOT_LANES) + n_classes)
        packed = 2 if splits.rounded else 1  # bands in 32 bits
        on_one_page = len(used) <= DOT_LANES * packed
        wanted = _TILE_ON_FEW_BANDS if on_one_page else _TILE * packed
        self._columns = max(1, min(fitting, wanted) // BLOCK) * BLOCK
        self._stride = self._columns + DOT_LANES * packed  # The odd length spreads the rows over the cache.
        # The weights of a band that a subspace repeats could add up to more than 16 bits hold.
        if on_one_page and subspaces.shape[1] > 1 and (packed == 1 or (np.diff(subspaces) > 0).all()):
            splits = splits.on_all_bands(len(used))
        self._descent = lay_out_descent(splits, len(used), self._stride)
        self._sweep = lay_out_sweep(splits, len(used), self._descent.row_length, self._stride)
        self._workspaces: Spares[_Workspace] = Spares()

    def shares(self, features: np.ndarray, voters: range, stop_early: bool, stopping_z: float) -> np.ndarray:
        """Classes x pixels shares of the vote, from features x pixels. A transposed row-major array is read in place.

        `voters` is a run of trees. With `stop_early`, a pixel has shares of those that voted before `_settle` found it
        settled.
        """
        by_pixel = features.flags.f_contiguous
        values = np.ascontiguousarray(features.T if by_pixel else features, np.float32).view()
        values.flags.writeable = False  # One compiled version then serves read-only arrays too.
        result = np.empty((self._n_classes, features.shape[1]), np.float32)
        rule = bool(stop_early), np.float32(stopping_z or np.inf)
        layout = self._layout._replace(first_tree=voters.start, n_trees=len(voters))
        with self._workspaces.borrowed(lambda: self._workspace(len(features))) as work:
            _count(layout, self._sweep, self._descent, values, by_pixel, *rule, *work, result)
        return result

    def _workspace(self, n_features: int) -> _Workspace:
        tile = Tile(
            aligned_zeros((len(self._layout.used), self._stride), self._dtype),
            aligned_empty((self._n_classes, self._stride), np.float32),
            aligned_empty((self._stride,), np.float32),
            aligned_empty((self._stride,), np.float32),
            aligned_empty((2, self._stride), np.float32),
            np.empty(self._columns, np.uint32),
            aligned_empty((len(self._layout.used), _TURNED), np.float32),
            TransposeWorkspace.of(n_features, np.float32),
        )
        is_sorted = len(tile.bands) <= FEW_BANDS and len(self._sweep.term_starts) > 0
        sorter = Sorter.of(len(tile.bands), _SORTED if is_sorted else 0, self._dtype)
        return SweepWorkspace.empty(), self._descent.workspace(tile), sorter, tile


@kernel
def most_probable(probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first most probable class of classes x pixels probabilities, and its probability."""
    index, best = np.zeros(probabilities.shape[1], np.uint16), np.zeros(probabilities.shape[1], np.float32)
    for k in range(len(probabilities)):
        row = probabilities[k]
        for i in range(len(row)):
            # Without a branch, which AVX2 could not turn into vector code for 16-bit numbers.
            index[i] = max(index[i], np.uint16(np.uint16(k) * np.uint16(row[i] > best[i])))
            best[i] = max(row[i], best[i])
    return index, best


@kernel(_nrt=False, error_model="numpy")
def _count(
    layout: Layout,
    sweep: Sweep,
    descent: Descent,
    values: np.ndarray,
    by_pixel: bool,
    stop_early: bool,
    stopping_z: float,
    masks: SweepWorkspace,
    work: DescentWorkspace,
    sorter: Sorter,
    tile: Tile,
    result: np.ndarray,
) -> None:
    """A span of pixels is sorted, if the sorter has room for any, and then counted a tile at a time.

    A nearly empty tile costs almost as much as a full one. So a sorted span is counted in rounds of some trees, and the
    undecided pixels of one round fill the tiles of the next.
    """
    is_sorted = len(sorter.order) > 0
    spans = -(-result.shape[1] // (len(sorter.order) if is_sorted else len(tile.pixels)))
    for span in range(spans):
        start, waiting = _part(result.shape[1], span, spans)
        load(layout, values, by_pixel, start, waiting, sorter.bands if is_sorted else tile.bands, tile)
        if is_sorted:
            sort_pixels(sorter, waiting)
        done = 0
        while waiting:
            is_last = not (is_sorted and stop_early) or layout.n_trees - done < 1.5 * _ROUND
            stop = layout.n_trees if is_last else done + _ROUND
            turn = done, stop
            tiles = -(-waiting // len(tile.pixels))
            undecided = 0
            for number in range(tiles):
                first, columns = _part(waiting, number, tiles)
                start_tile(sorter, first, columns, layout.n_trees, tile)
                if done:
                    resume(tile, columns, result, start)
                columns = _count_tile(
                    layout, sweep, masks, descent, work, stop_early, stopping_z, turn, tile, columns, result, start
                )
                if not is_last:
                    undecided += put_off(tile, columns, sorter.order[undecided:])
                store(tile, columns, result, start)
            done = stop
            waiting = undecided


@subroutine(inline="always")  # Compiled apart, it would have all that it calls optimised once more.
def _count_tile(
    layout: Layout,
    sweep: Sweep,
    masks: SweepWorkspace,
    descent: Descent,
    work: DescentWorkspace,
    stop_early: bool,
    stopping_z: float,
    turn: tuple[int, int],
    tile: Tile,
    columns: int,
    result: np.ndarray,
    start: int,
) -> int:
    """Add the votes of the voters in `range(*turn)`. Returns the number of columns that packing has left."""
    trees, undecided, work.run[0] = layout.n_trees, columns, -1
    for tree in range(layout.first_tree + turn[0], layout.first_tree + turn[1]):
        if undecided < _PACK_BELOW * columns and may_move(descent, tree):
            store(tile, columns, result, start)
            columns, work.run[0] = pack(tile, columns), -1
        count_tree(sweep, descent, layout.leaves, tree, tile, columns, masks, work)
        counted = tree + 1 - layout.first_tree
        could_settle = 2 * counted > trees or counted >= stopping_z**2 * (1 - counted / trees)
        if stop_early and could_settle and (counted % _CHECK_EVERY == 0 or counted == trees):
            undecided = _settle(tile, columns, counted, trees, stopping_z)
            if undecided == 0:
                break
    return columns


@subroutine(forceinline=True)
def _part(total: int, number: int, parts: int) -> tuple[int, int]:
    """The start and the size of one of some equal parts."""
    return number * total // parts, (number + 1) * total // parts - number * total // parts


@subroutine(fastmath={"nnan", "nsz"})
def _settle(tile: Tile, columns: int, counted: int, trees: int, stopping_z: float) -> int:
    """Mark the pixels that need no more votes, and return the number of the others.

    A pixel is settled if the trees that are left could not catch its leading class, or if that leads the next by
    `stopping_z` standard deviations of a tie. The trees so far count as a sample, without replacement, of the forest.
    """
    first, second = tile.leading[0], tile.leading[1]
    for i in range(columns):
        first[i] = second[i] = 0
    for label in range(len(tile.votes)):
        votes = tile.votes[label]
        for i in range(columns):
            best, vote = first[i], votes[i]
            second[i] = np.fmin(best, np.fmax(second[i], vote))
            first[i] = np.fmax(best, vote)
    beyond_reach = np.float32(trees - counted + 0.5)
    squared_limit = np.float32(stopping_z**2 * max(1 - counted / trees, 1e-9))
    undecided = np.int32(0)
    for i in range(columns):
        lead = first[i] - second[i]
        settled = (lead >= beyond_reach) | (lead * lead >= squared_limit * (first[i] + second[i]))
        tile.counted[i] += tile.undecided[i] * (np.float32(counted) - tile.counted[i])
        tile.undecided[i] = np.fmax(tile.undecided[i] - np.float32(settled), np.float32(0))
        undecided = np.int32(undecided + np.int32(tile.undecided[i]))  # In 32 bits, a vector holds twice as many.
    return int(undecided)
