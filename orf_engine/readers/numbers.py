"""Numbers as people and spreadsheets write them."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable

import numpy as np

#: What R, spreadsheets and databases write in an empty cell.
NO_TEXT = frozenset({"", "NA", "N/A", "n/a", "#N/A", "NULL", "NaN", "nan"})
_NO_NUMBER = {text.casefold() for text in NO_TEXT} | {"none", "-", "--", ".", "?", "#div/0!", "#value!", "#num!", "#nv"}
_NO_NUMBER |= {"\ufffd", "\u221e", "-\u221e"}  # Java's NaN and infinities, in Ocean Optics' exports
_PLAIN = re.compile(r"[-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?")
# For each decimal mark, a number whose thousands are set apart by something else.
_GROUPED = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}([,' \xa0\u202f\u2019])\d{3}(?:\1\d{3})*(?:\.\d*)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}([.' \xa0\u202f\u2019])\d{3}(?:\1\d{3})*(?:,\d*)?"),
}


def is_number(text: str) -> bool:
    """Whether a cell holds a plain number, with a decimal point or comma."""
    return _PLAIN.fullmatch(text.strip()) is not None


def to_number(text: str, mark: str = ".") -> float:
    """The number in a cell, NaN for an empty one, or ValueError. `mark` settles what '1,234' and '1.234' mean."""
    text = text.strip().replace("\u2212", "-")
    if text.casefold() in _NO_NUMBER:
        return math.nan
    divisor = 100 if text.endswith("%") else 1
    text = text.removesuffix("%").rstrip()
    if grouped := _GROUPED[mark].fullmatch(text):
        text = text.replace(grouped[1], "")
    if "_" in text:  # which Python alone takes for a digit separator
        raise ValueError(text)
    return float(text.replace(",", ".")) / divisor


def decimal_mark(cells: Iterable[str], separator: str) -> str:
    """The decimal mark of a table, from a sample of its numbers."""
    votes = {".": 0.0, ",": 0.0}
    for cell in map(str.strip, cells):
        for mark, other in (".,", ",."):
            if cell.rfind(mark) > cell.rfind(other):
                ambiguous = _GROUPED[other].fullmatch(cell)
                votes[mark] += 1 if not ambiguous else 0 if mark == separator else 1e-9
    return max(votes, key=votes.__getitem__)


def look_like_thousands(values: np.ndarray) -> bool:
    """Whether whole numbers in the hundreds stand beside values like 1.234, as when that means 1234."""
    finite = np.abs(values[np.isfinite(values)])
    fractions = finite[finite != np.round(finite)]
    if not len(fractions) or not 100 <= finite.max() < 1000:
        return False
    return fractions.min() > 1 and fractions.max() < 66 and np.allclose(fractions, np.round(fractions, 3), 0, 1e-9)
