"""Where the quicklook of a map is kept, and the images and doubts of a series that follow from those."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ..errors import OrfError
from ..infestation.doubts import find_doubts
from ..infestation.images import date_images
from ..infestation.series import Series
from ..options.inputs import ImageOptions
from ..raster.maps.class_raster import ClassRaster
from ..raster.pixels.cube import Cube
from ..raster.pixels.quicklook import Quicklook
from .records import read_record, record_path
from .scene import Scene

#: A map's image is looked for from so many of the folders above it.
_FOLDERS_UP = 3


def quicklook_path(path: Path) -> Path:
    """Where the quicklook of a map's image lies: beside the map's record."""
    return record_path(path).with_suffix(".npz")


def with_images_and_doubts(series: Series, scenes: Mapping[str, Sequence[Scene]]) -> Series:
    """The series with each date's image, and what the checks find. `scenes` are those of each date."""
    dates = [each.date for each in series.maps]
    accepted = frozenset(
        place for place, date in enumerate(dates) if scenes[date] and all(scene.is_accepted for scene in scenes[date])
    )
    images = date_images(series.maps, _quicklook, series.trend.pictures)
    [latest] = date_images([series.maps[series.last]], _quicklook, series.pictures)
    doubts = find_doubts(series.trend, series.site, dates, images, accepted)
    return replace(series, images=images, latest_image=latest, doubts=doubts, accepted=accepted)


def _quicklook(raster: ClassRaster) -> Quicklook | None:
    """A map that has been cut or warped since it was made no longer fits its quicklook."""
    path = Path(raster.path)
    quicklook = Quicklook.read(quicklook_path(path))
    record = quicklook and read_record(path)
    return quicklook if record and record.image.grid == raster.grid.digest() else _from_image_nearby(raster)


def _from_image_nearby(raster: ClassRaster) -> Quicklook | None:
    """For a map without a quicklook: read the image that it names, with its folder, if that lies near and fits."""
    if not raster.origin or not raster.origin.image:
        return None
    named = Path(*Path(raster.origin.image).parts[-2:])
    for folder in Path(raster.path).absolute().parents[:_FOLDERS_UP]:
        if not named.anchor and (folder / named).is_file():
            with suppress(OrfError), Cube(folder / named, ImageOptions()) as cube:
                fits = cube.grid == raster.grid and cube.date == raster.origin.date
                return Quicklook.of(cube) if fits else None
    return None
