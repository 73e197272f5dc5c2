"""Options of `orf:noisestudy`."""

from __future__ import annotations

from dataclasses import dataclass

from .blocks import Seeded, Threaded, TrainingData, report_option
from .classifier import CLASSIFIERS
from .compare import results_option
from .fields import REQUIRED, Group, Job, Kind, PathLike, option
from .noise import SPECTRAL_NOISE, NoiseStrength, noise_option
from .preparation import PreparationOptions

#: Stands for the default classifier with every remedy for noise. The other names run as published, with none.
OUR_DEFAULT = "default"


@dataclass(frozen=True, kw_only=True)
class NoiseStudy(TrainingData, NoiseStrength, PreparationOptions, Seeded, Threaded, Job):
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

    classifiers: tuple[str, ...] = option(
        Kind.CHOICES,
        "Classifiers",
        "'default' is this plugin's forest with its remedies for noise. The others run as published, without them.",
        ("rf", "orf-ridge", "orf-svm", OUR_DEFAULT),
        choices=(OUR_DEFAULT, *CLASSIFIERS),
    )
    levels: tuple[float, ...] = option(
        Kind.NUMBERS,
        "Percentages of spectra that get noise",
        "0 is always included.",
        (0.0, 10.0, 20.0, 30.0),
        minimum=0,
        maximum=100,
    )
    noise_on: str = option(Kind.CHOICE, "Add the noise to", "", "training", choices=("training", "test", "both"))
    by: str | None = option(Kind.TEXT, "Repeat for each value of", "A column or field, such as the week or the site.")
    noise: str = noise_option(SPECTRAL_NOISE, advanced=True)
    repeats: int = option(Kind.INTEGER, "Repeated splits", "", 10, minimum=1, maximum=100, advanced=True)
    test_share: float = option(
        Kind.NUMBER, "Percentage held out for testing", "", 30.0, minimum=5, maximum=95, advanced=True
    )
    trees: int = option(Kind.INTEGER, "Trees in each forest", "", 100, minimum=1, maximum=5000, advanced=True)
    report: PathLike = report_option(REQUIRED)
    output: PathLike | None = results_option()
