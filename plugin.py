"""What QGIS loads. No numerical library is imported until an algorithm runs or the panel opens."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from qgis.core import QgsApplication
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import QAction, QMessageBox

from .ui import dependencies
from .ui.common import NAME, icon, tr
from .ui.processing.provider import Provider

if TYPE_CHECKING:
    from .ui.panel.dock import Panel


class Plugin:
    """The Processing provider, and in the desktop the button that opens the panel."""

    def __init__(self, interface: Any) -> None:
        self.iface = interface
        self.provider: Provider | None = None
        self.action: QAction | None = None
        self.panel: Panel | None = None

    def initProcessing(self) -> None:
        if self.provider is None:
            self.provider = Provider()
            self.provider.register()

    def initGui(self) -> None:
        self.initProcessing()
        self.action = QAction(icon("plugin"), tr("Oblique Forest panel"), self.iface.mainWindow())
        self.action.setObjectName("obliqueForestAction")
        self.action.triggered.connect(self.show_panel)
        self.iface.addToolBarIcon(self.action)
        self.iface.addPluginToRasterMenu(NAME, self.action)

    def show_panel(self) -> None:
        """Open the panel, or say which libraries it lacks."""
        if self.panel is None:
            if advice := dependencies.advice(dependencies.unusable()):
                QMessageBox.warning(self.iface.mainWindow(), NAME, advice)
                return
            from .ui.panel.dock import Panel

            self.panel = Panel(self.iface)
            self.iface.addDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, self.panel)
        self.panel.setUserVisible(True)

    def unload(self) -> None:
        if self.panel is not None:
            self.panel.shut_down()
            self.iface.removeDockWidget(self.panel)
            self.panel.deleteLater()
        if self.action is not None:
            self.iface.removeToolBarIcon(self.action)
            self.iface.removePluginRasterMenu(NAME, self.action)
            self.action.deleteLater()
        if self.provider is not None:
            QgsApplication.processingRegistry().removeProvider(Provider.ID)
        self.panel = self.action = self.provider = None
