"""What the report says first, and what limits it."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ...accuracy.matrix import ratio
from ...infestation.carrying import carried
from ...infestation.maps import middle_pixel_area
from ...infestation.regions import EACH_ZONE
from ...infestation.series import Series
from ...infestation.states import HEALTHY, INFESTED
from ...infestation.years import compared_dates, date_a_year_before, spans_years
from ...runtime.wording import area, counted, listed, percent
from ..assessment import cautions as assessment_cautions
from .levels import level_cautions
from .words import amount, has_range, noun, signed, whole_percent, with_range

#: A map is poor below this overall accuracy of the states, or F1 score of the infested one.
_POOR = 0.7
_MAX_NAMED = 3


class _Change(NamedTuple):
    words: str
    doubt: str = ""  # what else may account for it


def headlines(series: Series) -> list[tuple[str, str]]:
    """The few figures that matter most."""
    last = series.last
    site = series.site
    unit = series.unit
    mapped = series.mapped(last, site)
    seen = percent(series.trend.share_seen[last, site], 0)
    if math.isnan(mapped.value):
        return [("No figure", f"only {seen} was seen")]
    basis = "as mapped, and doubtful" if series.is_doubtful(last) else "as mapped"
    figures = [(area(mapped.value, unit), f"{noun(series)}, {basis}")]
    if adjusted := series.adjusted(last, site):
        interval = f"{area(adjusted.low)} to {area(adjusted.high)}"
        figures.insert(0, (area(adjusted.value, unit), f"{noun(series)}, error-adjusted ({interval})"))
    elif likely := carried(series, last):
        meaning = f"if the map errs as on {_points_date(series)} ({area(likely.low)} to {area(likely.high)})"
        figures.insert(0, (area(likely.value, unit), f"{noun(series)}, {meaning}"))
    figures.append((percent(series.shares[last, site]), f"of {series.base.name}, as mapped"))
    for date in compared_dates(series, site):
        figures.append(
            (signed(series.mapped_change(site, date).value, unit), f"since {_since(series, date)}, as mapped")
        )
    return figures


def _points_date(series: Series) -> str:
    """The date of the reference points that stand for the last date."""
    return series.maps[series.nearest_points(series.last) or 0].date


def _since(series: Series, date: int) -> str:
    """Name a date that the last is compared with."""
    is_year_ago = date == date_a_year_before(series, series.site) and "-" in series.maps[date].date
    notes = [note for note, holds in (("a year before", is_year_ago), ("doubtful", series.is_doubtful(date))) if holds]
    return series.maps[date].date + (f" ({'; '.join(notes)})" if notes else "")


def answer(series: Series) -> str:
    """Say how much there is, which way it is going, and how sure that is."""
    last = series.last
    site = series.site
    unit = series.unit
    mapped = series.mapped(last, site)
    seen = series.trend.share_seen[last, site]
    if math.isnan(mapped.value):
        return (
            f"No date saw enough of {_place(series)} for a figure: the latest saw {percent(seen, 0)}, and "
            f"{percent(series.least_seen, 0)} is needed. Add clearer images, draw the zones within the mapped ground, "
            "or lower 'Least share of a zone seen'."
        )
    when = f"On {series.maps[last].date}" if series.dated else f"On the map {series.maps[last].date}"
    text = f"{when}, {_place(series)} had {amount(series, with_range(mapped, unit))}"
    if math.isfinite(share := series.shares[last, site]):
        text += f", or {whole_percent(share)} of {series.base.name}"
    text += f", {changes}." if (changes := _changes(series)) else "."
    if spans_years(series) and date_a_year_before(series, site) is None:
        text += " The same month of the year before has no figure."
    if adjusted := series.adjusted(last, site):
        text += (
            f" That is as mapped; corrected for the map's errors it is {area(adjusted.value, unit)}, and with 95% "
            f"confidence between {area(adjusted.low)} and {area(adjusted.high, unit)}."
        )
    else:
        text += f" {_without_own_points(series)}"
    if seen < 0.995:
        text += f" That date saw {percent(seen, 0)} of the area"
        text += "; the range allows for the rest." if has_range(mapped) else "."
    if later := len(series.maps) - 1 - last:
        text += f" {counted(later, 'later date')} saw too little for a figure."
    return text


def _place(series: Series) -> str:
    names = series.regions.names[EACH_ZONE]
    if len(names) > 1:
        return f"the {len(names):,} zones together"
    return names[0] if names else "the site"


def _changes(series: Series) -> str:
    """Say how the last date differs from those that it is compared with. A doubt about both is said once."""
    changes = [_change(series, date) for date in compared_dates(series, series.site)]
    if len(changes) == 2 and changes[0].doubt and changes[0].doubt == changes[1].doubt:
        return f"{changes[0].words} and {changes[1].words}, both within {changes[0].doubt}"
    return ", and ".join(f"{words}, which is within {doubt}" if doubt else words for words, doubt in changes)


def _change(series: Series, date: int) -> _Change:
    change = series.mapped_change(series.site, date)
    since = _since(series, date)
    if abs(change.value) < middle_pixel_area(series.regions.grid) / 2:
        return _Change(f"the same as on {since}")
    text = f"{'up' if change.value > 0 else 'down'} {area(abs(change.value), series.unit)} since {since}"
    if not change.low < 0 < change.high:
        return _Change(text)
    if any(series.maps[end].rivals or series.trend.unknown[end, series.site] for end in (date, series.last)):
        return _Change(text, "what the maps leave in doubt")
    return _Change(text, "what cloud may have hidden")


def _without_own_points(series: Series) -> str:
    """Say what the reference points of another date make of the last date's figure."""
    unit = series.unit
    source = series.nearest_points(series.last)
    if source is None or not (adjusted := series.adjusted(source, series.site)):
        return "These figures are as mapped: they include the map's errors, which only reference points can correct."
    text = (
        f"That is as mapped. On {_points_date(series)}, reference points corrected "
        f"{area(series.mapped(source, series.site).value, unit)} to {area(adjusted.value, unit)}"
    )
    if not (likely := carried(series, series.last)):
        return f"{text}. That map is too far in time, or too different in kind, to correct this one."
    return (
        f"{text}. Assuming that each class is mapped as wrongly now as it was then, there is "
        f"{with_range(likely, unit)}. Only points of this date can confirm that."
    )


