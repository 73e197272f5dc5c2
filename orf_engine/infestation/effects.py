"""Treated zones against untreated ones, before and after.

The effect is Henderson and Tilton's (1955): untreated, a zone is expected to change by the same factor as the controls.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from ..accuracy.estimates import UNDEFINED, Estimate
from ..runtime.wording import listed
from .regions import FIRST_ZONE, Regions
from .treatments import Treatment
from .trend import Trend

ALL_TREATMENTS = "All treatments"
_MAX_KINDS, _FEWEST_ZONES = 12, 4
#: A zone is no control if more than this share of it lies in treated ones.
_MOST_SHARED = 0.05


class Effect(NamedTuple):
    """Areas are sums over the zones of each zone's mean before, or after, it was first treated. NaN where unknown."""

    name: str
    regions: list[int]  # those treated; only the ones with a figure before and after, if any has
    dates: list[str]  # on which they were first treated
    before: float = math.nan
    after: float = math.nan
    controls: int = 0
    expected: float = math.nan  # after, had they changed as the controls did
    difference: Estimate = UNDEFINED  # after, less expected

    @property
    def is_replicated(self) -> bool:
        """Whether there are enough zones to tell the treatment from whatever else differs between them."""
        return len(self.regions) + self.controls >= _FEWEST_ZONES

    @property
    def is_clear(self) -> bool:
        """Whether the interval leaves out zero."""
        return round(self.difference.low, 6) > 0 or round(self.difference.high, 6) < 0


class Areas(NamedTuple):
    """The infested areas, dates x regions, with NaN for no figure."""

    dates: Sequence[str]
    values: np.ndarray
    hidden: np.ndarray  # half the width of each one's range
    room: np.ndarray  # the most that each region can hold


def find_effects(treatments: Sequence[Treatment], dates: Sequence[str], trend: Trend, regions: Regions) -> list[Effect]:
    """That of all the treatments; then, if they differ, that of each of the commonest kinds or combinations."""
    if not treatments:
        return []
    started: dict[int, str] = {}
    names: dict[int, set[str]] = {}
    for region, date, name in treatments:
        started.setdefault(region, date)
        names.setdefault(region, set()).add(name)
    kinds: dict[str, dict[int, str]] = {}
    for region in sorted(started):
        kinds.setdefault(listed(sorted(names[region])), {})[region] = started[region]
    groups = sorted(kinds.items(), key=lambda pair: -len(pair[1]))[:_MAX_KINDS]
    treated = np.isin(np.arange(len(regions)), list(started))
    untreated = np.flatnonzero(~treated & (regions.touching(treated) <= _MOST_SHARED))
    areas = Areas(dates, trend.infested, (trend.high - trend.low) / 2, trend.size - trend.unmapped)
    return [
        effect_of(name, group, untreated[untreated >= FIRST_ZONE], areas)
        for name, group in [(ALL_TREATMENTS, started)] * (len(kinds) > 1) + groups
    ]


def effect_of(name: str, started: dict[int, str], untreated: np.ndarray, areas: Areas) -> Effect:
    """Compare the regions that were first treated on these dates with the untreated ones."""
    zones = np.array(list(started))
    side_of = {day: [_side(date, day) for date in areas.dates] for day in set(started.values())}
    sides = np.array([side_of[day] for day in started.values()]).T * np.isfinite(areas.values[:, zones])
    if not (usable := (sides < 0).any(axis=0) & (sides > 0).any(axis=0)).any():
        return Effect(name, zones.tolist(), sorted(side_of))
    zones, sides = zones[usable], sides[:, usable]
    controls, on_dates = _controls(areas.values[:, untreated], sides)
    sides = sides * on_dates[:, None]
    # Dates x zones: the weights of each zone's mean before, and after.
    early, late = (period / period.sum(axis=0) for period in (sides < 0, sides > 0))
    values = np.nan_to_num(areas.values[:, zones])
    before, after = (early * values).sum(axis=0), (late * values).sum(axis=0)
    dates = sorted({started[zone] for zone in zones.tolist()})
    effect, total = Effect(name, zones.tolist(), dates, before.sum(), after.sum()), controls.sum(axis=1)
    if not (total @ early).all() or not before.any():
        return effect
    scale, growth = before / (total @ early), (total @ late) / (total @ early)
    expected = np.minimum(before * growth, areas.room[zones])
    effect = effect._replace(controls=controls.shape[1], expected=expected.sum())
    if effect.is_replicated:
        groups = [(after, before * growth), (late @ scale @ controls, early @ (scale * growth) @ controls)]
    else:  # The dates stand in for replicates (Stewart-Oaten et al. 1986).
        groups = [
            ((early * values) @ growth, early @ (scale * growth) * total),
            ((late * values).sum(axis=1), late @ scale * total),
        ]
    hidden = np.nan_to_num(areas.hidden[:, zones]) * (late + early * growth)
    difference = effect.after - effect.expected
    margin = math.hypot(_relative_margin(groups) * max(effect.expected, effect.after), np.sqrt(np.square(hidden).sum()))
    low = np.maximum(difference - margin, -effect.expected)
    return effect._replace(difference=Estimate(difference, margin, low, difference + margin))


def _side(date: str, treated: str) -> int:
    """-1 before, 1 after, and 0 on the day of the treatment, or in its month if no more is known."""
    date, treated = date[: len(treated)], treated[: len(date)]
    return (date > treated) - (date < treated)


def _controls(untreated: np.ndarray, sides: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The areas of the controls, dates x zones, with their gaps interpolated; and a mask of the dates to compare on.

    A control has had some weed, and has a figure before and after every treatment.
    """
    seen = np.isfinite(untreated)
    serves = np.nan_to_num(untreated).any(axis=0)
    for pattern in np.unique(sides, axis=1).T:
        serves &= seen[pattern < 0].any(axis=0) & seen[pattern > 0].any(axis=0)
    controls, seen, steps = untreated[:, serves], seen[:, serves], np.arange(len(untreated))
    for column, known in zip(controls.T, seen.T, strict=True):
        column[:] = np.interp(steps, steps[known], column[known])
    return controls, seen.any(axis=1) | (not serves.any())


def _relative_margin(groups: Sequence[tuple[np.ndarray, np.ndarray]]) -> float:
    """The 95% margin of a ratio of two ratios of sums, each given by its terms above and below, as a share of it.

    It is a pooled t interval in which each term scatters in proportion to its size. NaN if there is no replicate.
    """
    squares, freedom, leverage = 0.0, 0.0, 0.0
    for above, below in groups:
        if not below.any():
            return 0.0 if not above.any() else math.nan
        weights, level = below / below.sum(), above.sum() / below.sum()
        spread = np.square(weights).sum()
        leverage += spread
        if np.count_nonzero(weights) > 1:
            scatter = np.square(above / max(above.sum(), below.sum()) - weights * min(level, 1)).sum()
            share = max(1 / spread - 1, 1)
            squares += share * scatter / (weights**2 * (1 - 2 * weights + spread)).sum()
            freedom += share
    return float(stdtrit(freedom, 0.975)) * math.sqrt(squares / freedom * leverage) if freedom else math.nan
