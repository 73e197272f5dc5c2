"""Novelty detection: which spectra are unlike anything in the training data. See docs/methods/unknown.md.

A spectrum is novel if either of two standard detectors says so:

- The spectral angle mapper (Kruse et al. 1993), with a greatest angle for each class. The angle is to the nearest
  class or to a mixture of it with another, so that a shore is not novel. It finds other kinds of cover.
- The RX detector (Reed and Yu 1990): the Mahalanobis distance from all the training spectra together. It finds shapes
  that no class varies towards, such as thin cloud.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..runtime.blas import single_threaded_blas
from ..runtime.compiled import kernel, subroutine

#: Neighbouring bands are averaged down to this many, which costs less and averages noise away.
_BROAD_BANDS = 24
#: Each spectrum gets one more band, of this share of the usual spectrum's length. An angle then tells dark from
#: bright, and the noise of dark water does not count as shape.
_CONSTANT_BAND = 0.5
#: The limits leave out less than this share of spectra like the training ones, with 95% confidence.
_FALSE_ALARM_RATE = 0.015
#: However uniform a class is, it admits an angle with this sine.
_LEAST_ANGLE = 0.16
#: A class from n polygons or groups varies more than they show. Its limit is widened by this over n squared.
_FEW_GROUPS = 8
#: The RX detector allows for errors of overall gain and of shape with these standard deviations, as shares of a
#: spectrum's length. Its limit is this many times that of the training spectra, which counts as three at least.
_GAIN_ERROR, _SHAPE_ERROR, _RX_MARGIN = 0.03, 0.01, 2


@dataclass(frozen=True, eq=False)
class NoveltyDetector:
    """Scores how unlike the training data a spectrum is, in a time that does not grow with the sample."""

    bins: np.ndarray  # the broad band that each band goes into...
    weights: np.ndarray  # ...and its weight there, which brings the usual spectrum to a length of 1
    centres: np.ndarray  # classes x (broad bands + the constant one), of unit length
    cosines: np.ndarray  # classes x classes, between the centres
    limits: np.ndarray  # the sine of the greatest angle that each class admits
    mean: np.ndarray  # of the broad bands
    whitening: np.ndarray  # broad x broad, lower triangular, divided by the RX limit

    @classmethod
    @single_threaded_blas()
    def fit(
        cls, values: np.ndarray, wavelengths: np.ndarray | None, y: np.ndarray, groups: np.ndarray
    ) -> NoveltyDetector:
        """Fit to finite spectra x bands of the classes `y`. Spectra with equal `groups` are not independent."""
        block = np.require(values.T, np.float32, "C")
        spectrum = np.arange(len(block)) if wavelengths is None else np.argsort(wavelengths, kind="stable")
        if wavelengths is not None and np.isfinite(wavelengths).any():  # Extra bands come last, and get no weight.
            spectrum = spectrum[: np.isfinite(wavelengths).sum()]
        bins = np.zeros(len(block), np.int32)
        weights = np.zeros(len(block), np.float32)
        bins[spectrum] = np.arange(len(spectrum)) * min(_BROAD_BANDS, len(spectrum)) // len(spectrum)
        weights[spectrum] = 1 / np.bincount(bins[spectrum])[bins[spectrum]]
        weights /= np.median(np.linalg.norm(_broad_bands(block, bins, weights).astype(float), axis=0)) or 1
        broad = _broad_bands(block, bins, weights)
        centres, limits = _fit_angles(broad, y, groups)
        arrays = (weights, centres, centres @ centres.T, limits, *_fit_rx(broad.astype(float), y, groups))
        return cls(bins, *(np.require(array, np.float32, "C") for array in arrays))

    def score(self, values: np.ndarray) -> np.ndarray:
        """The novelty score of finite bands x pixels: the larger of the two measures over its limit. Novel above 1."""
        broad = _broad_bands(np.require(values, np.float32, "C"), self.bins, self.weights)
        angles = _angles(broad, self.centres, self.cosines, self.limits, 1.0)
        return np.maximum(angles, _distances(broad, self.mean, self.whitening))


def _tolerance_limit(scores: np.ndarray) -> float:
    """A one-sided tolerance limit (Wilks 1941), by the normal approximation: the largest score, in a small sample."""
    rate = _FALSE_ALARM_RATE - 1.645 * np.sqrt(_FALSE_ALARM_RATE / len(scores))
    return float(np.quantile(scores, 1 - max(rate, 0)))


def _widening(groups: np.ndarray) -> float:
    return 1 + _FEW_GROUPS / len(np.unique(groups)) ** 2


def _fit_angles(broad: np.ndarray, y: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each class's median direction, and its limit: a multiple of its median angle that all classes share."""
    directions = np.vstack([broad, np.full(len(y), _CONSTANT_BAND)])
    directions /= np.linalg.norm(directions, axis=0)
    members = [y == k for k in np.unique(y)]
    centres = np.array([np.median(directions[:, rows], axis=1) for rows in members])
    centres /= np.linalg.norm(centres, axis=1, keepdims=True)
    spreads = [
        np.linalg.norm(directions[:, rows].T - centre, axis=1) for rows, centre in zip(members, centres, strict=True)
    ]
    limits = np.array([np.median(spread) for spread in spreads]) + 1e-4
    geometry = centres.astype(np.float32), (centres @ centres.T).astype(np.float32)
    for _ in range(4):  # A class that is raised to the least angle leaves more of the false alarms to the others.
        limits = np.maximum(
            limits * _tolerance_limit(_angles(broad, *geometry, limits.astype(np.float32), 0.0)), _LEAST_ANGLE
        )
    return centres, limits * [_widening(groups[rows]) for rows in members]


