"""Fitting the test for unknown pixels. Its limits come from held-out training spectra."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .novelty import Coverage, Measures, shapes_of

_BROAD_BANDS, _NARROW_BANDS = 24, 96
#: The matched filter allows for an error of this share of the mean spectrum in each narrow band.
_BAND_ERROR = 0.005
#: Shapes are divided by their brightness plus this many times the usual one, so that dark spectra are not all noise.
_SOFTENING = 2.0
#: Directions with less variance than this one, counted from the largest, are treated as if they had as much.
_TRUSTED_DIRECTIONS = 8
#: For darkness, brightness, contrast, shape and signal: the share of covered spectra that may fail the test...
_FALSE_ALARMS = np.array([0.0005, 0.00005, 0.0055, 0.00005, 0.004])
#: ...and that may fail any of them.
_ALL_FALSE_ALARMS = 0.0099
#: However uniform a class is, it admits these factors of darkness, brightness and distance...
_LEAST_DARKNESS, _LEAST_BRIGHTNESS, _LEAST_DISTANCE = 1.5, 2.0, 2.5
#: ...and these losses of contrast and of signal.
_LEAST_LOSS, _LEAST_FADING = 0.3, 0.15
#: With fewer spectra than this, little is known of how the signal varies, and more of it may be lost.
_AMPLE = 500
#: A class's own spread counts as much as the spread of all classes when it has this many spectra.
_SHRINKAGE = 10
#: A class is fainter in an input as a whole if its bulk there uses up this much of the loss of signal that it admits.
_FAINTER = 0.8
#: It takes so many spectra beyond a limit to say anything about it.
_FEWEST = 5


def fit_coverage(
    values: np.ndarray,
    wavelengths: np.ndarray | None,
    index: np.ndarray,
    units: np.ndarray,
    folds: Sequence[tuple[np.ndarray, np.ndarray]],
) -> Coverage:
    """Fit the test to spectra x bands of the classes `index`, with limits from the spectra that `folds` hold out.

    Spectra with equal `units`, such as the pixels of a polygon, are not independent.
    """
    block = np.require(values.T, np.float32, "C")
    rank = np.arange(len(block)) if wavelengths is None else np.argsort(np.argsort(wavelengths, kind="stable"))
    bins, narrow_bins = (rank * min(count, len(block)) // len(block) for count in (_BROAD_BANDS, _NARROW_BANDS))
    bins, no_filter = bins.astype(np.int32), np.zeros(len(block), np.float32)
    _, index = np.unique(index, return_inverse=True)
    softening = np.array([_SOFTENING * np.median(shapes_of(block, bins, np.float32(1), no_filter)[1])], np.float32)
    shapes = shapes_of(block, bins, softening[0], no_filter)[0].T.astype(float)
    averaging = (narrow_bins == np.arange(narrow_bins.max() + 1)[:, None]) / np.bincount(narrow_bins)[:, None]
    narrow = values @ averaging.T

    def without_limits(rows: np.ndarray | slice, own: np.ndarray) -> Coverage:
        weights, signals = _fit_filter(narrow[rows], own)
        arrays = (*_fit_shapes(shapes[rows], own), weights @ averaging, signals, np.ones((len(signals), 5)), np.ones(1))
        return Coverage(bins, softening, *(np.require(array, np.float32, "C") for array in arrays))

    whole = without_limits(slice(None), index)
    measures = whole.measures(block)
    for train, test in folds:
        seen, own = np.unique(index[train], return_inverse=True)
        test = test[np.isin(index[test], seen)]
        held_out = without_limits(train, own).measures(block[:, test])
        for measure, replacement in zip(measures[1:], held_out[1:], strict=True):
            measure[np.ix_(seen, test)] = replacement
    usual = np.array([max(np.percentile(measures.distance.min(axis=0), 90), 1)], np.float32)
    return replace(whole, limits=_limits(measures, index, units, whole), usual=usual)


def allowing_for(coverage: Coverage, values: np.ndarray) -> Coverage:
    """The test for an input of which these are finite bands x pixels: `coverage` itself, unless the input is fainter.

    A lower sun or another calibration takes signal from every pixel, which must not make them all unknown.
    """
    measures = coverage.measures(values)
    admitted = coverage.score(measures._replace(fading=np.zeros_like(measures.fading))) <= 1
    nearest, limits = measures.distance.argmin(axis=0), coverage.limits.copy()
    for k, limit in enumerate(coverage.limits[:, 4]):
        fading = measures.fading[k, admitted & (nearest == k)]
        if np.sum(fading > limit) >= _FEWEST and _faint_edge(fading) > _FAINTER * limit:
            limits[k, 4] = max(limit, _rare(fading, _FALSE_ALARMS[4]))
    if np.array_equal(limits, coverage.limits):
        return coverage
    return replace(coverage, limits=_sharing_faintest(limits, coverage.signals))


def _sharing_faintest(limits: np.ndarray, signals: np.ndarray) -> np.ndarray:
    """A mixture of known classes is not unknown, so all classes admit the faintest signal that any of them does."""
    return np.column_stack([limits[:, :4], signals - np.min(signals - limits[:, 4])]).astype(np.float32)


def _faint_edge(fading: np.ndarray) -> float:
    """The loss of signal that nine in ten pixels keep to, mirrored from the bright side, where no water is mixed in."""
    return float(2 * np.median(fading) - np.quantile(fading, 0.1))


def _scatter(rows: np.ndarray, index: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean of each class, and the covariance within the classes."""
    means = np.array([rows[index == k].mean(axis=0) for k in range(index.max() + 1)])
    deviations = rows - means[index]
    return means, deviations.T @ deviations / len(rows)


