"""What the name of a column says about it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..core import Bands
from ..wavelengths import MICROMETRE_LIMIT, stated_wavelength, to_nanometres

# Names in the form that `key` gives.
LABEL_NAMES = frozenset({"label", "labels", "class", "classes", "classname", "classlabel", "category"})
GROUP_NAMES = frozenset({"group", "groups", "groupid"})
SPECTRUM_NAMES = ("name", "spectranames", "filename", "file", "samplename", "spectrum", "sample", "sampleid", "id")
COORDINATE_NAMES = (
    *(("x", "y"), ("easting", "northing"), ("xcoord", "ycoord"), ("utmx", "utmy"), ("pointx", "pointy")),
    *(("longitude", "latitude"), ("lon", "lat"), ("long", "lat"), ("lng", "lat")),
)

_AXIS = re.compile(r"(cent(re|er|ral))?(wavelengths?|wvl|wl|wave|lambda|nm|[uμ]m)(in)?(nm|[uμ]m|nanom.*|micro.*)?")
_NUMBERED = re.compile(r"(\D*?)(\d{1,6}(?:[.,_]\d+)?(?:e[-+]?\d\d?)?)(\D*)")
_TITLED = re.compile(r"b\d+ \((.+)\)")
_BAND = re.compile(r"(sr|toa)?(b|band|ch|channel)|oa")
_WAVELENGTH = re.compile(r"|x|w|wl|wv|wvl|wave|wavelength|lambda|nm|r|rrs|rho|ref|refl|reflectance|spc|spec")
_COLOUR = re.compile(
    r"(band)?(coastal(aerosol|blue)?|blue|green|yellow|red|rededge|nir|nearinfrared|swir|[rgb])\d{0,2}"
)
_SHORTEST_NM, _SHORTEST_UM = 180, 0.18
_LONG_SERIES = 8
_MAX_NAME = 200


class BandColumns(NamedTuple):
    """The columns of a table that are bands."""

    columns: list[int]
    bands: Bands
    sure: bool  # False for a mere series, such as v1, v2, v3, which could as well name spectra


def key(name: str) -> str:
    """A name without case, spaces and punctuation."""
    return "".join(filter(str.isalnum, name.casefold()))


def is_axis(name: str) -> bool:
    """Whether this is the heading of a column of wavelengths."""
    return _AXIS.fullmatch(key(name)) is not None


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
        if wavelength := stated_wavelength(name):
            stated[column] = wavelength
        elif match := _TITLED.fullmatch(name):
            titled[column] = match[1]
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


_SENTINEL_8A = (("8", "a"), ("08", "a"))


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
    large = {column: number for column, number in numbers.items() if number >= _SHORTEST_NM}
    if large and not banded:  # 990, 995, 1,000
        large |= {c: float(re.sub(r"\D", "", t)) for c, t in members.items() if re.fullmatch(r"[12][.,]\d{3}", t)}
    strays = len(numbers) - len(large)
    if strays <= (0 if banded else 3) and strays < len(large):
        found = _at(_without_years(dict(sorted(large.items()))))
        return found and found._replace(sure=banded or spectral)
    if all(number.is_integer() for number in numbers.values()):
        return _named({column: names[column] for column in members}, banded)
    if (banded or spectral) and _SHORTEST_UM <= min(numbers.values()) <= max(numbers.values()) < MICROMETRE_LIMIT:
        return _at(dict(zip(numbers, to_nanometres(np.array(list(numbers.values())), None, "")[0], strict=True)))
    return None


def _without_years(wavelengths: dict[int, float]) -> dict[int, float]:
    """Columns named 2019 and 2020 are years unless the spectrum has other bands near them."""
    years = {column for column, value in wavelengths.items() if value.is_integer() and 1980 <= value < 2050}
    rest = {column: value for column, value in wavelengths.items() if column not in years}
    if not any(1750 < value < 2350 for value in rest.values()):
        return rest
    # Among real bands, a year stands apart from them, or at an end of the row where it breaks their order.
    first, last = min(rest), max(rest)
    ordered = np.mean(np.diff(list(rest.values())) > 0) > 0.9 if len(rest) > 1 else False
    outside = {c for c in years if (c < first and wavelengths[c] > rest[first]) or (c > last and rest[last] > 2050)}
    return {column: value for column, value in wavelengths.items() if not (ordered and column in outside)}


def _at(wavelengths: dict[int, float]) -> BandColumns | None:
    if not wavelengths:
        return None
    return BandColumns(list(wavelengths), Bands.at(np.array(list(wavelengths.values()))), True)


def _named(names: dict[int, str], sure: bool) -> BandColumns | None:
    return BandColumns(list(names), Bands(tuple(names.values())), sure) if names else None
