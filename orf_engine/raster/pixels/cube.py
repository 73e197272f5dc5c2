"""An image as the jobs see it: its usable bands and pixels, in windows of bounded size."""

from __future__ import annotations

import os
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
from rasterio.windows import Window

from ...errors import OrfError
from ...options.class_mask import MaskSource
from ...options.fields import PathLike
from ...options.inputs import AUTOMATIC, ImageOptions
from ...preparation.resampling import match_bands
from ...preparation.steps import Steps
from ...readers.sensors import read_sensor
from ...runtime.dates import find_day
from ...runtime.progress import SILENT, Progress
from ...runtime.wording import listed
from ...spectra.core import Spectra
from ...spectra.units import reflectance_scale
from ..discovery.opening import open_image
from ..discovery.scenes import scenes_of
from ..formats.dataset import small_cache
from ..formats.raster_file import check_axes
from ..formats.unpacked import is_small
from ..maps.class_raster import pixel_areas
from ..maps.clouds import cloud_masks
from ..maps.dated_labels import date_of_image
from ..maps.mask import Mask
from ..metadata.band_names import is_extra, quality_mask
from ..metadata.idle_options import check_choices
from ..metadata.presets import sensor_in_name, sensor_of
from ..metadata.source import ImageSource
from ..metadata.stored_units import (
    UNCHANGED,
    Unit,
    chosen_unit,
    clues_of,
    judge_unit,
    unit_of_training,
    unknown_unit_error,
)
from .block import Block
from .pixel_sample import sample_pixels
from .reader import WINDOW_BYTES, ImageSpec, Reader

_WINDOW_PIXELS = 1 << 17
#: A band is taken as empty if it is missing from this share of the pixels that have any data.
_EMPTY_BAND_SHARE = 0.98
_OTHER_SATELLITES = ("PlanetScope", "EnMAP", "DESIS", "PRISMA", "EMIT", "Tanager")
_NO_MASK = "{} is read without a cloud mask, so any cloud or shadow in it is taken for ground."
_NO_MASK_ADVICE = " Export it with its quality band (SCL, QA_PIXEL or Fmask), or give 'Your cloud polygons'."


