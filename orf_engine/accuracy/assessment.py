"""A map against its reference: which cases count, with what weight, and the figures that follow."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..classes import Classes
from ..errors import OrfError
from ..jobs.assess import ReferenceDesign
from ..progress import Progress
from ..raster.classified import NO_DATA, Census, ClassRaster, area_unit
from ..vectors import read_features
from .design import read_design
from .estimates import Accuracy, AreaSample, Estimate, Sample, estimate_accuracy, stratified_by_map
from .matrix import mcnemar
from .references import DISPUTED, UNLABELLED, Cases, LayerReference, RasterReference, gather, match_classes


class Comparison(NamedTuple):
    """Two maps on the references that both cover, and that trained neither."""

    units: int
    first: Estimate  # overall accuracy
    second: Estimate
    only_first: int  # units on which the first map does better
    only_second: int
    p_value: float


@dataclass(frozen=True, eq=False)
class Assessment:
    """The result of comparing one map with one reference."""

    #: "map strata" or "own strata" for random points; else "chosen points", "polygons" or "raster".
    design: str
    classes: Classes  # the map's, then those that only the reference has
    only_in_reference: np.ndarray  # a mask of the latter
    by_name: bool
    mapped_areas: np.ndarray
    unit: str  # of the areas
    cases: Cases  # those that stay; `label` is now a class index
    sample: Sample  # the weights behind the headline figures
    counted: Accuracy  # each point, polygon or pixel of a reference raster counts once
    weighted: Accuracy | None  # by area for random points, and by pixel for polygons
    #: Why references were left out -> how many: features, or pixels of a raster. "disputed" always counts pixels.
    left_out: Mapping[str, int]
    training_checked: bool
    comparison: Comparison | None

    @property
    def is_random(self) -> bool:
        """Whether the references are a probability sample."""
        return isinstance(self.sample, AreaSample)

    @property
    def headline(self) -> Accuracy:
        """The figures to quote."""
        return self.weighted if self.is_random and self.weighted else self.counted

    @property
    def size(self) -> int:
        """The number of points, polygons or pixels used."""
        return round(self.counted.matrix.counts.sum())

    @property
    def unsampled(self) -> np.ndarray:
        """For each class, the mapped area that a probability sample says nothing about."""
        return self.sample.unsampled if isinstance(self.sample, AreaSample) else np.zeros(len(self.classes))

    def area(self, wanted: np.ndarray) -> Estimate | None:
        """The error-adjusted area of some classes (a mask) together, or None without a probability sample."""
        if not isinstance(self.sample, AreaSample):
            return None
        return self.sample.area(wanted, self.cases.mapped, self.cases.label)


def assess(
    raster: ClassRaster,
    census: Census,
    reference: LayerReference | RasterReference,
    options: ReferenceDesign,
    progress: Progress,
    second: ClassRaster | None = None,
    random_points: bool = True,
) -> Assessment:
    """Assess a map whose census has been taken."""
    training = None if options.training_labels is None else read_features(options.training_labels)
    cases = _whole_units(gather(reference, raster, second, training, progress), reference)
    usable = (cases.label >= 0) & (cases.mapped >= 0) & ~cases.trained
    left_out = _left_out(cases, usable, reference)
    if not usable.any():
        raise OrfError(_nothing_left(reference.name, raster.name, left_out))
    used = np.unique(cases.label[usable])
    matching = match_classes(reference.classes, used, raster.classes)
    if matching.index[used].min() >= len(raster.classes):
        raise OrfError(
            f"The classes of {reference.name} ({', '.join(reference.classes[k][0] for k in used[:12])}) match none of "
            f"{raster.name} ({', '.join(raster.classes.names[:12])}). Use the same names, or the map's codes."
        )
    areas = np.pad(census.areas, (0, len(matching.classes) - len(raster.classes)))
    design, sample, kept = _design(cases, usable, areas, reference, options, random_points)
    cases = cases.take(kept)
    comparison = None
    if second:
        truth = match_classes(reference.classes, used, second.classes).index[cases.label]
        comparison = _compare(cases, matching.index[cases.label], truth, sample, second.name)
    cases = cases._replace(label=matching.index[cases.label])

    def accuracy(weighting: Sample) -> Accuracy:
        progress.check()
        return estimate_accuracy(weighting, cases.mapped, cases.label, len(matching.classes))

    weighted: Accuracy | None
    if isinstance(sample, AreaSample):
        counted, weighted = accuracy(Sample(1.0 * (cases.mapped >= 0), 1 * (cases.mapped >= 0))), accuracy(sample)
    else:
        by_pixel = Sample(cases.pixels.astype(float), sample.strata, sample.units)
        counted, weighted = accuracy(sample), accuracy(by_pixel) if design == "polygons" else None
    checked = training is not None or (raster.origin is not None and raster.origin.training_pixels is not None)
    facts = (
        matching.classes,
        np.arange(len(areas)) >= len(raster.classes),
        matching.by_name,
        areas,
        area_unit(raster.grid),
    )
    return Assessment(design, *facts, cases, sample, counted, weighted, left_out, checked, comparison)


def _whole_units(cases: Cases, reference: LayerReference | RasterReference) -> Cases:
    """Add a case for each feature off the map, and mark the whole of a polygon that holds any training pixel."""
    if isinstance(reference, RasterReference):
        return cases
    off = np.setdiff1d(np.arange(len(reference.labels)), cases.unit)
    nothing, never = np.full(len(off), NO_DATA), np.zeros(len(off), bool)
    missing = Cases(off, reference.labels[off], nothing, nothing, never, never, nothing, np.ones_like(off))
    cases = Cases(*map(np.concatenate, zip(cases, missing, strict=True)))
    if reference.kind == "points":
        return cases
    first, second = (np.isin(cases.unit, cases.unit[flags]) for flags in (cases.trained, cases.second_trained))
    return cases._replace(trained=first, second_trained=second)


def _left_out(cases: Cases, usable: np.ndarray, reference: LayerReference | RasterReference) -> dict[str, int]:
    unlabelled = cases.label == UNLABELLED
    reasons = {
        "unlabelled": unlabelled,
        "training": cases.trained & ~unlabelled,
        "no_data": (cases.mapped == NO_DATA) & ~cases.trained & ~unlabelled,
    }
    if reference.kind == "polygons":
        counts = {why: len(np.setdiff1d(cases.unit[mask], cases.unit[usable])) for why, mask in reasons.items()}
    else:
        counts = {why: int(cases.pixels @ mask) for why, mask in reasons.items()}
    return counts | {"disputed": int(cases.pixels @ (cases.label == DISPUTED))}


def _nothing_left(reference: str, raster: str, left_out: Mapping[str, int]) -> str:
    if left_out["training"]:
        return (
            f"All of {reference} that lies on {raster} was used for training, so it cannot show how accurate the map "
            "is. Use references that were kept apart, such as those from 'Draw validation points'."
        )
    if left_out["disputed"]:
        return f"Every pixel of {reference} lies where polygons of different classes overlap."
    return f"Nothing that is labelled in {reference} lies on a classified pixel of {raster}."


def _design(
    cases: Cases,
    usable: np.ndarray,
    areas: np.ndarray,
    reference: LayerReference | RasterReference,
    options: ReferenceDesign,
    random_points: bool,
) -> tuple[str, Sample, np.ndarray]:
    """The name of the design, the sample, and the mask of the cases that are in it."""
    one_stratum = np.zeros(usable.sum(), int)
    if isinstance(reference, LayerReference) and reference.kind == "points":
        if not random_points:
            return "chosen points", Sample(np.ones(usable.sum()), one_stratum), usable
        carried = read_design(reference.features, options)
        if carried:
            return "own strata", *carried.sample(cases.unit, cases.mapped, usable, areas)
        return "map strata", stratified_by_map(cases.mapped[usable], areas), usable
    units, weights = np.unique(cases.unit[usable], return_inverse=True)[1], cases.pixels[usable].astype(float)
    if reference.kind == "polygons":
        weights /= np.bincount(units, weights)[units]
    return reference.kind, Sample(weights, one_stratum, units), usable


def _compare(cases: Cases, truth: np.ndarray, second_truth: np.ndarray, sample: Sample, name: str) -> Comparison:
    """McNemar's test. For polygons and blocks it becomes a sign test on which map gets more of each one right."""
    shared = (cases.mapped >= 0) & (cases.second >= 0) & ~cases.second_trained
    if not shared.any():
        raise OrfError(f"The second map, {name}, has no data under the references, or was trained on all of them.")
    right = (cases.mapped == truth, cases.second == second_truth)
    units = np.arange(len(shared)) if sample.units is None else sample.units
    first, second = (np.bincount(units, cases.pixels * (own & shared)) for own in right)
    accuracies = [sample.share(own, shared) for own in right]
    return Comparison(
        len(np.unique(units[shared])), accuracies[0], accuracies[1], *mcnemar(first > second, second > first)
    )
