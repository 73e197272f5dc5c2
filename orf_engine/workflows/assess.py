"""Assess a class map against reference data."""

from __future__ import annotations

from contextlib import ExitStack

import numpy as np

from ..assessment.assess import Assessment, assess
from ..assessment.field_points import for_format, is_crew_file, read_reference
from ..assessment.references import LayerReference, RasterReference
from ..assessment.visits import Visits, visits_of
from ..assessment.zonal import zone_samples
from ..errors import OrfError
from ..files.layer_files import write_features
from ..files.outputs import Outputs
from ..geo.features import Features
from ..geo.grid import Grid
from ..geo.overlay import crs_text, pixel_points
from ..infestation.zones import read_zones
from ..jobs.assess import Assess
from ..jobs.job import Result
from ..raster.formats.dataset import is_raster
from ..raster.maps.class_raster import ClassRaster
from ..raster.maps.dated_labels import part_of
from ..report.assessment import ALL_ZONES, assessment_report, cautions, training_note
from ..report.near_misses import add_weighted_kappa
from ..report.styles import error_style
from ..runtime.progress import Progress


def run(job: Assess, outputs: Outputs, progress: Progress) -> Result:
    """Write the report, and the misclassified points if they are asked for."""
    zones, zone_names = read_zones(job.zones, job.zone_field)
    with ExitStack() as stack:
        raster = stack.enter_context(ClassRaster(job.map, outputs))
        second = stack.enter_context(ClassRaster(job.second_map, outputs)) if job.second_map else None
        reference, visit = _reference(job, raster, stack, outputs, progress)
        census = raster.census(progress.part(0, 0.25))
        result = assess(raster, census, reference, job, progress.part(0.25, 0.7), second, job.random_points)
        samples = [] if zones is None else zone_samples(result, raster, zones, progress.part(0.7, 0.9))
        if zones is not None and not samples[0].mapped_areas.any():
            raise OrfError(f"No zone of {zones.name} lies on what {raster.name} shows. Check its coordinate system.")
        by_zone = list(zip([ALL_ZONES, *zone_names], samples, strict=False))
        report = assessment_report(result, raster, reference.name, second.name if second else "", by_zone)
    add_weighted_kappa(report, result.headline.matrix, result.classes, job.levels, result)
    report.summary += visit.cautions
    progress.info(training_note(result))
    for text in [*visit.cautions, *cautions(result)]:
        progress.warn(text)
    report.write(job.report, job, outputs)
    if job.errors:
        errors = _misclassified(result, raster.grid, next(iter(visit.rows.values()), None))
        write_features(for_format(errors, job.errors), job.errors, outputs)
    progress.update(1)
    figures = {"overall_accuracy": result.headline.overall.value, "kappa": result.headline.kappa.value}
    return Result("\n".join(report.summary), figures)


def _reference(
    job: Assess, mapped: ClassRaster, stack: ExitStack, outputs: Outputs, progress: Progress
) -> tuple[LayerReference | RasterReference, Visits]:
    """The reference, without any features of other dates than the map's; and which those are."""
    whole = Visits({}, [])
    source, grid = job.reference_raster or job.reference, mapped.grid
    if source is None or (job.reference_raster and job.reference is not None):
        raise OrfError("Give either reference points or polygons, or a reference raster.")
    if isinstance(source, Features) or not (job.reference_raster or (not is_crew_file(source) and is_raster(source))):
        if job.zero_is_class:
            raise OrfError("'0 in the reference raster is a class' applies only to a reference raster. Leave it unset.")
        layer = read_reference(source, mapped.classes)
        visit = visits_of(layer, [mapped.date]) if mapped.date and not job.any_date else whole
        if mapped.date in visit.rows:
            layer = part_of(layer, visit.rows[mapped.date])
        return LayerReference(layer, job.label_field, grid, progress), visit
    if job.label_field or job.stratum_field or job.weight_field or job.any_date or not job.random_points:
        raise OrfError("A reference raster has no fields or points. Leave the options about those unset.")
    if job.errors:
        raise OrfError("A layer of misclassified points needs reference points or polygons, not a reference raster.")
    raster = stack.enter_context(ClassRaster(source, outputs))
    view = stack.enter_context(raster.on(grid))
    return RasterReference(raster, view, job.zero_is_class, progress), whole


def _misclassified(result: Assessment, grid: Grid, rows: list[int] | None) -> Features:
    """Each wrong point; and for a polygon that is mostly wrong, a pixel of its commonest error.

    `rows` are the places in the user's layer of the features that were assessed, if not all were.
    """
    cases = result.cases
    wrong = (cases.mapped >= 0) & (cases.mapped != cases.label)
    if result.design == "polygons":
        wrong &= (np.bincount(cases.unit, result.sample.weights * wrong) > 0.5)[cases.unit]
    cases = cases.take(wrong)
    cases = cases.take(np.lexsort((-cases.pixels, cases.unit)))
    if result.design == "polygons":
        cases = cases.take(np.unique(cases.unit, return_index=True)[1])
    names = np.array(result.classes.names, object)
    fields = {
        "feature": [1 + (rows[unit] if rows else unit) for unit in cases.unit.tolist()],
        "map": names[cases.mapped].tolist(),
        "reference": names[cases.label].tolist(),
    }
    points, types = pixel_points(cases.place, grid), {"feature": int}
    return Features(points, fields, crs_text(grid), "Misclassified points", field_types=types, style=error_style())
