"""What the name of a column says about it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..spectra.core import Bands
from ..spectra.wavelengths import MICROMETRE_LIMIT, in_order, stated_wavelength, to_nanometres

# Names in the form that `key` gives.
LABEL_NAMES = frozenset({"label", "labels", "class", "classes", "classname", "classlabel", "category"})
GROUP_NAMES = frozenset({"group", "groups", "groupid"})
SPECTRUM_NAMES = ("name", "spectranames", "filename", "file", "samplename", "spectrum", "sample", "sampleid", "id")
COORDINATE_NAMES = (
    *(("x", "y"), ("easting", "northing"), ("xcoord", "ycoord"), ("utmx", "utmy"), ("pointx", "pointy")),
    *(("longitude", "latitude"), ("lon", "lat"), ("long", "lat"), ("lng", "lat")),
)

_AXIS = re.compile(r"(cent(re|er|ral))?(wavelengths?|wvl|wl|wave|lambda|nm|[uμ]m)(in)?(nm|[uμ]?m|nanom.*|micro.*)?")
_NUMBERED = re.compile(r"(\D*?)(\d{1,6}(?:[.,_]\d+)?(?:e[-+]?\d\d?)?)(\D*)")
_THOUSANDS = re.compile(r"[12][.,]\d{3}")
#: A thousands separator that can be nothing else, as in 1,034.4 or 1 235.
_GROUPED = re.compile(r"(?<=(?<![\w.,])[1-9])(,(?=\d{3}\.\d)|\.(?=\d{3},\d)|[\s'](?=\d{3}(?!\d)))")
_TITLED = re.compile(r"b\d+ \(.+\)")
_BAND = re.compile(r"(sr|toa)?(b|band|ch|channel)|oa")
_WAVELENGTH = re.compile(r"|x|w|wl|wv|wvl|wave|wavelength|lambda|nm|r|rrs|rho|ref|refl|reflectance|spc|spec")
_COLOUR = re.compile(
    r"(band)?(coastal(aerosol|blue)?|blue|green|yellow|red|rededge|nir|nearinfrared|swir)\d{0,3}|[rgb]"
)
_SHORTEST_NM, _SHORTEST_UM, _VISIBLE_NM = 180, 0.17, 380
_SENTINEL_8A = (("8", "a"), ("08", "a"))
_LONG_SERIES = 8
_MAX_NAME = 200


class BandColumns(NamedTuple):
    """The columns of a table that are bands."""

    columns: list[int]
    bands: Bands
    sure: bool  # False for a mere series, such as v1, v2, v3, which could as well name spectra

    @property
    def distinct(self) -> bool:
        """Whether the bands differ, but for a few that rounding has made equal where detectors overlap."""
        return len(set(self.bands.names)) >= 0.9 * len(self.columns)


def key(name: str) -> str:
    """A name without case, spaces and punctuation."""
    return "".join(filter(str.isalnum, name.casefold()))


def is_axis(name: str) -> bool:
    """Whether this is the heading of a column of wavelengths."""
    return _AXIS.fullmatch(key(name)) is not None


def is_width(name: str) -> bool:
    """Whether this is the heading of the bands' widths."""
    return key(name).startswith(("fwhm", "bandwidth"))


def is_descriptive(name: str) -> bool:
    """Whether this is a usual heading of a column that describes spectra."""
    return key(name) in LABEL_NAMES | GROUP_NAMES | {*SPECTRUM_NAMES, "species", "x", "fid", "date"}


def find_bands(names: Sequence[str]) -> BandColumns | None:
    """The largest family of names that are bands: wavelengths, numbered bands or colours, all written alike."""
    families: dict[tuple[str, str], dict[int, str]] = {}
    stated, titled, colours = {}, {}, {}
    for column, name in enumerate(names):
        if len(name) > _MAX_NAME:
            continue
        name = _GROUPED.sub("", name)
        if wavelength := stated_wavelength(name):
            stated[column] = wavelength
        elif _TITLED.fullmatch(name):
            titled[column] = names[column].partition(" ")[2][1:-1]
        elif match := _NUMBERED.fullmatch(name.casefold()):
            prefix, suffix = key(match[1]), key(match[3])
            families.setdefault((prefix, "" if (match[2], suffix) in _SENTINEL_8A else suffix), {})[column] = match[2]
        if _COLOUR.fullmatch(key(name)):
            colours[column] = name
    found = [_family(prefix, suffix, members, names) for (prefix, suffix), members in families.items()]
    found += [
        _at(_main_series(stated, names)),
        _named(titled, True),
        _named(colours, True) if len(colours) > 1 else None,
    ]
    return max(filter(None, found), key=_rank, default=None)


