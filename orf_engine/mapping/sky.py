"""The cloud and shadow of one image, added up as its windows are classified."""

from __future__ import annotations

import numpy as np
from rasterio.windows import Window

from ..geo.grid import Grid
from ..model.surfaces import CLOUD, SHADOW
from ..raster.maps.class_raster import Census

#: Unless a mask marks some too, less cloud than this share of an image is more likely a few roofs.
_LEAST_CLOUD = 0.005
#: Shadow is believed only in an image with cloud, and up to this many times the cloud's area.
_MOST_SHADOW = 10


class Sky:
    """What hides the ground: the area that masks mark, and what they missed."""

    def __init__(self, grid: Grid, masked_area: float) -> None:
        self._grid = grid
        self._masked_area = masked_area
        self._areas = np.zeros(SHADOW + 1)
        self._cloud_pixels = 0
        #: How many pixels have data.
        self.pixels = 0

    def add(self, window: Window, skies: np.ndarray, has_data: np.ndarray) -> None:
        """Take in the sky over each pixel of a window."""
        self.pixels += int(np.count_nonzero(has_data))
        if skies.any():
            census = Census.of(np.ascontiguousarray(skies), len(self._areas), self._grid, window)
            self._areas += census.areas
            self._cloud_pixels += int(census.pixels[CLOUD])

    def doubt(self) -> None:
        """Take what looked like cloud for pale ground, unless a mask marks some too."""
        if not self._masked_area:
            self._cloud_pixels = 0

    @property
    def hiding(self) -> tuple[int, ...]:
        """The skies under which the ground is not seen. Without cloud, what looks like shadow is a darker mat."""
        if not self._masked_area and self._cloud_pixels <= _LEAST_CLOUD * self.pixels:
            return ()
        has_shadow = self._areas[SHADOW] < _MOST_SHADOW * (self._areas[CLOUD] + self._masked_area)
        return (CLOUD, SHADOW) if has_shadow else (CLOUD,)

    @property
    def cloud_pixels(self) -> int:
        """How many novel pixels are taken for cloud, and so are not Unknown."""
        return self._cloud_pixels if self.hiding else 0

    @property
    def not_seen(self) -> float:
        """The area under masks and under those skies."""
        return self._masked_area + float(self._areas[list(self.hiding)].sum())
