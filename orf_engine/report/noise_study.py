"""The report of `orf:noisestudy`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ..accuracy.paired import SIGNIFICANCE
from ..model.training import Labelled
from ..options.classifier import TITLES
from ..options.noise_study import OUR_DEFAULT
from ..runtime.wording import counted, number, percent
from ..spectra.classes import PALETTE
from ..spectra.noise import Noise
from ..studies.noise_study import CaseResult, Findings, NoiseExperiment
from .charts import band_axis, broken_line, literal, new_chart, side_legend
from .page import Report
from .results import accuracy_text, caution_if_few_units, columns, difference_cells, kappa_text, tests_note

_NOISY_SPECTRA = {"training": "training spectra", "test": "test spectra", "both": "training and test spectra"}
_MARKERS = "osD^vP"
_EXAMPLES = 3
_TERMS = (
    "Training figures are for the training spectra as given, including noisy ones that the default forest sets aside; "
    "they say nothing about new spectra. Out-of-bag accuracy tests each of them on the trees that did not see it. "
    "Test figures have 95% intervals. Equalised loss is the error over the accuracy without noise; lower is better."
)


def noise_study_report(
    study: NoiseExperiment, findings: Mapping[str, Findings], data: Labelled, left_out: Sequence[str]
) -> Report:
    """Report the study for each value of the job's field, or for all the data under the name ''."""
    job = study.job
    scheme = next(iter(findings.values())).trials.scheme
    noise = Noise.of(job.noise, job, data.spectra.values).description
    report = Report("Noise study")
    at_worst = {name: _mean_accuracy(findings, name, study.levels[-1]) for name in study.recipes}
    ranked = sorted(at_worst, key=lambda name: -at_worst[name])
    changes = {name: f"{100 * (at_worst[name] - _mean_accuracy(findings, name, 0.0)):+.1f} points" for name in ranked}
    report.headlines = [(percent(at_worst[name]), f"{_title(name)}: {changes[name]} with noise") for name in ranked[:4]]
    over = f", on average over {counted(len(findings), 'value')} of {job.by}" if job.by else ""
    report.summary = [
        f"With {noise} on {study.levels[-1]:g}% of the {_NOISY_SPECTRA[job.noise_on]}, the most accurate is "
        f"{_title(ranked[0])}, at {percent(at_worst[ranked[0]])} ({changes[ranked[0]]} from clean){over}.",
        f"The noise is simulated. Every classifier was given the same spectra in {counted(job.repeats, 'split')}, each "
        f"with about {job.test_share:g}% held out for testing. {scheme.description} Only the plugin's default "
        "forest sets noisy training spectra aside and adapts to noisy test spectra.",
    ]
    report.data = {"noise": noise, "noise_on": job.noise_on, "baseline": study.baseline, "results": []}
    if left_out:
        report.caution(f"Left out, with too few spectra to train and to test: {job.by} {', '.join(left_out)}.")
    for value, found in findings.items():
        report.heading(f"{job.by} {value}" if job.by else "Results")
        _add_findings(report, study, found)
        where = {"by": value} if job.by else {}
        report.data["results"] += [where | _result(*case, outcome, found) for case, outcome in found.outcomes.items()]
    if job.noise != "labels":
        report.heading("What the noise looks like")
        report.figure(_examples(study, data), f"Spectra from the data as they are, and with simulated {noise}.")
    return report


def _title(name: str) -> str:
    if name == OUR_DEFAULT:
        return "Default oblique forest"
    return f"Published {TITLES[name][0].lower()}{TITLES[name][1:]}" if name.startswith("orf-") else TITLES[name]


def _mean_accuracy(findings: Mapping[str, Findings], name: str, level: float) -> float:
    return float(np.mean([found.outcomes[name, level].accuracy.value for found in findings.values()]))


def _result(name: str, level: float, outcome: CaseResult, found: Findings) -> dict[str, Any]:
    return {
        "classifier": name,
        "noise_percent": level,
        **columns("overall_accuracy", outcome.accuracy),
        **columns("kappa", outcome.kappa),
        "training_accuracy": outcome.training.overall,
        "training_kappa": outcome.training.kappa,
        "oob_accuracy": outcome.oob_accuracy,
        "equalised_loss": outcome.equalised_loss,
        **columns("change_from_clean", outcome.change),
        **columns("lead_over_baseline", outcome.lead),
        "validation": found.trials.scheme.title,
        "tested_units": found.trials.n_units,
    }


