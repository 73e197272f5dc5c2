"""The compiled loops of the preparation stages. Blocks are C-contiguous float32, bands x pixels.

Every pixel goes through the same operations in the same order, so its result does not depend on the block.
"""

from __future__ import annotations

import numpy as np

from ..runtime.compiled import kernel, subroutine

_TILE, _ROWS = 1024, 4  # pixels, and rows of the result, that stay in the cache together
_LARGEST = np.float32(1e30)
_ZERO = np.float32(0)


@kernel(_nrt=False)
def weigh(block: np.ndarray, taps: np.ndarray, weights: np.ndarray, offsets: np.ndarray, out: np.ndarray) -> None:
    """out[f] = offsets[f] + the sum over t of weights[f, t] * block[taps[f, t]]; 0 where that overflows."""
    width = taps.shape[1]
    for start in range(0, block.shape[1], _TILE):
        stop = min(start + _TILE, block.shape[1])
        for first in range(0, len(taps), _ROWS):
            rows = range(first, min(first + _ROWS, len(taps)))
            for f in rows:
                out[f, start:stop] = offsets[f]
            for t in range(0, width - 3, 4):
                for f in rows:
                    total = out[f, start:stop]
                    a, b = block[taps[f, t], start:stop], block[taps[f, t + 1], start:stop]
                    c, d = block[taps[f, t + 2], start:stop], block[taps[f, t + 3], start:stop]
                    wa, wb, wc, wd = weights[f, t], weights[f, t + 1], weights[f, t + 2], weights[f, t + 3]
                    for p in range(len(total)):
                        total[p] += (wa * a[p] + wb * b[p]) + (wc * c[p] + wd * d[p])
            for f in rows:
                total = out[f, start:stop]
                for t in range(width - width % 4, width):
                    a, wa = block[taps[f, t], start:stop], weights[f, t]
                    for p in range(len(total)):
                        total[p] += wa * a[p]
                for p in range(len(total)):
                    total[p] = (total[p] if abs(total[p]) < _LARGEST else _ZERO) + _ZERO  # See `kernel` for why.


@kernel
def add_squares(block: np.ndarray, total: np.ndarray) -> None:
    """Add each pixel's sum of squares to the float64 `total`."""
    for b in range(len(block)):
        row = block[b]
        for p in range(len(total)):
            total[p] += np.float64(row[p]) * np.float64(row[p])


@kernel
def divide_by_hull(
    block: np.ndarray, order: np.ndarray, places: np.ndarray, out: np.ndarray, tile: np.ndarray, hull: np.ndarray
) -> None:
    """Remove the continuum of the run `block[order]` into `out[order]`. `tile` and `hull` are scratch."""
    for start in range(0, block.shape[1], len(tile)):
        count = min(len(tile), block.shape[1] - start)
        for b in range(len(order)):
            for p in range(count):
                tile[p, b] = max(block[order[b], start + p], 0.0)
        for p in range(count):
            _divide_one(places, tile[p], hull)
        for b in range(len(order)):
            for p in range(count):
                out[order[b], start + p] = tile[p, b]


@subroutine
def _divide_one(x: np.ndarray, y: np.ndarray, hull: np.ndarray) -> None:
    """Divide y, in place, by its upper convex hull, found by Andrew's monotone chain. 0 / 0 is 1."""
    size = 0
    for i in range(len(x)):
        while size > 1:
            a, b = hull[size - 2], hull[size - 1]
            if (y[b] - y[a]) * (x[i] - x[a]) > (y[i] - y[a]) * (x[b] - x[a]):
                break
            size -= 1
        hull[size] = i
        size += 1
    for corner in range(size - 1):
        a, b = hull[corner], hull[corner + 1]
        slope = (y[b] - y[a]) / max(x[b] - x[a], 1e-9)
        for i in range(a + 1, b):
            top = y[a] + slope * (x[i] - x[a])
            y[i] = y[i] / top if y[i] < top else 1.0
    for corner in range(size):
        y[hull[corner]] = 1.0
