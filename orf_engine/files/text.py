"""Turning the bytes of a user's file into text."""

from __future__ import annotations

from pathlib import Path
from typing import TextIO

#: What stands in the text for a byte that is not UTF-8.
UNDECODED = "\ufffd"


def open_text(path: Path) -> TextIO:
    """A file as UTF-8. Instruments write their headers in the computer's code page, which must not hide the numbers."""
    return path.open(encoding="utf-8-sig", errors="replace")


def read_text(path: Path, characters: int = -1) -> str:
    """The text of a file, or its start."""
    with open_text(path) as file:
        return file.read(characters)