def _add_findings(report: Report, study: NoiseExperiment, found: Findings) -> None:
    trials = found.trials
    caution_if_few_units(report, trials)
    harmed = [
        _title(name)
        for name in study.recipes
        if (change := found.outcomes[name, study.levels[-1]].change)
        and change.estimate.value < 0
        and change.p < SIGNIFICANCE
    ]
    verdict = (
        f"is more than chance for: {', '.join(harmed)}" if harmed else "cannot be told from chance for any classifier"
    )
    train, test = trials.splits[0]
    groups = "" if trials.scheme.kind == "random" else f" The tests cover {trials.n_units:,} groups or blocks."
    report.text(
        f"A split has about {len(train):,} training and {len(test):,} test spectra.{groups} "
        f"A loss of accuracy at {study.levels[-1]:g}% noise {verdict}."
    )
    report.figure(_curves(study, found), "Overall accuracy on the test spectra, with 95% intervals.")
    names = [name if not level else "" for name, level in found.outcomes]
    figures = []
    tests = []
    for name, ((_, level), outcome) in zip(names, found.outcomes.items(), strict=True):
        training = [percent(outcome.training.overall), number(outcome.training.kappa), percent(outcome.oob_accuracy)]
        held_out = [accuracy_text(outcome.accuracy), kappa_text(outcome.kappa), number(outcome.equalised_loss)]
        figures.append([name, f"{level:g}%", *training, *held_out])
        tests.append([name, f"{level:g}%", *difference_cells(outcome.change), *difference_cells(outcome.lead)])
    header = ["Training accuracy", "Training kappa", "Out of bag", "Test accuracy", "Test kappa"]
    report.table(["Classifier", "Noise", *header, "Equalised loss"], figures, _TERMS)
    header = ["Change from clean", "p", f"Lead over {study.baseline}", "p"]
    report.table(["Classifier", "Noise", *header], tests, tests_note(trials))


def _curves(study: NoiseExperiment, found: Findings) -> Figure:
    figure, axes = new_chart()
    levels = np.array(study.levels)
    step = min(0.012 * levels[-1], 0.6 * np.diff(levels).min() / len(study.recipes))  # keeps the intervals apart
    others = iter(PALETTE[1:6] + PALETTE[7:])
    for place, name in enumerate(study.recipes):
        value, low, high = 100 * np.array([found.outcomes[name, level].accuracy for level in study.levels]).T
        x = levels + step * (place - (len(study.recipes) - 1) / 2)
        colour = PALETTE[0] if name == OUR_DEFAULT else next(others)
        label = f"{name}: {_title(name)}"
        axes.vlines(x, low, high, colour, linewidth=1, alpha=0.55)
        axes.plot(x, value, color=colour, marker=_MARKERS[place % len(_MARKERS)], markersize=5, label=label)
    axes.set(xticks=levels, xlabel=f"Share of the {_NOISY_SPECTRA[study.job.noise_on]} with noise (%)")
    axes.set_ylabel("Test accuracy (%)")
    side_legend(axes)
    return figure


def _examples(study: NoiseExperiment, data: Labelled) -> Figure:
    rows = np.unique(data.index, return_index=True)[1][:_EXAMPLES]
    noisy = study.noisy(data, 100, np.random.default_rng(study.job.seed)).spectra.values
    figure, grid = new_chart(1, len(rows), 2.6, sharey=True)
    for axes, row in zip(grid, rows, strict=True):
        x, clean, rough = broken_line(band_axis(axes, data.spectra.bands), data.spectra.values[row], noisy[row])
        axes.plot(x, rough, color="#aab4bc", linewidth=0.6)
        axes.plot(x, clean, color=data.classes.colours[data.index[row]], linewidth=1.4)
        axes.set_title(literal(data.classes.names[data.index[row]][:32]), fontsize=9.5)
    grid[0].set_ylabel("Reflectance" if data.spectra.bands.scaled else "Value")
    return figure
