"""The area in each state, by zone and by date."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from rasterio.windows import Window

from ..geo.alignment import aligned
from ..geo.grid import strips
from ..geo.overlay import Overlay
from ..options.layer import Features
from ..raster.class_raster import ClassRaster, pixel_areas
from ..runtime.progress import Progress
from .states import CHANGE_OF, CHANGES, UNSEEN

_STATES = UNSEEN + 1


@dataclass(frozen=True, eq=False)
class StateMap:
    """A class map, and the state that each of its classes stands for."""

    raster: ClassRaster
    states: np.ndarray

    def read(self, window: Window, source: Any = None) -> np.ndarray:
        """The state of each pixel. `source` is a view of the map on another grid."""
        return np.append(self.states, np.uint8(UNSEEN))[self.raster.read(window, source)]


@dataclass(frozen=True, eq=False)
class Tally:
    """Areas of the pixels that are known on every date; the rest are UNSEEN. Zone 0 is the whole map."""

    areas: np.ndarray  # dates x zones x states
    transitions: np.ndarray  # zones x state on the first date x state on the last, without UNSEEN


def tally(maps: Sequence[StateMap], zones: Features | None, progress: Progress, change: Any = None) -> Tally:
    """Add up maps on the grid of the last. `change`, if given, is a class map of CHANGES to write."""
    grid = maps[-1].raster.grid
    overlay = None if zones is None else Overlay.of(zones, grid, keep_small=False)
    n_zones = 1 + len(zones or ())
    # Each date is counted together with the last, which gives the transitions too.
    pairs = np.zeros((len(maps), n_zones * _STATES**2))
    with ExitStack() as stack:
        views = [stack.enter_context(aligned(each.raster.dataset, grid)) for each in maps]
        for window, _ in progress.steps(strips(grid)):
            states = np.array([each.read(window, view).ravel() for each, view in zip(maps, views, strict=True)])
            np.copyto(states, UNSEEN, where=(states == UNSEEN).any(axis=0))
            cells, areas = states * _STATES + states[-1], pixel_areas(grid, window).ravel()
            whole_map: tuple[Any, Any] = (slice(None), -1)
            for places, zone in chain([whole_map], overlay.pixels(window) if overlay else ()):
                progress.check()
                for sums, own in zip(pairs, cells, strict=True):
                    found = np.bincount(own[places] + (zone + 1) * _STATES**2, areas[places])
                    sums[: len(found)] += found
            if change is not None:
                codes = np.pad(np.array(CHANGES.codes)[CHANGE_OF], (0, 1), constant_values=change.nodata)
                change.write(codes.astype(np.uint8).ravel()[cells[0]].reshape(-1, grid.width), 1, window=window)
    by_state = pairs.reshape(len(maps), n_zones, _STATES, _STATES)
    return Tally(by_state.sum(axis=3), by_state[0, :, :UNSEEN, :UNSEEN])


def change_areas(transitions: np.ndarray) -> np.ndarray:
    """Transitions (... x states x states) as the area of each kind of change (... x CHANGES)."""
    return np.tensordot(transitions, np.eye(len(CHANGES))[CHANGE_OF], 2)
