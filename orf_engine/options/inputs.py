"""Blocks of options that several jobs share."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from .fields import Kind, Need, Options, PathLike, VectorSource, given, option

AUTOMATIC = "automatic"
SENSORS = (
    "Sentinel-2",
    "Landsat 8-9",
    "Landsat 4-7",
    "PlanetScope SuperDove",
    "PlanetScope Dove",
    "MicaSense RedEdge or Altum",
    "MicaSense Dual",
    "DJI Phantom 4 Multispectral",
    "DJI Mavic 3 Multispectral",
    "Parrot Sequoia",
)
#: Their images always state their wavelengths, so they are named only for a library.
SPECTROMETERS = ("EnMAP", "PRISMA")
AS_STORED = "as they are"
PLUS_1000 = "reflectance x 10000 + 1000"
LANDSAT_NUMBERS = "Landsat Level 2"
WORDS = "reflectance x 65535"
BYTES = "reflectance x 255"
STORED_NUMBERS = (AUTOMATIC, AS_STORED, PLUS_1000, LANDSAT_NUMBERS, WORDS, BYTES)
TRUE_COLOUR = "True colour"
#: Name -> the wavelengths in nm that are shown as red, green and blue.
COMPOSITES = {
    TRUE_COLOUR: (640, 550, 470),
    "Colour infrared": (850, 650, 550),
    "Short-wave infrared": (1650, 850, 650),
}


_IMAGE = Need("to an image", lambda job: not isinstance(job, SpectraInput) or job.reads_image)
_LIBRARY = Need("to a file, folder or layer of spectra", lambda job: job.libraries)
_NO_TABLE = Need("without a table of wavelengths", lambda job: not getattr(job, "wavelengths", None))


def _library_column(field: str) -> Need:
    """The need of a library's column. It misleads where it was given in place of that `field` of an image's labels."""
    return _LIBRARY._replace(misleads=lambda job: getattr(job, "raster", None) and not getattr(job, field, None))


def _labels_or_library(column: str) -> Need:
    """The need of a field of the labels, which also serves a library that has no `column` of its own."""
    return Need(
        "to labelled points or polygons, or to spectra whose column is not named",
        lambda job: job.labels is not None or (job.libraries and not getattr(job, column)),
        misleads=lambda job: column == "group_column" and not job.group_column,
    )


def sensor_option(advanced: bool = True) -> Any:
    """The choice of a sensor's wavelengths."""
    help = "Gives its wavelengths to an image that lacks them. Bands without names must be in order of wavelength."
    choices = (AUTOMATIC, *SENSORS)
    return option(Kind.CHOICE, "Sensor", help, AUTOMATIC, choices=choices, advanced=advanced, needs=_NO_TABLE)


def library_sensor_option() -> Any:
    """The choice of a sensor in a job that takes a library or an image."""
    help = "A library alone is resampled to its bands. An image that lacks wavelengths gets them."
    choices = (AUTOMATIC, *SENSORS, *SPECTROMETERS)
    need = Need(
        f"{_NO_TABLE.what}; and {' or '.join(SPECTROMETERS)} only to a library alone",
        lambda job: _NO_TABLE.is_met(job) and not (job.sensor in SPECTROMETERS and getattr(job, "raster", None)),
        misleads=lambda job: job.sensor in SPECTROMETERS or not getattr(job, "raster", None),
    )
    return option(Kind.CHOICE, "Sensor", help, AUTOMATIC, choices=choices, advanced=True, needs=need)


def stored_numbers_option() -> Any:
    """The choice of how an export stores reflectance."""
    help = (
        "How an exported image stores reflectance, where neither the file nor its darkest pixels tell. "
        "Sentinel-2 has had + 1000 since 2022, which Earth Engine's harmonized collections remove."
    )
    return option(Kind.CHOICE, "Stored numbers", help, AUTOMATIC, choices=STORED_NUMBERS, advanced=True, needs=_IMAGE)


def rename_classes_option() -> Any:
    """New names for the classes of the labels."""
    help = "As Hyacinth=Weed, Lettuce=Weed. Classes that get one name are merged."
    return option(Kind.TEXTS, "Rename or merge classes", help, (), advanced=True)


def levels_option() -> Any:
    """The classes that are levels of damage, for a job that does not find them by name."""
    help = "Damaged classes, from the mildest to the worst. Names like Slight, Severe or Damage 2 need no list."
    return option(Kind.TEXTS, "Levels of damage", help, (), advanced=True)


def report_option(default: Any = None, suggested: bool = True) -> Any:
    """The HTML report of a job."""
    help = "An HTML page. A JSON file with the same figures is written beside it."
    return option(Kind.NEW_FILE, "Report", help, default, extension="html", key="OUTPUT_REPORT", suggested=suggested)


@dataclass(frozen=True, kw_only=True)
class Seeded(Options):
    """For jobs that draw random numbers."""

    seed: int = option(
        Kind.INTEGER,
        "Random seed",
        "The same seed gives the same result.",
        0,
        minimum=0,
        maximum=2**31 - 1,
        advanced=True,
    )


@dataclass(frozen=True, kw_only=True)
class Threaded(Options):
    """For jobs that use several cores."""

    threads: int = option(
        Kind.INTEGER,
        "Threads",
        "0 uses every core. The result does not depend on it.",
        0,
        minimum=0,
        maximum=1024,
        advanced=True,
    )


