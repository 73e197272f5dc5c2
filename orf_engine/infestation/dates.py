"""The dates of a series of maps."""

from __future__ import annotations

import datetime
import re
from collections.abc import Sequence

from ..errors import OrfError
from ..raster.bands import read_bands
from ..raster.classified import ClassRaster

_YEAR = r"(?<!\d)((?:19|20)\d\d)"
#: A day; else a month or a year alone.
_PATTERNS = (rf"{_YEAR}[-_./]?(\d\d)[-_./]?(\d\d)", rf"{_YEAR}[-_./](\d\d)(?!\d)", rf"{_YEAR}(?!\d)")


def find_date(text: str) -> str | None:
    """The first date in a text that starts with its year, as 2024-03-18, 2024-03 or 2024."""
    for pattern in _PATTERNS:
        for match in re.finditer(pattern, text):
            try:
                as_day("-".join(match.groups()))
            except ValueError:
                continue
            return "-".join(match.groups())
    return None


def as_day(date: str) -> datetime.date:
    """A date from `find_date`; a month or year stands for its first day."""
    return datetime.date.fromisoformat(f"{date}-01-01"[:10])


def map_dates(rasters: Sequence[ClassRaster], given: Sequence[str]) -> list[str] | None:
    """The date of each map: as given, else from its metadata, else from its name. None if one of them has none."""
    if given and len(given) != len(rasters):
        raise OrfError(f"There are {len(rasters)} maps and {len(given)} dates. Give one date for each map, or none.")
    dates: list[str | None] = [*map(_given, given)] if given else [*map(_stated, rasters)]
    found = [date for date in dates if date]
    if len(found) < len(dates):
        return None
    for place, day in enumerate(days := [as_day(date) for date in found]):
        if day in days[:place]:
            raise OrfError(
                f"{rasters[days.index(day)].name} and {rasters[place].name} have the same date, {found[place]}. "
                "Give the dates of the maps; or if they are tiles of one image, merge them first."
            )
    return found


def _given(text: str) -> str:
    date = find_date(text)
    if not date or re.sub(r"\D", "", date) != re.sub(r"\D", "", text):
        raise OrfError(f"'{text}' is not a date. Write the year first, as in 2024-03-18.")
    return date


def _stated(raster: ClassRaster) -> str | None:
    return (raster.origin and raster.origin.date) or read_bands(raster.dataset).date or find_date(raster.name)
