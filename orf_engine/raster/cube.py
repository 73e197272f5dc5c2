"""An image as the jobs see it: its usable bands and pixels, in windows of bounded size."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
from rasterio.windows import Window

from ..errors import OrfError
from ..options.fields import PathLike, VectorSource
from ..options.inputs import AUTOMATIC, ImageOptions
from ..readers.sensors import read_sensor
from ..runtime.dates import find_date, is_day
from ..runtime.progress import SILENT, Progress
from ..spectra.core import Spectra
from .block import Block
from .class_raster import pixel_areas
from .clouds import cloud_masks
from .dataset import open_raster, small_cache  # noqa: F401
from .mask import Mask
from .opening import open_image
from .pixel_sample import sample_pixels
from .presets import sensor_by_names
from .raster_file import check_axes
from .reader import WINDOW_BYTES, ImageSpec, Reader
from .source import ImageSource, Shape
from .unpacked import is_small

_WINDOW_PIXELS = 1 << 17
#: A band is taken as empty if it is missing from this share of the pixels that have any data.
_EMPTY_BAND_SHARE = 0.98


class Cube(Reader):
    """An image's usable bands: those not marked bad, not alpha, and not no-data everywhere.

    Pixels under a cloud mask, or outside `mask` (polygons, or a raster that is 0 or no-data outside) read as no-data.
    """

    def __init__(
        self,
        path: PathLike | ImageSource,
        options: ImageOptions | None = None,
        mask: VectorSource | None = None,
        progress: Progress = SILENT,
    ) -> None:
        options = options or ImageOptions()
        source = path if isinstance(path, ImageSource) else open_image(path)
        name = source.name if isinstance(path, ImageSource) else os.fspath(path)
        if options.wavelengths:
            bands = read_sensor(Path(options.wavelengths), source.declared.good)
            bands = replace(bands, scaled=source.declared.bands.scaled)
            source = replace(source, declared=source.declared._replace(bands=bands))
        super().__init__(ImageSpec(name, _preset(source, options), options.provider_mask), source, progress)
        check_axes(self.source)
        self.date, self.sensor = self.declared.date, self.source.sensor
        if self.spec.preset:
            bands = self.declared.bands.take(self.declared.good)
            pairs = ", ".join(f"{band} {bands.label(index)}" for index, band in enumerate(bands.names))
            progress.info(f"{self.name} is read as {self.sensor}: {pairs}.")
        named = find_date(self.name)
        day = self.date or (named if named and is_day(named) else None)
        self._clouds = cloud_masks(options, self.grid, day, self.name, progress)
        self._mask = None if mask is None else Mask(mask, self.grid)
        try:
            self._find_data(progress)
        finally:
            self.close()  # which also empties GDAL's cache of the blocks that were sampled
        if dropped := len(self.declared.good) - len(self.indexes):
            progress.info(f"{self.name}: {dropped} of {len(self.declared.good)} bands are empty or marked as bad.")

    def _find_data(self, progress: Progress) -> None:
        self._keep(np.flatnonzero(self.declared.good))
        values = self._draw(progress)
        if not len(values):
            where = "" if self._mask is None else f" inside the mask ({self._mask.name})"
            if self.has_cloud_mask and any(self.clouded(window).any() for window in self.windows()):
                raise OrfError(f"Nothing{where} can be seen in {self.name}: it is all masked as cloud, shadow or snow.")
            advice = " Check that it shows that ground, and that both have the right coordinate system." * bool(where)
            raise OrfError(f"{self.name} has no pixels with data{where}.{advice}")
        filled = np.isnan(values).mean(axis=0) < _EMPTY_BAND_SHARE
        if self.source.zero_is_fill or self.bands.wavelengths is not None:  # Water vapour is often set to 0.
            filled &= (values != self.declared.offset[self.indexes - 1].astype(np.float32)).any(axis=0)
        self._keep(self.indexes[filled] - 1)
        self._sampled = values[:, filled]

    def _draw(self, progress: Progress, whole: bool = False) -> np.ndarray:
        with small_cache():
            return sample_pixels(self.block, self.grid, len(self.bands), self.windows(), progress, whole)

    def _keep(self, bands: np.ndarray) -> None:
        if not len(bands):
            raise OrfError(f"Every band of {self.name} is empty or marked as bad.")
        self.indexes, self.bands = bands + 1, self.declared.bands.take(bands)

    def sample(self, count: int | None = None) -> Spectra:
        """Some thousands of pixels spread over the scene, the same however the file is laid out. Values may be NaN."""
        return Spectra(self._sampled[:count], self.bands, grid=self.grid)

    def survey_all(self, progress: Progress = SILENT) -> Spectra:
        """Like `sample`, but drawn from every part of the image, which takes a pass over the file."""
        return Spectra(self._draw(progress, whole=True), self.bands, grid=self.grid)

    def windows(self, columns: np.ndarray | None = None) -> list[Window]:
        """Windows that cover the image, each of bounded size and made of whole blocks of the file."""
        count = max(len(self.indexes if columns is None else columns), self.pixels.block_bands)
        pixel_bytes = (self.pixels.count if self.pixels.by_pixel else count) * self.dtype.itemsize
        pixels = max(1, min(_WINDOW_PIXELS, WINDOW_BYTES // pixel_bytes))
        height, width = min(self.block_shape[0], self.grid.height), min(self.block_shape[1], self.grid.width)
        if not is_small(height * width, pixel_bytes):
            height, width = 1, min(width, pixels)
        width = min(self.grid.width, width * max(1, pixels // (height * width)))
        return self.grid.windows(height * max(1, pixels // (height * width)), width)

    def inside(self, window: Window, shape: Shape | None = None) -> np.ndarray | None:
        """Which pixels of the window lie in the mask and under none of the user's clouds; None without either."""
        shape = shape or (int(window.height), int(window.width))
        return self.clear(window, shape, self._mask.inside(window, shape) if self._mask else None)

    def clear(self, window: Window, shape: Shape | None = None, keep: np.ndarray | None = None) -> np.ndarray | None:
        """Which pixels of the window, or of those to `keep`, lie under none of the user's clouds."""
        shape = shape or (int(window.height), int(window.width))
        for cloud in self._clouds:
            keep = ~cloud.inside(window, shape) if keep is None else keep & ~cloud.inside(window, shape)
        return keep

    @property
    def has_cloud_mask(self) -> bool:
        """Whether the provider or the user marks any ground as not seen."""
        return bool(self._clouds) or any(flag.cloud for flag in self.flags)

    def clouded(self, window: Window) -> np.ndarray:
        """Which pixels of the window lie in the mask, and are not seen for cloud, shadow or snow."""
        shape = int(window.height), int(window.width)
        hidden, wanted = np.zeros(shape, bool), self._mask.inside(window, shape) if self._mask else np.True_
        if wanted.any():
            for cloud in self._clouds:
                hidden |= cloud.inside(window, shape)
            for flag in self.flags:
                hidden |= flag.cloud and flag.hidden(window, shape)
        return hidden & wanted

    def clouded_area(self, progress: Progress) -> float:
        """All of that ground, in hectares or else pixels."""
        hidden = 0.0
        with small_cache():
            for window in self.windows() if self.has_cloud_mask else ():
                progress.check()
                if (clouded := self.clouded(window)).any():
                    hidden += float(pixel_areas(self.grid, window)[clouded].sum())
        return hidden

    def block(
        self, window: Window, columns: np.ndarray | None = None, shape: Shape | None = None, margin: int = 0
    ) -> Block:
        """The stored pixels of a window, and of up to `margin` pixels around it where the image has them.

        `columns` index `bands`; `shape` asks for a reduced read, which has no margin.
        """
        indexes = self.indexes if columns is None else self.indexes[columns]
        if shape or not margin:
            return self.stored(window, indexes, self.inside(window, shape), shape)
        outer, inner = self.grid.with_margin(window, margin)
        return replace(self.stored(outer, indexes, self.inside(outer)), inner=inner)

    def read(self, window: Window, columns: np.ndarray | None = None, shape: Shape | None = None) -> np.ndarray:
        """Bands x rows x columns, float32, with the declared scale applied and NaN for no-data."""
        block = self.block(window, columns, shape)
        return block.values().reshape(-1, *block.shape)


def _preset(source: ImageSource, options: ImageOptions) -> str:
    """A preset describes only an image that has no wavelengths."""
    if source.declared.bands.wavelengths is not None:
        return ""
    return source.preset or sensor_by_names(source.declared) if options.sensor == AUTOMATIC else options.sensor
