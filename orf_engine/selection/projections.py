"""Principal components and linear discriminants as selection methods."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from ..accuracy.splits import Scheme
from ..preparation.components import principal_components, signed
from ..preparation.feature_set import Projection
from ..runtime.progress import Progress
from .task import DEFAULT_COUNT, Scatter, Selection, Task

_SPARE_COMPONENTS = 50  # so that the accuracy curve can go beyond the number asked for
_RIDGES = (1.0, 1e-1, 1e-2, 1e-3, 1e-4, 1e-5)  # times bands over rows
_SEARCH_ROWS = 1500


def select_pca(task: Task, progress: Progress) -> Selection:
    """The directions of most variance. The labels play no part."""
    projection = principal_components(task.values, max(task.count, _SPARE_COMPONENTS))
    progress.check()
    variances = (task.values @ projection.weights.T).var(axis=0)
    total = task.values.var(axis=0, dtype=float).sum()
    return _leading(projection, task.count or DEFAULT_COUNT, variances / (total or 1))


def select_lda(task: Task, progress: Progress) -> Selection:
    """Fisher's discriminants, at most one fewer than the classes. Their ridge is chosen on held-out rows."""
    sample = task.take(np.random.default_rng(task.seed).permutation(len(task.index))[:_SEARCH_ROWS])
    right = np.zeros(len(_RIDGES))
    for (train, test), part in progress.steps(Scheme.grouped(sample.index, sample.groups).folds(4, task.seed)):
        known = sample.take(train)
        for number, (projection, _) in enumerate(_discriminants(known, _RIDGES, part)):
            centres, held = known.class_means() @ projection.weights.T, sample.values[test] @ projection.weights.T
            nearest = np.argmax(held @ centres.T - np.square(centres).sum(axis=1) / 2, axis=1)
            right[number] += np.sum(np.unique(sample.index[train])[nearest] == sample.index[test])
    projection, shares = next(_discriminants(task, [_RIDGES[int(np.argmax(right))]], progress))
    return _leading(projection, task.count or len(shares), shares)


def _discriminants(task: Task, ridges: Sequence[float], progress: Progress) -> Iterator[tuple[Projection, np.ndarray]]:
    """For each ridge: discriminants of about unit variance within the classes, and their shares of the separation."""
    means, residuals, spread = Scatter.of(task)
    bands, rows = residuals.shape
    between = means.T * np.sqrt(np.bincount(task.index) / rows)
    gram = residuals @ residuals.T if bands <= rows else residuals.T @ residuals
    for ridge in np.array(ridges) * bands / rows:
        progress.check()
        regular = gram + ridge * np.eye(len(gram))
        if bands <= rows:
            solved = np.linalg.solve(regular, between)
        else:  # the same by Woodbury's identity
            solved = (between - residuals @ np.linalg.solve(regular, residuals.T @ between)) / ridge
        ratios, mixtures = np.linalg.eigh(between.T @ solved)
        leading = np.argsort(-ratios)[: max(1, min(len(means) - 1, bands))]
        ratios = np.maximum(ratios[leading], 1e-12)
        weights = signed((solved @ mixtures[:, leading] / np.sqrt(ratios)).T / spread)
        yield Projection("LD", task.values.mean(axis=0, dtype=float), weights), ratios / ratios.sum()


def _leading(projection: Projection, count: int, shares: np.ndarray) -> Selection:
    most = len(projection.weights)
    details = {"variance_shares": shares[:count]}
    return Selection(
        min(count, most), most, lambda n: projection._replace(weights=projection.weights[:n]), None, details
    )
