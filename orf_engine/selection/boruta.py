"""Boruta (Kursa and Rudnicki 2010): every band that is more important than chance."""

from __future__ import annotations

import math

import numpy as np

from ..runtime.progress import Progress
from .permutation import ranked_bands, try_forest
from .task import Selection, Task

_ROUNDS = 100
_SIGNIFICANCE = 0.01
_FEWEST_SHADOWS = 5
_TREES = 100


def select_boruta(task: Task, progress: Progress) -> Selection:
    """Race the bands against shuffled copies until each is confirmed or rejected, or the rounds run out."""
    rng, ranks = np.random.default_rng(task.seed), ranked_bands(task.values)
    hits, played, verdict = np.zeros((3, task.n_bands), int)  # a verdict is 1 confirmed, 0 open or -1 rejected
    total = np.zeros(task.n_bands)
    for _, part in progress.steps(range(_ROUNDS)):
        alive = np.flatnonzero(verdict >= 0)
        shadows = rng.permuted(ranks[np.resize(alive, max(len(alive), _FEWEST_SHADOWS))], axis=1)
        table = np.vstack([ranks[alive], shadows])
        importance = try_forest(table, task, _TREES, math.isqrt(len(table)), rng, part).importance
        hits[alive] += importance[: len(alive)] > importance[len(alive) :].max()
        total[alive] += importance[: len(alive)]
        played[alive] += 1
        verdict = np.where(verdict == 0, binomial_verdict(hits, played.max(), _SIGNIFICANCE / task.n_bands), verdict)
        if verdict.all():
            break
    confirmed, undecided = np.flatnonzero(verdict > 0), np.flatnonzero(verdict == 0)
    return Selection.ranked(
        np.lexsort((-total / played, -verdict)),
        task.count or len(confirmed) or len(undecided) or 1,
        total / played,
        rounds=played.max(),
        confirmed=len(confirmed),
        undecided=len(undecided),
        rejected=np.count_nonzero(verdict < 0),
    )


def binomial_verdict(hits: np.ndarray, rounds: int, level: float) -> np.ndarray:
    """1 where so many hits are too many for a fair coin, -1 where they are too few, and otherwise 0."""
    from scipy.special import bdtr

    return (bdtr(rounds - hits, rounds, 0.5) < level).astype(int) - (bdtr(hits, rounds, 0.5) < level)
