"""The bands of common multispectral sensors, for an image that has lost its wavelengths."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..errors import OrfError
from ..spectra.core import Bands
from .bands import RasterBands


class Preset(NamedTuple):
    """A sensor's bands in order of wavelength, and the selections of them that are usually stacked."""

    bands: Mapping[str, tuple[float, float]]  # names, separated by spaces -> centre and FWHM in nm
    omitted: tuple[str, ...] = ()  # each lists the bands that one usual stack lacks

    def describe(self, names: Sequence[str]) -> Bands | None:
        """The bands of these names, or None unless each is another band of this sensor."""
        known = {name: values for aliases, values in self.bands.items() for name in aliases.split()}
        found = [known.get(band_key(name)) for name in names]
        if None in found or len(set(found)) < len(found):
            return None
        centres, widths = np.array(found, float).T
        return Bands(tuple(names), centres, widths)

    def stacks(self) -> list[list[str]]:
        """The names of the bands in each usual stack."""
        names = [aliases.split()[0] for aliases in self.bands]
        return [[name for name in names if name not in lacking.split()] for lacking in ("", *self.omitted)]


_REDEDGE = {"blue": (475, 32), "green": (560, 27), "red": (668, 14), "rededge": (717, 12), "nir": (842, 57)}
_DUAL = {"coastal blue444": (444, 28), "green531": (531, 14), "red650": (650, 16), "rededge705": (705, 10)}
_DUAL |= {"rededge740": (740, 18), **_REDEDGE}
_DJI = {"green": (560, 32), "red": (650, 32), "rededge": (730, 32)}
PRESETS = {
    "Sentinel-2": Preset(
        {
            "b1 coastal": (442.7, 21),
            "b2 blue": (492.4, 66),
            "b3 green": (559.8, 36),
            "b4 red": (664.6, 31),
            "b5 rededge1": (704.1, 15),
            "b6 rededge2": (740.5, 15),
            "b7 rededge3": (782.8, 20),
            "b8 nir": (832.8, 106),
            "b8a nir08": (864.7, 21),
            "b9 nir09": (945.1, 20),
            "b10 cirrus": (1373.5, 31),
            "b11 swir1 swir16": (1613.7, 91),
            "b12 swir2 swir22": (2202.4, 175),
        },
        ("b10", "b1 b9 b10", "b1 b5 b6 b7 b8a b9 b10", "b1 b5 b6 b7 b8a b9 b10 b11 b12"),
    ),
    "Landsat 8-9": Preset(
        {
            "b1 coastal": (443, 16),
            "b2 blue": (482, 60),
            "b3 green": (561.4, 57),
            "b4 red": (654.6, 37),
            "b5 nir nir08": (864.7, 28),
            "b6 swir1 swir16": (1608.9, 85),
            "b7 swir2 swir22": (2200.7, 187),
        },
        ("b1",),
    ),
    "Landsat 4-7": Preset(
        {
            "b1 blue": (485, 70),
            "b2 green": (560, 80),
            "b3 red": (660, 60),
            "b4 nir nir08": (835, 130),
            "b5 swir1 swir16": (1650, 200),
            "b7 swir2 swir22": (2215, 270),
        }
    ),
    "PlanetScope SuperDove": Preset(
        {
            "coastal": (443, 20),
            "blue": (490, 50),
            "greeni": (531, 36),
            "green": (565, 36),
            "yellow": (610, 20),
            "red": (665, 31),
            "rededge": (705, 15),
            "nir": (865, 40),
        },
        ("coastal greeni yellow rededge",),
    ),
    "PlanetScope Dove": Preset({"blue": (485, 60), "green": (545, 90), "red": (630, 80), "nir": (820, 80)}),
    "MicaSense RedEdge or Altum": Preset(_REDEDGE),
    "MicaSense Dual": Preset(dict(sorted(_DUAL.items(), key=lambda band: band[1]))),
    "DJI Phantom 4 Multispectral": Preset({"blue": (450, 32), **_DJI, "nir": (840, 52)}),
    "DJI Mavic 3 Multispectral": Preset({**_DJI, "nir": (860, 52)}),
    "Parrot Sequoia": Preset({"green": (550, 40), "red": (660, 40), "rededge": (735, 10), "nir": (790, 40)}),
}
#: Rough wavelengths in nm, of bands that are named by their colour. They serve to order and to show them.
COLOURS = {"coastal": 440, "blue": 480, "greeni": 530, "green": 560, "yellow": 610, "red": 660, "rededge": 720}
COLOURS |= {"nir": 840, "swir": 1600}
_SYNONYMS = {"nearinfrared": "nir", "nearir": "nir", "re": "rededge", "coastalblue": "coastal", "green1": "greeni"}
#: How browsers and providers name a sensor in a band's file. Sentinel-2's own files have only their tile and time.
_IN_FILE_NAMES = {
    "Sentinel-2": r"Sentinel[ _-]?2|(?<![a-z\d])(S2[ABC]_|T\d\d[A-Z]{3}_\d{8}T\d{6})",
    "Landsat 8-9": r"Landsat[ _-]?[89]|(?<![a-z\d])L[CO]0[89]_",
    "Landsat 4-7": r"Landsat[ _-]?(4-5[ _]TM|7)|(?<![a-z\d])L[TE]0[457]_",
}
#: Layers that are exported along with a sensor's bands, and are not among them.
_NOT_SPECTRAL = re.compile(r"scl|aot|wvp|tci\w*|qa\w*|srqa\w+|sratmos\w+|srcloudqa|st\w+|msk\w+|pan\w*|lwir|thermal\w*")


