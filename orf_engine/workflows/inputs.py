"""Reading the shared input blocks of a job."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np

from ..errors import OrfError
from ..files.outputs import Outputs
from ..model.training import Labelled
from ..options.classifier import ClassifierSettings
from ..options.fields import source_name
from ..options.inputs import AUTOMATIC, ImageLabels, ImageOptions, SpectraInput, TrainingData
from ..options.preparation import SpectralOptions
from ..preparation.pipeline import Steps, average_replicates
from ..preparation.resampling import describe
from ..raster.discovery.opening import is_product
from ..raster.formats.dataset import open_raster, small_cache
from ..raster.metadata.bands import RasterBands
from ..raster.metadata.presets import PRESETS, with_preset
from ..raster.pixels.cube import Cube
from ..readers.sensors import read_sensor
from ..runtime.progress import Progress
from ..runtime.wording import counted, listed
from ..spectra.classes import label_key
from ..spectra.core import Bands, Spectra
from ..spectra.missing import bands_to_drop
from ..spectra.renaming import renamed_spectra
from ..studies.sensors import KNOWN_SENSORS, Sensor, record


def load_spectra(job: SpectraInput, outputs: Outputs, progress: Progress, pixels: Spectra | None = None) -> Spectra:
    """All that the job's inputs hold: a library, labelled pixels, or both. Unlabelled rows and NaN are kept.

    `pixels` are the labelled ones, if they have been read already.
    """
    library = _library(job, outputs, progress)
    if pixels is None and isinstance(job, TrainingData):
        pixels = _pixels(job, outputs, progress)
    if library is not None and pixels is not None:
        from ..preparation.combining import combine

        pixels, library = _complete(pixels, job, progress), _complete(library, job, progress)
        both = combine(pixels, library, _steps(job), progress)
        present = set() if both.labels is None else {label_key(str(label)) for label in np.unique(both.labels)}
        lost = {name for name in (*pixels.lost_classes, *library.lost_classes) if label_key(name) not in present}
        return replace(both, lost_classes=tuple(sorted(lost)))
    if library is not None and isinstance(job, ImageOptions) and (job.wavelengths or job.sensor != AUTOMATIC):
        if library.wavelengths is None:
            return _with_wavelengths(library, job, progress)
        return _resampled(library, job, _steps(job), progress)
    if (spectra := library if pixels is None else pixels) is None:
        either = ", or an image with labels" if isinstance(job, ImageLabels) else ""
        raise OrfError(f"There are no spectra to work on. Give a file, folder or layer of spectra{either}.")
    return spectra


def load_labelled(job: SpectraInput, outputs: Outputs, progress: Progress, pixels: Spectra | None = None) -> Labelled:
    """The labelled, complete spectra among the job's inputs, with their classes."""
    return Labelled.of(labelled_spectra(job, outputs, progress, pixels))


def labelled_spectra(job: SpectraInput, outputs: Outputs, progress: Progress, pixels: Spectra | None) -> Spectra:
    """The labelled, complete spectra among the job's inputs."""
    spectra = renamed_spectra(load_spectra(job, outputs, progress, pixels), getattr(job, "rename_classes", ()))
    if spectra.labels is None:
        columns = f" The other columns are: {', '.join(spectra.attributes)}." if spectra.attributes else ""
        raise OrfError(f"The spectra have no classes. Name the class field or column.{columns}")
    if spectra.labels.dtype.kind == "U" and (unlabelled := spectra.labels == "").any():
        progress.info(f"{counted(unlabelled.sum(), 'spectrum', 'spectra')} without a label: left out.")
        spectra = spectra.take(~unlabelled)
    spectra = _complete(spectra, job, progress)
    if isinstance(job, SpectralOptions) and job.average_by:
        before = len(spectra)
        spectra = replace(average_replicates(spectra, job.average_by), lost_classes=spectra.lost_classes)
        progress.info(f"{before:,} replicates are averaged into {len(spectra):,} spectra.")
    return spectra


def load_training(job: SpectraInput, outputs: Outputs, progress: Progress, pixels: Spectra | None = None) -> Labelled:
    """Labelled spectra of at least two classes."""
    data = load_labelled(job, outputs, progress, pixels)
    if len(data.classes) < 2:
        found = f"only one class, '{data.classes.names[0]}'" if data.classes else "no class"
        raise OrfError(f"The labelled spectra have {found}. At least two are needed.{lost_classes(data)}")
    if lost := lost_classes(data):
        progress.warn(lost.strip())
    if isinstance(job, ClassifierSettings) and job.target_class:
        data = data.one_against_rest(job.target_class)
    progress.info(
        f"{len(data):,} spectra of {len(data.classes)} classes on {counted(len(data.spectra.bands), 'band')}."
    )
    return data


def lost_classes(data: Labelled) -> str:
    """What to add to a summary about the labelled classes of which no spectrum could be used, if there are any."""
    if not (lost := data.spectra.lost_classes):
        return ""
    return (
        f" Left out, and so never mapped: {listed([repr(name) for name in lost])}. "
        "No complete spectrum carries that label; label it where the data are whole."
    )


