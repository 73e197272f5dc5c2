"""The classifier's section of the training report."""

from __future__ import annotations

from collections.abc import Sequence

from ..classifiers import Fit
from ..options.classifier import TITLES, ClassifierOptions
from ..runtime.wording import percent
from ..spectra.classes import Classes
from .page import Report
from .tree import add_tree

#: The entries of `Fit.details` that are listed, and what they are called.
_SETTINGS = {
    "trees": "Trees",
    "recipe": "Recipe",
    "max_features": "Bands tried at each split",
    "criterion": "Splitting rule",
    "priors": "Prior probabilities",
    "unpruned_leaves": "Leaves before pruning",
    "leaves": "Leaves after pruning",
    "kernel": "Kernel",
    "degree": "Degree",
    "gamma": "Kernel coefficient (gamma)",
    "layers": "Neurons in the hidden layers",
    "neurons": "Hidden neurons",
    "spread": "Spread of the random weights",
    "cost": "Cost of errors (C)",
    "cycles": "Training cycles",
    "vectors": "Support vectors",
    "sampled_down_to": "Training spectra, sampled down to",
}
_BALANCE = {
    "weights": "The classes were weighted equally.",
    "up": "Small classes were sampled up to the largest.",
    "down": "Large classes were sampled down to the smallest.",
}


def add_classifier(
    report: Report, options: ClassifierOptions, fit: Fit, feature_names: Sequence[str], classes: Classes
) -> None:
    """Say which classifier was fitted and with what settings. `feature_names` are as a reader wants them: '550 nm'."""
    details = {name: fit.details[name] for name in _SETTINGS if name in fit.details}
    searched = fit.details.get("searched", [])
    report.data["classifier"] = {"name": options.classifier, **details, "searched": searched}
    report.data["classifier"]["oob_error"] = fit.oob_error
    if "priors" in details:
        shares = zip(classes.names, details["priors"], strict=True)
        details["priors"] = [f"{name} {percent(prior)}" for name, prior in shares]
    rows = [
        [_SETTINGS[name], _shown(value) + (" (searched)" if name in searched else "")]
        for name, value in details.items()
    ]
    notes = [f"{TITLES[options.classifier]}.", _BALANCE.get(options.balance, "")]
    if searched:
        notes.append("The search used training spectra only, and was repeated inside every validation fold.")
    if fit.oob_error is not None:
        rows.append(["Out-of-bag error (optimistic)", percent(fit.oob_error)])
        notes.append("The out-of-bag error ignores groups and neighbouring pixels, so it can flatter.")
    report.heading("Classifier")
    report.text(" ".join(filter(None, notes)))
    report.table(["Setting", "Value"], rows)
    if "nodes" in fit.details:
        add_tree(report, fit.details["nodes"], feature_names, classes)


def _shown(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(_shown, value))
    return value if isinstance(value, str) else f"{value:,.6g}"
