"""Finding training spectra that are far noisier than the rest of their class."""

from __future__ import annotations

import numpy as np

_FEWEST_BANDS, _MOST_BENDS = 20, 256
_FAR = 5.0
#: Roughness over a spectrum's standard deviation is 1.65 for pure noise, and 0.5 at a signal-to-noise ratio of 10.
_DROWNED = 0.5
_CHUNK_ROWS = 4096


def noisy_rows(values: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """A mask of the rows of `values` (rows x bands) that are far rougher than the smoothest quarter of their class.

    A class may mix smooth and rough materials, so such a row must also be far rougher than most rows of any class, or
    be drowned in noise. A class without smooth rows, as when the columns are not a spectrum, is left alone.
    """
    noisy = np.zeros(len(values), bool)
    if values.shape[1] < _FEWEST_BANDS or not len(values):
        return noisy
    chunks = (values[start : start + _CHUNK_ROWS] for start in range(0, len(values), _CHUNK_ROWS))
    roughness, spread = np.hstack([_measures(chunk) for chunk in chunks])
    drowned = roughness > _DROWNED * spread
    suspect = drowned | (roughness > _FAR * np.median(roughness))
    for label in np.unique(classes[suspect]):
        members = classes == label
        usual = np.quantile(roughness[members], 0.25, method="lower")
        if usual > 0 and drowned[members].mean() < 0.75:
            noisy |= members & suspect & (roughness > _FAR * usual)
    return noisy


def _measures(values: np.ndarray) -> np.ndarray:
    """Each row's roughness, the median absolute second difference along it, and its standard deviation."""
    step = -(-values.shape[1] // _MOST_BENDS)
    middle = values[:, 1:-1:step].astype(np.float64)
    bends = np.abs(values[:, :-2:step] - 2 * middle + values[:, 2::step])
    half = bends.shape[1] // 2
    return np.stack([np.partition(bends, half, axis=1)[:, half], middle.std(axis=1)])
