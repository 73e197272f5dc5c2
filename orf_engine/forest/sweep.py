"""The first stage of prediction: splits that many of a tile's pixels reach, and that weigh few bands.

Such a split is a handful of multiplications, and finding out which pixels reach it would cost more than weighing them
all. So it weighs whole blocks of pixels, and a bit mask says which of them reach it. It skips only the
blocks of which none does. Where that no longer pays, the pixels are handed on to the descent as a list.

A pixel's class must not depend on its company, yet the two stages add a split's terms in different orders. A sum of
whole numbers, or of two terms, is the same in any order, and for such splits the pixels decide. For others, depth does.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..runtime.compiled import subroutine
from .descent import Descent, DescentWorkspace, descend, enter
from .layout import Leaves, Splits, Tile
from .simd import (
    BLOCK,
    DOT_LANES,
    add_where,
    aligned_zeros,
    block_above,
    block_positive,
    count_bits,
    count_block_bits,
    nonzero_bits,
    take_lowest_bit,
)

MOST_BLOCKS = BLOCK  # in a tile: one number has a bit for each
#: A tile on no more bands than these stays in the cache. On more, only whole splits of one or two bands are swept.
FEW_BANDS = 32
_DEEPEST = 64
_POOLED_CLASSES = 64
#: Costs, in units of one band on one block: a split beside its bands, listing the block's pixels, and taking one listed
#: pixel through a split.
_SPLIT_COST, _LISTING_COST, _PIXEL_COST = 1, 1, 0.3
_SMALL_TREE = 300  # A tree whose splits cost no more than this in all is swept whole.


class Sweep(NamedTuple):
    """`Trees` as this stage reads them."""

    roots: np.ndarray
    children: np.ndarray
    term_bounds: np.ndarray  # split s has the terms `term_bounds[s]:term_bounds[s + 1]`
    term_starts: np.ndarray  # where each band of the terms starts in `Tile.bands`
    term_weights: np.ndarray
    depths: np.ndarray  # by tree: splits above this depth are swept, whichever pixels reach them
    least_pixels: np.ndarray  # by split: below that depth, it is swept if its blocks hold this many on average


class SweepWorkspace(NamedTuple):
    """Masks have a number for each block of a tile, and are zero between trees."""

    stack: np.ndarray  # the nodes that wait x (node, depth)
    masks: np.ndarray  # of those nodes
    pools: np.ndarray  # for each class, of the pixels that have reached a leaf that is sure of it

    @classmethod
    def empty(cls) -> SweepWorkspace:
        """Room for one tile."""
        masks, pools = (aligned_zeros((rows, MOST_BLOCKS), np.int64) for rows in (_DEEPEST + 1, _POOLED_CLASSES))
        return cls(np.empty((_DEEPEST + 1, 2), np.intp), masks, pools)


def lay_out_sweep(splits: Splits, n_bands: int, row_length: int, band_stride: int) -> Sweep:
    """Arrange trees for this stage. `row_length` is that of their descent."""
    depths, least_pixels = np.zeros(len(splits.roots), np.intp), np.full(len(splits.weights), np.inf, np.float32)
    split = place = np.zeros(0, np.intp)
    few = n_bands <= FEW_BANDS
    if (few or splits.rounded) and row_length <= DOT_LANES and (bounds := splits.tree_bounds()) is not None:
        weighed = splits.weights != 0
        weighed[:, 0] |= ~weighed.any(axis=1)
        terms = weighed.sum(axis=1)
        free = (terms <= 2) | (few and splits.rounded)
        least_pixels[free] = (terms[free] + _SPLIT_COST + _LISTING_COST) / _PIXEL_COST
        split, place = np.nonzero(weighed & (few | free)[:, None])
        if few:
            depths[:] = _depths(terms, bounds, splits.rounded)
    starts = splits.subspaces[splits.split_subspaces[split], place] * band_stride
    weights = splits.weights[split, place]
    if splits.rounded:
        split, starts, weights = _in_pairs(split, starts, weights)
    return Sweep(
        splits.roots.astype(np.intp),
        splits.children.astype(np.intp),
        np.searchsorted(split, np.arange(len(splits.weights) + 1)),
        starts,
        weights,
        depths,
        least_pixels,
    )


def _depths(terms: np.ndarray, bounds: np.ndarray, rounded: bool) -> np.ndarray:
    """`Sweep.depths`, from the number of bands in each split and the bounds of the trees."""
    sizes = np.maximum(np.diff(bounds), 1)
    mean_terms = np.diff(np.append(0, np.cumsum(terms))[bounds]) / sizes
    # The pixels halve at every level, but blocks are skipped too, which makes up for one.
    levels = np.log2(BLOCK * _PIXEL_COST / (mean_terms + _SPLIT_COST + _LISTING_COST)) + 2
    levels *= (mean_terms > 2) & (not rounded)
    return np.where((mean_terms + _SPLIT_COST) * sizes <= _SMALL_TREE, _DEEPEST, levels)


def _in_pairs(split: np.ndarray, starts: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Terms of two 16-bit weights each. A split's band that is left over is repeated, with a weight of zero."""
    sizes = np.bincount(split)
    ends = np.cumsum(sizes)[sizes % 2 == 1]
    split, starts = (np.insert(array, ends, array[ends - 1]) for array in (split, starts))
    return split[::2], starts, np.insert(weights, ends, 0).view(np.int32)


