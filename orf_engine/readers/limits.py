"""How large an input of spectra may be. docs/reference/inputs.md lists these for users."""

from __future__ import annotations

from pathlib import Path

from ..errors import OrfError

MAX_FILE_BYTES = 2 * 10**9
MAX_INSTRUMENT_BYTES = 20 * 10**6
MAX_WORKBOOK_BYTES = 10**9  # unpacked
MAX_ROWS = 2_000_000
MAX_COLUMNS = 200_000
MAX_VALUES = 250_000_000
MAX_FILES = 200_000


def check_file(path: Path, limit: int = MAX_FILE_BYTES) -> None:
    """Refuse what is not a file, or is larger than `limit` bytes."""
    if not path.is_file():
        raise OrfError(f"There is no file {path}.")
    if path.stat().st_size > limit:
        raise OrfError(f"{path.name} is too large: such a file may have up to {limit // 10**6:,} MB.")


def check_values(count: int, name: str) -> None:
    """Refuse more spectra x bands than fit in an ordinary computer's memory."""
    if count > MAX_VALUES:
        raise OrfError(f"{name} holds more than {MAX_VALUES:,} values (spectra times bands). Use fewer spectra.")
