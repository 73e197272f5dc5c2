"""Files with a layout of their own: ASD, Spectra Vista, Spectral Evolution, ECOSTRESS and ENVI's plots.

All but the last hold one spectrum, and give reflectance from 0 to 1 on ascending wavelengths.
"""

from __future__ import annotations

import functools
import re
import struct
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..errors import OrfError
from ..files.text import read_text
from ..spectra.core import Bands, Spectra
from ..spectra.wavelengths import are_wavelengths, to_nanometres
from .channels import NEEDS_REFERENCE, brightness
from .header import text_columns
from .limits import MAX_INSTRUMENT_BYTES, check_file

# ASD File Format, version 8: a fixed header, the spectrum, a reference header of varying length, the reference.
_ASD_HEADER = struct.Struct("<3s183xB4xffB4xH278x")  # version, data type, first and step in nm, format, channels
_ASD_REFERENCE = struct.Struct("<H16xH")  # whether one was taken, length of the description that follows
_ASD_VERSIONS = (b"as6", b"as7", b"as8")
_ASD_FORMATS = {0: "<f4", 1: "<i4", 2: "<f8"}
_ASD_TYPES = {0: "raw counts", 2: "radiance", 4: "irradiance"}
_ASD_EXPORT = re.compile(r"\.asd(\.\w+)*$", re.IGNORECASE)
ENVI_PLOT = "ENVI ASCII Plot File"


def read_asd(path: Path) -> Spectra:
    """An ASD binary file: the spectrum over its white reference."""
    check_file(path, MAX_INSTRUMENT_BYTES)
    data = path.read_bytes()
    if data[:3] not in _ASD_VERSIONS:
        raise OrfError(f"{path.name} is not an ASD file of version 6, 7 or 8. Export older files as text.")
    try:
        _, kind, first, step, number_format, channels = _ASD_HEADER.unpack_from(data)
        target = np.frombuffer(data, _ASD_FORMATS[number_format], channels, _ASD_HEADER.size)
        start = _ASD_HEADER.size + target.nbytes
        referenced, description = _ASD_REFERENCE.unpack_from(data, start)
        reference = np.frombuffer(data, target.dtype, channels, start + _ASD_REFERENCE.size + description)
    except (struct.error, KeyError, ValueError) as error:
        raise OrfError(f"{path.name} is cut short or damaged.") from error
    if not (channels > 1 and 100 < first < 1e5 and 0.01 < step < 1e3):
        raise OrfError(f"{path.name} is damaged: its header gives no sensible wavelengths.")
    if not referenced or not reference.any():
        raise OrfError(
            f"{path.name} holds {_ASD_TYPES.get(kind, 'counts')} without a white reference. {NEEDS_REFERENCE}"
        )
    centres = np.round(round(first, 4) + round(step, 6) * np.arange(channels), 4)
    return _spectrum(path, _bands(centres.tobytes()), _ratio(target, reference))


def checked_asd_export(spectra: Spectra, path: Path) -> Spectra:
    """A table as it is, unless it is a text export of ASD files: that must be reflectance, and is marked so."""
    names = spectra.attributes.get("name", [""])
    if not all(_ASD_EXPORT.search(name) for name in names):
        return spectra
    bright = brightness(spectra.values)
    if bright > 150 or any(re.search(r"\.(rad|irr|raw|dn)\b", name.casefold()) for name in names):
        raise OrfError(f"{path.name} is an export of counts or radiance, not of reflectance. {NEEDS_REFERENCE}")
    values = spectra.values / 100 if bright > 1.5 else spectra.values
    return replace(spectra, values=values, bands=replace(spectra.bands, scaled=True))


def read_sig(path: Path) -> Spectra:
    """A Spectra Vista file. Its columns are wavelength, reference, target and reflectance in percent."""
    _, body = _sections(path, r"^data= *$", "a Spectra Vista file")
    table = _numbers(path, body)
    if table.shape[1] != 4:
        raise OrfError(f"{path.name} has {table.shape[1]} columns where a Spectra Vista file has 4.")
    return _ascending(path, table[:, 0], table[:, 3] / 100)


