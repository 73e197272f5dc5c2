"""Options of `orf:train`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from ..options.classifier import ClassifierOptions
from ..options.fields import REQUIRED, Group, Kind, PathLike, option
from ..options.inputs import Seeded, Threaded, TrainingData, report_option
from ..options.preparation import PreparationOptions
from .job import Job


@dataclass(frozen=True, kw_only=True)
class Train(TrainingData, ClassifierOptions, PreparationOptions, Seeded, Threaded, Job):
    """Trains a classifier on labelled spectra, and reports how accurate it is.

    Give an image with labelled points, polygons or a label raster; or a file or folder of spectra; or both.
    The defaults need no tuning.

    The accuracy comes from spectra that were held out of training: whole blocks of the image, or whole groups of
    a table. The saved model uses all the data.
    """

    id = "train"
    command = "train"
    title = "Train classifier"
    group = Group.MAPPING
    tags = ("fit", "model", "supervised", "random forest", "svm", "library")
    returns: ClassVar = {"overall_accuracy": (Kind.NUMBER, "Overall accuracy"), "kappa": (Kind.NUMBER, "Kappa")}

    folds: int = option(
        Kind.INTEGER, "Validation folds", "0 skips the validation.", 5, minimum=0, maximum=20, advanced=True
    )
    noise_share: float = option(
        Kind.NUMBER,
        "Simulated noise: percentage of training spectra",
        "White noise is added to this share of the training spectra. Spectra held out for validation stay clean.",
        0.0,
        minimum=0,
        maximum=100,
        advanced=True,
    )
    snr: float = option(
        Kind.NUMBER,
        "Simulated noise: signal-to-noise ratio",
        "The variance of a spectrum over the variance of its noise.",
        1.0,
        minimum=1e-6,
        advanced=True,
    )
    model: PathLike = option(Kind.NEW_FILE, "Model", default=REQUIRED, extension="orf", key="OUTPUT_MODEL")
    report: PathLike | None = report_option()
