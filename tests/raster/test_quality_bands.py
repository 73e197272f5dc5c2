"""Quality layers are masks and never features."""

import json

import numpy as np
import pytest
import rasterio
from affine import Affine
from rasterio.windows import Window

from orf_engine.options.inputs import ImageOptions
from orf_engine.raster.pixels.cube import Cube
from orf_engine.runtime.progress import Progress
from tools.simulated_products import Lake

WHOLE = Window(0, 0, 24, 18)
CLOUD = np.indices((18, 24))[0] < 3
BROWSER = "2024-03-18-00_00_2024-03-18-23_59_Sentinel-2_L2A_{}_(Raw).tiff"


def hidden(cube):
    return np.isnan(cube.read(WHOLE)).any(axis=0)


@pytest.mark.parametrize(
    ("layer", "clear", "cloud"),
    [
        ("SCL", 6, 9),
        ("scl", 4, 3),
        ("SCL_20m", 5, 10),
        ("QA60", 0, 1024),
        ("qa60", 0, 2048),
        ("QA_PIXEL", 21952, 22280),
        ("Fmask", 96, 66),
        ("fmask", 1, 4),
        ("MSK_CLASSI_OPAQUE", 0, 1),
    ],
)
@pytest.mark.parametrize("names", [("B2", "B3", "B8A"), ("first", "second", "NDVI"), ("490 nm", "560 nm", "865 nm")])
@pytest.mark.parametrize(("dtype", "divisor"), [("uint16", 1), ("float32", 1), ("float32", 10000)])
def test_a_quality_band_hides_its_clouds_whatever_else_the_stack_holds(
    export, layer, clear, cloud, names, dtype, divisor
):
    bands = dict(zip(names, Lake().bands("B2 B3 B8A", 10000 / divisor).values(), strict=True))
    image = export({layer: np.where(CLOUD, cloud, clear) / divisor, **bands}, dtype=dtype)
    with Cube(image) as cube:
        assert len(cube.bands) == 3 and np.array_equal(hidden(cube), CLOUD)
        assert np.array_equal(cube.clouded(WHOLE), CLOUD) and not cube.mask_warnings
    with Cube(image, ImageOptions(provider_mask=False)) as cube:
        assert len(cube.bands) == 3 and not hidden(cube).any()


def test_a_quality_file_among_files_of_any_name_is_no_feature(raster, tmp_path):
    for name, band in {"first": Lake().band(500), "second": Lake().band(800), "lake scl": 4.0 + 5 * CLOUD}.items():
        raster(band, f"{name}.tif")
    with Cube(tmp_path) as cube:
        assert cube.bands.names == ("first", "second") and np.array_equal(hidden(cube), CLOUD)


def test_layers_that_come_along_with_the_bands_are_no_features(export):
    along = dict.fromkeys(["AOT", "WVP", "TCI_R", "MSK_CLDPRB", "QA10", "QA20"], 7.0 * CLOUD + 1)
    with Cube(export(Lake().bands("B02 B06 B08 B11") | along | {"SCL": np.where(CLOUD, 3, 4)})) as cube:
        assert cube.bands.names == ("B02", "B06", "B08", "B11") and cube.sensor == "Sentinel-2"


@pytest.mark.parametrize(
    ("kind", "bands", "last"), [("S30", "B02 B04 B8A B11", 1613.7), ("L30", "B02 B04 B05 B07 B09 B10 B11", 2200.7)]
)
def test_hls_has_its_sensors_bands_and_its_fmask(raster, tmp_path, kind, bands, last):
    name = f"HLS.{kind}.T36JTM.2024071T074701.v2.0.{{}}.tif"
    for band, values in Lake().bands(bands, 10000).items():
        raster(values.astype("int16"), name.format(band), nodata=-9999)
    raster(np.where(CLOUD, 66, 96).astype("uint8"), name.format("Fmask"), nodata=255)
    raster(np.full(CLOUD.shape, 3000, "uint16"), name.format("SZA"))
    with Cube(tmp_path) as cube:
        assert (len(cube.bands), cube.bands.wavelengths[-1], cube.date) == (4, last, "2024-03-11")
        assert np.array_equal(hidden(cube), CLOUD)


