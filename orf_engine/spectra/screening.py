"""Finding training spectra that are far noisier than the rest of their class."""

from __future__ import annotations

import numpy as np

_MIN_BANDS = 20
_FAR = 5.0


def noisy_rows(values: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """A mask of the rows of `values` (rows x bands) that are far rougher than the rest of their class."""
    noisy = np.zeros(len(values), bool)
    if values.shape[1] < _MIN_BANDS:
        return noisy
    roughness = np.median(np.abs(np.diff(np.asarray(values, np.float32), 2)), axis=1)
    for label in np.unique(classes):
        members = classes == label
        usual = np.quantile(roughness[members], 0.25)
        noisy[members] = (roughness[members] > _FAR * usual) & (usual > 0)
    return noisy
