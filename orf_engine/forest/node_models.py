"""The node models: from the rows at a node to the direction of its split.

Every model starts alike. The node's rows are summarised as class means and the scatter round them, and the classes
are dealt to two sides. The model then fits a direction that tells the sides apart.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..runtime.compiled import subroutine
from .algebra import add_scaled, add_scatter, factorise, inner, solve
from .simd import ROW_LANES, add_rows, aligned_zeros, padded

NODE_MODELS = ("ridge", "svm", "pls", "logistic", "random")
RIDGE, SVM, PLS, LOGISTIC, RANDOM, BANDS = range(len(NODE_MODELS) + 1)  # BANDS: one band or one ratio

_FIT_ROWS = 256  # A larger node fits its direction to a stratified sample of about this size.
_GROUPING_PENALTY = 1e-4
_NEWTON_STEPS = 4
#: Standard deviations of the errors that a split allows for: a gain on all bands, and one that tilts the spectrum,
#: given at its ends.
_GAIN_ERROR, _TILT_ERROR = 0.05, 0.03


class NodeWorkspace(NamedTuple):
    """Workspace for one node's rows, on one subspace of bands. Slots number the classes that are present."""

    residuals: np.ndarray  # rows x lanes: each row less its class mean
    weights: np.ndarray  # by row, with a mean of one
    slots: np.ndarray  # by row
    means: np.ndarray  # slots x lanes
    masses: np.ndarray  # by slot: the sum of the rows' weights
    labels: np.ndarray  # by slot: the class
    sides: np.ndarray  # by slot: +1 or -1
    scatter: np.ndarray  # bands x lanes
    scratch: np.ndarray


class NodeModel(NamedTuple):
    """Workspace for a node model."""

    centres: np.ndarray  # 2 x lanes: the means of the negative and the positive side
    prior: np.ndarray  # bands x lanes: what the node adds to its scatter
    system: np.ndarray  # bands x lanes
    vectors: np.ndarray  # 3 x lanes
    direction: np.ndarray  # lanes: the result


def workspace(width: int, n_classes: int) -> tuple[NodeWorkspace, NodeModel]:
    """Room to fit nodes on `width` bands."""
    lanes = padded(width, ROW_LANES)
    rows = max(_FIT_ROWS, 8 * width) + 2 * n_classes

    def matrix(count: int) -> np.ndarray:
        return aligned_zeros((count, lanes), np.float64)

    sample = NodeWorkspace(
        residuals=matrix(rows),
        weights=np.zeros(rows),
        slots=np.zeros(rows, np.uint32),
        means=matrix(n_classes),
        masses=np.zeros(n_classes),
        labels=np.zeros(n_classes, np.uint32),
        sides=np.zeros(n_classes),
        scatter=matrix(width),
        scratch=np.zeros(rows),
    )
    return sample, NodeModel(matrix(2), matrix(width), matrix(width), matrix(3), matrix(1)[0])


@subroutine
def summarise(
    sample: NodeWorkspace, subspace: np.ndarray, rows: np.ndarray, labels: np.ndarray, counts: np.ndarray
) -> tuple[int, int]:
    """Fill the sample from `rows` of the subspace, which are in class order. Returns its numbers of rows and slots."""
    share = min(1.0, (len(sample.weights) - 2 * len(sample.masses)) / len(rows))
    size = slot = first = 0
    while first < len(rows):
        label, stop = labels[rows[first]], first + 1
        while stop < len(rows) and labels[rows[stop]] == label:
            stop += 1
        taken = min(stop - first, int((stop - first) * share) + 2)
        step, phase = (stop - first) / taken, 0.999 * np.random.random()
        for i in range(taken):
            row = rows[first + int((i + phase) * step)]
            sample.weights[size + i], sample.slots[size + i] = counts[row] * step, slot
            source, target = subspace[row], sample.residuals[size + i]
            for j in range(len(sample.scatter)):
                target[j] = source[j]
        sample.labels[slot] = label
        sample.masses[slot] = _centre(
            sample.residuals[size : size + taken], sample.weights[size : size + taken], sample.means[slot]
        )
        size, slot, first = size + taken, slot + 1, stop
    unit = _total(sample.masses, slot) / size
    for i in range(size):
        sample.weights[i] /= unit
    for i in range(slot):
        sample.masses[i] /= unit
    sample.scatter[:] = 0
    add_scatter(sample.scatter, sample.residuals, sample.weights, size, sample.scratch)
    return size, slot


