"""The unbroken runs of a spectrum, and Savitzky-Golay filters along them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..errors import OrfError
from ..spectra.core import Bands

#: A step this many times those around it is a gap. One missing band is only uneven spacing; two are a gap.
_GAP = 2.5
_NEIGHBOURS = 8
_MAX_WEIGHTS = 5_000_000


class Axis(NamedTuple):
    """Bands in order of wavelength, cut into runs at gaps and dropped ranges."""

    order: np.ndarray  # the band at each place
    places: np.ndarray  # ascending, in nm; band numbers where there are no wavelengths
    bounds: np.ndarray  # run r covers the places bounds[r]:bounds[r + 1]

    @classmethod
    def of(cls, bands: Bands, dropped: Sequence[tuple[float, float]] = ()) -> Axis:
        """The axis of bands that all lie outside the dropped ranges."""
        centres = np.arange(len(bands), dtype=float) if bands.wavelengths is None else bands.wavelengths
        order = np.argsort(centres, kind="stable")
        places = np.asarray(centres[order], float)
        breaks = np.diff(places) > _GAP * _usual_steps(places)[:-1]
        for low, high in dropped:
            breaks |= (places[:-1] < low) & (places[1:] > high)
        return cls(order, places, np.r_[0, np.flatnonzero(breaks) + 1, len(places)])

    @property
    def runs(self) -> np.ndarray:
        """The run of each place."""
        return np.repeat(np.arange(len(self.bounds) - 1), np.diff(self.bounds))


def savitzky_golay(axis: Axis, width: float, order: int, derivative: int) -> tuple[np.ndarray, np.ndarray]:
    """Bands x taps arrays of the bands that each filtered band reads, and of their weights. Unused taps weigh 0.

    A polynomial is fitted to the true wavelengths in a window of `width`, which slides inwards at the ends of a run.
    On even spacing this is the classic filter. A run too short for the derivative gives 0.
    """
    order = max(order, derivative)
    spans = zip(axis.bounds[:-1], axis.bounds[1:], strict=True)
    first, last = np.hstack([start + _windows(axis.places[start:stop], width, order) for start, stop in spans])
    if len(first) * (last - first).max() > _MAX_WEIGHTS:
        raise OrfError(f"A smoothing window of {width:g} holds too many of these bands. Choose a narrower one.")
    taps = first[:, None] + np.arange((last - first).max() + 1)
    inside = taps <= last[:, None]
    taps = np.minimum(taps, last[:, None])
    offsets = axis.places[taps] - axis.places[:, None]
    reach = np.maximum(np.abs(offsets).max(axis=1), 1e-9)
    distinct = 1 + (np.diff(offsets, axis=1) > 0.02 * reach[:, None] / taps.shape[1]).sum(axis=1)
    powers = np.arange(order + 1)
    design = (offsets / reach[:, None])[:, :, None] ** powers * inside[:, :, None] * (powers < distinct[:, None, None])
    weights = np.linalg.pinv(design)[:, derivative] * (math.factorial(derivative) / reach**derivative)[:, None]
    weights *= inside & (derivative < distinct)[:, None]
    back = np.argsort(axis.order)
    return axis.order[taps][back], weights[back]


def _windows(places: np.ndarray, width: float, order: int) -> np.ndarray:
    """The first and last place in the window of each place of one run."""
    step = np.maximum(_usual_steps(places), 1e-9)
    least = (order + 1) // 2
    half = np.maximum(np.floor(width / 2 / step + 0.01), least) * step
    centres = np.minimum(np.maximum(places, places[0] + half), places[-1] - half)
    first = np.searchsorted(places, centres - half - 0.49 * step)
    last = np.searchsorted(places, centres + half + 0.49 * step, side="right") - 1
    middle = np.minimum(np.maximum(np.arange(len(places)), least), len(places) - 1 - least)
    return np.clip([np.minimum(first, middle - least), np.maximum(last, middle + least)], 0, len(places) - 1)


def _usual_steps(places: np.ndarray) -> np.ndarray:
    """The band spacing around each place: an upper quartile, because overlapping detectors add many small steps."""
    if len(places) < 2:
        return np.ones(len(places))
    steps = np.diff(places)
    count = min(len(steps), 2 * _NEIGHBOURS + 1)
    usual = np.sort(np.lib.stride_tricks.sliding_window_view(steps, count), axis=1)[:, 3 * (count - 1) // 4]
    return usual[np.clip(np.arange(len(places)) - _NEIGHBOURS, 0, len(usual) - 1)]
