"""Write the Processing models in resources/models: `make generated`."""

from __future__ import annotations

from typing import Any, TypeAlias

from qgis.analysis import QgsNativeAlgorithms
from qgis.core import (
    QgsApplication,
    QgsProcessing,
    QgsProcessingModelAlgorithm,
    QgsProcessingModelChildAlgorithm,
    QgsProcessingModelChildParameterSource,
    QgsProcessingModelOutput,
    QgsProcessingModelParameter,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterField,
    QgsProcessingParameterFile,
    QgsProcessingParameterMultipleLayers,
    QgsProcessingParameterNumber,
    QgsProcessingParameterRasterLayer,
    QgsProcessingParameterString,
)
from qgis.PyQt.QtCore import QPointF

from .build_zip import ROOT
from .plugin_here import import_plugin

Source: TypeAlias = QgsProcessingModelChildParameterSource
TYPES = QgsProcessing.SourceType
_GROUP = "Whole jobs"


class Builder:
    """A model with its inputs in a column on the left, and its steps going down beside them."""

    def __init__(self, name: str, help: str) -> None:
        self.model = QgsProcessingModelAlgorithm(name, _GROUP)
        self.model.setHelpContent({"ALG_DESC": help, "SHORT_DESCRIPTION": help.partition(". ")[0] + "."})
        self._inputs: list[str] = []

    def ask(self, definition: QgsProcessingParameterDefinition) -> Source:
        """Add an input."""
        box = QgsProcessingModelParameter(definition.name())
        box.setPosition(QPointF(130, 60 + 90 * len(self._inputs)))
        self._inputs.append(definition.name())
        self.model.addModelParameter(definition, box)
        self.model.setParameterOrder(self._inputs)
        return Source.fromModelParameter(definition.name())

    def step(self, name: str, title: str, algorithm: str, keep: dict[str, str] | None = None, **inputs: Any) -> None:
        """Add a step. `keep` names those of its outputs that are outputs of the model."""
        child = QgsProcessingModelChildAlgorithm(algorithm)
        row = 80 + 170 * len(self.model.childAlgorithms())
        child.setChildId(name)
        child.setDescription(title)
        child.setPosition(QPointF(460, row))
        # QGIS 3.22 calls a model invalid unless each step states the defaults of its mandatory parameters.
        for definition in child.algorithm().parameterDefinitions():
            optional = definition.flags() & QgsProcessingParameterDefinition.Flag.FlagOptional
            if not optional and not definition.isDestination():
                inputs.setdefault(definition.name(), definition.defaultValue())
        for key, value in inputs.items():
            child.addParameterSources(
                key,
                [value if isinstance(value, QgsProcessingModelChildParameterSource) else Source.fromStaticValue(value)],
            )
        outputs = {}
        for place, (key, label) in enumerate((keep or {}).items()):
            outputs[label] = output = QgsProcessingModelOutput(label, label)
            output.setChildId(name)
            output.setChildOutputName(key)
            output.setPosition(QPointF(790, row + 50 * place))
        child.setModelOutputs(outputs)
        self.model.addChildAlgorithm(child)

    def write(self) -> None:
        path = ROOT / "resources" / "models" / f"{self.model.name().lower().replace(' ', '_')}.model3"
        self.model.updateDestinationParameters()
        for output in self.model.destinationParameterDefinitions():
            output.setGuiDefaultValueOverride(None)  # A folder's is in the home of whoever runs this.
        valid, faults = self.model.validate()
        if not valid or not self.model.toFile(str(path)):
            raise RuntimeError(f"Cannot write {path}: {faults}")


