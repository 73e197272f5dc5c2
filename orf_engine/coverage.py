"""Which spectra are unlike anything in the training data.

A spectrum is reduced to at most 24 broad bands, and is covered if some class admits it on four counts: it is not much
darker than the class, not much brighter, it has not lost the class's contrast (as cloud, roofs and water have beside
plants), and its shape is near the class's by Mahalanobis distance. The limits come from held-out training spectra.
The cost for a pixel depends on the number of bands and classes, and not on the number of training spectra.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from .compiled import kernel

_BROAD_BANDS = 24
#: Shapes are divided by their brightness plus this many times the usual one, so that dark spectra are not all noise.
_SOFTENING = 2.0
#: Directions with less variance than this one, counted from the largest, are treated as if they had as much.
_TRUSTED_DIRECTIONS = 8
#: For darkness, brightness, contrast and shape: the share of covered spectra that may fail the test...
_FALSE_ALARMS = np.array([0.0045, 0.00005, 0.005, 0.00005])
#: ...and that may fail any of them.
_ALL_FALSE_ALARMS = 0.009
#: However uniform a class is, it admits these factors of darkness, brightness and distance, and this loss of contrast.
_LEAST_DARKNESS, _LEAST_BRIGHTNESS, _LEAST_DISTANCE, _LEAST_LOSS = 1.5, 2.0, 2.5, 0.3
#: A class's own spread counts as much as the spread of all classes when it has this many spectra.
_SHRINKAGE = 10
_RESEMBLING = 1.4


@dataclass(frozen=True, eq=False)
class Coverage:
    """The test, as float32 arrays apart from `bins`."""

    bins: np.ndarray  # the broad band that each band goes into
    softening: np.ndarray  # one value
    whitening: np.ndarray  # broad x broad
    centres: np.ndarray  # classes x broad, whitened
    contrasts: np.ndarray  # classes x broad: the class's mean shape less its own mean, scaled so that the class gives 1
    limits: np.ndarray  # classes x 4: least and greatest brightness, greatest loss of contrast, greatest distance
    usual: np.ndarray  # one value: nine in ten held-out spectra are nearer than this to some class

    def unlikeness(self, values: np.ndarray) -> np.ndarray:
        """For finite bands x pixels: how far each pixel is from the class that suits it best. Above 1 is outside."""
        return _worst_of_best(*self._measures(values), self.limits)

    def resembles(self, values: np.ndarray) -> np.ndarray:
        """Which of finite bands x pixels have about the shape of a typical training spectrum.

        `unlikeness` admits all but the rarest training spectra, and so a part of almost any scene. This does not.
        """
        return self._measures(values)[2].min(axis=0) <= _RESEMBLING * self.usual[0]

    def _measures(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each pixel's brightness, and classes x pixels losses of contrast and distances."""
        shapes, brightness = _shapes(np.require(values, np.float32, "C"), self.bins, self.softening[0])
        return brightness, *_compare(shapes, self.whitening, self.centres, self.contrasts)

    def arrays(self) -> dict[str, np.ndarray]:
        """The test as plain arrays."""
        return dict(vars(self))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], n_bands: int) -> Coverage:
        """The inverse of `arrays`. Inconsistent ones raise ValueError, because the kernels check no index."""
        own = {field.name: np.require(arrays[field.name], np.float32, ["C", "W"]) for field in fields(cls)}
        classes, broad = own["centres"].shape
        expected = [(n_bands,), (1,), (broad, broad), (classes, broad), (classes, broad), (classes, 4), (1,)]
        if [array.shape for array in own.values()] != expected or not all(np.isfinite(a).all() for a in own.values()):
            raise ValueError("the arrays of the test for unknown pixels do not fit together")
        bins = own.pop("bins").astype(np.int32)
        if not np.array_equal(np.unique(bins), np.arange(broad)):
            raise ValueError("the broad bands of the test for unknown pixels are misnumbered")
        return cls(bins, **own)


