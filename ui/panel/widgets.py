"""The pieces that the panel's steps are made of."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from qgis.core import QgsApplication, QgsMapLayer, QgsProject, QgsVectorLayer
from qgis.gui import (
    QgsCollapsibleGroupBoxBasic,
    QgsDateEdit,
    QgsFieldComboBox,
    QgsFileWidget,
    QgsFilterLineEdit,
    QgsMapLayerComboBox,
    QgsScrollArea,
)
from qgis.PyQt.QtCore import Qt, QUrl
from qgis.PyQt.QtGui import QDesktopServices
from qgis.PyQt.QtWidgets import (
    QComboBox,
    QFormLayout,
    QFrame,
    QHBoxLayout,
    QLabel,
    QPushButton,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from ..common import results_folder, tr
from .runs import Outcome

_WEB_PROVIDERS = ["wms", "wcs", "arcgismapserver"]
_PROBLEM = "QLabel { border: 0 solid #d55e00; border-left-width: 3px; padding-left: 3px }"


class Note(QLabel):
    """A wrapped message that is never read as HTML, and takes no room when it is empty."""

    def __init__(self, text: str = "") -> None:
        super().__init__(text, wordWrap=True, textFormat=Qt.TextFormat.PlainText)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.setMinimumWidth(1)  # A long file name must not widen the panel.
        if not text:
            self.hide()

    def say(self, text: str, problem: bool = False) -> None:
        """Show each line of the text as a paragraph."""
        self.setText("\n\n".join(line for line in text.splitlines() if line))
        self.setStyleSheet(_PROBLEM if problem else "")
        self.setVisible(bool(text))


class LayerChoice(QgsMapLayerComboBox):
    """A choice of layer that starts empty, and empties when its layer is removed instead of taking another."""

    def __init__(self, filters: Any, tip: str) -> None:
        super().__init__(toolTip=tip)
        self.setFilters(filters)
        self.setExcludedProviders(_WEB_PROVIDERS)
        self.setAllowEmptyLayer(True)
        self.setLayer(None)
        shrinkable(self)
        QgsProject.instance().layerWillBeRemoved[str].connect(self._forget)

    def _forget(self, layer_id: str) -> None:
        if self.currentLayer() is not None and self.currentLayer().id() == layer_id:
            self.setLayer(None)


class FieldChoice(QgsFieldComboBox):
    """The class field of the chosen layer. It starts on a field with one of the `likely` names."""

    def __init__(self, layers: LayerChoice, *likely: str) -> None:
        super().__init__()
        self._likely = likely
        self.setAllowEmptyFieldName(True)
        self.setEnabled(False)
        shrinkable(self)
        layers.layerChanged.connect(self._follow)
        self._held = ""
        self.model().modelAboutToBeReset.connect(self._hold)
        self.model().modelReset.connect(self._release)

    def _hold(self) -> None:
        """QGIS lists the fields anew whenever one gets a default value, and would forget the choice."""
        self._held = self.currentField()
        self.blockSignals(True)

    def _release(self) -> None:
        self.setField(self._held)
        self.blockSignals(False)
        if self.currentField() != self._held:
            self.fieldChanged.emit(self.currentField())

    def _follow(self, layer: QgsMapLayer | None) -> None:
        vector = layer if isinstance(layer, QgsVectorLayer) else None
        self.setLayer(vector)
        self.setEnabled(vector is not None)
        names = {} if vector is None else {name.casefold(): name for name in vector.fields().names()}
        self.setField(next((names[name] for name in self._likely if name in names), ""))


class Step(QgsCollapsibleGroupBoxBasic):
    """One numbered step."""

    def __init__(self, title: str) -> None:
        super().__init__(title)
        self.form = QFormLayout(self)
        self.form.setVerticalSpacing(4)
        self.form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self.note = Note()

    def add(self, label: str, *widgets: QWidget) -> None:
        """A row. Without a label, it is as wide as the step."""
        field = widgets[0]
        if len(widgets) > 1:
            field = QHBoxLayout()
            for widget in widgets:
                field.addWidget(widget)
        self.form.addRow(*([label] if label else []), field)


class ReportButton(QPushButton):
    """Opens a report in the browser. It is enabled while it has one that exists."""

    def __init__(self) -> None:
        super().__init__(QgsApplication.getThemeIcon("/mIconHtml.svg"), tr("Open report"))
        self.setValue("")
        self.clicked.connect(self._open)

    def value(self) -> str:
        return self._path

    def setValue(self, path: str) -> None:
        self._path = path if os.path.isfile(path) else ""
        self.setEnabled(bool(self._path))

    def _open(self) -> None:
        QDesktopServices.openUrl(QUrl.fromLocalFile(self._path))


class Page(QgsScrollArea):
    """Steps, one below another."""

    def __init__(self, *steps: Step) -> None:
        super().__init__(widgetResizable=True, frameShape=QFrame.Shape.NoFrame)
        content = QWidget()
        column = QVBoxLayout(content)
        for step in steps:
            column.addWidget(step)
        column.addStretch()
        self.setWidget(content)
        self.setVerticalOnly(True)


class RunStep(Step):
    """A step that runs an algorithm, says how it went, and opens its report."""

    def __init__(self, title: str, verb: str) -> None:
        super().__init__(title)
        self.run = button(verb, "mActionStart")
        self.open_report = ReportButton()

    @property
    def report(self) -> str:
        """The file of the latest report; empty if there is none."""
        return self.open_report.value()

    def add_buttons(self, *results: QWidget) -> None:
        """The last rows: the buttons, any widgets that show the result, and the note."""
        self.add("", self.run, self.open_report)
        for widget in (*results, self.note):
            self.add("", widget)

    def show_outcome(self, outcome: Outcome) -> None:
        self.note.say(outcome.message, outcome.failed)
        self.open_report.setValue(outcome.outputs.get("OUTPUT_REPORT", ""))


def button(text: str, icon: str, tip: str = "", action: Callable[[], object] | None = None) -> QPushButton:
    """A button with one of QGIS's own icons."""
    widget = QPushButton(QgsApplication.getThemeIcon(f"/{icon}.svg"), text, toolTip=tip)
    if action is not None:
        widget.clicked.connect(lambda: action())
    return widget


def side_button(text: str, icon: str, tip: str, action: Callable[[], object] | None = None) -> QPushButton:
    """A button that leaves the rest of its row to another widget."""
    widget = button(text, icon, tip, action)
    widget.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
    return widget


def file_choice(placeholder: str, file_filter: str = "") -> QgsFileWidget:
    """A file name with a button to browse for it."""
    widget = QgsFileWidget()
    widget.setFilter(file_filter)
    widget.lineEdit().setPlaceholderText(placeholder)
    return widget


def chosen_results(choice: QgsFileWidget) -> Path:
    """The folder that is chosen for the results, or else the default one."""
    return Path(choice.filePath() or results_folder())


def day_choice(empty: str) -> QgsDateEdit:
    """A day with a calendar. It starts on none, which is shown as `empty`."""
    widget = QgsDateEdit()
    widget.setDisplayFormat("yyyy-MM-dd")
    widget.setNullRepresentation(empty)
    widget.clear()
    return widget


def text_line(placeholder: str) -> QgsFilterLineEdit:
    """A line of text with a button that clears it."""
    line = QgsFilterLineEdit()
    line.setPlaceholderText(placeholder)
    return line


def shrinkable(box: QComboBox) -> QComboBox:
    """Let a list be narrower than its longest entry."""
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    box.setMinimumContentsLength(8)
    return box
