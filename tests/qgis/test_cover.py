import pytest
from qgis.core import QgsRasterLayer

pytestmark = pytest.mark.slow


def test_cover_opens_as_a_ramp_of_the_worst_level(run, image_path, model, tmp_path):
    found = run("orf:cover", INPUT=image_path, MODEL=model, OUTPUT=tmp_path / "cover.tif")
    layer = QgsRasterLayer(found["OUTPUT"])
    renderer = layer.renderer()
    assert renderer.type() == "singlebandpseudocolor" and "Severe" in layer.bandName(renderer.usesBands()[0])
    items = renderer.shader().rasterShaderFunction().colorRampItemList()
    assert [(item.value, item.label) for item in items[::4]] == [(0, "0% Severe"), (1, "100% Severe")]
    assert "Severe: " in found["SUMMARY"] and found["UNKNOWN_SHARE"] < 0.05
