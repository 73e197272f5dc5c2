"""Tables with a spectrum a column, and the bands down the side."""

from __future__ import annotations

import itertools

import numpy as np

from ..errors import OrfError
from ..runtime.progress import Progress
from ..spectra.core import Bands, Spectra
from ..spectra.wavelengths import are_wavelengths, in_order, with_widths
from .channels import measured_spectra
from .column_names import LABEL_NAMES, BandColumns, find_bands, is_axis, is_descriptive, is_width, key
from .header import filled, text_columns
from .numbers import NO_TEXT, is_number
from .sheet import Sheet

#: No plot or sample numbering runs this long without a gap by chance; a 1 nm spectrometer's wavelengths do.
_LONG_COUNT = 300


def read_columnwise(sheet: Sheet, top: int, axis: int, progress: Progress) -> Spectra | None:
    """The spectra, if column `axis` lists bands from row `top` on. Rows that it names otherwise are attributes."""
    side = sheet.take(range(top, len(sheet))).texts([axis])[0]
    found = find_bands(side)
    if found is None or not _lists_bands(side, found):
        return None
    body = sheet.take([top + row for row in found.columns])
    width = max(map(body.width, range(len(body))))
    extra = sorted(set(range(len(side))) - set(found.columns))
    extra = [row for row in extra if row == 0 or sheet.rows[top + row] != sheet.rows[top]]
    for row in extra:
        unnamed = side[row] in NO_TEXT and any(map(is_number, sheet.cells(top + row)))
        if found.columns[0] < row < found.columns[-1] or (row > 0 and (unnamed or is_number(side[row]))):
            raise OrfError(f"{sheet.name}, line {sheet.lines[top + row]}: '{side[row][:40]}' is not a wavelength.")
    above = itertools.takewhile(lambda row: sheet.width(row) == width, range(top - 1, -1, -1))
    described = [*sorted(above), *(top + row for row in extra)]
    rows = [(sheet.cells(row) + [""] * width)[:width] for row in described]
    return _spectra(
        body, found.bands, [cells for cells in rows if filled(cells) > bool(cells[axis])], axis, width, progress
    )


def _lists_bands(side: list[str], found: BandColumns) -> bool:
    """Whether the side of a table holds its bands, and not identifiers or measurements."""
    centres = found.bands.wavelengths
    if not found.sure or not found.distinct or (centres is not None and not are_wavelengths(centres)):
        return False
    if is_axis(side[0]) or LABEL_NAMES.intersection(map(key, side[:10])):
        return is_axis(side[0]) or len(found.columns) >= len(side) / 2
    if centres is None or len(found.columns) < len(side) / 2 or not in_order(centres):
        return centres is None and key(side[0]) in ("", "band")
    counting = np.all(np.diff(centres) == 1) and len(centres) < _LONG_COUNT
    return not counting or not side[0] or is_number(side[0])


def _holds_values(cells: list[str], before_axis: bool) -> bool:
    """False for a column of remarks, and for band numbers or names before the wavelengths."""
    present = [cell for cell in cells if cell not in NO_TEXT]
    if before_axis:
        numbering = all(map(str.isdecimal, present)) and present == sorted(present, key=float)
        return all(map(is_number, present)) and not numbering
    return not present or any(cell[-1].isdigit() or cell[-1] == "%" for cell in present)


def _check_one_axis(body: Sheet, axes: list[int], header: list[str]) -> None:
    """Where each spectrum has its column of wavelengths, these must agree."""
    if len(axes) > 1 and is_axis(header[axes[0]]):
        centres = body.numbers(axes, header)
        if not np.allclose(centres, centres[:, :1], rtol=1e-4):
            raise OrfError(f"{body.name} has columns of wavelengths that differ. Save each in a file of its own.")


def _spectra(
    body: Sheet, bands: Bands, rows: list[list[str]], axis: int, width: int, progress: Progress
) -> Spectra | None:
    """`rows` are those that describe the spectra. The one that heads the wavelengths holds their names."""
    header = next((cells for cells in rows if is_axis(cells[axis])), rows[0] if rows else [""] * width)
    widths = [column for column in range(width) if is_width(header[column])]
    sample = [(cells + [""] * width)[:width] for cells in [body.cells(0), *body.sample()]]
    columns = [
        column
        for column in range(width)
        if column != axis and column not in widths and not is_axis(header[column])
        if _holds_values([cells[column] for cells in sample], column < axis)
    ]
    if not columns:
        return None
    if widths:
        bands = with_widths(bands, body.numbers(widths[:1], header)[:, 0])
    values = body.numbers(columns, header, progress).T
    _check_one_axis(body, [column for column in range(axis, width) if key(header[column]) == key(header[axis])], header)
    if measured := measured_spectra([header[column] for column in columns], values, body.name):
        columns, values = [columns[place] for place in measured[0]], measured[1]
        progress.info(f"{body.name}: read from '{header[columns[0]]}'. Dark and reference readings are not spectra.")
        if len(columns) == 1:
            return Spectra(values, bands)
    used = np.isfinite(values).any(axis=1) | np.array([bool(header[column]) for column in columns])
    columns = list(itertools.compress(columns, used))
    titles = [cells[axis] for cells in rows]
    if rows and not is_descriptive(header[axis]) and "name" not in map(key, titles):
        titles[rows.index(header)] = "name"
    attributes = text_columns(titles, ([cells[column] for column in columns] for cells in rows))
    names = list(attributes.get("name", ()))
    if 1 < len(set(names)) <= 0.75 * len(names) and not LABEL_NAMES.intersection(map(key, attributes)):
        attributes["label"] = attributes.pop("name")  # headings that repeat are classes
    return Spectra(np.ascontiguousarray(values[used]), bands, attributes=attributes)
