"""A TIFF in strips, which are too large to hold or too many to read at once."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rasterio.windows import Window

from orf_engine import OrfError
from orf_engine.raster.formats import raster_file, strips, unpacked
from orf_engine.raster.formats.raster_file import RasterFile
from orf_engine.raster.pixels.cube import Cube


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(unpacked, "_WHOLE_BLOCK_BYTES", 1000)
    monkeypatch.setattr(strips, "_PIECE", 5000)


def values(dtype):
    noise = np.random.default_rng(0).integers(1, 9999, (3, 70, 90))
    noise[:, 20:50] = 7  # long runs, as fill gives
    return noise.astype(dtype)


@pytest.mark.parametrize("strip_rows", [1, 9, 70])
def test_plain_strips_that_are_read_some_rows_at_a_time_are_as_they_were_written(raster, monkeypatch, strip_rows):
    monkeypatch.setattr(raster_file, "_STRIPS_BYTES", 4000)
    written = values("int16")
    with Cube(raster(written, interleave="pixel", blockysize=strip_rows)) as cube:
        assert cube.pixels.by_pixel
        assert np.array_equal(cube.read(Window(0, 0, 90, 70)), written)
        assert np.array_equal(cube.read(Window(5, 30, 40, 33)), written[:, 30:63, 5:45])


@pytest.mark.parametrize("interleave", ["pixel", "band"])
@pytest.mark.parametrize(
    ("dtype", "layout"),
    [
        ("int16", {"compress": "deflate"}),
        ("uint16", {"compress": "lzw"}),
        ("int16", {"compress": "lzw", "predictor": 2, "endianness": "big", "blockysize": 32}),
        ("float32", {"compress": "deflate", "predictor": 3}),
        ("float32", {"compress": "lzw", "predictor": 2}),
        ("float64", {"compress": "lzma"}),
        ("int16", {"compress": "packbits"}),
    ],
)
def test_any_window_reads_as_it_was_written(raster, monkeypatch, interleave, dtype, layout):
    written = values(dtype)
    path = raster(written, interleave=interleave, **{"blockysize": 70, **layout})
    if layout["compress"] != "packbits":
        monkeypatch.setattr(RasterFile, "read", None)  # GDAL would hold the whole strip.
    with Cube(path) as cube:
        assert np.array_equal(cube.read(Window(0, 0, 90, 70)), written)
        assert np.array_equal(cube.read(Window(5, 30, 40, 33), np.array([2])), written[2:, 30:63, 5:45])
        reduced = cube.stored(Window(0, 0, 90, 69), cube.indexes, None, (23, 30)).values().reshape(-1, 23, 30)
        assert np.array_equal(reduced, written[:, 1:69:3, 1::3])


@pytest.mark.parametrize("compress", ["deflate", "lzw"])
def test_a_strip_that_is_cut_short_is_an_error(raster, compress):
    path = raster(values("int16"), compress=compress, blockysize=70)
    path.write_bytes(path.read_bytes()[:-2000])
    with pytest.raises(OrfError, match=r"image\.tif is damaged or incomplete"):
        Cube(path)


@given(st.lists(st.binary(max_size=3000), max_size=3))
def test_lzw_decodes_any_bytes_within_its_buffers(pieces):
    whole = b"".join(strips._lzw([b"".join(pieces)]))
    assert b"".join(strips._lzw(pieces)) == whole and len(whole) <= 4096 * sum(map(len, pieces))
