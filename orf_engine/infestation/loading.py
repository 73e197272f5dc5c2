"""From files to the dates of a series."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack

from ..errors import OrfError
from ..files.outputs import Outputs
from ..options.fields import PathLike, source_name
from ..raster.maps.class_raster import ClassRaster, area_unit
from ..raster.maps.cover_raster import open_map
from ..runtime.dates import as_day
from ..runtime.progress import Progress
from .dates import map_dates
from .maps import DatedMap, StateMap, UnusableMapError
from .roles import Legend, Roles

MAX_MAPS = 2000


def check_count(maps: int) -> None:
    """Raise OrfError unless a series can have so many maps."""
    if not maps:
        raise OrfError("Give at least one class map.")
    if maps > MAX_MAPS:
        raise OrfError(
            f"A series may have {MAX_MAPS:,} maps, and this would have {maps:,}. Follow fewer years or dates at a time."
        )


def _most_open() -> int:
    """How many maps may stay open: half of the files that the system allows a program, which can be as few as 256."""
    allowed = os.sysconf("SC_OPEN_MAX") if hasattr(os, "sysconf") else 0
    return allowed // 2 if allowed > 0 else MAX_MAPS


class MapFiles(ExitStack):
    """Open maps. If `left_out` is a list, one that cannot be used is added to it with the reason; the rest go on."""

    def __init__(self, left_out: list[tuple[str, str]] | None = None) -> None:
        super().__init__()
        self.rasters: list[ClassRaster] = []
        self._left_out = left_out

    def open(self, paths: Sequence[PathLike], outputs: Outputs, progress: Progress) -> None:
        """Open the maps, and find all their classes."""
        check_count(len(paths))
        for path, part in progress.steps(paths):
            try:
                raster = self.enter_context(open_map(path))
                raster.census(part, may_be_empty=True)
            except OrfError as error:
                if self._left_out is None:
                    raise
                self._left_out.append((source_name(path), str(error)))
            else:
                raster.protect(outputs)
                self.rasters.append(raster)
                if len(self.rasters) > _most_open():
                    raster.close()

    def series(
        self, given_dates: Sequence[str], recorded_dates: Mapping[str, str], roles_of: Callable[[list[Legend]], Roles]
    ) -> tuple[list[DatedMap], bool, Roles]:
        """The dates from the earliest to the latest, whether they really are dates, and the roles of their classes."""
        while self.rasters:
            try:
                _require_one_unit(self.rasters)
                dates = map_dates(self.rasters, given_dates, self._left_out is not None, recorded_dates)
                roles = roles_of([Legend(raster.name, raster.classes) for raster in self.rasters])
                return _dated_maps(self.rasters, dates, roles), dates is not None, roles
            except UnusableMapError as error:
                if self._left_out is None:
                    raise
                self._left_out.append((self.rasters.pop(error.place).name, str(error)))
        raise OrfError("None of the maps can be used. " + " ".join(why for _, why in (self._left_out or [])[:3]))


def _require_one_unit(rasters: list[ClassRaster]) -> None:
    units = [area_unit(raster.grid) for raster in rasters]
    if len(set(units)) > 1:
        place = units.index("pixels")
        problem = "has no georeferencing, or only control points, so it cannot be compared with the other maps"
        raise UnusableMapError(place, f"{rasters[place].name} {problem}.")


def _dated_maps(rasters: list[ClassRaster], dates: list[str] | None, roles: Roles) -> list[DatedMap]:
    tiles = [StateMap(raster, roles.states(raster.classes)) for raster in rasters]
    if dates is None:
        return [DatedMap(tile.raster.name, [tile]) for tile in tiles]
    date_of = dict(zip(tiles, dates, strict=True))
    tiles.sort(key=lambda tile: tile.raster.name)
    days = sorted(set(dates), key=as_day)
    return [DatedMap(day, [tile for tile in tiles if date_of[tile] == day]) for day in days]
