import tracemalloc

import numpy as np
import pytest
import rasterio
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st
from rasterio import warp
from rasterio.control import GroundControlPoint
from rasterio.features import rasterize
from rasterio.windows import Window

from orf_engine import OrfError
from orf_engine.geo.features import Features
from orf_engine.geo.grid import Grid
from orf_engine.geo.rasterize import burn
from orf_engine.options.inputs import ImageLabels
from orf_engine.raster.maps.labels import layer_pixels
from orf_engine.raster.maps.writing import create_class_map
from orf_engine.raster.pixels import sampling
from orf_engine.raster.pixels.cube import Cube
from orf_engine.raster.pixels.sampling import read_pixels, sample_labels
from orf_engine.runtime.progress import SILENT
from orf_engine.spectra.classes import Classes

CRS = "EPSG:32633"
PLACE = Affine(10, 0, 400_000, 0, -10, 5_800_000)
BARE = {"crs": None, "transform": None}
#: Two bands, which hold each pixel's row and column from 1. A pixel of zeros would be fill.
IMAGE = np.indices((10, 12), np.float32) + 1


def ring(corners, place=PLACE):
    return [place * corner for corner in (*corners, corners[0])]


def box(left, top, right, bottom, place=PLACE):
    return {
        "type": "Polygon",
        "coordinates": [ring([(left, top), (right, top), (right, bottom), (left, bottom)], place)],
    }


def point(column, row, place=PLACE):
    return {"type": "Point", "coordinates": place * (column, row)}


def layer(geometries, labels=None, crs=CRS, **fields):
    return Features(geometries, {"class": labels or ["a"] * len(geometries), **fields}, crs, "plots")


def places(spectra):
    return [tuple(pixel) for pixel in (spectra.values.astype(int) - 1).tolist()]


@pytest.fixture
def sample(raster, log):
    def sample(labels=None, image=None, **options):
        with Cube(image or raster(IMAGE)) as cube:
            return sample_labels(cube, ImageLabels(labels=labels, **options), log.progress)

    return sample


@given(seed=st.integers(0, 10**6), turn=st.sampled_from([0, 30]))
def test_any_polygon_covers_the_pixels_that_gdal_burns(seed, turn):
    random = np.random.default_rng(seed)
    grid = Grid(30, 20, PLACE * Affine.rotation(turn), None)
    rings = [ring(random.uniform(-10, 40, (7, 2)).tolist(), grid.transform) for _ in range(3)]
    shapes = [{"type": "Polygon", "coordinates": part} for part in (rings[:2], rings[2:])]
    expected = rasterize(zip(shapes, (0, 1), strict=True), (20, 30), -1, transform=grid.transform, dtype="int32")
    np.testing.assert_array_equal(burn(layer(shapes), grid, Window(3, 5, 20, 11)), expected[5:16, 3:23])


def test_pixels_come_in_row_order_with_their_polygon_as_group(sample):
    spectra = sample(layer([box(5, 1, 6, 3), box(0, 0, 2, 2)], ["b", "a"], site=["north", None]))
    assert places(spectra) == [(0, 0), (0, 1), (1, 0), (1, 1), (1, 5), (2, 5)]
    assert spectra.labels.tolist() == list("aaaabb")
    assert spectra.groups.tolist() == [2, 2, 2, 2, 1, 1]
    assert spectra.attributes["site"].tolist() == [""] * 4 + ["north"] * 2
    assert spectra.coordinates[0].tolist() == [400_005, 5_799_995]


def test_group_field(sample):
    spectra = sample(layer([point(0, 0), point(1, 0), point(2, 0)], pot=[7, 8, 7]), group_field="pot")
    assert spectra.groups.tolist() == [7, 8, 7]
    assert sample(layer([point(0, 0), point(1, 0)])).groups is None


def test_any_class_value_works_and_unlabelled_features_are_counted(sample, log):
    points = [point(column, 0) for column in range(5)]
    assert sample(layer(points, [0, -4, None, 10**12, 0])).labels.tolist() == [0, -4, 10**12, 0]
    assert log.says("1 feature without a class")
    assert sample(layer(points, ["Forêt", "forêt ", "Forêt", " ", None])).labels.tolist() == ["Forêt"] * 3