def read_sed(path: Path) -> Spectra:
    """A Spectral Evolution file: its reflectance column, or else the target over the reference."""
    head, body = _sections(path, r"^Data:[ \t]*$", "a Spectral Evolution file")
    heading, _, body = body.lstrip().partition("\n")
    titles = [title.strip().casefold() for title in heading.strip().split("\t")]
    table = _numbers(path, body)
    _check_count(path, _fields(head).get("Channels", ""), len(table))
    if table.shape[1] != len(titles):
        raise OrfError(f"{path.name} is damaged: it has {table.shape[1]} columns under {len(titles)} headings.")
    columns = dict(zip(titles, table.T, strict=True))
    centres = columns.get("wvl", table[:, 0])
    for title, values in columns.items():
        if title.startswith(("reflect", "tgt./ref")):
            return _ascending(path, centres, values / 100 if "%" in title else values)
    for title, values in columns.items():
        # Plain counts depend on the integration time, and irradiance comes through other optics than the target.
        reference = columns.get(title.replace("(target)", "(ref.)"))
        if title in ("norm. dn (target)", "rad. (target)") and reference is not None and reference.any():
            return _ascending(path, centres, _ratio(values, reference))
    raise OrfError(f"{path.name} holds no reflectance, only: {', '.join(heading.split(chr(9))[1:])}. {NEEDS_REFERENCE}")


def is_ecostress(head: str) -> bool:
    """Whether text begins with the header of the ECOSTRESS (formerly ASTER) library."""
    return "X Units:" in head and "Y Units:" in head


def is_export(head: str) -> bool:
    """Whether text bears the mark of ECOSTRESS, ENVI or Ocean Optics."""
    return is_ecostress(head) or ENVI_PLOT in head or ">>>>>" in head


def read_envi_plot(path: Path) -> Spectra:
    """The curves of a plot that ENVI has saved as text, under their names and on their own scale."""
    head, body = _sections(path, r"^(?=[ \t]*-?\d)", "an ENVI plot file")
    # A name is followed by how its curve is drawn: 'Column 2: Mean: reed~~2##255,0,0'.
    titles = [title.partition("~~")[0].strip() for title in re.findall(r"^[ \t]*Column \d+:(.*)", head, re.MULTILINE)]
    table = _numbers(path, body)
    if not 1 < table.shape[1] == len(titles):
        raise OrfError(f"{path.name} is damaged: it has {table.shape[1]} columns under {len(titles)} headings.")
    axes = [column for column, title in enumerate(titles) if title == titles[0]]
    if any(not np.array_equal(table[:, column], table[:, 0]) for column in axes[1:]):
        raise OrfError(f"The curves of {path.name} have different wavelengths. Save each in a file of its own.")
    bands = Bands.numbered(len(table))
    if are_wavelengths(table[:, 0]) and not re.search("band|index", titles[0], re.IGNORECASE):
        bands = Bands.at(to_nanometres(table[:, 0], None, titles[0])[0])
    values = np.delete(table, axes, axis=1).T
    names = [title for title in titles if title != titles[0]]
    return Spectra(np.where(np.abs(values) < 1e30, values, np.nan), bands, attributes=text_columns(["name"], [names]))


