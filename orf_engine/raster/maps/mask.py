"""The part of an image that is to be classified."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from rasterio.windows import Window

from ...errors import OrfError
from ...files.vectors import read_features
from ...geo.alignment import aligned, reproject
from ...geo.features import Features
from ...geo.grid import Grid
from ...geo.rasterize import burn, footprints
from ...options.class_mask import ClassMask, MaskSource
from ...options.fields import PathLike, VectorSource, source_name
from ...runtime.progress import SILENT
from ...runtime.wording import listed
from ...spectra.classes import is_obscured, is_unknown
from ..formats.dataset import is_raster, open_raster
from .class_raster import ClassRaster


class Mask:
    """Polygons, some classes of a map, or a raster that is 0 or no-data outside the area, on an image's grid."""

    def __init__(self, source: MaskSource, grid: Grid, date: str | None = None) -> None:
        """The image's `date` chooses among class maps."""
        self.name = source_name(source)
        #: Tells apart the masks that one source gives to the images of several dates.
        self.key = ""
        self._grid = grid
        self._source: VectorSource | _MapClasses
        if isinstance(source, ClassMask):
            self._source = _MapClasses(source, grid, date)
            self.key = str(self._source.path)
            self.name = f"{listed(self._source.names)} in {source_name(self._source.path)}"
        elif isinstance(source, Features) or not is_raster(source):
            features = read_features(source)
            if not any(geometry and "Polygon" in geometry["type"] for geometry in features.geometries):
                raise OrfError(f"The mask {features.name} has no polygons.")
            self._source = reproject(features, grid.crs)
        else:
            self._source = source

    @property
    def is_of_classes(self) -> bool:
        """Whether it is some classes of a map."""
        return isinstance(self._source, _MapClasses)

    @property
    def extent(self) -> Window:
        """A window that holds the area. For a raster, it is the whole image."""
        if not isinstance(self._source, Features):
            return self._grid.whole
        runs = footprints(self._source, self._grid, True)
        return runs.bounds(self._grid.width) if len(runs.start) else self._grid.whole

    def inside(self, window: Window) -> np.ndarray:
        """Mark the pixels of the window that lie in the area."""
        if isinstance(self._source, Features):
            return burn(self._source, self._grid, window) >= 0
        if isinstance(self._source, _MapClasses):
            return self._source.inside(window)
        with open_raster(self._source) as dataset, aligned(dataset, self._grid) as raster:
            return np.nan_to_num(raster.read(1, window=window, masked=True).filled(0)) != 0

    def shows_other_class(self, window: Window) -> np.ndarray:
        """Mark the pixels of the window that are left out because a class map saw something else there."""
        if isinstance(self._source, _MapClasses):
            return self._source.shows_other_class(window)
        return np.zeros((window.height, window.width), bool)


class _MapClasses:
    """Some classes of one class map, on an image's grid."""

    def __init__(self, source: ClassMask, grid: Grid, date: str | None) -> None:
        self.path = _map_of(source, grid, date)
        self._grid = grid
        self._area: Mask | None = None if source.area is None else Mask(source.area, grid)
        with ClassRaster(self.path) as raster:
            if not raster.classes:  # Without a legend, its codes are known only once it has been read.
                raster.census(SILENT)
            self.names: list[str] = [raster.classes.names[raster.classes.index(name)] for name in source.classes]

    def inside(self, window: Window) -> np.ndarray:
        inside = self._has_class(window, lambda name: name in self.names)
        if self._area:
            inside &= self._area.inside(window)
        return inside

    def shows_other_class(self, window: Window) -> np.ndarray:
        return self._has_class(window, lambda name: not (name in self.names or is_unknown(name) or is_obscured(name)))

    def _has_class(self, window: Window, is_wanted: Callable[[str], bool]) -> np.ndarray:
        with ClassRaster(self.path) as raster, raster.on(self._grid) as view:
            index = raster.read(window, view)
            return np.isin(index, np.flatnonzero([is_wanted(name) for name in raster.classes.names]))


def _map_of(source: ClassMask, grid: Grid, date: str | None) -> PathLike:
    """The only map, or else that of the date. Of the tiles of one date, it is the one on the image's grid."""
    if len(source.maps) == 1:
        return source.maps[0]
    for path in source.maps:
        if path not in source.views:
            with ClassRaster(path) as raster:
                source.views[path] = raster.date, raster.grid.digest()
    grids = {path: source.views[path][1] for path in source.maps if date and source.views[path][0] == date}
    fitting = [path for path, digest in grids.items() if len(grids) == 1 or digest == grid.digest()]
    if len(fitting) != 1:
        count = "Several of the class maps that limit it are" if grids else "None of the class maps that limit it is"
        raise OrfError(f"{count} of its date ({date or 'which is not known'}). Give one map for each date.")
    return fitting[0]
