"""Which spectra are unlike anything in the training data.

A spectrum is covered if some class admits it on five counts. On at most 24 broad bands, it is not much darker than the
class, not much brighter, it has not lost the class's contrast (as cloud, roofs and water have beside plants), and its
shape is near the class's by Mahalanobis distance. On narrower bands, it has not lost much of the class's signal: the
output of a matched filter, which varies less within a class than brightness does, and so shows mixed-in water sooner.

The cost for a pixel depends on the number of bands and classes, and not on the number of training spectra.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np

from ..runtime.compiled import kernel

#: A spectrum resembles the training data within this many times the usual distance.
_RESEMBLING = 1.4


class Measures(NamedTuple):
    """What is measured of some pixels."""

    brightness: np.ndarray  # pixels
    loss: np.ndarray  # of contrast; classes x pixels
    distance: np.ndarray  # classes x pixels
    fading: np.ndarray  # loss of signal; classes x pixels


@dataclass(frozen=True, eq=False)
class Coverage:
    """The test, as float32 arrays apart from `bins`."""

    bins: np.ndarray  # the broad band that each band goes into
    softening: np.ndarray  # one value
    whitening: np.ndarray  # broad x broad
    centres: np.ndarray  # classes x broad, whitened
    contrasts: np.ndarray  # classes x broad: the class's mean shape less its own mean, scaled so that the class gives 1
    matched_filter: np.ndarray  # a weight for each band; the mean training spectrum gives a signal of 1
    signals: np.ndarray  # that of each class's mean spectrum
    #: Classes x 5: least and greatest brightness, and the greatest loss of contrast, distance and loss of signal.
    limits: np.ndarray
    usual: np.ndarray  # one value: nine in ten held-out spectra are nearer than this to some class

    def unlikeness(self, values: np.ndarray) -> np.ndarray:
        """For finite bands x pixels: how far each pixel is from the class that suits it best. Above 1 is outside."""
        return self.score(self.measures(values))

    def resembles(self, values: np.ndarray) -> np.ndarray:
        """Which of finite bands x pixels have about the shape of a typical training spectrum.

        `unlikeness` admits all but the rarest training spectra, and so a part of almost any scene. This does not.
        """
        return self.measures(values).distance.min(axis=0) <= _RESEMBLING * self.usual[0]

    def score(self, measures: Measures) -> np.ndarray:
        """The unlikeness of pixels with these measures."""
        return _worst_of_best(*measures, self.limits)

    def measures(self, values: np.ndarray) -> Measures:
        """Those of finite bands x pixels."""
        block = np.require(values, np.float32, "C")
        shapes, brightness, signal = shapes_of(block, self.bins, self.softening[0], self.matched_filter)
        loss, distance = _compare(shapes, self.whitening, self.centres, self.contrasts)
        return Measures(brightness, loss, distance, self.signals[:, None] - signal)

    def arrays(self) -> dict[str, np.ndarray]:
        """The test as plain arrays."""
        return dict(vars(self))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], n_bands: int) -> Coverage:
        """The inverse of `arrays`. Inconsistent ones raise ValueError, because the kernels check no index."""
        own = {field.name: np.require(arrays[field.name], np.float32, ["C", "W"]) for field in fields(cls)}
        classes, broad = own["centres"].shape
        expected = [(n_bands,), (1,), (broad, broad), (classes, broad), (classes, broad)]
        expected += [(n_bands,), (classes,), (classes, 5), (1,)]
        if [array.shape for array in own.values()] != expected or not all(np.isfinite(a).all() for a in own.values()):
            raise ValueError("the arrays of the test for unknown pixels do not fit together")
        bins = own.pop("bins").astype(np.int32)
        if not np.array_equal(np.unique(bins), np.arange(broad)):
            raise ValueError("the broad bands of the test for unknown pixels are misnumbered")
        return cls(bins, **own)


@kernel(error_model="numpy")
def shapes_of(
    values: np.ndarray, bins: np.ndarray, softening: np.float32, matched_filter: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Broad x pixels shapes, and each pixel's root-mean-square brightness and signal."""
    n = values.shape[1]
    sizes = np.zeros(len(bins), np.float32)
    broad = 0
    for band in range(len(bins)):
        sizes[bins[band]] += 1
        broad = max(broad, bins[band] + 1)
    shapes, brightness, signal = np.zeros((broad, n), np.float32), np.zeros(n, np.float32), np.zeros(n, np.float32)
    for band in range(len(bins)):
        row, total, weight = values[band], shapes[bins[band]], np.float32(1) / sizes[bins[band]]
        matched = matched_filter[band]
        for i in range(n):
            total[i] += weight * row[i]
            signal[i] += matched * row[i]
    for j in range(broad):
        for i in range(n):
            brightness[i] += shapes[j, i] * shapes[j, i]
    for i in range(n):
        brightness[i] = np.sqrt(brightness[i] / np.float32(broad) + np.float32(1e-30))
    for j in range(broad):
        for i in range(n):
            shapes[j, i] /= brightness[i] + softening
    return shapes, brightness, signal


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
def _worst_of_best(
    brightness: np.ndarray, loss: np.ndarray, distance: np.ndarray, fading: np.ndarray, limits: np.ndarray
) -> np.ndarray:
    """A class's score is the largest of its five measures over their limits; a pixel's is the least of those."""
    scores = np.zeros(len(brightness), np.float32)
    for k in range(len(limits)):
        darkest, brightest, most_lost, farthest = limits[k, 0], limits[k, 1], limits[k, 2], limits[k, 3]
        most_faded = limits[k, 4]
        for i in range(len(scores)):
            level = max(darkest / brightness[i], brightness[i] / brightest, fading[k, i] / most_faded)
            score = max(level, max(loss[k, i] / most_lost, distance[k, i] / farthest))
            scores[i] = score if k == 0 else min(scores[i], score)
    return scores
