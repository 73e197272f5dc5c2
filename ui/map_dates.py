"""The dates of our maps, for the temporal controller. QGIS reads them from a raster's style, and then resets them."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from qgis.core import QgsMapLayer, QgsRasterLayer
from qgis.PyQt.QtXml import QDomDocument

from ..orf_engine.errors import OrfError
from ..orf_engine.files.companions import read_style, seal_of


def restore_dates(layers: Iterable[QgsMapLayer]) -> None:
    """Give each map the date in its style, unless it has one already, as in a saved project."""
    for layer in layers:
        if not isinstance(layer, QgsRasterLayer) or layer.providerType() != "gdal":
            continue
        with suppress(OSError, ValueError, OrfError):  # Any raster may be added, from anywhere.
            style, document = read_style(Path(layer.source())), QDomDocument()
            if "<temporal" in style and seal_of(style) and layer.temporalProperties().fixedTemporalRange().isInfinite():
                document.setContent(style)
                layer.importNamedStyle(document, QgsMapLayer.StyleCategory.Temporal)
