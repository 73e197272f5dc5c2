"""Report the infested area by zone and by date."""

from __future__ import annotations

import tempfile
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..assessment.assess import assess
from ..assessment.references import LayerReference
from ..assessment.sampling_design import read_design
from ..errors import OrfError
from ..files.outputs import Outputs, write_csv
from ..geo.overlay import crs_text
from ..geo.vectors import read_features, write_features
from ..infestation.dates import map_dates
from ..infestation.false_change import confusion_rates
from ..infestation.patches import find_patches
from ..infestation.roles import Legend, Roles
from ..infestation.series import WHOLE_MAP, Series, Survey, infested_share
from ..infestation.states import CHANGES, INFESTED, UNSEEN
from ..infestation.tally import StateMap, Tally, tally
from ..infestation.zones import read_zones, zone_layer
from ..jobs.infestation import Infestation
from ..jobs.job import Result
from ..options.layer import Features
from ..raster.class_raster import Census, ClassRaster, area_unit
from ..raster.writing import create_class_map
from ..report.assessment import cautions as assessment_cautions
from ..report.infestation import infestation_report
from ..report.styles import patch_style, zone_style
from ..runtime.dates import as_day
from ..runtime.progress import Progress
from ..runtime.wording import area, counted, listed

MAX_MAPS = 120


def run(job: Infestation, outputs: Outputs, progress: Progress) -> Result:
    """Write the report and whichever layers are asked for."""
    if not 0 < len(job.maps) <= MAX_MAPS:
        raise OrfError(f"Give from 1 to {MAX_MAPS} class maps, one for each date.")
    zones, zone_names = read_zones(job.zones, job.zone_field)
    with ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="orf-"))
        rasters = [stack.enter_context(ClassRaster(path, outputs)) for path in job.maps]
        surveys, dated = _surveys(job, rasters, zones, progress.part(0, 0.5))
        change = None
        if len(surveys) > 1:
            path = outputs.stage(job.change) if job.change else Path(scratch, "change.tif")
            common = _compare(surveys, zones, path, progress.part(0.5, 0.7))
            change = stack.enter_context(ClassRaster(path))
        else:
            common = Tally(surveys[0].areas[None], np.empty(0))
            progress.info("With one date there is no trend and no change map.")
        series = Series(surveys, dated, [WHOLE_MAP, *zone_names], common)
        cautions = _cautions(series) + _write_patches(job, series, outputs, progress.part(0.7, 0.9))
        progress.update(0.9)
        layer = replace(zone_layer(series, zones), style=zone_style("infest_pct"))
        report = infestation_report(series, job.site, layer, change, cautions)
    for text in cautions:
        progress.warn(text)
    report.write(job.report, job, outputs)
    progress.update(0.95)
    if job.output_zones:
        write_features(layer, job.output_zones, outputs)
    if job.table:
        rows = series.rows()
        write_csv(outputs.stage(job.table), list(rows[0]), (list(row.values()) for row in rows))
    progress.update(1)
    latest = surveys[-1].areas[0]
    hectares = float(latest[INFESTED]) if series.unit == "ha" else None
    return Result(
        " ".join(report.summary), {"infested_ha": hectares, "percent_infested": 100 * float(infested_share(latest))}
    )


def _surveys(
    job: Infestation, rasters: list[ClassRaster], zones: Features | None, progress: Progress
) -> tuple[list[Survey], bool]:
    """Each map on its own, from the earliest to the latest; and whether they have dates."""
    if len({area_unit(raster.grid) for raster in rasters}) > 1:
        raise OrfError("Some of the maps have no georeferencing, so their areas cannot be compared with the others'.")
    dates = map_dates(rasters, job.dates)
    order = sorted(range(len(rasters)), key=lambda k: as_day(dates[k]) if dates else k)
    references = _references(job, rasters, order[-1], progress)
    censuses = [raster.census(part) for raster, part in progress.part(0, 0.3).steps(rasters)]
    given = dict(enumerate((job.infested, job.healthy, job.water, job.other, job.unseen)))
    roles = Roles([Legend(raster.name, raster.classes) for raster in rasters], given, job.absent_is_zero)
    surveys = []
    for k, part in progress.part(0.3, 1).steps(order):
        source = StateMap(rasters[k], roles.states(rasters[k].classes))
        areas = tally([source], zones, part.part(0, 0.7)).areas[0]
        survey = Survey(dates[k] if dates else rasters[k].name, source, areas, _model_rates(rasters[k], roles))
        if k in references:
            survey = _assessed(survey, censuses[k], references[k], roles, job, part.part(0.7, 1))
        surveys.append(survey)
    if zones is not None and not surveys[-1].areas[1:].any():
        raise OrfError(f"No zone of {zones.name} lies on {surveys[-1].map.raster.name}. Check its coordinate system.")
    return surveys, dates is not None


