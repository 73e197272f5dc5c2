"""The prediction kernel for small trees on few bands.

A split is then a handful of multiplications, and finding out which pixels reach it would cost more than weighing them
all. So a split weighs whole blocks of neighbouring pixels, and a bit mask says which of them reach it. It skips only
the blocks of which none does.

A tree has a mask for each of its splits, the root first, and then one for each of its outcomes. An outcome is a leaf,
or all the tree's leaves that are sure of the same class.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..runtime.compiled import subroutine
from .layout import Leaves, Splits, Tile
from .simd import BLOCK, add_where, aligned_empty, block_above, block_positive, nonzero_bits, take_lowest_bit

MOST_BLOCKS = BLOCK  # in a tile: one number has a bit for each
_MOST_BANDS = 32
_MOST_STEPS = 600  # Beyond this many for the average tree, following each pixel's path is quicker.
_STEPS_A_SPLIT = 4  # beside one for each band that it weighs


class Sweep(NamedTuple):
    """`Trees` as this kernel reads them. Item i has the entries `bounds[i]:bounds[i + 1]`."""

    split_bounds: np.ndarray  # by tree
    outcome_bounds: np.ndarray  # by tree
    outcomes: np.ndarray  # a leaf that stands for each
    term_bounds: np.ndarray  # by split
    term_starts: np.ndarray  # where the term's band starts in `Tile.bands`
    term_weights: np.ndarray
    thresholds: np.ndarray
    child_masks: np.ndarray  # splits x 2

    def workspace(self) -> np.ndarray:
        """The masks of one tree x blocks."""
        return aligned_empty((np.diff(self.split_bounds + self.outcome_bounds).max(), MOST_BLOCKS), np.uint64)


def lay_out_sweep(splits: Splits, leaves: Leaves, n_bands: int, band_stride: int) -> Sweep | None:
    """Arrange trees for this kernel, if it suits them."""
    steps = np.count_nonzero(splits.weights) + _STEPS_A_SPLIT * len(splits.weights)
    if n_bands > _MOST_BANDS or steps > _MOST_STEPS * len(splits.roots) or (bounds := splits.tree_bounds()) is None:
        return None
    trees, sizes = np.arange(len(splits.roots), dtype=np.intp), np.diff(bounds)
    nodes, tree_of = np.append(splits.roots, splits.children), np.append(trees, np.repeat(trees, 2 * sizes))
    at_leaf, n_leaves = nodes < 0, len(leaves.bounds) - 1
    keys, outcome_of = np.unique(tree_of[at_leaf] * n_leaves + _first_alike(leaves)[~nodes[at_leaf]], False, True)
    outcome_bounds = np.searchsorted(keys // n_leaves, np.arange(len(bounds)))
    masks = nodes - bounds[tree_of]
    masks[at_leaf] = outcome_of + (sizes - outcome_bounds[:-1])[tree_of[at_leaf]]
    split, place = np.nonzero(splits.weights)
    return Sweep(
        bounds,
        outcome_bounds,
        keys % n_leaves,
        np.searchsorted(split, np.arange(len(splits.weights) + 1)),
        splits.subspaces[splits.split_subspaces[split], place] * band_stride,
        splits.weights[split, place],
        splits.thresholds.copy(),
        masks[len(trees) :].reshape(-1, 2).astype(np.uintp),
    )


def _first_alike(leaves: Leaves) -> np.ndarray:
    """For each leaf that is sure of a class, the first that is sure of the same. For any other, itself."""
    starts = leaves.bounds[:-1]
    sure = (np.diff(leaves.bounds) == 1) & (leaves.shares[starts] == 1)
    kinds = np.where(sure, leaves.classes[starts], ~np.arange(len(starts)))
    _, first, kind_of = np.unique(kinds, return_index=True, return_inverse=True)
    return first[kind_of]


@subroutine(forceinline=True)
def sweep_tree(sweep: Sweep, leaves: Leaves, tree: int, tile: Tile, columns: int, masks: np.ndarray) -> None:
    """Add one tree's votes to the undecided pixels."""
    first_split, first_outcome = sweep.split_bounds[tree], sweep.outcome_bounds[tree]
    splits, outcomes = sweep.split_bounds[tree + 1] - first_split, sweep.outcome_bounds[tree + 1] - first_outcome
    for mask in range(splits + outcomes):
        for block in range(MOST_BLOCKS):
            masks[mask, block] = 0
    for block in range(-(-columns // BLOCK)):
        masks[0, block] = block_positive(tile.undecided, block * BLOCK)
    for mask in range(splits):
        split = np.uintp(first_split + mask)
        low, high, threshold = sweep.child_masks[split, 0], sweep.child_masks[split, 1], sweep.thresholds[split]
        terms = sweep.term_bounds[split], sweep.term_bounds[split + np.uintp(1)]
        waiting = nonzero_bits(masks, mask * MOST_BLOCKS)
        while waiting:
            reached, waiting = take_lowest_bit(waiting)
            above = block_above(tile.bands, reached * BLOCK, sweep.term_starts, sweep.term_weights, terms, threshold)
            reaching = masks[mask, reached]
            masks[low, reached] |= reaching & ~above
            masks[high, reached] |= reaching & above
    for outcome in range(outcomes):
        leaf, mask = sweep.outcomes[first_outcome + outcome], splits + outcome
        for entry in range(leaves.bounds[leaf], leaves.bounds[leaf + 1]):
            start, share = leaves.classes[entry] * tile.votes.shape[1], leaves.shares[entry]
            waiting = nonzero_bits(masks, mask * MOST_BLOCKS)
            while waiting:
                reached, waiting = take_lowest_bit(waiting)
                add_where(tile.votes, start + reached * BLOCK, masks[mask, reached], share)
