"""What was done to which zone and when, from a table or from fields of the zones."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ..errors import OrfError
from ..geo.vectors import read_features
from ..options.fields import VectorSource, source_name
from ..options.layer import Features
from ..readers.header import filled, header_and_body, text_columns
from ..readers.numbers import NO_TEXT
from ..readers.sheet import WORKBOOKS, as_text, read_sheets
from ..runtime.dates import typed_dates
from ..runtime.wording import listed
from ..spectra.classes import label_key, label_words
from .regions import FIRST_ZONE

_TABLES = (".csv", ".tsv", ".txt", *WORKBOOKS)
_TITLE_ROWS = 20
#: Words in the headings of columns, in English, Spanish, Portuguese, French and German.
_WHEN = re.compile(r"date|datum|fecha|\b(data|day|when|start|started|on)\b")
_WHAT = re.compile(r"treat|trata|traite|behandl|ma(ss|ß)nahme|\b(action|activity|method|what|intervention|type|work)\b")
_TREATMENT_FIELD = re.compile(r"^(treat|trata|traite|behandl)")
_NOTHING = {label_key(text) for text in NO_TEXT} | {"-", "0", "no", "none", "false", "nothing", "control", "untreated"}
_NOTHING |= {"no treatment", "not treated", "untreated control", "reference"}
_UNNAMED = {"", "1", "x", "y", "yes", "true", "treated"}
_EVERYWHERE = {"all", "all zones", "whole lake", "whole site", "whole map"}
#: A date among other words, the surest spelling first.
_DATES_IN_TEXT = (
    r"\b\d{1,4}([-/.])\d\d?\1\d{1,4}\b([T ]\d\d?:\d\d\S*)?|\b\d{8}\b|\b\d{4}-\d\d\b",
    r"\b(\d\d?(st|nd|rd|th)?[ -])?[^\W\d_]{3,}[ -](\d\d?,? )?\d{4}\b",
)


class Treatment(NamedTuple):
    """One thing done to one region."""

    region: int
    date: str
    name: str


class _Entry(NamedTuple):
    regions: Sequence[int]
    what: str
    when: str
    place: str  # for messages


def treatment_fields(zones: Features) -> list[str]:
    """The fields of the zones that are named like 'treatment', those for dates last."""
    names = [name for name in zones.fields if _TREATMENT_FIELD.search(label_words(name))]
    return sorted(names, key=lambda name: bool(_WHEN.search(label_words(name))))


def from_fields(zones: Features, names: Sequence[str], field: str, date_field: str | None) -> list[Treatment]:
    """The treatments in a field of the zones. It holds their dates too, unless another field does."""
    texts = _texts(zones.column(field))
    if date_field is None and not any(_parted(text)[1] for text in texts):
        others = [name for name in (*treatment_fields(zones), *zones.fields) if label_key(name) != label_key(field)]
        date_field = _heading(others, _WHEN)
    dates = _texts(zones.column(date_field)) if date_field else [""] * len(zones)
    entries = []
    for region, (name, text, when) in enumerate(zip(names, texts, dates, strict=True), FIRST_ZONE):
        for part in filter(str.strip, text.split(";")):
            what, stated_date = _parted(part)
            if not what and not _TREATMENT_FIELD.search(label_words(field)):
                what = field.capitalize()  # a field such as 'sprayed', which holds dates
            entries += [
                _Entry([region], what, day, f"{zones.name}, {name}") for day in (stated_date or when).split(";")
            ]
    return _treatments(entries, zones.name)


def from_table(source: VectorSource, names: Sequence[str]) -> list[Treatment]:
    """The treatments in a table with a row for each. Without zones (`names`), they are of the whole map."""
    title, columns = _columns(source)
    if not (when := _heading(columns, _WHEN)):
        raise OrfError(f"{title} needs the columns 'zone', 'date' and 'treatment', and has none for the date.")
    regions: dict[str, list[int]] = {}
    for region, name in enumerate(names, FIRST_ZONE):
        for spelling in {name, re.sub(r" \(\d+\)$", "", name)}:  # Zones that share a name are numbered.
            regions.setdefault(label_key(spelling), []).append(region)
    regions = {word: list(range(FIRST_ZONE, FIRST_ZONE + len(names))) for word in _EVERYWHERE} | regions
    others = [heading for heading in columns if heading != when]
    matches = {heading: sum(label_key(cell) in regions for cell in columns[heading]) for heading in others}
    where = _heading(others, re.compile(r"^zon[ea]")) or max(
        filter(matches.get, others), key=matches.__getitem__, default=None
    )
    what = _heading([heading for heading in others if heading != where], _WHAT)
    if len(names) > 1 and not where:
        raise OrfError(f"No column of {title} names a zone. Add a column 'zone'. {_zones_are(names)}")
    entries = []
    for row, day in enumerate(columns[when]):
        zone, done = (columns[heading][row] if heading else "" for heading in (where, what))
        if label_key(done) in _NOTHING and (done or not day):
            continue
        parts = [zone] if label_key(zone) in regions else re.split(r"[;,&+]| and ", zone)
        if names and where and (lost := [part.strip() for part in parts if label_key(part) not in regions]):
            raise OrfError(f"{title}, record {row + 1}: there is no zone '{lost[0]}'. {_zones_are(names)}")
        chosen = (
            [k for part in parts for k in regions[label_key(part)]] if names and where else [FIRST_ZONE * len(names)]
        )
        entries.append(_Entry(chosen, done, day, f"{title}, record {row + 1}"))
    return _treatments(entries, title)


def _zones_are(names: Sequence[str]) -> str:
    return f"The zones are {listed([*names[:12], *['others'] * (len(names) > 12)])}."


def _heading(headings: Iterable[str], words: re.Pattern[str]) -> str | None:
    return next((heading for heading in headings if words.search(label_words(heading))), None)


def _texts(values: Iterable[object]) -> list[str]:
    return [as_text(value).strip() for value in values]


def _columns(source: VectorSource) -> tuple[str, Mapping[str, list[str]]]:
    """The table's name, and its cells by heading."""
    path, _, page = (source.path if isinstance(source, Features) else os.fspath(source)).partition("|layername=")
    # QGIS takes a title for the header, so its layer serves only if that has gone well.
    is_read = (
        isinstance(source, Features) and _is_header([*source.fields]) and "field" not in label_words([*source.fields])
    )
    if is_read or Path(path).suffix.lower() not in _TABLES:
        layer = read_features(source)
        return layer.name, {heading: _texts(column) for heading, column in layer.fields.items()}
    sheets = read_sheets(Path(path))
    for sheet in [sheets[page]] if page in sheets else sheets.values():
        if rows := [row for row in range(min(len(sheet), _TITLE_ROWS)) if _is_header(sheet.cells(row))]:
            header, body = header_and_body(sheet, max(reversed(rows), key=lambda row: filled(sheet.cells(row))))
            columns = text_columns(header, body.texts(range(len(header))))
            return sheet.name, {heading: _texts(column) for heading, column in columns.items()}
    return source_name(path), {}


