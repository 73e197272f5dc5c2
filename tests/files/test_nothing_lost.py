"""A job changes only what the user named or an earlier run wrote, and all of that or none."""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from orf_engine.errors import OrfError
from orf_engine.files.layer_files import Pyogrio
from orf_engine.files.outputs import Outputs
from orf_engine.files.vectors import read_features
from orf_engine.jobs import Infestation, SampleValidation
from orf_engine.options.fields import Options
from orf_engine.report.page import Report
from orf_engine.report.results import stage_results, write_results

pytestmark = pytest.mark.slow

pyogrio = pytest.importorskip("pyogrio")

NAMES = {1: "Healthy", 2: "Infested", 3: "Water"}
CODES = np.repeat([1, 2, 3], 300).reshape(30, 30)
USERS_STYLE = "<!DOCTYPE qgis PUBLIC 'http://mrcc.com/qgis.dtd' 'SYSTEM'>\n<qgis>{}</qgis>\n"


@pytest.fixture
def maps(pond):
    return pond.map(CODES, NAMES, "a_2024-03-04.tif"), pond.map(CODES.T, NAMES, "b_2024-03-11.tif")


@pytest.fixture
def project(pond):
    """A GeoPackage of the user's, with two layers and a style."""
    path = pond.folder / "project.gpkg"
    for layer in ("lakes", "plots"):
        Pyogrio().write(pond.boxes([(layer, 0, 0, 20, 20)]), path, layer)
    style = {"f_table_name": "lakes", "styleName": "blue", "styleQML": "<qgis/>", "useAsDefault": "1"}
    style |= dict.fromkeys(["f_table_catalog", "f_table_schema", "f_geometry_column", "styleSLD", "description"], "")
    style |= {"owner": ""}
    pyogrio.raw.write(path, None, [np.array([v], object) for v in style.values()], list(style), layer="layer_styles")
    return path


def sql(path, statement):
    with closing(sqlite3.connect(path)) as database, database:
        database.create_function("ST_IsEmpty", 1, lambda _: 0)  # GDAL's triggers name these
        for name in ("MinX", "MaxX", "MinY", "MaxY"):
            database.create_function(f"ST_{name}", 1, lambda _: 0)
        return database.execute(statement).fetchall()


def dump(path):
    with closing(sqlite3.connect(path)) as database:
        return list(database.iterdump())


def contents(folder):
    return {file.name: dump(file) if file.suffix == ".gpkg" else file.read_bytes() for file in folder.iterdir()}


def draw(map, output, count=30, seed=0):
    return SampleValidation(map=map, output=output, count=count, minimum=2, seed=seed).run()


def test_a_geopackage_gains_one_layer_and_keeps_the_rest(maps, project):
    identity = project.stat().st_ino
    for count in (30, 45):
        draw(maps[0], project, count)
        assert {name for name, _ in pyogrio.list_layers(project)} == {"lakes", "plots", "project", "layer_styles"}
        assert len(read_features(f"{project}|layername=project")) == count
    assert read_features(f"{project}|layername=lakes").fields == {"class": ["lakes"]}
    styles = sql(project, "SELECT f_table_name, styleName FROM layer_styles")
    assert styles == [("lakes", "blue"), ("project", "Oblique Forest")]
    assert project.stat().st_ino == identity
    assert not project.with_suffix(".qml").exists()


def test_the_users_default_style_for_our_layer_stays_the_default(maps, pond):
    path = pond.folder / "points.gpkg"
    draw(maps[0], path)
    sql(
        path,
        "INSERT INTO layer_styles (f_table_name, styleName, styleQML, useAsDefault) VALUES ('points', 'red', '', 1)",
    )
    draw(maps[0], path)
    assert sql(path, "SELECT styleName FROM layer_styles WHERE useAsDefault") == [("red",)]


def test_a_layer_of_the_users_that_is_called_as_its_file_stays(maps, project):
    path = project.rename(project.with_name("Lakes.gpkg"))
    with pytest.raises(OrfError, match="already has a layer 'lakes'"):
        draw(maps[0], path)


def test_two_outputs_and_an_input_share_a_geopackage(pond, maps, project):
    layers = {name: f"{project}|layername={name}" for name in ("lakes", "by zone", "patches")}
    pond.infestation(*maps, zones=layers["lakes"], output_zones=layers["by zone"], patches=layers["patches"])
    assert [len(read_features(layer)) for layer in layers.values()] == [1, 1, 1]


