"""Subspaces: the random sets of bands that splits choose from.

Splits draw from a pool of subspaces rather than drawing bands afresh. A subspace's values then lie side by side in
memory, for growing and for prediction, and its covariance over the whole training set is worked out only once.
"""

from __future__ import annotations

import numpy as np

from ..runtime.compiled import kernel
from .algebra import add_scatter
from .simd import DOT_LANES, ROW_LANES, aligned_zeros, padded

_SAMPLE_ROWS = 1000
_WILD = 3
_RELEVANCE_PENALTY = 1e-4


class BandStatistics:
    """The bands' statistics, from an even sample of `rows`, which are in class order."""

    def __init__(self, features: np.ndarray, rows: np.ndarray, labels: np.ndarray) -> None:
        self._features, self._rows = features, rows
        step = -(-len(rows) // _SAMPLE_ROWS)
        sample = features[rows[::step]].astype(np.float64)
        self.centre = sample.mean(axis=0).astype(np.float32)
        sample -= self.centre
        spread = np.sqrt(np.einsum("ij,ij->j", sample, sample) / len(sample))
        flat = np.flatnonzero(spread == 0)
        spread[flat] = np.ptp(features[np.ix_(rows, flat)], axis=0)
        self.scale = (1 / np.where(spread > np.finfo(np.float32).tiny, spread, np.inf)).astype(np.float32)
        sample *= self.scale
        _, firsts, sizes = np.unique(labels[::step], return_index=True, return_counts=True)
        means = np.add.reduceat(sample, firsts) / sizes[:, None]
        sample -= np.repeat(means, sizes, axis=0)
        lengths = np.sqrt(np.einsum("ij,ij->i", sample, sample))
        # One wild spectrum would drown the faint directions of the covariance, in which fine detail lies.
        self._residuals = sample[lengths <= _WILD * np.quantile(lengths, 0.95)]
        self._offsets = means * np.sqrt(sizes / len(sample))[:, None]

    def values(self, subspaces: np.ndarray) -> np.ndarray:
        """The standardised training rows, as subspaces x rows x bands padded to whole vectors."""
        table = aligned_zeros((len(subspaces), len(self._rows), padded(subspaces.shape[1], DOT_LANES)), np.float32)
        _gather(self._features, self._rows, subspaces, self.centre, self.scale, table)
        return table

    def covariances(self, subspaces: np.ndarray) -> np.ndarray:
        """Each subspace's covariance within classes, as subspaces x bands x padded bands."""
        lanes = padded(subspaces.shape[1], ROW_LANES)
        result = aligned_zeros((*subspaces.shape, lanes), np.float64)
        size = len(self._residuals)
        rows = aligned_zeros((size, lanes), np.float64)
        _scatter(self._residuals, subspaces, np.full(size, 1 / size), rows, np.empty(size), result)
        return result

    def relevance(self, width: int, rng: np.random.Generator) -> np.ndarray:
        """What each band adds to the separation of the classes, beside the other bands of a few random subspaces."""
        bands = len(self.centre)
        subspaces = draw_subspaces(np.ones(bands), max(16, -(-bands // width)), width, rng)
        precision = np.linalg.inv(self.covariances(subspaces)[:, :, :width] + _RELEVANCE_PENALTY * np.eye(width))
        discriminants = precision @ self._offsets.T[subspaces]
        gains = np.square(discriminants).sum(axis=2) / np.diagonal(precision, axis1=1, axis2=2)
        return np.bincount(subspaces.ravel(), gains.ravel(), bands) / np.bincount(subspaces.ravel(), minlength=bands)


def draw_subspaces(chances: np.ndarray, count: int, width: int, rng: np.random.Generator) -> np.ndarray:
    """`count` x `width` bands, distinct within a subspace, each band about as often as its chance says.

    Every band has a clock that strikes at a rate equal to its chance, and a subspace takes those that are due first.
    """
    periods = 1 / chances
    turns = np.zeros(len(chances))
    due = periods * rng.random(len(chances))
    subspaces = np.empty((count, width), np.uint32)
    for subspace in subspaces:
        subspace[:] = np.sort(np.argpartition(due, width - 1)[:width])
        turns[subspace] += 1
        due[subspace] = periods[subspace] * (turns[subspace] + rng.random(width))
    return subspaces


@kernel(_nrt=False)
def _gather(
    features: np.ndarray,
    rows: np.ndarray,
    subspaces: np.ndarray,
    centre: np.ndarray,
    scale: np.ndarray,
    out: np.ndarray,
) -> None:
    for i in range(len(rows)):
        spectrum = features[rows[i]]
        for subspace in range(len(subspaces)):
            for j in range(subspaces.shape[1]):
                band = subspaces[subspace, j]
                out[subspace, i, j] = (spectrum[band] - centre[band]) * scale[band]


@kernel(_nrt=False)
def _scatter(
    values: np.ndarray,
    subspaces: np.ndarray,
    weights: np.ndarray,
    rows: np.ndarray,
    scratch: np.ndarray,
    out: np.ndarray,
) -> None:
    for subspace in range(len(subspaces)):
        for i in range(len(values)):
            for j in range(subspaces.shape[1]):
                rows[i, j] = values[i, subspaces[subspace, j]]
        add_scatter(out[subspace], rows, weights, len(values), scratch)
