"""Relative radiometric normalisation: a gain and offset a band that bring one date of some ground to another.

They are fitted to the pixels that did not change, which the iteratively reweighted multivariate alteration detection
finds (IR-MAD; Canty and Nielsen 2008). See docs/methods/adaptation.md.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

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
        lines += zip(*_orthogonal_regressions(old, new, weights * (classes != np.c_[left_out])), strict=True)
        bands = slice(None, None, 1 + old.shape[1] // 50)
        likelihood = _class_likelihood(old[:, bands], classes)
        some = np.ascontiguousarray(new[::2, bands])
        best = np.argmax(
            [likelihood(gain[bands] * some + offset[bands]) + np.log(gain[bands]).sum() for gain, offset in lines]
        )
        return cls(*lines[best], weights > _SIGNIFICANCE) if best else None


def _orthogonal_regressions(old: np.ndarray, new: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The gains and the offsets of the bands, for each row of weights."""
    weights = weights / weights.sum(axis=1, keepdims=True)
    old_means, new_means = weights @ old, weights @ new
    y, x = old - old_means[0], new - new_means[0]
    dy, dx = old_means - old_means[0], new_means - new_means[0]
    xx, xy, yy = weights @ (x * x) - dx * dx, weights @ (x * y) - dx * dy, weights @ (y * y) - dy * dy
    # The errors of the two dates count alike, whatever their units.
    ratios = np.sqrt(np.divide(*(np.abs(side).sum(axis=1, keepdims=True) + 1e-60 for side in (yy, xx))))
    slopes = np.tan(np.arctan2(2 * ratios * xy, ratios**2 * xx - yy) / 2)
    gains = ratios * np.where((slopes > 0.1) & (slopes < 10), slopes, 1)  # A band of mere noise has no slope.
    return gains, old_means - gains * new_means


def _class_likelihood(old: np.ndarray, classes: np.ndarray) -> Callable[[np.ndarray], float]:
    """The mean log density of spectra, each under the class that suits it best, so that class shares play no part.

    A class is a multivariate Student's t with 5 degrees of freedom, whose scatter is shrunk towards that of all.
    """
    count, members = old.shape[1], [old[classes == k] for k in np.unique(classes)]
    means = [rows.mean(axis=0) for rows in members]
    scatters = [(rows - mean).T @ (rows - mean) for rows, mean in zip(members, means, strict=True)]
    pooled = sum(scatters) / len(old) + np.diag(1e-8 * old.var(axis=0) + 1e-30)
    whitenings = [
        np.linalg.inv(np.linalg.cholesky((scatter + pooled * count / 5) / (len(rows) + count / 5)))
        for rows, scatter in zip(members, scatters, strict=True)
    ]

    def likelihood(values: np.ndarray) -> float:
        densities = []
        for mean, whitening in zip(means, whitenings, strict=True):
            white = (values - mean) @ whitening.T
            squares = np.einsum("ij,ij->i", white, white)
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
    sides, weights = [_scores(old), _scores(new)], np.ones(len(old))
    squares, tails = chi_square_tails(min(side.shape[1] for side in sides))
    median = np.interp(-0.5, -tails, squares)
    for _ in range(_ITERATIONS):
        y, x = (_whitened(side, weights) for side in sides)
        left, correlations, right = np.linalg.svd((y.T * weights) @ x / weights.sum(), full_matrices=False)
        chi_square = ((y @ left - x @ right.T) ** 2 / (2 * np.maximum(1 - correlations, 1e-9))).sum(axis=1)
        # Weighting shrinks the variances. Left uncorrected, a sample's weight ends up on a handful of pixels.
        weights = np.interp(chi_square * median / max(np.median(chi_square), 1e-3), squares, tails)
    return np.asarray(weights)


def chi_square_tails(freedom: int) -> tuple[np.ndarray, np.ndarray]:
    """Ascending values of chi-square, and the chance of exceeding each. Importing SciPy would outlast all of IR-MAD."""
    edges = np.linspace(0, 12, 2401)
    middles = (edges[1:] + edges[:-1]) / 2
    tails = np.append(np.cumsum((middles ** (freedom - 1) * np.exp(-(middles**2) / 2))[::-1])[::-1], 0)
    return edges**2, tails / tails[0]


def _scores(values: np.ndarray) -> np.ndarray:
    """The leading principal components of the standardised bands."""
    standard = values - values.mean(axis=0)
    standard /= np.sqrt(np.einsum("ij,ij->j", standard, standard) / len(values)) + 1e-30
    variances, axes = np.linalg.eigh(standard.T @ standard)
    return np.asarray(standard @ axes[:, variances >= 1e-13 * variances[-1]][:, -_COMPONENTS:])


def _whitened(scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    centred = scores - weights @ scores / weights.sum()
    variances, axes = np.linalg.eigh((centred.T * weights) @ centred / weights.sum())
    return np.asarray(centred @ axes / np.sqrt(np.maximum(variances, 1e-9)))