def _library(job: SpectraInput, outputs: Outputs, progress: Progress) -> Spectra | None:
    sources = job.libraries
    if not sources:
        return None
    if len(sources) > 1:
        raise OrfError("Give the spectra as one file, one folder or one layer, not as several of these.")
    from ..readers import read_spectra, source_files

    if isinstance(job, ImageLabels) and isinstance(sources[0], str) and is_product(sources[0]):
        raise OrfError(f"{source_name(sources[0])} is an image. It needs labels: points, polygons or a label raster.")
    label, group = job.label_column, job.group_column
    if isinstance(job, ImageLabels) and job.labels is None:
        label, group = label or job.label_field, group or job.group_field
    outputs.protect(source_files(sources[0]))
    return read_spectra(
        sources[0], label, group, name_pattern=job.name_pattern, join_table=job.join_table, progress=progress
    )


def _resampled(library: Spectra, job: ImageOptions, steps: Steps, progress: Progress) -> Spectra:
    """The library on the bands of the job's sensor, or of its table of wavelengths."""
    sensor = Sensor.read(job.wavelengths) if job.wavelengths else KNOWN_SENSORS[job.sensor]
    recording = record(library, sensor, steps)
    hidden = f" Water vapour hides {len(recording.hidden)} more." if len(recording.hidden) else ""
    progress.info(f"The library is resampled to {sensor.name}: {describe(recording.spectra.bands)}.{hidden}")
    if len(recording.uncovered):
        lacking = describe(Bands.at(recording.uncovered))
        progress.warn(f"The library does not cover all of {sensor.name}. Left out: {lacking}.")
    return recording.spectra


def _with_wavelengths(library: Spectra, job: ImageOptions, progress: Progress) -> Spectra:
    """A table of a sensor's own pixels, with the wavelengths that an image of those bands would be given."""
    every = np.ones(len(library.bands), bool)
    if job.wavelengths:
        bands = replace(read_sensor(Path(job.wavelengths), every), scaled=library.bands.scaled)
        described = replace(library, bands=bands)
    elif job.sensor in PRESETS:
        unknown = RasterBands(library.bands, every, np.ones(len(every)), np.zeros(len(every)), None, ~every)
        known = with_preset(unknown, job.sensor, "The table of spectra")
        described = replace(library, bands=known.bands).take_bands(known.good)
    else:
        raise OrfError(f"The spectra have no wavelengths, so they cannot be put on the bands of {job.sensor}.")
    progress.info(f"The spectra state no wavelengths, and are read as {describe(described.bands)}.")
    return described


def _pixels(job: TrainingData, outputs: Outputs, progress: Progress) -> Spectra | None:
    if job.labels is None and job.label_raster is None:
        if job.raster is not None and not job.libraries:
            raise OrfError("The image needs labels: points, polygons or a label raster.")
        return None
    if job.raster is None:
        raise OrfError("The labels need the image that they are drawn on.")
    with Cube(job.raster, job, progress=progress) as cube:
        return labelled_pixels(cube, job, outputs, progress)


def labelled_pixels(
    cube: Cube, labels: ImageLabels, outputs: Outputs, progress: Progress, continuous: bool = False
) -> Spectra:
    """Those of an open image, with classes or `continuous` amounts. The files behind both are protected."""
    from ..raster.pixels.sampling import sample_labels
    from ..readers.places import read_places

    if labels.labels is not None and labels.label_raster is None:
        labels = replace(labels.block(ImageLabels), labels=read_places(labels.labels))
    if labels.label_raster is not None:
        with open_raster(labels.label_raster) as dataset:
            outputs.protect(dataset.files)
    outputs.protect(cube.files)
    with small_cache():
        return sample_labels(cube, labels, progress, continuous)


def _steps(job: SpectraInput) -> Steps:
    return Steps.of(job) if isinstance(job, SpectralOptions) else Steps()


def _complete(spectra: Spectra, job: SpectraInput, progress: Progress) -> Spectra:
    """Without missing values: bands that many spectra lack go, and then any spectrum that still lacks a value."""
    missing = ~np.isfinite(spectra.values)
    if not missing.any():
        return spectra
    classes = None if getattr(job, "continuous", False) else spectra.labels
    empty = bands_to_drop(missing, classes, ~_steps(job).kept(spectra.bands))
    if empty.any():
        progress.info(f"{counted(empty.sum(), 'band')} with too many missing values: left out.")
    incomplete = missing[:, ~empty].any(axis=1)
    if incomplete.all() or empty.all():
        raise OrfError("Every labelled spectrum has missing values. Drop the wavelength ranges in which they lie.")
    if incomplete.any():
        progress.warn(f"{counted(incomplete.sum(), 'spectrum', 'spectra')} with missing values: left out.")
    return spectra.without(incomplete).take_bands(~empty)