@pytest.mark.parametrize("crs", ["EPSG:4326", "EPSG:3857", "EPSG:25832"])
def test_labels_in_another_crs_are_reprojected(sample, crs):
    shapes = warp.transform_geom(CRS, crs, [box(1, 1, 3, 2), point(7.5, 8.5)])
    assert places(sample(layer(shapes, crs=crs))) == [(1, 1), (1, 2), (8, 7)]


def test_a_feature_that_cannot_be_reprojected_is_outside(sample, log):
    shapes = [warp.transform_geom(CRS, "EPSG:4326", point(7.5, 8.5)), {"type": "Point", "coordinates": (13, 999)}, None]
    assert places(sample(layer(shapes, crs="EPSG:4326"))) == [(8, 7)]
    assert log.says("2 features outside")


@pytest.mark.parametrize("crs", [None, "EPSG:4326", 'LOCAL_CS["Undefined Cartesian SRS",UNIT["metre",1]]'])
def test_labels_without_a_true_crs_are_in_that_of_the_image(sample, crs):
    assert places(sample(layer([point(7.5, 8.5)], crs=crs))) == [(8, 7)]


@pytest.mark.parametrize(
    ("geometry", "expected"),
    [
        (box(3.6, 4.6, 3.9, 4.9), [(4, 3)]),
        (box(3.9, 4.1, 4.4, 4.4), [(4, 4)]),
        (
            {
                "type": "MultiPolygon",
                "coordinates": [box(0, 0, 1, 1)["coordinates"], box(5.1, 5.1, 5.2, 5.2)["coordinates"]],
            },
            [(0, 0), (5, 5)],
        ),
        (
            {"type": "Polygon", "coordinates": [ring([(0, 0), (4, 2), (4, 0), (0, 2)])]},
            [(0, 0), (0, 3), (1, 0), (1, 3)],
        ),
        ({"type": "Polygon", "coordinates": [[PLACE * (2.5, 2.5)] * 2]}, [(2, 2)]),
        ({"type": "MultiPoint", "coordinates": [PLACE * (1.2, 1.2), PLACE * (1.7, 1.7), PLACE * (-1, 0)]}, [(1, 1)]),
        ({"type": "LineString", "coordinates": [PLACE * (-1e7, 3.5), PLACE * (2.5, 3.5)]}, [(3, 0), (3, 1), (3, 2)]),
        ({"type": "GeometryCollection", "geometries": [point(1, 1), box(10, 9, 50, 50)]}, [(1, 1), (9, 10), (9, 11)]),
    ],
    ids=["tiny", "tiny astride", "multipart", "bow tie", "collapsed", "multipoint", "line", "collection"],
)
def test_awkward_geometries_are_used(sample, geometry, expected):
    assert places(sample(layer([geometry]))) == expected


def test_pixels_of_two_classes_are_left_out_and_counted(sample, log):
    spectra = sample(layer([box(0, 0, 3, 1), box(1, 0, 4, 1)], ["a", "b"]))
    assert places(spectra) == [(0, 0), (0, 3)]
    assert log.says("2 pixels left out where features of different classes overlap")


def test_neighbours_do_not_overlap_on_an_edge_through_pixel_centres(sample, log):
    assert len(sample(layer([box(0, 0, 2.5, 2.5), box(2.5, 0, 5, 2.5), box(0, 2.5, 5, 5)], list("abc")))) == 25
    assert not log