@subroutine(forceinline=True)
def count_tree(
    sweep: Sweep,
    descent: Descent,
    leaves: Leaves,
    tree: int,
    tile: Tile,
    columns: int,
    work: SweepWorkspace,
    lists: DescentWorkspace,
) -> None:
    """Add one tree's votes to the undecided pixels."""
    for block in range(-(-columns // BLOCK)):
        work.masks[0, block] = block_positive(tile.undecided, block * BLOCK)
    work.stack[0, 0], work.stack[0, 1] = sweep.roots[tree], 0
    height, entered, pooled = 1, (np.intp(0), np.intp(0), np.intp(0)), np.int64(0)
    while height:
        height -= 1
        top = np.uintp(height)
        node, depth, masks = work.stack[top, 0], work.stack[top, 1], work.masks[top]
        blocks = nonzero_bits(masks)
        if not blocks:
            continue
        if node < 0:
            pooled |= _arrive(leaves, np.uintp(~node), masks, work.pools, tile.votes)
        elif depth < sweep.depths[tree] or (depth < _DEEPEST and _pays(masks, blocks, sweep.least_pixels[node])):
            split, above = np.uintp(node), top + np.uintp(1)
            _divide(sweep, split, descent.thresholds[split], tile.bands, blocks, masks, work.masks[above])
            work.stack[top, 0], work.stack[above, 0] = sweep.children[split, 0], sweep.children[split, 1]
            work.stack[top, 1] = work.stack[above, 1] = depth + 1
            height += 2
            continue
        else:
            entered = enter(descent, lists, node, masks, entered)
        _clear(masks)
    while pooled:
        label, pooled = take_lowest_bit(pooled)
        _vote(work.pools[np.uintp(label)], label, np.float32(1), tile.votes)
        _clear(work.pools[np.uintp(label)])
    if entered[0]:
        descend(descent, leaves, tree, tile, columns, lists, entered)


@subroutine(forceinline=True)
def _pays(masks: np.ndarray, blocks: int, least_pixels: float) -> bool:
    return bool(count_block_bits(masks) >= least_pixels * count_bits(blocks))


@subroutine(forceinline=True)
def _divide(
    sweep: Sweep, split: int, threshold: float, bands: np.ndarray, blocks: int, low: np.ndarray, high: np.ndarray
) -> None:
    """Move the pixels that are above the split from one mask to the other."""
    terms = sweep.term_bounds[split], sweep.term_bounds[split + np.uintp(1)]
    while blocks:
        block, blocks = take_lowest_bit(blocks)
        above = block_above(bands, block * BLOCK, sweep.term_starts, sweep.term_weights, terms, threshold)
        reaching = low[np.uintp(block)]
        low[np.uintp(block)], high[np.uintp(block)] = reaching & ~above, reaching & above


@subroutine(forceinline=True)
def _arrive(leaves: Leaves, leaf: int, masks: np.ndarray, pools: np.ndarray, votes: np.ndarray) -> int:
    """Pool a leaf's pixels, and return the pool's bit; or else add its votes."""
    if leaf < np.uintp(min(len(votes), _POOLED_CLASSES)):
        _add_masks(pools[leaf], masks)
        return int(1 << np.intp(leaf))
    for entry in range(leaves.bounds[leaf], leaves.bounds[leaf + np.uintp(1)]):
        _vote(masks, np.int64(leaves.classes[entry]), leaves.shares[entry], votes)
    return 0


@subroutine(forceinline=True)
def _vote(masks: np.ndarray, label: int, share: float, votes: np.ndarray) -> None:
    blocks, start = nonzero_bits(masks), label * votes.shape[1]
    while blocks:
        block, blocks = take_lowest_bit(blocks)
        add_where(votes, start + block * BLOCK, masks[np.uintp(block)], share)


@subroutine(forceinline=True)
def _clear(masks: np.ndarray) -> None:
    for block in range(MOST_BLOCKS):
        masks[block] = 0


@subroutine(forceinline=True)
def _add_masks(pool: np.ndarray, masks: np.ndarray) -> None:
    for block in range(MOST_BLOCKS):
        pool[block] |= masks[block]
