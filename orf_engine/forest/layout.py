"""What the two stages of prediction share: the trees' arrays, and the tile of pixels that they work on."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..runtime.compiled import subroutine
from .simd import DOT_LANES, lanes_positive, pack
from .transposing import TransposeWorkspace

LARGEST_WHOLE = 2**15 - 1  # of the weights and values of trees in 16-bit numbers


class Splits(NamedTuple):
    """The splits of `Trees`. A subspace holds rows of `Tile.bands`."""

    subspaces: np.ndarray
    roots: np.ndarray
    split_subspaces: np.ndarray
    weights: np.ndarray
    thresholds: np.ndarray
    children: np.ndarray

    @property
    def rounded(self) -> bool:
        """Whether the trees are in 16-bit numbers."""
        return self.weights.dtype == np.int16

    def tree_bounds(self) -> np.ndarray | None:
        """Tree t has the splits `bounds[t]:bounds[t + 1]`. None if the trees share splits or are out of order."""
        count = len(self.thresholds)
        bounds = np.minimum.accumulate(np.append(np.where(self.roots >= 0, self.roots, count), count)[::-1])[::-1]
        references = np.append(self.roots, self.children)
        if (np.bincount(references[references >= 0], minlength=count) != 1).any():
            return None
        ends = np.repeat(bounds[1:], np.diff(bounds))
        in_order = ((self.roots < 0) | (self.roots == bounds[:-1])).all()
        return bounds if in_order and (self.children < ends[:, None]).all() else None

    def on_all_bands(self, n_bands: int) -> Splits:
        """The same splits, with one subspace that holds every band."""
        places = np.arange(len(self.weights))[:, None] * n_bands + self.subspaces[self.split_subspaces]
        weights = np.bincount(places.ravel(), self.weights.ravel(), len(places) * n_bands).reshape(-1, n_bands)
        return self._replace(
            subspaces=np.arange(n_bands, dtype=np.intp)[None],
            split_subspaces=0 * self.split_subspaces,
            weights=weights.astype(self.weights.dtype),
        )


class Leaves(NamedTuple):
    """The leaves of `Trees`."""

    bounds: np.ndarray
    classes: np.ndarray
    shares: np.ndarray


def with_sure_leaves_merged(splits: Splits, leaves: Leaves, n_classes: int) -> tuple[Splits, Leaves]:
    """The same trees, in which leaf k stands for every leaf that is sure of class k. The other leaves follow.

    Their indices are unsigned, which spares numba its test for negative ones.
    """
    firsts, sizes = leaves.bounds[:-1], np.diff(leaves.bounds)
    unsure = (sizes > 1) | (leaves.shares[firsts] != 1)
    numbers = ~np.where(unsure, n_classes + np.cumsum(unsure) - 1, leaves.classes[firsts]).astype(np.int32)
    roots, children = (np.where(old < 0, numbers[~np.minimum(old, -1)], old) for old in (splits.roots, splits.children))
    entries = leaves.bounds[0] + np.flatnonzero(unsure.repeat(sizes))
    return splits._replace(roots=roots, children=children), Leaves(
        np.append(np.arange(n_classes + 1), n_classes + np.cumsum(sizes[unsure])).astype(np.uint32),
        np.append(np.arange(n_classes), leaves.classes[entries]).astype(np.uint32),
        np.append(np.ones(n_classes, np.float32), leaves.shares[entries]),
    )


class Tile(NamedTuple):
    """Workspace for the pixels that go through the forest together. Each has a column."""

    bands: np.ndarray  # the features that some split weighs x columns, standardised, of the weights' type
    votes: np.ndarray  # classes x columns
    counted: np.ndarray  # the number of trees that have voted
    undecided: np.ndarray  # 1 while more trees are to vote, otherwise 0
    leading: np.ndarray  # 2 x columns: the two highest votes
    pixels: np.ndarray  # the column's place in the result, counted from the first of its span
    turned: np.ndarray  # the rows of `bands` x a few pixels, for an input that is stored pixel by pixel
    transposing: TransposeWorkspace


@subroutine
def keep_undecided(row: np.ndarray, undecided: np.ndarray, columns: int) -> int:
    """Move the undecided columns of a row to its start. Returns their number."""
    kept = 0
    for first in range(0, columns, DOT_LANES):
        kept += pack(row, first, lanes_positive(undecided, first), kept)
    return kept
