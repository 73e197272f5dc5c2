"""Points in the files that a field crew uses: spreadsheets, GPX for a GPS unit or phone, and KML for Google Earth."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlencode

import numpy as np
from rasterio.crs import CRS

from ..errors import OrfError
from ..files.destinations import file_of
from ..geo.alignment import reproject
from ..geo.vectors import read_features
from ..options.fields import VectorSink, VectorSource, source_name
from ..options.layer import Features
from ..options.reference import (
    DATE_FIELD,
    LABEL_FIELD,
    MAP_FIELD,
    NUMBER_FIELD,
    STRATUM_FIELD,
    STRATUM_SIZE_FIELD,
    WEIGHT_FIELD,
    ZONE_FIELD,
)
from ..readers.column_names import COORDINATE_NAMES, key
from ..readers.header import full_rows, header_and_body, text_columns
from ..readers.numbers import decimal_mark, to_number
from ..readers.sheet import WORKBOOKS, as_text, read_sheets
from ..spectra.classes import Classes, label_key

WGS84 = "EPSG:4326"
_TABLES = (".csv", ".tsv", ".txt", *WORKBOOKS)
_WAYPOINTS = (".gpx", ".kml", ".kmz")
#: What GDAL and QGIS call the texts of a waypoint that a GPS unit, a phone or Google Earth lets one type.
_NOTES = ("cmt", "comment", "desc", "description", "type", "name")
#: Before a waypoint's number, this says that it was drawn by zone, in case a GPS unit drops all else.
_BY_ZONE = "ZP"
_PROMPT = "Class:"
#: Headings that a crew may tidy, as "Map date".
_RESPELLED = {key(name): name for name in (DATE_FIELD, MAP_FIELD, STRATUM_SIZE_FIELD)}
#: Columns of degrees come first: they need no coordinate system.
_DEGREES = [pair for pair in COORDINATE_NAMES if pair[1].startswith("lat")]


def coordinate_fields(points: Features) -> dict[str, list[float]]:
    """Longitude and latitude on WGS 84, to a millimetre; or x and y, for points that are not on the earth."""
    crs = CRS.from_user_input(points.crs) if points.crs else None
    on_earth = crs is not None and (crs.is_geographic or crs.is_projected)
    geometries = reproject(points, CRS.from_user_input(WGS84)).geometries
    places = np.reshape([point["coordinates"] for point in geometries if point], (-1, 2)).round(8)
    return dict(zip(("longitude", "latitude") if on_earth else ("x", "y"), places.T.tolist(), strict=True))


def for_format(points: Features, sink: VectorSink) -> Features:
    """The points as the sink's file format can hold them, so that `read_reference` finds every field again."""
    path = file_of("" if callable(sink) else sink)
    suffix = path.suffix.lower()
    if suffix not in (*_TABLES, *_WAYPOINTS):
        return points
    coordinates = coordinate_fields(points)
    if suffix in _TABLES:
        types = {**points.field_types, **dict.fromkeys(coordinates, float)}
        return replace(points, fields={**points.fields, **coordinates}, field_types=types, style="")
    if "longitude" not in coordinates:
        raise OrfError(f"The map has no georeferencing, so {path.name} cannot hold its points. Choose a GeoPackage.")
    fields = {name: column for name, column in points.fields.items() if name not in coordinates}
    names = [_BY_ZONE * (ZONE_FIELD in fields) + as_text(value) for value in next(iter(fields.values()))]
    if suffix == ".gpx":  # It has fixed fields, and a GPS unit does not show a waypoint's source.
        rows = (dict(zip(fields, map(as_text, row), strict=True)) for row in zip(*fields.values(), strict=True))
        fields = {"name": names, "src": [urlencode(row) for row in rows]}
    else:  # Google Earth shows a description in place of the fields, which hold the map's answer.
        prompt = _PROMPT if STRATUM_FIELD in fields else None
        fields = {"Name": names, "Description": [prompt] * len(names), **fields}
    return replace(reproject(points, CRS.from_user_input(WGS84)), fields=fields, style="")


