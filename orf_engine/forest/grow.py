"""Growing an oblique forest."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..compiled import kernel
from ..progress import SILENT, Progress
from ..threads import thread_map
from .trees import Trees

NODE_MODELS = ("ridge", "svm", "pls", "logistic", "random")


class Forest(NamedTuple):
    trees: Trees
    oob_error: float | None
    importance: np.ndarray


def grow_forest(
    features: np.ndarray,
    classes: np.ndarray,
    n_classes: int,
    *,
    n_trees: int = 100,
    node_model: str = "ridge",
    max_features: int | None = None,
    recipe: str = "default",
    weights: np.ndarray | None = None,
    balance: str = "none",
    seed: int = 0,
    threads: int | None = None,
    progress: Progress = SILENT,
) -> Forest:
    """Grow a forest on rows x features, whose classes are 0..n_classes-1."""
    rng = np.random.default_rng(seed)
    features = np.asarray(features, np.float32)
    bands = features.shape[1]
    width = min(bands, max_features or min(24, max(2, bands // 2)))
    centre, spread = features.mean(0), features.std(0)
    scale = (1 / np.where(spread > 0, spread, 1)).astype(np.float32)
    columns = np.concatenate([rng.permutation(bands) for _ in range(3)])
    table = np.ascontiguousarray(((features - centre) * scale)[:, columns])
    y = np.ascontiguousarray(classes, np.int64)
    seeds = list(rng.integers(2**31, size=n_trees))
    grown = list(thread_map(lambda s: _tree(table, y, n_classes, width, s), seeds, threads, progress))
    arrays = Trees.from_axis_trees([tree[:5] for tree in grown], len(columns), n_classes).arrays()
    slopes = np.concatenate([tree[5][tree[0] >= 0] for tree in grown])
    arrays.update(centre=centre, scale=scale, columns=columns, weights=slopes)
    runs = columns[arrays["starts"][:, None] + np.arange(width)]
    importance = np.bincount(runs.ravel(), np.abs(slopes).ravel(), bands) + 1e-12
    return Forest(Trees.from_arrays(arrays), None, importance / importance.sum())


@kernel(fastmath=True)
def _tree(x, y, k, m, seed):
    np.random.seed(seed)
    n = len(y)
    left, right, start = np.full(2 * n, -1), np.full(2 * n, -1), np.zeros(2 * n, np.int64)
    cut, shares, slopes = np.zeros(2 * n), np.zeros((2 * n, k)), np.zeros((2 * n, m))
    rows, low, high = np.arange(n), np.zeros(2 * n, np.int64), np.full(2 * n, n)
    count, node = 1, -1
    while node + 1 < count:
        node += 1
        r = rows[low[node] : high[node]]
        for i in r:
            shares[node, y[i]] += 1 / len(r)
        a = y[r[np.random.randint(len(r))]]
        if shares[node, a] > 1 - 1e-9:
            continue
        b = a
        while b == a:
            b = y[r[np.random.randint(len(r))]]
        s = np.random.randint(x.shape[1] - m + 1)
        mean, gram, w = np.zeros((k, m)), np.zeros((m, m)), slopes[node]
        for i in r:
            for j in range(m):
                mean[y[i], j] += x[i, s + j] / (len(r) * shares[node, y[i]])
        for i in r:
            for j in range(m):
                for h in range(m):
                    gram[j, h] += (x[i, s + j] - mean[y[i], j]) * (x[i, s + h] - mean[y[i], h])
        for j in range(m):
            gram[j, j] += 0.01
            w[j] = mean[a, j] - mean[b, j]
        for j in range(m):
            for h in range(m):
                if h != j:
                    f = gram[h, j] / gram[j, j]
                    w[h] -= f * w[j]
                    for g in range(m):
                        gram[h, g] -= f * gram[j, g]
        for j in range(m):
            w[j] /= gram[j, j]
            cut[node] += w[j] * (mean[a, j] + mean[b, j]) / 2
        below = 0
        for i in range(len(r)):
            z = 0.0
            for j in range(m):
                z += w[j] * x[r[i], s + j]
            if z <= cut[node]:
                r[i], r[below] = r[below], r[i]
                below += 1
        if 0 < below < len(r):
            start[node], left[node], right[node] = s, count, count + 1
            low[count], high[count] = low[node], low[node] + below
            low[count + 1], high[count + 1] = low[node] + below, high[node]
            count += 2
    return left[:count], right[:count], start[:count], cut[:count], shares[:count].copy(), slopes[:count].copy()
