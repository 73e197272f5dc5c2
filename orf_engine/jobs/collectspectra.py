"""Options of `orf:collectspectra`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from ..options.fields import Group, Kind, PathLike, VectorSink, option
from ..options.inputs import TrainingData
from .job import Job

LIBRARY_SUFFIXES = (".gpkg", ".geojson", ".json")


@dataclass(frozen=True, kw_only=True)
class CollectSpectra(TrainingData, Job):
    """Gathers spectra into one table, with a row a spectrum and a column a band.

    Give a file or a folder of spectrometer files (ASD, Spectra Vista, Spectral Evolution, Resonon, and the text
    exports of Ocean Optics and Avantes), a spectral library of ENVI or the EnMAP-Box, or an image with labelled points,
    polygons or a label raster. In a folder, the sub-folders name the classes, unless a file name pattern or a table
    of attributes does.

    Open the table in a spreadsheet to check it or to add classes. Every other tool reads it. The spectra can also
    be saved as a spectral library for the EnMAP-Box.
    """

    id = "collectspectra"
    command = "collect"
    title = "Collect spectra into a table"
    group = Group.SPECTRA
    tags = ("asd", "svc", "sed", "envi", "library", "import", "extract")
    returns: ClassVar = {"spectrum_count": (Kind.NUMBER, "Spectra"), "band_count": (Kind.NUMBER, "Bands")}

    output: PathLike | None = option(Kind.NEW_FILE, "Table of spectra", extension="csv", suggested=True)
    library: VectorSink | None = option(
        Kind.NEW_VECTOR,
        "Spectral library for the EnMAP-Box",
        "A GeoPackage or GeoJSON file with a spectrum in each feature.",
        key="OUTPUT_LIBRARY",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.library and str(self.output).lower().endswith(LIBRARY_SUFFIXES):
            object.__setattr__(self, "library", self.output)
            object.__setattr__(self, "output", None)
