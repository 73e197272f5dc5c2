"""The node models: from the rows at a node to the direction of its split.

Every model starts alike. The node's rows are summarised as class means and the scatter round them, and the classes
are dealt to two sides. The model then fits a direction that tells the sides apart.
"""

from __future__ import annotations

from itertools import accumulate
from typing import NamedTuple

import numpy as np

from ..runtime.compiled import subroutine
from .algebra import LANES, add_rows, add_scatter, clear, combine, copy, factorise, inner, mirror, scale, solve
from .simd import aligned_zeros, padded
from .splitter import class_end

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

    rows: np.ndarray  # rows x lanes
    weights: np.ndarray  # by row, with a mean of one
    slots: np.ndarray  # by row
    means: np.ndarray  # slots x lanes
    masses: np.ndarray  # by slot: the sum of the rows' weights
    labels: np.ndarray  # by slot: the class
    sides: np.ndarray  # by slot: +1 or -1
    scatter: np.ndarray  # lanes x lanes
    scratch: np.ndarray


class NodeModel(NamedTuple):
    """Workspace for a node model."""

    centres: np.ndarray  # 2 x lanes: the means of the negative and the positive side
    prior: np.ndarray  # lanes x lanes: what the node adds to its scatter
    system: np.ndarray  # bands x lanes
    vectors: np.ndarray  # 3 x lanes
    direction: np.ndarray  # lanes: the result


def workspace(width: int, n_classes: int) -> tuple[NodeWorkspace, NodeModel]:
    """Room to fit nodes on `width` bands."""
    lanes, rows = padded(width, LANES), max(_FIT_ROWS, 8 * width) + 2 * n_classes
    heights = rows, n_classes, lanes, 2, lanes, width, 3, 1
    memory, ends = aligned_zeros((sum(heights), lanes), np.float64), accumulate(heights)
    values, means, scatter, *model, direction = (memory[end - n : end] for n, end in zip(heights, ends, strict=True))
    (weights, scratch), (masses, sides) = np.zeros((2, rows)), np.zeros((2, n_classes))
    slots, labels = np.zeros(rows, np.uint32), np.zeros(n_classes, np.uint32)
    sample = NodeWorkspace(values, weights, slots, means, masses, labels, sides, scatter, scratch)
    return sample, NodeModel._make([*model, direction[0]])


@subroutine(forceinline=True)
def summarise(
    sample: NodeWorkspace, subspace: np.ndarray, rows: np.ndarray, labels: np.ndarray, counts: np.ndarray
) -> tuple[int, int]:
    """Fill the sample from `rows` of the subspace, which are in class order. Returns its numbers of rows and slots."""
    share = min(1.0, (len(sample.weights) - 2 * len(sample.masses)) / len(rows))
    size = slot = first = 0
    while first < len(rows):
        label, stop = labels[rows[first]], class_end(rows, labels, first)
        taken = min(stop - first, int((stop - first) * share) + 2)
        step, phase = ((stop - first) / taken, 0.999 * np.random.random()) if taken < stop - first else (1.0, 0.0)
        for i in range(taken):
            row, place = rows[np.uintp(first + int((i + phase) * step))], np.uintp(size + i)
            sample.weights[place], sample.slots[place] = counts[row] * step, slot
            copy(sample.rows[place], subspace[row])
        sample.labels[slot] = label
        sample.masses[slot] = _mean(sample.rows[size:], sample.weights[size:], taken, sample.means[slot])
        size, slot, first = size + taken, slot + 1, stop
    unit = size / _total(sample.masses, slot)
    for i in range(size):
        sample.weights[i] *= unit
    for i in range(slot):
        sample.masses[i] *= unit
    clear(sample.scatter)
    add_scatter(sample.scatter, sample.rows, sample.weights, size)
    _add_means(sample, sample.means, sample.masses, slot, -1.0)
    return size, slot


