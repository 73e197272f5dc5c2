"""From rasters of an amount to its mean by zone and date.

Cloud that hides the worst mats must not lower the mean. So hidden ground is given its amount on the nearest date that
saw it, plus the change on ground that has an amount on both dates.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..geo.features import Features
from ..geo.grid import strips
from ..raster.formats.dataset import reading
from ..raster.maps.amount_raster import AmountRaster
from ..raster.maps.class_raster import area_unit, pixel_areas
from ..runtime.dates import as_day
from ..runtime.progress import Progress
from .regions import Regions, runs_in

#: The place that is all the zones together, or else the whole map. The zones follow it.
SITE = 0
#: Hidden ground is looked for on at most this many other dates.
_MOST_DATES = 4
#: The search ends once this share of each place is accounted for.
_ENOUGH = 0.995
#: A zone's own change counts as much as the site's when it is measured on this share of the zone's hidden ground.
_OWN_SHARE = 0.1


class _Sums(NamedTuple):
    """For each place: areas, and then amounts times the pixels' areas."""

    whole: np.ndarray
    seen: np.ndarray
    area: np.ndarray
    predicted: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    shared: np.ndarray  # the area that has an amount on another date too
    change: np.ndarray  # from this date to that one, over the shared area


@dataclass(frozen=True, eq=False)
class ZoneMeans:
    """The mean amount of each place on each date. Each array is dates x places."""

    dates: list[str]
    places: list[str]
    unit: str  # of `area`
    mean: np.ndarray  # NaN where too little was seen, or no pixel has an amount
    lower: np.ndarray  # the means of the ends of the pixels' intervals
    upper: np.ndarray
    area: np.ndarray  # that has an amount, or is taken to have one under cloud
    seen: np.ndarray  # the share of the place that was seen


def zone_means(
    tiles: Mapping[str, Sequence[AmountRaster]],
    zones: Features | None,
    zone_names: list[str],
    least_seen: float,
    limits: np.ndarray,
    progress: Progress,
) -> ZoneMeans:
    """The means from a season's rasters of each date, within the `limits` of the amount.

    A place gets none if a share under `least_seen` was seen of it, or of its ground that has an amount.
    """
    grids = {raster.grid.digest(): raster.grid for rasters in tiles.values() for raster in rasters}
    regions = {digest: Regions.of(grid, zones, zone_names) for digest, grid in grids.items()}

    def add_up(date: str, counted: Sequence[str]) -> _Sums:
        """The sums of a date, without the ground that the `counted` dates saw. The change is to the first of those."""
        before = [raster for other in counted for raster in tiles[other]]
        compared = tiles[counted[0]] if counted else ()
        of_tiles = [
            _sums(raster, [*before, *tiles[date][:number]], len(compared), regions[raster.grid.digest()], progress)
            for number, raster in enumerate(tiles[date])
        ]
        summed = _Sums(*np.sum(of_tiles, axis=0))
        # Every tile measures the whole of a zone. Without zones, the site is whatever was seen or under cloud.
        hidden = sum(raster.origin.not_seen for raster in tiles[date] if raster.origin)
        return summed._replace(whole=summed.seen + hidden if zones is None else summed.whole / len(of_tiles))

    in_view = []
    filled = []
    for date, _ in progress.steps(list(tiles)):
        in_view.append(add_up(date, ()))
        filled.append(_with_hidden(in_view[-1], date, list(tiles), add_up, limits))
    own = _Sums(*np.stack(in_view, axis=1))
    sums = _Sums(*np.stack(filled, axis=1))
    seen = _per(own.seen, own.whole).clip(0, 1)
    is_enough = np.minimum(seen, _per(own.area, sums.area)) >= least_seen - 1e-9
    divisor = np.where(is_enough & (own.area > 0), sums.area, np.nan)
    any_regions = next(iter(regions.values()))
    return ZoneMeans(
        dates=list(tiles),
        places=any_regions.names[any_regions.site :],
        unit=area_unit(any_regions.grid),
        mean=sums.predicted / divisor,
        lower=sums.lower / divisor,
        upper=sums.upper / divisor,
        area=sums.area,
        seen=seen,
    )


def _with_hidden(
    sums: _Sums, date: str, dates: list[str], add_up: Callable[[str, Sequence[str]], _Sums], limits: np.ndarray
) -> _Sums:
    """The sums of a date, with an estimate for the ground that only other dates saw."""
    others = sorted((other for other in dates if other != date), key=lambda other: abs(as_day(other) - as_day(date)))
    counted = [date]
    for other in others[:_MOST_DATES]:
        if (sums.seen >= _ENOUGH * sums.whole).all():
            break
        hidden = add_up(other, counted)
        if not hidden.shared[0]:
            continue
        counted.append(other)
        borrowed = _OWN_SHARE * hidden.area
        change = _per(hidden.change + borrowed * hidden.change[0] / hidden.shared[0], hidden.shared + borrowed)
        # The range allows for the hidden ground not to have changed at all, or twice as much.
        shifts = [change, change - np.abs(change), change + np.abs(change)]
        means = _per(np.array([hidden.predicted, hidden.lower, hidden.upper]), hidden.area) + shifts
        predicted, lower, upper = means.clip(*limits) * hidden.area
        sums = sums._replace(
            seen=sums.seen + hidden.seen,
            area=sums.area + hidden.area,
            predicted=sums.predicted + predicted,
            lower=sums.lower + lower,
            upper=sums.upper + upper,
        )
    return sums


def _per(totals: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """Divide by the areas. Where there is no area, the result is 0."""
    return totals / np.where(areas > 0, areas, np.inf)


def _sums(
    raster: AmountRaster, counted: Sequence[AmountRaster], n_compared: int, regions: Regions, progress: Progress
) -> np.ndarray:
    """Add up one tile as `_Sums` x places, without the ground that the `counted` tiles saw.

    The change is to the first `n_compared` of those.
    """
    grid = raster.grid
    sums = np.zeros((len(_Sums._fields), len(regions)))
    with reading(raster.name), raster.on(grid) as own, ExitStack() as stack:
        views = [stack.enter_context(tile.on(grid)) for tile in counted]
        for window in strips(grid):
            progress.check()
            *amounts, seen = own.read(window=window)
            is_seen = seen == 1
            for view in views:
                is_seen &= view.read(view.count, window=window) != 1
            change = np.full(seen.shape, np.nan)
            for view in views[:n_compared]:
                change = np.where(np.isnan(change), view.read(1, window=window) - amounts[0], change)
            has_amount = is_seen & np.isfinite(amounts[0])
            known = [np.where(has_amount, band, 0) for band in amounts]
            layers = (1, is_seen, has_amount, *known, np.isfinite(change), np.nan_to_num(change))
            sizes = pixel_areas(grid, window)
            start, stop, region = runs_in(regions.runs, window, grid.width)
            for total, layer in zip(sums, layers, strict=True):
                running = np.append(0, np.cumsum(layer * sizes))
                total += np.bincount(region, running[stop] - running[start], len(regions))
    found = _Sums(*sums)
    return np.array(found._replace(whole=found.whole + regions.beyond))[:, regions.site :]