def _fit_filter(narrow: np.ndarray, index: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of the weights that give 1 for the mean spectrum, those that vary least within the classes; and their signals."""
    means, covariance = _scatter(narrow, index)
    mean = narrow.mean(axis=0)
    error = _BAND_ERROR**2 * np.mean(narrow**2) + 1e-60
    weights = np.linalg.solve(covariance + error * np.eye(len(mean)), mean)
    weights /= weights @ mean + 1  # The product is large, unless the data are centred and so have no signal to lose.
    return weights, means @ weights


def _fit_shapes(shapes: np.ndarray, index: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The whitening, centres and contrasts of a `Coverage`."""
    means, covariance = _scatter(shapes, index)
    variances, directions = np.linalg.eigh(covariance)
    trusted = min(_TRUSTED_DIRECTIONS, (len(shapes) - len(means)) // 3, len(variances) - 1)
    floor = max(variances[-1 - trusted], 0) + 1e-6 * np.mean(shapes**2) + 1e-20
    whitening = directions.T / np.sqrt(np.maximum(variances, 0) + floor)[:, None]
    contrasts = means - means.mean(axis=1, keepdims=True)
    contrasts /= (contrasts**2).sum(axis=1, keepdims=True) + 1e-12
    return whitening, means @ whitening.T, contrasts


def _limits(measures: Measures, index: np.ndarray, units: np.ndarray, test: Coverage) -> np.ndarray:
    """Each limit lies some number of the class's own spreads from its median; the classes share that number."""
    brightness, loss, distance, fading = measures
    level = np.broadcast_to(np.log(brightness), loss.shape)
    scores = np.stack([-level, level, loss, distance, fading], axis=2).astype(float)  # classes x spectra x tests
    own = [scores[k, index == k] for k in range(len(scores))]
    middle = np.array([np.median(rows, axis=0) for rows in own])
    spread = np.array([np.percentile(rows, 90, axis=0) for rows in own]) - middle
    sizes = np.bincount(index)[:, None]
    usual = np.median(spread[index], axis=0)
    spread = (sizes * spread + _SHRINKAGE * np.maximum(usual, spread)) / (sizes + _SHRINKAGE) + 1e-6
    standard = (scores - middle[:, None]) / spread[:, None]
    standard[:, :, 4] = standard[:, :, 4].min(axis=0)  # as in `_sharing_faintest`
    nearest = standard[standard.max(axis=2).argmin(axis=0), np.arange(len(index))]
    reach = np.array([max(_rare(column, rate), 1.0) for column, rate in zip(nearest.T, _FALSE_ALARMS, strict=True)])
    reach *= _rare((standard / reach).max(axis=2).min(axis=0), _ALL_FALSE_ALARMS, units)
    least = np.tile([np.log(_LEAST_DARKNESS), np.log(_LEAST_BRIGHTNESS), _LEAST_LOSS, 1, _LEAST_FADING], (len(own), 1))
    flatness = np.linalg.norm(test.contrasts, axis=1)  # water has next to no contrast, so losing it tells nothing
    least[:, 2] *= np.maximum(1, 0.5 * flatness / max(flatness.min(), 1e-30))
    least[:, 3] += (_LEAST_DISTANCE - 1) * middle[:, 3]
    least[:, 4] *= np.maximum(1, np.abs(test.signals)) * np.sqrt(max(1, _AMPLE / len(index)))
    limits = middle + np.maximum(reach * spread, least)
    # A class that lies in one unit was never held out, so it looks more uniform than it is.
    alone = np.array([np.ptp(units[index == k]) == 0 for k in range(len(own))])
    limits[alone, 3:] = np.maximum(limits[alone, 3:], np.percentile(limits[:, 3:], 75, axis=0))
    limits[:, :2] = np.exp(np.clip(limits[:, :2] * [-1, 1], -80, 80))
    limits[:, [2, 4]] = np.maximum(limits[:, [2, 4]], [_LEAST_LOSS, _LEAST_FADING])
    return _sharing_faintest(limits, test.signals)


def _rare(scores: np.ndarray, rate: float, units: np.ndarray | None = None) -> float:
    """A score that new spectra pass at most at about this rate.

    It takes several independent spectra or `units` beyond the score to show that. With fewer, room is left for one more
    like the worst, and the tail is taken as exponential, with a margin for the sample's size.
    """
    order = np.argsort(-scores, kind="stable")
    ordered, owners = scores[order], order if units is None else units[order]
    beyond = int(rate * (len(order) + 1))
    counts = np.unique(owners[:beyond], return_counts=True)[1]
    if len(counts) >= _FEWEST:
        return float(ordered[beyond - 1])
    tail = min(max(len(ordered) // 10, 10), len(ordered) - 1)
    excess = np.mean(ordered[: max(tail, 1)] - ordered[tail]) * (1 + 8 / max(tail, 1))
    extrapolated = ordered[tail] + excess * np.log((tail + 1) / len(ordered) / rate)
    return float(max(ordered[beyond - counts.max(initial=0)], extrapolated))
