"""How numbers are written in reports and logs."""

from __future__ import annotations

import math

NO_VALUE = "n/a"


def percent(fraction: float | None, digits: int = 1) -> str:
    """0.8631 as '86.3%'."""
    return NO_VALUE if fraction is None or math.isnan(fraction) else f"{fraction:.{digits}%}"


def number(value: float | None, digits: int = 3) -> str:
    """1234.5 as '1,234.500'."""
    return NO_VALUE if value is None or math.isnan(value) else f"{value:,.{digits}f}"


def counted(count: int, singular: str, plural: str = "") -> str:
    """'1 band', '2,151 bands'."""
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"
