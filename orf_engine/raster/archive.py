"""The images of a batch: finding them, naming their maps, and telling whether a map is up to date."""

from __future__ import annotations

import hashlib
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from ..errors import OrfError
from ..jobs.fields import PathLike, source_name
from ..vectors import Features
from .classmap import MapOrigin, is_whole, read_origin
from .cube import open_raster

MAP_SUFFIX = "_map.tif"
_IMAGES = frozenset({".tif", ".tiff", ".vrt", ".bsq", ".bil", ".bip", ".img", ".jp2", ".nc", ".h5", ".he5"})
#: With a header beside them, these are ENVI images too.
_ENVI = frozenset({"", ".dat", ".raw", ".bin"})


def find_images(sources: Iterable[PathLike]) -> list[str]:
    """The images named, and those in the folders named, each once. Our own maps are not taken."""
    found: dict[str, str] = {}
    for source in (os.fspath(own) for own in sources):
        files = (
            [str(path) for path in sorted(filter(_is_image, _visible(Path(source))))]
            if os.path.isdir(source)
            else [source]
        )
        for path in files:
            found.setdefault(os.path.realpath(path) if os.path.exists(path) else path, path)
    return list(found.values())


def _visible(folder: Path) -> Iterable[Path]:
    return (file for file in folder.rglob("*") if not any(part[0] == "." for part in file.relative_to(folder).parts))


def _is_image(file: Path) -> bool:
    if not file.is_file() or file.name.endswith(MAP_SUFFIX):
        return False
    headers = (file.with_suffix(".hdr"), Path(f"{file}.hdr"))
    return file.suffix.lower() in _IMAGES or (file.suffix.lower() in _ENVI and any(map(Path.is_file, headers)))


def map_names(images: Sequence[str]) -> list[str]:
    """A file name for each image's map. Images that share a name are told apart by their folder, or else their path."""
    names = [Path(source_name(image)).stem for image in images]
    for extend in (lambda image: Path(image).parent.name, lambda image: digest(image)[:6]):
        taken = Counter(map(str.casefold, names))
        names = [
            f"{extend(i)}_{name}" if taken[name.casefold()] > 1 else name for name, i in zip(names, images, strict=True)
        ]
    return ["".join("_" if letter in '<>:"/\\|?*' else letter for letter in name) + MAP_SUFFIX for name in names]


def finished_map(path: Path) -> MapOrigin | None:
    """The origin of one of our maps, if the file is that and is whole."""
    if not path.is_file() or not is_whole(path):
        return None
    try:
        with open_raster(path) as dataset:
            return read_origin(dataset)
    except OrfError:
        return None


def digest(*parts: object) -> str:
    """Equal for equal parts."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def version_of(source: object) -> object:
    """What changes when a file or layer does."""
    if isinstance(source, Features):
        return source.geometries, source.crs
    if isinstance(source, str) and os.path.exists(path := source.partition("|")[0]):
        status = os.stat(path)
        return source_name(source), status.st_size, status.st_mtime_ns
    return source
