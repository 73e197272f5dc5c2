"""From values stored pixel by pixel to values stored band by band."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..runtime.compiled import subroutine
from .simd import CACHE_LINE, DOT_LANES, copy_lanes, prefetch, transpose_wide

_MOST_BANDS_A_PICK = 4  # Where fewer of the bands are wanted, they are picked out one value at a time.


class TransposeWorkspace(NamedTuple):
    """Room for DOT_LANES pixels."""

    starts: np.ndarray
    by_band: np.ndarray

    @classmethod
    def of(cls, bands: int, dtype: np.dtype | type) -> TransposeWorkspace:
        """For pixels with this many bands, of this type."""
        return cls(np.empty(DOT_LANES, np.intp), np.empty((bands, DOT_LANES), dtype))


@subroutine
def pick_bands(by_pixel: np.ndarray, picks: np.ndarray, by_band: np.ndarray, work: TransposeWorkspace) -> None:
    """`by_band[place, pixel] = by_pixel[pixel, picks[place]]`, for C-contiguous arrays of one type."""
    pixels, bands = by_pixel.shape
    whole = pixels - pixels % DOT_LANES if DOT_LANES <= bands <= _MOST_BANDS_A_PICK * len(picks) else 0
    for start in range(0, whole, DOT_LANES):
        for i in range(DOT_LANES):
            work.starts[i] = (start + i) * bands
        for band in range(0, bands, DOT_LANES):
            for ahead in range(0, DOT_LANES * DOT_LANES, CACHE_LINE // by_pixel.itemsize):
                prefetch(by_pixel, (start + DOT_LANES) * bands + band * DOT_LANES + ahead)
            at = min(band, bands - DOT_LANES)
            transpose_wide(by_pixel, work.starts, at, work.by_band, at * DOT_LANES, DOT_LANES)
        for place in range(len(picks)):
            copy_lanes(work.by_band, picks[place] * DOT_LANES, by_band, place * by_band.shape[1] + start)
    for start in range(whole, pixels, 4 * DOT_LANES):
        for place in range(len(picks)):
            column, row = np.uintp(picks[place]), by_band[place, start:]
            for i in range(min(4 * DOT_LANES, pixels - start)):
                row[i] = by_pixel[np.uintp(start + i), column]
