"""The classifier's section of the training report."""

from __future__ import annotations

from collections.abc import Sequence

from ..classes import Classes
from ..classifiers import Fit
from ..jobs.classifier import TITLES, ClassifierOptions
from .page import Report


def add_classifier(
    report: Report, options: ClassifierOptions, fit: Fit, feature_names: Sequence[str], classes: Classes
) -> None:
    """Say which classifier was fitted and with what settings. `feature_names` are as a reader wants them: '550 nm'."""
    report.heading("Classifier")
    report.text(f"{TITLES[options.classifier]}.")