@pytest.mark.parametrize(("zones", "output"), [("|layername=z", ""), ("", "|layername=Z"), ("", "")])
def test_an_input_layer_is_not_replaced(pond, maps, zones, output):
    path = pond.folder / "z.gpkg"
    Pyogrio().write(pond.boxes([("bay", 0, 0, 20, 20)]), path, "z")
    with pytest.raises(OrfError, match="one of the inputs"):
        pond.infestation(*maps, zones=f"{path}{zones}", patches=f"{path}{output}")


@pytest.mark.parametrize("name", ["z.dbf", "z.prj", "a_2024-03-04.qml", "a_2024-03-04.tif.aux.xml", "project.gpkg"])
def test_a_table_replaces_no_part_of_an_input_and_no_geopackage(pond, maps, project, name):
    Pyogrio().write(pond.boxes([("bay", 0, 0, 20, 20)]), pond.folder / "z.shp", "z")
    before = contents(pond.folder)
    with pytest.raises(OrfError, match=name):
        pond.infestation(*maps, zones=pond.folder / "z.shp", table=pond.folder / name)
    assert contents(pond.folder) == before


def test_a_kill_while_the_layer_is_written_leaves_the_geopackage_as_it_was(maps, project):
    draw(maps[0], project)
    before = dump(project)
    script = (
        "import os, sys; from orf_engine.files import geopackage; from orf_engine.jobs import SampleValidation\n"
        "geopackage.store_style = lambda *_: os._exit(9)\n"
        "SampleValidation(map=sys.argv[1], output=sys.argv[2], count=99).run()"
    )
    assert subprocess.run([sys.executable, "-c", script, maps[0], project], check=False).returncode == 9
    assert dump(project) == before


@pytest.mark.parametrize("suffix", [".gpkg", ".shp", ".geojson"])
@pytest.mark.parametrize("sealed", [True, False])
def test_labels_are_not_drawn_over(pond, maps, suffix, sealed):
    path = pond.folder / f"points{suffix}"
    draw(maps[0], path)
    draw(maps[0], path, seed=1)
    points = read_features(path)
    points.fields["reference"][3] = "Water"
    Pyogrio().write(points, path, "points")
    if not sealed:
        sql(path, "DELETE FROM layer_styles") if suffix == ".gpkg" else path.with_suffix(".qml").unlink()
    before = contents(pond.folder)
    with pytest.raises(OrfError, match="would be lost"):
        draw(maps[0], path, seed=2)
    assert contents(pond.folder) == before


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("points.csv", "\n1,,", "\n1,Water,"),
        ("points.csv", "stratum", "notes"),
        ("points.gpx", "<name>1<", "<name>1 Water<"),
        ("points.kml", "<name>1<", "<name>1 Water<"),
    ],
)
def test_what_a_crew_typed_is_not_drawn_over(pond, maps, name, old, new):
    path = pond.folder / name
    draw(maps[0], path, seed=1)
    draw(maps[0], path)
    text = path.read_text(encoding="utf-8").replace('"', "" if name.endswith("csv") else '"')
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")
    with pytest.raises(OrfError, match="would be lost"):
        draw(maps[0], path)


def test_a_workbook_of_points_is_renewed_until_it_is_labelled(pond, maps):
    openpyxl = pytest.importorskip("openpyxl")
    path = pond.folder / "points.xlsx"
    draw(maps[0], path, seed=1)
    draw(maps[0], path)
    book = openpyxl.load_workbook(path)
    book.active["B2"] = "Water"
    book.save(path)
    with pytest.raises(OrfError, match=r"'reference'.*would be lost"):
        draw(maps[0], path)


def test_notes_added_to_patches_stay(pond, maps):
    path = pond.folder / "patches.gpkg"
    pond.infestation(*maps, patches=path)
    sql(path, "ALTER TABLE patches ADD COLUMN sprayed TEXT DEFAULT 'yes'")
    with pytest.raises(OrfError, match="has been edited"):
        pond.infestation(*maps, patches=path)


@pytest.mark.parametrize("name", ["zones.shp", "zones.geojson"])
def test_notes_stay_in_a_layer_that_the_user_has_restyled_too(pond, maps, name):
    path = pond.folder / name
    options = {"zones": pond.boxes([("bay", 0, 0, 20, 20)], "a_long_field_name"), "output_zones": path}
    pond.infestation(*maps, **options)
    path.with_suffix(".qml").write_text(USERS_STYLE)
    pond.infestation(*maps, **options)
    zones = read_features(path)
    Pyogrio().write(replace(zones, fields={**zones.fields, "sprayed": ["yes"]}, geometry_type="Polygon"), path, "zones")
    with pytest.raises(OrfError, match=r"'sprayed'.*would be lost"):
        pond.infestation(*maps, **options)