class Cube(Reader):
    """An image's usable bands: those not marked bad, not alpha or a quality layer, and not no-data everywhere.

    Pixels under a cloud mask, or outside `mask` (polygons, or a raster that is 0 or no-data outside) read as no-data.
    """

    def __init__(
        self,
        path: PathLike | ImageSource,
        options: ImageOptions | None = None,
        mask: MaskSource | None = None,
        progress: Progress = SILENT,
    ) -> None:
        options = options or ImageOptions()
        source = path if isinstance(path, ImageSource) else open_image(path)
        name = source.name if isinstance(path, ImageSource) else os.fspath(path)
        by_names = source.preset or sensor_of(source.declared, f"{source.name} {source.scene_id}")
        sensor = by_names if options.sensor == AUTOMATIC else options.sensor
        if options.wavelengths:
            source = _with_wavelengths(source, Path(options.wavelengths))
        preset = sensor if source.declared.bands.wavelengths is None else ""
        #: The sentences that say which clouds are not left out, and why.
        self.mask_warnings: list[str] = []
        spec = ImageSpec(name, preset, options.provider_mask)
        super().__init__(spec, source, replace(progress, warn=self.mask_warnings.append))
        check_axes(self.source)
        self.date = self.declared.date
        self.sensor = self.source.sensor
        day = self.date or find_day(self.name)
        self._clouds = cloud_masks(options, self.grid, day, self.name, progress)
        self.mask = None if mask is None else Mask(mask, self.grid, date_of_image(self.path, self.date))
        self._clues = clues_of(self.source, self.sensor or by_names, day)
        self._chosen_unit = options.stored_numbers
        if options.stored_numbers == AUTOMATIC:
            self._chosen_unit = source.stored_numbers or AUTOMATIC
        try:
            self._find_data(progress)
            self._unit = self._find_unit(progress)
            if self._unit != UNCHANGED:
                self._convert(self._unit.gain, self._unit.offset, True, progress)
        finally:
            self.close()  # which also empties GDAL's cache of the blocks that were sampled
        check_choices(options, self.name, self.bands, self._unit != UNCHANGED, progress)
        self._tell_bands(progress)
        self._tell_masks(progress)

    def _tell_masks(self, progress: Progress) -> None:
        is_export = self._clues.is_sure or self._unit != UNCHANGED or sensor_in_name(self.name, ())
        from_orbit = is_export or self.sensor.startswith(_OTHER_SATELLITES)
        if from_orbit and not self.has_cloud_mask and not self.mask_warnings:
            advice = _NO_MASK_ADVICE if self.spec.provider_mask else ""
            self.mask_warnings.append(_NO_MASK.format(self.name) + advice)
        for warning in self.mask_warnings:
            progress.warn(warning)

    def _tell_bands(self, progress: Progress) -> None:
        bands = self.bands
        titles = self.declared.titles
        count = len(self.declared.good)
        if self.spec.preset:
            spectrum = bands.take(bands.spectral)
            pairs = ", ".join(f"{band} {spectrum.label(index)}" for index, band in enumerate(spectrum.names))
            progress.info(f"{self.name} is read as {self.sensor}: {pairs}.")
        if self._unit != UNCHANGED:
            progress.info(f"The stored numbers of {self.name} are taken as {self._unit.name}, and converted.")
        if bands.extras:
            progress.info(f"{self.name}: no part of the spectrum, and kept as extra features: {listed(bands.extras)}.")
        if quality := [titles[index] for index in np.flatnonzero(quality_mask(titles))]:
            progress.info(f"{self.name}: quality layers, which are never features: {listed(quality)}.")
        if (dropped := count - len(bands) - len(quality)) > 0:
            progress.info(f"{self.name}: {dropped} of {count} bands are empty or marked as bad.")
        if len(scenes := list(scenes_of(titles))) > 1:
            progress.warn(
                f"{self.name} holds {len(scenes)} scenes, and is read as one image of all their bands. "
                f"To use one, name it as {self.name}/{scenes[0]}, or load each with 'Add satellite product'."
            )

    def _find_unit(self, progress: Progress) -> Unit:
        """Find how the image stores reflectance, where it does not say so itself."""
        sample = self.sample()
        if self.bands.scaled:
            return UNCHANGED
        if self._chosen_unit != AUTOMATIC:
            return chosen_unit(self._chosen_unit, sample)
        unit = judge_unit(sample, self._clues)
        if unit is None or (self.mask and unit.offset):  # The darkest pixels may lie elsewhere.
            with small_cache():
                more = sample_pixels(self._unmasked, self.grid, len(self.bands), self.windows(), progress, unit is None)
            sample = replace(sample, values=np.vstack([sample.values, more]))
            unit = judge_unit(sample, self._clues)
        if unit is None:
            raise unknown_unit_error(self.name, sample, self._clues.satellite)
        return unit

    def _unmasked(self, window: Window) -> Block:
        return self.stored(window, self.indexes, self.clear(window))

    def _convert(self, gain: float, offset: float, scaled: bool, progress: Progress) -> None:
        """From now on the spectrum is what the file declares x gain + offset."""
        self._correct(self.spec._replace(gain=gain, offset=offset), scaled)
        self._keep(self.indexes - 1)
        self._sampled = self._draw(progress)

    def read_like(self, training: Spectra, progress: Progress = SILENT) -> None:
        """Give values in the unit of these training spectra, if they are the uncorrected numbers of such an export."""
        if training.bands.scaled or (self._unit == UNCHANGED and self._chosen_unit != AUTOMATIC):
            return
        try:
            match = match_bands(training.bands, self.bands, self.name, Steps())
        except OrfError:  # Adapting the model says what is wrong.
            return
        if match.sources is None:
            return
        on_bands = Spectra(match.convert(training.values), replace(self.bands.take(match.columns), scaled=False))
        unit = unit_of_training(on_bands, self._unit, self._clues)
        scale = reflectance_scale(self._sampled, self.bands)
        if unit == UNCHANGED or scale is None:
            return
        progress.info(f"The training spectra are {unit.name}, so {self.name} is read in that unit.")
        gain, offset = self.spec.gain / scale, self.spec.offset / scale
        self._convert(gain / unit.gain, (offset - unit.offset) / unit.gain, False, progress)

    def _find_data(self, progress: Progress) -> None:
        self._keep(np.flatnonzero(self.declared.good))
        values = self._draw(progress)
        if not len(values):
            where = "" if self.mask is None else f" inside the mask ({self.mask.name})"
            if self.has_cloud_mask and any(self.clouded(window).any() for window in self.windows()):
                raise OrfError(
                    f"Nothing{where} can be seen in {self.name}: it is all masked as cloud, haze, shadow or snow."
                )
            advice = " Check that it shows that ground, and that both have the right coordinate system."
            raise OrfError(f"{self.name} has no pixels with data{where}.{advice if where else ''}")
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
        self.indexes = bands + 1
        self.bands = self.declared.bands.take(bands)

    def sample(self) -> Spectra:
        """Some thousands of pixels spread over the scene, the same however the file is laid out. Values may be NaN."""
        return Spectra(self._sampled, self.bands, grid=self.grid)

    def survey_all(self, progress: Progress = SILENT) -> Spectra:
        """Draw a sample of pixels from every part of the image, which takes a pass over the file."""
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

    @cached_property
    def extent(self) -> Window:
        """The window that holds the mask, with a margin that shows the banks; or else the whole image."""
        if self.mask is None:
            return self.grid.whole
        core = self.mask.extent
        return self.grid.with_margin(core, 1 + max(core.width, core.height) // 20)[0]

    def inside(self, window: Window) -> np.ndarray | None:
        """Which pixels of the window lie in the mask and under none of the user's clouds; None without either."""
        return self.clear(window, self.mask.inside(window) if self.mask else None)

    def clear(self, window: Window, keep: np.ndarray | None = None) -> np.ndarray | None:
        """Which pixels of the window, or of those to `keep`, lie under none of the user's clouds."""
        for cloud in self._clouds:
            keep = ~cloud.inside(window) if keep is None else keep & ~cloud.inside(window)
        return keep

    @property
    def has_cloud_mask(self) -> bool:
        """Whether the provider or the user marks any ground as not seen."""
        return bool(self._clouds) or any(flag.cloud for flag in self.flags)

    def clouded(self, window: Window) -> np.ndarray:
        """Which pixels of the window lie in the mask, and are not seen for cloud, shadow or snow."""
        shape = int(window.height), int(window.width)
        hidden = np.zeros(shape, bool)
        wanted = self.mask.inside(window) if self.mask else np.True_
        if wanted.any():
            for cloud in self._clouds:
                hidden |= cloud.inside(window)
            for flag in self.flags:
                hidden |= flag.cloud and flag.hidden(window, shape)
        return hidden & wanted

    def clouded_area(self, progress: Progress) -> float:
        """Measure the ground in the mask that is not seen for cloud, shadow or snow, in hectares or else pixels."""
        hidden = 0.0
        with small_cache():
            for window in self.windows() if self.has_cloud_mask else ():
                progress.check()
                if (clouded := self.clouded(window)).any():
                    hidden += float(pixel_areas(self.grid, window)[clouded].sum())
        return hidden

    def block(self, window: Window, columns: np.ndarray | None = None) -> Block:
        """Read the stored pixels of a window. `columns` index `bands`."""
        indexes = self.indexes if columns is None else self.indexes[columns]
        return self.stored(window, indexes, self.inside(window))

    def read(self, window: Window, columns: np.ndarray | None = None) -> np.ndarray:
        """Read a window as float32, bands x rows x columns, with the declared scale applied and NaN for no-data."""
        block = self.block(window, columns)
        return block.values().reshape(-1, *block.shape)


def _with_wavelengths(source: ImageSource, table: Path) -> ImageSource:
    """The image with a user's wavelengths. The table need not list the bands that are named as extra ones."""
    declared = source.declared
    extra = declared.good & [is_extra(name) for name in declared.bands.names]
    bands = read_sensor(table, declared.good & ~extra)
    if extra.any():
        names = tuple(np.where(extra, declared.bands.names, bands.names).tolist())
        widths = None if bands.fwhm is None else np.where(extra, np.nan, bands.fwhm)
        centres = np.where(extra, np.nan, np.asarray(bands.wavelengths))
        bands = replace(bands, names=names, wavelengths=centres, fwhm=widths)
    return replace(source, declared=declared._replace(bands=replace(bands, scaled=declared.bands.scaled)))
