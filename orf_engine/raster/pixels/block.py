"""From the numbers that a file stores to float32 spectra."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ...forest.transposing import TransposeWorkspace, pick_bands
from ...runtime.compiled import kernel

#: Larger values are fill that lacks its tag, such as the largest float32.
_LARGEST = np.float32(1e30)
#: No sensor measures these, so in any band they are fill.
_USUAL_FILL, _LOWEST_INT16 = np.float32(-9999), np.float32(-32768)
#: A chunk of spectra should stay in the processor's cache from conversion to prediction.
_CHUNK_VALUES = 1 << 19
_MOST_PIXELS = 1 << 14


@dataclass(frozen=True, eq=False)
class Block:
    """The stored pixels of one window."""

    raw: np.ndarray  # bands x pixels of the file's type, or pixels x all the file's bands if `picks` is given
    picks: np.ndarray | None  # the columns of such a `raw` that are wanted
    shape: tuple[int, int]
    keep: np.ndarray | None  # rows x columns; False where a mask hides the pixel
    nodata: np.ndarray  # this and the next two: one float32 a band
    gain: np.ndarray
    offset: np.ndarray

    def __len__(self) -> int:
        return self.shape[0] * self.shape[1]

    def corrected(self, gain: np.ndarray, offset: np.ndarray) -> Block:
        """The block whose values are `gain * value + offset`, band by band. That takes no further pass over them."""
        return replace(self, gain=gain * self.gain, offset=gain * self.offset + offset)

    def values(self) -> np.ndarray:
        """Convert the whole block to float32, bands x pixels, with NaN for no-data."""
        values, _ = self._converted(slice(0, len(self)))
        if self.keep is not None:
            values[:, ~self.keep.ravel()] = np.nan
        return values

    def chunks(self, among: np.ndarray | None = None) -> Iterator[tuple[slice | np.ndarray, np.ndarray]]:
        """The pixels that have data in every band, some at a time: their flat places, and bands x pixels values.

        `among` is rows x columns, and False where a pixel is to be passed over.
        """
        step = min(max(_CHUNK_VALUES // len(self.gain) // 1024 * 1024, 1024), _MOST_PIXELS)
        step -= 64  # Powers of two crowd the cache.
        masks = [mask for mask in (self.keep, among) if mask is not None]
        wanted = np.flatnonzero(np.logical_and.reduce(masks)) if masks else None
        for start in range(0, len(self) if wanted is None else len(wanted), step):
            stop = min(start + step, len(self))
            places = slice(start, stop) if wanted is None else wanted[start:stop]
            values, complete = self._converted(places)
            if complete.all():
                yield places, values
            elif complete.any():
                yield np.r_[places][complete], np.compress(complete, values, axis=1)

    def _converted(self, places: slice | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The values at some flat places, and whether each of those has data in every band."""
        raw = self.raw
        if isinstance(places, slice):
            start, stop = places.start, places.stop
        else:
            raw = raw.take(places, axis=1 if self.picks is None else 0, mode="clip")
            start, stop = 0, len(places)
        values = np.empty((len(self.gain), stop - start), np.float32)
        complete = np.ones(stop - start, np.bool_)
        if self.picks is not None:
            by_pixel = np.ascontiguousarray(raw[start:stop])
            raw = np.empty(values.shape, raw.dtype)
            _transpose(by_pixel, self.picks, raw, TransposeWorkspace.of(by_pixel.shape[1], raw.dtype))
            start = 0
        _calibrate(raw, start, self.nodata, self.gain, self.offset, values, complete)
        return values, complete


class FillSearch:
    """Finds fill that lacks its tag: pixels that hold one number in every band, which is 0, negative or the largest.

    Bands are shown to it some at a time. Dark water that is 0 in some bands, and saturation in some, are data.
    """

    def __init__(self, candidates: np.ndarray, dtype: np.dtype, bands: int) -> None:
        self._level = np.full(candidates.size, np.nan, np.float32)
        self._alike = candidates.flatten()
        # The limits of 16 bits outlive a conversion to a wider type.
        self._largest = np.array([np.iinfo(dtype).max if dtype.kind in "iu" else 0, 32767, 65535], np.float32)
        # One or two bands may be indices, which are often negative.
        self._lowest = np.float32(-np.inf if bands > 2 else 0)

    def look(self, raw: np.ndarray, bands: np.ndarray, nodata: np.ndarray) -> None:
        """Take in the rows `bands` of bands x pixels stored numbers. `nodata` has a value for each of `bands`."""
        _rule_out(raw, bands, nodata, self._lowest, self._largest, self._level, self._alike)

    @property
    def found(self) -> np.ndarray:
        """The pixels that look like fill in all the bands so far."""
        return self._alike & ~np.isnan(self._level)


@kernel
def _is_present(value: np.float32, nodata: np.float32) -> bool:
    return bool((value != nodata) & (abs(value) < _LARGEST) & (value != _USUAL_FILL) & (value != _LOWEST_INT16))


@kernel
def _rule_out(
    raw: np.ndarray,
    bands: np.ndarray,
    nodata: np.ndarray,
    lowest: np.float32,
    largest: np.ndarray,
    level: np.ndarray,
    alike: np.ndarray,
) -> None:
    """Clear `alike` for each pixel with a value that is no fill, or not the `level` of its earlier bands."""
    for pixel in range(len(alike)):
        band = 0
        while alike[pixel] and band < len(bands):
            value = np.float32(raw[bands[band], pixel])
            if value != level[pixel] and _is_present(value, nodata[band]):
                fill = lowest <= value <= 0 or value == largest[0] or value == largest[1] or value == largest[2]
                alike[pixel] = fill and np.isnan(level[pixel])
                level[pixel] = value
            band += 1


@kernel(_nrt=False)
def _transpose(by_pixel: np.ndarray, picks: np.ndarray, by_band: np.ndarray, work: TransposeWorkspace) -> None:
    """Copy some columns of pixels x bands to bands x pixels."""
    pick_bands(by_pixel, picks, by_band, work)


@kernel
def _calibrate(
    raw: np.ndarray,
    start: int,
    nodata: np.ndarray,
    gain: np.ndarray,
    offset: np.ndarray,
    values: np.ndarray,
    complete: np.ndarray,
) -> None:
    """Fill `values` from the pixels at `start` on. No-data becomes NaN, and clears the pixel's flag in `complete`."""
    for band in range(len(values)):
        stored = raw[band, start:]
        row = values[band]
        fill, scale, shift = nodata[band], gain[band], offset[band]
        for pixel in range(len(row)):
            value = np.float32(stored[pixel])
            present = _is_present(value, fill)
            row[pixel] = value * scale + shift if present else np.float32(np.nan)
            complete[pixel] &= present
