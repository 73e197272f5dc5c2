"""The ways in which a season's labels find the images that they train on."""

import json

import numpy as np
import pytest
import rasterio
import rasterio.shutil
from affine import Affine
from rasterio.vrt import WarpedVRT
from rasterio.windows import Window

from orf_engine.errors import OrfError
from orf_engine.files.vectors import read_features
from orf_engine.jobs import Monitor
from orf_engine.preview.training_set import TrainingSet, TrainingSetOptions
from orf_engine.raster.pixels.cube import Cube
from orf_engine.runtime.progress import SILENT
from tests.support.drifting import HECTARES, MATS, drifting_lake

pytestmark = pytest.mark.slow


@pytest.fixture
def lake(tmp_path):
    return drifting_lake(tmp_path)


def hectares(lake, **options):
    results = lake.folder / "results"
    Monitor(folder=lake.folder / "images", zones=lake.zones, output=results, **options).run()
    dates = json.loads((results / "season_report.json").read_text(encoding="utf-8"))["dates"]
    return {entry["date"]: entry["mapped_infested_ha"] for entry in dates}


def cut_into_tiles(image, columns):
    """Replace an image by the two tiles that meet after so many columns."""
    with rasterio.open(image) as whole:
        for name, window in {"west": Window(0, 0, columns, 40), "east": Window(columns, 0, 40 - columns, 40)}.items():
            place = {"width": window.width, "transform": whole.transform * Affine.translation(window.col_off, 0)}
            with rasterio.open(image.with_name(f"{name}_{image.name}"), "w", **whole.meta | place) as tile:
                tile.write(whole.read(window=window))
                for band in whole.indexes:
                    tile.update_tags(band, **whole.tags(band))
    image.unlink()


@pytest.mark.parametrize("columns", [20, 5, 38], ids=["a class on each", "through plots", "one without labels"])
def test_labels_train_on_the_tiles_that_they_lie_on(lake, columns):
    for image in lake.images:
        cut_into_tiles(image, columns)
    assert hectares(lake, labels=lake.labels) == pytest.approx(HECTARES, abs=0.05)


def test_images_without_a_date_are_dated_by_the_user(lake):
    names = ("ortho.tif", "Flight B.tif", "final.tif")
    for image, name in zip(lake.images, names, strict=True):
        image.rename(image.with_name(name))
    dates = ["ortho.tif=2024-05-01", "flight b = 1 June 2024", "images/final.tif=2024-07-01"]
    assert hectares(lake, labels=lake.labels, dates=dates) == pytest.approx(HECTARES, abs=0.05)


def test_a_label_raster_trains_on_the_image_that_is_named(lake):
    first, last = MATS["2024-06-01"]
    codes = np.full((1, 40, 40), 2, np.uint8)
    codes[:, :, first:last] = 1
    labels = lake.folder / "labels.tif"
    with rasterio.open(lake.images[1]) as image:
        profile = image.meta | {"count": 1, "dtype": "uint8"}
    with rasterio.open(labels, "w", **profile) as dataset:
        dataset.write(codes)
    options = {"labels": labels, "rename_classes": "1=Infested, 2=Water"}
    with pytest.raises(OrfError, match="which image the label raster is of"):
        hectares(lake, **options)
    assert hectares(lake, labelled_image=lake.images[1], **options) == pytest.approx(HECTARES, abs=0.05)


def test_the_preview_reads_each_label_on_the_image_of_its_date(lake):
    options = TrainingSetOptions(raster=lake.images[0], labels=read_features(lake.labels), label_field="class")
    with Cube(lake.images[0]) as cube:
        learnt = TrainingSet.of(options, cube, SILENT, [str(lake.folder / "images")])
    assert learnt.classes.names == ("Infested", "Water")
    assert learnt.counts.tolist() == [240, 240]
    assert learnt.means[:, -1] == pytest.approx([0.45, 0.02], abs=0.002)
    assert learnt.places.shape == (2, 240)


@pytest.mark.parametrize("warped", [slice(None), slice(1, 2)], ids=["every date", "one date"])
def test_labels_and_hectares_hold_on_images_in_degrees(lake, warped):
    for image in lake.images[warped]:
        with rasterio.open(image) as source, WarpedVRT(source, crs="EPSG:4326", nodata=np.nan) as in_degrees:
            rasterio.shutil.copy(in_degrees, lake.folder / "warped.tif")
        (lake.folder / "warped.tif").replace(image)
    assert hectares(lake, labels=lake.labels) == pytest.approx(HECTARES, abs=0.2)
