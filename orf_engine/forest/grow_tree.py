"""Growing one tree."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..runtime.compiled import subroutine
from .algebra import inner
from .band_splits import split_on_bands
from .node_models import (
    BANDS,
    LOGISTIC,
    PLS,
    RANDOM,
    RIDGE,
    NodeModel,
    NodeWorkspace,
    allow_for_gain_errors,
    choose_sides,
    fit_margin,
    fit_pls,
    fit_random,
    fit_ridge,
    pool_sides,
    summarise,
)
from .splitter import Cutter, best_cut, class_end, gain_at, partition, project


class NodeSettings(NamedTuple):
    """How nodes are fitted."""

    model: int
    settings: np.ndarray  # the penalties to choose from, or for PLS the numbers of components
    published: bool
    strays: np.ndarray  # (oblique trees, band trees) x classes, or empty: the rows that another class's leaf may hold
    step: np.float32  # to which the values may be rounded in prediction, or 0
    priors: np.ndarray  # subspaces x lanes x lanes, added to every node's scatter; none in the published recipe
    zeros: np.ndarray  # subspaces x bands: a spectrum of zeros, standardised
    tilts: np.ndarray  # subspaces x bands: the band's place in the spectrum, from -1 to 1


class Data(NamedTuple):
    """What one tree learns from. The kernel reorders `bag` and `held` so that a node is a range of each."""

    subspaces: np.ndarray  # subspaces x rows x padded bands, float32
    first_subspace: int  # their first one's number in the forest
    labels: np.ndarray  # by row, ascending
    counts: np.ndarray  # by row: how many times the tree drew it
    bag: np.ndarray  # the rows with a count
    held: np.ndarray  # the out-of-bag rows
    on_bands: bool  # a band tree
    tilted: bool  # its splits allow for errors of tilt
    gains: np.ndarray  # subspaces x bands: each split's gain is added, shared by the squares of its weights
    close: np.ndarray  # by class: one is added for each row that scores within a step of a threshold


class TreeArrays(NamedTuple):
    """Trees as the kernel writes them, in the terms of `Trees`. A root is split 0, or leaf 0 if there is no split."""

    subspaces: np.ndarray
    weights: np.ndarray
    thresholds: np.ndarray
    children: np.ndarray
    leaf_sizes: np.ndarray
    leaf_classes: np.ndarray
    leaf_shares: np.ndarray
    votes: np.ndarray  # on held rows, as flat places in (oblique trees, band trees) x rows x classes

    @classmethod
    def empty(cls, rows: int, lanes: int) -> TreeArrays:
        """Room for trees that have this many rows in all."""
        subspaces, sizes, classes = np.empty((3, rows), np.int32)
        weights, children = np.empty((rows, lanes), np.float32), np.empty((rows, 2), np.int32)
        thresholds, shares = np.empty((2, rows), np.float32)
        return cls(subspaces, weights, thresholds, children, sizes, classes, shares, np.empty(rows, np.intp))


#: What each of those arrays has a row for: splits, leaves, leaf entries or votes.
KINDS = (0, 0, 0, 0, 1, 2, 2, 3)
Ends = tuple[int, int, int, int]


@subroutine(inline="always")  # Compiled apart, it would have all that it calls optimised once more.
def grow_tree(
    data: Data,
    plan: NodeSettings,
    sample: NodeWorkspace,
    fit: NodeModel,
    active: NodeWorkspace | None,
    cutter: Cutter,
    stack: np.ndarray,
    tree: TreeArrays,
    before: Ends,
) -> Ends:
    """Grow a tree until its leaves are pure, depth first. It is written after the rows `before`; returns the new ends.

    A row of the stack is a node's range in the bag, its range in the held rows and its flat place in `tree.children`.
    The default recipe's ridge needs no `active` workspace, and without one numba compiles no other node model.
    """
    splits, leaves, entries, votes = before
    waiting = _push(stack, 0, (0, len(data.bag), 0, len(data.held), -1))
    while waiting:
        waiting -= 1
        node = stack[waiting]
        first, stop, held_first, held_stop, place = node[0], node[1], node[2], node[3], node[4]
        rows, held, weights = data.bag[first:stop], data.held[held_first:held_stop], tree.weights[splits]
        if plan.strays.size:
            kept = _without_strays(rows, data.labels, data.counts, plan.strays[1 if data.on_bands else 0])
            rows = rows[kept[0] : kept[1]]
        gain, threshold, subspace = -1.0, np.float32(0), 0
        if data.labels[rows[0]] != data.labels[rows[-1]]:
            # If the model finds no cut in any subspace, as when the class means coincide, random directions may.
            start = int(np.random.random() * len(data.subspaces))
            for attempt in range(2 * len(data.subspaces)):
                subspace = (start + attempt) % len(data.subspaces)
                model = RANDOM if attempt >= len(data.subspaces) else BANDS if data.on_bands else plan.model
                threshold = _fit_split(data, rows, held, subspace, plan, model, sample, fit, active, cutter, weights)
                project(data.subspaces[subspace], rows, weights, cutter.scores)
                if not np.isnan(threshold):
                    gain = gain_at(cutter, rows, data.labels, data.counts, threshold)
                if gain < 0:
                    gain, threshold = best_cut(cutter, rows, data.labels, data.counts)
                if gain >= 0:
                    break
        if place >= 0:
            tree.children[place >> 1, place & 1] = ~(leaves - before[1]) if gain < 0 else splits - before[0]
        if gain < 0:
            size, winner = _tally(
                rows, data.labels, data.counts, tree.leaf_classes[entries:], tree.leaf_shares[entries:]
            )
            for i in range(len(held)):
                tree.votes[votes + i] = (data.on_bands * len(data.labels) + held[i]) * len(cutter.above) + winner
            tree.leaf_sizes[leaves] = size
            leaves, entries, votes = leaves + 1, entries + size, votes + len(held)
            continue
        tree.subspaces[splits], tree.thresholds[splits] = data.first_subspace + subspace, threshold
        for j in range(data.gains.shape[1]):
            data.gains[subspace, j] += gain * weights[j] ** 2
        for i in range(len(rows) if plan.step else 0):
            if abs(cutter.scores[i] - threshold) < plan.step:
                data.close[data.labels[rows[i]]] += 1
        middle, held_middle = first + partition(rows, cutter.scores, threshold, cutter.order), held_first
        if len(held):
            project(data.subspaces[subspace], held, weights, cutter.scores)
            held_middle += partition(held, cutter.scores, threshold, cutter.order)
        waiting = _push(stack, waiting, (middle, stop, held_middle, held_stop, 2 * splits + 1))
        waiting = _push(stack, waiting, (first, middle, held_first, held_middle, 2 * splits))
        splits += 1
    return splits, leaves, entries, votes


@subroutine(inline="always")
def _fit_split(
    data: Data,
    rows: np.ndarray,
    held: np.ndarray,
    subspace: int,
    plan: NodeSettings,
    model: int,
    sample: NodeWorkspace,
    fit: NodeModel,
    active: NodeWorkspace | None,
    cutter: Cutter,
    weights: np.ndarray,
) -> float:
    """Write a split's weights. Returns its threshold, or NaN if the best cut is to be searched for."""
    number = data.first_subspace + subspace
    values, zero = data.subspaces[subspace], plan.zeros[number]
    if model == BANDS:
        return np.float32(split_on_bands(cutter, values, zero, rows, data.labels, data.counts, weights))
    if model == RANDOM:
        fit_random(fit)
        _normalise(fit.direction, weights)
        return np.float32(np.nan)
    size, slots = summarise(sample, values, rows, data.labels, data.counts)
    if not plan.published:
        allow_for_gain_errors(sample, fit, size, slots, plan.priors[number], zero, plan.tilts[number], data.tilted)
    choose_sides(sample, fit, slots)
    pool_sides(sample, fit, slots)
    if active is None:
        fit_ridge(sample, fit, plan.settings[0])
    else:
        _fit_tuned(data, rows, held, values, plan, size, slots, sample, fit, active, cutter, weights)
    _normalise(fit.direction, weights)
    if plan.published:
        return np.float32(np.nan)
    midway = 0.0
    for j in range(len(zero)):
        midway += weights[j] * (fit.centres[0, j] + fit.centres[1, j]) / 2
    return np.float32(midway)


