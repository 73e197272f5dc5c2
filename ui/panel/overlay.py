"""The live preview on the map canvas. It is no layer, so it never changes the project or is saved with it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from qgis.core import QgsPointXY
from qgis.gui import QgsMapCanvas, QgsMapCanvasItem
from qgis.PyQt.QtCore import QRectF
from qgis.PyQt.QtGui import QImage, QPainter, QPolygonF, QTransform

if TYPE_CHECKING:
    import numpy as np


class Overlay(QgsMapCanvasItem):
    """A picture pinned to the map by its four corners."""

    def __init__(self, canvas: QgsMapCanvas) -> None:
        super().__init__(canvas)
        self._canvas = canvas
        self.image = QImage()
        self._corners: list[QgsPointXY] = []
        self.setZValue(-1)  # above the map, below the shape that is being drawn

    def show_picture(self, rgba: np.ndarray, corners: list[QgsPointXY]) -> None:
        """Show rows x columns x 4 bytes. The corners run clockwise from the first pixel, in the canvas's CRS."""
        height, width, _ = rgba.shape
        self.image = QImage(rgba.tobytes(), width, height, QImage.Format.Format_RGBA8888).copy()
        self._corners = corners
        self.updatePosition()

    def clear(self) -> None:
        self.image, self._corners = QImage(), []
        self.update()

    def updatePosition(self) -> None:
        self.prepareGeometryChange()
        self.update()

    def boundingRect(self) -> QRectF:
        return QRectF(self._canvas.viewport().rect())

    def paint(self, painter: QPainter, *_: object) -> None:
        placing = QTransform()
        if self._corners and QTransform.squareToQuad(QPolygonF(map(self.toCanvasCoordinates, self._corners)), placing):
            painter.save()
            painter.setTransform(placing, True)
            painter.drawImage(QRectF(0, 0, 1, 1), self.image)
            painter.restore()