def poor_maps(series: Series) -> str:
    """A warning if a map behind the headline is known to be often wrong."""
    for date in (series.last, *compared_dates(series, series.site)):
        if not (check := series.best_check(date)) or not check.matrix.any():
            continue
        right = check.matrix[INFESTED, INFESTED]
        mapped = check.matrix[INFESTED].sum()
        true = check.matrix[:, INFESTED].sum()
        overall = check.matrix.trace() / check.matrix.sum()
        if overall < _POOR or ratio(2 * right, mapped + true) < _POOR:
            text = f"{_poor_subject(series, date)} {percent(overall, 0)} right"
            if mapped and true:
                text += (
                    f", finds {percent(right / true, 0)} of the {noun(series)} area, and is right about "
                    f"{percent(right / mapped, 0)} of what it calls {noun(series)}"
                )
            return f"{text}. {_what_to_rely_on(series)}"
    return ""


def _poor_subject(series: Series, date: int) -> str:
    if (source := series.nearest_points(date)) is None:
        return "The model is poor at this: on training data that it had not seen, it is"
    later = "" if source == date else f", and that of {series.maps[date].date} may be too"
    return f"The map of {series.maps[source].date} is poor{later}: at the reference points it is"


def _what_to_rely_on(series: Series) -> str:
    if series.adjusted(series.last, series.site):
        return "Rely only on the error-adjusted figures."
    return "Do not rely on the figures as mapped." if carried(series, series.last) else "Do not rely on these figures."


def plants_sentence(series: Series) -> str:
    """State the change in all the plants, which matters as much as that in the damaged ones."""
    before, after = series.trend.areas[[series.first, series.last], series.site][:, [INFESTED, HEALTHY]].sum(axis=1)
    return f"All plants together, infested and healthy, went from {area(before)} to {area(after, series.unit)}."


def cautions(series: Series) -> list[str]:
    """What limits the figures, for the report and the log."""
    maps = series.maps
    trend = series.trend
    texts = level_cautions(series)
    if len(maps) > 1 and not series.dated:
        texts.append("The maps have no dates, so they are taken in the order given, the earliest first.")
    if len(sensors := dict.fromkeys(each.sensor for each in maps if each.sensor)) > 1:
        texts.append(
            f"The dates come from different sensors ({listed([*sensors])}). A step between them can pass for change."
        )
    elif len({model for each in maps for model in each.models}) > 1:
        texts.append("The maps come from different models. They disagree even on one image, which can pass for change.")
    if series.is_cover and not all(each.is_cover for each in maps):
        texts.append("Some dates are cover fractions and others whole pixels. A step between them can pass for change.")
    if (unmapped := trend.unmapped[series.site]) > 0.01 * trend.size[series.site]:
        texts.append(
            f"No date sees {area(unmapped)} of the {area(trend.size[series.site], series.unit)}: it is under cloud, "
            "Unknown, masked or off the maps. The figures leave it out."
        )
    if undecided := [each.date for each in maps if each.rivals]:
        texts.append(
            f"On {_some(undecided)}, the light may have changed or the ground may have, and nothing in the image tells "
            "which. The two readings give very different maps, and the range covers both."
        )
    unknown = trend.unknown[:, series.site]
    if strange := [maps[date].date for date in np.flatnonzero(unknown > 0.02 * trend.size[series.site])]:
        texts.append(
            f"On {_some(strange)}, up to {area(unknown.max(), series.unit)} is Unknown: in plain view, but none of the "
            "classes. The figure leaves it out, and the range includes it. Label it to narrow the range."
        )
    zones = series.regions.each_zone
    if missed := [series.regions.names[zone] for zone in zones[np.isnan(trend.infested[series.last, zones])]]:
        texts.append(
            f"Too little was seen on {maps[series.last].date} for a figure in {counted(len(missed), 'zone')}: "
            f"{_some(missed)}."
        )
    dates: dict[str, list[str]] = {}
    for date, check in sorted(series.checks.items()):
        for text in assessment_cautions(check.assessment) if check.assessment else ():
            dates.setdefault(text, []).append(maps[date].date)
    return texts + [f"Reference points for {listed(named)}. {text}" for text, named in dates.items()]


def _some(names: list[str]) -> str:
    """List the first few names, for a sentence."""
    return listed(names if len(names) <= _MAX_NAMED else [*names[:_MAX_NAMED], "others"])
