"""Choosing a kernel and a cost of errors on inner folds, and turning the scores into probabilities."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, optimize, special

from ..runtime.progress import Progress
from ..runtime.threads import thread_map
from .kernel_machine import Expansion
from .problem import Problem

SEARCH_ROWS = 1500
SEARCH_FOLDS = 3
_SLOPES = (0.1, 100.0)
_UNCALIBRATED_SLOPE = 2.0

#: (kernel matrix, rows, cost) -> the rows that matter, and the class scores that follow from them.
Solver = Callable[[np.ndarray, Problem, float], tuple[np.ndarray, Expansion]]


class Choice(NamedTuple):
    """The outcome of a search."""

    setting: Any
    cost: float
    slope: float  # the factor on the scores at which their softmax best fits held-out rows


def search(
    problem: Problem,
    settings: Sequence[Any],
    costs: Sequence[float],
    matrix: Callable[[Any, np.ndarray], np.ndarray],
    solve: Solver,
    progress: Progress,
) -> Choice:
    """The setting and cost that do best on held-out rows. `matrix(setting, rows x features)` is the kernel matrix."""
    problem = problem.at_most(SEARCH_ROWS)
    folds = problem.folds(SEARCH_FOLDS)
    if not folds:
        return Choice(settings[len(settings) // 2], costs[len(costs) // 2], _UNCALIBRATED_SLOPE)
    held_out = np.concatenate([test for _, test in folds])
    truth, weights = problem.compact_index[held_out], problem.scoring_weights()[held_out]

    def judge(setting: Any) -> list[tuple[tuple[float, float], Choice]]:
        similarity = matrix(setting, problem.features)
        scores: list[list[np.ndarray]] = [[] for _ in costs]
        for train, test in folds:
            inner, rows = similarity[np.ix_(train, train)], problem.take(train)
            for fold_scores, cost in zip(scores, costs, strict=True):
                progress.check()
                used, expansion = solve(inner, rows, cost)
                fold_scores.append(expansion.scores(similarity[np.ix_(train[used], test)]))
        judged = [_calibrate(np.hstack(fold_scores), truth, weights) for fold_scores in scores]
        return [(loss, Choice(setting, cost, slope)) for cost, (loss, slope) in zip(costs, judged, strict=True)]

    results = [result for part in thread_map(judge, settings, problem.threads, progress) for result in part]
    return min(results, key=lambda result: result[0])[1]


def least_squares(similarity: np.ndarray, problem: Problem, cost: float) -> tuple[np.ndarray, Expansion]:
    """Solve [0, 1'; 1, K + I / cost] [b; a] = [0; y] for each class against the rest (Suykens and Vandewalle 1999)."""
    weights = problem.weights()
    used = np.flatnonzero(weights)
    sides = np.column_stack([np.ones(len(used)), problem.targets()[used]])
    system = similarity[np.ix_(used, used)]
    system[np.diag_indices(len(used))] += 1 / (cost * weights[used])
    # LU, since the sigmoid kernel is not positive definite.
    solved = linalg.lu_solve(linalg.lu_factor(system.T, overwrite_a=True, check_finite=False), sides)
    intercepts = solved[:, 1:].sum(axis=0) / solved[:, 0].sum()
    return used, Expansion(np.ascontiguousarray((solved[:, 1:] - solved[:, :1] * intercepts).T), intercepts)


def _calibrate(scores: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> tuple[tuple[float, float], float]:
    """(error, log loss) of held-out classes x rows scores, and the slope that minimises that loss."""
    true_scores = scores[truth, np.arange(len(truth))]
    # Platt's soft targets: a few rows that are all right do not prove certainty.
    smoothing = 1 / (len(truth) + 2)
    target = (1 - smoothing) * true_scores + smoothing * scores.mean(axis=0)

    def loss(log_slope: float) -> float:
        slope = np.exp(log_slope)
        return float(np.average(special.logsumexp(slope * scores, axis=0) - slope * target, weights=weights))

    best = optimize.minimize_scalar(loss, bounds=np.log(_SLOPES), method="bounded", options={"xatol": 0.02})
    error = np.average(scores.argmax(axis=0) != truth, weights=weights)
    return (round(float(error), 9), float(best.fun)), float(np.exp(best.x))
