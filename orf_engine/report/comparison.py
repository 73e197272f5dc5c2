"""The report of `orf:compare`."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..accuracy.paired import SIGNIFICANCE, Interval
from ..options.classifier import TITLES
from ..runtime.wording import counted, number, percent
from ..spectra.classes import PALETTE, Classes
from ..studies.comparison import ClassifierScore, Comparison
from .accuracy import ACCURACY_TERMS
from .charts import INK, new_chart
from .page import Report
from .results import accuracy_text, caution_if_few_units, columns, difference_cells, kappa_text, tests_note

_CLASS_FIGURES = {"f1": "F1", "users": "User's accuracy", "producers": "Producer's accuracy"}
_PIXELS = 1e6


def comparison_report(found: Comparison, classes: Classes) -> Report:
    """Report which classifier did best, whether that is more than chance, and what each costs in time."""
    best = found.entries[0]
    trials = found.trials
    report = Report("Comparison of classifiers")
    report.headlines = [
        (best.name, f"most accurate: {TITLES[best.name]}"),
        (percent(best.accuracy.value), f"its overall accuracy ({trials.scheme.title})"),
        (number(best.kappa.value), "its kappa"),
    ]
    groups = "" if trials.scheme.kind == "random" else f" in {trials.n_units:,} groups or blocks"
    report.summary = [
        _verdict(found),
        f"Every classifier was tested on the same {trials.n_rows:,} spectra{groups}, in "
        f"{counted(len(trials.splits), 'fold')}. {trials.scheme.description} Any search for settings saw only the "
        "training part of a fold. The highest of several close figures is partly luck, so it flatters a little.",
    ]
    report.data = _data(found, classes)
    caution_if_few_units(report, trials)
    if untested := [name for k, name in enumerate(classes.names) if not best.matrix.counts[:, k].any()]:
        report.caution(f"Not tested, since they cannot be held out and still be learnt: {', '.join(untested)}.")
    report.figure(
        _chart(found.entries),
        "Lines are 95% intervals. Training is timed on one fold, with any search. Mapping is estimated from the test "
        "spectra on one core, without reading or writing files.",
    )
    rows = [
        [TITLES[e.name], accuracy_text(e.accuracy), kappa_text(e.kappa), *map(_seconds, _times(e))]
        for e in found.entries
    ]
    report.table(["Classifier", "Overall accuracy", "Kappa", "Training", "Mapping a million pixels"], rows)
    _add_differences(report, found)
    _add_classes(report, found.entries, classes)
    return report


def _verdict(found: Comparison) -> str:
    best, *others = found.entries
    if not others:
        return f"{TITLES[best.name]} reaches {percent(best.accuracy.value)}."
    close = [TITLES[other.name] for other in others if found.differences[best.name, other.name].p >= SIGNIFICANCE]
    lead = f"These data cannot tell it from: {', '.join(close)}." if close else "Its lead is more than chance."
    return f"{TITLES[best.name]} is the most accurate, at {percent(best.accuracy.value)}. {lead}"


def _data(found: Comparison, classes: Classes) -> dict[str, Any]:
    best = found.entries[0]
    results = [
        {
            "classifier": entry.name,
            **columns("overall_accuracy", entry.accuracy),
            **columns("kappa", entry.kappa),
            **columns("behind_best", found.differences.get((best.name, entry.name))),
            "train_seconds": entry.train_seconds,
            "map_pixels_per_second": entry.pixels_per_second,
            **{name: dict(zip(classes.names, getattr(entry.matrix, name), strict=True)) for name in _CLASS_FIGURES},
        }
        for entry in found.entries
    ]
    return {
        "best": best.name,
        "overall_accuracy": best.accuracy.value,
        "kappa": best.kappa.value,
        "validation": found.trials.scheme.title,
        "tested_spectra": found.trials.n_rows,
        "tested_units": found.trials.n_units,
        "classifiers": results,
        "pairs": [
            {"first": a, "second": b, **columns("difference", difference)}
            for (a, b), difference in found.differences.items()
        ],
    }


def _add_differences(report: Report, found: Comparison) -> None:
    if not found.differences:
        return
    report.heading("Which differences are real?")
    rows = [[f"{a} over {b}", *difference_cells(difference)] for (a, b), difference in found.differences.items()]
    report.table(["Pair", "Lead in overall accuracy", "p"], rows, tests_note(found.trials))


def _add_classes(report: Report, entries: list[ClassifierScore], classes: Classes) -> None:
    report.heading("Results for each class")
    report.text(ACCURACY_TERMS)
    for name, title in _CLASS_FIGURES.items():
        figures = np.column_stack([getattr(entry.matrix, name) for entry in entries])
        rows = [[class_name, *map(percent, row)] for class_name, row in zip(classes.names, figures, strict=True)]
        header = [title, *(entry.name for entry in entries)]
        report.table(header, classes.in_reading_order(rows), colours=classes.in_reading_order(classes.colours))


def _times(entry: ClassifierScore) -> tuple[float, float]:
    return entry.train_seconds, _PIXELS / entry.pixels_per_second


def _seconds(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds:.2f} s"
    return f"{seconds:.1f} s" if seconds < 100 else f"{seconds:,.0f} s"


def _chart(entries: list[ClassifierScore]) -> Figure:
    layout = {"sharey": True, "gridspec_kw": {"width_ratios": (3, 2.2, 1.7, 1.7)}}
    figure, (accuracy, kappa, *timing) = new_chart(1, 4, 1.0 + 0.34 * len(entries), **layout)
    colours = [PALETTE[0]] + ["#7d8b96"] * (len(entries) - 1)
    draw_intervals(accuracy, [entry.accuracy for entry in entries], 100, colours, "Overall accuracy (%)")
    draw_intervals(kappa, [entry.kappa for entry in entries], 1, colours, "Kappa")
    titles = ("Training", "Mapping a\nmillion pixels")
    for axes, seconds, title in zip(timing, np.array([_times(entry) for entry in entries]).T, titles, strict=True):
        bars = axes.barh(range(len(entries)), seconds, 0.55, color=colours)
        axes.bar_label(bars, list(map(_seconds, seconds)), padding=3, fontsize=8, color=INK)
        axes.set(xlim=(0, 1.7 * seconds.max()), xticks=[])
        axes.set_title(title, fontsize=9.5)
    accuracy.set_yticks(range(len(entries)), [TITLES[entry.name] for entry in entries])
    accuracy.set_ylim(len(entries) - 0.5, -0.5)
    return figure


def draw_intervals(axes: Axes, estimates: list[Interval], factor: float, colours: list[str], title: str) -> None:
    """Draw a row for each estimate, multiplied by `factor`: a dot on the line of its interval."""
    value, low, high = factor * np.array(estimates).T
    axes.hlines(range(len(value)), low, high, colours, linewidth=1.6)
    axes.scatter(value, range(len(value)), 30, colours, zorder=3)
    axes.set_title(title, fontsize=9.5)