@subroutine(forceinline=True)
def allow_for_gain_errors(
    sample: NodeWorkspace,
    fit: NodeModel,
    size: int,
    slots: int,
    prior: np.ndarray,
    zero: np.ndarray,
    tilt: np.ndarray,
    tilted: bool,
) -> None:
    """Set the node's prior to `prior`, plus the scatter that errors of gain would add to its rows.

    That has the effect of training on endless copies with such errors (Bishop 1995), at the cost of two rows.
    """
    level, slope = fit.vectors[0], fit.vectors[1]
    _mean(sample.means, sample.masses, slots, level)
    for j in range(len(zero)):
        level[j] -= zero[j]
        slope[j] = level[j] * tilt[j]
    sample.scratch[0], sample.scratch[1] = size * _GAIN_ERROR**2, size * _TILT_ERROR**2
    copy(fit.prior, prior)
    add_scatter(fit.prior, fit.vectors, sample.scratch, 1 + tilted)


@subroutine(forceinline=True)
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


@subroutine(forceinline=True)
def pool_sides(sample: NodeWorkspace, fit: NodeModel, slots: int) -> None:
    """Find each side's centre, and add the spread of its class means to the scatter."""
    masses = fit.vectors[0]
    for side in range(2):
        for slot in range(slots):
            sample.scratch[slot] = sample.masses[slot] * ((sample.sides[slot] > 0) == side)
        masses[side] = _mean(sample.means, sample.scratch, slots, fit.centres[side])
    if slots > 2:
        _add_means(sample, sample.means, sample.masses, slots, 1.0)
        _add_means(sample, fit.centres, masses, np.intp(2), -1.0)
    clear(masses)


@subroutine(forceinline=True)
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
    mirror(fit.system)
    fit.direction[:] = 0
    initial = error = inner(residual, residual)
    for _ in range(components):
        if error <= 1e-16 * initial:
            break
        image[:] = 0
        add_rows(image, search, fit.system, len(fit.system))
        length = error / inner(search, image)
        combine(fit.direction, fit.direction, length, search)
        combine(residual, residual, -length, image)
        previous, error = error, inner(residual, residual)
        combine(search, residual, error / previous, search)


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
            row, side = sample.rows[i], sample.sides[sample.slots[i]]
            copy(active.rows[count], row)
            curvature, target = _quadratic(side * (inner(row, fit.direction) + intercept), logistic)
            active.weights[count], active.scratch[count] = sample.weights[i] * curvature, side * target
            count += curvature > 0
        rows, weights, targets = active.rows[:count], active.weights[:count], active.scratch[:count]
        if not _has_both_signs(targets):
            return
        mass = _mean(rows, weights, count, mean)
        for i in range(count):
            _subtract(rows[i], rows[i], mean)
            targets[i] *= weights[i]
        fit.direction[:] = 0
        add_rows(fit.direction, targets, rows, count)
        clear(active.scatter)
        add_scatter(active.scatter, rows, weights, count)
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


@subroutine(forceinline=True)
def _mean(rows: np.ndarray, weights: np.ndarray, count: int, mean: np.ndarray) -> float:
    """Write the weighted mean of the first rows. Returns the sum of their weights."""
    mass = _total(weights, count)
    clear(mean)
    add_rows(mean, weights, rows, count)
    scale(mean, 1 / mass)
    return mass


@subroutine(forceinline=True)
def _add_means(sample: NodeWorkspace, means: np.ndarray, masses: np.ndarray, count: int, sign: float) -> None:
    """The scatter of rows round their mean is that round zero, less that of the mean with the rows' mass."""
    for i in range(count):
        sample.scratch[i] = sign * masses[i]
    add_scatter(sample.scatter, means, sample.scratch, count)


@subroutine(forceinline=True)
def _draw(masses: np.ndarray, slots: int, barred: int) -> int:
    """A slot other than `barred`, with a chance in proportion to its mass."""
    chosen, seen = 0, 0.0
    for slot in range(slots):
        if slot != barred:
            seen += masses[slot]
            if np.random.random() * seen < masses[slot]:
                chosen = slot
    return chosen


@subroutine(forceinline=True)
def _penalise(system: np.ndarray, scatter: np.ndarray, prior: np.ndarray, penalty: float) -> None:
    """`system = scatter + prior + penalty * identity`."""
    combine(system, scatter, 1.0, prior)
    for i in range(len(system)):
        system[i, i] += penalty


@subroutine(forceinline=True)
def _subtract(target: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
    combine(target, left, -1.0, right)


@subroutine(forceinline=True, fastmath={"reassoc"})
def _total(values: np.ndarray, count: int) -> float:
    total = 0.0
    for i in range(count):
        total += values[i]
    return total
