"""Turning the bytes of a user's file into text."""

from __future__ import annotations

import io
from pathlib import Path
from typing import BinaryIO, TextIO

#: What stands in the text for a byte that is not UTF-8.
UNDECODED = "\ufffd"


def open_text(path: Path) -> TextIO:
    """A file, to be read line by line."""
    return _as_text(path.open("rb"))


def read_text(path: Path, characters: int = -1) -> str:
    """The text of a file, or its start."""
    with open_text(path) as file:
        return file.read(characters)


def decoded(content: bytes) -> str:
    """The text of bytes from an archive, a binary file or another program."""
    return _as_text(io.BytesIO(content)).read()


def _as_text(stream: BinaryIO) -> TextIO:
    """Instruments write their headers in the computer's code page, which must not hide the numbers."""
    return io.TextIOWrapper(stream, encoding="utf-8-sig", errors="replace")
