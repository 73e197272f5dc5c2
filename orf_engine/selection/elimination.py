"""Backward elimination by random-forest importance (Diaz-Uriarte and Alvarez de Andres 2006)."""

from __future__ import annotations

import itertools
import math

import numpy as np

from ..runtime.progress import Progress
from .permutation import ranked_bands, try_forest
from .task import Selection, Task

_TREES = (100, 200)
_TRIED_FACTORS = (0.5, 1.0, 2.0)  # times the square root of the number of bands
_KEPT_SHARE = 0.8


def select_by_importance(task: Task, progress: Progress) -> Selection:
    """Drop the least important fifth and refit, down to two bands; keep the smallest set as good as the best."""
    rng, ranks = np.random.default_rng(task.seed), ranked_bands(task.values)
    settings = list(itertools.product(_TREES, _TRIED_FACTORS))
    searched = [
        try_forest(ranks, task, trees, _tried(factor, task.n_bands), rng, part).error
        for (trees, factor), part in progress.part(0, 0.4).steps(settings)
    ]
    trees, factor = settings[int(np.argmin(searched))]
    sizes = _set_sizes(task.n_bands, task.count)
    ranking, trials = np.arange(task.n_bands), []
    for size, part in progress.part(0.4, 1).steps(sizes):
        trials.append(try_forest(ranks[ranking[:size]], task, trees, _tried(factor, size), rng, part))
        ranking[:size] = ranking[np.argsort(-trials[-1].importance, kind="stable")]
    errors = [trial.error for trial in trials]
    return Selection.ranked(
        ranking,
        task.count or smallest_good_size(sizes, errors, len(task.index)),
        trials[0].importance,
        trees=trees,
        bands_tried=_tried(factor, task.n_bands),
        search=[
            {"trees": n_trees, "bands_tried": _tried(share, task.n_bands), "oob_error": error}
            for (n_trees, share), error in zip(settings, searched, strict=True)
        ],
        elimination=[{"bands": size, "oob_error": error} for size, error in zip(sizes, errors, strict=True)],
    )


def smallest_good_size(sizes: list[int], errors: list[float], rows: int) -> int:
    """The smallest size whose error is within one standard error of the lowest."""
    lowest = min(errors)
    limit = lowest + math.sqrt(lowest * (1 - lowest) / rows)
    return min(size for size, error in zip(sizes, errors, strict=True) if error <= limit)


def _set_sizes(bands: int, wanted: int) -> list[int]:
    sizes = [bands]
    while sizes[-1] > 2:
        sizes.append(max(2, min(sizes[-1] - 1, round(_KEPT_SHARE * sizes[-1]))))
    return sorted({*sizes, min(wanted or bands, bands)}, reverse=True)


def _tried(factor: float, bands: int) -> int:
    return min(bands, max(1, round(factor * math.sqrt(bands))))
