"""Forward selection that knows what the chosen bands already tell.

Two classes are as far apart as the Mahalanobis distance between their means on the chosen bands. A band that only
repeats its neighbour adds nothing to that distance, whereas one that cancels a nuisance, such as brightness, adds
much. The loss weighs close pairs of classes most, so no band is spent on classes that are apart already.
"""

from __future__ import annotations

from functools import cache

import numpy as np

from ..runtime.progress import Progress
from .task import DEFAULT_COUNT, Features, Scatter, Selection, Task, plain_bands

_PAIRS = 400  # with many classes, only so many of the closest pairs judge a band
_EXCHANGE_PASSES = 2
_OVERLAP = 4.0  # the squared distance at which a pair's loss is halved


def select_forward(task: Task, progress: Progress) -> Selection:
    """Add the best band in turn, then try to exchange each chosen band for a better one."""
    search = _Search(task)
    added: list[int] = []

    @cache
    def best(count: int) -> Features:
        while len(added) < count:
            progress.check()
            added.append(search.best_addition(added))
        chosen = added[:count]
        for _ in range(_EXCHANGE_PASSES * count):
            progress.check()
            chosen = [*chosen[1:], search.best_addition(chosen[1:])]
        return plain_bands(chosen)

    return Selection(min(task.count or DEFAULT_COUNT, task.n_bands), task.n_bands, best)


class _Search:
    """The loss of every set that has one band more than a given one. Time and memory are linear in the bands."""

    def __init__(self, task: Task) -> None:
        self._scatter = Scatter.of(task)
        sizes = np.bincount(task.index)
        self._first, self._second = np.triu_indices(len(sizes), 1)
        self._weights = np.sqrt(sizes[self._first] * sizes[self._second])
        # The fewer the rows, the less a faint difference between two bands is trusted.
        self._ridge = max(0.1 / len(task.index), 1e-5)
        self._variances = np.einsum("ij,ij->i", self._scatter.residuals, self._scatter.residuals) + self._ridge
        self._covariances = cache(self._covariances_of)

    def _covariances_of(self, band: int) -> np.ndarray:
        row = self._scatter.residuals @ self._scatter.residuals[band]
        row[band] += self._ridge
        return row

    def best_addition(self, chosen: list[int]) -> int:
        means, variances = self._scatter.means, self._variances
        distances = np.zeros(len(self._weights))
        if chosen:
            covariances = np.array([self._covariances(band) for band in chosen])
            whitening = np.linalg.inv(np.linalg.cholesky(covariances[:, chosen]))
            loadings, whitened = whitening @ covariances, means[:, chosen] @ whitening.T
            distances = np.square(whitened[self._first] - whitened[self._second]).sum(axis=1)
            means = means - whitened @ loadings  # what the chosen bands do not predict
            variances = np.maximum(variances - np.square(loadings).sum(axis=0), self._ridge)
        pairs = np.argsort(-self._weights / (_OVERLAP + distances), kind="stable")[:_PAIRS]
        gains = np.square(means[self._first[pairs]] - means[self._second[pairs]]) / variances
        loss = self._weights[pairs] @ (1 / (gains + (_OVERLAP + distances[pairs, None])))
        loss[np.isinf(self._scatter.spread)] = np.finfo(float).max  # constant bands come last
        loss[chosen] = np.inf
        return int(np.argmin(loss))
