"""One Processing algorithm that serves every job: it translates the parameters and runs the job."""

from __future__ import annotations

import html
import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProcessingUtils,
)
from qgis.PyQt.QtGui import QIcon
from qgis.PyQt.QtWidgets import QDialog, QWidget

from ...orf_engine.errors import Cancelled, OrfError
from ...orf_engine.files.destinations import file_of
from ...orf_engine.installation import libraries
from ...orf_engine.jobs.fetch import FetchOptions
from ...orf_engine.jobs.job import Job, Result
from ...orf_engine.options.fields import Kind
from ...orf_engine.options.inputs import TrainingData
from ...orf_engine.runtime.progress import Progress
from ...orf_engine.runtime.proxy import through_proxy
from ..background import proxy_variables
from ..common import icon, icon_path, results_folder, tr
from ..layers import read_snapshots
from ..manual import algorithm_url
from ..season_group import IntoSeasonGroup
from .arguments import arguments_of
from .parameters import output, parameter
from .sinks import LayerSink, QgisVectors, apply_style, layer_source, write_layer

Parameters = dict[str, Any]


class JobAlgorithm(QgsProcessingAlgorithm):
    """A job of the engine, with a parameter for each of its options."""

    def __init__(self, job: type[Job]) -> None:
        super().__init__()
        self.job = job
        self._arguments: dict[str, Any] = {}
        self._refusal = ""
        self._proxy: dict[str, str] = {}
        self._results: dict[str, Any] = {}
        self._layers: tuple[str, ...] = ()
        self._styles: dict[str, str] = {}  # layer identifier -> QML; empty where the style lies beside the file

    def createInstance(self) -> JobAlgorithm:
        return JobAlgorithm(self.job)

    def name(self) -> str:
        return self.job.id

    def displayName(self) -> str:
        return tr(self.job.title)

    def groupId(self) -> str:
        return self.job.group.value  # A model's group has its title as its id, and both kinds share a group.

    def group(self) -> str:
        return tr(self.job.group.value)

    def tags(self) -> list[str]:
        return [tr(tag) for tag in ("hyperspectral", "classification", *self.job.tags)]

    def icon(self) -> QIcon:
        return icon(self.job.group.name.lower())

    def svgIconPath(self) -> str:
        return icon_path(self.job.group.name.lower())

    def shortDescription(self) -> str:
        return self.shortHelpString().partition("\n")[0]

    def shortHelpString(self) -> str:
        paragraphs = (inspect.getdoc(self.job) or "").split("\n\n")
        return "\n".join(html.escape(tr(" ".join(text.split())), quote=False) for text in paragraphs)

    def helpUrl(self) -> str:
        return algorithm_url(self.job.id)

    def createCustomParametersWidget(self, parent: QWidget | None = None) -> QDialog | None:
        """A dialog in plainer words for a tool that takes labelled spectra, or None for the usual one."""
        if not issubclass(self.job, TrainingData):
            return None
        try:
            from .training_dialog import training_dialog
        except ImportError:  # Processing's dialog is no part of QGIS's stable interface, and may move.
            return None
        return training_dialog(self, parent)

    def initAlgorithm(self, configuration: Parameters | None = None) -> None:
        keys = {spec.name: spec.key for spec in self.job.options()}
        for spec in self.job.options():
            definition = parameter(spec, keys)
            if spec.kind is Kind.NEW_FOLDER:  # Processing would offer a temporary one, which goes when QGIS closes.
                definition.setGuiDefaultValueOverride(str(results_folder() / self.job.command))
            self.addParameter(definition)
        for name, (kind, label) in self.job.returns.items():
            self.addOutput(output(name, kind, label))
        self.addOutput(output("summary", Kind.TEXT, "Summary"))

    def prepareAlgorithm(
        self, parameters: Parameters, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> bool:
        """Take what is needed from the project's layers, on their own thread."""
        try:
            self._arguments = arguments_of(self, self.job.options(), parameters, context, _progress_of(feedback))
        except (OrfError, Cancelled) as error:
            self._refusal = str(error)  # Raised here, its words would not reach a script that calls processing.run.
        if issubclass(self.job, FetchOptions) and self._arguments.get("start"):
            self._proxy = proxy_variables()
        return True

    def processAlgorithm(
        self, parameters: Parameters, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> Parameters:
        if refusal := libraries.advice(libraries.missing()) or self._refusal:
            raise QgsProcessingException(refusal)
        progress, arguments, self._arguments = _progress_of(feedback), self._arguments, {}
        with _explained(), through_proxy(lambda: self._proxy):
            job = self.job(**read_snapshots(arguments, progress))
            result = job.run(progress, QgisVectors())
            self._collect(job, result, parameters, context)
        progress.info(result.summary)
        return self._results

    def postProcessAlgorithm(self, context: QgsProcessingContext, feedback: QgsProcessingFeedback) -> Parameters:
        """Style the layers that are about to be loaded: Processing opens them without their own styles."""
        if context.project():
            self._load_once(context)
        for identifier, style in self._styles.items():
            layer = QgsProcessingUtils.mapLayerFromString(identifier, context)
            if layer is not None and style:
                apply_style(layer, style)
            elif layer is not None:
                layer.loadDefaultStyle()
        return self._results

    def _collect(self, job: Job, result: Result, parameters: Parameters, context: QgsProcessingContext) -> None:
        """Note the job's values, and the outputs that this run wrote, under their keys."""
        self._results = {name.upper(): _native(result.values.get(name)) for name in job.returns}
        self._results["SUMMARY"] = result.summary
        for spec in job.options():
            value = getattr(job, spec.name)
            if isinstance(value, LayerSink):
                self._fill(value, parameters, context)
            elif spec.name in result.written:
                self._return_file(spec.key, layer_source(value), parameters, context)
        self._layers = result.layers

    def _load_once(self, context: QgsProcessingContext) -> None:
        """Have the job's further layers loaded. One that the project has from an earlier run is read again."""
        layers = context.project().mapLayers().values()
        present = {file_of(layer.source()): layer for layer in layers}
        for place, path in enumerate(self._layers):
            if (layer := present.get(Path(path))) is not None:
                layer.reload()
                layer.triggerRepaint()
                continue
            details = QgsProcessingContext.LayerDetails(Path(path).stem, context.project(), Path(path).stem)
            details.layerSortKey = place
            details.setPostProcessor(IntoSeasonGroup())
            context.addLayerToLoadOnCompletion(str(path), details)
            self._styles[str(path)] = ""

    def _return_file(self, key: str, path: str, parameters: Parameters, context: QgsProcessingContext) -> None:
        """Return a file, and have it loaded if it is a layer and the user asked for that."""
        self._results[key] = path
        project, definition = getattr(parameters.get(key), "destinationProject", None), self.parameterDefinition(key)
        if project and definition.type() in ("rasterDestination", "sink"):
            name = parameters[key].destinationName or definition.description()
            context.addLayerToLoadOnCompletion(path, QgsProcessingContext.LayerDetails(name, project, key))
            self._styles[path] = ""

    def _fill(self, sink: LayerSink, parameters: Parameters, context: QgsProcessingContext) -> None:
        """Fill a temporary or database layer."""
        if sink.features is not None:
            identifier = write_layer(sink.features, partial(self.parameterAsSink, parameters, sink.key, context))
            self._results[sink.key], self._styles[identifier] = identifier, sink.features.style


def _progress_of(feedback: QgsProcessingFeedback) -> Progress:
    """The engine's view of Processing's log, progress bar and cancel button."""
    return Progress(
        feedback.pushInfo, feedback.pushWarning, lambda done: feedback.setProgress(100 * done), feedback.isCanceled
    )


@contextmanager
def _explained() -> Iterator[None]:
    """Turn the failures that a user can act on into Processing's own exception, which is shown without a traceback."""
    try:
        yield
    except (OrfError, Cancelled) as error:
        raise QgsProcessingException(str(error)) from None
    except MemoryError:
        raise QgsProcessingException(tr("The computer ran out of memory.")) from None
    except libraries.IMPORT_FAILURES:
        if advice := libraries.advice(libraries.unusable()):
            raise QgsProcessingException(advice) from None
        raise


def _native(value: Any) -> Any:
    """NumPy numbers and paths as values that Qt can carry."""
    if isinstance(value, list | tuple):
        return [_native(item) for item in value]
    return str(value) if isinstance(value, Path) else value.item() if hasattr(value, "item") else value
