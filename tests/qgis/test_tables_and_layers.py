"""Labels that are no ordinary layer, and names in the layers that QGIS writes."""

import pytest
from qgis.core import QgsProcessingFeedback, QgsVectorLayer

from orf_engine import read_spectra
from orf_engine.files.layer_files import Pyogrio
from tests.support import places
from tests.support.awkward_names import assert_names_are_text, season
from tests.support.places import CLASSES, FORMS, as_csv, gps_rows, scp_file, shapefile

pytestmark = pytest.mark.slow

image = places.image


@pytest.fixture
def classes(run, image, tmp_path):
    def classes(labels, field):
        run("orf:collectspectra", RASTER=image, LABELS=labels, LABEL_FIELD=field, OUTPUT=tmp_path / "out.csv")
        return read_spectra(tmp_path / "out.csv").labels.tolist()

    return classes


def is_misread(path):
    return [row["class"] for row in QgsVectorLayer(str(path)).getFeatures()] != CLASSES


@pytest.mark.parametrize("title", ["", "Boat survey\n\n"])
@pytest.mark.parametrize("form, separator, mark", [(FORMS[0], ",", "."), (FORMS[0], ";", ","), (FORMS[2], ",", ".")])
def test_a_gps_table_is_labels(classes, write, project, title, form, separator, mark):
    path = write(title + as_csv(gps_rows(form), separator, mark))
    if form == FORMS[2] and not title and is_misread(path):
        pytest.skip("This QGIS's GDAL takes the sign for seconds as the start of a quoted text.")
    assert classes(path, "class") == CLASSES
    assert classes(project.addMapLayer(QgsVectorLayer(str(path), "gps")), "class") == CLASSES


@pytest.mark.parametrize("name, member", [("água 1.scpx", "geometry.gpkg"), ("old.scp", "old.shp")])
def test_a_training_file_of_scp_is_labels(classes, tmp_path, name, member):
    assert classes(scp_file(tmp_path, name, member), "MC_ID") == [1, 2, 3]


def test_training_files_of_scp_label_several_images(run, image, tmp_path):
    labels, later = str(scp_file(tmp_path, "a.scpx", "geometry.gpkg")), tmp_path / "later.tif"
    later.write_bytes(image.read_bytes())
    inputs = {"RASTER": image, "LABELS": labels, "MORE_RASTERS": [str(later)], "MORE_LABELS": [labels]}
    feedback = QgsProcessingFeedback()
    run("orf:train", feedback, **inputs, LABEL_FIELD="MC_ID", FOLDS=0, OUTPUT_MODEL=tmp_path / "m.orf")
    assert "6 spectra of 3 classes" in feedback.textLog()


def test_a_shapefile_that_states_no_encoding_is_utf8(classes, tmp_path):
    assert classes(shapefile(tmp_path, "UTF-8", False), "espèce") == CLASSES


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".kml"])
def test_the_names_of_zones_stay_text(run, tmp_path, suffix):
    maps, zones = season(tmp_path)
    Pyogrio().write(zones, bays := tmp_path / "bays.gpkg", "bays")
    files = {"OUTPUT_ZONES": tmp_path / f"zones{suffix}", "OUTPUT_NEW_PATCHES": tmp_path / f"new{suffix}"}
    run("orf:infestation", INPUT=list(map(str, maps)), ZONES=bays, OUTPUT_REPORT=tmp_path / "r.html", **files)
    for file in files.values():
        assert_names_are_text(file)
