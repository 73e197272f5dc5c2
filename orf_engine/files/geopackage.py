"""Changing one layer of a GeoPackage that holds others, and that QGIS may have open.

GDAL writes the layer into a working copy. SQLite's backup then writes the copy back in one transaction, so the file
is never swapped under a connection, and after a failure or a kill it is as it was.
"""

from __future__ import annotations

import hashlib
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from ..errors import OrfError
from .companions import Seal, seal_of, sealed

_WAIT_SECONDS = 2
#: The table in which QGIS looks for a layer's styles.
_STYLE_TABLE = """CREATE TABLE IF NOT EXISTS layer_styles (id INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL,
    f_table_catalog TEXT(256), f_table_schema TEXT(256), f_table_name TEXT(256), f_geometry_column TEXT(256),
    styleName TEXT(30), styleQML TEXT, styleSLD TEXT, useAsDefault BOOLEAN, description TEXT, owner TEXT(30),
    ui TEXT(30), update_time DATETIME DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ', 'now')))"""


def is_geopackage(path: Path) -> bool:
    """Whether the name is that of a GeoPackage."""
    return path.suffix.lower() == ".gpkg"


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise OrfError(
            f"Cannot write to {path.name}: {error}. If a program is using it, close it there, or choose another name."
        ) from error


@contextmanager
def _connected(path: Path) -> Iterator[sqlite3.Connection]:
    # Only SQLite may open the file: on POSIX, closing any other handle drops the locks that QGIS holds on it.
    with _explained(path), closing(sqlite3.connect(path, timeout=_WAIT_SECONDS)) as database, database:
        yield database


def exists(path: Path) -> bool:
    """Whether there is a GeoPackage of this name, with or without layers."""
    if not is_geopackage(path) or not path.is_file():
        return False
    with _connected(path) as database:
        try:
            return _has_table(database, "gpkg_contents")
        except sqlite3.DatabaseError as error:
            if "not a database" in str(error):
                return False
            raise


def layers(path: Path) -> dict[str, str]:
    """The kind of each layer: features, attributes or tiles."""
    if not exists(path):
        return {}
    with _connected(path) as database:
        found = database.execute("SELECT table_name, data_type FROM gpkg_contents")
        return {name: kind for name, kind in found if name not in ("layer_styles", "ogr_empty_table")}


def require_unlocked(path: Path) -> None:
    """Raise OrfError if another program is in the middle of writing to the file."""
    with _connected(path) as database:
        database.execute("BEGIN IMMEDIATE")


def is_being_edited(path: Path) -> bool:
    """QGIS keeps a write-ahead log while it edits. One that a crash left has gone once `layers` has read the file."""
    return Path(f"{path}-wal").exists()


def was_edited(path: Path, layer: str) -> bool | None:
    """Whether the layer has changed since we wrote it; None if nothing shows that we did."""
    with _connected(path) as database:
        seal = next(filter(None, (seal_of(style) for _, style, _ in _styles(database, layer))), None)
        return None if seal is None else seal.data != _checksum(database, layer)


def store_style(path: Path, layer: str, style: str) -> None:
    """Store a style in place of our earlier one. The user's styles stay, and so does their choice of a default."""
    with _connected(path) as database:
        database.execute(_STYLE_TABLE)
        database.execute(
            "INSERT OR IGNORE INTO gpkg_contents (table_name, data_type, identifier, srs_id) "
            "VALUES ('layer_styles', 'attributes', 'layer_styles', 0)"
        )
        earlier = _styles(database, layer)
        database.executemany(
            "DELETE FROM layer_styles WHERE rowid = ?", [(row,) for row, text, _ in earlier if seal_of(text)]
        )
        default = bool(style) and not any(chosen and not seal_of(text) for _, text, chosen in earlier)
        database.execute(
            "INSERT INTO layer_styles (f_table_catalog, f_table_schema, f_table_name, f_geometry_column, styleName, "
            "styleQML, styleSLD, useAsDefault, description, owner) VALUES ('', '', ?1, coalesce((SELECT column_name "
            "FROM gpkg_geometry_columns WHERE table_name = ?1), ''), 'Oblique Forest', ?2, '', ?3, '', '')",
            (layer, sealed(style or "<qgis/>", Seal(".gpkg", _checksum(database, layer))), default),
        )


def _has_table(database: sqlite3.Connection, name: str) -> bool:
    return database.execute("SELECT 1 FROM sqlite_master WHERE name = ?", (name,)).fetchone() is not None


def _styles(database: sqlite3.Connection, layer: str) -> list[tuple[int, str, bool]]:
    query = "SELECT rowid, coalesce(styleQML, ''), useAsDefault FROM layer_styles WHERE f_table_name = ?"
    return database.execute(query, (layer,)).fetchall() if _has_table(database, "layer_styles") else []


def _checksum(database: sqlite3.Connection, layer: str) -> str:
    quoted, digest = layer.replace('"', '""'), hashlib.sha256()
    for row in database.execute(f'SELECT * FROM "{quoted}" ORDER BY rowid'):  # nosec B608: a quoted identifier
        digest.update(repr(row).encode())
    return digest.hexdigest()[:16]


class WorkingCopy:
    """A copy of a GeoPackage, at `path`, whose changes can be written back."""

    def __init__(self, original: Path, path: Path) -> None:
        self.original, self.path = original, path
        self._before = path.with_name("before")
        self._layers = layers(original)
        self._database = sqlite3.connect(original, timeout=_WAIT_SECONDS)
        self._version = self._data_version()
        self._copy_to(path)

    def write_back(self, undoable: bool) -> None:
        """Make the original equal to the copy, unless that would lose something."""
        if lost := self._layers.keys() - layers(self.path).keys():
            raise OrfError(f"GDAL cannot add to {self.original.name} and keep {min(lost)}. Choose another name.")
        if undoable:
            self._copy_to(self._before)
        if self._data_version() != self._version:
            raise OrfError(f"Another program saved changes to {self.original.name} meanwhile. Run the job again.")
        self._copy_from(self.path)

    def undo(self) -> None:
        """Take back an undoable `write_back`."""
        self._copy_from(self._before)

    def close(self) -> None:
        """Let go of the original."""
        self._database.close()

    def _data_version(self) -> int:
        with _explained(self.original):
            return self._database.execute("PRAGMA data_version").fetchone()[0]

    def _copy_to(self, path: Path) -> None:
        with _connected(path) as copy:
            self._database.backup(copy, progress=self._stop_if_locked)

    def _copy_from(self, path: Path) -> None:
        with _connected(path) as copy:
            copy.backup(self._database, progress=self._stop_if_locked)

    def _stop_if_locked(self, status: int, remaining: int, total: int) -> None:
        if status in (5, 6):  # SQLITE_BUSY and SQLITE_LOCKED, on which Python would wait for ever
            raise OrfError(f"Another program is using {self.original.name}. Close it there, or choose another name.")