def is_crew_file(path: str | os.PathLike[str]) -> bool:
    """Whether a file's name says that it is a table or holds waypoints, which GDAL may also open as a raster."""
    return file_of(path).suffix.lower() in (*_TABLES, *_WAYPOINTS)


def read_reference(source: VectorSource, classes: Classes) -> Features:
    """Reference features for a map of these classes, from a layer, a table with coordinates, or waypoints."""
    if isinstance(source, Features):
        features = source
        if not any(features.geometries) and not _coordinate_names(features.fields):
            path = features.path.partition("|")[0]  # QGIS takes a title for the header.
            features = _read_table(path, features.name) if Path(path).suffix.lower() in _TABLES else features
    elif file_of(source).suffix.lower() in _TABLES:
        features = _read_table(os.fspath(source), source_name(source))
    elif os.fspath(source).lower().endswith(".gpx"):
        features = replace(read_features(f"{source}|layername=waypoints"), name=source_name(source))
    else:
        features = read_features(source)
    features = replace(
        features, fields={_RESPELLED.get(key(name), name): column for name, column in features.fields.items()}
    )
    if len(features) and not any(features.geometries):
        features = _placed(_without_strays(features, classes))
    if file_of(features.path).suffix.lower() in _WAYPOINTS or "src" in features.fields:
        features = _with_typed_labels(_unpacked(features), classes)
        names = features.fields.get(_field(features, "name") or "", ())
        if not _field(features, WEIGHT_FIELD) and any(re.match(rf"{_BY_ZONE}\d", as_text(name)) for name in names):
            raise OrfError(
                f"The points of {features.name} were drawn by zone, and have lost their weights on the way. Draw them "
                "again with the same settings as a GeoPackage or XLSX, and copy the labels there by point number."
            )
    return _without_strays(features, classes)


def numbers(features: Features, field: str) -> np.ndarray:
    """A field as numbers, with NaN where it is empty. Text may have a decimal comma."""
    cells = [as_text(value) for value in features.column(field)]
    mark, values = decimal_mark(cells, ";"), []
    for place, cell in enumerate(cells, 1):
        try:
            values.append(to_number(cell, mark))
        except ValueError:
            raise OrfError(f"{features.name}, record {place}: the {field} '{cell[:40]}' is not a number.") from None
    return np.array(values, float)


def _coordinate_names(names: Any) -> list[str]:
    found = {key(name): name for name in names}
    pairs = ([found[axis] for axis in pair] for pair in (*_DEGREES, *COORDINATE_NAMES) if set(pair) <= set(found))
    return next(pairs, [])


def _read_table(source: str, name: str) -> Features:
    """The worksheet that is named, or else the one with coordinates."""
    path, _, wanted = source.partition("|layername=")
    tables = {}
    for title, sheet in read_sheets(Path(path)).items():
        top = next((row for row in full_rows(sheet) if _coordinate_names(sheet.cells(row))), None)
        if top is not None and (wanted in ("", title) or not title):
            header, body = header_and_body(sheet, top)
            tables[title] = text_columns(header, body.texts(range(len(header))))
    if len(tables) > 1:
        raise OrfError(
            f"{name} has points on several worksheets ({', '.join(tables)}). "
            f"Name one: {path}|layername={next(iter(tables))}"
        )
    if not tables:
        if Path(path).suffix.lower() == ".csv" and any((layer := read_features(source)).geometries):
            return layer  # It has a column of well-known text.
        raise _no_coordinates(name)
    fields = {heading: [cell or None for cell in column.tolist()] for heading, column in tables.popitem()[1].items()}
    return Features([None] * len(next(iter(fields.values()))), fields, None, name, path)


def _no_coordinates(name: str) -> OrfError:
    return OrfError(
        f"{name} does not say where its points are. Give it the columns 'longitude' and 'latitude', in decimal "
        "degrees, or 'x' and 'y' in the map's coordinate system."
    )


