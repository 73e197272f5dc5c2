"""From the attributes of spectra to their labels, groups and coordinates."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..errors import OrfError
from ..files.text import UNDECODED
from ..runtime.progress import Progress
from ..runtime.wording import counted
from ..spectra.classes import clean_labels, label_key
from ..spectra.core import Spectra
from .column_names import COORDINATE_NAMES, GROUP_NAMES, LABEL_NAMES, SPECTRUM_NAMES, key
from .header import read_table, text_columns
from .numbers import to_number

_EXTENSIONS = re.compile(r"(\.(asd|sig|sed|txt|csv|tsv|ref|spectrum|spec|ttt|trt|jaz))+$", re.IGNORECASE)
_MAX_WILDCARDS = 8
_MAX_NAME = 255


def describe(
    spectra: Spectra, source: str, label_field: str | None, group_field: str | None, progress: Progress
) -> Spectra:
    """Spectra with the labels, groups and coordinates that their attributes hold."""
    attributes = dict(spectra.attributes)
    labels = _take_column(attributes, label_field, LABEL_NAMES, spectra.labels, source, progress)
    groups = _take_column(attributes, group_field, GROUP_NAMES, spectra.groups, source, progress)
    if labels is not None and max(map(len, labels)) > _MAX_NAME:
        raise OrfError(f"A class name in {source} has more than {_MAX_NAME} characters. Is the class column right?")
    # Classes or groups that differ only in an accent would become one.
    for column in (labels, groups):
        if spoilt := _undecoded(column):
            raise OrfError(
                f"The name '{spoilt}' for the spectra of {source} is not in UTF-8. "
                "Save the table as 'CSV UTF-8' or as an XLSX workbook."
            )
    if spoilt := next(filter(None, map(_undecoded, attributes.values())), ""):
        progress.warn(f"Some text in {source} is not in UTF-8, and has lost its accents: '{spoilt}'.")
    coordinates = _take_coordinates(attributes) if spectra.coordinates is None else spectra.coordinates
    return replace(
        spectra,
        labels=None if labels is None else clean_labels(labels, progress),
        groups=None if groups is None else clean_groups(groups),
        attributes=attributes,
        coordinates=coordinates,
    )


def _undecoded(column: np.ndarray | None) -> str:
    cells = () if column is None else column.tolist()
    return next((cell[:60] for cell in cells if isinstance(cell, str) and UNDECODED in cell), "")


def clean_groups(raw: Sequence[object] | np.ndarray) -> np.ndarray | None:
    """Groups spelt as labels are. What has no group is a group of its own; None if nothing has one."""
    groups = clean_labels(raw)
    if groups.dtype.kind != "U":
        return groups
    if not any(groups):
        return None
    return np.array([group or f"ungrouped {row}" for row, group in enumerate(groups, 1)])


def _take_column(
    attributes: dict[str, np.ndarray],
    field: str | None,
    usual: Collection[str],
    fallback: np.ndarray | None,
    source: str,
    progress: Progress,
) -> np.ndarray | None:
    """The column named `field`, or else the only one with a usual name, or else what the source itself gave.

    A column with a usual name leaves `attributes`.
    """
    if field:
        fitting = [name for name in attributes if name == field]
        fitting = fitting or [name for name in attributes if label_key(name) == label_key(field)]
        if not fitting and (fallback is None or key(field) not in usual):
            raise OrfError(f"{source} has no column '{field}'. Besides bands it has: {_listed(list(attributes))}.")
    else:
        fitting = [name for name in attributes if key(re.sub(r" \(\d+\)$", "", name)) in usual]
    if any(not np.array_equal(attributes[name], attributes[fitting[0]]) for name in fitting):
        ambiguity = f"{source} has columns {' and '.join(map(repr, fitting))}, which differ. Say which one to use."
        if field or usual is GROUP_NAMES:  # to go on without groups would flatter the accuracy
            raise OrfError(ambiguity)
        progress.warn(ambiguity)
        return None
    if not fitting:
        return fallback
    return attributes.pop(fitting[0]) if key(fitting[0]) in usual else attributes[fitting[0]]


def _take_coordinates(attributes: dict[str, np.ndarray]) -> np.ndarray | None:
    """The first pair of coordinate columns. Plain x and y leave `attributes`."""
    names = {key(name): name for name in attributes}
    for pair in COORDINATE_NAMES:
        if all(axis in names for axis in pair):
            try:
                points = np.array(
                    [[to_number(cell, _mark(cell)) for cell in attributes[names[axis]]] for axis in pair]
                ).T
            except ValueError:
                continue
            placed = np.isfinite(points).all(axis=1)
            if placed.any():
                if pair == ("x", "y"):
                    del attributes[names["x"]], attributes[names["y"]]
                return np.where(placed[:, None], points, np.nan)
    return None


def _mark(cell: str) -> str:
    """In a coordinate such as 13,405 the last mark is the decimal one."""
    return "," if cell.count(",") == 1 and cell.rfind(",") > cell.rfind(".") else "."


def with_name_pattern(spectra: Spectra, pattern: str, source: str) -> Spectra:
    """Spectra with the attributes that a pattern such as {label}_{group}_* finds in their names."""
    pieces = re.split(r"(\{[^{}]+\}|\*|\?)", _EXTENSIONS.sub("", pattern.strip()))
    fields = [piece[1:-1].strip() for piece in pieces[1::2] if piece.startswith("{")]
    if not fields or len(set(fields)) < len(fields) or len(pieces) // 2 > _MAX_WILDCARDS:
        raise OrfError(
            f"The name pattern '{pattern}' needs up to {_MAX_WILDCARDS} different names in braces or wildcards, "
            "as in {label}_{group}_*"
        )
    rows = []
    for name in _names(spectra.attributes, source):
        found = _matched(pieces, _EXTENSIONS.sub("", name)[:_MAX_NAME])
        if found is None:
            raise OrfError(f"The name '{name}' in {source} does not fit the pattern '{pattern}'.")
        rows.append(found)
    return _with_attributes(spectra, text_columns(fields, zip(*rows, strict=True)))


def _matched(pieces: list[str], name: str) -> list[str] | None:
    """The text under each pair of braces. Each takes as little as it can, with no search that could run away."""
    found, position = [], len(pieces[0])
    if not name.casefold().startswith(pieces[0].casefold()):
        return None
    for index in range(1, len(pieces), 2):
        hole, literal, last = pieces[index], re.escape(pieces[index + 1]), index == len(pieces) - 2
        if hole == "?":
            shape = "."
        elif literal or last:
            shape = ".*?" if hole == "*" else ".+?"
        else:  # {label}* on healthy00012: a word or a number
            shape = "" if hole == "*" else r"\d+|[^\W\d_]+"
        match = re.compile(f"({shape}){literal}{'$' * last}", re.IGNORECASE).match(name, position)
        if match is None:
            return None
        found += [match[1]] if hole.startswith("{") else []
        position = match.end()
    return found


def with_joined_table(spectra: Spectra, path: Path, source: str, progress: Progress) -> Spectra:
    """Spectra with the columns of a table that has a row for each of their names."""
    table = read_table(path)
    names = _names(spectra.attributes, source)
    places = spectra.attributes.get("file", names)
    endings = [_endings(place) + _endings(name) for place, name in zip(places, names, strict=True)]
    wanted = {ending for choices in endings for ending in choices}
    keys = {title: [_endings(cell) for cell in cells] for title, cells in table.items()}
    title = max(keys, key=lambda column: len(wanted & {ending for cell in keys[column] for ending in cell}), default="")
    if not title or not any(wanted.intersection(cell) for cell in keys[title]):
        raise OrfError(f"No column of {path.name} holds the names of the spectra, such as '{names[0]}'.")
    lookup: dict[str, list[int]] = {}
    for row, cell in enumerate(keys[title]):
        # A path stands for the longest part of it that the spectra know.
        lookup.setdefault(next(filter(wanted.__contains__, cell), ""), []).append(row)
    del table[title]
    rows = []
    for name, choices in zip(names, endings, strict=True):
        fitting = next((lookup[ending] for ending in choices if ending in lookup), [-1])
        if any(cells[row] != cells[fitting[0]] for row in fitting[1:] for cells in table.values()):
            raise OrfError(f"{path.name} has rows for '{name}' that differ. Keep one, or add the folder to the name.")
        rows.append(fitting[0])
    if missing := [name for name, row in zip(names, rows, strict=True) if row < 0]:
        progress.warn(f"{path.name} has no row for {counted(len(missing), 'spectrum', 'spectra')}: {_listed(missing)}.")
    return _with_attributes(spectra, {name: np.append(cells, "")[rows] for name, cells in table.items()})


def _endings(name: str) -> list[str]:
    """'a/b/c.asd' as 'a/b/c', 'b/c' and 'c'."""
    parts = re.split(r"[/\\]", label_key(_EXTENSIONS.sub("", name[-_MAX_NAME:])))
    return ["/".join(parts[start:]) for start in range(len(parts))] if name else []


def _names(attributes: Mapping[str, np.ndarray], source: str) -> list[str]:
    titles = {key(name): name for name in attributes}
    for usual in SPECTRUM_NAMES:
        if usual in titles:
            return attributes[titles[usual]].tolist()
    raise OrfError(f"{source} has no column of spectrum names. Call one 'name'.")


def _with_attributes(spectra: Spectra, added: Mapping[str, np.ndarray]) -> Spectra:
    """Attributes that the user adds take the place of the source's own class, group or columns of the same name."""
    replaced = set(map(key, added))
    for usual in (LABEL_NAMES, GROUP_NAMES):
        replaced |= usual if replaced & usual else set()
    kept = {name: cells for name, cells in spectra.attributes.items() if key(name) not in replaced}
    return replace(spectra, attributes=kept | dict(added))


def _listed(names: Sequence[str], limit: int = 40) -> str:
    return (", ".join(names[:limit]) + (", ..." if len(names) > limit else "")) or "nothing"
