"""Which training rows each tree sees, and how many times."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..runtime.compiled import subroutine

BALANCES = ("none", "weights", "up", "down")
_SORT_BANDS = 4
_MAX_MEAN_COUNT = 8
_GROUP_CHANCE = 1 - np.exp(-1)  # that of being in a bootstrap sample
_OUTSIZE = 4  # times the median group


class Rows(NamedTuple):
    """The distinct training rows in class order, with their classes and their expected counts in a tree."""

    indices: np.ndarray
    labels: np.ndarray
    counts: np.ndarray
    groups: np.ndarray  # numbered in class order; a group that holds several classes counts as one for each


def distinct_rows(features: np.ndarray, classes: np.ndarray, weights: np.ndarray, groups: np.ndarray | None) -> Rows:
    """Sort the rows that have a weight and merge repeats, so that a weight of two means the same as two copies."""
    indices = np.flatnonzero(weights)
    bands = np.arange(_SORT_BANDS) * (features.shape[1] - 1) // (_SORT_BANDS - 1)
    keys = np.vstack([features[:, bands].T, classes]).take(indices, axis=1)
    order = np.lexsort(keys)
    indices = indices[order]
    repeat = np.append(False, ~np.diff(keys.take(order, axis=1)).any(axis=0))
    alike = np.flatnonzero(repeat)
    repeat[alike] = (features[indices[alike]] == features[indices[alike - 1]]).all(axis=1)
    counts = np.add.reduceat(weights[indices], np.flatnonzero(~repeat))
    indices = indices[~repeat]
    labels = classes[indices].astype(np.uint32)
    counts /= counts.min()
    numbers = (
        np.arange(len(indices), dtype=np.intp)
        if groups is None
        else _numbered(_numbered(groups[indices]) + len(indices) * labels.astype(np.int64))
    )
    return Rows(indices.astype(np.uint32), labels, _limited(counts), numbers)


def balanced(rows: Rows, balance: str, bootstrap: bool) -> Rows:
    """Give every class the same total count: that of the mean class, the largest ("up") or the smallest ("down").

    A tree that draws every row of the largest class fences each one in, however often the others are repeated. So
    without a `bootstrap`, "up" draws only the share of it that a bootstrap sample would hold.
    """
    sizes = np.bincount(rows.labels, rows.counts)
    present = sizes[sizes > 0]
    of_largest = 1 if bootstrap else _GROUP_CHANCE
    totals = {"weights": present.mean(), "up": of_largest * present.max(), "down": present.min()}
    return rows._replace(counts=_limited(rows.counts * (totals[balance] / sizes[rows.labels])))


def _limited(counts: np.ndarray) -> np.ndarray:
    return np.asarray(counts / max(1, counts.mean() / _MAX_MEAN_COUNT))


def thin_large_groups(rows: Rows) -> Rows:
    """Count the rows of an outsize group for less: they are near copies, and would crowd out their neighbours."""
    sizes = np.bincount(rows.groups)
    if sizes.max() <= _OUTSIZE:
        return rows
    shares = np.sqrt(np.minimum(1, _OUTSIZE * np.median(sizes) / sizes))
    return rows._replace(counts=rows.counts * shares[rows.groups])


class Draw(NamedTuple):
    """Workspace for the rows of one tree."""

    counts: np.ndarray  # by row: how many times the tree drew it
    lots: np.ndarray  # by group
    drawn: np.ndarray  # by row: whether the tree drew its group
    bag: np.ndarray  # the rows with a count
    held: np.ndarray  # the rows that the tree votes on

    @classmethod
    def of(cls, rows: Rows) -> Draw:
        """Room to draw from these rows."""
        counts, bag, held = np.empty((3, len(rows.labels)), np.uint32)
        return cls(counts, np.empty(rows.groups.max() + 1), np.empty(len(bag), np.bool_), bag, held)


@subroutine
def draw_rows(rows: Rows, bootstrap: bool, by_groups: bool, on_trial: bool, draw: Draw) -> tuple[np.intp, np.intp]:
    """Draw one tree's rows. Returns the lengths of its bag and of its held rows.

    It votes on what a bootstrap sample leaves out, or on trial on the groups that it does not draw.
    """
    counts, size = draw.counts, len(draw.counts)
    if bootstrap:
        _draw_bootstrap(rows.counts, counts)
    else:
        _round_at_random(rows.counts, counts)
    left = 0
    if by_groups:
        draw_groups(rows, draw.lots, draw.drawn)
        for i in range(size):
            left += counts[i] * draw.drawn[i]
    bag = held = np.uintp(0)
    for i in range(size):
        counts[i] *= draw.drawn[i] | (left == 0)
        draw.bag[bag] = draw.held[held] = i
        bag += np.uintp(counts[i] > 0)
        held += np.uintp(on_trial & ~draw.drawn[i] if left else bootstrap & (counts[i] == 0))
    return np.intp(bag), np.intp(held)


@subroutine
def draw_groups(rows: Rows, lots: np.ndarray, drawn: np.ndarray) -> None:
    """Mark the rows of a random choice of whole groups, with at least one group of each class."""
    for group in range(len(lots)):
        lots[group] = np.random.random()
    first, lowest = 0, 1.0
    for i in range(len(drawn)):
        lowest = min(lowest, lots[np.uintp(rows.groups[i])])
        if i + 1 == len(drawn) or rows.labels[i + 1] != rows.labels[i]:
            for j in range(np.uintp(first), np.uintp(i + 1)):
                drawn[j] = lots[np.uintp(rows.groups[j])] <= max(lowest, _GROUP_CHANCE)
            first, lowest = i + 1, 1.0


@subroutine
def _round_at_random(expected: np.ndarray, counts: np.ndarray) -> None:
    """Whole numbers with these means, or all rounded up if that would leave nothing."""
    total = 0
    for i in range(len(counts)):
        counts[i] = np.int32(expected[i])
        if counts[i] < expected[i]:
            counts[i] += np.random.random() < expected[i] - counts[i]
        total += counts[i]
    for i in range(0 if total else len(counts)):
        counts[i] = np.ceil(expected[i])


@subroutine
def _draw_bootstrap(expected: np.ndarray, counts: np.ndarray) -> None:
    """A multinomial sample with these means. Its uniform numbers are made in falling order (Bentley and Saxe 1980)."""
    below = 0.0
    for i in range(len(counts)):
        below, counts[i] = below + expected[i], 0
    row, place = len(counts), below
    for left in range(max(1, round(below)), 0, -1):
        place *= np.random.random() ** (1 / left)
        while row > 0 and (below >= place or row == len(counts)):
            row -= 1
            below -= expected[row]
        counts[row] += 1


def _numbered(values: np.ndarray) -> np.ndarray:
    return np.unique(values, return_inverse=True)[1]
