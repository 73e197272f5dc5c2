"""Tables of spectra, with a spectrum a row or a spectrum a column."""

from __future__ import annotations

import itertools
import re
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...errors import OrfError
from ...progress import SILENT, Progress
from ...report.words import counted
from ..core import Bands, Spectra
from ..wavelengths import are_wavelengths, to_nanometres
from .names import LABEL_NAMES, SPECTRUM_NAMES, BandColumns, find_bands, is_axis, is_descriptive, key
from .numbers import NO_TEXT, is_number
from .sheet import Sheet, read_sheets

#: Titles and notes above the header may take this many rows.
_HEADER_REACH = 100
_NO_DATA = (-9999, -32768, -1.23e34)  # the last is the USGS library's
_SUMMARIES = frozenset({"total", "totals", "grandtotal", "sum", "mean", "average", "median", "stdev"})


class NotSpectra(OrfError):
    """A table in which no bands were found."""


def read_table_spectra(path: Path, worksheet: str = "", progress: Progress = SILENT) -> Spectra:
    """The spectra of a text file or workbook. Every column that is not a band is an attribute."""
    sheets = read_sheets(path, progress)
    if worksheet and worksheet not in sheets:
        raise OrfError(f"{path.name} has no worksheet '{worksheet}'. It has: {', '.join(sheets)}.")
    found, failures = {}, []
    for title in [worksheet] if worksheet else sheets:
        try:
            found[title] = sheet_spectra(sheets[title], progress)
        except NotSpectra as failure:
            failures.append(failure)
    if not found:
        raise failures[0]
    if len(found) > 1:
        raise OrfError(
            f"{path.name} has spectra on several worksheets ({', '.join(found)}). "
            f"Keep one, or name it: {path.name}|layername={next(iter(found))}"
        )
    return next(iter(found.values()))


def read_table(path: Path) -> dict[str, np.ndarray]:
    """The columns of a plain table as text, by heading. Of a workbook, the first worksheet is read."""
    sheet = next(iter(read_sheets(path).values()))
    top = next(iter(_full_rows(sheet)), 0)
    header, body = _body(sheet, top)
    return text_columns(header, body.texts(range(len(header))))


def text_columns(names: Iterable[str], columns: Iterable[Sequence[str]]) -> dict[str, np.ndarray]:
    """Attributes by name, with "" for a missing value. Repeated and missing names are numbered."""
    found: dict[str, np.ndarray] = {}
    for number, (name, cells) in enumerate(zip(names, columns, strict=True), 1):
        if name or any(cells):
            # Fixed-width text would make every cell as large as one long note.
            kind = str if max(map(len, cells), default=0) <= 100 else object
            own = f"{name} ({number})" if name in found else name or f"column {number}"
            found[own] = np.array(["" if cell in NO_TEXT else cell for cell in cells], kind)
    return found


def sheet_spectra(sheet: Sheet, progress: Progress = SILENT) -> Spectra:
    """The spectra of a sheet, whichever way it lies."""
    spectra = _oriented(sheet, progress)
    if not len(spectra):
        raise OrfError(f"{sheet.name} has a header but no spectra.")
    for marker in _NO_DATA:
        if (missing := spectra.values == marker).any():
            progress.info(f"{sheet.name}: {marker:g} is taken as no data, in {counted(missing.sum(), 'cell')}.")
            spectra.values[missing] = np.nan
    return spectra


def _oriented(sheet: Sheet, progress: Progress) -> Spectra:
    tops = _full_rows(sheet)
    for top in tops:
        header = sheet.cells(top)
        found = find_bands(header)
        axis = next((column for column, name in enumerate(header) if is_axis(name)), None)
        across = found is not None and _is_header(sheet, top, found)
        if axis is not None and (spectra := _by_column(sheet, top, axis, progress, titled=True)):
            return spectra
        if across and found is not None:
            labelled = any(key(name) in LABEL_NAMES for name in header[1:])
            turned = None if found.sure or labelled else _by_column(sheet, top, 0, progress)
            return turned or _by_row(sheet, top, found, progress)
        if sum(map(is_number, header)) > 0.8 * len(header) and top > tops[0] + 5:
            break  # well into the numbers
    if tops and (spectra := _by_column(sheet, tops[0], 0, progress)):
        return spectra
    first = ", ".join(cell[:20] for cell in sheet.cells(tops[0] if tops else 0)[:6])
    raise NotSpectra(
        f"No bands were found in {sheet.name}, which begins: {first}. It needs a header row that names each band once "
        "(550, X550, 550nm, b12, red), or a first column of wavelengths with a column for each spectrum."
    )


