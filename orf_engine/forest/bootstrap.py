"""Which training rows each tree sees, and how many times."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

BALANCES = ("none", "up", "down")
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


def distinct_rows(
    features: np.ndarray, classes: np.ndarray, weights: np.ndarray, groups: np.ndarray | None, balance: str
) -> Rows:
    """Sort the rows that have a weight and merge repeats, so that a weight of two means the same as two copies."""
    indices = np.flatnonzero(weights)
    bands = np.linspace(0, features.shape[1] - 1, _SORT_BANDS).astype(int)
    keys = np.vstack([features[np.ix_(indices, bands)].T, classes[indices]])
    order = np.lexsort(keys)
    indices = indices[order]
    repeat = np.append(False, ~np.diff(keys[:, order]).any(axis=0))
    alike = np.flatnonzero(repeat)
    repeat[alike] = (features[indices[alike]] == features[indices[alike - 1]]).all(axis=1)
    counts = np.add.reduceat(weights[indices], np.flatnonzero(~repeat))
    indices = indices[~repeat]
    labels = classes[indices].astype(np.uint32)
    counts /= counts.min()
    if balance != "none":
        sizes = np.bincount(labels, counts)[labels]
        counts *= (sizes.max() if balance == "up" else sizes.min()) / sizes
    numbers = (
        np.arange(len(indices))
        if groups is None
        else _numbered(_numbered(groups[indices]) + len(indices) * labels.astype(np.int64))
    )
    return Rows(indices.astype(np.uint32), labels, counts / max(1, counts.mean() / _MAX_MEAN_COUNT), numbers)


def thin_large_groups(rows: Rows) -> Rows:
    """Count the rows of an outsize group for less: they are near copies, and would crowd out their neighbours."""
    sizes = np.bincount(rows.groups)
    shares = np.sqrt(np.minimum(1, _OUTSIZE * np.median(sizes) / sizes))
    return rows._replace(counts=rows.counts * shares[rows.groups])


def draw_counts(expected: np.ndarray, bootstrap: bool, rng: np.random.Generator) -> np.ndarray:
    """One tree's whole-number counts: a bootstrap sample, or else the expected counts rounded at random."""
    if bootstrap:
        return rng.multinomial(round(expected.sum()), expected / expected.sum()).astype(np.uint32)
    counts = (expected + rng.random(len(expected))).astype(np.uint32)
    return counts if counts.any() else np.ceil(expected).astype(np.uint32)


def draw_groups(rows: Rows, rng: np.random.Generator) -> np.ndarray:
    """A mask of the rows in a random choice of whole groups, with at least one group of each class."""
    lots = rng.random(len(rows.groups))[rows.groups]
    firsts = np.searchsorted(rows.labels, np.arange(rows.labels[-1] + 1, dtype=np.uint32))
    lowest = np.minimum.reduceat(lots, firsts)
    return lots <= np.maximum(lowest, _GROUP_CHANCE)[rows.labels]


def _numbered(values: np.ndarray) -> np.ndarray:
    return np.unique(values, return_inverse=True)[1]
