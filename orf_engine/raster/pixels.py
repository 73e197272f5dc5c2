"""From the numbers that a file stores to float32 spectra."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..compiled import kernel

#: Larger values are fill that lacks its tag, such as the largest float32.
_LARGEST = np.float32(1e30)
#: A chunk of spectra should stay in the processor's cache from conversion to prediction.
_CHUNK_VALUES = 1 << 18


@dataclass(frozen=True, eq=False)
class Block:
    """The stored pixels of one window."""

    raw: np.ndarray  # bands x pixels, of the file's type and in its order in memory
    shape: tuple[int, int]
    keep: np.ndarray | None  # rows x columns; False where a mask hides the pixel
    nodata: np.ndarray  # this and the next two: one float32 a band
    gain: np.ndarray
    offset: np.ndarray

    def values(self) -> np.ndarray:
        """Bands x pixels, with NaN for no-data."""
        values, _ = self._converted(0, self.raw.shape[1])
        if self.keep is not None:
            values[:, ~self.keep.ravel()] = np.nan
        return values

    def chunks(self) -> Iterator[tuple[slice | np.ndarray, np.ndarray]]:
        """The pixels that have data in every band, some at a time: their flat places, and bands x pixels values."""
        bands, count = self.raw.shape
        step = min(max(_CHUNK_VALUES // bands // 128, 2), 64) * 128 + 64  # an odd number of cache lines, times four
        for start in range(0, count, step):
            stop = min(start + step, count)
            keep = None if self.keep is None else self.keep.ravel()[start:stop]
            if keep is not None and not keep.any():
                continue
            values, complete = self._converted(start, stop)
            if keep is not None:
                complete &= keep
            if complete.all():
                yield slice(start, stop), values
            elif complete.any():
                yield start + np.flatnonzero(complete), np.compress(complete, values, axis=1)

    def _converted(self, start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        values = np.empty((len(self.raw), stop - start), np.float32)
        np.copyto(values, self.raw[:, start:stop], casting="unsafe")
        complete = np.ones(stop - start, np.bool_)
        _calibrate(values, self.nodata, self.gain, self.offset, complete)
        return values, complete


@kernel
def _calibrate(
    values: np.ndarray, nodata: np.ndarray, gain: np.ndarray, offset: np.ndarray, complete: np.ndarray
) -> None:
    """Scale bands x pixels in place. No-data becomes NaN, and clears the pixel's flag in `complete`."""
    for band in range(values.shape[0]):
        row, fill, scale, shift = values[band], nodata[band], gain[band], offset[band]
        for pixel in range(len(row)):
            value = row[pixel]
            present = (value != fill) & (abs(value) < _LARGEST)
            row[pixel] = value * scale + shift if present else np.float32(np.nan)
            complete[pixel] &= present
