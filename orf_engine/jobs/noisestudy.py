"""Options of `orf:noisestudy`."""

from __future__ import annotations

from dataclasses import dataclass

from ..options.fields import REQUIRED, Group, PathLike
from ..options.inputs import TrainingData, report_option
from ..options.noise_study import NoiseStudyOptions
from .compare import results_option
from .job import Job


@dataclass(frozen=True, kw_only=True)
class NoiseStudy(TrainingData, NoiseStudyOptions, Job):
    """Measures how much accuracy several classifiers lose when spectra are noisy.

    The defaults repeat the study of Agjee et al. (2018) on your own spectra: white noise on 0, 10, 20 and 30% of the
    training spectra, 70% of the data for training, and random forest against the ridge and SVM oblique forests as
    published. This plugin's default forest runs beside them.

    The split is repeated, and keeps groups or blocks of the image whole. The report gives accuracy and kappa with
    intervals, and says which differences are more than chance.
    """

    id = "noisestudy"
    command = "noise-study"
    title = "Noise study"
    group = Group.STUDIES
    tags = ("robustness", "snr", "simulate")

    report: PathLike = report_option(REQUIRED)
    output: PathLike | None = results_option()
