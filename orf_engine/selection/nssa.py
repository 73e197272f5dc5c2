"""The n-dimensional spectral solid angle (Tian et al. 2016), and the bands where it is large."""

from __future__ import annotations

import math

import numpy as np

from ..errors import OrfError
from ..runtime.progress import Progress
from .task import Selection, Task, knee

_POINTS = 512  # enough to rank windows
_INTERVALS = (1, 2, 3, 5, 8, 13, 21, 34, 55)
_CHUNK_VALUES = 1 << 20


def log_solid_angles(spectra: np.ndarray, points: int = _POINTS) -> np.ndarray:
    """The logarithm of the solid angle that the columns span, for each of windows x n bands x n spectra.

    The angle is |det E| mean(|Eu|^-n) / (n - 1)!, for unit-length columns E and u uniform on the simplex.
    """
    n = spectra.shape[-1]
    unit = spectra / np.maximum(np.linalg.norm(spectra, axis=1, keepdims=True), 1e-300)
    mixtures = (unit.reshape(-1, n) @ _simplex_points(n, points).T).reshape(len(unit), n, points)
    terms = -n / 2 * np.log(np.maximum(np.einsum("wbp,wbp->wp", mixtures, mixtures), 1e-300))
    largest = terms.max(axis=1)
    log_mean = largest + np.log(np.exp(terms - largest[:, None]).mean(axis=1))
    return np.linalg.slogdet(unit)[1] + log_mean - math.lgamma(n)


def select_nssa(task: Task, progress: Progress) -> Selection:
    """Slide windows of n bands, k apart, over the n class means; for each k, keep the bands above the knee."""
    means = task.class_means().T[task.order]
    bands, n = means.shape
    if bands < n:
        raise OrfError(f"NSSA needs as many bands as classes, but there are {bands} for {n}. Use another method.")
    intervals = [k for k in _INTERVALS if k == 1 or k * (n - 1) <= bands // 4]
    scores, chosen = np.zeros(bands), np.zeros(bands, bool)
    for k, part in progress.steps(intervals):
        windows = np.arange(bands - k * (n - 1))[:, None] + k * np.arange(n)
        chunks = np.array_split(windows, min(len(windows), 1 + windows.size * _POINTS // _CHUNK_VALUES))
        logs = np.concatenate([log_solid_angles(means[chunk]) for chunk, _ in part.steps(chunks)])
        if np.isfinite(logs.max()):
            middles, angles = task.order[windows[:, 0] + k * (n - 1) // 2], np.exp(logs - logs.max())
            ascending = np.sort(angles)
            chosen[middles] |= angles > ascending[knee(np.arange(len(angles)), ascending)]
            scores[middles] = np.maximum(scores[middles], angles)
    if not scores.any():
        raise OrfError("NSSA finds no angle, because the class means are mixtures of each other. Use another method.")
    ranking = np.lexsort((-scores, ~chosen))
    return Selection.ranked(ranking, task.count or max(1, int(chosen.sum())), scores, intervals=intervals)


def _simplex_points(n: int, count: int) -> np.ndarray:
    """Count x n fixed quasi-random points: the gaps between the sorted coordinates of Roberts's sequence."""
    root = 2.0
    for _ in range(60):  # towards the root of x^n = x + 1
        root = (1 + root) ** (1 / max(n, 2))
    cube = (0.5 + np.arange(1, count + 1)[:, None] * root ** -np.arange(1.0, n)) % 1
    return np.diff(np.sort(cube, axis=1), prepend=0, append=1, axis=1)
