"""A season keeps its reports, says what it has revised, and leaves nothing stale."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import rasterio
from hypothesis import given
from hypothesis import strategies as st

from orf_engine.cli import main
from orf_engine.errors import OrfError
from orf_engine.files.layer_files import Pyogrio
from orf_engine.files.vectors import read_features
from orf_engine.jobs import Infestation, SampleValidation, Train
from orf_engine.season import last_run, sources
from orf_engine.season.history import CountedMap, Edition, Figure, read_history, write_history

pytestmark = pytest.mark.slow

REPORT_FILES = ("season_report.html", "season_report.json", "season_table.csv")


def test_a_folder_of_release_1_3_1_opens_whole(old_project):
    project = old_project
    before = [(project.results / name).read_bytes() for name in REPORT_FILES]
    maps = [project.map(month) for month in (5, 6, 7)]
    before += [path.read_bytes() for path in maps]
    assert "Mapped 3 images." in project.follow()
    assert project.hectares == pytest.approx(dict(project.truth), abs=0.01)
    assert sorted(project.results.glob("maps/*.tif")) == maps
    assert all(map(project.holds, before))
    assert project.figures["earlier_reports"] == [
        {"written": "2027-01-02", "folder": "earlier/2027-01-02", "edited": []}
    ]
    assert "Kept 3 maps" in project.follow()


def test_figures_of_release_1_3_1_are_revised_with_the_reason(old_project):
    old_project.follow(min_patch=20)
    (revision,) = old_project.figures["revisions"]
    assert (revision["date"], revision["was"], revision["now"]) == ("2024-07-01", "1.72 ha", "1.60 ha")
    assert revision["reason"] == "Mapped again, with another release of Oblique Forest."


def test_an_upgrade_makes_every_map_again(project, monkeypatch):
    monkeypatch.setattr(sources, "__version__", "99.0")
    monkeypatch.setattr(last_run, "__version__", "99.0")
    assert "Mapped 3 images." in project.follow()
    assert not (project.results / "maps" / "earlier").exists()


def test_a_run_with_nothing_new_adds_no_report_wherever_the_project_lies(project):
    project.folder = shutil.copytree(project.folder, project.folder.with_name("copy"), copy_function=shutil.copy)
    statistics = '<PAMDataset><Metadata><MDI key="STATISTICS_MEAN">1</MDI></Metadata></PAMDataset>'
    project.image(5).with_suffix(".tif.aux.xml").write_text(statistics)
    images = project.image(5).parent.rename(project.folder / "downloads")
    assert "Mapped 0 images. Kept 3 maps" in project.follow(folder=images)
    assert not (project.results / "earlier").exists()


def test_the_day_of_a_download_does_not_date_images_whose_names_are_judged_together(project):
    folder = project.folder / "download 2024-09-30"
    folder.mkdir()
    for month, name in ((5, "lake 03-05-2024.tif"), (6, "lake 24-06-2024.tif")):
        shutil.copy(project.image(month), folder / name)
    project.follow(folder=folder)
    assert list(project.hectares) == ["2024-05-03", "2024-06-24"]


def test_each_months_report_is_kept(project):
    pages = []
    for month in (8, 9):
        pages.append(project.page)
        shutil.copy(project.image(7), project.image(month))
        assert "Mapped 1 image." in project.follow()
    folders = [report["folder"] for report in reversed(project.figures["earlier_reports"])]
    assert [(project.results / folder / REPORT_FILES[0]).read_text(encoding="utf-8") for folder in folders] == pages
    assert project.figures["revisions"] == []


def test_other_settings_revise_a_figure_and_a_rerun_still_says_so(project):
    for _ in range(2):
        assert "2024-07-01 (1.72 ha, now 1.60 ha)." in project.follow(min_patch=20)
        (revision,) = project.figures["revisions"]
        assert (revision["was"], revision["now"], revision["zones"]) == ("1.72 ha", "1.60 ha", ["East 0.68 to 0.56 ha"])
        assert "Mapped again, with other settings." in project.page


def test_reference_points_revise_a_figure_without_touching_its_map(project):
    points = project.folder / "points.geojson"
    SampleValidation(map=project.map(7), output=points, count=60).run()
    drawn = read_features(points)
    reference = replace(drawn, fields={**drawn.fields, "reference": ["Infested", "Water"] * (len(drawn) // 2)})
    assert "Kept 3 maps" in project.follow(reference=reference, label_fields=["reference"])
    (revision,) = project.figures["revisions"]
    assert revision["now"].startswith("1.72 ha (error-adjusted ")
    assert revision["reason"] == "The reference points have changed."


def test_a_moved_boundary_revises_the_zones_and_maps_nothing(project):
    zones = project.folder / "bays.geojson"
    zones.write_text(zones.read_text().replace("West", "<b>West"))
    project.follow()
    project.move_edge(15, 12)
    assert "Kept 3 maps" in project.follow()
    assert set(project.reasons.values()) == {"The zones have changed."}
    assert "&lt;b&gt;West 0.52 to 0.40 ha" in project.page


def test_a_cloud_drawn_on_one_date_maps_that_date_alone(project):
    zones = read_features(project.folder / "bays.geojson")
    cloud = replace(zones, geometries=zones.geometries[1:], fields={"date": ["2024-07-01"]})
    assert "Mapped 1 image. Kept 2 maps" in project.follow(cloud_polygons=cloud)
    assert project.reasons == {"2024-07-01": "Mapped again, with other cloud masks."}
    shutil.copy(project.image(5), project.image(8))
    project.follow(cloud_polygons=cloud)
    assert "estimated from other dates" in project.reasons["2024-07-01"]


def test_a_warning_stays_with_its_date(project):
    with rasterio.open(project.image(6), "r+") as image:
        values = image.read()
        values[:, 14:22] = np.reshape([0.05, 0.1, 0.5, 0.5, 0.9, 0.9], (6, 1, 1))  # red, and so no cloud
        image.write(values)
    for _ in range(2):
        project.follow()
        (note,) = [note for note in project.figures["notes"] if "unlike the training data" in note["note"]]
        assert note["date"] == "2024-06-01"
        assert project.log.count(note["note"]) == 1
        assert note["note"].partition(": ")[2] in project.page
    Infestation(maps=[project.map(6)], report=project.folder / "alone.html").run()
    assert json.loads((project.folder / "alone.json").read_bytes())["notes"] == [note]
    shutil.copy(project.image(5), project.image(6))
    project.follow()
    assert "are unlike the training data" not in project.page


def test_a_warning_on_opening_an_image_lasts_as_long_as_its_cause(project):
    zones = read_features(project.folder / "bays.geojson")
    cloud = replace(zones, fields={"date": ["2023-01-01"] * 2})
    for _ in range(2):
        assert "Kept 3 maps" in project.follow(cloud_polygons=cloud)
        assert sum("None of your cloud masks" in note["note"] for note in project.figures["notes"]) == 3
    project.follow()
    assert "None of your cloud masks" not in project.page


@pytest.mark.parametrize("which", ["project", "old_project"])
def test_with_one_date_left_the_change_map_and_waypoints_go(request, which):
    project = request.getfixturevalue(which)
    for month in (6, 7):
        project.image(month).unlink()
    project.follow()
    assert not [*project.results.glob("season_change*"), *project.results.glob("season_new*")]
    assert project.reasons == dict.fromkeys(["2024-06-01", "2024-07-01"], "No image of this date counts any longer.")


@pytest.mark.parametrize("name", ["crew.gpx", "crew.kml", "crew.shp", "crew.geojson"])
def test_stale_waypoints_go_in_any_format(project, tmp_path, name):
    outputs = {"report": tmp_path / "report.html", "new_patches": tmp_path / name}
    assert "new_patches" in Infestation(maps=[project.map(6), project.map(7)], **outputs).run().written
    assert "new_patches" not in Infestation(maps=[project.map(6)], **outputs).run().written
    assert not list(tmp_path.glob("crew*"))


def test_stale_waypoints_leave_the_rest_of_a_geopackage(project, tmp_path):
    path = tmp_path / "site.gpkg"
    Pyogrio().write(replace(read_features(project.folder / "bays.geojson"), geometry_type="Polygon"), path, "bays")
    outputs = {"report": tmp_path / "report.html", "new_patches": f"{path}|layername=crew"}
    counts = []
    for months in ((6, 7), (6,)):
        Infestation(maps=[*map(project.map, months)], **outputs).run()
        counts.append([len(read_features(f"{path}|layername={layer}")) for layer in ("bays", "crew")])
    assert counts == [[2, 1], [2, 0]]


def test_files_of_the_users_are_not_taken_for_stale_outputs(project, tmp_path, log):
    change = shutil.copy(project.image(5), tmp_path / "change.tif")
    crew = tmp_path / "crew.csv"
    crew.write_text("waypoint,note\nN1,sprayed\n")
    Infestation(maps=[project.map(6)], report=tmp_path / "r.html", change=change, new_patches=crew).run(log.progress)
    assert change.exists() and "sprayed" in crew.read_text()
    assert log.says("crew.csv is out of date")


def test_a_damaged_history_is_refused_before_any_mapping(project):
    (project.results / "season_history.json").write_text('{"editions": [{')
    before = project.map(6).read_bytes()
    with pytest.raises(OrfError, match=r"season_history\.json is damaged"):
        project.follow(min_patch=20)
    assert project.map(6).read_bytes() == before


def test_records_with_fields_of_a_later_release_are_read(project):
    for path in [project.results / "season_history.json", *project.results.glob("maps/records/*.json")]:
        stored = json.loads(path.read_bytes())
        stored.get("editions", [stored])[0]["reviewer"] = "Ana"
        path.write_text(json.dumps(stored))
    assert "Kept 3 maps" in project.follow()


def test_a_model_without_land_needs_an_outline(project, write, capsys):
    rows = "".join(
        f"Infested,0.05,0.1,0.06,0.3,0.4{k},0.42\nWater,0.05,0.05,0.03,0.01{k},0.01,0.01\n" for k in range(10)
    )
    model = project.folder / "no_land.orf"
    Train(spectra=write(f"class,490,560,665,740,842,900\n{rows}"), model=model, trees=5, folds=0).run()
    results = project.folder / "other"
    command = ["monitor", str(project.image(5).parent), "--model", str(model), "--output", str(results), "--force"]
    assert main(command) != 0
    assert "Give the lake's outline" in capsys.readouterr().err
    assert not results.exists()
    for option in ("--zones", "--mask"):
        assert main([*command, option, str(project.folder / "bays.geojson")]) == 0


AREAS = st.none() | st.floats(0, 1e5)
MAPS = st.dictionaries(st.text(), st.builds(CountedMap, st.just({"model": "a"}), st.text(), st.booleans()), max_size=2)
FIGURES = st.builds(Figure, AREAS, AREAS, st.dictionaries(st.text(), AREAS, max_size=2), MAPS)


@given(st.dictionaries(st.dates().map(str), FIGURES, max_size=3))
def test_a_stored_edition_revises_nothing_of_itself(tmp_path_factory, figures):
    path = tmp_path_factory.mktemp("history") / "history.json"
    edition = Edition("2024-01-01", figures=figures, basis={"zones": "a", "counting": "b"})
    write_history(path, [edition])
    (stored,) = read_history(path)
    assert stored.figures == figures
    assert edition.revised_from(stored) == []