@subroutine
def allow_for_gain_errors(
    sample: NodeWorkspace, fit: NodeModel, size: int, slots: int, prior: np.ndarray, zero: np.ndarray, tilt: np.ndarray
) -> None:
    """Set the node's prior to `prior`, plus the scatter that errors of gain would add to its rows.

    That has the effect of training on endless copies with such errors (Bishop 1995), at the cost of two rows.
    """
    level, tilted = fit.vectors[0], fit.vectors[1]
    level[:] = 0
    tilted[:] = 0
    add_rows(level, sample.masses, sample.means, slots)
    for j in range(len(zero)):
        level[j] = level[j] / size - zero[j]
        tilted[j] = level[j] * tilt[j]
    for j in range(len(zero)):
        for k in range(prior.shape[1]):
            fit.prior[j, k] = prior[j, k]
        sample.scratch[0], sample.scratch[1] = size * _GAIN_ERROR**2 * level[j], size * _TILT_ERROR**2 * tilted[j]
        add_rows(fit.prior[j], sample.scratch, fit.vectors, 2)


@subroutine
def choose_sides(sample: NodeWorkspace, fit: NodeModel, slots: int) -> None:
    """Draw two classes by their mass. Each other class joins the one whose mean is nearer by Mahalanobis distance."""
    first = _draw(sample.masses, slots, slots)
    second = _draw(sample.masses, slots, first)
    if slots > 2:
        axis = fit.direction
        _subtract(axis, sample.means[first], sample.means[second])
        _penalise(fit.system, sample.scatter, fit.prior, _GROUPING_PENALTY)
        factorise(fit.system, sample.scratch)
        solve(fit.system, axis)
        middle = (inner(axis, sample.means[first]) + inner(axis, sample.means[second])) / 2
        for slot in range(slots):
            sample.sides[slot] = 1 if inner(axis, sample.means[slot]) > middle else -1
    sample.sides[first], sample.sides[second] = 1, -1


@subroutine
def pool_sides(sample: NodeWorkspace, fit: NodeModel, slots: int) -> None:
    """Find each side's centre, and add the spread of its class means to the scatter."""
    positive = negative = 0.0
    for slot in range(slots):
        positive += sample.masses[slot] * (sample.sides[slot] > 0)
        negative += sample.masses[slot] * (sample.sides[slot] < 0)
    fit.centres[:] = 0
    for slot in range(slots):
        side = int(sample.sides[slot] > 0)
        add_scaled(fit.centres[side], sample.masses[slot] / (positive if side else negative), sample.means[slot])
    offset = fit.vectors[0]
    for slot in range(slots if slots > 2 else 0):
        _subtract(offset, sample.means[slot], fit.centres[int(sample.sides[slot] > 0)])
        for j in range(len(sample.scatter)):
            sample.scratch[0] = sample.masses[slot] * offset[j]
            add_rows(sample.scatter[j], sample.scratch, fit.vectors, 1)


@subroutine
def fit_ridge(sample: NodeWorkspace, fit: NodeModel, penalty: float) -> None:
    """Ridge regression of the sides, as the discriminant that is parallel to it."""
    _subtract(fit.direction, fit.centres[1], fit.centres[0])
    _penalise(fit.system, sample.scatter, fit.prior, penalty)
    factorise(fit.system, sample.scratch)
    solve(fit.system, fit.direction)


@subroutine
def fit_pls(sample: NodeWorkspace, fit: NodeModel, components: int) -> None:
    """Partial least squares, which for one target is conjugate gradients stopped early."""
    residual, search, image = fit.vectors[0], fit.vectors[1], fit.vectors[2]
    _subtract(residual, fit.centres[1], fit.centres[0])
    _subtract(search, fit.centres[1], fit.centres[0])
    _penalise(fit.system, sample.scatter, fit.prior, _GROUPING_PENALTY)
    fit.direction[:] = 0
    initial = error = inner(residual, residual)
    for _ in range(components):
        if error <= 1e-16 * initial:
            break
        image[:] = 0
        add_rows(image, search, fit.system, len(fit.system))
        length = error / inner(search, image)
        add_scaled(fit.direction, length, search)
        add_scaled(residual, -length, image)
        previous, error = error, inner(residual, residual)
        for j in range(len(search)):
            search[j] = residual[j] + error / previous * search[j]


