"""Draw a stratified random sample of a class map's pixels."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..accuracy.allocation import allocate, count_for_error, expected_error
from ..accuracy.field_points import coordinate_fields, for_format
from ..classes import Classes, is_obscured, is_unknown, label_key
from ..errors import OrfError
from ..files import Outputs
from ..infestation.roles import infested_by_name
from ..jobs.assess import (
    DATE_FIELD,
    LABEL_FIELD,
    MAP_FIELD,
    NUMBER_FIELD,
    OTHER_CLASS,
    STRATUM_FIELD,
    STRATUM_SIZE_FIELD,
    WEIGHT_FIELD,
)
from ..jobs.fields import Result
from ..jobs.samplevalidation import MAX_POINTS, SampleValidation
from ..progress import Progress
from ..raster.classified import Census, ClassRaster, pick_classes, pixel_areas, strips, with_class
from ..raster.overlay import crs_text, pixel_points
from ..report.styles import validation_style
from ..report.words import counted
from ..vectors import Features, write_features


def run(job: SampleValidation, outputs: Outputs, progress: Progress) -> Result:
    """Write the points, in random order."""
    rng = np.random.default_rng(job.seed)
    with ClassRaster(job.map, outputs) as raster:
        census, date = _seen(raster, raster.census(progress.part(0, 0.5))), raster.date
        counts = _counts(job, raster.classes, census, progress)
        ranks = [np.sort(rng.choice(size, n, replace=False)) for size, n in zip(census.pixels, counts, strict=True)]
        places, strata, areas = _find(raster, ranks, progress.part(0.5, 1))
    # Every pixel of a stratum had the same chance, so where pixels differ in size, a larger one stands for more.
    weights = areas * census.areas[strata] / np.bincount(strata, areas)[strata]
    order = rng.permutation(len(places))
    points = Features(pixel_points(places[order], raster.grid), {}, crs_text(raster.grid), "Validation points")
    fields = {
        NUMBER_FIELD: list(range(1, len(order) + 1)),
        LABEL_FIELD: [None] * len(order),
        **coordinate_fields(points),
        DATE_FIELD: [date] * len(order),
        MAP_FIELD: [raster.name] * len(order),
        STRATUM_FIELD: [raster.classes.names[k] for k in strata[order]],
        WEIGHT_FIELD: weights[order].tolist(),
        STRATUM_SIZE_FIELD: census.areas[strata[order]].tolist(),
    }
    style = validation_style(_choices(raster.classes), list(fields))
    write_features(for_format(replace(points, fields=fields, style=style), job.output), job.output, outputs)
    error = 100 * expected_error(counts, census.areas, job.expected_accuracy / 100)
    spread = ", ".join(f"{name}: {n:,}" for name, n in zip(raster.classes.names, counts, strict=True) if n)
    summary = (
        f"Drew {counted(len(order), 'point')} ({spread}). Expect a standard error of about {error:.1f} percentage "
        f"points in the overall accuracy. Fill in the field '{LABEL_FIELD}', then run 'Assess accuracy and area'."
    )
    return Result(summary, {"points": len(order), "standard_error": error})


def _seen(raster: ClassRaster, census: Census) -> Census:
    """The census without cloud and the like, where the map has no answer to check."""
    seen = np.array([not is_obscured(name) for name in raster.classes.names])
    if not census.pixels @ seen:
        raise OrfError(f"{raster.name} shows only cloud or shadow, so there is nothing to validate.")
    return Census(census.pixels * seen, census.areas * seen)


def _counts(job: SampleValidation, classes: Classes, census: Census, progress: Progress) -> np.ndarray:
    """The number of points in each class."""
    focus = np.arange(len(classes)) == classes.index(job.focus) if job.focus else infested_by_name(classes.names)
    plan = (census.areas, census.pixels, job.minimum, job.expected_accuracy / 100, focus)
    count = job.count or count_for_error(job.target_error / 100, MAX_POINTS, *plan)
    if count > MAX_POINTS:
        raise OrfError(f"That takes more than {MAX_POINTS:,} points. Allow a larger standard error or a lower minimum.")
    if count < (fewest := np.minimum(census.pixels, 2).sum()):
        raise OrfError(f"Draw at least {fewest} points: an interval needs two in each class of the map.")
    counts = allocate(count, *plan)
    if counts.sum() < count:
        progress.warn(f"The map has only {counted(counts.sum(), 'classified pixel')}, so each gets a point.")
    if (counts < np.minimum(census.pixels, job.minimum)).any():
        progress.warn(f"{count:,} points are too few to give each class {job.minimum}, so they are shared equally.")
    return counts


def _find(raster: ClassRaster, ranks: list[np.ndarray], progress: Progress) -> list[np.ndarray]:
    """The place, class and area of the pixels that have these ranks among those of each class, in row order."""
    passed, found = np.zeros(len(ranks), np.int64), []
    for window, _ in progress.steps(strips(raster.grid)):
        index, areas = raster.read(window).ravel(), pixel_areas(raster.grid, window)
        here = np.bincount(index + 1, minlength=len(ranks) + 1)[1:]
        for k, own in enumerate(ranks):
            wanted = own[slice(*np.searchsorted(own, [passed[k], passed[k] + here[k]]))] - passed[k]
            if len(wanted):
                places = np.flatnonzero(index == k)[wanted]
                found.append((places + window.row_off * window.width, index[places], areas.flat[places]))
        passed += here
    return [np.concatenate(column) for column in zip(*found, strict=True)]


def _choices(classes: Classes) -> Classes:
    """What a point can really be."""
    real = pick_classes(
        classes, [k for k, name in enumerate(classes.names) if not (is_unknown(name) or is_obscured(name))]
    )
    return real if label_key(OTHER_CLASS) in map(label_key, real.names) else with_class(real, OTHER_CLASS, -1)
