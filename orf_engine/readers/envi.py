"""ENVI headers, and ENVI spectral libraries, which GDAL does not open."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..errors import OrfError
from ..files.text import read_text
from ..runtime.progress import Progress
from ..runtime.wording import counted
from ..spectra.core import Bands, Spectra
from ..spectra.wavelengths import are_wavelengths, to_nanometres
from .attributes import with_joined_table
from .column_names import key
from .header import read_table, text_columns
from .limits import MAX_INSTRUMENT_BYTES, check_file, check_values

DATA_TYPES = {1: "u1", 2: "i2", 3: "i4", 4: "f4", 5: "f8", 12: "u2", 13: "u4", 14: "i8", 15: "u8"}
_DATA_SUFFIXES = ("", ".sli", ".SLI", ".esl", ".spec", ".lib", ".dat", ".img", ".bsq")
_ENTRY = re.compile(r"^([^=\n]{1,100})=[ \t]*(\{[^{}]*\}|.*)", re.MULTILINE)


def headers_beside(path: Path) -> list[Path]:
    """The files that may be the header of a data file, the likeliest first."""
    names = [stem + suffix for stem in (path.name, path.stem) for suffix in (".hdr", ".HDR")]
    return [file for name in names if (file := path.with_name(name)).is_file()]


def library_files(path: Path) -> list[Path]:
    """The data file, header and class table (if any) of the ENVI file that `path` is part of. Empty if it is not."""
    if path.suffix.lower() == ".hdr":
        data = [file for suffix in _DATA_SUFFIXES if (file := path.with_name(path.stem + suffix)).is_file()]
        if not data:
            raise OrfError(f"{path.name} is a header, and its data file ({path.stem}.sli) is not beside it.")
        path, headers = data[0], [path]
    else:
        headers = headers_beside(path)
    if not headers:
        return []
    tables = [file for stem in (path.stem, path.name) if (file := path.with_name(f"{stem}.csv")).is_file()]
    return [path, headers[0], *tables[:1]]


def read_library(files: list[Path], progress: Progress) -> Spectra:
    """The spectra of `library_files`, without the bands that `bbl` marks as bad."""
    path, header_path, *tables = files
    header = read_header(header_path)
    if "samples" not in header:
        raise OrfError(f"{header_path.name} is damaged, or is not an ENVI header.")
    if _is_image(header):
        raise OrfError(f"{path.name} is an image, not a spectral library. Give it as the image, with labels.")
    try:
        spectra = _spectra(path, header)
    except (KeyError, ValueError, OverflowError) as error:
        problem = f"'{error.args[0]}' is missing or not known" if isinstance(error, KeyError) else error
        raise OrfError(f"The header {header_path.name} is damaged: {problem}.") from error
    return _with_class_table(spectra, tables[0], path.name, progress) if tables and not _is_pixel(header) else spectra


def _with_class_table(spectra: Spectra, path: Path, source: str, progress: Progress) -> Spectra:
    """Names may repeat or be spelt in two ways, so a table in the library's order is taken row by row."""
    table = read_table(path)
    names = spectra.attributes.get("name", np.array([]))
    stated = np.array([key(name) for name in names], object)
    for title, cells in table.items():
        if len(cells) != len(names):
            break
        listed = np.array([key(cell) for cell in cells], object)
        differ = listed != stated
        moved = set(listed[differ]) & set(stated[differ])
        if differ.mean() <= 0.5 and not moved:
            if differ.any():
                progress.warn(
                    f"{path.name} is matched to {source} row by row. {counted(differ.sum(), 'name')} in it differ, "
                    f"such as '{cells[differ][0]}' for '{names[differ][0]}'."
                )
            del table[title]
            return replace(spectra, attributes={"name": names} | table)
    return with_joined_table(spectra, path, source, progress)


def read_header(path: Path) -> dict[str, str]:
    """The entries of a header, by name in lower case and without braces."""
    check_file(path, MAX_INSTRUMENT_BYTES)
    entries = _ENTRY.findall(read_text(path))
    return {" ".join(name.casefold().split()): value.strip("{} \t\n") for name, value in entries}


def describes_image(path: Path) -> bool:
    """Whether a header belongs to an image, and not to a file of spectra."""
    header = read_header(path)
    return "samples" in header and _is_image(header) and header.get("bands", "1") != "1"


def _is_image(header: dict[str, str]) -> bool:
    return "spectrallibrary" not in key(header.get("file type", "")) and not _is_pixel(header)


def _is_pixel(header: dict[str, str]) -> bool:
    """Resonon's software saves a spectrum as an image of one pixel."""
    return header.get("samples") == header.get("lines") == "1"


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
    count, width = int(header["lines"]), int(header["bands" if _is_pixel(header) else "samples"])
    offset = int(header.get("header offset", 0))
    kind = np.dtype((">" if int(header.get("byte order", 0)) else "<") + DATA_TYPES[int(header["data type"])])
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
