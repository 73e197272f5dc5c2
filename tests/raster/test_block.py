"""Stored numbers become the same spectra, whichever way the file lays them out."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from orf_engine.raster.pixels.block import Block


@given(
    seed=st.integers(0, 2**32),
    dtype=st.sampled_from(["uint8", "int16", "float64"]),
    bands=st.sampled_from([1, 15, 16, 17, 40, 200]),
    share=st.sampled_from([0.1, 1]),
    pixels=st.sampled_from([1, 15, 16, 81, 3000]),
)
def test_bands_are_picked_from_pixels_as_numpy_picks_them(seed, dtype, bands, share, pixels):
    rng = np.random.default_rng(seed)
    raw = rng.integers(200, size=(pixels, bands)).astype(dtype)
    picks = rng.permutation(bands)[: max(1, int(share * bands))]
    nodata, gain, offset = (np.full(len(picks), value, np.float32) for value in (np.nan, 2, 1))
    block = Block(raw, picks, (1, pixels), None, nodata, gain, offset)
    np.testing.assert_array_equal(np.hstack([values for _, values in block.chunks()]), 2.0 * raw.T[picks] + 1)
    np.testing.assert_array_equal(block.corrected(gain + 1, -offset).values(), 3 * block.values() - 1)


@given(st.integers(0, 2**32 - 1), st.booleans(), st.booleans(), st.sampled_from([0, 0.5, 1]))
def test_chunks_hold_each_wanted_pixel_with_data_once(seed, by_pixel, masked, share):
    rng, shape = np.random.default_rng(seed), (130, 300)
    raw = rng.integers(0, 50, (3, shape[0] * shape[1])).astype(np.int16)
    keep, among = rng.random(shape) < 0.9 if masked else None, rng.random(shape) < share
    stored = (np.ascontiguousarray(raw.T), np.arange(3)) if by_pixel else (raw, None)
    block = Block(*stored, shape, keep, *np.float32([[7] * 3, [1] * 3, [0] * 3]))
    seen = np.zeros(len(block), int)
    for places, values in block.chunks(among):
        seen[places] += 1
        np.testing.assert_array_equal(values, raw[:, places])
    assert np.array_equal(seen, (raw != 7).all(axis=0) & (among & keep if masked else among).ravel())