@subroutine(forceinline=True)
def _fit_tuned(
    data: Data,
    rows: np.ndarray,
    held: np.ndarray,
    values: np.ndarray,
    plan: NodeSettings,
    size: int,
    slots: int,
    sample: NodeWorkspace,
    fit: NodeModel,
    active: NodeWorkspace,
    cutter: Cutter,
    weights: np.ndarray,
) -> None:
    """Fit the node model with the setting that does best on the node's out-of-bag rows."""
    choices = len(plan.settings) if len(held) else 1
    best, best_merit = 0, -np.inf
    for trial in range(choices + 1):
        final = trial == choices or choices == 1
        setting = plan.settings[best if final else trial]
        if plan.model == RIDGE:
            fit_ridge(sample, fit, setting)
        elif plan.model == PLS:
            fit_pls(sample, fit, min(int(setting), size - 1))
        else:
            fit_margin(sample, fit, active, size, plan.model == LOGISTIC, setting)
        if final:
            return
        _normalise(fit.direction, weights)
        project(values, rows, weights, cutter.scores)
        threshold = best_cut(cutter, rows, data.labels, data.counts)[1]
        project(values, held, weights, cutter.scores)
        merit = _agreement(held, data.labels, cutter.scores, threshold, sample.labels[:slots], sample.sides)
        if merit > best_merit:
            best, best_merit = trial, merit


