"""Options of `orf:infestation`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from ..options.fields import REQUIRED, Group, Kind, Options, PathLike, VectorSink, VectorSource, given, option
from ..options.inputs import levels_option, report_option
from ..options.reference import ReferenceDesign
from .job import Job


@dataclass(frozen=True, kw_only=True)
class DatedMaps(Options):
    """The maps of a series."""

    maps: tuple[PathLike, ...] = option(
        Kind.RASTERS,
        "Class maps",
        "One for each date, or its tiles. Rasters of cover fractions can stand in their place, and are summed.",
        REQUIRED,
        positional=True,
        key="INPUT",
    )
    dates: tuple[str, ...] = option(
        Kind.TEXTS,
        "Dates of the maps",
        "As 2024-03-18, in the order of the maps; or for some of them, as ortho.tif=2024-03-18. By default the date "
        "stored in each map, or else in its file name.",
        (),
    )


@dataclass(frozen=True, kw_only=True)
class InfestationOptions(ReferenceDesign, Job):
    """The base of the jobs that end in an infestation report: what to count, where, and what to write."""

    returns: ClassVar = {
        "infested_ha": (Kind.NUMBER, "Mapped weed or infested hectares in the zones on the last date"),
        "percent_infested": (Kind.NUMBER, "The same as a percentage of the plants, or of the water surface"),
    }

    infested: tuple[str, ...] = option(
        Kind.TEXTS,
        "Weed or infested classes",
        "Names or codes. By default those with 'infested' in their names, or the only weed.",
        (),
    )
    healthy: tuple[str, ...] = option(
        Kind.TEXTS,
        "Healthy classes",
        "By default those with 'healthy' in their names. With none, the report is on the weed's extent.",
        (),
    )
    levels: tuple[str, ...] = levels_option()
    water: tuple[str, ...] = option(
        Kind.TEXTS,
        "Open water classes",
        "By default those whose names end in 'water', 'lake' or 'river'.",
        (),
        advanced=True,
    )
    unseen: tuple[str, ...] = option(
        Kind.TEXTS,
        "Classes that hide the ground",
        "They count as not seen. Cloud, shadow, haze, smoke, glint and no-data do so without being listed.",
        (),
        advanced=True,
    )
    other: tuple[str, ...] = option(
        Kind.TEXTS,
        "Other cover classes",
        "Any class that has no other role is other cover. List one here if its name misleads.",
        (),
        advanced=True,
    )
    absent_is_zero: bool = option(
        Kind.FLAG,
        "A class that a map lacks was absent",
        "Otherwise a map whose legend lacks a class that counts is refused, since it could not have shown any.",
        False,
        advanced=True,
    )
    zones: VectorSource | None = option(Kind.VECTOR, "Zones", "Polygons. They may overlap.")
    zone_field: str | None = option(Kind.FIELD, "Zone name field", "By default a field named 'name'.", parent="zones")
    treatments: VectorSource | None = option(
        Kind.TABLE, "Treatments", "A table with the columns zone, date and treatment, and a row for each time."
    )
    treatment_field: str | None = option(
        Kind.FIELD,
        "Treatment field of the zones",
        "In place of a table: what was done, as 'Sprayed 2024-03-18'. By default a field named 'treatment'.",
        parent="zones",
        advanced=True,
    )
    treatment_date_field: str | None = option(
        Kind.FIELD,
        "Treatment date field of the zones",
        "If the treatment field has no dates. By default one with 'date' in its name.",
        parent="zones",
        advanced=True,
    )
    action_threshold: str | None = option(
        Kind.TEXT,
        "Action threshold",
        "The amount of weed above which a zone needs attention, as 10% or 5 ha. A bare number is a percentage.",
    )
    threshold_field: str | None = option(
        Kind.FIELD,
        "Action threshold field of the zones",
        "Each zone's own threshold. By default a field named 'action_pct' or 'action_ha'.",
        parent="zones",
        advanced=True,
    )
    reference: VectorSource | None = option(
        Kind.TABLE, "Reference points", "Labelled random points, for error-adjusted areas."
    )
    label_fields: tuple[str, ...] = option(
        Kind.TEXTS,
        "Class fields of the reference points",
        "One field, for the date of the points or else the latest; or one for each date, as 2024-03-18=field; or one "
        "for each map in their order, with a hyphen for a map that has none.",
        (),
        needs=given("reference", "with reference points"),
    )
    site: str | None = option(Kind.TEXT, "Name of the site", "For the title of the report.", advanced=True)
    minimum_seen: float = option(
        Kind.NUMBER,
        "Least share of a zone seen, in percent",
        "A date that saw less of a zone gives no figure for it.",
        30.0,
        minimum=0,
        maximum=100,
        advanced=True,
    )
    minimum_patch: float = option(
        Kind.NUMBER,
        "Smallest patch, in hectares",
        "Smaller patches get no polygon or point. They still count in every area.",
        0.0,
        minimum=0,
        advanced=True,
    )
    report: PathLike = report_option(REQUIRED)
    output_zones: VectorSink | None = option(
        Kind.NEW_VECTOR, "Infestation by zone", "The zones, with hectares and percent infested.", suggested=True
    )
    change: PathLike | None = option(
        Kind.NEW_RASTER,
        "Change map",
        "From the first date to the last. It needs two maps.",
        key="OUTPUT_CHANGE",
        suggested=True,
    )
    patches: VectorSink | None = option(
        Kind.NEW_VECTOR, "Infested patches", "Polygons on the last date.", key="OUTPUT_PATCHES", suggested=True
    )
    new_patches: VectorSink | None = option(
        Kind.NEW_VECTOR,
        "New patches",
        "A point in each patch that is new since the clear date before, largest first. For a GPS unit, save as GPX.",
        key="OUTPUT_NEW_PATCHES",
        suggested=True,
    )
    table: PathLike | None = option(
        Kind.NEW_FILE, "Table", "A row for each zone and date.", extension="csv", key="OUTPUT_TABLE", suggested=True
    )


@dataclass(frozen=True, kw_only=True)
class Infestation(DatedMaps, InfestationOptions):
    """Reports how many hectares of weed or of infested plants there are, where, and how that has changed.

    Give one class map, or several of different dates. Zones, such as lakes, reaches or a grid, split the figures.
    What cloud hid is estimated from nearby dates, with a range. With labelled random points, the areas are also
    corrected for the map's errors and given 95% intervals. With treatments, treated zones are compared with
    untreated ones.
    """

    id = "infestation"
    command = "infestation"
    title = "Report infestation"
    group = Group.ASSESSMENT
    tags = ("change", "trend", "zones", "hectares", "biocontrol", "treatment", "weed")