@dataclass(frozen=True, kw_only=True)
class ImageOptions(Options):
    """For jobs that read an image."""

    wavelengths: PathLike | None = option(
        Kind.FILE,
        "Wavelengths of the image's bands",
        "For an image that does not state them: a table with a row a band, of wavelength and optionally FWHM; "
        "or the sensor's response table, with a row a wavelength and a column a band. "
        "A library alone is resampled to it.",
        advanced=True,
    )
    sensor: str = sensor_option()
    stored_numbers: str = stored_numbers_option()
    provider_mask: bool = option(
        Kind.FLAG,
        "Leave out what the provider marks as cloud",
        "A satellite product's cloud, shadow, cirrus and snow are not trained on, and are not seen in maps. "
        "Turn it off where the mask errs, as it may over bright mats and water.",
        True,
        needs=_IMAGE,
        advanced=True,
    )
    cloud_polygons: VectorSource | None = option(
        Kind.VECTOR,
        "Your cloud polygons",
        "Ground that is not seen. With a field named 'date', each polygon counts for the image of that date.",
        needs=_IMAGE,
        advanced=True,
    )
    cloud_rasters: tuple[PathLike, ...] = option(
        Kind.RASTERS,
        "Your cloud rasters",
        "0 where the ground is seen. One with a date in its name counts for the image of that date.",
        (),
        needs=_IMAGE,
        advanced=True,
    )

    @property
    def has_one_image(self) -> bool:
        """Whether the job is known to read a single image, for which these options must then be meant."""
        return getattr(self, "raster", None) is not None and not any(
            getattr(self, others, None) for others in ("more_rasters", "image")
        )


@dataclass(frozen=True, kw_only=True)
class SpectraInput(Options):
    """Spectra from a file, a folder or a layer."""

    spectra: PathLike | None = option(
        Kind.FILE,
        "Spectra file",
        "A table (CSV, TSV, XLSX), a library of ENVI or the EnMAP-Box, or a spectrometer file.",
    )
    spectra_folder: PathLike | None = option(
        Kind.FOLDER, "Folder of spectra", "Spectrometer files. By default a file's class is the name of its sub-folder."
    )
    spectra_layer: VectorSource | None = option(
        Kind.TABLE, "Layer of spectra", "A table or point layer with a field for each band.", advanced=True
    )
    label_column: str | None = option(
        Kind.TEXT,
        "Class column of the spectra",
        "By default the class field, or else a column with a name such as 'label' or 'class'.",
        needs=_library_column("label_field"),
        advanced=True,
    )
    group_column: str | None = option(
        Kind.TEXT,
        "Group column of the spectra",
        "Spectra of one plant, plot or container. By default the group field, or else a column named 'group'.",
        needs=_library_column("group_field"),
        advanced=True,
    )
    name_pattern: str | None = option(
        Kind.TEXT,
        "File name pattern",
        "Reads attributes from the names of the files in a folder, for example {label}_{group}_*",
        needs=_LIBRARY,
        advanced=True,
    )
    join_table: PathLike | None = option(
        Kind.FILE,
        "Table of attributes",
        "A row for each file or spectrum name, with its class and group.",
        needs=_LIBRARY,
        advanced=True,
    )

    @property
    def libraries(self) -> list[VectorSource]:
        """Whichever of the file, the folder and the layer are given."""
        return [source for source in (self.spectra, self.spectra_folder, self.spectra_layer) if source is not None]

    @property
    def reads_image(self) -> bool:
        """Whether the job takes pixels from an image."""
        return getattr(self, "raster", None) is not None


@dataclass(frozen=True, kw_only=True)
class ImageLabels(Options):
    """Labelled pixels of an image."""

    raster: PathLike | None = option(
        Kind.RASTER,
        "Image",
        "The image that the labels are drawn on.",
        needs=Need("with labels on it", lambda job: job.has_use_for_image or not job.libraries),
    )
    labels: VectorSource | None = option(
        Kind.TABLE, "Labelled points or polygons", "A layer, or a table with longitude and latitude."
    )
    label_field: str | None = option(
        Kind.FIELD, "Class field", "Text or whole numbers.", parent="labels", needs=_labels_or_library("label_column")
    )
    label_raster: PathLike | None = option(Kind.RASTER, "Label raster", "In place of points or polygons.")
    group_field: str | None = option(
        Kind.FIELD,
        "Group field",
        "Features with the same value stay on one side of every validation split.",
        parent="labels",
        needs=_labels_or_library("group_column"),
        advanced=True,
    )
    zero_is_class: bool = option(
        Kind.FLAG,
        "0 in the label raster is a class",
        "Without a no-data value or a name for it, 0 means unlabelled.",
        False,
        needs=given("label_raster", "with a label raster"),
        advanced=True,
    )


@dataclass(frozen=True, kw_only=True)
class TrainingData(ImageLabels, SpectraInput, ImageOptions):
    """Labelled spectra: a library, labels on an image, or both."""

    sensor: str = library_sensor_option()
    rename_classes: tuple[str, ...] = rename_classes_option()

    @property
    def has_use_for_image(self) -> bool:
        """Whether anything would be read from the image."""
        return self.labels is not None or self.label_raster is not None
