"""The panel's last step, worked as a user works it."""

import json
import shutil
from pathlib import Path

import pytest
import rasterio
from qgis import processing, utils


@pytest.fixture
def panel(panel, model):
    panel.model.setFilePath(model)
    return panel


def test_following_the_season_shows_its_trend_and_loads_each_map_once(panel, installed_samples, project, wait):
    step = panel.season
    assert not step.run.isEnabled()
    last = installed_samples / "season" / "lake_2024-06-24.tif"
    late = last.rename(installed_samples / last.name)
    step.images.setFilePath(str(installed_samples / "season"))
    step.zones.setLayer(utils.iface.addVectorLayer(str(installed_samples / "zones.geojson"), "zones", "ogr"))
    step.treatments.setLayer(utils.iface.addVectorLayer(str(installed_samples / "treatments.csv"), "treatments", "ogr"))

    def follow():
        step.run.click()
        wait(lambda: not panel.runner.busy)
        assert step.chart.isVisibleTo(step), step.note.text()
        return len(step.chart.axes.lines[0].get_ydata())

    assert follow() == 5
    assert "lake_2024-05-13.tif" in step.note.text()
    late.rename(last)
    assert follow() == 6
    assert step.note.text().split("\n\n")[-1].startswith("Mapped 1 image. Kept 5 maps")
    assert "Harvesting" in Path(step.report).read_text(encoding="utf-8")
    names = [layer.name() for layer in project.mapLayers().values()]
    assert sum(name.endswith("_map") for name in names) == 6


def test_a_cancelled_season_leaves_no_report(panel, installed_samples, tmp_path, wait):
    panel.season.images.setFilePath(str(installed_samples / "season"))
    panel.season.run.click()
    panel.cancel.click()
    wait(lambda: not panel.runner.busy)
    assert panel.season.note.text() == "Cancelled."
    assert not panel.season.chart.isVisibleTo(panel.season)
    assert not list(tmp_path.glob("results/**/*.html"))


def press(step, panel, wait):
    step.run.click()
    wait(lambda: not panel.runner.busy)
    assert step.report, step.note.text()
    return json.loads(Path(step.report).with_suffix(".json").read_text(encoding="utf-8"))


def copy_dates(installed_samples, *days):
    (installed_samples / "some").mkdir()
    return [
        Path(shutil.copy(installed_samples / "season" / f"lake_2024-{day}.tif", installed_samples / "some"))
        for day in days
    ]


@pytest.mark.parametrize("with_zones", [False, True])
def test_only_within_gives_the_same_hectares_in_map_and_in_follow(panel, installed_samples, wait, with_zones):
    (image,) = copy_dates(installed_samples, "04-01")
    outline = utils.iface.addVectorLayer(str(installed_samples / "zones.geojson"), "outline", "ogr")
    outline.setSubsetString("name <> 'Inlet'")
    panel.image.layer.setLayer(utils.iface.addRasterLayer(str(image), "april"))
    panel.outline.setLayer(outline)
    panel.season.images.setFilePath(str(image.parent))
    zones = utils.iface.addVectorLayer(str(installed_samples / "zones.geojson"), "zones", "ogr")
    panel.season.zones.setLayer(zones if with_zones else None)
    press(panel.mapping, panel, wait)
    (date,) = press(panel.season, panel, wait)["dates"]
    with rasterio.open(panel.assessing.map.currentLayer().source()) as mapped:
        classes = json.loads(mapped.tags()["ORF_CLASSES"])
        codes = [code for code, name, _ in classes if name in ("Slight", "Moderate", "Severe")]
        hectares = sum((mapped.read() == code).sum() for code in codes) / 100
    assert 0 < hectares < 12
    assert date["mapped_infested_ha"] == pytest.approx(hectares, rel=0.002)


def test_a_season_goes_on_with_another_model_and_then_with_one_date(panel, installed_samples, project, tmp_path, wait):
    _, june = copy_dates(installed_samples, "04-01", "06-24")
    panel.season.images.setFilePath(str(june.parent))
    press(panel.season, panel, wait)
    results = Path(panel.season.report).parent.rename(tmp_path / "results" / "some_model_1")
    project.removeMapLayers([key for key, layer in project.mapLayers().items() if "_map" in layer.name()])
    press(panel.season, panel, wait)
    assert "Kept 2 maps" in panel.season.note.text()
    other = {
        "SPECTRA": str(installed_samples / "library.csv"),
        "FOLDS": 0,
        "OUTPUT_MODEL": str(tmp_path / "library.orf"),
    }
    panel.model.setFilePath(processing.run("orf:train", other)["OUTPUT_MODEL"])
    figures = press(panel.season, panel, wait)
    assert Path(panel.season.report).parent == results
    assert {revision["reason"] for revision in figures["revisions"]} == {"Mapped again, with another model."}
    assert "Revised since the report of" in panel.season.note.text()
    assert sum(layer.name().endswith("_map") for layer in project.mapLayers().values()) == 2
    june.unlink()
    press(panel.season, panel, wait)
    assert not [*results.glob("season_change_map*"), *results.glob("season_new_patches*")]
