"""Relative radiometric normalisation: a gain and offset a band that bring one date of some ground to another.

They are fitted to the pixels that did not change, which the iteratively reweighted multivariate alteration detection
finds (IR-MAD; Canty and Nielsen 2008). See docs/methods/adaptation.md.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..preparation.components import principal_components

#: Two images show the same ground if their detail correlates this well; through a veil of haze, this well.
SAME_GROUND, SEEN_THROUGH_HAZE = 0.05, 0.25
#: Change is looked for in this many principal components of each date.
_COMPONENTS = 12
_ITERATIONS = 20
#: A pixel has changed if its probability of no change is under this.
_SIGNIFICANCE = 0.01


@dataclass(frozen=True, eq=False)
class Normalisation:
    """`gain * new + offset` has the radiometry of the old date."""

    gain: np.ndarray
    offset: np.ndarray
    unchanged: np.ndarray  # mask of the places

    @classmethod
    def fit(cls, old: np.ndarray, new: np.ndarray, classes: np.ndarray) -> Normalisation | None:
        """From finite places x bands, and their classes on the old date. None if the new date is best left as it is.

        Where most of a class has changed alike, as in an outbreak, IR-MAD takes that for radiometry. So the lines are
        also fitted without each class in turn, and those are chosen under which the new pixels are likeliest.
        """
        old, new = old.astype(float), new.astype(float)
        weights = no_change_probability(old, new)
        shares = np.bincount(classes, weights) / weights.sum()
        left_out = [-1, *np.flatnonzero((shares > 0.05) & (shares < 0.95))]
        lines = [(np.ones(old.shape[1]), np.zeros(old.shape[1]))]
        lines += [_orthogonal_regression(old, new, weights * (classes != k)) for k in left_out]
        bands = slice(None, None, 1 + old.shape[1] // 50)
        likelihood = _class_likelihood(old[:, bands], classes)
        best = np.argmax(
            [likelihood((gain * new + offset)[:, bands]) + np.log(gain[bands]).sum() for gain, offset in lines]
        )
        return cls(*lines[best], weights > _SIGNIFICANCE) if best else None


def _orthogonal_regression(old: np.ndarray, new: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    old_mean, new_mean = (np.average(side, 0, weights) for side in (old, new))
    y, x = old - old_mean, new - new_mean
    ratio = np.sqrt((weights @ (y * y).sum(axis=1) + 1e-60) / (weights @ (x * x).sum(axis=1) + 1e-60))
    x *= ratio  # The errors of the two dates count alike, whatever their units.
    slope = np.tan(np.arctan2(2 * weights @ (x * y), weights @ (x * x - y * y)) / 2)
    gain = ratio * np.where((slope > 0.1) & (slope < 10), slope, 1)  # A band of mere noise has no slope.
    return gain, old_mean - gain * new_mean


def _class_likelihood(old: np.ndarray, classes: np.ndarray) -> Callable[[np.ndarray], float]:
    """The mean log density of spectra, each under the class that suits it best, so that class shares play no part.

    A class is a multivariate Student's t with 5 degrees of freedom, whose scatter is shrunk towards that of all.
    """
    count, members = old.shape[1], [old[classes == k] for k in np.unique(classes)]
    scatters = [(rows - rows.mean(axis=0)).T @ (rows - rows.mean(axis=0)) for rows in members]
    pooled = sum(scatters) / len(old) + np.diag(1e-8 * old.var(axis=0) + 1e-30)
    whitenings = [
        np.linalg.inv(np.linalg.cholesky((scatter + pooled * count / 5) / (len(rows) + count / 5)))
        for rows, scatter in zip(members, scatters, strict=True)
    ]

    def likelihood(values: np.ndarray) -> float:
        densities = []
        for rows, whitening in zip(members, whitenings, strict=True):
            squares = (((values[::2] - rows.mean(axis=0)) @ whitening.T) ** 2).sum(axis=1)
            densities.append(np.log(np.diag(whitening)).sum() - (count + 5) / 2 * np.log1p(squares / 5))
        return float(np.max(densities, axis=0).mean())

    return likelihood


def detail_correlation(old: np.ndarray, new: np.ndarray) -> float:
    """How far two images agree in the steps between nearby places: a rank correlation, less four standard errors.

    Values alone would not do, since any two scenes with a lake in the same corner correlate.
    """
    if len(old) < 10 * _COMPONENTS:
        return 0.0
    bands = slice(None, None, 1 + old.shape[1] // 32)
    steps = (side[2:, bands] - side[:-2, bands] for side in (old, new))
    y, x = (np.sign(step) * np.abs(step).argsort(axis=0).argsort(axis=0) / len(step) for step in steps)
    correlations = (x * y).sum(axis=0) / np.sqrt((x * x).sum(axis=0) * (y * y).sum(axis=0) + 1e-60)
    return float(np.median(correlations) - 4 / np.sqrt(len(x)))


def no_change_probability(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """IR-MAD on places x bands of two dates. No gain or offset of a band affects it."""
    from scipy.special import chdtrc, chdtri

    sides, weights = [_scores(old), _scores(new)], np.ones(len(old))
    count = min(side.shape[1] for side in sides)
    for _ in range(_ITERATIONS):
        y, x = (_whitened(side, weights) for side in sides)
        left, correlations, right = np.linalg.svd((y.T * weights) @ x / weights.sum(), full_matrices=False)
        chi_square = ((y @ left - x @ right.T) ** 2 / (2 * np.maximum(1 - correlations, 1e-9))).sum(axis=1)
        # Weighting shrinks the variances. Left uncorrected, a sample's weight ends up on a handful of pixels.
        weights = chdtrc(count, chi_square * chdtri(count, 0.5) / max(np.median(chi_square), 1e-3))
    return np.asarray(weights)


def _scores(values: np.ndarray) -> np.ndarray:
    standard = (values - values.mean(axis=0)) / (values.std(axis=0) + 1e-30)
    return np.asarray(standard @ principal_components(standard, _COMPONENTS).weights.T)


def _whitened(scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    centred = scores - np.average(scores, 0, weights)
    variances, axes = np.linalg.eigh((centred.T * weights) @ centred / weights.sum())
    return np.asarray(centred @ axes / np.sqrt(np.maximum(variances, 1e-9)))
