"""The report of a band selection."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..accuracy.paired import holm
from ..options.classifier import TITLES
from ..preparation.feature_set import FeatureSet
from ..preparation.filters import Axis
from ..runtime.wording import counted, listed, number, percent
from ..selection.task import Selection
from ..studies.band_selection import CURVE_TREES, DEFAULT_JUDGE, MAX_ROWS, OuterValidation, SelectionStudy, SubsetScore
from . import selection_charts as charts
from .accuracy import add_error_matrix
from .page import Report
from .results import accuracy_text, caution_if_few_units, columns, difference_cells, tests_note

_METHODS = {
    "forward": "Forward selection added, one by one, the band that best separates the classes that were still close.",
    "importance": "Backward elimination dropped, a fifth at a time, the bands that a random forest missed least.",
    "boruta": "Boruta raced each band against shuffled copies of the bands in a random forest.",
    "nssa": "NSSA kept the bands around which the class means span the largest solid angle.",
    "pca": "Principal components are the mixtures of all bands that vary most. They ignore the classes.",
    "lda": "Linear discriminants are the mixtures of all bands that best separate the class means.",
    "gp": "Genetic programming evolved formulas with much information and little redundancy. It ignores the classes.",
}
_SCORES = {
    "importance": "Accuracy lost when shuffled",
    "boruta": "Accuracy lost when shuffled",
    "nssa": "Solid angle (share of largest)",
}
_NAMED_IN_SUMMARY = 25


def selection_report(
    study: SelectionStudy, selection: Selection, features: FeatureSet, found: OuterValidation | None
) -> Report:
    """Report what was chosen, and how it does beside all bands and evenly spaced ones."""
    noun = "band" if features.plain else "feature"
    report = Report("Band selection" if features.plain else "Feature construction")
    report.headlines = [(counted(len(features), noun), f"from {counted(len(study.bands), 'band')}")]
    report.summary = [_what_was_chosen(features)]
    report.data = _data(features) | selection.details
    if found:
        _add_accuracy(report, study, found, noun)
    else:
        report.summary.append("The accuracy was not measured: validation was off, or no group could be held out.")
    method = _METHODS[study.method]
    if steps := study.steps.describe():
        method += f" The spectra were first prepared by {listed(steps)}."
    if len(study.data) > MAX_ROWS:
        method += f" Each selection and classifier saw a sample of {MAX_ROWS:,} spectra."
    report.summary.append(method)
    _add_features(report, study, selection, features, found)
    _add_search(report, selection, features)
    if found:
        report.heading(f"Accuracy of each class on the selected {noun}s")
        add_error_matrix(report, found.trials.matrix(found.predicted[SubsetScore("chosen")]), study.data.classes)
    return report


def _what_was_chosen(features: FeatureSet) -> str:
    bands = features.bands
    if not features.plain:
        return f"Built {counted(len(features), 'feature')} from {counted(len(features.used), 'band')}."
    chosen = f"Selected {len(features):,} of the {counted(len(bands), 'band')}"
    if len(features) > _NAMED_IN_SUMMARY:
        return chosen + "."
    if bands.wavelengths is None:
        return f"{chosen}: {listed([bands.names[i] for i in features.used])}."
    return f"{chosen}: {listed([f'{centre:.5g}' for centre in np.sort(bands.wavelengths[features.used])])} nm."


def _data(features: FeatureSet) -> dict[str, Any]:
    used = features.bands.take(features.used)
    return {
        "method": features.method,
        "feature_count": len(features),
        "features": features.names,
        "bands": used.names,
        "wavelengths": used.wavelengths,
        "overall_accuracy": None,
        "kappa": None,
    }


def _add_accuracy(report: Report, study: SelectionStudy, found: OuterValidation, noun: str) -> None:
    trials = found.trials
    scheme = trials.scheme
    accuracy = {entry: trials.accuracy(predicted) for entry, predicted in found.predicted.items()}
    chosen, everything, even = (accuracy[SubsetScore(kind)].value for kind in ("chosen", "all", "even"))
    report.headlines += [
        (percent(chosen), f"overall accuracy ({scheme.title})"),
        (percent(everything), "with all bands"),
        (percent(even), "with as many evenly spaced bands"),
    ]
    report.summary += [
        f"The overall accuracy is {percent(chosen)}, against {percent(everything)} with all bands and "
        f"{percent(even)} with as many evenly spaced bands.",
        f"The selection was repeated in each of {counted(len(trials.splits), 'fold')}, and tested only on spectra "
        f"that it had not seen. {scheme.description}",
    ]
    if min(found.counts) < max(found.counts):
        report.summary.append(
            f"The folds chose between {min(found.counts):,} and {max(found.counts):,} {noun}s, and the figures are for "
            "those choices. The curve below gives the accuracy of fixed numbers."
        )
    caution_if_few_units(report, trials)
    if even > chosen:
        report.caution("Evenly spaced bands did better here than the selection, so it has not shown its worth.")
    if untested := [study.data.classes.names[k] for k in np.setdiff1d(study.data.index, trials.truth)]:
        report.caution(f"No spectra of these classes could be held out, so they were not tested: {listed(untested)}.")
    counts = sorted({entry.size for entry in accuracy} - {0})
    curve = [
        {"count": n, **{kind: accuracy[SubsetScore(kind, n)].value for kind in ("chosen", "even")}} for n in counts
    ]
    report.heading(f"Accuracy against the number of {noun}s")
    report.figure(
        charts.accuracy_chart(counts, accuracy, report.data["feature_count"], noun),
        f"{TITLES[DEFAULT_JUDGE]} on held-out spectra; the shading is a 95% interval. The points come from smaller "
        f"forests, of {CURVE_TREES} trees, except where they are also in the table below.",
    )
    _add_comparison(report, found, noun)
    report.data |= {"curve": curve, "validation": scheme.kind, "folds": len(trials.splits), "tested": trials.n_rows}


def _add_comparison(report: Report, found: OuterValidation, noun: str) -> None:
    """Add a table of the selection beside its alternatives, under each classifier that judged it."""
    trials = found.trials
    predicted = found.predicted
    entries = [entry for entry in predicted if not entry.size]
    others = [entry for entry in entries if entry.kind != "chosen"]
    differences = holm(
        {entry: trials.difference(predicted[entry], predicted[entry._replace(kind="chosen")]) for entry in others}
    )
    names = {"chosen": f"Selected {noun}s", "all": "All bands", "even": "As many evenly spaced bands"}
    rows = []
    results = []
    for entry in entries:
        accuracy = trials.accuracy(predicted[entry])
        kappa = trials.kappa(predicted[entry])
        judge = "" if entry.classifier == DEFAULT_JUDGE else f": {TITLES[entry.classifier]}"
        cells = [accuracy_text(accuracy), number(kappa.value), *difference_cells(differences.get(entry))]
        rows.append([names[entry.kind] + judge, *cells])
        figures = columns("overall_accuracy", accuracy) | columns("kappa", kappa)
        if entry == SubsetScore("chosen"):
            report.data |= figures
        difference = columns("difference", differences.get(entry))
        results.append({"features": entry.kind, "classifier": entry.classifier, **figures, **difference})
    report.table(["Features", "Overall accuracy", "Kappa", "Against the selection", "p"], rows, tests_note(trials))
    report.data["comparison"] = results


def _add_features(
    report: Report, study: SelectionStudy, selection: Selection, features: FeatureSet, found: OuterValidation | None
) -> None:
    report.heading("The selected bands" if features.plain else "The features")
    figure = charts.spectra_chart(study, features, found.features if found else [])
    if features.projection:
        report.figure(figure, "Class means, and the weight of each band in the first features, scaled alike.")
        shares = selection.details["variance_shares"]
        rows = [
            [name, *map(percent, explained)]
            for name, *explained in zip(features.names, shares, np.cumsum(shares), strict=True)
        ]
        what = "variance" if study.method == "pca" else "separation"
        report.table(["Feature", f"Share of the {what}", "With those above"], rows, "Each feature needs every band.")
        return
    caption = "Class means. Vertical lines are the bands that are used."
    if found:
        caption += " The marks below are the bands of each fold: trust a stretch that most of them share."
    report.figure(figure, caption)
    if features.plain:
        report.text(_stretches(features))
    else:
        report.listing("\n".join(f"{place:>2}. {name}" for place, name in enumerate(features.names, 1)))
        scale = "" if features.units.divisor == 1 else f" divided by {features.units.divisor:g}"
        report.text(f"Each name, such as R550 for 550 nm, stands for that band's value{scale}. Division by 0 gives 0.")


def _stretches(features: FeatureSet) -> str:
    """List the chosen bands by wavelength, with three or more neighbours as one stretch."""
    axis = Axis.of(features.bands)
    label = features.bands.label
    phrases = []
    places = np.flatnonzero(np.isin(axis.order, features.used))
    for stretch in np.split(axis.order[places], np.flatnonzero(np.diff(places + axis.runs[places]) > 1) + 1):
        if len(stretch) > 2:
            phrases.append(f"{label(stretch[0])} to {label(stretch[-1])} ({len(stretch)} bands)")
        else:
            phrases += map(label, stretch)
    return ", ".join(phrases)


def _add_search(report: Report, selection: Selection, features: FeatureSet) -> None:
    """Add what the method saw on its way."""
    details = selection.details
    if selection.scores is not None:
        report.heading("The score of each band")
        report.figure(charts.score_chart(features, selection.scores, _SCORES[features.method]), "Dots are selected.")
        report.data["scores"] = selection.scores
    if "elimination" in details:
        report.figure(
            charts.elimination_chart(details["elimination"], len(features)),
            "The error of the random forest that guided the selection. It is biased: quote the accuracy above.",
        )
        rows = [[trial["trees"], trial["bands_tried"], percent(trial["oob_error"])] for trial in details["search"]]
        caption = f"The search on all bands chose {details['trees']} trees and {details['bands_tried']} bands a split."
        report.table(["Trees", "Bands tried at a split", "Out-of-bag error"], rows, caption)
    if "confirmed" in details:
        report.text(
            f"After {details['rounds']} rounds: {details['confirmed']:,} confirmed, {details['undecided']:,} "
            f"undecided and {details['rejected']:,} rejected."
        )
        if not details["confirmed"]:
            report.caution("Boruta confirmed no band as better than chance. Those given are only the most promising.")
    if front := details.get("pareto_front"):
        knee = next(point for point in front if point["chosen"])
        report.heading("The Pareto front")
        report.figure(
            charts.pareto_chart(front),
            "No list of formulas was found with both more information and less redundancy than one of these. The "
            f"knee was chosen: {number(knee['information'], 1)} and {number(knee['redundancy'], 1)} bits.",
        )
