"""The styles that the engine writes, as QGIS reads them."""

from qgis.core import QgsExpressionContextUtils, QgsFeature, QgsRenderContext, QgsVectorLayer
from qgis.PyQt.QtXml import QDomDocument

from orf_engine.report.styles import validation_style, zone_style
from orf_engine.spectra.classes import Classes

NAME = """Pontédéria <b>"x" & [% 1 %] '"""


def styled(fields, style):
    layer, document = QgsVectorLayer(fields, "layer", "memory"), QDomDocument()
    document.setContent(style)
    assert layer.importNamedStyle(document)[0]
    return layer


def colour(layer, *attributes):
    feature, context, renderer = QgsFeature(layer.fields()), QgsRenderContext(), layer.renderer().clone()
    feature.setAttributes(list(attributes))
    context.expressionContext().appendScope(QgsExpressionContextUtils.layerScope(layer))
    context.expressionContext().setFeature(feature)
    renderer.startRender(context, layer.fields())
    shown = renderer.symbolForFeature(feature, context).color().name()
    renderer.stopRender(context)
    return shown


def test_validation_points_are_labelled_from_a_list_without_seeing_the_map():
    style = validation_style(
        Classes((NAME, "Other"), (1, 2), ("#009e73", "#d55e00")), ["point", "reference", "stratum"]
    )
    layer = styled("Point?field=fid:int&field=point:int&field=reference:string&field=stratum:string", style)
    widget, form = layer.editorWidgetSetup(2), layer.editFormConfig()
    assert (widget.type(), widget.config()["map"]) == ("ValueMap", [{NAME: NAME}, {"Other": "Other"}])
    assert [(field.name(), field.idx()) for field in form.tabs()] == [("point", 1), ("reference", 2)]
    assert (form.readOnly(2), form.readOnly(3)) == (False, True)
    assert [colour(layer, 1, 1, label, "x") for label in (NAME, None)] == ["#009e73", "#ffffff"]


def test_zones_darken_with_infestation_and_show_without_plants():
    style = zone_style("infest_pct", "infest_ha", "infested")
    layer = styled("MultiPolygon?field=infest_pct:double&field=infest_ha:double", style)
    assert [colour(layer, value, 1.0) for value in (0.0, 100.0, None)] == ["#feedde", "#a63603", "#1d262d"]
