"""A file for each band, as Pix4D, Metashape and the satellite browsers export an image.

Such an image is named by its folder, or by its files' common name with * for the band: flight_*.tif.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from rasterio.windows import Window

from ...errors import OrfError
from ...geo.grid import Grid
from ...options.fields import source_name
from ...runtime.dates import find_day
from ...runtime.progress import Progress
from ...spectra.core import Bands
from ...spectra.wavelengths import are_wavelengths
from ..formats.dataset import open_raster, reading
from ..formats.raster_file import RasterFile, is_transparent
from ..formats.stack import on_grid, stacked
from ..maps.writing import read_origin
from ..metadata.band_names import band_key, quality_mask, wavelength_order
from ..metadata.bands import RasterBands
from ..metadata.presets import PRESETS, sensor_in_name
from ..metadata.quality import layer_flags
from ..metadata.source import MAX_BANDS, Flags, ImageSource, Pixels
from .product import quality_layer
from .storage import Storage

SUFFIXES = (".tif", ".tiff", ".jp2", ".img")
_BAND = re.compile(
    r"(?<![a-z\d])(\d{3,4}(?:\.\d+)?[ _]?nm|(?:SR_)?B\d{1,3}A?|band[ _-]?\d{1,4}"
    r"|(?:coastal(?:[ _-]?blue)?|blue|green(?:[ _-]?i)?|yellow|red[ _-]?edge|red|re|nir|near[ _-]?infrared|swir)"
    r"(?:-?\d{3}|\d{1,2})?)(?:_[126]0m)?(?![a-z\d])",
    re.IGNORECASE,
)
_XMP_KEYS = ("CentralWavelength", "WavelengthFWHM")
#: The providers' masks that are exported along with the bands, the best first.
_QUALITY_FILES = ("SCL", "QA_PIXEL", "Fmask", "QA60", "CLM")
#: The rows and columns that are read to see what kind of values a layer holds.
_SAMPLE_SHAPE = (64, 64)


def patterns(storage: Storage, folder: Path, names: Sequence[str]) -> dict[str, list[str]]:
    """The sets of files with one band each whose names differ by the band alone, under their names with *."""
    return {
        pattern: files
        for pattern, files in _by_pattern(names).items()
        if len(files) > 1 and any(has_one_band(storage, folder / file) for file in files[:2])
    }


def _by_pattern(names: Sequence[str]) -> dict[str, list[str]]:
    """Group files by their name with * for the band. Of two candidates, as in Red River_nir.tif, the varying wins."""
    options = {
        name: [f"{name[: band.start()]}*{name[band.end() :]}" for band in _BAND.finditer(name)]
        for name in names
        if name.lower().endswith(SUFFIXES)
    }
    counts = Counter(pattern for fitting in options.values() for pattern in fitting)
    chosen: dict[str, list[str]] = defaultdict(list)
    for name, fitting in options.items():
        if fitting:
            chosen[max(reversed(fitting), key=lambda pattern: counts[pattern])].append(name)
    return chosen


def has_one_band(storage: Storage, path: Path) -> bool:
    """Whether a file opens, and has one band besides transparency."""
    with suppress(OrfError), open_raster(storage.peek(path)) as dataset:
        return dataset.count == 1 or (dataset.count == 2 and _has_transparency(dataset))
    return False


def _has_transparency(dataset: Any) -> bool:
    """Whether the second band is alpha, or holds only 0 and 1, as the unnamed dataMask of a satellite browser does."""
    if dataset.colorinterp[1].name == "alpha":
        return True
    with reading(source_name(dataset.name)):
        return bool(np.isin(dataset.read(2, out_shape=_SAMPLE_SHAPE), (0, 1)).all())


def is_class_map(storage: Storage, path: Path) -> bool:
    """Whether a file is one of our maps, which a user may have saved beside the bands."""
    with suppress(OrfError), open_raster(storage.peek(path)) as dataset:
        return read_origin(dataset) is not None
    return False


def read_pattern(storage: Storage, pattern: Path) -> ImageSource:
    """The image whose files have this name, with a band in place of the *."""
    folder = pattern.parent
    before, _, after = pattern.name.partition("*")
    names = _by_pattern(storage.names(folder)).get(pattern.name)
    if not names:
        raise OrfError(f"{folder} has no files named {pattern.name} with a band's name in place of the *.")
    bands = {name: _BAND.findall(name[len(before) : len(name) - len(after)])[0] for name in names}
    preset = sensor_in_name(pattern.name, [*bands.values()])
    unused = PRESETS[preset].unused.split() if preset else []
    names = [name for name in names if band_key(bands[name]) not in unused]
    names.sort(key=lambda name: wavelength_order(bands[name]))
    if len({band_key(bands[name]) for name in names}) < len(names):
        raise OrfError(f"The files {pattern.name} in {folder} hold a band twice. Keep one file for each band.")
    source = _read_files(storage, [folder / name for name in names], [bands[name] for name in names])

    def masks(_: Progress) -> Sequence[Flags]:
        for layer in _QUALITY_FILES:
            if path := storage.find(folder, f"{re.escape(before)}{layer}(_[126]0m)?{re.escape(after)}"):
                pixels = quality_layer(storage, path, source.grid)
                if not (layer == "SCL" and _is_saturated(pixels, source.grid)):
                    return layer_flags(band_key(layer), pixels)
        return ()

    name = f"{before}{after}".strip("_- ") if before else folder.name
    return replace(source, name=name, provider_masks=masks, preset=preset)


def _is_saturated(classes: Pixels, grid: Grid) -> bool:
    """Whether no class is left, as when a satellite browser scales them like reflectance to an integer type."""
    window = Window(0, 0, min(grid.width, _SAMPLE_SHAPE[1]), min(grid.height, _SAMPLE_SHAPE[0]))
    values = classes.read(np.array([1]), window, (window.height, window.width))
    return bool(values.any() and np.isin(values, (0, 255, 65535)).all())


def read_unnamed(storage: Storage, paths: Sequence[Path]) -> ImageSource:
    """The image of files whose names say nothing of their bands, in the order of their names: 2 comes before 10."""
    paths = sorted(paths, key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name.casefold()))
    return _read_files(storage, paths, [path.stem for path in paths])


def _read_files(storage: Storage, paths: Sequence[Path], names: Sequence[str]) -> ImageSource:
    """The image of these files, whose bands have these names."""
    if len(paths) > MAX_BANDS:
        raise OrfError(f"{paths[0].parent} has {len(paths):,} bands. At most {MAX_BANDS:,} can be read.")
    parts = [storage.image(path, cube=False) for path in paths]
    files = [part.pixels for part in parts if isinstance(part.pixels, RasterFile)]
    for part, path in zip(parts, paths, strict=True):
        if part.declared.good.sum() != 1 and not has_one_band(storage, path):
            raise OrfError(f"{part.name} has several bands, unlike the other files of its image.")
    if any(part.grid.transform.is_identity and _camera_band(file) for part, file in zip(parts, files, strict=True)):
        raise OrfError(f"{paths[0].parent.name} holds a camera's single photos. Make an orthomosaic of them first.")
    grid, pixels = stacked(files)
    described = np.array([_wavelength(*band) for band in zip(parts, files, names, strict=True)])
    bands = Bands(tuple(names))
    if are_wavelengths(described[:, 0]):
        bands = Bands.at(described[:, 0], described[:, 1] if np.all(described[:, 1] > 0) else None)
    bands = replace(bands, scaled=all(part.declared.bands.scaled for part in parts))
    gain, offset = np.array([(part.declared.gain[0], part.declared.offset[0]) for part in parts]).T
    date = parts[0].declared.date or find_day(paths[0].name) or find_day(paths[0].parent.name)
    declared = RasterBands(bands, ~quality_mask(names), gain, offset, date, np.zeros(len(parts), bool), tuple(names))
    alpha = [Flags(on_grid(file, grid), [2], is_transparent, cloud=False) for file in files if file.count == 2]
    nodata = np.array([part.nodata[0] for part in parts])
    return ImageSource(paths[0].parent.name, grid, declared, pixels, storage.used, nodata, transparency=alpha)


def _camera_band(file: RasterFile) -> list[float]:
    """The centre and width that a drone's camera wrote into the file, or nothing."""
    with file.dataset() as dataset:
        xmp = " ".join(f"{key}={value}" for key, value in dataset.tags(ns="xml:XMP").items())
    file.close()
    found = (re.search(rf':{key}\s*(?:="|>(?:\s*<[^<>]*>){{0,2}})\s*(\d+\.?\d*)', xmp) for key in _XMP_KEYS)
    centre, width = (float(match[1]) if match else np.nan for match in found)
    return [centre, width] if centre > 0 else []


def _wavelength(part: ImageSource, file: RasterFile, name: str) -> list[float]:
    """A band's centre and width in nm, from its file's metadata or name; NaN where they are not known."""
    bands = part.declared.bands
    if bands.wavelengths is not None:
        return [bands.wavelengths[0], np.nan if bands.fwhm is None else bands.fwhm[0]]
    named = re.fullmatch(r"([\d.]+)[ _]?nm", name, re.IGNORECASE)
    return _camera_band(file) or [float(named[1]) if named else np.nan, np.nan]