def band_key(name: str) -> str:
    """One spelling of a band's name: 'B08' and 'SR_B8' give 'b8', and 'Red edge' gives 'rededge'."""
    key = re.sub(r"[\W_]", "", name[:100].casefold())
    return _SYNONYMS.get(key) or re.sub(r"^(?:sr)?b(?:and)?0*(?=\d)", "b", key)


def spectral_bands(declared: RasterBands) -> np.ndarray:
    """A mask of the usable bands that are not quality layers, or thermal or panchromatic bands."""
    return declared.good & [not _NOT_SPECTRAL.fullmatch(band_key(name)) for name in declared.bands.names]


def sensor_by_names(declared: RasterBands) -> str:
    """The preset that the bands' names leave no doubt about, or ""."""
    names = [name for name, used in zip(declared.bands.names, spectral_bands(declared), strict=True) if used]
    keys = set(map(band_key, names))
    level_2 = all(name.upper().startswith("SR_B") for name in names)
    marks = {
        # Landsat's bands end at B11, and a mere count from b1 to b12 passes b10.
        "Sentinel-2": "b8a" in keys
        or ({"b2", "b8", "b12"} <= keys and "b10" not in keys)
        or sorted(names) == ["B02", "B03", "B04", "B08"],
        "Landsat 8-9": level_2 and "b6" in keys,
        "Landsat 4-7": level_2 and keys == {"b1", "b2", "b3", "b4", "b5", "b7"},
        "PlanetScope SuperDove": {"greeni", "yellow"} <= keys,
    }
    return next((sensor for sensor, marked in marks.items() if marked and PRESETS[sensor].describe(names)), "")


def sensor_in_name(file: str, bands: Sequence[str]) -> str:
    """The preset that a band's file is named after, if it has these bands; or ""."""
    named = (sensor for sensor, mark in _IN_FILE_NAMES.items() if re.search(mark, file, re.IGNORECASE))
    return next((sensor for sensor in named if PRESETS[sensor].describe(bands)), "")


def with_preset(declared: RasterBands, sensor: str, name: str) -> RasterBands:
    """The bands with a sensor's wavelengths: by their names, or else in order of wavelength."""
    preset, used = PRESETS[sensor], spectral_bands(declared)
    names = [band for band, wanted in zip(declared.bands.names, used, strict=True) if wanted]
    nameless = declared.bands.names == Bands.numbered(len(used)).names
    bands = None if nameless else preset.describe(names)
    if bands is None:
        stack = next((stack for stack in preset.stacks() if len(stack) == len(names)), None)
        known = {alias for preset in PRESETS.values() for aliases in preset.bands for alias in aliases.split()}
        counted = [band_key(band) for band in names] == [f"b{number}" for number in range(1, len(names) + 1)]
        if stack is None or (not nameless and not counted and known & set(map(band_key, names))):
            usual = "; or ".join(" ".join(stack) for stack in preset.stacks())
            found = f"{len(names)} bands" if nameless else f"the bands {', '.join(names[:20])}"
            raise OrfError(
                f"{name} has {found}, and an image of {sensor} has: {usual}. "
                "Choose another sensor, or give a table of the wavelengths."
            )
        described = preset.describe(stack)
        bands = replace(described, names=tuple(names)) if described else declared.bands
    # Bands that are not used borrow a neighbour's wavelength.
    every = bands.take((np.cumsum(used) - 1).clip(0))
    return declared._replace(bands=replace(every, names=declared.bands.names, scaled=declared.bands.scaled), good=used)
