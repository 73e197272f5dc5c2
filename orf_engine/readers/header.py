"""A table as a header and the rows under it, apart from the titles and notes that people put round them."""

from __future__ import annotations

import statistics
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from ..errors import OrfError
from .numbers import NO_TEXT, is_number
from .sheet import Sheet, read_sheets

#: Titles and notes above the header may take this many rows.
_HEADER_REACH = 100


def read_table(path: Path) -> dict[str, np.ndarray]:
    """The columns of a plain table as text, by heading. Of a workbook, the first worksheet is read."""
    sheet = next(iter(read_sheets(path).values()))
    header, body = header_and_body(sheet, next(iter(full_rows(sheet)), 0))
    return text_columns(header, body.texts(range(len(header))))


def text_columns(names: Iterable[str], columns: Iterable[Sequence[str]]) -> dict[str, np.ndarray]:
    """Attributes by name, with "" for a missing value. Repeated and missing names are numbered."""
    found: dict[str, np.ndarray] = {}
    for number, (name, cells) in enumerate(zip(names, columns, strict=True), 1):
        if name or any(cells):
            # Fixed-width text would make every cell as large as one long note.
            kind = str if max(map(len, cells), default=0) <= 100 else object
            title = f"{name} ({number})" if name in found else name or f"column {number}"
            found[title] = np.array(["" if cell in NO_TEXT else cell for cell in cells], kind)
    return found


def full_rows(sheet: Sheet) -> list[int]:
    """The rows near the top that are too full to be titles or notes."""
    usual = statistics.median(map(filled, sheet.sample()))
    return [row for row in range(min(len(sheet), _HEADER_REACH)) if filled(sheet.cells(row)) > usual / 2]


def filled(cells: Sequence[str]) -> int:
    """How many cells are not empty."""
    return len(cells) - cells.count("")


def header_and_body(sheet: Sheet, top: int) -> tuple[list[str], Sheet]:
    """The header in row `top` and the rows under it, without comments, repeats of the header or notes at the foot."""
    header = sheet.cells(top)
    titled = sheet.width(top)
    rows = [row for row in range(top + 1, len(sheet)) if sheet.rows[row].lstrip("\ufeff") != sheet.rows[top]]
    rows = [row for row in rows if not (sheet.rows[row].startswith("#") and sheet.width(row) <= titled / 2)]
    while rows and titled > 1 and _is_note(sheet, rows[-1]):
        rows.pop()
    body = sheet.take(rows)
    widths = [body.width(row) for row in range(len(body))]
    if set(widths) == {len(header) + 1} and body.rows[0].startswith('"') and len(set(body.texts([0])[0])) == len(body):
        return ["", *header], body  # R writes no heading over its row names
    # A column without a heading is in order if every row has it. Otherwise a cell has been cut in two.
    room = len(header) if len(set(widths)) == 1 else titled
    for row, width in enumerate(widths):
        if width > room and any(body.cells(row)[room:]):
            raise OrfError(
                f"{sheet.name}, line {body.lines[row]}, has {width:,} cells but the header has {titled:,}. "
                f"Give every column a heading, and put quotation marks round cells that contain '{sheet.separator}'."
            )
    return header[:room], body


def _is_note(sheet: Sheet, row: int) -> bool:
    """Whether a row is a lone remark. One word directly under the table is rather a record without values."""
    text = sheet.cells(row)[0]
    apart = sheet.lines[row] > sheet.lines[row - 1] + 1
    return sheet.width(row) == 1 and not is_number(text) and (apart or " " in text)