def _full_rows(sheet: Sheet) -> list[int]:
    """The rows near the top that are too full to be titles or notes."""
    usual = statistics.median(_filled(cells) for cells in sheet.sample())
    return [row for row in range(min(len(sheet), _HEADER_REACH)) if _filled(sheet.cells(row)) > usual / 2]


def _filled(cells: list[str]) -> int:
    return len(cells) - cells.count("")


def _is_header(sheet: Sheet, row: int, found: BandColumns) -> bool:
    """Whether a row names bands, and is not a spectrum whose values could pass for wavelengths."""
    cells = sheet.cells(row)
    if len(set(found.bands.names)) < 0.9 * len(found.columns):
        return False
    if not all(is_number(cells[column]) for column in found.columns):
        return True
    if sum(map(is_number, cells)) > 1.1 * len(found.columns) + 4:
        return False
    if any(map(is_descriptive, cells)):
        return True
    below = [other for other in sheet.sample() if other != cells]
    others = set(range(len(cells))) - set(found.columns)
    if any(cells[c] and c < len(other) and other[c] == cells[c] for other in below for c in others):
        return False
    numbers = np.array([float(cells[column].replace(",", ".")) for column in found.columns])
    first = found.columns[0]
    small = all(re.match(r"-?\d{1,2}([.,]|$)", other[first]) for other in below if first < len(other) and other[first])
    return _in_order(numbers) or (small and numbers.min() > 100)


def _in_order(numbers: np.ndarray) -> bool:
    """Whether numbers rise or fall throughout, but for a few steps back where detectors overlap."""
    steps = np.diff(numbers)
    return max(np.sum(steps > 0), np.sum(steps < 0)) >= 0.9 * len(steps)


def _body(sheet: Sheet, top: int) -> tuple[list[str], Sheet]:
    """The header in row `top` and the rows under it, without repeats of the header or notes at the foot."""
    header = sheet.cells(top)[: sheet.width(top)]
    rows = [row for row in range(top + 1, len(sheet)) if sheet.rows[row].lstrip("\ufeff") != sheet.rows[top]]
    rows = [row for row in rows if not (sheet.rows[row].startswith("#") and sheet.width(row) < len(header) / 2)]
    while rows and len(header) > 1 and sheet.width(rows[-1]) == 1 and not is_number(sheet.cells(rows[-1])[0]):
        if " " not in sheet.cells(rows[-1])[0] and sheet.lines[rows[-1]] == sheet.lines[rows[-1] - 1] + 1:
            break  # one word directly under the table is a spectrum without values
        rows.pop()
    widths = [sheet.width(row) for row in rows]
    if rows and set(widths) == {len(header) + 1} and len(sheet.cells(top)) == len(header):
        first = sheet.take(rows).texts([0])[0]
        if sheet.rows[rows[0]].startswith('"') and len(set(first)) == len(first):
            header.insert(0, "")  # R writes no heading over its row names
    room = max(len(header), len(sheet.cells(top)) if len(set(widths)) == 1 else 0)
    for row, width in zip(rows, widths, strict=True):
        if width > room and any(sheet.cells(row)[room:]):
            raise OrfError(
                f"{sheet.name}, line {sheet.lines[row]}, has {width:,} cells but the header has {len(header):,}. "
                f"Give every column a heading, and put quotation marks round cells that contain '{sheet.separator}'."
            )
    return header, sheet.take(rows)


def _by_row(sheet: Sheet, top: int, found: BandColumns, progress: Progress) -> Spectra:
    header, body = _body(sheet, top)
    columns = [column + (header[0] != sheet.cells(top)[0]) for column in found.columns]
    bands, start, stop = found.bands, 0, len(body)
    while start < stop and _describes_bands(cells := body.cells(start), columns):
        numbers = body.take([start]).numbers(columns, header)[0] if is_number(cells[columns[0]]) else None
        if numbers is not None and any(map(is_axis, cells)):
            bands = Bands.at(to_nanometres(numbers, None, "")[0])
        elif numbers is not None and bands.wavelengths is not None:
            bands = replace(bands, fwhm=numbers * (1000 if numbers.max() < 0.2 else 1))
        start += 1
    while stop > start + 1 and key(body.cells(stop - 1)[0]) in _SUMMARIES and _is_last_of_its_name(body, stop - 1):
        stop -= 1
        progress.warn(f"{sheet.name}, line {body.lines[stop]}, is a summary ('{body.cells(stop)[0]}') and is left out.")
    body = body.take(range(start, stop))
    others = sorted(set(range(len(header))) - set(columns))
    attributes = text_columns([header[column] for column in others], body.texts(others))
    return Spectra(body.numbers(columns, header, progress), bands, attributes=attributes)


