"""Choosing where another label would help most."""

from __future__ import annotations

import numpy as np
from scipy.ndimage import uniform_filter

#: Places where a neighbourhood's doubt is below this are not worth a visit.
_LEAST_DOUBT = 0.05


def doubtful_places(doubt: np.ndarray, labelled: np.ndarray, count: int) -> list[tuple[int, int]]:
    """Rows and columns of up to `count` places, the most doubtful first, spread over the picture.

    `doubt` is rows x columns, from 0 to 1, with NaN for no-data; `labelled` marks pixels that have a label already.
    A doubtful patch ranks above a single doubtful pixel, which is usually a mixture that nobody could label.
    """
    candidate = np.isfinite(doubt) & ~labelled
    values = np.where(candidate, doubt, 0)
    score = np.where(candidate, np.sqrt(values * uniform_filter(values, 5).clip(0)), 0)
    reach = max(1, int(np.sqrt(np.isfinite(doubt).sum() / count) / 2))
    places: list[tuple[int, int]] = []
    while len(places) < count and score.max() >= _LEAST_DOUBT:
        row, column = divmod(int(score.argmax()), score.shape[1])
        places.append((row, column))
        score[max(row - reach, 0) : row + reach + 1, max(column - reach, 0) : column + reach + 1] = 0
    return places
