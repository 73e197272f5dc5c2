"""The temporary raster between reading an image and writing its map."""

from contextlib import closing

import numpy as np
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st

from orf_engine.geo.grid import Grid
from orf_engine.mapping.scratch import Scratch

RECORD = np.dtype([("index", np.uint8), ("probabilities", np.float32, (2,))])
SHAPES = st.tuples(st.integers(1, 12), st.integers(30, 400))


@given(SHAPES, SHAPES, SHAPES)
def test_records_written_in_any_windows_are_read_back_in_any_others(tmp_path_factory, shape, written, read):
    grid, rng = Grid(shape[1], shape[0], Affine.identity(), None), np.random.default_rng(0)
    records = np.zeros(shape, RECORD)
    records["index"], records["probabilities"] = rng.integers(0, 255, shape), rng.random((*shape, 2))
    with closing(Scratch(grid, RECORD, tmp_path_factory.getbasetemp())) as scratch:
        for window in reversed(grid.windows(*written)):
            scratch.write(window, records[window.toslices()])
        for window in grid.windows(*read):
            assert np.array_equal(scratch.read(window), records[window.toslices()])
