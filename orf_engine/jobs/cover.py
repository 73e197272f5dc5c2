"""Options of `orf:cover`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from ..options.fields import REQUIRED, Group, Kind, PathLike, option
from ..options.inputs import ImageOptions, Threaded
from ..options.mapping import MaskOptions, ModelInput
from .classify import Image
from .job import Job


@dataclass(frozen=True, kw_only=True)
class Cover(Image, ModelInput, MaskOptions, ImageOptions, Threaded, Job):
    """Estimates how much of each pixel each class covers, with any trained model.

    Use it where pixels are larger than the things in them, as on the fringe of a mat at 10 to 30 m. The result has a
    band for each class, with fractions from 0 to 1 that add up to one. The log gives each class's hectares.

    The model should be trained on pure spectra: a library, or polygons drawn well inside each cover. Pixels unlike
    those spectra and their mixtures, such as cloud, are left empty.
    """

    id = "cover"
    command = "cover"
    title = "Estimate cover fractions"
    group = Group.MAPPING
    tags = ("unmixing", "fraction", "abundance", "subpixel", "mixed", "percent")
    returns: ClassVar = {"unknown_share": (Kind.NUMBER, "Share of pixels unlike the training data")}

    output: PathLike = option(Kind.NEW_RASTER, "Cover fractions", "A GeoTIFF.", REQUIRED, extension="tif")