def test_an_empty_geopackage_is_not_swapped(pond, maps):
    path = pond.folder / "empty.gpkg"
    Pyogrio().write(pond.boxes([("x", 0, 0, 1, 1)]), path, "gone")
    for statement in ("DROP TABLE gone", "DELETE FROM gpkg_geometry_columns", "DELETE FROM gpkg_contents"):
        sql(path, statement)
    with closing(sqlite3.connect(path)) as reader:
        reader.execute("SELECT * FROM gpkg_contents").fetchall()
        draw(maps[0], path)
        assert reader.execute("SELECT count(*) FROM empty").fetchall() == [(30,)]


def test_an_open_connection_sees_the_new_layer_and_keeps_its_changes(pond, maps, project):
    with closing(sqlite3.connect(project, isolation_level=None)) as editor:
        editor.execute("PRAGMA journal_mode = WAL")
        editor.execute("UPDATE layer_styles SET styleName = 'green'")
        draw(maps[0], project)
        assert editor.execute("SELECT count(*) FROM project").fetchall() == [(30,)]
        with pytest.raises(OrfError, match="open for editing"):
            draw(maps[0], project)
    assert sql(project, "PRAGMA integrity_check") == [("ok",)]
    assert sql(project, "SELECT styleName FROM layer_styles")[0] == ("green",)


def test_a_change_saved_during_the_job_is_not_written_over(pond, project):
    with pytest.raises(OrfError, match="meanwhile"), Outputs(Options()) as outputs:
        Pyogrio().write(pond.boxes([("x", 0, 0, 1, 1)]), *outputs.stage_layer(project, "new"))
        sql(project, "UPDATE plots SET class = 'saved'")
    assert sql(project, "SELECT class FROM plots") == [("saved",)]


def test_a_file_of_several_sheets_is_not_replaced(pond, maps):
    openpyxl = pytest.importorskip("openpyxl")
    book = openpyxl.Workbook()
    for sheet in (book.active, book.create_sheet("budget")):
        sheet.append(["a", "b"])
        sheet.append([1, 2])
    book.save(pond.folder / "field.xlsx")
    with pytest.raises(OrfError, match="several layers"):
        draw(maps[0], pond.folder / "field.xlsx")


def test_a_replaced_shapefile_takes_its_indexes_along(pond, maps):
    path = pond.folder / "points.shp"
    draw(maps[0], path)
    for suffix in (".qix", ".sbn", ".sbx"):
        path.with_suffix(suffix).write_bytes(b"old")
    draw(maps[0], path, 45)
    assert {file.suffix for file in pond.folder.glob("points.*")} == {".shp", ".shx", ".dbf", ".prj", ".cpg", ".qml"}


def test_a_new_shapefile_does_not_replace_the_users_table(pond, maps):
    (pond.folder / "points.dbf").write_bytes(b"visits")
    with pytest.raises(OrfError, match=r"would replace .*points\.dbf"):
        draw(maps[0], pond.folder / "points.shp")
    assert (pond.folder / "points.dbf").read_bytes() == b"visits"


def test_the_users_style_stays_and_ours_is_renewed(pond, maps):
    style, change = pond.folder / "lake.qml", pond.folder / "lake.tif"
    pond.infestation(*maps, change=change)
    ours = style.read_text(encoding="utf-8")
    for text in (USERS_STYLE.format("<renderer-v2/>"), ours.replace('opacity="1"', 'opacity="0.5"')):
        style.write_text(text, encoding="utf-8")
        pond.infestation(*maps, change=change)
        assert style.read_text(encoding="utf-8") == text
    style.unlink()
    pond.infestation(*maps, change=change)
    assert style.read_text(encoding="utf-8") == ours


def test_a_kept_style_may_not_misname_the_classes(pond, maps):
    (pond.folder / "lake.qml").write_text(USERS_STYLE.format('<paletteEntry value="1" label="Reeds"/>'))
    with pytest.raises(OrfError, match="names the classes differently"):
        pond.infestation(*maps, change=pond.folder / "lake.tif")


def test_a_raster_and_a_geopackage_of_one_name_each_have_a_style(pond, maps):
    pond.infestation(*maps, change=pond.folder / "out.tif", patches=pond.folder / "out.gpkg")
    assert "paletteEntry" in (pond.folder / "out.qml").read_text(encoding="utf-8")
    assert "singleSymbol" in sql(pond.folder / "out.gpkg", "SELECT styleQML FROM layer_styles")[0][0]


