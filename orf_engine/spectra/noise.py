"""Simulated noise. A signal-to-noise ratio (SNR) is a ratio of variances, and nothing is clipped."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..options.noise import NoiseStrength

#: Band-dependent noise has this many times the standard deviation at the ends of the range as in the middle.
_END_TO_MIDDLE = 5.0


@dataclass(frozen=True)
class Noise:
    """One kind of noise on the values of spectra, at one strength."""

    kind: str = "white"  # or band-dependent, correlated or gain; striping and labels are applied by their callers
    snr: float = 1.0
    width: float = 2.0  # of correlated noise: the standard deviation of its Gaussian smoothing, in bands
    gain_error: float = 0.02  # the standard deviation of the bands' gains
    #: The signal's variance in each band. If None, each spectrum's own variance over its bands is the signal.
    band_variance: np.ndarray | None = None

    @classmethod
    def of(cls, kind: str, strength: NoiseStrength, sample: np.ndarray) -> Noise:
        """The noise that a job asks for. `sample` (spectra x bands) gives the bands' variance if that is the signal."""
        band_variance = variance(sample, axis=0) if strength.signal == "band" else None
        return cls(kind, strength.ratio, strength.width, strength.gain_error / 100, band_variance)

    @property
    def description(self) -> str:
        """What a report or log calls it."""
        if self.kind in ("gain", "striping"):
            return f"{'striping' if self.kind == 'striping' else 'band gain error'} of {self.gain_error * 100:.4g}%"
        if self.kind == "labels":
            return "wrong labels"
        return f"{self.kind} noise at a signal-to-noise ratio of {self.snr:,.6g}"

    def add(self, values: np.ndarray, share: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """A copy of spectra x bands with noise on a share (0 to 1) of the rows, and those rows' ascending indices."""
        rows = chosen_rows(len(values), share, rng)
        noisy = values.astype(np.result_type(values, np.float32))
        if self.kind == "gain":
            noisy[rows] *= self.gains(values.shape[1], rng)
        else:
            noisy[rows] += self.draw(noisy[rows], rng)
        return noisy, rows

    def gains(self, shape: int | tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
        """Calibration factors around 1."""
        return rng.normal(1, self.gain_error, shape)

    def draw(self, values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Additive noise for every row of spectra x bands. Missing values do not count towards the signal."""
        rows, bands = values.shape
        if self.kind == "correlated":
            noise = _smooth_noise(rows, bands, self.width, rng)
        else:
            noise = rng.standard_normal((rows, bands), np.float32)
        if self.kind == "band-dependent":
            profile = 1 + (_END_TO_MIDDLE - 1) * np.linspace(-1, 1, bands) ** 4
            noise *= profile / np.sqrt(np.mean(profile**2))
        signal = variance(values, axis=1)[:, None] if self.band_variance is None else self.band_variance
        return noise * np.sqrt(signal / self.snr).astype(values.dtype)


def add_white_noise(
    values: np.ndarray, share: float, snr: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The noise of Agjee et al. (2018) on a share (0 to 1) of the rows: a noisy copy, and those rows' indices."""
    return Noise(snr=snr).add(values, share, rng)


def wrong_labels(
    labels: np.ndarray, classes: np.ndarray, share: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A copy of `labels` with a share changed to another of the ascending `classes`, and the changed rows."""
    rows = chosen_rows(len(labels), share, rng)
    changed = labels.copy()
    steps = rng.integers(1, len(classes), len(rows))
    changed[rows] = classes[(np.searchsorted(classes, labels[rows]) + steps) % len(classes)]
    return changed, rows


def chosen_rows(count: int, share: float, rng: np.random.Generator) -> np.ndarray:
    """A share of 0..count-1, ascending. With generators in the same state, a larger share includes a smaller one."""
    return np.sort(rng.permutation(count)[: int(share * count + 0.5)])


def variance(values: np.ndarray, axis: int) -> np.ndarray:
    """The variance of the finite values along an axis, and 0 where there are none."""
    if np.isfinite(values).all():
        return values.var(axis=axis, dtype=np.float64)
    return np.ma.masked_invalid(values).var(axis=axis, dtype=np.float64).filled(0)


def _smooth_noise(rows: int, bands: int, width: float, rng: np.random.Generator) -> np.ndarray:
    """Noise of variance 1 in every band, correlated between neighbours."""
    from scipy.ndimage import correlate1d

    margin = int(np.ceil(4 * width))
    taps = np.exp(-0.5 * (np.arange(-margin, margin + 1) / width) ** 2)
    white = rng.standard_normal((rows, bands + 2 * margin), np.float32)
    return correlate1d(white, taps / np.linalg.norm(taps), axis=1)[:, margin:-margin]