@pytest.mark.parametrize(("dtype", "gain"), [("float32", 1), ("uint16", 65535)])
def test_a_browsers_unnamed_data_mask_is_transparency(raster, tmp_path, dtype, gain):
    for name, band in Lake().bands("B02 B03 B08", gain).items():
        raster(np.array([band, ~CLOUD]).astype(dtype), BROWSER.format(name))
    with Cube(tmp_path) as cube:
        assert len(cube.bands) == 3 and np.array_equal(hidden(cube), CLOUD) and not cube.clouded(WHOLE).any()


def test_a_scene_classification_that_a_browser_has_saturated_is_no_mask(raster, tmp_path):
    for name, band in (Lake().bands("B02 B08", 65535) | {"SCL": np.full(CLOUD.shape, 65535)}).items():
        raster(band.astype("uint16"), BROWSER.format(name))
    assert "without a cloud mask" in Cube(tmp_path).mask_warnings[0]


@pytest.mark.parametrize(("day", "is_hidden"), [("20240318", True), ("20230318", False)])
def test_planets_haze_is_hidden_since_it_has_one_class(raster, export, day, is_hidden):
    udm2 = np.zeros((8, *CLOUD.shape), "uint8")
    udm2[0], udm2[3] = ~CLOUD, CLOUD
    raster(udm2, f"{day}_093012_45_24a8_3B_udm2.tif")
    bands = Lake().bands("B2 B3 B4 B8", 10000)
    scene = export(bands, f"{day}_093012_45_24a8_3B_AnalyticMS_SR.tif", "uint16")
    assert np.array_equal(hidden(Cube(scene)), CLOUD & is_hidden)
    stack = export(bands | dict(zip(("clear", "snow", "shadow", "haze_light"), udm2, strict=False)), "stack.tif")
    with rasterio.open(stack, "r+") as dataset:
        dataset.update_tags(acquisition_date=day)
    assert len(Cube(stack).bands) == 4 and np.array_equal(hidden(Cube(stack)), CLOUD & is_hidden)


@pytest.mark.parametrize(("layer", "warned"), [({}, True), ({"SCL": np.full(CLOUD.shape, 4)}, False)])
def test_a_satellite_image_without_a_mask_says_so_in_the_log_and_report(
    export, train, classes_in, tmp_path, layer, warned
):
    image, warnings = export(Lake().bands("B2 B3 B4 B8A") | layer), []
    classes_in(image, train(image), Progress(warn=warnings.append), report=tmp_path / "map.html")
    assert sum("without a cloud mask" in warning for warning in warnings) == warned
    assert ("without a cloud mask" in (tmp_path / "map.html").read_text(encoding="utf-8")) == warned
    assert json.loads((tmp_path / "map.json").read_text(encoding="utf-8"))["cloud_mask"] != warned


def test_a_drones_mosaic_needs_no_mask(export):
    bands = dict(zip(("green", "red", "red edge", "nir"), Lake().bands("B3 B4 B6 B8").values(), strict=True))
    assert not Cube(export(bands), ImageOptions(sensor="Parrot Sequoia")).mask_warnings


@pytest.mark.parametrize(("left", "columns"), [(0, 4), (-20, 5), (40, 4), (-50, 5)])
def test_coarse_bands_that_a_clip_has_cut_elsewhere_keep_their_place(raster, tmp_path, left, columns):
    raster(np.ones((18, 26), "uint16"), "clip_B02.tif")
    coarse = np.tile(np.arange(columns, dtype="uint16") + 5, (3, 1))
    raster(coarse, "clip_B09.tif", transform=Affine(60, 0, 400_000 + left, 0, -60, 5_800_000))
    under_centres = ((np.arange(26) * 10 + 5 - left) // 60).clip(0, columns - 1) + 5
    with Cube(tmp_path) as cube:
        assert cube.read(Window(0, 0, 26, 18))[1, -1].tolist() == under_centres.tolist()
        assert cube.read(Window(25, 17, 1, 1))[1].item() == under_centres[-1]
        assert cube.stored(Window(0, 0, 26, 18), cube.indexes, None, (2, 2)).values().shape == (2, 4)
