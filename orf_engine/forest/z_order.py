"""Sorting pixels along a Z-order curve through their bands (Morton 1966).

Pixels that are alike then share a block, and a block reaches few of a tree's splits. The order changes no result.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..runtime.compiled import subroutine
from .counting_sort import counting_sort
from .simd import aligned_empty

_MOST_BITS = 13
_RANGE = 5  # standard deviations of a band that the curve covers
_GOLDEN_RATIO = 0.618


class Sorter(NamedTuple):
    """Workspace for the pixels that are sorted together."""

    bands: np.ndarray  # bands x pixels
    turns: np.ndarray  # the bands in the order in which they give a bit: neighbours are alike, so far apart in it
    keys: np.ndarray
    starts: np.ndarray  # by key
    order: np.ndarray

    @classmethod
    def of(cls, bands: int, pixels: int, dtype: type = np.float32) -> Sorter:
        """Room for this many."""
        turns, (keys, order) = np.argsort(np.arange(bands) * _GOLDEN_RATIO % 1), np.empty((2, pixels), np.uint32)
        return cls(aligned_empty((bands, pixels), dtype), turns, keys, np.empty(2**_MOST_BITS, np.uint32), order)


@subroutine
def sort_pixels(sorter: Sorter, count: int) -> None:
    """Write the `order` of the first `count` pixels of `bands`."""
    keys, bits = sorter.keys[:count], 0
    keys[:] = 0
    while bits < _MOST_BITS and 4 << bits < count:
        row = sorter.bands[sorter.turns[bits % len(sorter.turns)]]
        _add_bit(row[:count], np.float32(2 << bits // len(sorter.turns)), keys)
        bits += 1
    counting_sort(keys, sorter.starts[: 1 << bits], sorter.order)


@subroutine(fastmath={"reassoc"})
def _add_bit(row: np.ndarray, cells: np.float32, keys: np.ndarray) -> None:
    """Divide the band's range into cells, and append to each key whether its pixel lies in an odd one."""
    zero, one = np.float32(0), np.float32(1)
    first, total, squares = np.float32(row[0]), zero, zero
    for i in range(len(row)):
        total += row[i] - first
        squares += (row[i] - first) * (row[i] - first)
    factor = np.float32(cells / (_RANGE * np.sqrt(squares / len(row) - (total / len(row)) ** 2)))
    lowest = np.float32(first + total / len(row) - cells / 2 / factor)
    for i in range(len(row)):
        cell = (row[i] - lowest) * factor
        keys[i] = 2 * keys[i] + (np.int32(min(cell, cells - one) if cell > zero else zero) & 1)