def test_overlapping_polygons_of_one_class_are_one_group(sample):
    spectra = sample(layer([box(0, 0, 2, 1), box(3, 0, 5, 1), box(1, 0, 4, 1), box(6, 0, 7, 1)]))
    assert places(spectra) == [(0, column) for column in (0, 1, 2, 3, 4, 6)]
    assert spectra.groups.tolist() == [1, 1, 1, 1, 1, 2]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (layer([box(50, 50, 60, 60)]), "miss the image"),
        (layer([box(0, 0, 2, 2)] * 2, ["a", "b"]), "different classes overlap"),
        (layer([point(0, 0)], [None]), "no features with a value"),
        (layer([]), "no features with a value"),
        (layer([None]), "no points or polygons"),
        (Features([point(0, 0)], {"id": [1]}, CRS), "Choose the class field"),
        (layer([point(0, 0)], label=["b"]), "Say which"),
    ],
)
def test_useless_labels_are_refused_with_the_cause(sample, labels, message):
    with pytest.raises(OrfError, match=message):
        sample(labels)


def test_labels_on_no_data_are_left_out(sample, raster, log):
    image = raster(np.where(IMAGE[1] < 3, np.float32(-1), IMAGE), "holes.tif", nodata=-1)
    assert places(sample(layer([box(0, 0, 1, 1), box(1, 0, 3, 1)], ["a", "b"]), image)) == [(0, 2)]
    assert log.says("2 labelled pixels on no-data") and log.says("are left of: a")
    with pytest.raises(OrfError, match="is no-data"):
        sample(layer([point(0, 0)]), image)


@pytest.mark.parametrize("place", [Affine.scale(1, -1), Affine.identity()], ids=["as QGIS draws", "as GDAL counts"])
def test_labels_on_an_image_without_georeferencing(sample, raster, place):
    labels = layer([box(2, 1, 4, 2, place), point(7.5, 8.5, place)], crs="EPSG:4326")
    assert places(sample(labels, raster(IMAGE, "bare.tif", **BARE))) == [(1, 2), (1, 3), (8, 7)]


@pytest.mark.parametrize(("crs", "west"), [("EPSG:4326", 5), (None, 100)])  # 5 degrees would pass for a column
def test_labels_on_an_image_that_control_points_place(sample, raster, crs, west):
    place = Affine(0.01, 0.002, west, 0.002, -0.01, 7)
    points = [GroundControlPoint(row, column, *place * (column, row)) for row in (0, 10) for column in (0, 12)]
    image = raster(IMAGE, transform=None, gcps=points, crs=crs or rasterio.crs.CRS())
    assert places(sample(layer([box(2, 1, 4, 2, place)], crs=crs), image)) == [(1, 2), (1, 3)]
    assert places(sample(layer([box(2, 1, 4, 2, Affine.identity())], crs=None), image)) == [(1, 2), (1, 3)]


def test_a_huge_polygon_is_thinned_in_little_memory_and_small_ones_stay_whole(log):
    grid = Grid(60_000, 60_000, PLACE, None)
    labels = layer([box(0, 10, 60_000, 60_000), box(0, 0, 5, 5)], ["water", "weed"])
    tracemalloc.start()
    found = layer_pixels(labels, grid, None, None, 10_000, log.progress)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (len(np.unique(found.pixels)), np.sum(found.labels == "weed")) == (10_000, 25)
    quarters = np.histogram2d(*np.divmod(found.pixels, 60_000), bins=2)[0]
    assert quarters.min() > 2300
    assert peak < 50e6
    assert log.says("thinned evenly to 10,000")


