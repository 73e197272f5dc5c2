"""The images of a batch: finding them, naming their maps, and telling whether a map is up to date."""

from __future__ import annotations

import hashlib
import os
import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain, count
from pathlib import Path

from ..errors import OrfError
from ..files.destinations import full_path
from ..options.fields import source_name
from ..options.layer import Features
from ..raster.cube import Cube
from ..raster.dataset import open_raster
from ..raster.finding import COVER_SUFFIX, MAP_SUFFIX, image_stem
from ..raster.writing import MapOrigin, is_whole, read_origin

_PIECES, _PIECE_BYTES = 64, 1 << 14


def identify(path: str, date: str | None) -> tuple[str, str]:
    """What a map records of its image: the folder and file name, and a digest of the whole path and the date."""
    place = str(full_path(path)) if os.path.exists(path) else path.partition("?")[0]
    return f"{Path(place).parent.name}/{source_name(path)}", digest(os.path.normcase(place), date)


class MapFolder:
    """The maps that batches have written to a folder, and the names that are free for more."""

    def __init__(self, folder: Path, images: Sequence[str]) -> None:
        self._folder = folder
        files = sorted(folder.iterdir()) if folder.is_dir() else []
        origins = {file: _origin(file) for file in files if file.name.endswith(MAP_SUFFIX)}
        self.maps = {file: origin for file, origin in origins.items() if origin and origin.run_id}
        self._taken = {file.name.casefold() for file in files}
        self._given: set[Path] = set()
        self._stems = Counter(image_stem(image).casefold() for image in images)

    def place(self, image: str, date: str | None, run_id: str) -> Path:
        """Where the map of an image belongs: on its earlier map, or else under a name that no file has.

        An image that was moved is known by its `run_id`, or by the `fingerprint` that this starts with; and one whose
        map records no image, by the map's name and date. Images that share a name are told apart by their folder.
        """
        source, image_id = identify(image, date)
        earlier = [file for file, origin in self.maps.items() if origin.image_id == image_id]
        earlier += [file for file, origin in self.maps.items() if origin.run_id == run_id]
        earlier += [file for file, origin in self.maps.items() if origin.run_id.startswith(run_id.split("-")[0])]
        stem = image_stem(image)
        in_folder = f"{source.partition('/')[0]}_{stem}"
        stems = chain([stem] * (self._stems[stem.casefold()] == 1), [in_folder], (f"{in_folder}_{n}" for n in count(2)))
        names = (re.sub(r'[<>:"/\\|?*]', "_", stem) + MAP_SUFFIX for stem in stems)
        unclaimed = {
            file.name for file, origin in self.maps.items() if not origin.image_id and origin.date in (None, date)
        }
        free = (self._folder / name for name in names if name in unclaimed or name.casefold() not in self._taken)
        path = next(file for file in chain(earlier, free) if file not in self._given)
        self._given.add(path)
        self._taken.add(path.name.casefold())
        return path

    def is_current(self, path: Path, run_id: str) -> bool:
        """Whether the map is whole, and came from the same image, model and options."""
        return path in self.maps and self.maps[path].run_id == run_id and is_whole(path)

    def cover_of(self, path: Path) -> Path:
        """Where the cover fractions of a map belong: beside it, under a name that no file of the user's has."""
        stem = path.name.removesuffix(MAP_SUFFIX)
        files = (path.with_name(stem + extra + COVER_SUFFIX) for extra in chain([""], (f"-{n}" for n in count(2))))
        return next(file for file in files if not file.exists() or ((origin := _origin(file)) and origin.run_id))

    def has_cover(self, path: Path, run_id: str) -> bool:
        """Whether a map's cover fractions are there, whole, and of this run."""
        cover = self.cover_of(path)
        return cover.exists() and getattr(_origin(cover), "run_id", "") == run_id and is_whole(cover)


def _origin(path: Path) -> MapOrigin | None:
    try:
        with open_raster(path) as dataset:
            return read_origin(dataset)
    except OrfError:
        return None


def digest(*parts: object) -> str:
    """Equal for equal parts."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def fingerprint(cube: Cube) -> str:
    """The same for an image wherever it is copied or moved: from its name, its date and pieces of its largest file."""
    largest = max(filter(os.path.isfile, cube.files), key=os.path.getsize, default=None)
    if largest is None:
        return identify(cube.path, cube.date)[1]
    size, pieces = os.path.getsize(largest), hashlib.sha256()
    with open(largest, "rb") as file:
        for start in range(0, size, max(size // _PIECES, _PIECE_BYTES)):
            file.seek(start)
            pieces.update(file.read(_PIECE_BYTES))
    return digest(source_name(cube.path), cube.date, cube.grid.digest(), size, pieces.digest())


def version_of(source: object) -> object:
    """What changes when a file or layer does."""
    if isinstance(source, Features):
        return source.geometries, source.crs
    if isinstance(source, str) and os.path.exists(path := source.partition("|")[0]):
        status = os.stat(path)
        return source_name(source), status.st_size, status.st_mtime_ns
    return source