def fit_coverage(
    values: np.ndarray,
    wavelengths: np.ndarray | None,
    index: np.ndarray,
    folds: Sequence[tuple[np.ndarray, np.ndarray]],
) -> Coverage:
    """Fit the test to spectra x bands of the classes `index`, with limits from the spectra that `folds` hold out."""
    block = np.require(values.T, np.float32, "C")
    rank = np.arange(len(block)) if wavelengths is None else np.argsort(np.argsort(wavelengths, kind="stable"))
    bins = (rank * min(_BROAD_BANDS, len(block)) // len(block)).astype(np.int32)
    _, index = np.unique(index, return_inverse=True)
    softening = np.array([_SOFTENING * np.median(_shapes(block, bins, np.float32(1))[1])], np.float32)
    shapes = _shapes(block, bins, softening[0])[0].T.astype(float)
    whole = _fit_shapes(bins, softening, shapes, index)
    measures = _, loss, distance = whole._measures(block)
    for train, test in folds:
        seen, own = np.unique(index[train], return_inverse=True)
        test = test[np.isin(index[test], seen)]
        _, *held_out = _fit_shapes(bins, softening, shapes[train], own)._measures(block[:, test])
        loss[np.ix_(seen, test)], distance[np.ix_(seen, test)] = held_out
    usual = np.array([max(np.percentile(distance.min(axis=0), 90), 1)], np.float32)
    return replace(whole, limits=_limits(measures, index, whole.contrasts), usual=usual)


def _fit_shapes(bins: np.ndarray, softening: np.ndarray, shapes: np.ndarray, index: np.ndarray) -> Coverage:
    """The test without its limits."""
    means = np.array([shapes[index == k].mean(axis=0) for k in range(index.max() + 1)])
    deviations = shapes - means[index]
    variances, directions = np.linalg.eigh(deviations.T @ deviations / len(shapes))
    trusted = min(_TRUSTED_DIRECTIONS, (len(shapes) - len(means)) // 3, len(variances) - 1)
    floor = max(variances[-1 - trusted], 0) + 1e-6 * np.mean(shapes**2) + 1e-20
    whitening = directions.T / np.sqrt(np.maximum(variances, 0) + floor)[:, None]
    contrasts = means - means.mean(axis=1, keepdims=True)
    contrasts /= (contrasts**2).sum(axis=1, keepdims=True) + 1e-12
    arrays = (whitening, means @ whitening.T, contrasts, np.ones((len(means), 4)), np.ones(1))
    return Coverage(bins, softening, *(np.require(array, np.float32, "C") for array in arrays))


def _limits(
    measures: tuple[np.ndarray, np.ndarray, np.ndarray], index: np.ndarray, contrasts: np.ndarray
) -> np.ndarray:
    """Each limit lies some number of the class's own spreads from its median; the classes share that number."""
    brightness, loss, distance = measures
    level = np.broadcast_to(np.log(brightness), loss.shape)
    scores = np.stack([-level, level, loss, distance], axis=2).astype(float)  # classes x spectra x tests
    own = [scores[k, index == k] for k in range(len(scores))]
    middle = np.array([np.median(rows, axis=0) for rows in own])
    spread = np.array([np.percentile(rows, 90, axis=0) for rows in own]) - middle
    sizes = np.bincount(index)[:, None]
    usual = np.median(spread[index], axis=0)
    spread = (sizes * spread + _SHRINKAGE * np.maximum(usual, spread)) / (sizes + _SHRINKAGE) + 1e-6
    standard = (scores - middle[:, None]) / spread[:, None]
    nearest = standard[standard.max(axis=2).argmin(axis=0), np.arange(len(index))]
    reach = np.array([max(_rare(column, rate), 1) for column, rate in zip(nearest.T, _FALSE_ALARMS, strict=True)])
    reach *= _rare((standard / reach).max(axis=2).min(axis=0), _ALL_FALSE_ALARMS)
    least = np.tile([np.log(_LEAST_DARKNESS), np.log(_LEAST_BRIGHTNESS), _LEAST_LOSS, 1.0], (len(own), 1))
    faintness = np.linalg.norm(contrasts, axis=1)  # water has next to no contrast, so losing it tells nothing
    least[:, 2] *= np.maximum(1, 0.5 * faintness / max(faintness.min(), 1e-30))
    least[:, 3] += (_LEAST_DISTANCE - 1) * middle[:, 3]
    limits = middle + np.maximum(reach * spread, least)
    limits[:, :2] = np.exp(np.clip(limits[:, :2] * [-1, 1], -80, 80))
    limits[:, 2] = np.maximum(limits[:, 2], _LEAST_LOSS)
    return limits.astype(np.float32)


def _rare(scores: np.ndarray, rate: float) -> float:
    """A score that new spectra pass at most at about this rate.

    Where the sample is too small to show it, the tail is taken as exponential, with a margin for the sample's size.
    """
    ordered = np.sort(scores)[::-1]
    allowed = int(rate * (len(ordered) + 1)) - 1
    if allowed >= 4:
        return float(ordered[allowed])
    tail = min(max(len(ordered) // 10, 10), len(ordered) - 1)
    excess = np.mean(ordered[: max(tail, 1)] - ordered[tail]) * (1 + 8 / max(tail, 1))
    return float(max(ordered[max(allowed, 0)], ordered[tail] + excess * np.log((tail + 1) / len(ordered) / rate)))


@kernel(error_model="numpy")
def _shapes(values: np.ndarray, bins: np.ndarray, softening: np.float32) -> tuple[np.ndarray, np.ndarray]:
    """Broad x pixels shapes, and each pixel's root-mean-square brightness."""
    n = values.shape[1]
    sizes = np.zeros(len(bins), np.float32)
    broad = 0
    for band in range(len(bins)):
        sizes[bins[band]] += 1
        broad = max(broad, bins[band] + 1)
    shapes, brightness = np.zeros((broad, n), np.float32), np.zeros(n, np.float32)
    for band in range(len(bins)):
        row, total, weight = values[band], shapes[bins[band]], np.float32(1) / sizes[bins[band]]
        for i in range(n):
            total[i] += weight * row[i]
    for j in range(broad):
        for i in range(n):
            brightness[i] += shapes[j, i] * shapes[j, i]
    for i in range(n):
        brightness[i] = np.sqrt(brightness[i] / np.float32(broad) + np.float32(1e-30))
    for j in range(broad):
        for i in range(n):
            shapes[j, i] /= brightness[i] + softening
    return shapes, brightness


@kernel(error_model="numpy")
def _compare(
    shapes: np.ndarray, whitening: np.ndarray, centres: np.ndarray, contrasts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Classes x pixels losses of contrast, and Mahalanobis distances."""
    broad, n = shapes.shape
    loss, distance = np.zeros((len(centres), n), np.float32), np.zeros((len(centres), n), np.float32)
    white = np.zeros(n, np.float32)
    for j in range(broad):
        for i in range(n):
            white[i] = 0
        for other in range(broad):
            row, weight = shapes[other], whitening[j, other]
            for i in range(n):
                white[i] += weight * row[i]
        for k in range(len(centres)):
            row, lost, squares, centre, weight = shapes[j], loss[k], distance[k], centres[k, j], contrasts[k, j]
            for i in range(n):
                lost[i] += weight * row[i]
                squares[i] += (white[i] - centre) * (white[i] - centre)
    for k in range(len(centres)):
        for i in range(n):
            loss[k, i], distance[k, i] = np.float32(1) - loss[k, i], np.sqrt(distance[k, i])
    return loss, distance


@kernel(error_model="numpy", fastmath={"nnan", "nsz", "arcp"})
def _worst_of_best(brightness: np.ndarray, loss: np.ndarray, distance: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """A class's score is the largest of its four measures over their limits; a pixel's is the least of those."""
    scores = np.zeros(len(brightness), np.float32)
    for k in range(len(limits)):
        darkest, brightest, most_lost, farthest = limits[k, 0], limits[k, 1], limits[k, 2], limits[k, 3]
        for i in range(len(scores)):
            level = max(darkest / brightness[i], brightness[i] / brightest)
            score = max(level, max(loss[k, i] / most_lost, distance[k, i] / farthest))
            scores[i] = score if k == 0 else min(scores[i], score)
    return scores
