import csv
import json
import shutil

import pytest
import rasterio
from rasterio.windows import Window

from orf_engine.cli import main
from orf_engine.errors import OrfError
from orf_engine.jobs import Monitor, Train
from orf_engine.jobs.demo import SAMPLE_DATA
from orf_engine.raster.maps.writing import read_origin

pytestmark = pytest.mark.slow

LABELS = {"labels": SAMPLE_DATA / "training.geojson", "label_field": "class"}
LABELLED_IMAGE = SAMPLE_DATA / "image_2024-03-18.tif"
#: From the site's README. 13 May is overcast.
TRUE_HECTARES = {"04-01": 13.49, "04-15": 15.35, "04-29": 16.76, "05-27": 10.31, "06-10": 11.59, "06-24": 12.55}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "weevil.orf"
    Train(raster=LABELLED_IMAGE, model=path, **LABELS).run()
    return path


@pytest.fixture
def downloads(tmp_path):
    """Copies some dates of the simulated season into one folder."""

    def download(*days):
        (tmp_path / "downloads").mkdir(exist_ok=True)
        for day in days:
            shutil.copy(SAMPLE_DATA / "season" / f"lake_2024-{day}.tif", tmp_path / "downloads")
        return tmp_path / "downloads"

    return download


def hectares(results):
    dates = json.loads((results / "season_report.json").read_text(encoding="utf-8"))["dates"]
    return {entry["date"][5:]: entry["mapped_infested_ha"] for entry in dates if entry["mapped_infested_ha"]}


def test_one_command_follows_the_cloudy_season_from_labels(tmp_path, capsys):
    labels = ["--labels", str(LABELS["labels"]), "--label-field", "class", "--labelled-image", str(LABELLED_IMAGE)]
    where = ["--zones", str(SAMPLE_DATA / "zones.geojson"), "--treatments", str(SAMPLE_DATA / "treatments.csv")]
    assert main(["monitor", str(SAMPLE_DATA / "season"), *labels, *where, "--output", str(tmp_path)]) == 0
    assert hectares(tmp_path) == pytest.approx(TRUE_HECTARES, rel=0.25)
    assert "lake_2024-05-13.tif" in capsys.readouterr().out
    page = (tmp_path / "season_report.html").read_text(encoding="utf-8")
    assert "lake_2024-05-13.tif" in page
    assert "Harvesting" in page
    assert all(
        (tmp_path / f"season_{name}").is_file()
        for name in ("zones.gpkg", "patches.gpkg", "new_patches.gpkg", "change_map.tif")
    )
    with (tmp_path / "season_table.csv").open(encoding="utf-8") as table:
        assert {row["zone"] for row in csv.DictReader(table)} >= {"Inlet", "Middle reach", "Dam wall"}


@pytest.mark.parametrize("from_labels", [False, True])
def test_a_second_run_maps_only_the_new_download(downloads, model, from_labels):
    folder = downloads("04-01", "04-15")
    source = {"labelled_image": LABELLED_IMAGE, **LABELS} if from_labels else {"model": model}
    job = Monitor(folder=folder, output=folder / "results", **source)
    job.run()
    before = {path: path.stat().st_mtime_ns for path in folder.glob("results/maps/*.tif")}
    downloads("04-29")
    result = job.run()
    assert "Mapped 1 image. Kept 2 maps" in result.summary
    assert {path: path.stat().st_mtime_ns for path in before} == before
    assert result.values["left_out"] == 0
    assert list(hectares(folder / "results")) == ["04-01", "04-15", "04-29"]


def test_renaming_a_zone_maps_nothing_again(downloads, model, tmp_path):
    zones = tmp_path / "zones.geojson"
    job = Monitor(folder=downloads("04-01", "04-15"), model=model, zones=zones, output=tmp_path / "results")
    for name in ("Inlet", "River mouth"):
        text = (SAMPLE_DATA / "zones.geojson").read_text(encoding="utf-8")
        zones.write_text(text.replace("Inlet", name), encoding="utf-8")
        summary = job.run().summary
    assert "Kept 2 maps" in summary
    assert "River mouth" in (tmp_path / "results" / "season_table.csv").read_text(encoding="utf-8")


def test_a_broken_download_is_listed_and_the_rest_go_on(downloads, model, tmp_path):
    folder = downloads("04-01", "04-15", "04-29")
    broken = folder / "lake_2024-04-15.tif"
    broken.write_bytes(broken.read_bytes()[:300_000])
    assert Monitor(folder=folder, model=model, output=tmp_path / "results").run().values["left_out"] == 1
    assert list(hectares(tmp_path / "results")) == ["04-01", "04-29"]
    assert broken.name in (tmp_path / "results" / "season_report.html").read_text(encoding="utf-8")