def _references(
    job: Infestation, rasters: list[ClassRaster], latest: int, progress: Progress
) -> dict[int, LayerReference]:
    """The labelled points of each map that has any, under its place in the job's list."""
    if job.reference is None:
        if job.label_fields:
            raise OrfError("Class fields are given, but no reference points.")
        return {}
    features = read_features(job.reference)
    fields: dict[int, str | None] = {latest: next(iter(job.label_fields), None)}
    if len(job.label_fields) > 1:
        if len(job.label_fields) != len(rasters):
            raise OrfError(
                f"Give one class field for the latest map, or {len(rasters)}: one for each map, or a hyphen."
            )
        fields = {k: field for k, field in enumerate(job.label_fields) if field != "-"}
    references = {k: LayerReference(features, field, rasters[k].grid, progress) for k, field in fields.items()}
    if any(reference.kind != "points" for reference in references.values()):
        raise OrfError(f"Error-adjusted areas need random points, and {features.name} holds polygons or lines.")
    if len(references) > 1 and read_design(features, job) is None:
        raise OrfError(
            f"To serve several dates, the points of {features.name} need their strata and weights, as those from 'Draw "
            "validation points' have. For a simple random sample, name a weight field that is 1 everywhere."
        )
    return references


def _model_rates(raster: ClassRaster, roles: Roles) -> np.ndarray | None:
    """The error rates that the map's model had in its validation."""
    if raster.origin is None or raster.origin.matrix is None:
        return None
    states = dict(zip(raster.classes.names, roles.states(raster.classes), strict=True))
    return confusion_rates(
        raster.origin.matrix, np.array([states.get(name, UNSEEN) for name in raster.origin.class_names])
    )


def _assessed(
    survey: Survey, census: Census, reference: LayerReference, roles: Roles, job: Infestation, progress: Progress
) -> Survey:
    result = assess(survey.map.raster, census, reference, job, progress)
    states = roles.states(result.classes)
    rates = confusion_rates(result.headline.matrix.counts, states)
    return survey._replace(assessment=result, infested=states == INFESTED, rates=rates)


def _compare(surveys: list[Survey], zones: Features | None, path: Path, progress: Progress) -> Tally:
    """Add up the pixels that are known on every date, and write the change map."""
    with create_class_map(path, surveys[-1].map.raster.grid, CHANGES) as change:
        common = tally([survey.map for survey in surveys], zones, progress, change)
    if not common.transitions[0].any():
        raise OrfError("No pixel is known on every date: the maps do not overlap, or one is all Unknown where they do.")
    return common


def _cautions(series: Series) -> list[str]:
    texts, surveys = [], series.surveys
    if len(surveys) > 1 and not series.dated:
        texts.append("The maps have no dates, so they are taken in the order given, the earliest first.")
    if len({survey.model for survey in surveys} - {None}) > 1:
        texts.append(
            "The maps come from different models, or from one that was fitted again for each image. Two models "
            "disagree even on the same image, and that can pass for change."
        )
    compared, seen = series.common.areas[-1, 0, :UNSEEN].sum(), max(own.areas[0, :UNSEEN].sum() for own in surveys)
    if compared < 0.9 * seen:
        texts.append(
            f"The trend covers only the {area(compared)} of {area(seen, series.unit)} that are known on every date."
        )
    if missed := [name for name, own in zip(series.zones, surveys[-1].areas, strict=True) if not own.any()]:
        texts.append(f"The latest map has no pixel in {counted(len(missed), 'zone')}, such as {listed(missed[:3])}.")
    dates: dict[str, list[str]] = {}
    for survey in surveys:
        for text in assessment_cautions(survey.assessment) if survey.assessment else ():
            dates.setdefault(text, []).append(survey.date)
    return texts + [f"Reference points for {listed(own)}. {text}" for text, own in dates.items()]


def _write_patches(job: Infestation, series: Series, outputs: Outputs, progress: Progress) -> list[str]:
    """Write the patches of the last date if they are asked for, and return a caution if some did not fit."""
    if not job.patches:
        return []
    last = series.surveys[-1]
    patches = find_patches(last.map, job.minimum_patch, progress)
    size = "area_ha" if series.unit == "ha" else "area_px"
    count = len(patches.areas)
    fields = {"patch": list(range(1, count + 1)), "date": [last.date] * count, size: patches.areas.round(8).tolist()}
    layer = Features(patches.outlines, fields, crs_text(last.map.raster.grid), "Infested patches", style=patch_style())
    write_features(
        replace(layer, geometry_type="Polygon", field_types={"patch": int, size: float}), job.patches, outputs
    )
    if not patches.omitted:
        return []
    return [
        f"The map is too speckled to outline every patch: {counted(patches.omitted, 'patch', 'patches')}, "
        f"{area(patches.omitted_area, series.unit)} in all, got no polygon. Every area still counts them. "
        "Classify with smoothing for cleaner patches."
    ]
