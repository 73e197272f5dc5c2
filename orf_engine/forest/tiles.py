"""Moving pixels into a tile, within it and out of it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..runtime.compiled import subroutine
from .layout import Leaves, Tile, keep_undecided
from .transposing import pick_bands
from .z_order import Sorter


class Layout(NamedTuple):
    """What counting needs beside the splits."""

    first_tree: int  # of those that vote
    n_trees: int
    used: np.ndarray  # the features that some split weighs
    centre: np.ndarray  # of those
    scale: np.ndarray
    largest: np.float32  # of the standardised values; never infinite, so that a weight of zero is the same as none
    rounder: np.float32  # added to them, and taken off again
    leaves: Leaves


@subroutine
def load(
    layout: Layout, values: np.ndarray, by_pixel: bool, start: int, size: int, bands: np.ndarray, tile: Tile
) -> None:
    """Write `size` pixels of `values` to `bands`, standardised."""
    step = tile.turned.shape[1] if by_pixel else size
    for done in range(0, size, step):
        first, count = start + done, min(step, size - done)
        if by_pixel:
            pick_bands(values[first : first + count], layout.used, tile.turned, tile.transposing)
        for place in range(len(layout.used)):
            source = tile.turned[place] if by_pixel else values[layout.used[place], first:]
            row, centre, scale = bands[place, done:], layout.centre[place], layout.scale[place]
            for i in range(count):
                row[i] = _standard(source[i], centre, scale, layout.largest, layout.rounder)


@subroutine
def start_tile(sorter: Sorter, first: int, columns: int, trees: int, tile: Tile) -> None:
    """Clear the tile's votes, and if the pixels were sorted give it the next few."""
    tile.votes[:] = 0
    tile.undecided[:] = 0
    for i in range(columns):
        tile.counted[i], tile.undecided[i], tile.pixels[i] = trees, 1, i
    if len(sorter.order):
        order = sorter.order[first:]
        for i in range(columns):
            tile.pixels[i] = order[i]
        for place in range(len(tile.bands)):
            row, source = tile.bands[place], sorter.bands[place]
            for i in range(columns):
                row[i] = source[order[i]]


@subroutine(forceinline=True)
def _standard(
    value: np.float32, centre: np.float32, scale: np.float32, largest: np.float32, rounder: np.float32
) -> np.float32:
    return min(max((value - centre) * scale, -largest), largest) + rounder - rounder


@subroutine
def pack(tile: Tile, columns: int) -> int:
    """Move the undecided pixels to the first columns. Returns their number."""
    for place in range(len(tile.bands)):
        keep_undecided(tile.bands[place], tile.undecided, columns)
    for label in range(len(tile.votes)):
        keep_undecided(tile.votes[label], tile.undecided, columns)
    kept = keep_undecided(tile.pixels, tile.undecided, columns)
    for i in range(columns):
        tile.undecided[i] = i < kept
    return kept


@subroutine
def put_off(tile: Tile, columns: int, order: np.ndarray) -> int:
    """List the undecided pixels in `order`, and have `store` write their votes as they stand. Returns their number."""
    kept = 0
    for i in range(columns):
        order[np.uintp(kept)] = tile.pixels[i]
        kept += tile.undecided[i] > 0
    for i in range(columns):
        tile.counted[i] += tile.undecided[i] * (np.float32(1) - tile.counted[i])
    return kept


@subroutine
def resume(tile: Tile, columns: int, result: np.ndarray, first: int) -> None:
    """Take back the votes of pixels that were put off."""
    for label in range(len(result)):
        votes, row = tile.votes[label], result[label, first:]
        for i in range(columns):
            votes[i] = row[tile.pixels[i]]


@subroutine
def store(tile: Tile, columns: int, result: np.ndarray, first: int) -> None:
    """Write each column's shares of the vote at its pixel's place."""
    for label in range(len(result)):
        votes, shares, row = tile.votes[label], tile.leading[0], result[label, first:]
        for i in range(columns):
            shares[i] = votes[i] / tile.counted[i]
        for i in range(columns):
            row[tile.pixels[i]] = shares[i]