@pytest.mark.parametrize("block", [(16, 16), (1, 700), (512, 512)])
def test_only_blocks_with_pixels_are_read(block):
    image, touched = np.indices((600, 700)), set()
    rows, columns = np.random.default_rng(0).integers(0, 600, (2, 200))

    def read(window):
        part = image[(slice(None), *window.toslices())]
        touched.update(np.unique(part[0] // block[0] * 1000 + part[1] // block[1]).tolist())
        return part

    values = read_pixels(read, Grid(700, 600, PLACE, None), rows, columns, block, SILENT)
    np.testing.assert_array_equal(values.T, [rows, columns])
    assert touched == set(rows // block[0] * 1000 + columns // block[1])


CODES = np.zeros((10, 12), np.uint8)
CODES[2, 3], CODES[5, 1] = 4, 9


def test_zero_is_unlabelled_unless_it_is_declared_a_class(sample, raster, write):
    plain = raster(CODES, "plain.tif")
    spectra = sample(label_raster=plain)
    assert (places(spectra), spectra.labels.tolist(), spectra.groups) == ([(2, 3), (5, 1)], [4, 9], None)
    assert len(sample(label_raster=plain, zero_is_class=True)) == 120
    assert set(sample(label_raster=raster(CODES, "tagged.tif", nodata=9)).labels) == {0, 4}
    for name, count in (("Water", 120), ("Unclassified", 2)):
        names = f"<CategoryNames><Category>{name}</Category></CategoryNames>"
        write(f'<PAMDataset><PAMRasterBand band="1">{names}</PAMRasterBand></PAMDataset>', "plain.tif.aux.xml")
        assert len(sample(label_raster=plain)) == count


def test_a_label_raster_brings_its_names_codes_and_colours(sample, raster, tmp_path):
    classes = Classes(("reed", "alder"), (4, 9), ("#112233", "#445566"))
    with Cube(raster(IMAGE)) as cube, create_class_map(tmp_path / "map.tif", cube.grid, classes) as dataset:
        dataset.write(np.where(CODES, CODES, dataset.nodata).astype(dataset.dtypes[0]), 1)
    spectra = sample(label_raster=tmp_path / "map.tif")
    assert spectra.labels.tolist() == ["reed", "alder"]
    assert (spectra.codes, spectra.colours["alder"]) == ({"reed": 4, "alder": 9}, "#445566")


@pytest.mark.parametrize("kind", ["uint8", "int32", "uint32", "float32"])
@pytest.mark.parametrize("crs", [CRS, None])
def test_a_label_raster_on_another_grid_is_aligned(sample, raster, kind, crs):
    coarse = raster(np.array([[0, 200]], kind), "c.tif", crs=crs, transform=PLACE * Affine(2, 0, 4, 0, 1, 3))
    spectra = sample(label_raster=coarse, zero_is_class=True)
    assert (places(spectra), spectra.labels.tolist()) == ([(3, 4), (3, 5), (3, 6), (3, 7)], [0, 0, 200, 200])


def test_a_label_raster_in_another_crs_is_aligned(sample, raster):
    (x,), (y,) = warp.transform(CRS, "EPSG:4326", [400_075], [5_799_915])
    spot = raster(np.uint8([[3]]), "c.tif", crs="EPSG:4326", transform=Affine(1e-4, 0, x - 5e-5, 0, -1e-4, y + 5e-5))
    assert places(sample(label_raster=spot)) == [(8, 7)]


def test_label_rasters_on_an_image_without_georeferencing(sample, raster):
    image = raster(IMAGE, "bare.tif", **BARE)
    assert places(sample(None, image, label_raster=raster(CODES, "same.tif", **BARE))) == [(2, 3), (5, 1)]
    from_qgis = raster(CODES[2:], "drawn.tif", crs=None, transform=Affine(1, 0, 0, 0, -1, -2))
    assert places(sample(None, image, label_raster=from_qgis)) == [(2, 3), (5, 1)]
    with pytest.raises(OrfError, match="cannot be aligned"):
        sample(None, image, label_raster=raster(CODES[2:], "other.tif", **BARE))


def test_a_large_label_raster_keeps_its_rare_class(sample, raster, monkeypatch):
    monkeypatch.setattr(sampling, "MAX_PIXELS", 20)
    monkeypatch.setattr("orf_engine.geo.grid.STRIP_PIXELS", 30)
    spectra = sample(label_raster=raster(CODES + 1, "full.tif"))
    assert places(spectra) == sorted(set(places(spectra)))
    assert spectra.labels.tolist() == [CODES[place] + 1 for place in places(spectra)]
    assert sorted(spectra.labels) == [1] * 18 + [5, 10]


@pytest.mark.parametrize(
    ("values", "message"),
    [(CODES * 0, "no labelled pixels"), (CODES / 8, "not class codes"), (IMAGE, "has 2 bands")],
)
def test_useless_label_rasters_are_refused(sample, raster, values, message):
    with pytest.raises(OrfError, match=message):
        sample(label_raster=raster(values, "bad.tif"))
