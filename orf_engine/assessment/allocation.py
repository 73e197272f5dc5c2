"""How many validation points each class and zone of a map gets, and how precise that will be."""

from __future__ import annotations

import bisect
import math
from dataclasses import dataclass

import numpy as np

from ..accuracy.matrix import jeffreys, ratio

#: However small the class of interest, at least this share of the other classes is assumed to belong to it.
_LEAST_MISSED = 0.005
#: An interval needs this many points in a stratum.
_FEWEST = 2
#: Within a zone, each class gets at least this share of the zone's points.
_CLASS_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Allocation:
    """Strata with these `areas` and `pixels`, zones x classes, on a map with this user's `accuracy` in each class.

    Points go where they most reduce the standard error of the area of the `focus` classes (Neyman allocation), if the
    map misses as much of them as it wrongly adds. With no focus, points follow the areas. Zones get points by the
    square root of their areas (power allocation), between what is best for the total and what is best for each.
    """

    areas: np.ndarray
    pixels: np.ndarray
    focus: np.ndarray  # a mask of the classes
    unknown: np.ndarray  # likewise. Unknown has no accuracy to measure, so it is owed no `minimum`.
    minimum: int  # of points in a class; with several zones, in a zone
    accuracy: float

    @property
    def fewest(self) -> int:
        """The number of points below which there is no interval."""
        return int(np.minimum(self.pixels, _FEWEST).sum())

    @property
    def enough(self) -> int:
        """The number of points that gives each class or zone its minimum."""
        return int(self._floors().sum())

    def counts(self, count: int) -> np.ndarray:
        """`count` points, at least `fewest`, spread over the strata. No stratum gets more than its pixels."""
        least = np.minimum(self.pixels, _FEWEST)
        shares = self._focus_shares()
        demand = self.areas * np.sqrt(shares * (1 - shares))
        if len(self.areas) == 1:
            return _spread(count, demand[0], least[0], self._floors(), self.pixels[0])[None]
        by_area = np.sqrt(self.areas.sum(axis=1))
        totals = _spread(count, by_area, least.sum(axis=1), self._floors(), self.pixels.sum(axis=1))
        floors = np.clip(np.outer(_CLASS_SHARE * totals, ~self.unknown).astype(np.int64), least, self.pixels)
        return np.array([_spread(*zone) for zone in zip(totals, demand, least, floors, self.pixels, strict=True)])

    def standard_error(self, counts: np.ndarray) -> float:
        """What to expect for the overall accuracy."""
        shares = self.areas * ~self.unknown / self.areas.sum()  # Unknown is always wrong.
        return math.sqrt((shares**2 * self.accuracy * (1 - self.accuracy) / np.maximum(counts, 1)).sum())

    def count_for_error(self, target: float, limit: int) -> int:
        """The fewest points that give the overall accuracy this standard error, or `limit + 1` if that takes more."""

        def suffice(count: int) -> bool:
            return count >= self.pixels.sum() or self.standard_error(self.counts(count)) <= target

        return bisect.bisect_left(range(limit + 1), True, lo=min(self.enough, limit + 1), key=suffice)

    def reaches(self, counts: np.ndarray) -> np.ndarray:
        """How far to expect the 95% interval of the focus area to reach in each zone: down and up, 2 x zones."""
        shares = self._focus_shares()
        low, high = jeffreys(shares, np.maximum(counts, 1))
        return np.linalg.norm(self.areas * np.array([shares - low, high - shares]), axis=2)

    def _floors(self) -> np.ndarray:
        """The minimum of each class, or with several zones, of each zone."""
        if len(self.areas) == 1:
            return np.minimum(self.pixels[0], np.where(self.unknown, _FEWEST, self.minimum))
        return np.clip(self.minimum, np.minimum(self.pixels, _FEWEST).sum(axis=1), self.pixels.sum(axis=1))

    def _focus_shares(self) -> np.ndarray:
        """The share of each stratum that is expected to be truly of the focus classes."""
        focused, rest = (self.areas[:, part].sum(axis=1, keepdims=True) for part in (self.focus, ~self.focus))
        missed = np.clip(np.nan_to_num(ratio((1 - self.accuracy) * focused, rest)), _LEAST_MISSED, 0.5)
        return np.where(self.focus, self.accuracy, np.where(self.unknown & self.focus.any(), 0.5, missed))


def _spread(count: int, demand: np.ndarray, least: np.ndarray, floor: np.ndarray, most: np.ndarray) -> np.ndarray:
    """Whole numbers that add up to `count`, in proportion to `demand` between `floor` and `most`.

    If the floors take more than that, the numbers are as equal as they can be between `least` and `floor`.
    """
    count = min(count, int(most.sum()))
    if not count:
        return np.zeros(len(most), np.int64)
    if floor.sum() > count:
        demand, floor, most = np.ones(len(most)), least, floor
    low, high = 0.0, count / demand[demand > 0].min()
    for _ in range(80):
        scale = (low + high) / 2
        low, high = (scale, high) if np.minimum(np.maximum(scale * demand, floor), most).sum() < count else (low, scale)
    exact = np.clip(high * demand, floor, most)
    whole = np.floor(exact).astype(np.int64)
    whole[np.argsort(whole - exact, kind="stable")[: count - whole.sum()]] += 1
    return whole
