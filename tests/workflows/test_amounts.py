"""Amounts, from simulated labels to tables, rasters and a season."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
import rasterio

import orf_engine
from orf_engine.cli import main
from orf_engine.errors import OrfError
from orf_engine.geo.features import Features
from orf_engine.jobs import Classify, Monitor, PredictSpectra, Train
from orf_engine.jobs.demo import SAMPLE_DATA
from orf_engine.model.amount_training import train_amount
from orf_engine.model.model import Recipe
from orf_engine.model.storage import load_model
from orf_engine.readers.csv_writer import write_spectra
from orf_engine.spectra.core import Bands, Spectra
from tools.simulated_amounts import WAVELENGTHS, disease_scores, leaves

AT = WAVELENGTHS[::6]
SIDE = 40
#: The western three quarters of an image are mats, whose damage grows from north to south. The rest is water.
IS_MAT = np.broadcast_to(np.arange(SIDE) < 30, (SIDE, SIDE))
DAMAGE = np.broadcast_to(np.linspace(10, 60, SIDE)[:, None], (SIDE, SIDE))


def library(path, kind="linear", seed=0, count=150, labels=None):
    data = disease_scores(kind, seed, count)
    labels = data.scores.astype(str) if labels is None else labels(data.scores)
    write_spectra(path, Spectra(data.values[:, ::6], Bands.at(AT), np.array(labels), data.groups))
    return path


def rows_of(path):
    with open(path, encoding="utf-8") as file:
        return list(csv.DictReader(file))


def bands_of(path):
    with rasterio.open(path) as dataset:
        return dataset.read()


def box(top, bottom, right=SIDE):
    corners = [(0, top), (right, top), (right, bottom), (0, bottom), (0, top)]
    return {"type": "Polygon", "coordinates": [[(400_000 + 10 * x, 5_800_000 - 10 * y) for x, y in corners]]}


ZONES = Features([box(0, 20), box(20, 40)], {"name": ["North", "=South"]}, "EPSG:32633", "zones")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("amount")
    options = {"model": folder / "damage.orf", "report": folder / "report.html", "trees": 40}
    Train(spectra=library(folder / "leaves.csv"), continuous=True, **options).run()
    return folder / "damage.orf"


@pytest.fixture
def scene(raster):
    def scene(name="lake_2024-03-01.tif", damage=DAMAGE, hidden=np.s_[:0], **profile):
        rng = np.random.default_rng(0)
        values = leaves(0.007 * damage.ravel(), rng.normal(size=(damage.size, 5)), AT).T.reshape(-1, SIDE, SIDE)
        values[:, ~IS_MAT] = np.linspace(0.05, 0.005, len(AT))[:, None]
        values += rng.normal(0, 0.004, values.shape)
        values[:, hidden] = np.nan

        def edit(dataset):
            for number, centre in enumerate(AT, 1):
                dataset.update_tags(number, wavelength=centre)

        return raster(values.astype("float32"), name, edit, **profile)

    return scene


def test_the_report_has_the_held_out_figures_and_the_wavelengths(model):
    data = json.loads(model.with_name("report.json").read_text(encoding="utf-8"))
    errors = np.subtract(data["held_out"]["predicted"], data["held_out"]["observed"])
    assert data["rmse"] == pytest.approx(np.sqrt(np.mean(errors**2))) and data["bias"] == pytest.approx(errors.mean())
    assert data["r2"] > 0.8 and data["validation"] == "whole groups"
    assert data["band_importance"]["wavelengths"] == AT.tolist()
    assert sum(data["band_importance"]["share"]) == pytest.approx(1)
    assert "Observed against predicted" in model.with_name("report.html").read_text(encoding="utf-8")


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["grouped", "skewed", "ordinal"])
def test_intervals_hold_on_new_groups(kind, tmp_path):
    old, new = (library(tmp_path / f"{seed}.csv", kind, seed, count) for seed, count in ((0, 450), (1, 3000)))
    Train(spectra=old, continuous=True, model=tmp_path / "m.orf", trees=40).run()
    result = PredictSpectra(spectra=new, model=tmp_path / "m.orf", output=tmp_path / "out.csv").run()
    rows = rows_of(tmp_path / "out.csv")
    holds = np.mean([float(row["lower"]) <= float(row["label"]) <= float(row["upper"]) for row in rows])
    assert 0.85 <= holds <= 0.95
    assert result.values["interval_coverage"] == pytest.approx(holds, abs=0.002) and result.values["r2"] > 0.6


def test_many_scans_of_few_plants_neither_end_the_scale_nor_narrow_the_interval():
    rng = np.random.default_rng(0)
    scores = np.linspace(30, 70, 6)
    plants = leaves(0.007 * scores + rng.normal(0, 0.03, 6), rng.normal(size=(6, 5)), AT)
    groups = np.repeat(np.arange(6), 10)
    scans = Spectra(plants[groups] + rng.normal(0, 1e-4, (60, len(AT))), Bands.at(AT), groups=groups)
    amount = train_amount(scans, scores[groups], "damage", Recipe()).learnt_amount
    assert amount.intervals.limits.tolist() == [10, 90]
    errors = np.abs(amount.held_out.estimates.predicted - amount.held_out.observed)
    assert amount.intervals.margins.min() > 1.2 * np.quantile(errors, 0.9)


def test_a_plain_amount_is_refused_as_classes_with_the_advice(tmp_path, capsys):
    arguments = ["train", str(library(tmp_path / "leaves.csv")), "--model", str(tmp_path / "m.orf"), "--trees", "8"]
    assert main(arguments) == 1 and "--continuous" in capsys.readouterr().err
    assert main([*arguments, "--continuous"]) == 0 and "RMSE" in capsys.readouterr().out


def test_percent_signs_decimal_commas_and_missing_amounts_are_understood(tmp_path):
    path = library(tmp_path / "a.csv", count=40, labels=lambda s: ["NA", "", *(f"{x:.0f},5 %" for x in s[2:])])
    Train(spectra=path, continuous=True, model=tmp_path / "m.orf", trees=8).run()
    assert (load_model(tmp_path / "m.orf").sample.amounts == disease_scores("linear", 0, 40).scores[2:] + 0.5).all()


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (lambda scores: ["severe", *map(str, scores[1:])], {}, "one label is 'severe'"),
        (lambda scores: ["5"] * len(scores), {}, "same amount"),
        (lambda scores: [*map(str, scores[:5]), *[""] * 35], {}, "at least 10"),
        (None, {"classifier": "svm"}, "with a forest"),
        (None, {"folds": 0}, "2 folds"),
        (None, {"balance": "up"}, "only to classes"),
    ],
)
def test_what_cannot_teach_an_amount_is_refused(labels, options, message, tmp_path):
    path = library(tmp_path / "leaves.csv", count=40, labels=labels)
    with pytest.raises(OrfError, match=message):
        Train(spectra=path, continuous=True, model=tmp_path / "m.orf", **options).run()


def test_a_raster_has_the_amounts_that_a_table_of_its_pixels_gets(model, scene, tmp_path):
    image = scene()
    result = Classify(raster=image, model=model, output=tmp_path / "out.tif", report=tmp_path / "out.html").run()
    found = bands_of(tmp_path / "out.tif")
    assert np.isnan(found[:, ~IS_MAT]).all() and np.isfinite(found[:, IS_MAT]).mean() > 0.95
    assert np.sqrt(np.nanmean((found[0] - DAMAGE) ** 2)) < 6
    assert result.values["mean_amount"] == pytest.approx(np.nanmean(found[0]), rel=1e-5)
    write_spectra(tmp_path / "pixels.csv", Spectra(bands_of(image)[:, IS_MAT].T, Bands.at(AT)))
    PredictSpectra(spectra=tmp_path / "pixels.csv", model=model, output=tmp_path / "out.csv").run()
    table = np.array([[row[key] for row in rows_of(tmp_path / "out.csv")] for key in ("predicted", "lower", "upper")])
    assert np.nanmedian(np.abs(table.astype(float) - found[:, IS_MAT])) < 1e-3


def test_an_amount_is_limited_to_a_class_of_another_map_and_to_the_mask(model, scene, raster, tmp_path):
    codes = np.where(np.arange(SIDE) < 10, 7, 3).astype("uint8") * np.ones((SIDE, 1), "uint8")
    options = {"raster": scene(), "model": model, "output": tmp_path / "out.tif", "within": raster(codes, "map.tif")}
    north = Features([box(0, 20)], {}, "EPSG:32633", "north")
    Classify(within_classes="7", mask=north, unknown=False, **options).run()
    assert (np.isfinite(bands_of(tmp_path / "out.tif")[0]) == (codes == 7) & (np.arange(SIDE) < 20)[:, None]).all()
    with pytest.raises(OrfError, match="Mats"):
        Classify(within_classes="Mats", **options).run()
    with pytest.raises(OrfError, match="Give both"):
        Classify(**options)


@pytest.mark.slow
def test_a_model_of_one_image_sees_the_damage_grow_on_the_next(scene, raster, tmp_path):
    labels = raster(np.where(IS_MAT, DAMAGE + 0.25, np.nan).astype("float32"), "damage.tif")
    options = {"raster": scene(), "label_raster": labels, "model": tmp_path / "m.orf", "trees": 24}
    with pytest.raises(OrfError, match="--continuous"):
        Train(**options).run()
    assert "spatial blocks" in Train(continuous=True, **options).run().summary
    later = scene("lake_2024-04-01.tif", np.minimum(DAMAGE + 15, 60))
    result = Classify(raster=later, model=tmp_path / "m.orf", output=tmp_path / "out.tif").run()
    assert result.values["mean_amount"] == pytest.approx(np.minimum(DAMAGE + 15, 60).mean(), abs=3)


@pytest.mark.slow
def test_monitor_gives_each_zones_mean_through_time(model, scene, raster, tmp_path):
    images = [scene(), scene("lake_2024-04-01.tif", DAMAGE + 20, hidden=np.s_[:16])]
    maps = [
        raster(np.where(np.arange(SIDE) < width, 1, 2).astype("uint8") * np.ones((SIDE, 1), "uint8"), f"map_{day}.tif")
        for day, width in (("2024-04-01", 10), ("2024-03-01", 20))
    ]
    with rasterio.open(maps[0], "r+") as dataset:
        dataset.nodata = 0
        dataset.write(np.zeros((1, 16, SIDE), "uint8"), window=((0, 16), (0, SIDE)))
    options = {"model": model, "zones": ZONES, "output": tmp_path / "season", "within": maps, "within_classes": "1"}
    Monitor(rasters=images[:1], **options).run()
    result = Monitor(rasters=images, **options).run()
    assert "Mapped 1 image. Kept 1" in result.summary
    assert len(rows_of(tmp_path / "season/earlier/season_table.csv")) == 3
    rows = {(row["zone"], row["date"][:7]): row for row in rows_of(tmp_path / "season/season_table.csv")}
    first = bands_of(result.values["maps"][0])[0]
    assert float(rows["North", "2024-03"]["mean"]) == pytest.approx(np.nanmean(first[:20]), rel=1e-4)
    assert float(rows["North", "2024-03"]["area_ha"]) == pytest.approx(4, abs=0.15)
    assert float(rows["North", "2024-03"]["percent_seen"]) == pytest.approx(100)
    assert rows["North", "2024-04"]["mean"] == "" and float(rows["North", "2024-04"]["percent_seen"]) == pytest.approx(
        20
    )
    assert float(rows["'=South", "2024-04"]["mean"]) == pytest.approx(DAMAGE[20:].mean() + 20, abs=4)
    assert float(rows["'=South", "2024-04"]["area_ha"]) == pytest.approx(2, abs=0.15)
    assert result.values["mean_amount"] == float(rows["All zones", "2024-04"]["mean"])


@pytest.mark.slow
def test_the_plants_on_the_bank_are_not_mapped_as_damaged_weed(tmp_path):
    site = Path(orf_engine.__file__).parent / "sample_data"
    options = {"model": tmp_path / "m.orf", "label_column": "percent_scarred", "trees": 8}
    Train(spectra=site / "library.csv", continuous=True, **options).run()
    Classify(raster=site / "image_2024-03-18.tif", model=tmp_path / "m.orf", output=tmp_path / "out.tif").run()
    has_amount = np.isfinite(bands_of(tmp_path / "out.tif")[0])
    truth = bands_of(site / "truth_2024-03-18.tif")[0]
    assert has_amount[truth == 1].mean() < 0.05 and has_amount[(truth > 1) & (truth < 6)].mean() > 0.98


def test_tiles_of_one_date_count_their_overlap_once(model, scene, tmp_path):
    tiles = [scene("a_2024-03-01.tif", hidden=np.s_[30:]), scene("b_2024-03-01.tif", hidden=np.s_[:10])]
    Monitor(rasters=tiles, model=model, zones=ZONES, output=tmp_path / "season").run()
    site = rows_of(tmp_path / "season/season_table.csv")[0]
    assert float(site["area_ha"]) == pytest.approx(12, abs=0.4) and float(site["percent_seen"]) == pytest.approx(100)


def test_a_folder_of_results_is_for_classes_or_for_an_amount(model, scene, tmp_path):
    options = {"rasters": scene(), "output": tmp_path / "season"}
    Monitor(model=model, **options).run()
    assert rows_of(tmp_path / "season/season_table.csv")[0]["zone"] == "Whole map"
    with pytest.raises(OrfError, match="a folder of its own"):
        Monitor(zones=ZONES, **options).run()


@pytest.mark.parametrize("option", [{"cover": True}, {"action_threshold": "20%"}, {"threshold_field": "name"}])
def test_a_season_of_an_amount_refuses_the_options_for_classes(model, scene, tmp_path, option):
    with pytest.raises(OrfError, match="only to classes"):
        Monitor(rasters=scene(), model=model, zones=ZONES, output=tmp_path / "season", **option).run()


def test_jobs_of_classes_say_that_they_were_given_an_amount(model, scene, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    image = scene().name
    Classify(raster=image, model=model, output="amount.tif").run()
    for arguments in (
        ["batch", image, "--model", str(model), "--output", "maps"],
        ["cover", image, "--model", str(model), "--output", "cover.tif"],
        ["classify", image, "--model", str(model), "--output", "out.tif", "--confidence", "sure.tif"],
        [
            "classify",
            image,
            "--model",
            str(model),
            "--output",
            "out.tif",
            "--within",
            "amount.tif",
            "--within-classes",
            "1",
        ],
        ["infestation", "amount.tif", "--report", "report.html"],
        ["sample", "amount.tif", "--output", "points.gpkg"],
        ["assess", "amount.tif", "--reference-raster", image, "--report", "report.html"],
        ["train", image, "--labels", "amount.tif", "--model", "m.orf"],
    ):
        assert main(arguments) == 1
        assert "an amount" in capsys.readouterr().err, arguments


@pytest.mark.parametrize(("column", "levels"), [("severity", ["1", "2", "3"]), ("class", [])])
def test_bare_scores_are_levels_if_their_column_speaks_of_damage(tmp_path, column, levels):
    table = library(tmp_path / "leaves.csv", labels=lambda scores: np.digitize(scores, [20, 40, 60]))
    table.write_text(table.read_text("utf-8").replace("label", column, 1), "utf-8")
    Train(spectra=table, label_column=column, folds=0, trees=5, model=tmp_path / "m.orf").run()
    assert load_model(tmp_path / "m.orf").classes.levels() == levels


@pytest.mark.slow
def test_a_pale_bank_is_not_cloud_to_a_model_that_knows_only_plants(tmp_path):
    model = tmp_path / "m.orf"
    Train(spectra=SAMPLE_DATA / "library.csv", label_column="percent_scarred", continuous=True, model=model).run()
    clear, cloudy = (
        Classify(raster=SAMPLE_DATA / name, model=model, provider_mask=False, output=tmp_path / Path(name).name).run()
        for name in ("image_2024-03-18.tif", "season/lake_2024-04-29.tif")
    )
    assert "Not seen" not in clear.summary
    assert "Not seen" in cloudy.summary


def test_a_map_of_an_amount_gives_its_unlikeness_and_the_model_that_made_it(model, scene, tmp_path):
    paths = {name: tmp_path / f"{name}.tif" for name in ("output", "unlikeness")}
    Classify(raster=scene(), model=model, save_model=tmp_path / "used.orf", **paths).run()
    unlikeness = bands_of(paths["unlikeness"])[0]
    assert np.mean(unlikeness[IS_MAT] <= 1) > 0.95
    assert (unlikeness[~IS_MAT] > 1).all()
    Classify(raster=scene(), model=tmp_path / "used.orf", output=tmp_path / "again.tif", adapt=False).run()
    np.testing.assert_array_equal(bands_of(tmp_path / "again.tif"), bands_of(paths["output"]))


def test_spectra_without_an_amount_are_left_out_of_training(tmp_path, log):
    table = library(tmp_path / "leaves.csv", labels=lambda scores: ["", "-9999", *scores[2:].astype(str)])
    Train(spectra=table, continuous=True, model=tmp_path / "m.orf", trees=10).run(log.progress)
    assert log.says("1 spectrum without a label") and log.says("1 spectrum without an amount")
    assert np.isfinite(load_model(tmp_path / "m.orf").sample.amounts).sum() == 148