@subroutine
def fit_margin(
    sample: NodeWorkspace, fit: NodeModel, active: NodeWorkspace, size: int, logistic: bool, penalty: float
) -> None:
    """A linear SVM (squared hinge loss) or a logistic regression, by Newton steps that start from zero.

    Each step is a weighted ridge regression, whose rows go into `active`.
    """
    mean = fit.vectors[0]
    fit.direction[:] = 0
    intercept = 0.0
    for _ in range(_NEWTON_STEPS):
        count = 0
        for i in range(size):
            row, side = active.residuals[count], sample.sides[sample.slots[i]]
            residual, class_mean = sample.residuals[i], sample.means[sample.slots[i]]
            for j in range(len(row)):
                row[j] = residual[j] + class_mean[j]
            curvature, target = _quadratic(side * (inner(row, fit.direction) + intercept), logistic)
            active.weights[count], active.scratch[count] = sample.weights[i] * curvature, side * target
            count += curvature > 0
        rows, weights, targets = active.residuals[:count], active.weights[:count], active.scratch[:count]
        if not _has_both_signs(targets):
            return
        mass = _centre(rows, weights, mean)
        for i in range(count):
            targets[i] *= weights[i]
        fit.direction[:] = 0
        add_rows(fit.direction, targets, rows, count)
        active.scatter[:] = 0
        add_scatter(active.scatter, rows, weights, count, sample.scratch)
        _penalise(fit.system, active.scatter, fit.prior, penalty)
        factorise(fit.system, sample.scratch)
        solve(fit.system, fit.direction)
        intercept = _total(targets, count) / mass - inner(mean, fit.direction)


@subroutine
def fit_random(fit: NodeModel) -> None:
    """Gaussian weights, by the Box-Muller transform."""
    for j in range(len(fit.system)):
        fit.direction[j] = np.sqrt(-2 * np.log(1 - np.random.random())) * np.cos(2 * np.pi * np.random.random())


@subroutine
def _quadratic(margin: float, logistic: bool) -> tuple[float, float]:
    """The weight and the target margin of the parabola that matches the loss at `margin`."""
    if not logistic:
        return (1.0 if margin < 1 else 0.0), 1.0
    right = 1 / (1 + np.exp(-max(margin, -4.0)))  # The floor keeps a far outlier from throwing the step.
    return right * (1 - right), max(margin, -4.0) + 1 / right


@subroutine
def _has_both_signs(values: np.ndarray) -> bool:
    positives = 0
    for i in range(len(values)):
        positives += values[i] > 0
    return 0 < positives < len(values)


@subroutine
def _centre(rows: np.ndarray, weights: np.ndarray, mean: np.ndarray) -> float:
    """Move the weighted mean of the rows into `mean`. Returns the sum of the weights."""
    mass = _total(weights, len(weights))
    mean[:] = 0
    add_rows(mean, weights, rows, len(rows))
    for j in range(len(mean)):
        mean[j] /= mass
    for i in range(len(rows)):
        add_scaled(rows[i], -1.0, mean)
    return mass


@subroutine
def _draw(masses: np.ndarray, slots: int, barred: int) -> int:
    """A slot other than `barred`, with a chance in proportion to its mass."""
    chosen, seen = 0, 0.0
    for slot in range(slots):
        if slot != barred:
            seen += masses[slot]
            if np.random.random() * seen < masses[slot]:
                chosen = slot
    return chosen


@subroutine
def _penalise(system: np.ndarray, scatter: np.ndarray, prior: np.ndarray, penalty: float) -> None:
    """`system = scatter + prior + penalty * identity`."""
    for i in range(len(system)):
        for j in range(system.shape[1]):
            system[i, j] = scatter[i, j] + prior[i, j]
        system[i, i] += penalty


@subroutine
def _subtract(target: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
    for j in range(len(target)):
        target[j] = left[j] - right[j]


@subroutine
def _total(values: np.ndarray, count: int) -> float:
    total = 0.0
    for i in range(count):
        total += values[i]
    return total
