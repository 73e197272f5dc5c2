"""Grids, above all those that no transform and coordinate system place on the earth."""

import numpy as np
import pytest
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st
from rasterio.control import GroundControlPoint
from rasterio.crs import CRS
from rasterio.windows import Window

from orf_engine import OrfError
from orf_engine.geo.alignment import aligned
from orf_engine.geo.area import pixel_hectares
from orf_engine.geo.grid import Grid
from orf_engine.raster.formats.dataset import open_raster
from orf_engine.raster.maps.writing import create_raster

VALUES = np.ones((4, 6), np.uint8)


def grid_of(path):
    with open_raster(path) as dataset:
        return Grid.of(dataset)


@pytest.fixture
def crop(raster):
    def crop(left, crs="EPSG:32633"):
        points = [GroundControlPoint(row, col, left + 10 * col, 500 - 10 * row) for row in (0, 4) for col in (0, 6)]
        return raster(VALUES, f"{left}.tif", transform=None, gcps=points, crs=crs)

    return crop


@pytest.mark.parametrize("crs", ["EPSG:32633", CRS()])
def test_control_points_are_handed_on_with_or_without_a_crs(crop, tmp_path, crs):
    grid = grid_of(crop(1000, crs))
    with create_raster(tmp_path / "map.tif", grid, 1, np.uint8, None) as target:
        target.write(VALUES, 1)
    assert len(grid.control) == 16 and grid_of(tmp_path / "map.tif") == grid


def test_crops_placed_by_other_control_points_are_other_grids(crop, raster):
    one, other = grid_of(crop(1000)), grid_of(crop(1030))
    assert one != other and one.digest() != other.digest()
    for path in (crop(1030), raster(VALUES)):
        with open_raster(path) as dataset, pytest.raises(OrfError, match="control points"), aligned(dataset, one):
            pass
    with open_raster(crop(1000)) as dataset, aligned(dataset, one) as view:
        assert view is dataset


@pytest.mark.parametrize("place", ["1, 1, 0, 0, 1, 1, 0, North", "1, 1, 100, 200, 2.5, 2.5, 0, units=Meters"])
def test_arbitrary_map_info_gives_no_hectares(write, place):
    write(f"ENVI\nsamples = 6\nlines = 4\nbands = 1\ndata type = 1\nmap info = {{Arbitrary, {place}}}\n", "a.hdr")
    assert pixel_hectares(grid_of(write(VALUES.tobytes(), "a.img")), Window(0, 0, 6, 4)) is None


def test_a_named_local_grid_in_metres_has_hectares(raster):
    grid = grid_of(raster(VALUES, crs='LOCAL_CS["Site grid",UNIT["metre",1]]'))
    assert pixel_hectares(grid, Window(0, 0, 6, 4)) == pytest.approx(0.01)


@given(st.sampled_from([10, 30, 0.05, 0.00027]), st.sampled_from([0, 0.5]), st.integers(0, 40), st.integers(0, 40))
def test_a_crop_has_the_colours_of_its_place_on_the_chessboard(size, shift, column, row):
    grid = Grid(50, 50, Affine(size, 0, (40_001 + shift) * size, 0, -size, (190_000 + shift) * size), None)
    crop = Grid(7, 4, grid.transform * Affine.translation(column, row), None)
    colours = grid.chessboard(grid.whole)
    assert np.diff(colours, axis=0).all() and np.diff(colours, axis=1).all()
    assert np.array_equal(crop.chessboard(crop.whole), colours[row : row + 4, column : column + 7])
    assert np.array_equal(crop.chessboard(crop.whole), grid.chessboard(Window(column, row, 7, 4)))