def _fit_rx(broad: np.ndarray, y: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The `mean` and `whitening` of a detector. The classes weigh alike, or a rare one would itself be novel."""
    weights = 1 / np.bincount(y)[y] / len(np.unique(y))
    mean = broad @ weights
    centred = broad - mean[:, None]
    covariance = (centred * weights) @ centred.T + _GAIN_ERROR**2 * (broad * weights) @ broad.T
    ridge = _SHAPE_ERROR**2 + 1e-12 * np.trace(covariance)
    whitening = np.linalg.inv(np.linalg.cholesky(covariance + ridge * np.eye(len(mean))))
    limit = max(np.quantile(np.linalg.norm(whitening @ centred, axis=0), 1 - _FALSE_ALARM_RATE), 3)
    return mean, whitening / (_RX_MARGIN * limit * _widening(groups))


# The kernels take bands x pixels and run along the pixels. Unlike BLAS, they add in the same order in any block.


@kernel
def _broad_bands(values: np.ndarray, bins: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Average bands x pixels into broad bands, kept small enough to be squared."""
    count = 0
    largest = np.float32(1e15)
    for band in range(len(bins)):
        count = max(count, bins[band] + 1)
    broad = np.zeros((count, values.shape[1]), np.float32)
    for band in range(len(bins)):
        row = values[band]
        total = broad[bins[band]]
        weight = weights[band]
        for i in range(len(row)):
            total[i] += min(max(weight * row[i], -largest), largest)
    return broad


@kernel(error_model="numpy")
def _angles(
    broad: np.ndarray, centres: np.ndarray, cosines: np.ndarray, limits: np.ndarray, enough: float
) -> np.ndarray:
    """The sine of each pixel's angle to the class or two-class mixture that suits it best, over that one's limit.

    A mixture brings a score down no farther than to `enough`, which spares most pixels the search for one.
    """
    zero = np.float32(0)
    one = np.float32(1)
    constant = np.float32(_CONSTANT_BAND)
    n = broad.shape[1]
    factors = np.zeros(n, np.float32)
    along = np.zeros((len(centres), n), np.float32)
    for band in range(len(broad)):
        row = broad[band]
        for i in range(n):
            factors[i] += row[i] * row[i]
        for k in range(len(centres)):
            total = along[k]
            weight = centres[k, band]
            for i in range(n):
                total[i] += weight * row[i]
    scores = np.zeros(n, np.float32)
    for i in range(n):
        factors[i] = one / np.sqrt(factors[i] + constant * constant)
        scores[i] = np.inf
    for k in range(len(centres)):
        row = along[k]
        lift = constant * centres[k, -1]
        weight = one / (limits[k] * limits[k])
        for i in range(n):
            row[i] = max((row[i] + lift) * factors[i], zero)
            scores[i] = min(scores[i], (one - row[i] * row[i]) * weight) + zero  # See `kernel` for why.
    for i in range(n):
        scores[i] = np.sqrt(max(scores[i], zero))
    for i in range(n):
        if scores[i] > enough:
            scores[i] = min(scores[i], max(_best_mixture(along[:, i], cosines, limits), enough))
    return scores


@subroutine
def _best_mixture(along: np.ndarray, cosines: np.ndarray, limits: np.ndarray) -> float:
    """The least score of a mixture of the nearest class with another, from a pixel's cosine with each class."""
    near = 0
    best = np.inf
    for k in range(len(along)):
        if (1 - along[k] ** 2) * limits[near] ** 2 < (1 - along[near] ** 2) * limits[k] ** 2:
            near = k
    for k in range(len(along)):  # least squares with two unit vectors
        cosine = cosines[near, k]
        determinant = 1 - cosine * cosine
        first, second = along[near] - cosine * along[k], along[k] - cosine * along[near]
        if first > 0 and second > 0 and determinant > 1e-3:
            sine = np.sqrt(max(1 - (first * along[near] + second * along[k]) / determinant, 0))
            best = min(best, sine * (first + second) / (first * limits[near] + second * limits[k]))
    return best


@kernel
def _distances(broad: np.ndarray, mean: np.ndarray, whitening: np.ndarray) -> np.ndarray:
    """The length of each pixel's whitened difference from the mean."""
    n = broad.shape[1]
    squares = np.zeros(n, np.float32)
    white = np.zeros(n, np.float32)
    for j in range(len(broad)):
        for i in range(n):
            white[i] = 0
        for band in range(j + 1):
            row = broad[band]
            centre = mean[band]
            weight = whitening[j, band]
            for i in range(n):
                white[i] += weight * (row[i] - centre)
        for i in range(n):
            squares[i] += white[i] * white[i]
    for i in range(n):
        squares[i] = np.sqrt(squares[i])
    return squares
