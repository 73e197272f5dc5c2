"""Choosing where another label would help most."""

from __future__ import annotations

import numpy as np
from scipy.ndimage import uniform_filter

#: Places where a neighbourhood's uncertainty is below this are not worth a visit.
_LEAST_UNCERTAINTY = 0.05


def uncertain_places(uncertainty: np.ndarray, labelled: np.ndarray, count: int) -> list[tuple[int, int]]:
    """Rows and columns of up to `count` places, the least certain first, spread over the picture.

    `uncertainty` is rows x columns, from 0 to 1, with NaN for no-data; `labelled` marks those that have a label.
    An uncertain patch ranks above a single uncertain pixel, which is usually a mixture that nobody could label.
    """
    candidate = np.isfinite(uncertainty) & ~labelled
    values = np.where(candidate, uncertainty, 0)
    score = np.where(candidate, np.sqrt(values * uniform_filter(values, 5).clip(0)), 0)
    reach = max(1, int(np.sqrt(np.isfinite(uncertainty).sum() / count) / 2))
    places: list[tuple[int, int]] = []
    while len(places) < count and score.max() >= _LEAST_UNCERTAINTY:
        row, column = divmod(int(score.argmax()), score.shape[1])
        places.append((row, column))
        score[max(row - reach, 0) : row + reach + 1, max(column - reach, 0) : column + reach + 1] = 0
    return places
