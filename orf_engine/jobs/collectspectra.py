"""Options of `orf:collectspectra`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from .blocks import TrainingData
from .fields import REQUIRED, Job, Kind, PathLike, option


@dataclass(frozen=True, kw_only=True)
class CollectSpectra(TrainingData, Job):
    """Gathers spectra into one table, with a row a spectrum and a column a band.

    Give a file or a folder of spectrometer files (ASD, Spectra Vista, Spectral Evolution), a spectral library, or an
    image with labelled points, polygons or a label raster. In a folder, the sub-folders name the classes, unless a
    file name pattern or a table of attributes does.

    Open the table in a spreadsheet to check it or to add classes. Every other tool reads it.
    """

    id = "collectspectra"
    command = "collect"
    title = "Collect spectra into a table"
    returns: ClassVar = {"spectrum_count": (Kind.NUMBER, "Spectra"), "band_count": (Kind.NUMBER, "Bands")}

    output: PathLike = option(Kind.NEW_FILE, "Table of spectra", default=REQUIRED, extension="csv")
