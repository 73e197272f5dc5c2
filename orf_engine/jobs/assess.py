"""Options of `orf:assess`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from ..options.fields import REQUIRED, Group, Kind, PathLike, VectorSink, VectorSource, option
from ..options.inputs import levels_option, report_option
from ..options.reference import (
    LABEL_FIELD,
    ReferenceDesign,
)
from .job import Job


@dataclass(frozen=True, kw_only=True)
class Assess(ReferenceDesign, Job):
    """Compares a class map with reference data, and estimates the true area of each class.

    Any class map will do. Classes are matched by name if both sides have names, and otherwise by code.

    Random points, such as those from 'Draw validation points', give the accuracy and error-adjusted hectares with
    95% intervals. Polygons or a reference raster give the accuracy only; a polygon counts as one sample.
    References that were used for training are left out.
    """

    id = "assess"
    command = "assess"
    title = "Assess accuracy and area"
    group = Group.ASSESSMENT
    tags = ("accuracy", "confusion", "error matrix", "kappa", "area", "hectares")
    returns: ClassVar = {"overall_accuracy": (Kind.NUMBER, "Overall accuracy"), "kappa": (Kind.NUMBER, "Kappa")}

    map: PathLike = option(Kind.RASTER, "Class map", default=REQUIRED, positional=True, key="INPUT")
    reference: VectorSource | None = option(
        Kind.TABLE,
        "Reference points or polygons",
        "A layer, GPX or KML waypoints, or a table with longitude and latitude. On the command line, a raster too.",
    )
    label_field: str | None = option(
        Kind.FIELD,
        "Class field",
        f"By default a field named '{LABEL_FIELD}', 'class' or 'label'.",
        parent="reference",
    )
    reference_raster: PathLike | None = option(Kind.RASTER, "Reference raster", "In place of points or polygons.")
    zones: VectorSource | None = option(
        Kind.VECTOR, "Zones", "Polygons. Each that holds enough random points gets error-adjusted areas of its own."
    )
    zone_field: str | None = option(Kind.FIELD, "Zone name field", "By default a field named 'name'.", parent="zones")
    levels: tuple[str, ...] = levels_option()
    second_map: PathLike | None = option(
        Kind.RASTER, "Second map", "Tests whether the two maps differ in accuracy.", advanced=True
    )
    random_points: bool = option(
        Kind.FLAG,
        "The points were placed at random",
        "Points that someone chose give accuracy figures, but no area estimate.",
        True,
        advanced=True,
    )
    zero_is_class: bool = option(
        Kind.FLAG,
        "0 in the reference raster is a class",
        "Without a no-data value or a name for it, 0 means unlabelled.",
        False,
        advanced=True,
    )
    report: PathLike = report_option(REQUIRED)
    errors: VectorSink | None = option(
        Kind.NEW_VECTOR,
        "Misclassified points",
        "A point for each reference point or polygon that the map gets wrong.",
        key="OUTPUT_ERRORS",
    )
