"""Writing the engine's features to wherever the user sends a vector output."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsDataSourceUri,
    QgsFeature,
    QgsFeatureSink,
    QgsField,
    QgsFields,
    QgsJsonUtils,
    QgsMapLayer,
    QgsVectorFileWriter,
    QgsWkbTypes,
)
from qgis.PyQt.QtCore import QVariant
from qgis.PyQt.QtXml import QDomDocument

from ...orf_engine.errors import OrfError
from ..layers import Snapshot

if TYPE_CHECKING:
    from ...orf_engine.vectors import Features

#: Takes fields, geometry type and CRS, and returns a sink with the identifier of its layer.
SinkOpener = Callable[[QgsFields, Any, QgsCoordinateReferenceSystem], tuple[QgsFeatureSink, str]]

#: QGIS 3.22 takes field types in no other form.
_FIELD_TYPES = {str: QVariant.String, int: QVariant.LongLong, float: QVariant.Double}  # noqa: QGS402
_PROVIDER_PREFIX = re.compile(r"\w{2,}:")  # memory:, ogr: or postgres:, but not a drive letter


class VectorOutput:
    """A job's vector sink. It keeps the features, so that nothing is touched unless the job succeeds."""

    def __init__(self, key: str, destination: str) -> None:
        self.key = key
        self.destination = destination
        #: The file that will be replaced, which the job checks against its inputs; empty for a layer in a database.
        self.path = "" if _PROVIDER_PREFIX.match(destination) else _with_extension(destination)
        self.features: Features | None = None

    def __call__(self, features: Features) -> None:
        self.features = features

    def refuse_tables(self, inputs: Iterable[Snapshot]) -> None:
        """Refuse a table of a GeoPackage that is one of the inputs. Its other tables may be written."""
        if not self.destination.startswith("ogr:"):
            return
        uri = QgsDataSourceUri(self.destination.removeprefix("ogr:"))
        for source in inputs:
            same_file = source.path and Path(source.path).resolve() == Path(uri.database()).resolve()
            if same_file and source.table.casefold() in ("", uri.table().casefold()):
                raise OrfError(f"The output {uri.table()} would replace one of the inputs. Choose another name for it.")


def write_layer(features: Features, open_sink: SinkOpener) -> str:
    """Add the features to a new sink, and return the identifier of its layer."""
    fields = QgsFields()
    types = [features.field_type(name) for name in features.fields]
    for name, kind in zip(features.fields, types, strict=True):
        fields.append(QgsField(name, _FIELD_TYPES[kind]))
    geometry_type = QgsWkbTypes.parseType(features.geometry_type)
    sink, identifier = open_sink(fields, geometry_type, QgsCoordinateReferenceSystem(features.crs or ""))
    shapes = [{"type": "Feature", "geometry": geometry, "properties": {}} for geometry in features.geometries]
    parsed = QgsJsonUtils.stringToFeatureList(json.dumps({"type": "FeatureCollection", "features": shapes}))
    for shape, *values in zip(parsed, *features.fields.values(), strict=True):
        feature, geometry = QgsFeature(fields), shape.geometry()
        if QgsWkbTypes.isMultiType(geometry_type):
            geometry.convertToMultiType()
        feature.setGeometry(geometry)
        feature.setAttributes(
            [None if value is None else kind(value) for kind, value in zip(types, values, strict=True)]
        )
        if not sink.addFeature(feature, QgsFeatureSink.Flag.FastInsert):
            raise OrfError(f"Cannot write {features.name}: {sink.lastError()}")
    if not sink.flushBuffer():
        raise OrfError(f"Cannot write {features.name}: {sink.lastError()}")
    return identifier


def apply_style(layer: QgsMapLayer, style: str) -> None:
    """Give the layer a style, from the text of a .qml file."""
    document = QDomDocument()
    document.setContent(style)
    layer.importNamedStyle(document)


def _with_extension(path: str) -> str:
    return path if QgsVectorFileWriter.driverForExtension(Path(path).suffix) else f"{path}.gpkg"
