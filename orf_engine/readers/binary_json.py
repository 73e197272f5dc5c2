"""Qt 5's binary JSON, in which versions of the EnMAP-Box stored spectra. Qt 6 no longer reads it.

After an 8-byte header comes a container: its size, its kind and length, the place of its table, its data, its table.
"""

from __future__ import annotations

import struct
from typing import Any

MAGIC = b"qbjs\x01\0\0\0"
_BOOLEAN, _NUMBER, _STRING, _ARRAY = 1, 2, 3, 4
_MAX_KEYS = 32


def flat_object(data: bytes) -> dict[str, Any]:
    """An object of numbers, texts and lists of numbers. Anything nested deeper is None; damage raises ValueError."""
    try:
        base = len(MAGIC)
        table = _table(data, base)
        if len(table) > _MAX_KEYS:
            raise ValueError("too many entries")
        found = {}
        for offset in table:
            (word,) = struct.unpack_from("<I", data, base + offset)
            start = base + (word >> 5)
            if word & 7 == _ARRAY:
                value: Any = [_scalar(data, start, item) for item in _table(data, start)]
            else:
                value = _string(data, start, word & 8) if word & 7 == _STRING else _scalar(data, base, word)
            found[_string(data, base + offset + 4, word & 16)] = value
        return found
    except struct.error as error:
        raise ValueError("cut short") from error


def _table(data: bytes, base: int) -> tuple[int, ...]:
    _, kind_and_length, offset = struct.unpack_from("<III", data, base)
    return struct.unpack_from(f"<{kind_and_length >> 1}I", data, base + offset)


def _scalar(data: bytes, base: int, word: int) -> Any:
    """A word holds 3 bits of type, 2 flags, and 27 bits that are a small integer or the place of a double."""
    kind, payload = word & 7, word >> 5
    if kind == _NUMBER and word & 8:
        return payload - (payload >> 26 << 27)
    if kind == _NUMBER:
        return struct.unpack_from("<d", data, base + payload)[0]
    return bool(payload) if kind == _BOOLEAN else None


def _string(data: bytes, start: int, narrow: int) -> str:
    count, unit = ("<H", "B") if narrow else ("<I", "H")
    (length,) = struct.unpack_from(count, data, start)
    return "".join(map(chr, struct.unpack_from(f"<{length}{unit}", data, start + struct.calcsize(count))))
