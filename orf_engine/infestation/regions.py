"""The ground that figures are given for: the whole map, and then the zones together and each zone."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from rasterio.windows import Window

from ..geo.alignment import reproject, vertices
from ..geo.features import Features
from ..geo.grid import Grid
from ..geo.overlay import Overlay, placement, transformed
from ..geo.rasterize import Runs
from .maps import middle_pixel_area
from .zones import polygons

#: The numbers of the regions. Without zones, there is only the first. ALL_ZONES counts any overlap once.
WHOLE_MAP, ALL_ZONES, FIRST_ZONE = range(3)
EACH_ZONE = slice(FIRST_ZONE, None)
WHOLE_MAP_NAME = "Whole map"


@dataclass(frozen=True, eq=False)
class Regions:
    """The regions of a series, as runs of pixels on its grid."""

    grid: Grid
    names: list[str]
    runs: Runs  # in order of their first pixels; `feature` is the region
    beyond: np.ndarray  # the area of each region that lies off the grid
    zones: Features | None  # in the grid's CRS

    @classmethod
    def of(cls, grid: Grid, zones: Features | None, names: list[str]) -> Regions:
        """The regions for these zones, if there are any."""
        starts = np.arange(grid.height) * grid.width
        whole = Runs(starts, starts + grid.width, np.full_like(starts, WHOLE_MAP))
        if zones is None:
            return cls(grid, [WHOLE_MAP_NAME], whole, np.zeros(1), None)
        zones = reproject(zones, grid.crs)
        each = Overlay.of(zones, grid, keep_small=False).runs
        together = _union(each)
        together = together._replace(feature=np.full_like(together.feature, ALL_ZONES))
        parts = whole, together, each._replace(feature=each.feature + FIRST_ZONE)
        runs = Overlay(Runs(*map(np.concatenate, zip(*parts, strict=True))), grid).runs
        beyond = _beyond(zones, grid, np.bincount(each.feature, each.stop - each.start, len(zones)))
        return cls(grid, [WHOLE_MAP_NAME, "All zones", *names], runs, np.array([0, beyond.sum(), *beyond]), zones)

    def __len__(self) -> int:
        return len(self.names)

    @property
    def site(self) -> int:
        """The region that the headline is about."""
        return WHOLE_MAP if self.zones is None else ALL_ZONES

    @property
    def each_zone(self) -> np.ndarray:
        """The numbers of the regions that are single zones."""
        return np.arange(FIRST_ZONE, len(self))

    @property
    def site_runs(self) -> Runs:
        """The runs of the site."""
        return self.runs.take(self.runs.feature == self.site)

    @property
    def overlap(self) -> bool:
        """Whether any pixel lies in two zones."""
        pixels = np.bincount(self.runs.feature, self.runs.stop - self.runs.start)
        return bool(pixels[EACH_ZONE].sum() > pixels[self.site])

    @property
    def add_up(self) -> bool:
        """Whether there are zones, and their figures add up to that of all the zones."""
        return self.zones is not None and not self.overlap

    def touching(self, chosen: np.ndarray) -> np.ndarray:
        """For each region, the share of its pixels that lie in the chosen ones (a mask)."""
        cover = _union(self.runs.take(chosen[self.runs.feature]))
        before = np.concatenate(([0], np.cumsum(cover.stop - cover.start)))

        def covered_up_to(pixel: np.ndarray) -> np.ndarray:
            begun = np.searchsorted(cover.start, pixel)
            return before[begun] - (np.concatenate(([0], cover.stop))[begun] - pixel).clip(0)

        start, stop, region = self.runs
        shared = np.bincount(region, covered_up_to(stop) - covered_up_to(start), len(self))
        return shared / np.bincount(region, stop - start, len(self)).clip(1)


def runs_in(runs: Runs, window: Window, width: int) -> Runs:
    """The parts of runs that lie in a window, with their pixels numbered within it."""
    limits = np.searchsorted(runs.start, np.array([window.row_off, window.row_off + window.height]) * width)
    start, stop, feature = (column[slice(*limits)] for column in runs)
    rows = start // width
    first, last = ((end - rows * width - window.col_off).clip(0, window.width) for end in (start, stop))
    offset = (rows - window.row_off) * window.width
    return Runs(first + offset, last + offset, feature).take(last > first)


def mask_of(runs: Runs, window: Window, width: int) -> np.ndarray:
    """Whether one of the runs, which must not overlap, is over each pixel of a window."""
    inside = runs_in(runs, window, width)
    edges = np.zeros(window.height * window.width + 1, np.int8)
    edges[inside.start] = 1
    edges[inside.stop] -= 1
    return edges[:-1].cumsum(dtype=np.int8).view(bool).reshape(window.height, window.width)


def _union(runs: Runs) -> Runs:
    """Runs in order of their first pixels, cut so that none overlaps another, as those of one feature."""
    start = np.maximum(runs.start, np.maximum.accumulate(np.concatenate(([0], runs.stop)))[:-1])
    return Runs(start, runs.stop, np.zeros_like(start)).take(runs.stop > start)


def _beyond(zones: Features, grid: Grid, pixels: np.ndarray) -> np.ndarray:
    """The area of each zone that is off the grid: that of its outline, less its `pixels` on the grid."""
    to_pixels = ~placement(grid)
    beyond = np.zeros(len(zones))
    for number, geometry in enumerate(zones.geometries):
        outlined = 0.0
        leaves = False
        for polygon in polygons(geometry):
            for place, ring in enumerate(polygon):
                corners = transformed(vertices(ring), to_pixels)
                leaves |= bool(((corners < -0.5) | (corners > (grid.width + 0.5, grid.height + 0.5))).any())
                x, y = corners.T
                outlined += abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / (-2 if place else 2)
        if leaves and np.isfinite(outlined):
            beyond[number] = max(outlined - pixels[number], 0)
    return beyond * middle_pixel_area(grid)
