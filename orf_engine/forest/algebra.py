"""Small dense linear algebra for kernels. Rows are float64, padded with zeros to a multiple of ROW_LANES."""

from __future__ import annotations

import numpy as np

from ..runtime.compiled import subroutine
from .simd import add_rows, dot

_SMALLEST_PIVOT = 1e-12


@subroutine
def inner(left: np.ndarray, right: np.ndarray) -> float:
    """The dot product of two rows."""
    return dot(left, 0, right, 0, len(left))


@subroutine
def add_scaled(target: np.ndarray, factor: float, row: np.ndarray) -> None:
    """`target += factor * row`."""
    for j in range(len(target)):
        target[j] += factor * row[j]


@subroutine
def add_scatter(matrix: np.ndarray, rows: np.ndarray, weights: np.ndarray, count: int, scratch: np.ndarray) -> None:
    """Add the weighted outer product of each of the first `count` rows with itself."""
    for j in range(len(matrix)):
        for i in range(count):
            scratch[i] = weights[i] * rows[i, j]
        add_rows(matrix[j], scratch, rows, count)


@subroutine
def factorise(matrix: np.ndarray, scratch: np.ndarray) -> None:
    """Turn the upper triangle of a positive definite matrix into the U of U'DU, whose diagonal holds D = 1 / pivots."""
    for j in range(len(matrix)):
        for k in range(j):
            scratch[k] = -matrix[k, j] * matrix[k, k]
        add_rows(matrix[j], scratch, matrix, j)
        matrix[j, j] = 1 / max(matrix[j, j], _SMALLEST_PIVOT)


@subroutine
def solve(factor: np.ndarray, vector: np.ndarray) -> None:
    """Replace `vector` by the solution of the factorised system."""
    size = np.uintp(len(factor))
    one = np.uintp(1)
    for k in range(size):
        vector[k] *= factor[k, k]
        known = vector[k]
        for j in range(k + one, size):
            vector[j] -= known * factor[k, j]
    for back in range(size):
        k = size - one - back
        total = 0.0
        for after in range(back):
            j = size - one - after
            total += factor[k, j] * vector[j]
        vector[k] -= total * factor[k, k]