def read_ecostress(path: Path) -> Spectra:
    """A spectrum of the ECOSTRESS library, labelled with its class."""
    head, body = _sections(path, r"^(?=[ \t]*[\d.]+[ \t]+-?[\d.]+[ \t]*$)", "an ECOSTRESS spectrum")
    fields = _fields(head)
    quantity = fields.get("Y Units", "").casefold()
    if "reflect" not in quantity:
        raise OrfError(f"{path.name} holds '{fields.get('Y Units', '')}', not reflectance.")
    table = _numbers(path, body)
    _check_count(path, fields.get("Number of X Values", ""), len(table))
    centres, _ = to_nanometres(table[:, 0], None, fields.get("X Units", ""))
    spectra = _ascending(path, centres, table[:, 1] / 100 if re.search("percent|%", quantity) else table[:, 1])
    kept = {"Name": "material", "Type": "type", "Subclass": "subclass", "Genus": "genus", "Species": "species"}
    added = {title: [fields[name]] for name, title in kept.items() if name in fields}
    labels = np.array([fields["Class"]], object) if "Class" in fields else None
    return replace(spectra, labels=labels, attributes={**spectra.attributes, **text_columns(added, added.values())})


def _sections(path: Path, marker: str, kind: str) -> tuple[str, str]:
    """The text before and after a marker."""
    check_file(path, MAX_INSTRUMENT_BYTES)
    parts = re.split(marker, read_text(path), maxsplit=1, flags=re.MULTILINE | re.IGNORECASE)
    if len(parts) < 2:
        raise OrfError(f"{path.name} is damaged, or is not {kind}: it has no data section.")
    return parts[0], parts[1]


def _fields(head: str) -> dict[str, str]:
    return {name.strip(): value.strip() for name, _, value in (line.partition(":") for line in head.splitlines())}


def _numbers(path: Path, body: str) -> np.ndarray:
    lines = body.replace(",", ".").strip(" \t\n\x1a\0").split("\n")
    if len(lines) < 2:
        raise OrfError(f"{path.name} is cut short: it has no spectrum.")
    try:
        return np.loadtxt(lines, comments=None, ndmin=2)
    except ValueError as error:
        raise OrfError(f"{path.name} is cut short or damaged: its data are not rows of numbers.") from error


def _check_count(path: Path, stated: str, count: int) -> None:
    if stated.isdecimal() and stated.lstrip("0") != str(count):
        raise OrfError(f"{path.name} is cut short or damaged: it has {count:,} of the {stated} values that it states.")


def _ratio(target: np.ndarray, reference: np.ndarray) -> np.ndarray:
    with np.errstate(all="ignore"):
        return target.astype(float) / reference


def _ascending(path: Path, centres: np.ndarray, values: np.ndarray) -> Spectra:
    """The spectrum on rising wavelengths. Where two detectors overlap, each keeps its own half of the overlap."""
    if not np.all((centres > 0) & (centres < 1e7)):
        raise OrfError(f"{path.name} is damaged: some of its wavelengths are not possible.")
    if centres[0] > centres[-1]:
        centres, values = centres[::-1], values[::-1]
    keep = np.ones(len(centres), bool)
    joints = np.flatnonzero(np.diff(centres) < 0) + 1
    for joint in joints[:10]:
        middle = (centres[joint - 1] + centres[joint]) / 2
        keep[:joint] &= centres[:joint] <= middle
        keep[joint:] &= centres[joint:] > middle
    if len(joints) > 10 or keep.sum() < 0.8 * len(keep):
        raise OrfError(f"{path.name} is damaged: its wavelengths are out of order.")
    centres, first = np.unique(centres[keep], return_index=True)
    return _spectrum(path, _bands(centres.tobytes()), values[keep][first])


@functools.lru_cache(maxsize=8)
def _bands(centres: bytes) -> Bands:
    """The files of a folder share their bands, and naming them takes longer than reading a file."""
    return Bands.at(np.frombuffer(centres), scaled=True)


def _spectrum(path: Path, bands: Bands, values: np.ndarray) -> Spectra:
    values = np.where(np.isfinite(values), values, np.nan)
    if np.count_nonzero((values > -0.5) & (values < 2)) < len(values) / 2:
        raise OrfError(f"{path.name} does not hold reflectance: most values are far outside 0 to 1. {NEEDS_REFERENCE}")
    return Spectra(values[None], bands, attributes={"name": np.array([path.name])})