def test_tiles_of_one_day_are_one_date(downloads, model, tmp_path):
    folder = downloads("04-01", "06-24")
    Monitor(folder=folder, model=model, output=tmp_path / "whole").run()
    with rasterio.open(folder / "lake_2024-04-01.tif") as image:
        for name, window in (("west", Window(0, 0, 90, 96)), ("east", Window(60, 0, 90, 96))):
            profile = image.profile | {"width": 90, "transform": image.window_transform(window)}
            with rasterio.open(folder / f"{name}_2024-04-01.tif", "w", **profile) as tile:
                tile.write(image.read(window=window))
                tile.descriptions, tile.scales = image.descriptions, image.scales
    (folder / "lake_2024-04-01.tif").unlink()
    Monitor(folder=folder, model=model, output=tmp_path / "tiled").run()
    assert hectares(tmp_path / "tiled") == pytest.approx(hectares(tmp_path / "whole"), rel=0.05)


def test_one_model_counts_as_one_on_its_own_ground_and_on_other_ground(downloads, model, tmp_path, log):
    folder = downloads("04-01", "04-15")
    with rasterio.open(folder / "lake_2024-04-15.tif", "r+") as image:
        image.write(image.read()[:, ::-1, ::-1])
    Monitor(folder=folder, model=model, output=tmp_path / "results").run(log.progress)
    with_matrix = []
    for path in sorted(tmp_path.glob("results/maps/*.tif")):
        with rasterio.open(path) as made:
            with_matrix.append(read_origin(made).matrix is not None)
    assert with_matrix == [True, False]
    assert not log.says("different models")


def test_a_season_that_is_all_overcast_is_an_error_that_gives_the_reason(downloads, model, tmp_path):
    with pytest.raises(OrfError, match=r"No image could be mapped\. lake_2024-05-13"):
        Monitor(folder=downloads("05-13"), model=model, output=tmp_path / "results").run()
    assert not (tmp_path / "results" / "season_report.html").exists()


def test_cover_fractions_can_be_summed_in_place_of_pixels(downloads, model, tmp_path):
    folder, zones = downloads("04-01", "06-24"), SAMPLE_DATA / "zones.geojson"
    Monitor(folder=folder, model=model, zones=zones, cover=True, output=tmp_path / "results").run()
    assert len(list(tmp_path.glob("results/maps/*_fractions.tif"))) == 2
    assert hectares(tmp_path / "results") == pytest.approx({"04-01": 13.49, "06-24": 12.55}, rel=0.3)
    assert "cover fractions" in (tmp_path / "results" / "season_report.html").read_text(encoding="utf-8")


def test_an_undated_image_is_left_out_until_it_is_given_a_date(downloads, model, tmp_path):
    folder = downloads("04-01", "04-15", "06-24")
    with rasterio.open((folder / "lake_2024-06-24.tif").rename(folder / "ortho.tif"), "r+") as image:
        image.update_tags(**{key: "" for key, value in image.tags().items() if "2024" in value})
    options = {"folder": folder, "model": model, "output": tmp_path / "results"}
    assert "ortho" in Monitor(**options).run().summary
    assert list(hectares(tmp_path / "results")) == ["04-01", "04-15"]
    Monitor(dates=("ortho.tif=2024-06-24",), **options).run()
    assert list(hectares(tmp_path / "results")) == ["04-01", "04-15", "06-24"]


def test_an_image_takes_the_date_that_its_folder_is_renamed_to(downloads, model, tmp_path):
    folder = downloads("04-01", "06-24")
    (flight := folder / "flight").mkdir()
    with rasterio.open((folder / "lake_2024-06-24.tif").rename(flight / "ortho.tif"), "r+") as image:
        image.update_tags(**{key: "" for key, value in image.tags().items() if "2024" in value})
    job = Monitor(folder=folder, model=model, output=tmp_path / "results")
    job.run()
    for day in ("06-23", "06-24"):
        flight = flight.rename(folder / f"2024-{day}")
        job.run()
        assert list(hectares(tmp_path / "results")) == ["04-01", day]
    assert len(list(tmp_path.glob("results/maps/*.tif"))) == 2


def test_a_class_that_the_model_lacks_is_refused_before_any_mapping(downloads, model, tmp_path):
    with pytest.raises(OrfError, match="class 'Salvinia'"):
        Monitor(folder=downloads("04-01"), model=model, infested=("Salvinia",), output=tmp_path / "results").run()
    assert not list(tmp_path.glob("results/maps/*"))


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ({}, "outline as the zones; or a model"),
        ({"model": "m.orf", **LABELS}, "either a model"),
        ({"model": "m.orf", "rename_classes": "A=B"}, "renamed in training"),
        ({"model": "m.orf", "train_on_corrections": True}, "give the labels"),
    ],
)
def test_it_needs_a_model_or_labels_or_an_outline(source, words):
    with pytest.raises(OrfError, match=words):
        Monitor(folder="downloads", output="results", **source)
