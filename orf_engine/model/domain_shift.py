"""How an input's spectra depart from the training spectra, and copies of the training spectra that depart likewise.

Real spectra vary along a few principal components. What lies outside those is fine structure that a classifier may
lean on, and it is where noise, correlated or not, and errors of calibration show first.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..accuracy.splits import Scheme, stratified_rows
from ..spectra.core import Bands

_MOST_ROWS, _FEWEST_ROWS = 900, 9
_MOST_COMPONENTS, _PLACING_COMPONENTS = 60, 5
#: An input departs if it has this many times the usual energy outside the leading components, beyond sampling error.
_CLEAR_RATIO = 2.0
#: So many training spectra say what to expect of a spectrum, and at least so many input spectra how it departs.
_TRAINING_NEIGHBOURS, _INPUT_NEIGHBOURS = 10, 40
#: Between two sensors: a gain error for each band, a gain and an offset (as a share of the mean value) that drift
#: along the spectrum, and a shift of the wavelengths.
_BAND_GAIN, _DRIFTING_GAIN, _DRIFTING_OFFSET, _SHIFT_NM = 0.01, 0.03, 0.01, 1.0


@dataclass(frozen=True, eq=False)
class Departure:
    """The excess fine structure of some input spectra."""

    ratio: float  # of the input's fine structure to that of held-out training spectra, in amplitude
    centre: np.ndarray  # of the training spectra
    leading: np.ndarray  # components x bands, along which the excess is hidden by real variation
    hidden: float  # its standard deviation along each of those, taken from the next ones
    places: np.ndarray  # input spectra x the first of those components
    excess: np.ndarray  # input spectra x bands, outside the leading components

    def applied(self, values: np.ndarray, copies: int, rng: np.random.Generator) -> np.ndarray:
        """The spectra `copies` times over, each with the excess of the input spectra that resemble it."""
        places = (values - self.centre) @ self.leading[: self.places.shape[1]].T
        near = _nearest(places, self.places, max(_INPUT_NEIGHBOURS, len(self.places) // 8))
        rows = np.tile(np.arange(len(values)), copies)
        first, second = near[rows, rng.integers(near.shape[1], size=(2, len(rows)))]
        # Turning two deviations into each other keeps their covariance, and makes new ones from a few.
        usual = _means(self.excess, near)[rows]
        angle = rng.uniform(0, 2 * np.pi, (len(rows), 1)).astype(np.float32)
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
    known, own, other = values[fitted] - centre, values[held] - centre, seen - centre
    basis = _components(known, min(_MOST_COMPONENTS, len(fitted) // 2, 2 * values.shape[1] // 3))
    placing = basis[: min(_PLACING_COMPONENTS, (len(basis) + 1) // 2)].T
    twins = own[_nearest(other @ placing, own @ placing, 1)[:, 0]]
    # Below this, fine structure is the rounding of the stored numbers, or too faint to move any classifier.
    floor = 1e-8 * np.mean(values**2) * values.shape[1] + 1e-60
    ratios = np.median((_outside(other, basis) + floor) / (_outside(twins, basis) + floor), axis=0)
    ratio = ratios[len(basis) // 6 :].max()
    if ratio < _CLEAR_RATIO * np.exp(2 * np.sqrt(1 / len(seen) + 1 / len(held))):
        return None
    surprises = (
        spectra
        - _means(known, _nearest(spectra @ placing, known @ placing, min(_TRAINING_NEIGHBOURS, len(known) // 6)))
        for spectra in (other, twins)
    )
    first, hidden, excess = _split_excess(basis, placing.shape[1], *surprises)
    centre, leading, places, excess = (a.astype(np.float32) for a in (centre, basis[:first], other @ placing, excess))
    return Departure(float(np.sqrt(ratio)), centre, leading, hidden, places, excess)


def _split_excess(basis: np.ndarray, least: int, found: np.ndarray, usual: np.ndarray) -> tuple[int, float, np.ndarray]:
    """How many components hide the excess, its size there, and the excess outside them.

    `found` and `usual` are what the nearest training spectra leave unexplained of input and of held-out spectra.
    """
    scores, usual_scores = found @ basis.T, usual @ basis.T
    power, usual_power = np.mean(scores**2, axis=0), np.mean(usual_scores**2, axis=0) + 1e-60
    ahead = np.array([np.median((power / usual_power)[j : j + 6]) for j in range(len(basis))])
    first = least + int(np.argmax(np.r_[ahead[least:] > _CLEAR_RATIO, True]))
    excess = _excess(scores[:, first:], usual_power[first:], 0) @ basis[first:]
    remainder = _excess(found - scores @ basis, np.mean((usual - usual_scores @ basis) ** 2), None)
    beyond = np.r_[np.maximum(power - usual_power, 0)[first : first + 8], np.mean(remainder**2)]
    return first, float(np.sqrt(beyond.mean())), excess + remainder


def _excess(found: np.ndarray, usual_power: np.ndarray, axis: int | None) -> np.ndarray:
    """The mean of `found`, and its scatter less the usual: for each column if `axis` is 0, or for all alike if None."""
    mean = found.mean(axis=0)
    scatter = found - mean
    return mean + scatter * np.sqrt(np.maximum(1 - usual_power / (np.mean(scatter**2, axis=axis) + 1e-60), 0))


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


def _outside(centred: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Spectra x components: the energy left outside the first 1, 2, 3... components."""
    return np.maximum((centred**2).sum(axis=1, keepdims=True) - np.cumsum((centred @ basis.T) ** 2, axis=1), 0)


def _nearest(points: np.ndarray, among: np.ndarray, count: int) -> np.ndarray:
    """Points x `count` (or fewer) indices of the rows of `among` that are nearest to each point."""
    count = min(max(count, 1), len(among))
    distances = (among**2).sum(axis=1) - 2 * points @ among.T  # squared, short of a constant for each point
    return np.sort(np.argpartition(distances, count - 1, axis=1)[:, :count], axis=1)


def _means(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """For each row of indices, the mean of those rows of `values`."""
    weights = np.zeros((len(rows), len(values)), values.dtype)
    np.put_along_axis(weights, rows, 1 / rows.shape[1], axis=1)
    return weights @ values


def miscalibrated(values: np.ndarray, bands: Bands, rng: np.random.Generator) -> np.ndarray:
    """Each spectrum as another well-calibrated sensor might have measured it."""
    count = len(values)
    gain = 1 + _BAND_GAIN * rng.standard_normal(values.shape, np.float32)
    if bands.wavelengths is None or len(bands) < 3:
        return values * gain
    order = np.argsort(bands.wavelengths, kind="stable")
    places = bands.wavelengths[order]
    waves = np.cos(np.pi * np.arange(3)[:, None] * (bands.wavelengths - places[0]) / max(np.ptp(places), 1e-9))
    drift, offset = (rng.standard_normal((2, count, 3)) @ waves / np.sqrt(2)).astype(np.float32)
    gain += _DRIFTING_GAIN * drift
    offset *= _DRIFTING_OFFSET * np.abs(values).mean()
    after, before = (np.clip(np.argsort(order) + step, 0, len(order) - 1) for step in (1, -1))
    reach = np.maximum(places[after] - places[before], 2 * _SHIFT_NM).astype(np.float32)
    slopes = (values[:, order[after]] - values[:, order[before]]) / reach
    return (values + _SHIFT_NM * rng.standard_normal((count, 1), np.float32) * slopes) * gain + offset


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
