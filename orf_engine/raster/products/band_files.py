"""A file for each band, as Pix4D, Metashape and the satellite browsers export an image.

Such an image is named by its folder, or by its files' common name with * for the band: flight_*.tif.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...errors import OrfError
from ...runtime.dates import find_date, is_day
from ...runtime.progress import Progress
from ...spectra.core import Bands
from ...spectra.wavelengths import are_wavelengths
from ..bands import RasterBands
from ..dataset import open_raster
from ..presets import COLOURS, band_key, sensor_in_name
from ..raster_file import RasterFile, is_transparent
from ..source import MAX_BANDS, Flags, ImageSource
from ..stack import on_grid, stacked
from ..writing import read_origin
from .delivery import Delivery
from .landsat import qa_pixel_flags
from .product import quality_layer
from .sentinel2 import scl_flags

SUFFIXES = (".tif", ".tiff", ".jp2", ".img")
_BAND = re.compile(
    r"(?<![a-z\d])(\d{3,4}(?:\.\d+)?[ _]?nm|(?:SR_)?B\d{1,3}A?|band[ _-]?\d{1,4}"
    r"|(?:coastal(?:[ _-]?blue)?|blue|green(?:[ _-]?i)?|yellow|red[ _-]?edge|red|re|nir|near[ _-]?infrared|swir)"
    r"(?:-?\d{3}|\d{1,2})?)(?:_[126]0m)?(?![a-z\d])",
    re.IGNORECASE,
)
_XMP_KEYS = ("CentralWavelength", "WavelengthFWHM")
#: The providers' masks that are exported along with the bands.
QUALITY_BANDS = {"SCL": scl_flags, "QA_PIXEL": qa_pixel_flags}


def patterns(delivery: Delivery, folder: Path, names: Sequence[str]) -> dict[str, list[str]]:
    """The sets of files with one band each whose names differ by the band alone, under their names with *."""
    groups = _by_pattern(names)
    return {
        pattern: files
        for pattern, files in groups.items()
        if len(files) > 1 and any(has_one_band(delivery, folder / file) for file in files[:2])
    }


def _by_pattern(names: Sequence[str]) -> dict[str, list[str]]:
    """A name may hold several words that could be a band, as in Red River_nir.tif. The one that varies is."""
    groups: dict[str, list[str]] = defaultdict(list)
    options = {
        name: [f"{name[: band.start()]}*{name[band.end() :]}" for band in _BAND.finditer(name)]
        for name in names
        if name.lower().endswith(SUFFIXES)
    }
    for name, fitting in options.items():
        for pattern in fitting:
            groups[pattern].append(name)
    chosen: dict[str, list[str]] = defaultdict(list)
    for name, fitting in options.items():
        if fitting:
            chosen[max(reversed(fitting), key=lambda pattern: len(groups[pattern]))].append(name)
    return chosen


def has_one_band(delivery: Delivery, path: Path) -> bool:
    """Whether a file opens, and has one band besides transparency."""
    try:
        with open_raster(delivery.peek(path)) as dataset:
            return dataset.count == 1 or (dataset.count == 2 and dataset.colorinterp[1].name == "alpha")
    except OrfError:
        return False


def is_class_map(delivery: Delivery, path: Path) -> bool:
    """Whether a file is one of our maps, which a user may have saved beside the bands."""
    with suppress(OrfError), open_raster(delivery.peek(path)) as dataset:
        return read_origin(dataset) is not None
    return False


def read_pattern(delivery: Delivery, pattern: Path) -> ImageSource:
    """The image whose files have this name, with a band in place of the *."""
    folder, (before, _, after) = pattern.parent, pattern.name.partition("*")
    names = _by_pattern(next(delivery.folders(folder), (folder, []))[1]).get(pattern.name)
    if not names:
        raise OrfError(f"{folder} has no files named {pattern.name} with a band's name in place of the *.")
    bands = {name: _BAND.findall(name[len(before) : len(name) - len(after)])[0] for name in names}
    names = sorted(names, key=lambda name: _order(bands[name]))
    if len(set(map(band_key, bands.values()))) < len(names):
        raise OrfError(f"The files {pattern.name} in {folder} hold a band twice. Keep one file for each band.")
    source = read_files(delivery, [folder / name for name in names], [bands[name] for name in names])

    def masks(_: Progress) -> Sequence[Flags]:
        for layer, flags in QUALITY_BANDS.items():
            if path := delivery.find(folder, f"{re.escape(before)}{layer}(_20m)?{re.escape(after)}"):
                return flags(quality_layer(delivery, path, source.grid), 1)
        return ()

    name = f"{before}{after}".strip("_- ") if before else folder.name
    return replace(source, name=name, provider_masks=masks, preset=sensor_in_name(pattern.name, [*bands.values()]))


def read_files(delivery: Delivery, paths: Sequence[Path], names: Sequence[str]) -> ImageSource:
    """The image of these files, whose bands have these names."""
    if len(paths) > MAX_BANDS:
        raise OrfError(f"{paths[0].parent} has {len(paths):,} bands. At most {MAX_BANDS:,} can be read.")
    parts = [delivery.image(path, cube=False) for path in paths]
    files = [part.pixels for part in parts if isinstance(part.pixels, RasterFile)]
    if several := next((part for part in parts if part.declared.good.sum() != 1), None):
        raise OrfError(f"{several.name} has several bands, unlike the other files of its image.")
    if any(part.grid.transform.is_identity and _camera_band(file) for part, file in zip(parts, files, strict=True)):
        raise OrfError(f"{paths[0].parent.name} holds a camera's single photos. Make an orthomosaic of them first.")
    grid, pixels = stacked(files)
    described = np.array([_wavelength(*band) for band in zip(parts, files, names, strict=True)])
    bands = Bands(tuple(names))
    if are_wavelengths(described[:, 0]):
        bands = Bands.at(described[:, 0], described[:, 1] if np.all(described[:, 1] > 0) else None)
    bands = replace(bands, scaled=all(part.declared.bands.scaled for part in parts))
    gain, offset = np.array([(part.declared.gain[0], part.declared.offset[0]) for part in parts]).T
    dates = (parts[0].declared.date, *map(find_date, (paths[0].name, paths[0].parent.name)))
    date = next((date for date in dates if date and is_day(date)), None)
    declared = RasterBands(bands, np.ones(len(parts), bool), gain, offset, date, np.zeros(len(parts), bool))
    alpha = [Flags(on_grid(file, grid), [2], is_transparent, False) for file in files if file.count == 2]
    nodata = np.array([part.nodata[0] for part in parts])
    return ImageSource(paths[0].parent.name, grid, declared, pixels, delivery.used, nodata, transparency=alpha)


def _order(band: str) -> tuple[float, float]:
    key = band_key(band)
    number = next((float(text) for text in re.findall(r"\d+\.?\d*", band)), 0)
    colour = COLOURS.get(key.rstrip("0123456789"))
    if colour is None:
        return number, key.endswith("a")
    return (number, 0) if number >= 400 else (colour, number)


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
