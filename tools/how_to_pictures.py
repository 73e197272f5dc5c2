"""Take the pictures of the toolbox's dialogs in docs/images, in the QGIS desktop. See docs/release.md."""

from __future__ import annotations

import shutil
import time
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import rasterio

from .build_zip import ROOT
from .screenshots import IMAGES, take_pictures
from .simulated_products import Scene, sentinel2

SITE = ROOT / "orf_engine" / "sample_data"
_HEIGHT = 560


class _Site(Scene):
    """The simulated site on a day with a cloud, as the scene of a product."""

    @cached_property
    def _cube(self) -> np.ndarray:
        with rasterio.open(SITE / "image_2024-03-11.tif") as image:
            return np.asarray(image.read() * image.scales[0])

    @property
    def fill(self) -> np.ndarray:
        return np.zeros((self.height, self.width), bool)

    def band(self, nm: float) -> np.ndarray:
        return np.asarray(self._cube[np.abs(np.linspace(420, 910, len(self._cube)) - nm).argmin()])


def _settle() -> None:
    from qgis.core import QgsApplication

    for _ in range(60):
        QgsApplication.processEvents()
        time.sleep(0.02)


def _save(name: str, dialog: Any, layer: Any) -> None:
    """A dialog beside the map of a layer."""
    from qgis import utils
    from qgis.PyQt.QtCore import QRect
    from qgis.PyQt.QtGui import QPainter, QPixmap

    canvas = utils.iface.mapCanvas()
    canvas.setFixedSize(700, _HEIGHT)
    dialog.show()
    _settle()
    canvas.setDestinationCrs(layer.crs())
    canvas.setExtent(layer.extent())
    canvas.refresh()
    _settle()
    left, right = dialog.grab(), canvas.grab()
    picture = QPixmap(left.width() + right.width(), right.height())
    picture.fill()
    painter = QPainter(picture)
    painter.drawPixmap(left.rect().translated(0, (right.height() - left.height()) // 2), left)
    painter.drawPixmap(QRect(left.width(), 0, right.width(), right.height()), right)
    painter.end()
    picture.save(str(IMAGES / f"{name}.png"))
    dialog.hide()


def _run(algorithm: str, **parameters: Any) -> tuple[Any, dict[str, Any]]:
    """The tool's dialog with these parameters, and what running it returns."""
    from qgis import processing

    dialog = processing.createAlgorithmDialog(algorithm, parameters)
    dialog.hideShortHelp()
    dialog.resize(560, _HEIGHT)
    return dialog, processing.run(algorithm, parameters)


def photograph() -> None:
    """Show a product, map a season, train on two dates, and draw validation points. The working folder is temporary."""
    from qgis import processing, utils
    from qgis.core import QgsProject
    from qgis.PyQt.QtWidgets import QScrollArea

    iface = utils.iface
    iface.mainWindow().setGeometry(0, 0, 1500, 940)
    sentinel2(Path("downloads"), _Site(96, 150))
    dialog, outputs = _run("orf:addproduct", FOLDER="downloads", COLOURS="Colour infrared", OUTPUT="layers")
    _save("add-product", dialog, iface.addRasterLayer(outputs["LAYERS"][0], "product"))
    QgsProject.instance().clear()

    shutil.copytree(SITE / "season", "season")
    labels = {"LABELS": str(SITE / "training.geojson"), "LABEL_FIELD": "class"}
    processing.run("orf:train", {"RASTER": str(SITE / "image_2024-03-18.tif"), **labels, "OUTPUT_MODEL": "weevil.orf"})
    dialog, outputs = _run("orf:batchclassify", FOLDER="season", MODEL="weevil.orf", OUTPUT="maps")
    class_map = iface.addRasterLayer(outputs["MAPS"][0], "map")
    _save("batch", dialog, class_map)

    first, later = (Path(shutil.copy(SITE / f"image_2024-03-{day}.tif", ".")).name for day in (18, 11))
    labels["LABELS"] = Path(shutil.copy(labels["LABELS"], ".")).name
    dialog, _ = _run("orf:train", RASTER=first, MORE_RASTERS=[later], **labels, OUTPUT_MODEL="dates.orf")
    dialog.show()
    _settle()
    for area in dialog.findChildren(QScrollArea):
        area.verticalScrollBar().setValue(area.verticalScrollBar().maximum())
    _save("several-images", dialog, class_map)

    dialog, outputs = _run("orf:cover", INPUT="season/lake_2024-04-01.tif", MODEL="weevil.orf", OUTPUT="cover.tif")
    _save("cover", dialog, cover := iface.addRasterLayer(outputs["OUTPUT"], "cover"))
    QgsProject.instance().removeMapLayer(cover)

    processing.run("orf:samplevalidation", {"INPUT": class_map, "COUNT": 150, "OUTPUT": "points.gpkg"})
    points = iface.addVectorLayer("points.gpkg|layername=points", "Validation points", "ogr")
    points.startEditing()
    form = iface.getFeatureForm(points, next(points.getFeatures()))
    form.resize(320, 150)
    _save("validation-points", form, class_map)


if __name__ == "__main__":
    take_pictures("how_to_pictures")
