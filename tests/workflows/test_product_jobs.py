"""The jobs on products as they are delivered."""

import csv
import shutil

import numpy as np
import pytest
import rasterio
import rasterio.shutil

from orf_engine import OrfError
from orf_engine.cli import main
from orf_engine.geo.features import Features
from orf_engine.jobs import AddNoise, AddProduct, Assess, BatchClassify, Classify, CollectSpectra, Train
from orf_engine.raster.maps.writing import read_origin
from orf_engine.raster.pixels.composite import layer_channels
from orf_engine.raster.pixels.cube import Cube
from tools.simulated_products import LEFT, TOP, WRITERS, Scene, sentinel2, write_raster

pytestmark = pytest.mark.slow

SCENE = Scene(noise=0.002)
RIGHT = np.where(SCENE.fill | SCENE.cloud, 255, SCENE.classes + 1)


def read(path):
    with rasterio.open(path) as dataset:
        return dataset.read(1)


def columns(left, right):
    ring = [(LEFT + 10 * x, TOP - 10 * y) for x, y in ((left, 0), (right, 0), (right, 36), (left, 36), (left, 0))]
    return {"type": "Polygon", "coordinates": [ring]}


@pytest.fixture(scope="module")
def trained_product(tmp_path_factory):
    """A zipped Sentinel-2 product, its labels, and a model trained on it."""
    folder = tmp_path_factory.mktemp("site")
    shutil.make_archive(folder / "s2", "zip", sentinel2(folder / "new", SCENE).main.parents[1])
    write_raster(folder / "labels.tif", SCENE.classes + 1, 10)
    Train(raster=folder / "s2.zip", label_raster=folder / "labels.tif", model=folder / "m.orf", trees=10, folds=0).run()
    return folder


@pytest.fixture
def classify(trained_product, tmp_path):
    def classify(image=trained_product / "s2.zip", **options):
        job = Classify(
            raster=image, model=trained_product / "m.orf", output=tmp_path / "map.tif", unknown=False, **options
        )
        return job.run().summary, read(job.output)

    return classify


def test_clouds_are_not_learnt_mapped_or_counted_unless_the_user_says_so(trained_product, classify, tmp_path):
    summary, codes = classify()
    assert np.array_equal(codes, RIGHT)
    assert summary.startswith("Mapped 12.6 ha") and "Not seen, for cloud, shadow or snow: 1.80 ha." in summary
    with rasterio.open(tmp_path / "map.tif") as result:
        assert (read_origin(result).sensor, read_origin(result).date) == ("Sentinel-2", "2024-03-18")
    assert np.array_equal(classify(provider_mask=False)[1], np.where(SCENE.fill, 255, SCENE.classes + 1))
    CollectSpectra(
        raster=trained_product / "new", label_raster=trained_product / "labels.tif", output=tmp_path / "a.csv"
    ).run()
    assert len((tmp_path / "a.csv").read_text().splitlines()) == 1 + np.sum(RIGHT != 255)


def test_an_assessment_says_what_the_cloud_mask_hid(trained_product, classify, tmp_path, log):
    classify(sentinel2(tmp_path, Scene(42, 48, noise=0.002)).main)
    Assess(map=tmp_path / "map.tif", reference_raster=trained_product / "labels.tif", report=tmp_path / "a.html").run(
        log.progress
    )
    assert log.says("does not see the 2.16 ha under the cloud mask")


def test_a_season_across_the_change_of_baseline_does_not_jump(classify, tmp_path):
    older = sentinel2(tmp_path, SCENE, baseline="03.01").main
    older.write_text(older.read_text().replace("2202.4", "2185.7").replace("782.8", "779.7"))  # Sentinel-2B's
    assert np.array_equal(classify(older, adapt=False)[1], RIGHT)


def test_the_users_masks_count_on_their_dates(classify, tmp_path):
    dates = {"Date": ["18.03.2024", "28.03.2024", None]}
    clouds = Features([columns(0, 6), columns(6, 12), columns(12, 18)], dates, None)
    rasters = [
        write_raster(tmp_path / f"cloud_{date}.tif", (np.indices((36, 48))[1] == column).astype("uint8"), 10)
        for date, column in (("20240318", 30), ("20240328", 31))
    ]
    summary, codes = classify(cloud_polygons=clouds, cloud_rasters=rasters, provider_mask=False)
    assert np.flatnonzero(codes[-1] == 255).tolist() == [*range(6), *range(12, 18), 30] and "Not seen" in summary
    with pytest.raises(OrfError, match="all masked as cloud"):
        classify(mask=Features([columns(42, 48)], {}, None))