@pytest.mark.parametrize(
    "names", [("out.shp", "out.geojson"), ("out.gpkg", "OUT.gpkg"), ("a.gpkg", "a.gpkg|layername=A")]
)
def test_outputs_may_not_share_a_name(pond, maps, names):
    with pytest.raises(OrfError, match="same name"):
        pond.infestation(*maps, output_zones=pond.folder / names[0], patches=pond.folder / names[1])


def test_the_users_json_stays_and_ours_is_renewed(pond, maps, log):
    theirs = pond.folder / "lake.json"
    theirs.write_text('{"type": "FeatureCollection", "features": []}')
    for name in ("first", "second"):
        Infestation(maps=maps, site=name, report=pond.folder / "lake.html").run(log.progress)
        assert json.loads((pond.folder / "lake-2.json").read_text())["settings"]["site"] == name
    assert theirs.read_text() == '{"type": "FeatureCollection", "features": []}'
    assert log.says("lake-2.json")


def test_our_json_stays_once_the_user_has_added_to_it(pond, maps):
    pond.infestation(*maps)
    path = pond.folder / "report.json"
    path.write_text(json.dumps({"note": "checked", **json.loads(path.read_text())}))
    assert pond.infestation(*maps)["note"] == "checked"


def test_a_table_of_results_is_renewed_until_the_user_edits_it(tmp_path):
    results, table = [{"name": "svm", "accuracy": 0.1 + 0.2, "f1": {"a": None}}], tmp_path / "r-results.csv"
    job = Infestation(maps=["map.tif"], report=tmp_path / "r.html")
    with Outputs(job) as outputs:
        Report("Study", data={"results": results}).write(job.report, job, outputs)
    write_results(table, results)
    with Outputs(Options()) as outputs:
        assert stage_results(None, tmp_path / "r.html", outputs).name == "r-results.csv"
    table.write_bytes(table.read_bytes() + b"my note\r\n")
    with Outputs(Options()) as outputs:
        assert stage_results(None, tmp_path / "r.html", outputs).name == "r-results-2.csv"


@pytest.mark.parametrize("held", ["report.html", "change.tif", "change.qml", "table.csv", "patches.dbf"])
def test_where_one_output_cannot_be_replaced_none_is(pond, maps, project, monkeypatch, held):
    names = {"change": "change.tif", "table": "table.csv", "patches": "patches.shp", "output_zones": project.name}
    outputs = {option: pond.folder / name for option, name in names.items()}
    pond.infestation(*maps, **outputs)
    before, move = contents(pond.folder), os.replace

    def refuse(source, target):
        if target == pond.folder / held:
            raise PermissionError(13, "Permission denied", str(target))
        move(source, target)

    monkeypatch.setattr(os, "replace", refuse)
    with pytest.raises(OrfError, match=held):
        pond.infestation(maps[0], pond.map(CODES[::-1], NAMES, "../c_2024-03-18.tif"), **outputs)
    assert contents(pond.folder) == before


def test_a_locked_geopackage_takes_back_the_other_outputs(pond, project, monkeypatch):
    monkeypatch.setattr("orf_engine.files.geopackage._WAIT_SECONDS", 0.05)
    other, shape = pond.folder / "other.gpkg", pond.boxes([("x", 0, 0, 1, 1)])
    Pyogrio().write(shape, other, "kept")
    before = contents(pond.folder)
    with closing(sqlite3.connect(other)) as writer, pytest.raises(OrfError, match=r"using other\.gpkg"):  # noqa: SIM117
        with Outputs(Options()) as outputs:
            outputs.stage(pond.folder / "table.csv").write_text("new")
            for path in (project, other):
                Pyogrio().write(shape, *outputs.stage_layer(path, "new"))
            writer.execute("BEGIN IMMEDIATE")
    assert contents(pond.folder) == before


def test_a_step_that_is_published_apart_spares_the_jobs_inputs_and_outlasts_its_failure(tmp_path):
    (tmp_path / "image.tif").write_text("mine")
    with pytest.raises(OrfError, match="one of the inputs"), Outputs(Options()) as outputs:
        outputs.protect([tmp_path / "image.tif"])
        with outputs.apart() as step:
            step.stage(tmp_path / "first.txt").write_text("kept")
        outputs.apart().stage(tmp_path / "image.tif")
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"image.tif": "mine", "first.txt": "kept"}


def test_the_result_names_only_what_this_run_wrote(pond, maps):
    outputs = {"report": pond.folder / "r.html", "change": pond.folder / "change.tif"}
    assert Infestation(maps=maps, **outputs).run().written == {"report", "change"}
    assert Infestation(maps=maps[:1], **outputs).run().written == {"report"}