def _placed(table: Features) -> Features:
    """The rows of a table as points. Coordinates other than degrees are taken to be the map's."""
    if not (names := _coordinate_names(table.fields)):
        raise _no_coordinates(table.name)
    places = np.column_stack([numbers(table, name) for name in names])
    degrees = tuple(map(key, names)) in _DEGREES
    if degrees and (beyond := (np.abs(places) > (360, 90)).any(axis=1)).any():
        raise OrfError(
            f"{table.name}, record {beyond.argmax() + 1}: {names[0]} and {names[1]} are not in decimal degrees. "
            "Check that the decimal marks were kept."
        )
    if STRATUM_SIZE_FIELD in table.fields and (lost := np.isnan(places).any(axis=1)).any():
        raise OrfError(
            f"{table.name}, record {lost.argmax() + 1}, has no coordinates. Fill them in, or delete the row."
        )
    points = [{"type": "Point", "coordinates": xy} if np.isfinite(xy).all() else None for xy in places.tolist()]
    return replace(table, geometries=points, crs=WGS84 if degrees else table.crs)


def _unpacked(waypoints: Features) -> Features:
    """Waypoints with the fields that `for_format` put in their source, or that GDAL put in their extensions."""
    fields = {name.removeprefix("ogr_"): column for name, column in waypoints.fields.items()}
    rows = [
        dict(parse_qsl(as_text(text), keep_blank_values=True))
        for text in fields.get("src") or fields.get("source") or ()
    ]
    packed = {name: [row.get(name) for row in rows] for row in rows[:100] if NUMBER_FIELD in row for name in row}
    return replace(waypoints, fields=packed | fields)


def _with_typed_labels(waypoints: Features, classes: Classes) -> Features:
    """Fill the class field from the waypoints' comments, descriptions, or names such as '17 Infested'."""
    known = {key(name) for name in classes.names}
    notes = [
        [_typed(as_text(text), name.casefold() == "name") for text in column]
        for name, column in waypoints.fields.items()
        if name.casefold() in _NOTES
    ]
    # A text that never names a class holds remarks, or the time that a GPS unit fills in.
    notes = [column for column in notes if any(key(text) in known for text in column)]
    if not notes:
        return waypoints
    notes.sort(key=lambda column: -sum(key(text) in known for text in column))
    field = _field(waypoints, LABEL_FIELD) or LABEL_FIELD
    given = waypoints.fields.get(field, [None] * len(waypoints))
    labels = [
        label if as_text(label).strip() else next((text for text in texts if key(text) in known), texts[0])
        for label, *texts in zip(given, *notes, strict=True)
    ]
    return replace(waypoints, fields={**waypoints.fields, field: labels})


def _typed(text: str, is_name: bool) -> str:
    """The class in a note: what stands before any remark, and after a waypoint's number."""
    text = (
        re.sub(rf"^({_BY_ZONE})?\d+[\s:.,_-]*", "", text.strip())
        if is_name
        else text.strip().removeprefix(_PROMPT).strip()
    )
    return re.split(r"[;\n]|<br", text, maxsplit=1)[0].strip()


def _field(features: Features, name: str) -> str | None:
    return next((found for found in features.fields if label_key(found) == name), None)


def _without_strays(features: Features, classes: Classes) -> Features:
    """A sample without the points that have neither a weight nor a class of the map, such as the crew's boat ramp."""
    if not all(_field(features, name) for name in (WEIGHT_FIELD, LABEL_FIELD, STRATUM_SIZE_FIELD)):
        return features
    known = {key(name) for name in classes.names}
    rows = zip(*(map(as_text, features.column(name)) for name in (WEIGHT_FIELD, LABEL_FIELD)), strict=True)
    kept = [k for k, (weight, label) in enumerate(rows) if weight.strip() or key(label) in known]
    fields = {name: [column[k] for k in kept] for name, column in features.fields.items()}
    return replace(features, geometries=[features.geometries[k] for k in kept], fields=fields)
