import pytest
from qgis.core import QgsCoordinateTransformContext, QgsVectorFileWriter, QgsVectorLayer

pytestmark = pytest.mark.slow


def save_as(layer, path):
    options = QgsVectorFileWriter.SaveVectorOptions()
    options.driverName = QgsVectorFileWriter.driverForExtension(path.suffix)
    assert not QgsVectorFileWriter.writeAsVectorFormatV3(layer, str(path), QgsCoordinateTransformContext(), options)[0]


@pytest.fixture
def points(run, class_map, tmp_path):
    return QgsVectorLayer(
        run("orf:samplevalidation", INPUT=class_map, COUNT=40, BY_CLASS=True, OUTPUT=tmp_path / "p.gpkg")["OUTPUT"]
    )


@pytest.fixture
def accuracy(run, class_map, tmp_path):
    """Of the 40 points, two are on Unknown, which is no label."""

    def assess(reference, **parameters):
        found = run("orf:assess", INPUT=class_map, REFERENCE=reference, OUTPUT_REPORT=tmp_path / "r.html", **parameters)
        assert "Checked against 38 points" in found["SUMMARY"] and "taken to be" not in found["SUMMARY"]
        return found["OVERALL_ACCURACY"]

    return assess


def test_the_attribute_table_does_not_give_the_maps_answer_away(points):
    shown = {column.name for column in points.attributeTableConfig().columns() if not column.hidden}
    assert {"point", "reference"} <= shown and not shown & {"stratum", "weight", "stratum_sz"}


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".kml"])
def test_points_that_qgis_saves_in_another_format_come_back(points, accuracy, tmp_path, suffix):
    save_as(points, file := tmp_path / f"saved{suffix}")
    assert accuracy(file, LABEL_FIELD="stratum") == pytest.approx(1)


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".gpx", ".kml"])
def test_points_drawn_in_a_crews_format_come_back(run, class_map, accuracy, tmp_path, suffix):
    file = run("orf:samplevalidation", INPUT=class_map, COUNT=40, BY_CLASS=True, OUTPUT=tmp_path / f"p{suffix}")[
        "OUTPUT"
    ]
    assert accuracy(file, LABEL_FIELD="stratum") == pytest.approx(1)


def test_a_table_under_a_title_comes_back(run, class_map, accuracy, tmp_path):
    run("orf:samplevalidation", INPUT=class_map, COUNT=40, BY_CLASS=True, OUTPUT=(file := tmp_path / "p.csv"))
    file.write_text("Boat survey, March\n\n" + file.read_text(encoding="utf-8-sig").replace(",", ";"))
    assert accuracy(file, LABEL_FIELD="stratum") == pytest.approx(1)


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_a_crews_table_does_not_give_the_maps_answer_away(run, class_map, tmp_path, suffix):
    table = QgsVectorLayer(
        run("orf:samplevalidation", INPUT=class_map, COUNT=40, OUTPUT=tmp_path / f"p{suffix}")["OUTPUT"]
    )
    assert not {"stratum", "weight", "stratum_sz"} & set(table.fields().names())
    assert len({feature["stratum_code"] for feature in table.getFeatures()}) == 40
