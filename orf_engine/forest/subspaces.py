"""Subspaces: the random sets of bands that splits choose from.

Splits draw from a pool of subspaces rather than drawing bands afresh. A subspace's values then lie side by side in
memory, for growing and for prediction, and its covariance over the whole training set is worked out only once.
"""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..runtime.compiled import kernel, subroutine
from .algebra import LANES, add_scatter, mirror
from .simd import aligned_zeros, padded

_SAMPLE_ROWS = 1000
_GATHERED_ROWS = 32  # at a time, which stay in the cache
_FEW_BANDS = 40  # On no more than these, one covariance of all the bands is quicker than one for each subspace.
_WILD = 3
_RELEVANCE_PENALTY = 1e-4


class Source(NamedTuple):
    """The training rows of a table of features, and how they are standardised."""

    features: np.ndarray
    rows: np.ndarray
    centre: np.ndarray
    scale: np.ndarray


class BandStatistics:
    """The bands' statistics, from an even sample of `rows`, which are in class order."""

    def __init__(self, features: np.ndarray, rows: np.ndarray, labels: np.ndarray) -> None:
        step = -(-len(rows) // _SAMPLE_ROWS)
        sample = features[rows[::step]].astype(np.float64)
        self.centre = sample.mean(axis=0).astype(np.float32)
        sample -= self.centre
        spread = np.sqrt(np.einsum("ij,ij->j", sample, sample) / len(sample))
        if len(flat := np.flatnonzero(spread == 0)):
            spread[flat] = np.ptp(features[np.ix_(rows, flat)], axis=0)
        self.scale = (1 / np.where(spread > np.finfo(np.float32).tiny, spread, np.inf)).astype(np.float32)
        self.source = Source(features, rows, self.centre, self.scale)
        sample *= self.scale
        _, firsts, sizes = np.unique(labels[::step], return_index=True, return_counts=True)
        means = np.add.reduceat(sample, firsts) / sizes[:, None]
        sample -= np.repeat(means, sizes, axis=0)
        lengths = np.sqrt(np.einsum("ij,ij->i", sample, sample))
        # One wild spectrum would drown the faint directions of the covariance, in which fine detail lies.
        self._residuals = sample[lengths <= _WILD * np.sort(lengths)[-1 - len(lengths) // 20]]
        self._offsets = means * np.sqrt(sizes / len(sample))[:, None]

    def covariances(self, subspaces: np.ndarray, factor: float = 1) -> np.ndarray:
        """Each subspace's covariance within classes, times a factor, as subspaces x lanes x lanes."""
        count, width = subspaces.shape
        if len(self.centre) > _FEW_BANDS:
            return factor * self._covariances(subspaces)
        result = np.zeros((count, padded(width, LANES), padded(width, LANES)))
        result[:, :width, :width] = factor * self._whole_covariance[subspaces[:, :, None], subspaces[:, None]]
        return result

    @cached_property
    def _whole_covariance(self) -> np.ndarray:
        return np.asarray(self._covariances(np.arange(len(self.centre), dtype=np.uint32)[None])[0])

    def _covariances(self, subspaces: np.ndarray) -> np.ndarray:
        size, lanes = len(self._residuals), padded(subspaces.shape[1], LANES)
        result, rows = np.zeros((len(subspaces), lanes, lanes)), aligned_zeros((size, lanes), np.float64)
        _scatter(self._residuals, subspaces, np.full(size, 1 / size), rows, result)
        return result

    def relevance(self, width: int, rng: np.random.Generator) -> np.ndarray:
        """What each band adds to the separation of the classes, beside the other bands of a few random subspaces."""
        bands = len(self.centre)
        subspaces = draw_subspaces(np.ones(bands), max(16, -(-bands // width)), width, rng)
        precision = np.linalg.inv(self.covariances(subspaces)[:, :width, :width] + _RELEVANCE_PENALTY * np.eye(width))
        discriminants = precision @ self._offsets.T[subspaces]
        gains = np.square(discriminants).sum(axis=2) / np.diagonal(precision, axis1=1, axis2=2)
        return np.bincount(subspaces.ravel(), gains.ravel(), bands) / np.bincount(subspaces.ravel(), minlength=bands)


def draw_subspaces(chances: np.ndarray, count: int, width: int, rng: np.random.Generator) -> np.ndarray:
    """`count` x `width` bands, distinct within a subspace, each band about as often as its chance says.

    Every band has a clock that strikes at a rate equal to its chance, and a subspace takes those that are due first.
    """
    periods, subspaces = 1 / chances, np.empty((count, width), np.uint32)
    due = periods * rng.random(len(chances))
    _take_due(periods, due, np.zeros(len(due)), rng.random(subspaces.shape), subspaces)
    subspaces.sort(axis=1)
    return subspaces


@kernel(_nrt=False)
def _take_due(periods: np.ndarray, due: np.ndarray, turns: np.ndarray, delays: np.ndarray, out: np.ndarray) -> None:
    width = out.shape[1]
    for number in range(len(out)):
        first = out[number]  # in the order in which they are due
        for band in range(len(due)):
            place = min(band, width)
            while place > 0 and due[band] < due[first[place - 1]]:
                if place < width:
                    first[place] = first[place - 1]
                place -= 1
            if place < width:
                first[place] = band
        for place in range(width):
            turns[first[place]] += 1
            due[first[place]] = periods[first[place]] * (turns[first[place]] + delays[number, place])


@subroutine
def gather(source: Source, subspaces: np.ndarray, table: np.ndarray) -> None:
    """Write the standardised training rows, as subspaces x rows x bands."""
    for first in range(0, len(source.rows), _GATHERED_ROWS):
        rows = source.rows[first : first + _GATHERED_ROWS]
        for subspace in range(len(subspaces)):
            part = table[subspace, first:]
            for j in range(subspaces.shape[1]):
                band = subspaces[subspace, j]
                centre, scale = source.centre[band], source.scale[band]
                for i in range(len(rows)):
                    part[i, j] = (source.features[rows[i], band] - centre) * scale


@kernel(_nrt=False)
def _scatter(values: np.ndarray, subspaces: np.ndarray, weights: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    for subspace in range(len(subspaces)):
        for i in range(len(values)):
            for j in range(subspaces.shape[1]):
                rows[i, j] = values[i, subspaces[subspace, j]]
        add_scatter(out[subspace], rows, weights, len(values))
        mirror(out[subspace])
