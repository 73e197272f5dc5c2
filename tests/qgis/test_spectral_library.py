"""The EnMAP-Box's libraries and Google Earth's folders, read and written by QGIS alone."""

import csv
import json
import sys

import pytest
from qgis.core import QgsFeature, QgsVectorLayer
from qgis.PyQt.QtCore import QByteArray

PROFILE = {"x": [450, 550, 650], "y": [0.04, None, 0.05], "xUnit": "nm"}


@pytest.fixture(autouse=True)
def without_pyogrio(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyogrio", None)


@pytest.fixture
def collect(run, tmp_path):
    def collect(**inputs):
        with open(run("orf:collectspectra", OUTPUT=tmp_path / "out.csv", **inputs)["OUTPUT"], encoding="utf-8") as file:
            return list(csv.DictReader(file))

    return collect


@pytest.mark.parametrize("name", ["library.gpkg", "library.geojson"])
def test_a_library_is_written_for_the_enmap_box_and_read_back(run, collect, tmp_path, name):
    table = tmp_path / "table.csv"
    table.write_text("label,450,550,650\nroseau é,0.04,,0.05\nmud,0.1,0.2,0.3\n", encoding="utf-8")
    path = run("orf:collectspectra", SPECTRA=table, OUTPUT_LIBRARY=tmp_path / name)["OUTPUT_LIBRARY"]
    layer = QgsVectorLayer(path)
    assert layer.editorWidgetSetup(layer.fields().indexOf("profiles")).type() == "SpectralProfile"
    assert layer.renderer() or name.endswith("json")  # GeoJSON without any point has no geometry type to draw
    run("orf:collectspectra", SPECTRA=table, OUTPUT=tmp_path / f"named as the table {name}")
    assert collect(SPECTRA=tmp_path / f"named as the table {name}") == collect(SPECTRA=table)
    assert collect(SPECTRA=path) == collect(SPECTRA_LAYER=layer) == collect(SPECTRA=table)


def test_profiles_in_a_binary_field(collect):
    layer = QgsVectorLayer("None?field=class:string&field=profiles:binary", "library", "memory")
    feature = QgsFeature(layer.fields())
    feature.setAttributes(["reed", QByteArray(json.dumps(PROFILE).encode())])
    layer.dataProvider().addFeature(feature)
    assert collect(SPECTRA_LAYER=layer) == [{"label": "reed", "450": "0.04", "650": "0.05"}]


def test_profiles_in_a_json_field(collect, tmp_path):
    feature = {"type": "Feature", "geometry": None, "properties": {"class": "reed", "profiles": PROFILE}}
    (tmp_path / "library.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": [feature]}))
    assert collect(SPECTRA=tmp_path / "library.geojson") == [{"label": "reed", "450": "0.04", "650": "0.05"}]


def test_every_folder_of_a_google_earth_file_is_read(collect, kml_folders):
    image, labels = kml_folders
    rows = collect(RASTER=image, LABELS=labels, LABEL_FIELD="Name")
    assert [row["label"] for row in rows] == ["reed", "mud"]
