"""What a map is made from. It is up to date for as long as none of that changes."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Mapping

import numpy as np
from rasterio.windows import Window

from .. import __version__
from ..geo.grid import Grid, strips
from ..mapping.batch import ImageIdentity, digest
from ..mapping.image_profile import content_digest
from ..model.model import Model
from ..options.fields import INPUT_KINDS, Options
from ..options.inputs import ImageOptions
from ..options.mapping import AdaptOptions, MapOptions
from ..raster.formats.dataset import open_raster
from ..raster.metadata.source import SOURCE_TAG
from ..raster.pixels.cube import Cube
from ..runtime.wording import listed

#: A digest of each thing that a map is made from, under its key in `CAUSES`.
Sources = Mapping[str, str]

#: What a change in each is called, as in "Mapped again, with another model".
CAUSES = {
    "release": "another release of Oblique Forest",
    "model": "another model",
    "settings": "other settings",
    "zones": "another outline of the zones",
    "mask": "another mask",
    "clouds": "other cloud masks",
    "image": "a changed image",
    "reading": "other values or wavelengths of the image",
}
#: All that is known of a map that has no record.
UNRECORDED: Sources = {"release": ""}


class SourcesOfBatch:
    """Gives the sources of each map of a batch. Masks count by the pixels that they cover, and no path counts.

    `area_key` says whether the area that is mapped is the user's "mask", or the season's "zones".
    """

    def __init__(self, job: Options, model: Model, area_key: str) -> None:
        specs = (spec for block in (AdaptOptions, MapOptions, ImageOptions) for spec in block.options())
        settings = {spec.name: getattr(job, spec.name) for spec in specs if spec.kind not in INPUT_KINDS}
        self._shared = {"release": __version__, "model": model.id, "settings": digest(settings)}
        self._area_key = area_key
        self._area_on: dict[tuple[Grid, str], str] = {}

    def of(self, cube: Cube, image: ImageIdentity) -> Sources:
        """The sources of the map that this image would get now."""
        area = {self._area_key: self._area_digest(cube)}
        return {**dict.fromkeys(CAUSES, ""), **self._shared, **area, **image_sources(cube, image)}

    def _area_digest(self, cube: Cube) -> str:
        if (mask := cube.mask) is None:
            return ""
        key = cube.grid, mask.key
        if key not in self._area_on:
            self._area_on[key] = _pixels_digest(cube.grid, mask.inside)
        return self._area_on[key]


def image_sources(cube: Cube, image: ImageIdentity) -> Sources:
    """The sources that belong to an image and to how it is read."""
    bands = cube.bands
    numbers = [None if values is None else values.tolist() for values in (bands.wavelengths, bands.fwhm)]
    return {
        "clouds": _pixels_digest(cube.grid, cube.clear),
        "image": digest(image.content, image.date or image.file_name),  # An undated one is dated by its name.
        "reading": digest(content_digest(cube), bands.names, numbers, cube.grid.crs and cube.grid.crs.to_dict()),
    }


def provenance_of(cube: Cube) -> str:
    """An image's sensor, and the catalogue's items if it was fetched. Empty if it tells neither."""
    items = ""
    if cube.path.lower().endswith(".tif") and os.path.isfile(cube.path):
        with open_raster(cube.path) as dataset:
            items = dataset.tags().get(SOURCE_TAG, "")
    return ", ".join(filter(None, [cube.sensor, items]))


def changed(before: Sources, now: Sources) -> list[str]:
    """The keys of the sources that have changed. What is read of an image follows from the rest, so it comes alone."""
    keys = [key for key in CAUSES if key in before and before[key] != now.get(key)]
    return [key for key in keys if key != "reading"] or keys


def in_words(keys: list[str]) -> str:
    """Changed sources, as in "another model and other settings"."""
    return listed([CAUSES[key] for key in keys])


def _pixels_digest(grid: Grid, chosen: Callable[[Window], np.ndarray | None]) -> str:
    """A digest of the pixels that are chosen; empty if there is no choice."""
    pixels = hashlib.sha256()
    for window in strips(grid):
        if (mask := chosen(window)) is None:
            return ""
        pixels.update(np.packbits(mask).tobytes())
    return pixels.hexdigest()[:16]
