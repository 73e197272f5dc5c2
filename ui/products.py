"""'Add satellite product', from the menu and from the panel."""

from __future__ import annotations

from qgis.core import QgsMapLayer, QgsProject


def add_product() -> list[QgsMapLayer]:
    """Open the tool's dialog. Returns the layers that it has added by the time it is closed."""
    from qgis import processing

    sources = (processing.execAlgorithmDialog("orf:addproduct") or {}).get("LAYERS") or ()
    return [layer for layer in QgsProject.instance().mapLayers().values() if layer.source() in sources]
