"""The prediction kernel.

Pixels go through in tiles. A tile is first laid out as pixels x columns, so that the run of columns that a split
weighs is one or two vector loads. Then all its pixels descend each tree together, a level at a time and without a
branch, so that the processor overlaps their sums. The cost does not depend on whether neighbouring pixels are alike.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..compiled import kernel, subroutine
from .simd import DOT_LANES, aligned_zeros, dot, padded, transpose_four

if TYPE_CHECKING:
    from .trees import Trees

_TILE = 64


class Splits(NamedTuple):
    """The splits of `Trees`, with oblique weights padded to whole vectors and the children flattened."""

    starts: np.ndarray
    weights: np.ndarray
    thresholds: np.ndarray
    children: np.ndarray


class Layout(NamedTuple):
    """`Trees` as the kernel reads them. Indices are unsigned, which spares numba its test for negative ones."""

    n_classes: int
    centre: np.ndarray
    scale: np.ndarray
    columns: np.ndarray
    roots: np.ndarray
    splits: Splits
    leaf_bounds: np.ndarray
    leaf_classes: np.ndarray
    leaf_shares: np.ndarray


def lay_out(trees: Trees) -> Layout:
    """Arrange trees for the kernel."""
    count, width = trees.weights.shape
    weights = aligned_zeros((count, padded(width, DOT_LANES) if width > 1 else 1), np.float32)
    weights[:, :width] = trees.weights
    return Layout(
        trees.n_classes,
        trees.centre.copy(),
        trees.scale.copy(),
        np.resize(trees.columns, padded(len(trees.columns), 4)).astype(np.intp),
        trees.roots.copy(),
        Splits(trees.starts.astype(np.uint32), weights, trees.thresholds.copy(), trees.children.flatten()),
        trees.leaf_bounds.astype(np.uint32),
        trees.leaf_classes.astype(np.uint32),
        trees.leaf_shares.copy(),
    )


def probabilities(layout: Layout, features: np.ndarray) -> np.ndarray:
    """Classes x pixels from features x pixels. A transposed row-major array is read in place."""
    by_pixel = features.flags.f_contiguous
    values = np.ascontiguousarray(features.T if by_pixel else features, np.float32).view()
    values.flags.writeable = False  # One compiled version then serves read-only arrays too.
    # The spare vector takes the padded weights of the last run. An odd number of cache lines spreads pixels over the cache.
    stride = (padded(len(layout.columns), DOT_LANES) + DOT_LANES) | DOT_LANES
    result = np.empty((layout.n_classes, features.shape[1]), np.float32)
    _predict(layout, values, by_pixel, aligned_zeros((_TILE, stride), np.float32), result)
    return result


@kernel
def _predict(layout: Layout, values: np.ndarray, by_pixel: bool, tile: np.ndarray, result: np.ndarray) -> None:
    bands = np.empty((len(layout.centre), _TILE), np.float32)
    votes = np.empty((layout.n_classes, _TILE), np.float64)
    reached = np.empty(_TILE, np.int32)
    walking = np.empty(_TILE, np.uint32)
    for first in range(0, result.shape[1], _TILE):
        count = min(_TILE, result.shape[1] - first)
        _standardise(values, by_pixel, first, count, layout.centre, layout.scale, bands)
        _spread(bands, count, layout.columns, tile)
        _vote(layout, tile, count, walking, reached, votes)
        for label in range(layout.n_classes):
            for pixel in range(count):
                result[label, np.uintp(first + pixel)] = votes[label, pixel] / len(layout.roots)


@subroutine
def _standardise(
    values: np.ndarray, by_pixel: bool, first: int, count: int, centre: np.ndarray, scale: np.ndarray, bands: np.ndarray
) -> None:
    """Fill bands x tile from `count` pixels of `values`."""
    for band in range(len(centre)):
        middle, factor = centre[band], scale[band]
        if by_pixel:
            for pixel in range(count):
                bands[band, pixel] = (values[np.uintp(first + pixel), band] - middle) * factor
        else:
            for pixel in range(count):
                bands[band, pixel] = (values[band, np.uintp(first + pixel)] - middle) * factor


@subroutine
def _spread(bands: np.ndarray, count: int, columns: np.ndarray, tile: np.ndarray) -> None:
    """`tile[pixel, c] = bands[columns[c], pixel]`."""
    stride = tile.shape[1]
    for group in range(len(columns) // 4):
        at = 4 * group
        a, b, c, d = columns[at] * _TILE, columns[at + 1] * _TILE, columns[at + 2] * _TILE, columns[at + 3] * _TILE
        for pixel in range(0, count, 4):
            transpose_four(bands, (a + pixel, b + pixel, c + pixel, d + pixel), tile, pixel * stride + at, stride)


@subroutine
def _vote(
    layout: Layout, tile: np.ndarray, count: int, walking: np.ndarray, reached: np.ndarray, votes: np.ndarray
) -> None:
    """Fill classes x tile with the sum of the leaves that each pixel reaches."""
    votes[:] = 0
    splits = layout.splits
    width = splits.weights.shape[1]
    for root in layout.roots:
        for pixel in range(count):
            walking[pixel], reached[pixel] = pixel, root
        remaining = count if root >= 0 else 0
        while remaining:
            # The usual widths are spelled out, so that each gets a loop of its own with the sum unrolled.
            if width == 2 * DOT_LANES:
                remaining = _step(splits, 2 * DOT_LANES, tile, walking, remaining, reached)
            elif width == DOT_LANES:
                remaining = _step(splits, DOT_LANES, tile, walking, remaining, reached)
            else:
                remaining = _step(splits, width, tile, walking, remaining, reached)
        for pixel in range(count):
            leaf = np.uint32(~reached[pixel])
            entry, stop = layout.leaf_bounds[leaf], layout.leaf_bounds[leaf + np.uint32(1)]
            while entry < stop:
                votes[layout.leaf_classes[entry], pixel] += layout.leaf_shares[entry]
                entry += np.uint32(1)


@subroutine(inline="always")
def _step(splits: Splits, width: int, tile: np.ndarray, walking: np.ndarray, count: int, reached: np.ndarray) -> int:
    """Move the first `count` pixels in `walking` down a level. Those not yet at a leaf stay; returns their number."""
    for slot in range(count):
        pixel = walking[slot]
        split = np.uint32(reached[pixel])
        if width == 1:
            total = splits.weights[split, 0] * tile[pixel, splits.starts[split]]
        else:
            total = dot(splits.weights, split * width, tile, pixel * tile.shape[1] + splits.starts[split], width)
        reached[pixel] = splits.children[np.uintp(2 * split + (total > splits.thresholds[split]))]
    kept = 0
    for slot in range(count):
        pixel = walking[slot]
        walking[np.uintp(kept)] = pixel
        kept += reached[pixel] >= 0
    return kept
