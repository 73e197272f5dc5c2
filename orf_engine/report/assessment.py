"""The report of an accuracy assessment."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ..accuracy.estimates import UNDEFINED, Accuracy, Estimate
from ..accuracy.matrix import ratio
from ..assessment.assess import Assessment
from ..assessment.zonal import FEWEST_POINTS, ZoneSample
from ..geo.area import NEGLIGIBLE_DISTORTION, nominal_hectares
from ..geo.grid import Grid
from ..infestation.roles import infested_by_name
from ..options.reference import OTHER_CLASS
from ..raster.maps.class_raster import ClassRaster
from ..runtime.wording import NO_VALUE, area, counted, listed, number, percent
from ..spectra.classes import is_unknown, label_key
from .accuracy import ACCURACY_TERMS, add_matrix_table
from .charts import INK, literal, new_chart
from .maps import map_figure
from .page import Report

_DESIGNS = {
    "map strata": "The points are taken to be a random sample, stratified by the classes of this map. If someone chose "
    "them, or they were drawn for another map, the area estimates do not hold.",
    "own strata": "The points are a random sample, and are weighted by the strata and weights that they carry.",
    "chosen points": "The points were not placed at random: the figures describe only them, and areas are as mapped.",
    "polygons": "Each polygon counts as one sample, shared between the classes that the map shows in it. Drawn "
    "polygons are not a random sample, so the figures describe only them, and areas are as mapped.",
    "raster": "Each labelled pixel of the reference raster counts once. Neighbouring pixels err together, so intervals "
    "come from the spread between blocks of the map. Areas are as mapped.",
}
_LEFT_OUT = {
    "unlabelled": "without a label",
    "training": "used for training",
    "no_data": "off the map, or on no-data or cloud",
}
#: Beyond this many, a chart of classes or a map of points cannot be read.
_MAX_BARS = 30
_MAX_MARKS = 2000
_MAX_ZONE_ROWS = 500
ALL_ZONES = "All zones"


def assessment_report(
    result: Assessment, raster: ClassRaster, reference: str, second: str, zones: Sequence[tuple[str, ZoneSample]]
) -> Report:
    """Build the whole report. `reference` and `second` are the names of the reference and of the second map, if any.

    `zones` is empty, or has all the zones together and then each, under their names.
    """
    areas = [result.area(wanted) for wanted in np.eye(len(result.classes), dtype=bool)]
    report = Report(f"Accuracy of {raster.name}", data=_data(result, areas))
    _summarise(report, result, reference)
    for text in cautions(result):
        report.caution(text)
    report.heading("Area")
    _add_areas(report, result, areas)
    report.text(area_basis(raster.grid))
    if zones:
        _add_zones(report, result, zones)
    report.heading("Accuracy")
    _add_accuracy(report, result)
    _add_comparison(report, result, raster.name, second)
    report.heading("Map")
    report.figure(*_map(result, raster))
    report.heading("Method")
    report.text(f"{_DESIGNS[result.design]} Classes were matched by {'name' if result.by_name else 'code'}.")
    if result.is_random:
        report.text(
            "Estimates follow Olofsson et al. (2014) and Stehman (2014). Their textbook interval, 1.96 standard errors "
            "to either side, is too narrow for a rare class: if no point happens to fall on a missed patch, it assumes "
            "that there is none. The 95% intervals given here allow for such patches, by combining a Jeffreys interval "
            "for each stratum."
        )
    report.text(training_note(result))
    return report


def span(estimate: Estimate, write: Callable[[float], str]) -> str:
    """Write an interval as 'low to high'."""
    return NO_VALUE if np.isnan(estimate.value) else f"{write(estimate.low)} to {write(estimate.high)}"


def area_basis(grid: Grid) -> str:
    """Say how areas were measured."""
    if nominal := nominal_hectares(grid):
        return (
            f"A pixel is taken as its nominal {nominal * 1e4:,.4g} m², "
            f"because the map's projection changes areas by less than {NEGLIGIBLE_DISTORTION:.1%}."
        )
    if grid.crs and not grid.transform.is_identity:
        return "Areas are measured on the WGS 84 ellipsoid, because the map's pixels differ from their nominal size."
    return "The map has no georeferencing, so areas are in pixels."


def training_note(result: Assessment) -> str:
    """Say whether references that trained the model could be recognised."""
    if not result.training_checked:
        return (
            "The references could not be checked against the training data: the map does not record training pixels "
            "on its grid. That is harmless if the model came from a spectral library or another place. Otherwise, "
            "give the training points or polygons."
        )
    found = f"{_units(result, result.left_out['training'])} had been" if result.left_out["training"] else "none was"
    return f"The references were checked against the training data, and {found} used for training."


def cautions(result: Assessment) -> list[str]:
    """What limits the figures, for the report and the log."""
    names = np.array(result.classes.names)
    texts = []
    left = [f"{_units(result, count)} {_LEFT_OUT[why]}" for why in _LEFT_OUT if (count := result.left_out[why])]
    if count := result.left_out["disputed"]:
        left.append(f"{counted(count, 'pixel')} where polygons of different classes overlap")
    if left:
        skipped = result.is_random and result.left_out["unlabelled"]
        advice = " Skipping points biases the result if they were the hard ones." if skipped else ""
        texts.append(f"Left out: {listed(left)}.{advice}")
    if lacking := [name for name in names[result.only_in_reference] if label_key(name) != label_key(OTHER_CLASS)]:
        texts.append(f"The map has no class {listed(lacking)}, so these references count as errors.")
    if hidden := result.mapped_areas @ result.unseen + result.masked:
        covers = names[result.unseen].tolist()
        if result.masked:
            covers.append("the cloud mask")
        size = area(hidden, result.unit)
        texts.append(f"The map does not see the {size} under {listed(covers)}. The figures are for the rest.")
    if result.unsampled.any():
        texts.append(
            f"No usable point stands for {area(result.unsampled.sum(), result.unit)} mapped as "
            f"{listed(names[result.unsampled > 0].tolist())}. That area is taken as mapped and is not in the accuracy "
            "figures; the 95% intervals of the areas allow for all of it to be wrong."
        )
    return texts


def _units(result: Assessment, count: int) -> str:
    return counted(count, {"polygons": "polygon", "raster": "pixel"}.get(result.design, "point"))


def _summarise(report: Report, result: Assessment, reference: str) -> None:
    overall = result.headline.overall
    unit = result.unit
    of_what = "of its area" if result.is_random else "of them"
    report.summary.append(
        f"Checked against {_units(result, result.size)} of {reference}, the map is right for {percent(overall.value)} "
        f"{of_what} (95% interval {span(overall, percent)})."
    )
    cells = result.headline.matrix.counts
    known = np.array([not is_unknown(name) for name in result.classes.names])
    right = percent(float(ratio(np.diag(cells)[known].sum(), cells[known].sum())))
    if right not in (NO_VALUE, percent(overall.value)):
        report.summary[0] += f" Unknown pixels count as errors: where the map gives a class, it is right for {right}."
    weighting = "area-weighted" if result.is_random else "sample count"
    report.headlines.append((percent(overall.value), f"overall accuracy ({weighting})"))
    report.headlines.append((number(result.headline.kappa.value, 2), "kappa"))
    infested = infested_by_name(result.classes.names, result.classes.levels())
    if infested.any() and (estimate := result.area(infested)):
        report.headlines.insert(0, (area(estimate.value, unit), f"infested, error-adjusted ({span(estimate, area)})"))
        report.summary.append(
            f"It shows {area(result.mapped_areas[infested].sum(), unit)} as infested. Corrected for its errors, the "
            f"infested area is {area(estimate.value, unit)}, and with 95% confidence between {area(estimate.low)} and "
            f"{area(estimate.high, unit)}."
        )
    if result.design != "own strata":
        report.summary.append(_DESIGNS[result.design])
    if not result.is_random:
        report.summary.append("For error-adjusted areas with intervals, label points from 'Draw validation points'.")


def _on_the_ground(result: Assessment) -> np.ndarray:
    """Which classes have a true area and an accuracy. Unknown and cloud have none."""
    return np.array([not is_unknown(name) for name in result.classes.names]) & ~result.unseen


def _add_areas(report: Report, result: Assessment, areas: list[Estimate | None]) -> None:
    classes = result.classes
    unit = result.unit
    header = ["Class", f"Mapped ({unit})"]
    rows = [[name, area(mapped)] for name, mapped in zip(classes.names, result.mapped_areas, strict=True)]
    real = _on_the_ground(result)
    estimates = [estimate if estimate and real[k] else UNDEFINED for k, estimate in enumerate(areas)]
    if result.is_random:
        header += [f"Error-adjusted ({unit})", "95% interval", "Textbook interval"]
        for row, estimate in zip(rows, estimates, strict=True):
            cells = [area(estimate.value), span(estimate, area), f"± {area(estimate.margin)}"]
            row += [NO_VALUE] * len(cells) if estimate is UNDEFINED else cells
        if len(classes) <= _MAX_BARS:
            caption = "Bars are the mapped areas. Dots are the error-adjusted areas, with their 95% intervals."
            report.figure(_area_chart(result, estimates), caption)
    report.table(header, classes.in_reading_order(rows), colours=classes.in_reading_order(classes.colours))


def _add_zones(report: Report, result: Assessment, zones: Sequence[tuple[str, ZoneSample]]) -> None:
    names = result.classes.names
    unit = result.unit
    rows = []
    masks = np.eye(len(names), dtype=bool)
    report.data["zones"] = []
    for zone, sample in zones:
        entries = []
        for k in np.flatnonzero(_on_the_ground(result)):
            # A zone that the map does not see has no areas, not areas of zero.
            mapped = sample.mapped_areas[k] if sample.mapped_areas.any() else np.nan
            estimate = sample.area(masks[k])
            entries.append({"name": names[k], **area_figures("area", unit, mapped, estimate)})
            adjusted = [area(estimate.value), span(estimate, area)] if estimate else [NO_VALUE] * 2
            first = [zone, f"{sample.points:,}"] if len(entries) == 1 else ["", ""]
            rows.append([*first, names[k], area(mapped), *adjusted])
        basis = "mapped" if sample.sample is None else "error-adjusted"
        report.data["zones"].append({"name": zone, "points": sample.points, "area_basis": basis, "classes": entries})
    caption = (
        f"A zone gets error-adjusted areas if it holds at least {FEWEST_POINTS} labelled random points, and they stand "
        f"for half of it or more. Where the table says {NO_VALUE}, the area is only as mapped."
    )
    if len(rows) > _MAX_ZONE_ROWS:
        caption += f" These are the first {_MAX_ZONE_ROWS} rows: the JSON file has every zone."
    report.heading("Area by zone")
    header = ["Zone", "Points", "Class", f"Mapped ({unit})", f"Error-adjusted ({unit})", "95% interval"]
    report.table(header, rows[:_MAX_ZONE_ROWS], caption)


def _area_chart(result: Assessment, estimates: list[Estimate]) -> Figure:
    figure, axes = new_chart(height=0.75 + 0.33 * len(estimates))
    places = np.argsort(result.classes.reading_order())
    value, low, high = np.transpose([(each.value, each.low, each.high) for each in estimates])
    axes.barh(places, result.mapped_areas, 0.62, color=result.classes.colours, alpha=0.8)
    axes.errorbar(value, places, xerr=np.abs([value - low, high - value]), fmt="o", color=INK, markersize=4, capsize=3)
    axes.set_yticks(places, [literal(name[:32]) for name in result.classes.names])
    axes.set_xlabel(f"Area ({result.unit})")
    axes.grid(axis="y", visible=False)
    axes.invert_yaxis()
    return figure


def _weightings(result: Assessment) -> dict[str, Accuracy]:
    """The sets of figures under their labels, the headline first."""
    if not result.weighted:
        return {"Sample count": result.counted}
    if result.is_random:
        return {"Area-weighted": result.weighted, "Sample count": result.counted}
    return {"Sample count": result.counted, "Area-weighted": result.weighted}


def _add_accuracy(report: Report, result: Assessment) -> None:
    def cell(estimate: Estimate, write: Callable[[float], str] = percent) -> str:
        return NO_VALUE if np.isnan(estimate.value) else f"{write(estimate.value)} ({span(estimate, write)})"

    weightings = _weightings(result)
    classes = result.classes
    on_the_ground = _on_the_ground(result)
    rows = [
        ["Overall accuracy", *(cell(weighted.overall) for weighted in weightings.values())],
        ["Kappa", *(cell(weighted.kappa, number) for weighted in weightings.values())],
        ["Quantity disagreement (wrong totals)", *(cell(weighted.quantity) for weighted in weightings.values())],
        ["Allocation disagreement (wrong places)", *(cell(weighted.allocation) for weighted in weightings.values())],
    ]
    caption = "95% intervals are in brackets."
    if result.is_random:
        caption += " Quote the area-weighted figures: they describe the map. Sample counts describe only the points."
    elif result.weighted:
        caption += " In the sample count each polygon counts once. Area-weighted, it counts by its pixels."
    report.table(["", *weightings], rows, caption)
    for label, weighted in weightings.items():
        columns = zip(classes.names, on_the_ground, weighted.users, weighted.producers, weighted.f1, strict=True)
        rows = [[name, *(cell(figure) if real else NO_VALUE for figure in figures)] for name, real, *figures in columns]
        caption = f"{label}. {ACCURACY_TERMS if weighted is result.headline else ''}"
        header = ["Class", "User's accuracy", "Producer's accuracy", "F1"]
        report.table(header, classes.in_reading_order(rows), caption, classes.in_reading_order(classes.colours))
    digits = 1 if result.design == "polygons" else 0
    title = f"Error matrix, sample count ({_units(result, result.size)})."
    add_matrix_table(report, result.counted.matrix.counts, classes, title, digits)
    if result.is_random:
        add_matrix_table(report, 100 * result.headline.matrix.shares, classes, "Error matrix, percent of the area.", 2)


def _add_comparison(report: Report, result: Assessment, first: str, second: str) -> None:
    if not (test := result.comparison):
        return
    noun = {"polygons": "polygon", "raster": "block"}.get(result.design, "point")
    better = "first" if test.only_first > test.only_second else "second"
    verdict = f"The {better} map does better on more {noun}s than chance explains"
    verdict = verdict if test.p_value < 0.05 else "The difference between the two maps could be chance"
    text = f"{verdict} (McNemar's exact test, p {'< 0.001' if test.p_value < 0.001 else f'= {test.p_value:.3f}'})."
    report.summary.append(text)
    report.heading("The two maps")
    report.text(f"{text} The test uses the {counted(test.groups, noun)} on both maps, and counts each once.")
    maps = ((f"First: {first}", test.first, test.only_first), (f"Second: {second}", test.second, test.only_second))
    rows = [[name, percent(overall.value), span(overall, percent), f"{wins:,}"] for name, overall, wins in maps]
    report.table(["Map", "Overall accuracy", "95% interval", f"{noun.capitalize()}s where it does better"], rows)
    report.data["second_map"] = {
        "name": second,
        "compared": test.groups,
        **_figure("overall_accuracy", test.second),
        **_figure("first_overall_accuracy", test.first),
        "mcnemar": {"only_first": test.only_first, "only_second": test.only_second, "p_value": test.p_value},
    }


def _map(result: Assessment, raster: ClassRaster) -> tuple[Figure, str]:
    figure = map_figure(raster)
    cases = result.cases
    if result.sample.groups is not None or len(cases.unit) > _MAX_MARKS:
        return figure, "The map that was assessed."
    right = cases.mapped == cases.label
    for mask, size, marker, face, edge in ((right, 5, "o", "white", "none"), (~right, 26, "X", "black", "white")):
        rows, columns = np.divmod(cases.place[mask & (cases.mapped >= 0)], raster.grid.width)
        figure.axes[0].scatter(columns + 0.5, rows + 0.5, size, face, marker=marker, linewidths=0.5, edgecolors=edge)
    return figure, "The map and the reference points: white dots where it is right, black crosses where it is wrong."


def _figure(key: str, estimate: Estimate) -> dict[str, Any]:
    return {key: estimate.value, f"{key}_ci95": estimate.margin, f"{key}_interval": [estimate.low, estimate.high]}


def area_figures(key: str, unit: str, mapped: float, estimate: Estimate | None) -> dict[str, float]:
    """An area for the JSON file. The keys in hectares are always there, and are null for a map in pixels."""
    value, margin, low, high = estimate or UNDEFINED._replace(value=mapped)
    figures = {f"mapped_{key}": mapped, key: value, f"{key}_ci95": margin, f"{key}_low": low, f"{key}_high": high}
    return {f"{name}_ha": np.nan for name in figures} | {f"{name}_{unit}": figure for name, figure in figures.items()}


def _accuracy_data(accuracy: Accuracy, names: tuple[str, ...]) -> dict[str, Any]:
    totals = {"overall_accuracy": accuracy.overall, "kappa": accuracy.kappa}
    totals |= {"quantity_disagreement": accuracy.quantity, "allocation_disagreement": accuracy.allocation}
    data = {key: value for name, estimate in totals.items() for key, value in _figure(name, estimate).items()}
    data["classes"] = [
        {"name": name, **_figure("users_accuracy", users), **_figure("producers_accuracy", found), **_figure("f1", f1)}
        for name, users, found, f1 in zip(names, accuracy.users, accuracy.producers, accuracy.f1, strict=True)
    ]
    return data | {"error_matrix": accuracy.matrix.counts}


def _data(result: Assessment, areas: list[Estimate | None]) -> dict[str, Any]:
    names = result.classes.names
    data = _accuracy_data(result.headline, names)
    for k, entry in enumerate(data["classes"]):
        entry["code"] = None if result.only_in_reference[k] else result.classes.codes[k]
        entry |= area_figures("area", result.unit, result.mapped_areas[k], areas[k])
    return data | {
        "error_matrix": result.counted.matrix.counts,
        "error_matrix_layout": "rows are the map, columns the reference",
        "weighting": "area_weighted" if result.is_random else "sample_count",
        "area_basis": "error-adjusted" if result.is_random else "mapped",
        "area_unit": result.unit,
        "design": result.design,
        "samples": result.size,
        "left_out": result.left_out,
        f"unsampled_{result.unit}": result.unsampled.sum(),
        f"not_seen_{result.unit}": result.mapped_areas @ result.unseen + result.masked,
        "training_checked": result.training_checked,
        "cautions": cautions(result),
        "sample_count": _accuracy_data(result.counted, names),
        "area_weighted": result.weighted and _accuracy_data(result.weighted, names),
    }
