"""The area of each region in each state on each date, split by what its pixels were before and after."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from rasterio.windows import Window

from ..raster.maps.class_raster import pixel_areas
from ..raster.maps.writing import TILE
from ..runtime.compiled import kernel
from ..runtime.progress import Progress
from .axes import HISTORIES, NEVER
from .cover_tally import add_up_cover
from .maps import DateReader
from .regions import FIRST_ZONE, WHOLE_MAP, Regions, runs_in
from .states import N_SEEN, OUTSIDE, UNSEEN

#: The size of a window of all the dates, and of the sums of a batch of regions. It keeps memory apart from both counts.
BUDGET_BYTES = 2**23
#: Beyond this size, a window no longer holds whole tiles, which are then decoded more than once.
_MOST_BYTES = 2**26
#: With more dates than these, a batch of regions outgrows the budget. Smaller ones would read every map too often.
_DATES_IN_BUDGET = 500
#: A watcher is shown each window of states, dates x rows x columns.
Watcher = Callable[[Window, np.ndarray], None]


class Batch(NamedTuple):
    """Regions that were added up together."""

    regions: np.ndarray  # their numbers
    histories: np.ndarray  # their areas, dates x regions x HISTORIES


def tally(reader: DateReader, regions: Regions, progress: Progress, watch: Watcher | None = None) -> Iterator[Batch]:
    """Add up the maps, a batch of regions at a time.

    The first batch starts with the whole map and all the zones. `watch` has seen every window by then.
    """
    grid = regions.grid
    n_dates = len(reader.maps)
    is_cover = any(each.is_cover for each in reader.maps)
    pixel_bytes = n_dates * (2 + 4 * N_SEEN if is_cover else 1)
    for batch, part in progress.steps(_batches(regions, n_dates)):
        place = np.full(len(regions), -1)
        place[batch] = np.arange(len(batch))
        runs = regions.runs.take(place[regions.runs.feature] >= 0)
        runs = runs._replace(feature=place[runs.feature])
        sums = np.zeros((n_dates, len(batch), np.prod(HISTORIES)))
        for window, _ in part.steps(windows(runs.bounds(grid.width), pixel_bytes) if len(runs.start) else []):
            inside = runs_in(runs, window, grid.width)
            if not len(inside.start):
                continue
            states, cover = reader.read_cover(window) if is_cover else (reader.read(window), None)
            if watch and WHOLE_MAP in batch:
                watch(window, states)
            histories = _histories(states.reshape(n_dates, -1))
            areas = pixel_areas(grid, window).flatten()
            if cover is None:
                _add_up(histories, areas, inside.start, inside.stop, inside.feature, sums)
            else:
                add_up_cover(histories, cover.reshape(n_dates, N_SEEN, -1), areas, inside, sums)
        yield Batch(batch, sums.reshape(n_dates, len(batch), *HISTORIES))


def windows(area: Window, pixel_bytes: int) -> list[Window]:
    """Windows that cover an area, follow the tiles of a GeoTIFF, and hold all the dates within the budget."""
    step = TILE * min(max(BUDGET_BYTES // (pixel_bytes * TILE**2), 1), 16)
    height = TILE >> (pixel_bytes * TILE**2 // _MOST_BYTES).bit_length()
    (top, bottom), (left, right) = area.toranges()
    return [
        Window(column, row, step, height).intersection(area)
        for row in range(top - top % height, bottom, height)
        for column in range(left - left % step, right, step)
    ]


def _batches(regions: Regions, n_dates: int) -> list[np.ndarray]:
    """Zones go together with those near them, so that a batch reads little of the maps."""
    present, first = np.unique(regions.runs.feature, return_index=True)
    rows, columns = np.zeros((2, len(regions)), int)
    rows[present], columns[present] = np.divmod(regions.runs.start[first], regions.grid.width)
    order = np.lexsort((columns, rows // TILE, np.minimum(np.arange(len(regions)), FIRST_ZONE)))
    size = max(2 * BUDGET_BYTES // (8 * min(n_dates, _DATES_IN_BUDGET) * int(np.prod(HISTORIES))), FIRST_ZONE)
    return np.split(order, range(size, len(order), size))


@kernel
def _histories(states: np.ndarray) -> np.ndarray:
    """The flat index of HISTORIES for each of dates x pixels. No-data that another date covers is UNSEEN."""
    n_dates, n_pixels = states.shape
    nearest = np.full(n_pixels, NEVER, np.uint8)
    best = np.full(n_pixels, OUTSIDE, np.uint8)
    histories = np.empty_like(states)  # The pass backwards leaves the state after here.
    for date in range(n_dates - 1, -1, -1):
        for pixel in range(n_pixels):
            state = states[date, pixel]
            histories[date, pixel] = nearest[pixel]
            nearest[pixel] = state if state < N_SEEN else nearest[pixel]
            best[pixel] = min(best[pixel], state)
    nearest[:] = NEVER
    for date in range(n_dates):
        for pixel in range(n_pixels):
            state = states[date, pixel]
            state = UNSEEN if state == OUTSIDE and best[pixel] < OUTSIDE else state
            histories[date, pixel] = (nearest[pixel] * (NEVER + 1) + histories[date, pixel]) * (OUTSIDE + 1) + state
            nearest[pixel] = state if state < N_SEEN else nearest[pixel]
    return histories


@kernel
def _add_up(
    histories: np.ndarray, areas: np.ndarray, start: np.ndarray, stop: np.ndarray, region: np.ndarray, sums: np.ndarray
) -> None:
    """Add runs of pixels to `sums`, dates x regions x flat histories."""
    for date in range(len(histories)):
        for run in range(len(start)):
            row = sums[date, region[run]]
            along = histories[date, start[run] : stop[run]]
            sizes = areas[start[run] : stop[run]]
            history = along[0]
            total = 0.0  # Neighbours mostly share a history, so their sum stays in a register.
            for pixel in range(len(along)):
                if along[pixel] != history:
                    row[history] += total
                    history = along[pixel]
                    total = 0.0
                total += sizes[pixel]
            row[history] += total
