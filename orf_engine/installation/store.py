"""The plugin's folder of libraries in the user's profile.

Each installation has a sub-folder, and one small file names the current one. Replacing that file is the only step that
changes what QGIS loads, so a failure leaves things as they were, even on Windows, where loaded libraries are locked.
"""

from __future__ import annotations

import importlib
import json
import os
import re
import shutil
import sys
import sysconfig
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib import metadata
from importlib.machinery import PathFinder
from pathlib import Path
from typing import NamedTuple

from .libraries import LIBRARIES

_RECORD, _USED = "current.json", "used"
_ID = re.compile(r"[0-9a-f]{6}")
_ABANDONED_SECONDS = 24 * 3600
#: Compiled libraries are chosen to fit these, so they must be chosen again when one changes.
_WATCHED = (*(library.name for library in LIBRARIES.values() if library.needed), "llvmlite")


class Installed(NamedTuple):
    """One installation."""

    folder: Path
    packages: dict[str, str]  # name -> version
    beside: dict[str, str]  # likewise, of the watched packages that QGIS had


def canonical(name: str) -> str:
    """A package's name as pip compares it."""
    return re.sub(r"[-_.]+", "-", name).lower()


def version_numbers(version: str) -> list[int]:
    """The major and minor number of a version."""
    return [int(part) for part in re.findall(r"\d+", version)[:2]]


def versions(path: Sequence[str], name: str | None = None) -> dict[str, str]:
    """Name -> version of the packages in these folders. Of two copies, the one that Python imports counts."""
    found: dict[str, str] = {}
    for package in metadata.distributions(name=name, path=list(path)):
        with suppress(OSError, ValueError, KeyError, TypeError):  # the remains of a package
            fields = package.metadata
            if "Name" in fields and "Version" in fields:
                found.setdefault(canonical(fields["Name"]), fields["Version"])
    return found


@dataclass(frozen=True)
class Store:
    """The libraries for this version of Python, under `root`."""

    root: Path

    @property
    def folder(self) -> Path:
        """Compiled libraries fit one version of Python, on one kind of computer."""
        return self.root / f"{sys.version_info.major}.{sys.version_info.minor}-{sysconfig.get_platform()}"

    def host_path(self) -> list[str]:
        """Where QGIS imports from, without this store."""
        return [entry for entry in sys.path if entry and not Path(entry).is_relative_to(self.root)]

    def lacking(self) -> list[str]:
        """The import names of the libraries that QGIS does not have itself."""
        found = {module: PathFinder.find_spec(module, self.host_path()) for module in LIBRARIES}
        return [module for module, spec in found.items() if spec is None or spec.origin is None]

    def current(self) -> Installed | None:
        """The installation in force, if there is one."""
        try:
            record = json.loads((self.folder / _RECORD).read_bytes())
            found = Installed(self.folder / record["id"], dict(record["packages"]), dict(record["beside"]))
        except (OSError, ValueError, KeyError, TypeError):
            return None
        return found if found.folder.is_dir() else None

    def changes(self) -> list[str]:
        """What has changed in QGIS, so that the libraries installed earlier no longer fit it."""
        installed = self.current()
        if installed is None:
            others = [record for record in self.root.glob(f"*/{_RECORD}") if record.parent != self.folder]
            return [f"it now has Python {self.folder.name.partition('-')[0]}"] if others else []
        return [
            f"it now has {name} {version}"
            for name, version in self._watched().items()
            if name in installed.packages or installed.beside.get(name, version) != version
        ]

    def activate(self) -> None:
        """Let Python import the current libraries, if they fit. They come last, so they shadow nothing."""
        self.deactivate()
        if (installed := self.current()) and not self.changes():
            sys.path.append(str(installed.folder))
            importlib.invalidate_caches()

    def deactivate(self) -> None:
        """Take the libraries off Python's path."""
        sys.path[:] = [entry for entry in sys.path if not Path(entry).is_relative_to(self.root)]

    def loaded(self) -> set[Path]:
        """The installations from which this process has imported something. It must restart to use another."""
        start = os.path.join(self.folder, "")
        files = (getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values()))
        inside = (file[len(start) :] for file in files if isinstance(file, str) and file.startswith(start))
        return {self.folder / Path(file).parts[0] for file in inside}

    @contextmanager
    def staging(self) -> Iterator[Path]:
        """An empty folder for an installation. It is removed again unless it has been committed."""
        folder = self.folder / uuid.uuid4().hex[:6]
        folder.mkdir(parents=True)
        try:
            yield folder
        finally:
            if (installed := self.current()) is None or installed.folder != folder:
                shutil.rmtree(folder, ignore_errors=True)
            self.sweep()

    def commit(self, folder: Path, packages: Mapping[str, str]) -> None:
        """Make a staged folder the current installation."""
        record = {"id": folder.name, "packages": dict(packages), "beside": self._watched()}
        (folder / _RECORD).write_text(json.dumps(record, indent=1), encoding="utf-8")
        os.replace(folder / _RECORD, self.folder / _RECORD)
        (folder / _USED).touch()

    def remove(self) -> None:
        """Remove the current installation. Files that this process has loaded go at the next start."""
        (self.folder / _RECORD).unlink(missing_ok=True)
        self.deactivate()
        self.sweep()

    def sweep(self) -> None:
        """Delete the installations that have been replaced or removed, and those that a crash has left half made."""
        installed = self.current()
        unused = {folder for folder in self.folder.glob("*") if _ID.fullmatch(folder.stem)}
        unused -= {installed.folder} if installed else set()
        for folder in unused - self.loaded() if unused else ():
            with suppress(OSError):  # Windows refuses the renaming while another QGIS has the libraries loaded.
                finished = folder.suffix or (folder / _USED).exists()
                if finished or time.time() - folder.stat().st_mtime > _ABANDONED_SECONDS:
                    shutil.rmtree(folder.rename(folder.with_suffix(".old")))
        for folder in (self.folder, self.root):
            with suppress(OSError):
                folder.rmdir()

    def _watched(self) -> dict[str, str]:
        path = self.host_path()
        return {name: version for watched in _WATCHED for name, version in versions(path, watched).items()}
