"""The panel's last step, worked as a user works it."""

from pathlib import Path

import pytest
from qgis import utils


@pytest.fixture
def panel(image, site, model, tmp_path):
    plugin = utils.plugins["oblique_forest"]
    plugin.action.trigger()
    plugin.panel.folder.setFilePath(str(tmp_path / "results"))
    plugin.panel.model.setFilePath(model)
    return plugin.panel


def test_following_the_season_shows_its_trend_and_loads_each_map_once(panel, site, project, wait):
    step = panel.season
    assert not step.run.isEnabled()
    last = site / "season" / "lake_2024-06-24.tif"
    late = last.rename(site / last.name)
    step.images.setFilePath(str(site / "season"))
    step.zones.setLayer(utils.iface.addVectorLayer(str(site / "zones.geojson"), "zones", "ogr"))
    step.treatments.setLayer(utils.iface.addVectorLayer(str(site / "treatments.csv"), "treatments", "ogr"))

    def follow():
        step.run.click()
        wait(lambda: not panel.runner.busy)
        assert step.chart.isVisibleTo(step), step.note.text()
        return len(step.chart.axes.lines[0].get_ydata())

    assert follow() == 5
    assert "lake_2024-05-13.tif" in step.note.text()
    late.rename(last)
    assert follow() == 6
    assert "Mapped 1 image. Kept 5 maps" in step.note.text()
    assert "Harvesting" in Path(step.report).read_text(encoding="utf-8")
    names = [layer.name() for layer in project.mapLayers().values()]
    assert sum(name.startswith("lake_2024") for name in names) == 6


def test_a_cancelled_season_leaves_no_report(panel, site, tmp_path, wait):
    panel.season.images.setFilePath(str(site / "season"))
    panel.season.run.click()
    panel.cancel.click()
    wait(lambda: not panel.runner.busy)
    assert panel.season.note.text() == "Cancelled."
    assert not panel.season.chart.isVisibleTo(panel.season)
    assert not list(tmp_path.glob("results/**/*.html"))
