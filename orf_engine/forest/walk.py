"""The prediction kernel."""

import numpy as np

from ..compiled import kernel

Layout = tuple


def lay_out(t):
    return (t.n_classes, t.centre, t.scale, t.columns, t.roots, t.starts, t.weights, t.thresholds, t.children,
            t.leaf_bounds, t.leaf_classes, t.leaf_shares)


def probabilities(layout, features):
    return _walk(*layout, np.ascontiguousarray(features, np.float32))


@kernel(fastmath=True)
def _walk(k, centre, scale, columns, roots, starts, weights, thresholds, children, bounds, classes, shares, x):
    out = np.zeros((k, x.shape[1]), np.float32)
    row = np.empty(len(columns), np.float32)
    for p in range(x.shape[1]):
        for c in range(len(columns)):
            f = columns[c]
            row[c] = (x[f, p] - centre[f]) * scale[f]
        for node in roots:
            while node >= 0:
                total = np.float32(0)
                run = row[starts[node] :]
                for j in range(weights.shape[1]):
                    total += weights[node, j] * run[j]
                node = children[node, 1 if total > thresholds[node] else 0]
            for e in range(bounds[~node], bounds[~node + 1]):
                out[classes[e], p] += shares[e]
        for c in range(k):
            out[c, p] /= len(roots)
    return out
