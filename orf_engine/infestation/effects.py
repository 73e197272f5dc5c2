"""Treated zones against untreated ones, before and after.

The effect is Henderson and Tilton's (1955): untreated, a zone is expected to change by the same factor as the controls.
Where there was none before, it is the difference in differences.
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

ALL_TREATMENTS = "All treatments"
_MAX_KINDS, _FEWEST_ZONES = 12, 4
#: An area that grows by this factor has arrived, as weevils do, and has not grown from what was there.
_ARRIVAL = 10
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
    has_arrived: bool = False  # whether there was next to none before, so that a gain is expected and not a factor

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
    habitat: np.ndarray  # of each region: its plants, or its water surface


def find_effects(treatments: Sequence[Treatment], areas: Areas, regions: Regions) -> list[Effect]:
    """That of all the treatments; then, if they differ, that of each of the commonest kinds or combinations."""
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
    return [
        effect_of(name, group, untreated[untreated >= FIRST_ZONE], areas)
        for name, group in [(ALL_TREATMENTS, started)] * (len(kinds) > 1) + groups
    ]


def effect_of(name: str, started: dict[int, str], untreated: np.ndarray, areas: Areas) -> Effect:
    """Compare the regions that were first treated on these dates with the untreated ones."""
    zones = np.array(list(started))
    side_of = {day: np.array([_side(date, day) for date in areas.dates]) for day in set(started.values())}
    sides = np.column_stack([side_of[day] for day in started.values()]) * np.isfinite(areas.values[:, zones])
    if not (usable := (sides < 0).any(axis=0) & (sides > 0).any(axis=0)).any():
        return Effect(name, zones.tolist(), sorted(side_of))
    zones, sides = zones[usable], sides[:, usable]
    dates, values = sorted({started[zone] for zone in zones.tolist()}), np.nan_to_num(areas.values[:, zones])
    early, late = (period / period.sum(axis=0) for period in (sides < 0, sides > 0))
    effect = Effect(name, zones.tolist(), dates, (early * values).sum(), (late * values).sum())
    seen = np.isfinite(areas.values[:, untreated])
    spans = seen[side_of[dates[0]] < 0].any(axis=0) & seen[side_of[dates[-1]] > 0].any(axis=0)
    untreated = untreated[spans & (areas.habitat[untreated] > 0)]
    controls = _without_gaps(areas.values[:, untreated])
    design, total = _Design(values, early, late, controls), controls.sum(axis=1)
    if len(untreated) and (effect.before * _ARRIVAL <= effect.after or (total @ early * _ARRIVAL < total @ late).any()):
        effect = effect._replace(controls=len(untreated), has_arrived=True)
        model = _by_gain(design, areas.habitat[zones], areas.habitat[untreated])
    elif (total @ early).all():
        effect, model = effect._replace(controls=int(controls.any(axis=0).sum())), _by_factor(design)
    else:
        return effect
    expected = model.expected.sum().clip(0, areas.room[zones].sum())
    hidden = np.nan_to_num(areas.hidden[:, zones]) * (late + early * model.growth)
    # Among few zones, the dates stand in for replicates (Stewart-Oaten et al. 1986).
    margin = math.hypot(_margin(model.by_zone if effect.is_replicated else model.by_date), *hidden.ravel())
    difference = effect.after - expected
    low = np.maximum(difference - margin, -expected)
    return effect._replace(expected=expected, difference=Estimate(difference, margin, low, difference + margin))


class _Design(NamedTuple):
    """Arrays are dates x zones."""

    treated: np.ndarray
    early: np.ndarray  # the weights of each treated zone's mean before
    late: np.ndarray  # and after
    controls: np.ndarray


class _Model(NamedTuple):
    """The difference is the sum of one group of terms less that of another. A group is its terms, and their sizes."""

    expected: np.ndarray  # of each treated zone
    growth: np.ndarray | float  # of that, for each hectare more before
    by_zone: list[tuple[np.ndarray, np.ndarray]]
    by_date: list[tuple[np.ndarray, np.ndarray]]


def _by_factor(design: _Design) -> _Model:
    """Each zone changes by the same factor as the controls."""
    values, early, late, controls = design
    before, total = (early * values).sum(axis=0), controls.sum(axis=1)
    scale, growth = before / (total @ early), (total @ late) / (total @ early)
    forward, back = late @ scale, early @ (scale * growth)
    rise = max((late * values).sum() / (before @ growth or np.inf), 1)  # What has grown more also scatters more.
    return _Model(
        before * growth,
        growth,
        [((late * values).sum(axis=0), before * growth), (rise * forward @ controls, back @ controls)],
        [((late * values).sum(axis=1), forward * total), (rise * (early * values) @ growth, back * total)],
    )


def _by_gain(design: _Design, habitat: np.ndarray, of_controls: np.ndarray) -> _Model:
    """Each zone gains as much as the controls, for each hectare of its habitat."""
    values, early, late, controls = design
    scale, total, change = habitat / of_controls.sum(), controls.sum(axis=1), late - early
    return _Model(
        (early * values).sum(axis=0) + scale * (total @ change),
        1.0,
        [((change * values).sum(axis=0), habitat), (change @ scale @ controls, of_controls)],
        [((side * values).sum(axis=1) - side @ scale * total, side @ scale) for side in (late, early)],
    )


def _side(date: str, treated: str) -> int:
    """-1 before, 1 after, and 0 on the day of the treatment, or in its month if no more is known."""
    date, treated = date[: len(treated)], treated[: len(date)]
    return (date > treated) - (date < treated)


def _without_gaps(values: np.ndarray) -> np.ndarray:
    """Dates x zones, with each missing figure interpolated between its neighbours."""
    steps = np.arange(len(values))
    for column in values.T:
        column[:] = np.interp(steps, steps[np.isfinite(column)], column[np.isfinite(column)])
    return values


def _margin(groups: Sequence[tuple[np.ndarray, np.ndarray]]) -> float:
    """Half a pooled 95% t interval, in which each term scatters in proportion to its size. NaN without a replicate."""
    squares, freedom, leverage = 0.0, 0.0, 0.0
    for terms, sizes in groups:
        weights = sizes / (sizes.sum() or 1)
        leverage += (spread := np.square(weights).sum())
        if np.count_nonzero(weights) > 1:
            share = max(1 / spread - 1, 1)  # Kish's effective number, less one
            scatter = np.square(terms - weights * terms.sum()).sum()
            squares += share * scatter / (weights**2 * (1 - 2 * weights + spread)).sum()
            freedom += share
    return float(stdtrit(freedom, 0.975)) * math.sqrt(squares / freedom * leverage) if freedom else math.nan
