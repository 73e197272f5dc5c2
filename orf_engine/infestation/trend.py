"""The figures of every region on every date, with the gaps filled."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from ..accuracy.matrix import ratio
from ..errors import OrfError
from ..geo.grid import Grid
from ..runtime.progress import Progress
from .axes import GROUP, NOW, REGION, STATE
from .drift import allow_for_drift
from .gaps import Filled, GapModel, patch_sizes
from .maps import DatedMap, DateReader, common_grid, middle_pixel_area
from .pictures import Pictures
from .ranges import allow_for_rivals, allow_for_surprises
from .regions import ALL_ZONES, EACH_ZONE, WHOLE_MAP, Regions
from .states import INFESTED, OTHER, SEEN
from .tally import Batch, tally

#: The side of each date's picture. In a series of more dates than these it is halved, for the sake of memory.
_PICTURE_SIDE, _MANY_DATES = 240, 500
#: No-data on every one of so many dates is a mask, and not cloud.
_DATES_OF_A_MASK = 3
#: Gaps are filled for so many regions at a time, for the sake of memory.
_REGIONS_AT_A_TIME = 32
#: What is the same on every date is read from this one.
_ANY_DATE = 0


@dataclass(frozen=True, eq=False)
class Trend:
    """Areas through time. Each is dates x regions, and `seen`, `shown` and `areas` are also by seen state."""

    seen: np.ndarray
    shown: np.ndarray  # the same, but from each date's own pixels where those are not the common grid's
    #: What was seen plus the estimate for what was hidden, and the range of its infested part. NaN for no figure.
    areas: np.ndarray
    low: np.ndarray
    high: np.ndarray
    unknown: np.ndarray  # Unknown ground that may be anything. It is in `areas` as other cover, and in `high` as weed.
    size: np.ndarray  # by region alone: its whole area, on the maps or not
    unmapped: np.ndarray  # by region alone: the area that no date sees, and that is therefore in no figure
    pictures: Pictures

    @property
    def infested(self) -> np.ndarray:
        """The infested part of `areas`."""
        return self.areas[..., INFESTED]

    @cached_property
    def share_seen(self) -> np.ndarray:
        """The share of each region that each date saw, from 0 to 1."""
        return np.nan_to_num(ratio(self.seen.sum(axis=STATE), self.size)).clip(max=1).round(9)

    def dates_with_figure(self, region: int) -> list[int]:
        """The dates that saw enough of a region."""
        return np.flatnonzero(np.isfinite(self.infested[:, region])).tolist()


def find_trend(maps: Sequence[DatedMap], regions: Regions, least_seen: float, progress: Progress) -> Trend:
    """Add up the maps. A region has no figure on a date that saw less than the share `least_seen` of it."""
    filled, drift, pictures = _fill_gaps(maps, regions, progress.part(0, 0.9))
    unmapped, doubtful = _never_seen(filled, maps, regions)
    if regions.add_up:
        filled = _with_total_of_zones(filled)
    mapped = filled.areas[_ANY_DATE].sum(axis=STATE) + filled.unknown[_ANY_DATE]
    in_view = filled.seen.sum(axis=STATE)
    has_figure = (in_view > 0) & (in_view >= least_seen * (mapped + doubtful) * (1 - 1e-9))
    if drift:
        filled = allow_for_drift(filled, regions, has_figure, drift)
    filled = allow_for_surprises(filled, filled.infested[has_figure[:, regions.site], regions.site])
    filled = allow_for_rivals(filled, maps)
    areas = np.where(has_figure[..., None], filled.areas, np.nan)
    areas[..., OTHER] += filled.unknown
    return Trend(
        seen=filled.seen,
        shown=_shown(maps, regions, filled.seen, progress.part(0.9, 1)),
        areas=areas,
        low=np.where(has_figure, filled.low, np.nan),
        high=np.where(has_figure, filled.high + (doubtful + filled.unknown), np.nan),
        unknown=filled.unknown,
        size=mapped + unmapped,
        unmapped=unmapped,
        pictures=pictures,
    )


def _fill_gaps(maps: Sequence[DatedMap], regions: Regions, progress: Progress) -> tuple[Filled, float, Pictures]:
    """The filled areas, the site's drift, and a picture of each date."""
    pictures = Pictures(regions, len(maps), _PICTURE_SIDE // 2 if len(maps) > _MANY_DATES else _PICTURE_SIDE)
    with DateReader(maps, regions.grid) as reader:
        batches = tally(reader, regions, progress, pictures.add)
        first = next(batches)  # It starts with the whole map and the site, and completes the pictures.
        whole_map = first.histories[:, [WHOLE_MAP]]
        _require_common_ground(whole_map)
        patch = patch_sizes(pictures.states, pictures.in_site) * pictures.step**2 * middle_pixel_area(regions.grid)
        site = GapModel(first.histories[:, [regions.site]], patch)
        of_whole_map = np.array([WHOLE_MAP]), GapModel(whole_map, patch).fill(whole_map)
        parts = (part for batch in chain([first], batches) for part in _filled_parts(site, batch))
        return Filled.joined(chain(parts, [of_whole_map]), len(regions)), site.drift, pictures


def _filled_parts(site: GapModel, batch: Batch) -> Iterator[tuple[np.ndarray, Filled]]:
    for start in range(0, len(batch.regions), _REGIONS_AT_A_TIME):
        few = slice(start, start + _REGIONS_AT_A_TIME)
        yield batch.regions[few], site.fill(batch.histories[:, few])


def _never_seen(filled: Filled, maps: Sequence[DatedMap], regions: Regions) -> tuple[np.ndarray, np.ndarray]:
    """By region: the area that no date sees, and the part of it that is no mask and so may be weed."""
    # A map holds its cloud masks as no-data. What it records of them, and no other date saw, is not off the site.
    accounted_for = (filled.hidden + filled.unknown + filled.never_seen[_ANY_DATE])[:, WHOLE_MAP]
    recorded = np.array([each.clouded for each in maps])
    clouded = np.minimum(filled.no_data[_ANY_DATE], (recorded - accounted_for).max(initial=0))
    no_data = filled.no_data[_ANY_DATE] - clouded
    no_data[WHOLE_MAP] = 0  # The whole map ends where its data does.
    hidden = filled.never_seen[_ANY_DATE] + clouded + regions.beyond
    return hidden + no_data, hidden if len(maps) >= _DATES_OF_A_MASK else hidden + no_data


def _with_total_of_zones(filled: Filled) -> Filled:
    """Make the estimate for all the zones the sum of those for each, and move its range with it."""
    total = filled.areas[:, EACH_ZONE].sum(axis=REGION)
    shift = total[:, INFESTED] - filled.infested[:, ALL_ZONES]
    areas = filled.areas.copy()
    low = filled.low.copy()
    high = filled.high.copy()
    areas[:, ALL_ZONES] = total
    low[:, ALL_ZONES] = np.maximum(low[:, ALL_ZONES] + shift, filled.seen[:, ALL_ZONES, INFESTED])
    high[:, ALL_ZONES] += shift
    return filled._replace(areas=areas, low=low, high=high)


def _shown(maps: Sequence[DatedMap], regions: Regions, seen: np.ndarray, progress: Progress) -> np.ndarray:
    """What was `seen`, with the dates whose pixels are of another size added up again on their own grids."""
    dates_on: dict[Grid, list[int]] = {}
    for date, each in enumerate(maps):
        grid = common_grid([each])
        if not math.isclose(middle_pixel_area(grid), middle_pixel_area(regions.grid), rel_tol=0.05):
            dates_on.setdefault(grid, []).append(date)
    shown = seen.copy() if dates_on else seen
    for grid, part in progress.steps(list(dates_on)):
        dates = np.array(dates_on[grid])
        with DateReader([maps[date] for date in dates], grid) as reader:
            for batch in tally(reader, Regions.of(grid, regions.zones, regions.names[EACH_ZONE]), part):
                shown[np.ix_(dates, batch.regions)] = batch.histories[..., SEEN].sum(axis=GROUP)
    return shown


def _require_common_ground(whole_map: np.ndarray) -> None:
    seen = whole_map[..., SEEN]
    n_dates = np.count_nonzero(seen.any(axis=(REGION, *GROUP, NOW)))
    if not n_dates:
        raise OrfError("The maps show no ground: they are cloud, Unknown or no-data everywhere.")
    also_seen_before = seen[:, :, SEEN]
    if n_dates > 1 and not also_seen_before.any():
        raise OrfError(
            "No ground is seen on two dates: the maps do not overlap, or cloud hides the part where they do."
        )
