"""The report of `orf:comparesensors`."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ..accuracy.paired import Interval
from ..options.sensor_study import SensorStudyOptions
from ..runtime.wording import counted, listed, percent
from ..spectra.classes import PALETTE, Classes
from ..studies.sensor_comparison import SensorComparison, SensorScore
from .charts import INK, literal, new_chart
from .comparison import draw_intervals
from .page import Report
from .results import accuracy_text, caution_if_few_units, columns

_FLATTERY = (
    "Spectra of leaves flatter a canopy: shade, leaf angles and haze blur what a leaf shows clearly. "
    "Take these figures as the best to hope for, and try one image before you buy."
)
#: Another draw of the folds and the noise moves a class's accuracy by about this much.
_NARROW_MISS = 0.03
_GREY = "#7d8b96"
#: So many classes fit across a page, and so many get a chart.
_CLASSES_ACROSS = 4
_MOST_CHARTED = 12


def sensors_report(found: SensorComparison, classes: Classes, job: SensorStudyOptions) -> Report:
    """Report which sensors would do, where each loses accuracy, and how much of each class it finds."""
    best = found.entries[0]
    target = job.target / 100
    enough = [entry for entry in found.entries if _least(entry).value >= target]
    report = Report("Comparison of sensors")
    report.headlines = [
        (f"{len(enough)} of {len(found.entries)}", "sensors would do"),
        (percent(best.expected.overall.value, 0), f"to expect of the most accurate, {best.sensor.name}"),
        (percent(found.library.value, 0), "with the library as it was measured"),
    ]
    report.summary = [
        _verdict(found, enough, classes, target),
        _FLATTERY,
        f"Every sensor was tested on the same {found.trials.n_rows:,} spectra, in "
        f"{counted(len(found.trials.splits), 'fold')}. {found.trials.scheme.description}",
    ]
    report.data = {
        "best": best.sensor.name,
        "would_do": [entry.sensor.name for entry in enough],
        "left_out": found.left_out,
        "validation": found.trials.scheme.title,
        **columns("library_accuracy", found.library),
        "results": [_result(entry, entry in enough, classes) for entry in found.entries],
    }
    _add_cautions(report, found, classes)
    report.figure(
        _overall_chart(found, enough),
        "Dots are the accuracy to expect, with 95% intervals; coloured ones would do. Rings show the bands alone, "
        "without noise or water. The dashed line is the library as it was measured.",
    )
    report.table_of_columns(
        {
            "Sensor": [entry.sensor.name for entry in found.entries],
            "Its bands alone": [percent(entry.bands_alone.value) for entry in found.entries],
            "With its noise": [percent(entry.with_noise.value) for entry in found.entries],
            "And with water: to expect": [accuracy_text(entry.expected.overall) for entry in found.entries],
            "Would do": ["yes" if entry in enough else "no" for entry in found.entries],
        },
        "Overall accuracy. Sensors whose intervals overlap much may well be equally good.",
    )
    _add_classes(report, found, classes, target)
    _add_assumptions(report, found, job)
    return report


def _least(entry: SensorScore) -> Interval:
    return entry.expected.producers[entry.weakest]


def _verdict(found: SensorComparison, enough: list[SensorScore], classes: Classes, target: float) -> str:
    needed = f"{100 * target:g}% of every class"
    if not enough:
        nearest = max(found.entries, key=lambda entry: _least(entry).value)
        return (
            f"No sensor would do: none finds {needed}. The nearest is {nearest.sensor.name}, with "
            f"{percent(nearest.expected.overall.value, 0)} overall, and {percent(_least(nearest).value)} of "
            f"'{classes.names[nearest.weakest]}'."
        )
    verdict = f"{listed([entry.sensor.name for entry in enough])} would do, finding at least {needed}."
    unsure = [
        entry.sensor.name for entry in enough if np.nanmin([share.low for share in entry.expected.producers]) < target
    ]
    if unsure:
        which = "" if len(unsure) == len(enough) else f" of {listed(unsure)}"
        verdict += f" These spectra are too few to be sure{which}."
    if close := [entry.sensor.name for entry in found.entries if 0 < target - _least(entry).value <= _NARROW_MISS]:
        verdict += f" {listed(close)} {'misses' if len(close) == 1 else 'miss'} only narrowly."
    return verdict


def _result(entry: SensorScore, would_do: bool, classes: Classes) -> dict[str, Any]:
    result: dict[str, Any] = {
        "sensor": entry.sensor.name,
        "would_do": would_do,
        **columns("overall_accuracy", entry.expected.overall),
        **columns("kappa", entry.expected.kappa),
        **columns("bands_alone", entry.bands_alone),
        **columns("with_noise", entry.with_noise),
        "bands": len(entry.recording.spectra.bands),
        "bands_hidden": len(entry.recording.hidden),
        "bands_not_covered": len(entry.recording.uncovered),
        "pixel_size": entry.sensor.pixel,
        "water_share": entry.water,
    }
    for name, estimates in (("producers", entry.expected.producers), ("users", entry.expected.users)):
        for suffix, figures in zip(("", "_low", "_high"), np.array(estimates).T, strict=True):
            result[name + suffix] = dict(zip(classes.names, figures, strict=True))
    return result


def _add_cautions(report: Report, found: SensorComparison, classes: Classes) -> None:
    caution_if_few_units(report, found.trials)
    if untested := [name for k, name in enumerate(classes.names) if k not in found.trials.truth]:
        report.caution(f"Not tested, since they cannot be held out and still be learnt: {', '.join(untested)}.")
    if found.left_out:
        report.caution(f"Left out, since the library covers too few of their bands: {listed(list(found.left_out))}.")
    if partly := [entry.sensor.name for entry in found.entries if len(entry.recording.uncovered)]:
        report.caution(f"The library lacks some bands of {listed(partly)}. With those they may do better.")


def _add_classes(report: Report, found: SensorComparison, classes: Classes, target: float) -> None:
    report.heading("How much of each class is found")
    order = classes.reading_order()
    if len(order) <= _MOST_CHARTED:
        report.figure(
            _class_chart(found, classes, target),
            "Producer's accuracy in percent, with noise and water, and 95% intervals. The dashed line is the target.",
        )
    for start in range(0, len(order), _CLASSES_ACROSS):
        some = order[start : start + _CLASSES_ACROSS]
        rows = [
            [entry.sensor.name, *(accuracy_text(entry.expected.producers[k]) for k in some)] for entry in found.entries
        ]
        report.table(["Sensor", *(classes.names[k] for k in some)], rows)


def _add_assumptions(report: Report, found: SensorComparison, job: SensorStudyOptions) -> None:
    report.heading("What was assumed")
    entries = found.entries
    noises = [np.unique(entry.sensor.noise_in(entry.recording.spectra.bands)) for entry in entries]
    mats = f"Mats are {job.mat_width:,g} m wide" if job.mat_width else "Mats have no edge"
    water = "the library's own" if found.has_own_water else "a blend of typical clear, green and muddy water"
    report.table_of_columns(
        {
            "Sensor": [entry.sensor.name for entry in entries],
            "Bands used": [len(entry.recording.spectra.bands) for entry in entries],
            "Hidden by water vapour": [len(entry.recording.hidden) for entry in entries],
            "Not in the library": [len(entry.recording.uncovered) for entry in entries],
            "Noise (%)": [" to ".join(f"{level:g}" for level in levels) for levels in noises],
            "Pixel (m)": [f"{entry.sensor.pixel:g}" for entry in entries],
            "Water in a pixel": [percent(entry.water, 0) for entry in entries],
        },
        f"{mats}, with up to {job.water_share:g}% water between the plants. The water is {water}. Noise is a "
        "standard deviation in percent reflectance: a round figure, which real images may exceed.",
    )


def _name_rows(axes: Any, entries: list[SensorScore]) -> None:
    axes.set_yticks(range(len(entries)), [literal(entry.sensor.name[:32]) for entry in entries])
    axes.set_ylim(len(entries) - 0.5, -0.5)


def _overall_chart(found: SensorComparison, enough: list[SensorScore]) -> Figure:
    entries = found.entries
    figure, axes = new_chart(height=1.0 + 0.27 * len(entries))
    colours = [PALETTE[0] if entry in enough else _GREY for entry in entries]
    axes.axvline(100 * found.library.value, color=INK, linestyle="--", linewidth=0.9)
    alone = [100 * entry.bands_alone.value for entry in entries]
    axes.scatter(alone, range(len(entries)), 55, facecolors="none", edgecolors=colours)
    draw_intervals(axes, [entry.expected.overall for entry in entries], 100, colours, "Overall accuracy (%)")
    _name_rows(axes, entries)
    return figure


def _class_chart(found: SensorComparison, classes: Classes, target: float) -> Figure:
    entries = found.entries
    rows = -(-len(classes) // (_CLASSES_ACROSS + 2))
    across = -(-len(classes) // rows)
    figure, grid = new_chart(rows, across, rows * (0.7 + 0.22 * len(entries)), sharex=True, sharey=True)
    for axes, k in zip(grid.flat, classes.reading_order(), strict=False):
        estimates = [entry.expected.producers[k] for entry in entries]
        colours = [PALETTE[0] if estimate.value >= target else _GREY for estimate in estimates]
        axes.axvline(100 * target, color=INK, linestyle="--", linewidth=0.9)
        draw_intervals(axes, estimates, 100, colours, literal(classes.names[k][: 84 // across]))
    for axes in grid.flat[len(classes) :]:
        axes.set_visible(False)
    _name_rows(grid.flat[0], entries)
    return figure