def _is_header(cells: Sequence[str]) -> bool:
    return filled(cells) > 1 and bool(_heading(cells, _WHEN)) and not any(re.search(r"\d\d", cell) for cell in cells)


def _parted(text: str) -> tuple[str, str]:
    """What and when, from 'Sprayed on 20 May 2024'."""
    for pattern in _DATES_IN_TEXT:
        if found := re.search(pattern, text):
            rest = re.sub(r"\b(on|in) *$", "", text[: found.start()]) + text[found.end() :]
            return rest.replace("()", "").strip(" ,:-"), found[0]
    return text.strip(), ""


def _treatments(entries: Sequence[_Entry], source: str) -> list[Treatment]:
    """In order of date. Names that differ only in letter case or spacing are one."""
    entries = [entry for entry in entries if not entry.what or label_key(entry.what) not in _NOTHING]
    if undated := [entry for entry in entries if not entry.when.strip()]:
        raise OrfError(f"{undated[0].place}: the treatment '{undated[0].what}' has no date. Give one, as 2024-03-18.")
    spellings = list(dict.fromkeys(entry.when for entry in entries))
    try:
        dates = dict(zip(spellings, typed_dates(spellings), strict=True))
    except OrfError as error:
        raise OrfError(f"The treatments in {source}: {error}") from error
    names = dict.fromkeys(_UNNAMED, "Treatment")
    found = [
        Treatment(region, dates[entry.when], names.setdefault(label_key(entry.what), " ".join(entry.what.split())))
        for entry in entries
        for region in entry.regions
    ]
    return sorted(set(found), key=lambda each: (each.date, each.region, each.name))