def library_to_report() -> Builder:
    """Train on a library, map each date, and report the infestation."""
    build = Builder(
        "Library to infestation report",
        "Trains on a field library, maps one image for each date, and reports the infested hectares. "
        "Each image states its date, or has it in its file name as 2024-03-18. "
        "Classes with 'infested' and 'healthy' in their names are found automatically.",
    )
    library = build.ask(QgsProcessingParameterFile("LIBRARY", "Library of labelled spectra"))
    images = build.ask(QgsProcessingParameterMultipleLayers("IMAGES", "Images, one for each date", TYPES.TypeRaster))
    zones = build.ask(QgsProcessingParameterFeatureSource("ZONES", "Zones", [TYPES.TypeVectorPolygon], optional=True))
    infested = build.ask(QgsProcessingParameterString("INFESTED", "Infested classes", optional=True))
    healthy = build.ask(QgsProcessingParameterString("HEALTHY", "Healthy classes", optional=True))
    build.step("train", "Train", "orf:train", {"OUTPUT_MODEL": "Model"}, SPECTRA=library)
    model = Source.fromChildOutput("train", "OUTPUT_MODEL")
    build.step("map", "Map each date", "orf:batchclassify", {"OUTPUT": "Folder of maps"}, INPUT=images, MODEL=model)
    build.step(
        "infestation",
        "Report infestation",
        "orf:infestation",
        {"OUTPUT_REPORT": "Report", "OUTPUT_ZONES": "Infestation by zone", "OUTPUT_CHANGE": "Change map"},
        INPUT=Source.fromChildOutput("map", "MAPS"),
        ZONES=zones,
        INFESTED=infested,
        HEALTHY=healthy,
    )
    return build


def polygons_to_assessed_map() -> Builder:
    """Hold out whole polygons of each class, train on the others, and check the map against those held out."""
    build = Builder(
        "Polygons to assessed map",
        "Trains on some of your polygons, maps the image, and checks the map against the others. "
        "Polygons are held out whole, from every class, and the same ones on every run.",
    )
    image = build.ask(QgsProcessingParameterRasterLayer("IMAGE", "Image"))
    polygons = build.ask(
        QgsProcessingParameterFeatureSource("POLYGONS", "Labelled polygons", [TYPES.TypeVectorPolygon])
    )
    field = build.ask(QgsProcessingParameterField("CLASS_FIELD", "Class field", parentLayerParameterName="POLYGONS"))
    build.ask(QgsProcessingParameterNumber("EVERY", "Hold out one polygon in every", defaultValue=3, minValue=2))
    build.step(
        "shuffle",
        "Shuffle each class",
        "native:addautoincrementalfield",
        INPUT=polygons,
        FIELD_NAME="orf_turn",
        START=1,
        GROUP_FIELDS=field,
        SORT_EXPRESSION="md5(geom_to_wkt($geometry))",
    )
    build.step(
        "split",
        "Hold out whole polygons",
        "native:extractbyexpression",
        {"OUTPUT": "Held-out polygons"},
        INPUT=Source.fromChildOutput("shuffle", "OUTPUT"),
        EXPRESSION=Source.fromExpression("'orf_turn % ' || coalesce(@EVERY, 3) || ' = 0'"),
    )
    labels = Source.fromChildOutput("split", "FAIL_OUTPUT")
    build.step(
        "train",
        "Train",
        "orf:train",
        {"OUTPUT_MODEL": "Model"},
        RASTER=image,
        LABELS=labels,
        LABEL_FIELD=field,
        FOLDS=0,
    )
    model = Source.fromChildOutput("train", "OUTPUT_MODEL")
    build.step("map", "Map", "orf:classify", {"OUTPUT": "Class map"}, INPUT=image, MODEL=model)
    build.step(
        "assess",
        "Assess",
        "orf:assess",
        {"OUTPUT_REPORT": "Report"},
        INPUT=Source.fromChildOutput("map", "OUTPUT"),
        REFERENCE=Source.fromChildOutput("split", "OUTPUT"),
        LABEL_FIELD=field,
    )
    return build


def main() -> None:
    """Start QGIS with the plugin, and write both models."""
    application = QgsApplication([], False)
    application.initQgis()
    QgsApplication.processingRegistry().addProvider(QgsNativeAlgorithms())
    plugin = import_plugin().classFactory(None)
    plugin.initProcessing()
    library_to_report().write()
    polygons_to_assessed_map().write()
    application.exitQgis()


if __name__ == "__main__":
    main()
