"""How an input differs from the training spectra, and training spectra that differ likewise (data augmentation).

A spectrum is compared with its nearest training spectra by spectral angle, which leaves a gain and a residual. Where
the input's are clearly larger than those of held-out training spectra, they are noise, calibration or another place,
and a residual bootstrap adds them to the training spectra. Class shares play no part. See docs/methods/adaptation.md.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..accuracy.splits import Scheme, stratified_rows
from .model import TrainingSample

_MOST_ROWS, _FEWEST_ROWS, _MOST_COMPONENTS, _NEIGHBOURS = 900, 9, 60, 5
#: The input differs where its residuals have this many times the usual power.
_CLEAR_RATIO = 2.0


class Residuals(NamedTuple):
    """Spectra as `exp(log_gain) * (fitted + rest)`, where `fitted` is the mean of the nearest training spectra."""

    log_gain: np.ndarray  # spectra x 1
    fitted: np.ndarray
    rest: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, training: np.ndarray, neighbours: int = _NEIGHBOURS) -> Residuals:
        """Both are spectra x bands."""
        fitted = _means(training, _nearest(values, training, neighbours))
        gain = _lengths(values) / _lengths(fitted)
        return cls(np.log(gain), fitted, values / gain - fitted)

    @property
    def angles(self) -> np.ndarray:
        """About those between the spectra and `fitted`, in radians."""
        return np.ravel(_lengths(self.rest) / _lengths(self.fitted))


@dataclass(frozen=True, eq=False)
class DomainShift:
    """What some input spectra have in excess of held-out training spectra."""

    excess: Residuals
    shape_ratio: float  # of their residuals to the usual ones, in amplitude; 1 if that is not clearly more
    brightness: float  # their usual gain

    @classmethod
    def measure(cls, sample: TrainingSample, seen: np.ndarray, mixed: bool, seed: int) -> DomainShift | None:
        """None unless the spectra `seen`, on the sample's bands, clearly differ. `mixed` pixels may hold two covers."""
        sample, seen = sample.take(stratified_rows(sample.index, _MOST_ROWS, seed)), seen[:_MOST_ROWS].astype(float)
        if len(sample.index) < _FEWEST_ROWS or seen.shape[1] < 3:
            return None
        training, held_out = (sample.take(rows) for rows in _split(sample.scheme, seed))
        neighbours = int(np.clip(len(sample.index) // (4 * len(set(sample.index))), 1, _NEIGHBOURS))
        shapes = training.values / _lengths(training.values.astype(float))
        axes = np.linalg.svd(shapes, full_matrices=False)[2][: min(_MOST_COMPONENTS, len(shapes) // 2)]
        known = synthetic_mixtures(training, 2 * _MOST_ROWS, np.random.default_rng(seed)) if mixed else training
        found, usual = (Residuals.of(side, known.values.astype(float), neighbours) for side in (seen, held_out.values))
        # Water and plants leave residuals of different sizes, so each spectrum is set against held-out ones like it.
        alike = _nearest(found.fitted, held_out.values, max(_NEIGHBOURS, len(held_out.index) // 4)).ravel()
        level = np.median(_lengths(known.values))
        powers = _power(found, axes, level), _power(usual, axes, level)[alike[:: 1 + len(alike) // 5000]]
        ratios = np.divide(*(np.median(power, axis=0) for power in powers))
        tails = np.divide(*(np.median(np.cumsum(power[:, :0:-1], axis=1), axis=0) for power in powers))
        shape_ratio = tails[min(len(tails) - 1, max(0, len(axes) + 2 - seen.shape[1])) :].max()
        error = np.sqrt(1 / len(seen) + 1 / len(held_out.index))
        reshaped = shape_ratio > _CLEAR_RATIO * np.exp(2 * error)
        if not reshaped and ratios[0] <= _CLEAR_RATIO * np.exp(5 * error):
            return None
        share = np.sqrt(np.where(ratios > _CLEAR_RATIO, 1 - 1 / ratios, 0))
        scores = found.rest @ axes.T
        rest = (scores * share[1:-1]) @ axes + (found.rest - scores @ axes) * share[-1]
        excess = Residuals(found.log_gain * share[0], found.fitted, rest * reshaped)
        brightness = float(np.exp(np.median(found.log_gain)))
        return cls(excess, float(np.sqrt(shape_ratio)) if reshaped else 1.0, brightness)

    def augmented(self, values: np.ndarray, rng: np.random.Generator, copies: int = 1) -> np.ndarray:
        """Training spectra x bands, each with a gain and a residual drawn from the input spectra that resemble it.

        Further `copies` of them all follow, with other draws.
        """
        log_gain, fitted, rest = (part.astype(np.float32) for part in self.excess)
        near = _nearest(values, fitted, max(8 * _NEIGHBOURS, len(fitted) // 8))
        mean, shape = _means(rest, near), (copies, len(values))
        firsts, seconds = near[np.arange(len(values)), rng.integers(near.shape[1], size=(2, *shape))]
        angles, result = rng.uniform(0, 2 * np.pi, (*shape, 1)).astype(np.float32), []
        for first, second, angle in zip(firsts, seconds, angles, strict=True):
            # Turning two residuals into each other keeps their covariance, and makes new ones from a few.
            added = mean + np.cos(angle) * (rest[first] - mean) + np.sin(angle) * (rest[second] - mean)
            result.append((values + added) * np.exp(log_gain[first]))
        return np.concatenate(result, dtype=np.float32)


def synthetic_mixtures(sample: TrainingSample, count: int, rng: np.random.Generator) -> TrainingSample:
    """At least `count` spectra. Every other one is up to half another spectrum, as pixels are (Okujeni et al. 2013)."""
    copies = sample.repeated(-(-count // len(sample.index)))
    share = rng.uniform(-0.5, 0.5, (len(copies.index), 1)).clip(0).astype(np.float32)
    return replace(copies, values=(1 - share) * copies.values + share * rng.permutation(copies.values))


def _power(residuals: Residuals, axes: np.ndarray, level: float) -> np.ndarray:
    """Spectra x squares of the log gain, of the residual along each axis, and of the remainder; never quite 0."""
    rest = residuals.rest / (_lengths(residuals.fitted) + level)
    scores = rest @ axes.T
    return np.column_stack([residuals.log_gain, scores, _lengths(rest - scores @ axes)]) ** 2 + 1e-10


def _split(scheme: Scheme, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Training rows, and a third held out: whole groups if they allow it."""
    splits = scheme.folds(3, seed)
    if not splits or min(map(len, splits[0])) < len(scheme.index) // 8 + 2:
        splits = Scheme.random(scheme.index).folds(3, seed)
    return splits[0]


def _lengths(values: np.ndarray) -> np.ndarray:
    return np.asarray(np.linalg.norm(values, axis=-1, keepdims=True) + 1e-30)


def _nearest(values: np.ndarray, among: np.ndarray, count: int) -> np.ndarray:
    """For each spectrum, the `count` (or fewer) rows of `among` that make the smallest angles with it."""
    count = min(count, len(among))
    return np.sort(np.argpartition(-values @ (among / _lengths(among)).T, count - 1, axis=1)[:, :count], axis=1)


def _means(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """For each row of indices, the mean of those rows of `values`."""
    weights = np.zeros((len(rows), len(values)), values.dtype)
    np.put_along_axis(weights, rows, 1 / rows.shape[1], axis=1)
    return np.asarray(weights @ values)
