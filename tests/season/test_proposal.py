"""Monitoring with neither model nor labels."""

import json
import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from orf_engine.errors import OrfError
from orf_engine.files.vectors import read_features
from orf_engine.geo.features import Features
from orf_engine.geo.overlay import crs_text
from orf_engine.jobs import Monitor
from orf_engine.raster.pixels.cube import Cube
from orf_engine.season.proposal.shore import find_shore, outline_of
from orf_engine.season.proposal.survey import Survey
from orf_engine.season.proposal.weed_classes import weed_classes
from tools.simulated_lakes import SPECTRA, Day, follow_unlabelled, simulate, write_season

pyogrio = pytest.importorskip("pyogrio")
DAYS = [Day(0.2, drifted=True), Day(0.6, water="muddy", drifted=True), Day(0.4, "pale weed", "green", drifted=True)]


def job_in(folder):
    return Monitor(folder=folder / "images", zones=folder / "lake.geojson", output=folder / "results")


def report(folder):
    return json.loads((folder / "results/season_report.json").read_text(encoding="utf-8"))


def rewrite(path, change):
    """Save a layer anew, as an editor would, with `change` made to its shapes and columns."""
    meta, _, shapes, columns = pyogrio.raw.read(path, layer=path.stem)
    shapes, columns = change(shapes, columns)
    options = {"layer": path.stem, "crs": meta["crs"], "geometry_type": meta["geometry_type"]}
    pyogrio.raw.write(path, shapes, columns, meta["fields"], **options)


def rows(path):
    with closing(sqlite3.connect(path)) as database:
        return database.execute(f"SELECT * FROM {path.stem}").fetchall()


@pytest.mark.slow
def test_a_rough_outline_alone_gives_the_weed_and_says_how(tmp_path):
    season = simulate(DAYS)
    assert follow_unlabelled(season, tmp_path, margin=6).figure == pytest.approx(season.truth[:, 0], abs=0.015)
    labels = read_features(tmp_path / "results/season_labels.gpkg")
    assert set(labels.column("class")) == {"Water", "Weed"}
    assert set(labels.column("date")) == {"2020-01-01", "2020-02-01", "2020-03-01"}
    page = (tmp_path / "results/season_report.html").read_text(encoding="utf-8")
    for words in (
        "labels are automatic",
        "Algal scum and rooted plants may count as weed",
        "beyond the proposed shore",
    ):
        assert words in page


@pytest.mark.slow
def test_mud_as_bright_as_plants_is_no_weed_and_the_first_mats_are_found(tmp_path):
    spectra = SPECTRA | {"flood": (0.10, 0.137, 0.184, 0.2, 0.2, 0.205, 0.059, 0.03)}
    days = [Day(0), Day(0, water="flood"), Day(0, water="green"), Day(0.3, "dark weed")]
    *_, last = write_season(simulate(days, spectra=spectra), tmp_path)
    later = last.rename(tmp_path / last.name)
    job_in(tmp_path).run()
    assert max(date["mapped_infested_ha"] for date in report(tmp_path)["dates"]) < 1
    assert "simulated spectra stand in" in report(tmp_path)["caveats"][0]
    later.rename(last)
    job_in(tmp_path).run()
    assert report(tmp_path)["dates"][-1]["mapped_infested_ha"] == pytest.approx(0.3 * 64 * 64 * 0.04, rel=0.03)
    assert "simulated" not in report(tmp_path)["caveats"][0]


@pytest.mark.parametrize("margin", [0, 8])
@pytest.mark.parametrize("spectrum", [(0.11, 0.22, 0.3, 0.2), (0.13, 0.13, 0.12, 0.15)], ids=["mud", "haze"])
def test_bright_water_is_no_bank_in_four_bands(tmp_path, spectrum, margin):
    spectra = {name: np.take(values, [0, 1, 2, 5]) for name, values in SPECTRA.items()} | {"bright": spectrum}
    season = simulate([Day(0.3, patch="bright")], spectra=spectra, wavelengths=np.array([490.0, 560, 665, 842]))
    [path] = write_season(season, tmp_path)
    with Cube(path) as cube:
        outline = outline_of(ndimage.maximum_filter(season.lake, 2 * margin + 1), cube.grid)
        survey = Survey.around(Features([outline], {}, crs_text(cube.grid)), cube.grid)
        survey.add(cube, None)
    assert find_shore(survey).sum() == pytest.approx(season.lake.sum(), rel=0.03)


@pytest.mark.slow
def test_a_new_image_is_mapped_alone_and_mended_layers_outlast_a_new_proposal(tmp_path):
    import shapely

    *_, last = write_season(simulate(DAYS), tmp_path)
    later = last.rename(tmp_path / last.name)
    job = job_in(tmp_path)
    job.run()
    later.rename(last)
    assert "Mapped 1 image." in job.run().summary
    before = report(tmp_path)["dates"][1]["mapped_infested_ha"]

    def split(shapes, columns):
        columns[0][np.flatnonzero(columns[0] == "Weed")[::2]] = "Salvinia"
        return shapes, columns

    def northern_half(shapes, columns):
        north = shapely.box(0, 7_000_000 - 42 * 20, 1e6, 7e6)
        return shapely.to_wkb([shapely.MultiPolygon([shapely.from_wkb(shapes[0]) & north])]), columns

    labels, shore = tmp_path / "results/season_labels.gpkg", tmp_path / "results/season_shore.gpkg"
    rewrite(labels, split)
    job.run()
    assert report(tmp_path)["dates"][1]["mapped_infested_ha"] == pytest.approx(before, rel=0.01)
    assert "have been edited" in report(tmp_path)["caveats"][0]
    rewrite(shore, northern_half)
    mended = rows(labels), rows(shore)
    (tmp_path / "results/season_proposal.json").unlink()
    job.run()
    assert (rows(labels), rows(shore)) == mended
    assert "81.9 ha of the outline lie beyond the edited shore" in report(tmp_path)["caveats"][1]


def test_images_that_show_neither_water_nor_plants_are_refused(tmp_path):
    write_season(simulate([Day(0, water="soil")]), tmp_path)
    with pytest.raises(OrfError, match="No dated image shows open water or floating plants"):
        job_in(tmp_path).run()
    assert not list(tmp_path.glob("results/*.gpkg"))
    with pytest.raises(OrfError, match="outline"):
        replace(job_in(tmp_path), zones=None)


@pytest.mark.parametrize(
    ("names", "placed", "weed"),
    [
        (["Water", "Weed", "Cloud"], [], ["Weed"]),
        (["Water", "Water hyacinth", "salvinia"], [], ["Water hyacinth", "salvinia"]),
        (["Water", "Weed", "Reeds"], ["reeds"], ["Weed"]),
        (["Water", "Healthy", "Infested"], [], []),
    ],
)
def test_the_weed_is_known_after_it_is_split(names, placed, weed):
    assert weed_classes(names, placed) == weed


@pytest.mark.parametrize("name", ["Reeds", "Not weed", "Infested"])
def test_a_class_that_may_or_may_not_be_the_weed_is_asked_about(name):
    with pytest.raises(OrfError, match="counts as"):
        weed_classes(["Water", "Weed", name], [])


@pytest.mark.slow
def test_an_outline_alone_gives_the_cover_of_thin_mats(tmp_path):
    season = simulate([Day(0.5), Day(0.6, cover=0.3, drifted=True), Day(0.3, water="muddy", drifted=True)])
    assert season.options == {"cover": True}
    assert follow_unlabelled(season, tmp_path).figure == pytest.approx(season.truth[:, 0], abs=0.02)
