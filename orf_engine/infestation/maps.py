"""The maps of a series: those of each date as one, and all of them on one grid."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
from affine import Affine
from rasterio import warp
from rasterio.windows import Window

from ..errors import OrfError
from ..geo.alignment import is_bare
from ..geo.grid import Grid
from ..raster.maps.class_raster import ClassRaster, pixel_areas
from ..raster.maps.cover_raster import CoverRaster, leading
from .false_change import state_matrix
from .states import INFESTED, N_SEEN, OUTSIDE, SEEN, UNKNOWN, UNSEEN, shows_more

#: The common grid may have this many times the pixels of the largest date before a coarser one is preferred.
_MAX_GROWTH = 4
_MAX_PIXELS = 2**32


class UnusableMapError(OrfError):
    """One map does not fit the others. `place` is its index among them."""

    def __init__(self, place: int, message: str) -> None:
        super().__init__(message)
        self.place = place


@dataclass(frozen=True, eq=False)
class StateMap:
    """A class map or a raster of cover fractions, and the state that each of its classes stands for."""

    raster: ClassRaster
    states: np.ndarray

    def read(self, window: Window, view: Any) -> np.ndarray:
        """The state of each pixel of a view of the map; for fractions, the state that covers most."""
        if isinstance(self.raster, CoverRaster):
            return self.read_cover(window, view)[0]
        return np.append(self.states, np.uint8(OUTSIDE)).take(self.raster.read(window, view))

    def read_cover(self, window: Window, view: Any) -> tuple[np.ndarray, np.ndarray]:
        """The state of each pixel, and the fraction of each seen state. Those of a seen pixel add up to one."""
        if not isinstance(self.raster, CoverRaster):
            states = self.read(window, view)
            return states, states == np.arange(N_SEEN)[:, None, None]
        cover = np.zeros((OUTSIDE, window.height, window.width), np.float32)
        for state, fractions in zip(self.states, self.raster.fractions(window, view), strict=True):
            cover[state] += fractions
        visible = cover[SEEN].sum(axis=0)
        states = leading(cover[SEEN])
        states[visible <= cover[UNKNOWN]] = UNKNOWN
        states[(visible <= cover[UNSEEN]) & (cover[UNKNOWN] <= cover[UNSEEN])] = UNSEEN
        states[np.isnan(cover.sum(axis=0))] = OUTSIDE
        return states, cover[SEEN] / visible.clip(1e-6)

    @property
    def rival(self) -> np.ndarray | None:
        """The share of each seen state that the map's rival, if it has one, moves into or out of the weed."""
        if (found := self.raster.rival) is None:
            return None
        own = dict(zip(self.raster.classes.names, self.states, strict=True))
        shares = state_matrix(found.shares, np.array([own.get(name, UNSEEN) for name in found.class_names]))
        shares += 1e-9 * np.eye(N_SEEN)  # A state that the map lacks stays as it is.
        disputed = shares[:, INFESTED] / shares.sum(axis=1)
        disputed[INFESTED] = 1 - disputed[INFESTED]
        return disputed


@dataclass(frozen=True, eq=False)
class DatedMap:
    """The map of one date. Where its tiles overlap, the first that sees the ground counts."""

    date: str  # or the map's name, if the maps have no dates
    tiles: list[StateMap]

    @property
    def name(self) -> str:
        """The names of the files."""
        return ", ".join(raster.name for raster in self.rasters)

    @property
    def rasters(self) -> list[ClassRaster]:
        """The file of each tile."""
        return [tile.raster for tile in self.tiles]

    @property
    def is_cover(self) -> bool:
        """Whether any tile holds cover fractions."""
        return any(isinstance(raster, CoverRaster) for raster in self.rasters)

    @property
    def clouded(self) -> float:
        """The least area that cloud masks hid, as the tiles record it."""
        return max(raster.origin.not_seen if raster.origin else 0 for raster in self.rasters)

    @property
    def rivals(self) -> list[np.ndarray]:
        """The `StateMap.rival` of each tile that has one."""
        return [rival for tile in self.tiles if (rival := tile.rival) is not None]

    @property
    def models(self) -> list[str]:
        """The trained models behind the tiles, where that is recorded."""
        origins = filter(None, (raster.origin for raster in self.rasters))
        return list(dict.fromkeys(origin.training_id or origin.model_id for origin in origins))

    @property
    def sensor(self) -> str:
        """The sensors that the tiles record, or nothing."""
        return " + ".join(sorted({raster.sensor for raster in self.rasters} - {""}))