def _rank(found: BandColumns) -> tuple[bool, int, bool]:
    return found.sure and len(found.columns) > 2, len(found.columns), found.bands.wavelengths is not None


def _main_series(stated: dict[int, float], names: Sequence[str]) -> dict[int, float]:
    """Of names with a unit, those of the first commonest form: '550 nm', but not 'sd 550 nm' or 'PRI 531nm'."""
    series: dict[str, dict[int, float]] = {}
    for column, wavelength in stated.items():
        series.setdefault("".join(filter(str.isalpha, names[column].casefold())), {})[column] = wavelength
    largest = max(series.values(), key=len, default={})
    return largest if len(largest) > 2 else stated  # 'Blue (475 nm)', 'Green (560 nm)' have no common form


def _family(prefix: str, suffix: str, members: dict[int, str], names: Sequence[str]) -> BandColumns | None:
    banded = _BAND.fullmatch(prefix) is not None
    spectral = _WAVELENGTH.fullmatch(prefix) is not None and _WAVELENGTH.fullmatch(suffix) is not None
    if not banded and len(members) < (2 if spectral else 3 if prefix in ("sample", "rvalue") else _LONG_SERIES):
        return None
    numbers = {column: float(re.sub("[,_]", ".", text)) for column, text in members.items()}
    if not banded:
        if max(numbers.values()) >= _SHORTEST_NM:  # 990, 995, 1,000
            numbers |= {
                column: float(round(numbers[column] * 1000))
                for column, text in members.items()
                if _THOUSANDS.fullmatch(text)
            }
        numbers = _without_years(numbers)
    # A detector's first pixels may lie in the far ultraviolet. Numbered bands start lower, and end sooner.
    reaches_visible = spectral and not banded and max(numbers.values(), default=0) >= _VISIBLE_NM
    continued = reaches_visible and sum(number < MICROMETRE_LIMIT for number in numbers.values()) <= 3
    shortest = MICROMETRE_LIMIT if continued else _SHORTEST_NM
    large = {column: number for column, number in numbers.items() if number >= shortest}
    strays = len(numbers) - len(large)
    if strays <= (0 if banded else 3) and strays < len(large):
        return BandColumns(list(large), Bands.at(np.array(list(large.values()))), banded or spectral)
    if all(number.is_integer() for number in numbers.values()):
        return _named({column: names[column] for column in numbers}, banded)
    if (banded or spectral) and _SHORTEST_UM <= min(numbers.values()) <= max(numbers.values()) < MICROMETRE_LIMIT:
        return _at(dict(zip(numbers, to_nanometres(np.array(list(numbers.values())), None, "")[0], strict=True)))
    return None


def _without_years(numbers: dict[int, float]) -> dict[int, float]:
    """A column named 2019 is a year if it is far from the other bands, or at one end and out of their order."""
    rest = {column: value for column, value in numbers.items() if not (value.is_integer() and 1980 <= value < 2050)}
    if len(rest) < 2:
        return {}
    others, first, last = np.array(list(rest.values())), min(rest), max(rest)
    reach = max(250, 1.5 * np.diff(np.sort(others)).max())
    rising = in_order(others) and others[0] < others[-1]

    def is_year(column: int, value: float) -> bool:
        misplaced = (column < first and value > others[0]) or (column > last and value < others[-1])
        return (rising and misplaced) or np.abs(others - value).min() > reach

    return {column: value for column, value in numbers.items() if column in rest or not is_year(column, value)}


def _at(wavelengths: dict[int, float]) -> BandColumns | None:
    if not wavelengths:
        return None
    return BandColumns(list(wavelengths), Bands.at(np.array(list(wavelengths.values()))), True)


def _named(names: dict[int, str], sure: bool) -> BandColumns | None:
    return BandColumns(list(names), Bands(tuple(names.values())), sure) if names else None
