"""How many validation points each class of a map gets."""

from __future__ import annotations

import bisect

import numpy as np

#: However small the class of interest, at least this share of the other classes is assumed to belong to it.
_LEAST_MISSED = 0.005


def allocate(
    count: int, areas: np.ndarray, pixels: np.ndarray, minimum: int, accuracy: float, focus: np.ndarray
) -> np.ndarray:
    """`count` points spread over classes, each getting from `minimum` up to its number of `pixels`.

    The spread minimises the standard error of the area of the `focus` classes (a mask; Neyman allocation), if the map
    has this `accuracy` for them and misses as much as it wrongly adds. With no focus, points follow the areas.
    """
    count = min(count, int(pixels.sum()))
    focused, rest = areas[focus].sum(), areas[~focus].sum()
    missed = np.clip((1 - accuracy) * focused / rest, _LEAST_MISSED, 0.5) if rest else 0.5
    demand = areas * np.sqrt(np.where(focus, accuracy * (1 - accuracy), missed * (1 - missed)))
    floor = np.minimum(minimum, pixels)
    if floor.sum() > count:
        floor = np.minimum(count // np.count_nonzero(pixels), pixels)
    low, high = 0.0, count / demand[demand > 0].min()
    for _ in range(100):
        scale = (low + high) / 2
        low, high = (scale, high) if np.clip(scale * demand, floor, pixels).sum() < count else (low, scale)
    exact = np.clip(high * demand, floor, pixels)
    whole = np.floor(exact).astype(np.int64)
    whole[np.argsort(whole - exact, kind="stable")[: count - whole.sum()]] += 1
    return whole


def expected_error(counts: np.ndarray, areas: np.ndarray, accuracy: float) -> float:
    """The standard error of the overall accuracy, if each class has this user's accuracy."""
    variances = (areas / areas.sum()) ** 2 * accuracy * (1 - accuracy) / np.maximum(counts, 1)
    return float(np.sqrt(variances.sum()))


def count_for_error(
    target: float, limit: int, areas: np.ndarray, pixels: np.ndarray, minimum: int, accuracy: float, focus: np.ndarray
) -> int:
    """The fewest points whose allocation has the `target` standard error, or `limit + 1` if that takes more."""

    def enough(count: int) -> bool:
        counts = allocate(count, areas, pixels, minimum, accuracy, focus)
        return count >= pixels.sum() or expected_error(counts, areas, accuracy) <= target

    fewest = min(int(np.minimum(minimum, pixels).sum()), limit + 1)
    return bisect.bisect_left(range(limit + 1), True, lo=fewest, key=enough)