def middle_pixel_area(grid: Grid) -> float:
    """The area of a typical pixel."""
    return pixel_areas(grid, Window(grid.width // 2, grid.height // 2, 1, 1)).item()


def common_grid(maps: Sequence[DatedMap]) -> Grid:
    """The latest map's grid, extended over all the maps; or a coarser map's, if that would be needlessly large."""
    grids = list(dict.fromkeys(raster.grid for each in reversed(maps) for raster in each.rasters))
    if len(grids) == 1 or any(is_bare(grid) or grid.control for grid in grids):
        return grids[0]
    largest = max(sum(raster.grid.width * raster.grid.height for raster in each.rasters) for each in maps)
    by_size = {round(math.log(middle_pixel_area(grid)), 1): grid for grid in reversed(grids)}
    options = [_extended(grid, grids) for grid in (grids[0], *(by_size[size] for size in sorted(by_size)))]
    enough = max(_MAX_GROWTH * largest, 1.1 * min(grid.width * grid.height for grid in options))
    grid = next(grid for grid in options if grid.width * grid.height <= enough)
    if grid.width * grid.height > _MAX_PIXELS:
        raise OrfError("The maps lie too far apart to be of one site. Check their coordinate systems.")
    return grid


def _extended(base: Grid, grids: Sequence[Grid]) -> Grid:
    """A grid with the pixels of `base` that covers them all."""
    places = []
    steps = list(product(np.linspace(0, 1, 5).tolist(), repeat=2))
    for grid in grids:
        x, y = zip(*(grid.transform * (along * grid.width, down * grid.height) for along, down in steps), strict=True)
        if grid.crs and base.crs and grid.crs != base.crs:
            x, y = warp.transform(grid.crs, base.crs, x, y)
        places += [~base.transform * place for place in zip(x, y, strict=True)]
    corners = np.nan_to_num(places, posinf=_MAX_PIXELS, neginf=-_MAX_PIXELS).round()
    left, top = corners.min(axis=0).astype(int).tolist()
    right, bottom = corners.max(axis=0).astype(int).tolist()
    return replace(
        base, width=right - left, height=bottom - top, transform=base.transform * Affine.translation(left, top)
    )


class DateReader(ExitStack):
    """Dates open for reading on one grid."""

    def __init__(self, maps: Sequence[DatedMap], grid: Grid) -> None:
        super().__init__()
        self.maps = maps
        self.grid = grid
        with ExitStack() as opened:
            rasters = (raster for each in maps for raster in each.rasters if raster.is_open)
            self._views = {raster: opened.enter_context(raster.on(grid)) for raster in rasters}
            self.push(opened.pop_all())

    def tiles(self, date: int) -> Iterator[tuple[StateMap, Any]]:
        """The tiles of one date, each with its view on the grid. A view lasts until the next tile is taken."""
        for tile in self.maps[date].tiles:
            if tile.raster in self._views:
                yield tile, self._views[tile.raster]
            else:
                with tile.raster.on(self.grid) as view:
                    yield tile, view

    def read(self, window: Window) -> np.ndarray:
        """The states in a window, dates x rows x columns."""
        states = np.empty((len(self.maps), window.height, window.width), np.uint8)
        for date, mosaic in enumerate(states):
            mosaic[:] = self.read_date(date, window)
        return states

    def read_date(self, date: int, window: Window) -> np.ndarray:
        """The states of one date."""
        mosaic, *others = (tile.read(window, view) for tile, view in self.tiles(date))
        for states in others:
            np.copyto(mosaic, states, where=shows_more(states, mosaic))
        return mosaic

    def read_cover(self, window: Window) -> tuple[np.ndarray, np.ndarray]:
        """The states as `read` gives them, and the fraction of each seen state, dates x states x rows x columns."""
        states = np.full((len(self.maps), window.height, window.width), OUTSIDE, np.uint8)
        cover = np.zeros((len(self.maps), N_SEEN, window.height, window.width), np.float32)
        for date, mosaic in enumerate(states):
            for tile, view in self.tiles(date):
                found, fractions = tile.read_cover(window, view)
                better = shows_more(found, mosaic)
                np.copyto(mosaic, found, where=better)
                np.copyto(cover[date], fractions, where=better)
        return states, cover