@subroutine
def _agreement(
    held: np.ndarray, labels: np.ndarray, scores: np.ndarray, threshold: float, present: np.ndarray, sides: np.ndarray
) -> float:
    """How many of the scored rows fall on the side of their class."""
    right, slot = 0.0, 0
    for i in range(len(held)):
        while slot < len(present) - 1 and present[slot] < labels[held[i]]:
            slot += 1
        right += present[slot] == labels[held[i]] and (scores[i] > threshold) == (sides[slot] > 0)
    return right


@subroutine(forceinline=True)
def _normalise(direction: np.ndarray, weights: np.ndarray) -> None:
    factor = 1 / np.sqrt(inner(direction, direction))
    for j in range(len(weights)):
        weights[j] = direction[j] * factor


@subroutine(forceinline=True)
def _without_strays(rows: np.ndarray, labels: np.ndarray, counts: np.ndarray, strays: np.ndarray) -> tuple[int, int]:
    """The range of the commonest class if the other rows are strays, and otherwise that of all the rows.

    They are if their counts, each as a share of its class's `strays`, add up to no more than 1.
    """
    commonest, most, its_share, others, first = (0, len(rows)), 0, 0.0, 0.0, 0
    while first < len(rows) and others <= 1:
        stop, count = class_end(rows, labels, first), 0
        for i in range(first, stop):
            count += counts[rows[i]]
        share = count / strays[labels[rows[first]]]
        if count > most:
            commonest, most, its_share, share = (first, stop), count, share, its_share
        others, first = others + share, stop
    return commonest if others <= 1 else (0, len(rows))


@subroutine(forceinline=True)
def _tally(
    rows: np.ndarray, labels: np.ndarray, counts: np.ndarray, classes: np.ndarray, shares: np.ndarray
) -> tuple[int, int]:
    """Write the classes of a leaf's rows and their shares. Returns their number and the commonest."""
    if labels[rows[0]] == labels[rows[-1]]:
        classes[0], shares[0] = labels[rows[0]], 1
        return 1, classes[0]
    size, total = 0, 0.0
    for i in range(len(rows)):
        if size == 0 or labels[rows[i]] != classes[size - 1]:
            classes[size], shares[size] = labels[rows[i]], 0
            size += 1
        shares[size - 1] += counts[rows[i]]
        total += counts[rows[i]]
    commonest = 0
    for entry in range(size):
        shares[entry] /= total
        if shares[entry] > shares[commonest]:
            commonest = entry
    return size, classes[commonest]


@subroutine(forceinline=True)
def _push(stack: np.ndarray, height: int, node: tuple[int, ...]) -> int:
    for j in range(len(node)):
        stack[height, j] = node[j]
    return height + 1
