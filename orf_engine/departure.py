"""How an input's spectra depart from the training spectra, and copies of the training spectra that depart likewise.

Real spectra vary along a few principal components. What lies outside those is fine structure that a classifier may
lean on, and it is where noise, correlated or not, and errors of calibration show first.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .accuracy.splits import Scheme, stratified_rows
from .spectra.core import Bands

_MOST_ROWS, _FEWEST_ROWS = 900, 9
_MOST_COMPONENTS, _PLACING_COMPONENTS = 60, 5
#: An input departs if it has this many times the usual energy outside the leading components, beyond sampling error.
_CLEAR_RATIO = 2.0
_NEIGHBOURS = 24
#: Between two sensors: a gain error for each band, one that drifts along the spectrum, and a shift of the wavelengths.
_BAND_GAIN, _DRIFTING_GAIN, _SHIFT_NM = 0.01, 0.03, 1.0


@dataclass(frozen=True, eq=False)
class Departure:
    """The excess fine structure of some input spectra."""

    ratio: float  # of the input's fine structure to that of held-out training spectra, in amplitude
    centre: np.ndarray  # of the training spectra
    leading: np.ndarray  # components x bands, along which the excess is hidden by real variation
    hidden: float  # its standard deviation along each of those, taken from the next ones
    places: np.ndarray  # input spectra x leading components
    excess: np.ndarray  # input spectra x bands, outside the leading components

    def applied(self, values: np.ndarray, copies: int, rng: np.random.Generator) -> np.ndarray:
        """The spectra `copies` times over, each with the excess of an input spectrum that resembles it."""
        distances = _distances((values - self.centre) @ self.leading[:_PLACING_COMPONENTS].T, self.places)
        count = min(max(_NEIGHBOURS, len(self.places) // 4), len(self.places))
        near = np.argpartition(distances, count - 1, axis=1)[:, :count]
        rows = np.tile(np.arange(len(values)), copies)
        first, second = near[rows, rng.integers(count, size=(2, len(rows)))]
        # Turning two deviations into each other keeps their covariance, and makes new ones from a few.
        usual, angle = self.excess.mean(axis=0), rng.uniform(0, 2 * np.pi, (len(rows), 1)).astype(np.float32)
        added = usual + np.cos(angle) * (self.excess[first] - usual) + np.sin(angle) * (self.excess[second] - usual)
        added += self.hidden * rng.standard_normal((len(rows), len(self.leading)), np.float32) @ self.leading
        return (values[rows] + added).astype(np.float32)


def measure_departure(values: np.ndarray, scheme: Scheme, seen: np.ndarray, seed: int) -> Departure | None:
    """Compare input spectra `seen` with the training spectra, on the same bands. None unless they clearly differ."""
    rows = stratified_rows(scheme.index, _MOST_ROWS, seed)
    if len(rows) < _FEWEST_ROWS or values.shape[1] < 4 or not len(seen):
        return None
    values, seen = values[rows].astype(float), seen[:_MOST_ROWS].astype(float)
    fitted, held = _halves(scheme.take(rows), seed)
    centre = values[fitted].mean(axis=0)
    basis = _components(values[fitted] - centre, min(_MOST_COMPONENTS, len(fitted) // 2, 2 * values.shape[1] // 3))
    own, other = values[held] - centre, seen - centre
    own_scores, scores = own @ basis.T, other @ basis.T
    twins = _distances(scores[:, :_PLACING_COMPONENTS], own_scores[:, :_PLACING_COMPONENTS]).argmin(axis=1)
    # Below this, fine structure is the rounding of the stored numbers, or too faint to move any classifier.
    floor = 1e-8 * np.mean(values**2) * values.shape[1] + 1e-60
    ratios = np.median((_outside(other, scores) + floor) / (_outside(own, own_scores)[twins] + floor), axis=0)
    ratio = ratios[len(basis) // 6 :].max()
    if ratio < _CLEAR_RATIO * np.exp(2 * np.sqrt(1 / len(seen) + 1 / len(held))):
        return None
    return _describe(np.sqrt(ratio), centre, basis, own[twins], other)


def _describe(ratio: float, centre: np.ndarray, basis: np.ndarray, twins: np.ndarray, other: np.ndarray) -> Departure:
    """Keep, of each component and of the remainder, the part of the input's mean and scatter that is in excess."""
    scores, twin_scores = other @ basis.T, twins @ basis.T
    usual = np.mean(twin_scores**2, axis=0) + 1e-60
    shift = scores.mean(axis=0) - twin_scores.mean(axis=0)
    power = shift**2 + scores.var(axis=0)
    ahead = np.array([np.median((power / usual)[j : j + 6]) for j in range(len(basis))])
    first = max(int(np.argmax(np.r_[ahead > _CLEAR_RATIO, True])), min(3, len(basis) // 2), 1)
    excess = _excess(scores[:, first:], twin_scores[:, first:], 0) @ basis[first:]
    remainder = _excess(other - scores @ basis, twins - twin_scores @ basis, None)
    beyond = np.r_[np.maximum(power - usual, 0)[first : first + 8], np.mean(remainder**2)]
    leading, places = basis[:first], scores[:, : min(first, _PLACING_COMPONENTS)]
    arrays = (array.astype(np.float32) for array in (centre, leading, places, excess + remainder))
    centre, leading, places, excess = arrays
    return Departure(float(ratio), centre, leading, float(np.sqrt(beyond.mean())), places, excess)


def _excess(found: np.ndarray, usual: np.ndarray, axis: int | None) -> np.ndarray:
    """`found` less what `usual` accounts for: each column on its own if `axis` is 0, and all alike if it is None."""
    power = np.mean(usual**2, axis=axis)
    mean = found.mean(axis=0)
    shift, scatter = mean - usual.mean(axis=0), found - mean
    shift_power = shift**2 if axis == 0 else np.mean(shift**2)
    kept_scatter = np.sqrt(
        np.maximum(
            1 - np.mean(usual.var(axis=0, keepdims=True), axis=axis) / (np.mean(scatter**2, axis=axis) + 1e-60), 0
        )
    )
    return shift * shift_power / (shift_power + 0.25 * power + 1e-60) + scatter * kept_scatter


def _halves(scheme: Scheme, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Rows for the components, and a third held out: whole units if they allow it."""
    splits = scheme.folds(3, seed)
    if not splits or min(map(len, splits[0])) < len(scheme.index) // 8 + 2:
        splits = Scheme.random(scheme.index).folds(3, seed)
    return splits[0]


def _components(centred: np.ndarray, count: int) -> np.ndarray:
    """The first principal directions, count x bands, from whichever Gram matrix is the smaller."""
    if centred.shape[1] <= len(centred):
        return np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :count].T
    return np.linalg.qr(centred.T @ np.linalg.eigh(centred @ centred.T)[1][:, ::-1][:, :count])[0].T


def _outside(centred: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Spectra x components: the energy left outside the first 1, 2, 3... components."""
    return np.maximum((centred**2).sum(axis=1, keepdims=True) - np.cumsum(scores**2, axis=1), 0)


def _distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Squared distances, short of a constant for each row."""
    return (second**2).sum(axis=1) - 2 * first @ second.T


def miscalibrated(values: np.ndarray, bands: Bands, rng: np.random.Generator) -> np.ndarray:
    """Each spectrum as another well-calibrated sensor might have measured it."""
    count = len(values)
    gain = 1 + _BAND_GAIN * rng.standard_normal(values.shape, np.float32)
    if bands.wavelengths is None or len(bands) < 3:
        return values * gain
    order = np.argsort(bands.wavelengths, kind="stable")
    places = bands.wavelengths[order]
    waves = np.cos(np.pi * np.arange(3)[:, None] * (bands.wavelengths - places[0]) / max(np.ptp(places), 1e-9))
    gain += (_DRIFTING_GAIN / np.sqrt(2) * rng.standard_normal((count, 3)) @ waves).astype(np.float32)
    after, before = (np.clip(np.argsort(order) + step, 0, len(order) - 1) for step in (1, -1))
    reach = np.maximum(places[after] - places[before], 2 * _SHIFT_NM).astype(np.float32)
    slopes = (values[:, order[after]] - values[:, order[before]]) / reach
    return (values + _SHIFT_NM * rng.standard_normal((count, 1), np.float32) * slopes) * gain


def excess_noise(values: np.ndarray, seen: np.ndarray, bands: Bands) -> float:
    """The standard deviation of white noise that would make the training spectra as rough as the input's.

    Longer lags find noise that is shared by neighbouring bands. 0 if the bands are too few to tell.
    """
    order = np.arange(len(bands)) if bands.wavelengths is None else np.argsort(bands.wavelengths, kind="stable")

    def variance(spectra: np.ndarray, lag: int) -> float:
        some = spectra[:: max(1, len(spectra) // 200)][:, order]
        bends = some[:, 2 * lag :] - 2 * some[:, lag:-lag] + some[:, : -2 * lag]
        return float((1.4826 * np.median(np.abs(bends))) ** 2 / 6)

    lags = [lag for lag in (1, 2, 4) if len(bands) >= 12 * lag]
    return float(np.sqrt(max([0, *(lag * (variance(seen, lag) - variance(values, lag)) for lag in lags)])))
