"""The report of an infestation."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..infestation.series import Series, Survey, infested_share
from ..infestation.states import CHANGES, HEALTHY, INFESTED, NEWLY_INFESTED, STATE_COLOURS, STATE_NAMES, UNSEEN
from ..infestation.tally import change_areas
from ..options.layer import Features
from ..raster.class_raster import ClassRaster
from ..runtime.dates import as_day
from ..runtime.wording import NO_VALUE, area, listed, percent
from .assessment import area_basis, area_figures, span, training_note
from .charts import INK, literal, new_chart
from .maps import draw_zones, maps_figure
from .page import Report

_MAX_MAPS, _MAX_ZONE_LINES, _MAX_ZONE_ROWS, _MAX_OUTLINES = 6, 6, 40, 500
#: Mapped change must be this many times what error alone gives before the report calls it larger.
_CLEAR_OF_ERROR = 1.5


def infestation_report(
    series: Series, site: str | None, zones: Features, change: ClassRaster | None, cautions: list[str]
) -> Report:
    """The whole report. `zones` is the zone layer, and `change` the change map, which one date does not have."""
    first, last = series.surveys[0], series.surveys[-1]
    when = f"{first.date} to {last.date}" if change else last.date
    report = Report(
        f"{site}: infestation, {when}" if site else f"Infestation, {when}", data=_data(series) | {"cautions": cautions}
    )
    _summarise_latest(report, series)
    for text in cautions:
        report.caution(text)
    report.heading("Where")
    figure = maps_figure([last.map.raster], [""])
    if 1 < len(series.zones) <= _MAX_OUTLINES:
        rings = [[ring for part in own["coordinates"] for ring in part] if own else [] for own in zones.geometries]
        draw_zones(figure.axes[0], last.map.raster.grid, rings, series.zones[1:])
    report.figure(figure, f"The map of {last.date}.")
    if len(series.zones) > 1:
        _add_zones(report, series)
    if change:
        _summarise_change(report, series)
        _add_trend(report, series)
        _add_change(report, series, change)
    _add_method(report, series)
    return report


def _summarise_latest(report: Report, series: Series) -> None:
    last, unit = series.surveys[-1], series.unit
    infested, share = area(last.areas[0, INFESTED], unit), percent(float(infested_share(last.areas[0])))
    report.headlines += [(infested, "infested, as mapped"), (share, "of the plants are infested, as mapped")]
    text = f"The map of {last.date} shows {infested} infested and {area(last.areas[0, HEALTHY], unit)} healthy."
    if estimate := last.adjusted:
        report.headlines.insert(0, (area(estimate.value, unit), f"infested, error-adjusted ({span(estimate, area)})"))
        text += (
            f" Corrected for the map's errors, the infested area is {area(estimate.value, unit)}, and with 95% "
            f"confidence between {area(estimate.low)} and {area(estimate.high, unit)}."
        )
    else:
        text += " These areas include the map's errors. To correct them, label points from 'Draw validation points'."
    if len(series.zones) > 2 and last.areas[1:, INFESTED].any():
        worst = 1 + int(np.argmax(last.areas[1:, INFESTED]))
        text += (
            f" The zone with the most is {series.zones[worst]}, with {area(last.areas[worst, INFESTED], unit)} mapped."
        )
    report.summary.append(text)


def _summarise_change(report: Report, series: Series) -> None:
    unit, start = series.unit, series.surveys[0].date
    before, after = series.common.areas[[0, -1], 0]
    newly, recovered, cleared = change_areas(series.common.transitions[0])[:3]
    report.headlines.append((_signed(after[INFESTED] - before[INFESTED], unit), f"infested since {start}, as mapped"))
    report.summary.append(
        f"Where every date can be seen, the mapped infestation went from {area(before[INFESTED])} to "
        f"{area(after[INFESTED], unit)}, and all plants together from {area(before[[INFESTED, HEALTHY]].sum())} to "
        f"{area(after[[INFESTED, HEALTHY]].sum(), unit)}. Since {start}, {area(newly, unit)} became infested, "
        f"{area(recovered, unit)} recovered and {area(cleared, unit)} cleared to open water."
    )
    if growth := series.adjusted_change:
        sure = (
            "a real rise" if growth.low > 0 else "a real fall" if growth.high < 0 else "too uncertain to call a change"
        )
        report.summary.append(
            f"The reference points, which the maps' errors do not affect, put the change in the infested area at "
            f"{_signed(growth.value, unit)} (95% interval {span(growth, _signed)}): {sure}."
        )
    if (false := series.false_transitions) is None:
        report.summary.append(
            "How much of that is error cannot be told, because the accuracy of the first or last map is not known. Two "
            "maps of an unchanged site also differ. Give reference points for both dates to measure by how much."
        )
        return
    expected = change_areas(false)
    clear = newly > _CLEAR_OF_ERROR * expected[NEWLY_INFESTED]
    verdict = "is more than that" if clear else "is not clearly more, so do not read single patches as real change"
    report.summary.append(
        f"If nothing had changed, the maps' errors alone would show about {area(expected[0], unit)} as newly infested "
        f"and {area(expected[1], unit)} as recovered, and a net change of {_signed(_net(false), unit)}."
        + (f" The new infestation on the maps {verdict}." if newly else "")
    )


def _net(transitions: np.ndarray) -> float:
    return transitions[:, INFESTED].sum() - transitions[INFESTED].sum()


def _signed(value: float, unit: str = "") -> str:
    value = round(value, 6)
    return ("+" if value > 0 else "\N{MINUS SIGN}" if value < 0 else "") + area(abs(value), unit)


def _add_zones(report: Report, series: Series) -> None:
    last, unit = series.surveys[-1], series.unit
    header = ["Zone", f"Infested ({unit})", f"Healthy ({unit})", "Infested share", f"Not seen ({unit})"]
    caption = f"Mapped areas on {last.date}. 'Not seen' is Unknown or no-data."
    shown = list(range(1, len(series.zones)))
    if len(shown) > _MAX_ZONE_ROWS:
        shown = (1 + np.argsort(-last.areas[1:, INFESTED], kind="stable")[:_MAX_ZONE_ROWS]).tolist()
        caption += f" These are the {_MAX_ZONE_ROWS} zones with the most; the table file has all."
    rows = []
    for zone in (*shown, 0):
        own, trend = last.areas[zone], series.common.areas[:, zone, INFESTED]
        cells = [area(own[INFESTED]), area(own[HEALTHY]), percent(float(infested_share(own))), area(own[UNSEEN])]
        rows.append([series.zones[zone], *cells, *([_signed(trend[-1] - trend[0])] if len(trend) > 1 else [])])
    if len(series.surveys) > 1:
        header.append(f"Change ({unit})")
        caption += f" The change in infested area since {series.surveys[0].date} counts pixels known on every date."
    report.table(header, rows, caption)


def _add_trend(report: Report, series: Series) -> None:
    unit, areas = series.unit, series.common.areas[:, 0]
    report.heading("Trend")
    caption = f"Mapped areas within the {area(areas[0, :UNSEEN].sum(), unit)} that are known on every date."
    adjusted = any(survey.adjusted for survey in series.surveys)
    note = " Error-adjusted areas, with 95% intervals, are for the whole of each map." if adjusted else ""
    report.figure(_trend_chart(series), caption + note)
    header = [
        "Date",
        f"Infested ({unit})",
        f"Healthy ({unit})",
        "Infested share",
        f"Infested on the whole map ({unit})",
    ]
    rows = []
    for survey, own in zip(series.surveys, areas, strict=True):
        cells = [area(own[INFESTED]), area(own[HEALTHY]), percent(float(infested_share(own)))]
        rows.append([survey.date, *cells, area(survey.areas[0, INFESTED])])
        if adjusted:
            estimate = survey.adjusted
            rows[-1].append(f"{area(estimate.value)} ({span(estimate, area)})" if estimate else NO_VALUE)
    report.table(header + [f"Error-adjusted ({unit})"] * adjusted, rows)
    shown = [series.surveys[k] for k in np.unique(np.linspace(0, len(areas) - 1, _MAX_MAPS).round().astype(int))]
    report.figure(maps_figure([own.map.raster for own in shown], [own.date for own in shown]), "The maps by date.")


def _trend_chart(series: Series) -> Figure:
    dates, areas = [survey.date for survey in series.surveys], series.common.areas
    places = np.array([as_day(date).toordinal() for date in dates]) if series.dated else np.arange(len(dates))
    figure, (left, right) = new_chart(1, 2, height=3.5)
    for state in (HEALTHY, INFESTED):
        left.plot(places, areas[:, 0, state], "o-", color=STATE_COLOURS[state], label=f"{STATE_NAMES[state]}, mapped")
    estimates = [(place, *own.adjusted) for place, own in zip(places, series.surveys, strict=True) if own.adjusted]
    if estimates:
        place, value, _, low, high = np.array(estimates).T
        look = {"fmt": "D", "color": INK, "markersize": 4, "capsize": 3, "label": "Infested, error-adjusted"}
        left.errorbar(place, value, np.abs([value - low, high - value]), **look)
    right.plot(places, 100 * infested_share(areas[:, 0]), "o-", color=STATE_COLOURS[INFESTED], label=series.zones[0])
    worst = np.sort(1 + np.argsort(-areas[-1, 1:, INFESTED], kind="stable")[:_MAX_ZONE_LINES])
    for zone, marker in zip(worst, "s^vDPX", strict=False):
        look = {"color": "#6b7780", "marker": marker, "markersize": 4.5, "linewidth": 0.9, "zorder": 1.9}
        right.plot(places, 100 * infested_share(areas[:, zone]), label=literal(series.zones[zone][:22]), **look)
    _finish(left, f"Area ({series.unit})", places, dates)
    _finish(right, "Infested share of the plants (%)", places, dates)
    return figure


def _finish(axes: Axes, label: str, places: np.ndarray, dates: list[str]) -> None:
    """Label the axes, with only as many dates as have room."""
    ticks = [0]
    for k in range(1, len(places)):
        if places[k] - places[ticks[-1]] >= 0.26 * np.ptp(places):
            ticks.append(k)
    axes.set_xticks(places[ticks], [literal(dates[k][:16]) for k in ticks])
    axes.set_ylabel(label)
    axes.set_ylim(0, axes.get_ylim()[1] * 1.05)
    axes.margins(x=0.1)
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.1), ncol=2, frameon=False, fontsize=8.5)


def _add_change(report: Report, series: Series, change: ClassRaster) -> None:
    unit, first, last = series.unit, series.surveys[0], series.surveys[-1]
    report.heading("Change")
    caption = f"From {first.date} to {last.date}. White pixels are not known on every date."
    report.figure(maps_figure([change], [""]), caption)
    columns, header = [change_areas(series.common.transitions[0])], ["Change", f"Mapped ({unit})"]
    if (false := series.false_transitions) is not None:
        columns.append(change_areas(false))
        header.append(f"If nothing had changed ({unit})")
    rows = [[name, *map(area, cells)] for name, *cells in zip(CHANGES.names, *columns, strict=True)]
    report.table(header, rows, colours=CHANGES.colours)
    if false is not None:
        measured = all(survey.assessment for survey in (first, last))
        source = "the reference points" if measured else "each model's validation, which may flatter it on these images"
        report.text(
            f"The last column applies the error rates from {source}. It takes the two maps to err independently: where "
            "both make the same mistake, the false change is smaller."
        )
    rows = [[name, *map(area, row)] for name, row in zip(STATE_NAMES, series.common.transitions[0], strict=False)]
    caption = f"Mapped areas ({unit}) by state. Rows are {first.date}, columns {last.date}."
    report.table(["From ↓  To →", *STATE_NAMES[:UNSEEN]], rows, caption, STATE_COLOURS, diagonal=True)


def _add_method(report: Report, series: Series) -> None:
    report.heading("Method")
    rows = [[own.date, own.map.raster.name, own.model or "not recorded", _checked(own)] for own in series.surveys]
    report.table(["Date", "Map", "Model", "Accuracy at reference points"], rows)
    roles = [
        f"{listed(names)} as {STATE_NAMES[state].lower()}" for state, names in enumerate(_classes(series)) if names
    ]
    report.text(
        f"Classes were counted thus: {'; '.join(roles)}. The infested share is of infested and healthy together."
    )
    last = series.surveys[-1].map.raster
    moved = any(survey.map.raster.grid != last.grid for survey in series.surveys)
    report.text(area_basis(last.grid) + " Maps were brought onto the latest one's grid by nearest neighbour." * moved)
    assessments = [survey.assessment for survey in series.surveys if survey.assessment]
    if assessments:
        design = (
            "carry their own strata" if assessments[-1].design == "own strata" else "are taken as stratified by the map"
        )
        report.text(
            f"Error-adjusted areas follow Olofsson et al. (2014), with Jeffreys intervals. The random points {design}. "
            + training_note(assessments[-1])
        )


def _checked(survey: Survey) -> str:
    return f"{percent(own.headline.overall.value)} of {own.size:,}" if (own := survey.assessment) else "not checked"


def _classes(series: Series) -> list[list[str]]:
    """The names of the classes in each state."""
    pairs = [pair for own in series.surveys for pair in zip(own.map.raster.classes.names, own.map.states, strict=True)]
    return [list(dict.fromkeys(name for name, own in pairs if own == state)) for state in range(UNSEEN + 1)]


def _data(series: Series) -> dict[str, Any]:
    unit = series.unit
    dates = [
        {"date": own.date, "map": own.map.raster.name, "model": own.model}
        | {"area_basis": "error-adjusted" if own.adjusted else "mapped"}
        | area_figures("infested", unit, own.areas[0, INFESTED], own.adjusted)
        for own in series.surveys
    ]
    data: dict[str, Any] = {"area_unit": unit, "dates": dates, "zones": series.rows()}
    data["states"] = dict(zip(STATE_NAMES, _classes(series), strict=True))
    if len(dates) > 1:
        false = series.false_transitions
        expected = np.full(len(CHANGES), np.nan) if false is None else change_areas(false)
        data["change"] = [
            {"name": name, f"mapped_{unit}": mapped, f"error_alone_{unit}": error}
            for name, mapped, error in zip(
                CHANGES.names, change_areas(series.common.transitions[0]), expected, strict=True
            )
        ]
        net = series.common.areas[-1, 0, INFESTED] - series.common.areas[0, 0, INFESTED]
        data |= area_figures("infested_change", unit, net, series.adjusted_change)
        data["transitions"] = series.common.transitions[0]
    return data
