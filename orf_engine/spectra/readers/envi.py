"""ENVI spectral libraries, which GDAL does not open."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...errors import OrfError
from ...progress import Progress
from ..core import Bands, Spectra
from ..wavelengths import are_wavelengths, to_nanometres
from .describe import with_joined_table
from .limits import MAX_INSTRUMENT_BYTES, check_file, check_values
from .plain import read_table, text_columns

_TYPES = {1: "u1", 2: "i2", 3: "i4", 4: "f4", 5: "f8", 12: "u2", 13: "u4", 14: "i8", 15: "u8"}
_DATA_SUFFIXES = ("", ".sli", ".SLI", ".esl", ".lib", ".dat", ".img", ".bsq")
_ENTRY = re.compile(r"^([^=\n]{1,100})=[ \t]*(\{[^{}]*\}|.*)", re.MULTILINE)


def library_files(path: Path) -> list[Path]:
    """The data file, header and class table (if any) of the ENVI file that `path` is part of. Empty if it is not."""
    if path.suffix.lower() == ".hdr":
        data = [file for suffix in _DATA_SUFFIXES if (file := path.with_name(path.stem + suffix)).is_file()]
        if not data:
            raise OrfError(f"{path.name} is a header, and its data file ({path.stem}.sli) is not beside it.")
        path, headers = data[0], [path]
    else:
        names = [stem + suffix for stem in (path.name, path.stem) for suffix in (".hdr", ".HDR")]
        headers = [file for name in names if (file := path.with_name(name)).is_file()]
    if not headers:
        return []
    tables = [file for stem in (path.stem, path.name) if (file := path.with_name(f"{stem}.csv")).is_file()]
    return [path, headers[0], *tables[:1]]


def read_library(files: list[Path], progress: Progress) -> Spectra:
    """The spectra of `library_files`, without the bands that `bbl` marks as bad."""
    path, header_path, *tables = files
    header = _read_header(header_path)
    if "samples" not in header:
        raise OrfError(f"{header_path.name} is damaged, or is not an ENVI header.")
    if "spectral library" not in header.get("file type", "").casefold():
        raise OrfError(f"{path.name} is an image, not a spectral library. Give it as the image, with labels.")
    try:
        spectra = _spectra(path, header)
    except (KeyError, ValueError, OverflowError) as error:
        problem = f"'{error.args[0]}' is missing or not known" if isinstance(error, KeyError) else error
        raise OrfError(f"The header {header_path.name} is damaged: {problem}.") from error
    if not tables:
        return spectra
    # Names may repeat, so a table in the library's own order is taken row by row.
    table = read_table(tables[0])
    names = spectra.attributes.get("name", np.array([]))
    for title, cells in table.items():
        if np.array_equal(cells, names):
            return replace(spectra, attributes={"name": names} | {own: table[own] for own in table if own != title})
    return with_joined_table(spectra, tables[0], path.name, progress)


def _read_header(path: Path) -> dict[str, str]:
    """The entries of a header, without braces. Bytes that are not UTF-8 matter only in names, so they are kept."""
    check_file(path, MAX_INSTRUMENT_BYTES)
    text = path.read_text(encoding="utf-8-sig", errors="surrogateescape")
    header = {" ".join(name.casefold().split()): value.strip("{} \t\n") for name, value in _ENTRY.findall(text)}
    if re.search("[\udc80-\udcff]", header.get("spectra names", "")):
        raise OrfError(f"The spectrum names in {path.name} are not in UTF-8. Save it as UTF-8 in a text editor.")
    return header


def _spectra(path: Path, header: dict[str, str]) -> Spectra:
    values = _values(path, header)
    count, width = values.shape
    centres, widths, good = (_numbers(header, name, width) for name in ("wavelength", "fwhm", "bbl"))
    bands = Bands.numbered(width)
    if centres is not None and are_wavelengths(centres):
        bands = Bands.at(*to_nanometres(centres, widths, header.get("wavelength units", "")))
    factor = float(header.get("reflectance scale factor", 0))
    if 0 < factor < np.inf:
        values /= factor
        # ENVI writes a factor of 1 whatever the values are.
        bands = replace(bands, scaled=bool(np.mean(values > 1.5) < 0.1))
    attributes = {}
    if "spectra names" in header:
        names = [" ".join(name.split()) for name in header["spectra names"].rstrip(",").split(",")]
        if len(names) != count:
            raise ValueError(f"it has {len(names):,} names for {count:,} spectra (a name cannot contain a comma)")
        attributes = text_columns(["name"], [names])
    spectra = Spectra(values, bands, attributes=attributes)
    if good is not None and not good.any():
        raise ValueError("'bbl' marks every band as bad")
    return spectra if good is None else spectra.take_bands(good != 0)


def _values(path: Path, header: dict[str, str]) -> np.ndarray:
    count, width, offset = int(header["lines"]), int(header["samples"]), int(header.get("header offset", 0))
    kind = np.dtype((">" if int(header.get("byte order", 0)) else "<") + _TYPES[int(header["data type"])])
    if min(count, width) < 1 or offset < 0:
        raise ValueError("its sizes are not positive")
    size, needed = path.stat().st_size, offset + count * width * kind.itemsize
    if not needed <= size < needed + width * kind.itemsize:
        raise OrfError(
            f"{path.name} is cut short or damaged: it has {size:,} bytes, and its header implies {needed:,}."
        )
    check_values(count * width, path.name)
    raw = np.fromfile(path, kind, count * width, offset=offset).reshape(count, width)
    with np.errstate(all="ignore"):
        values = raw.astype(float)
        ignored = np.isclose(values, float(header.get("data ignore value", "nan")), rtol=1e-7, atol=0)
        values[ignored | ~(np.abs(values) < 1e30)] = np.nan  # the USGS library marks deleted channels with -1.23e34
    return values


def _numbers(header: dict[str, str], name: str, count: int) -> np.ndarray | None:
    if not header.get(name):
        return None
    numbers = np.array(header[name].replace(",", " ").split(), float)
    if len(numbers) != count:
        raise ValueError(f"'{name}' has {len(numbers):,} values for {count:,} bands")
    return numbers