def _is_last_of_its_name(body: Sheet, row: int) -> bool:
    """A summary has one row, where a class called 'average' has several."""
    return body.texts([0])[0].count(body.cells(row)[0]) == 1


def _describes_bands(cells: list[str], columns: list[int]) -> bool:
    """Whether a row under the header gives the bands' units, wavelengths or widths."""
    if len(cells) <= max(columns):
        return False
    own = {cells[column] for column in columns}
    units = len(own) == 1 and not own & NO_TEXT and not re.search(r"\d", cells[columns[0]])
    return units or any(is_axis(cell) or key(cell).startswith("fwhm") for cell in cells[: columns[0]][:1])


def _by_column(sheet: Sheet, top: int, axis: int, progress: Progress, titled: bool = False) -> Spectra | None:
    """The spectra if column `axis` lists bands from row `top` on. Rows that it names otherwise are attributes."""
    side = sheet.take(range(top, len(sheet))).texts([axis])[0]
    found = find_bands(side)
    if found is None or not found.sure or len(set(found.bands.names)) < 0.9 * len(found.columns):
        return None
    centres = found.bands.wavelengths
    if len(found.columns) < len(side) / 2 and not titled:
        return None
    if centres is not None and not (are_wavelengths(centres) and (titled or _in_order(centres))):
        return None
    body = sheet.take([top + row for row in found.columns])
    width = max(map(body.width, range(len(body))))
    extra = sorted(set(range(len(side))) - set(found.columns))
    for row in extra:
        if found.columns[0] < row < found.columns[-1] and sheet.rows[top + row] != sheet.rows[top]:
            raise OrfError(f"{sheet.name}, line {sheet.lines[top + row]}: '{side[row][:40]}' is not a wavelength.")
    above = itertools.takewhile(lambda row: sheet.width(row) == width, range(top - 1, -1, -1)) if width > 2 else ()
    described = [*sorted(above), *(top + row for row in extra if not found.columns[0] < row < found.columns[-1])]
    rows = [(sheet.cells(row) + [""] * width)[:width] for row in described]
    return _columns_as_spectra(body, found.bands, rows, axis, width, progress)


def _columns_as_spectra(
    body: Sheet, bands: Bands, rows: list[list[str]], axis: int, width: int, progress: Progress
) -> Spectra | None:
    """`rows` are those that describe the spectra; the one that heads the wavelengths holds their names."""
    rows = [cells for cells in rows if _filled(cells[axis + 1 :])]
    rows = (
        rows
        if width > 2
        else [cells for cells in rows if is_axis(cells[axis]) or is_descriptive(cells[axis])] or rows[-1:]
    )
    header = next((cells for cells in rows if is_axis(cells[axis])), rows[0] if rows else [""] * width)
    widths = [column for column in range(axis + 1, width) if key(header[column]).startswith("fwhm")]
    columns = [column for column in range(axis + 1, width) if column not in widths and not is_axis(header[column])]
    if not columns:
        return None
    if widths and bands.wavelengths is not None:
        fwhm = body.numbers(widths[:1], header)[:, 0]
        bands = replace(bands, fwhm=fwhm * (1000 if fwhm.max() < 0.2 else 1))
    values = body.numbers(columns, header, progress).T
    used = np.isfinite(values).any(axis=1) | np.array([bool(header[column]) for column in columns])
    columns = list(itertools.compress(columns, used))
    named = not any(key(cells[axis]) in SPECTRUM_NAMES[:1] for cells in rows)
    titles = [
        "name"
        if cells is header and named and (is_axis(cells[axis]) or key(cells[axis]) in ("", "band"))
        else cells[axis]
        for cells in rows
    ]
    attributes = text_columns(titles, ([cells[column] for column in columns] for cells in rows))
    names = attributes.get("name", ())
    if 1 < len(set(names)) <= len(names) * 0.75 and not LABEL_NAMES & set(map(key, attributes)):
        attributes["label"] = attributes.pop("name")  # headings that repeat are classes
    return Spectra(np.ascontiguousarray(values[used]), bands, attributes=attributes)