def test_a_batch_maps_each_download_once_and_names_a_broken_one(trained_product, tmp_path):
    downloads = shutil.copytree(trained_product / "new", tmp_path / "downloads")
    shutil.copy(trained_product / "s2.zip", downloads)
    next(sentinel2(downloads, SCENE, baseline="03.01").main.parent.rglob("*B05*")).unlink()
    result = BatchClassify(
        folder=downloads, model=trained_product / "m.orf", output=tmp_path / "maps", unknown=False
    ).run()
    (made,) = result.values["maps"]
    assert made.endswith("T33UUU_20240318T140000_map.tif") and np.array_equal(read(made), RIGHT)
    with open(result.values["table"], encoding="utf-8-sig") as file:
        broken, *rows = csv.DictReader(file)
    assert "B05_20m.jp2 is missing" in broken["problem"]
    assert [(row["class"], row["area_ha"]) for row in rows] == [("1", "6.12"), ("2", "6.48"), ("Not seen", "1.8")]


def test_an_order_of_archives_is_mapped_and_shown(trained_product, tmp_path):
    (tmp_path / "order").mkdir()
    shutil.copy(trained_product / "s2.zip", tmp_path / "order")
    order = shutil.make_archive(tmp_path / "a", "gztar", tmp_path / "order")
    (view,) = AddProduct(product=order, output=tmp_path / "views").run().layers
    job = BatchClassify(rasters=[order, view], model=trained_product / "m.orf", output=tmp_path / "maps", unknown=False)
    assert [np.array_equal(read(made), RIGHT) for made in job.run().values["maps"]] == [True, True]
    assert read(view).any()  # It does not point to what was unpacked for a while.


def test_the_command_line_trains_on_a_folder_and_asks_for_its_labels(trained_product, tmp_path, capsys):
    command = [
        "train",
        str(trained_product / "new"),
        "--model",
        str(tmp_path / "m.orf"),
        "--trees",
        "5",
        "--folds",
        "0",
    ]
    assert main([*command, "--labels", str(trained_product / "labels.tif")]) == 0
    assert main(command) == 1 and "is an image. It needs labels" in capsys.readouterr().err


def test_no_output_replaces_a_file_of_the_product(tmp_path):
    written = WRITERS["Landsat 9"](tmp_path, SCENE)
    with pytest.raises(OrfError, match="one of the inputs"):
        AddNoise(raster=written.main, output_raster=next(tmp_path.glob("*QA_PIXEL.TIF"))).run()
    AddNoise(spectra=written.main, output_raster=tmp_path / "noisy.tif").run()
    assert abs(Cube(tmp_path / "noisy.tif").sample().values.mean() - Cube(written.main).sample().values.mean()) < 0.01


@pytest.mark.parametrize("kind", ["Sentinel-2 L2A", "Landsat 9", "EnMAP", "EMIT", "band files"])
@pytest.mark.parametrize("packed", [None, "zip"])
def test_a_view_shows_the_product_and_stands_for_it(tmp_path, kind, packed):
    written = WRITERS[kind](tmp_path / "product", Scene(bands=60))
    source = shutil.make_archive(tmp_path / "a", packed, tmp_path / "product") if packed else written.main
    for _ in range(2):
        (view,) = AddProduct(product=source, output=tmp_path / "views").run().layers
    assert len(list((tmp_path / "views").glob("*.vrt"))) == 1
    with Cube(view) as cube, rasterio.open(view) as drawn:
        assert (cube.sensor, len(cube.bands), cube.has_cloud_mask) == (written.sensor, len(written.wavelengths), True)
        band = layer_channels(view, "Colour infrared")[0].band
        nm = float(drawn.tags(band)["wavelength"])
        shown = drawn.read(band) * drawn.scales[band - 1] + drawn.offsets[band - 1]
        assert abs(nm - 850) < 25 and np.allclose(shown[6:], Scene().band(nm)[6:], atol=1e-4)
    rasterio.shutil.copy(view, tmp_path / "copy.tif")
    assert not Cube(tmp_path / "copy.tif").has_cloud_mask
