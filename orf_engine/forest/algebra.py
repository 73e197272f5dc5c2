"""Small dense linear algebra for kernels. Rows are float64, padded with zeros to a multiple of LANES.

The operations on whole rows are written in LLVM's vector types, as those of `simd` are, and check no bounds.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils

from ..runtime.compiled import subroutine
from .simd import NARROW_LANES, dot, intrinsic
from .vector_code import Vectors, multiply_add, processor_has, splat, steps_to

LANES = NARROW_LANES
_SMALLEST_PIVOT = 1e-12


def _size(context: Any, builder: Any, array_type: Any, array: Any) -> Any:
    return context.make_array(array_type)(context, builder, array).nitems


@intrinsic
def combine(_: Any, target: Any, base: Any, factor: Any, row: Any) -> Any:
    """`target.flat[:] = base.flat + factor * row.flat`, over the size of the target."""

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> None:
        out, first, second = (Vectors(context, builder, signature.args[k], given[k], LANES) for k in (0, 1, 3))
        with steps_to(builder, _size(context, builder, target, given[0]), LANES) as at:
            out.store(at, multiply_add(builder, splat(builder, given[2], LANES), second.load(at), first.load(at)))

    return types.none(target, base, types.float64, row), emit


@intrinsic
def scale(_: Any, target: Any, factor: Any) -> Any:
    """`target *= factor`."""

    def emit(context: Any, builder: Any, _: Any, given: Any) -> None:
        out = Vectors(context, builder, target, given[0], LANES)
        with steps_to(builder, _size(context, builder, target, given[0]), LANES) as at:
            out.store(at, builder.fmul(out.load(at), splat(builder, given[1], LANES)))

    return types.none(target, types.float64), emit


@intrinsic
def clear(_: Any, target: Any) -> Any:
    """`target[:] = 0`. The zeros are negative, or LLVM would call `memset`, which is slow for so few."""

    def emit(context: Any, builder: Any, _: Any, given: Any) -> None:
        out = Vectors(context, builder, target, given[0], LANES)
        with steps_to(builder, _size(context, builder, target, given[0]), LANES) as at:
            out.store(at, out.type([-0.0] * LANES))

    return types.none(target), emit


@intrinsic
def copy(_: Any, target: Any, source: Any) -> Any:
    """`target[:] = source`, which may be float32."""

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> None:
        out, row = (Vectors(context, builder, signature.args[k], given[k], LANES) for k in (0, 1))
        with steps_to(builder, _size(context, builder, target, given[0]), LANES) as at:
            out.store(at, builder.fpext(row.load(at), out.type))

    return types.none(target, source), emit


@intrinsic
def add_rows(_: Any, target: Any, factors: Any, matrix: Any, count: Any) -> Any:
    """`target += factors[:count] @ matrix[:count]`."""

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> None:
        length = _size(context, builder, target, given[0])
        start = length.type(0)
        for lanes in (4 * LANES, LANES):  # Four sums at a time keep the processor busy.
            sums, scalars, rows = (Vectors(context, builder, signature.args[k], given[k], lanes) for k in range(3))
            stop = builder.and_(length, length.type(-lanes))
            with steps_to(builder, stop, lanes, start) as at:
                total = cgutils.alloca_once_value(builder, sums.load(at))
                with steps_to(builder, given[3]) as i:
                    factor, row = splat(builder, scalars.element(i), lanes), builder.add(builder.mul(i, length), at)
                    builder.store(multiply_add(builder, factor, rows.load(row), builder.load(total)), total)
                sums.store(at, builder.load(total))
            start = stop

    return types.none(target, factors, matrix, types.intp), emit


@intrinsic
def add_scatter(_: Any, matrix: Any, rows: Any, weights: Any, count: Any) -> Any:
    """`matrix += rows[:count].T * weights[:count] @ rows[:count]`, of which only the upper triangle is sure."""

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> None:
        sums, values, scalars = (Vectors(context, builder, signature.args[k], given[k], LANES) for k in range(3))
        length = builder.extract_value(context.make_array(matrix)(context, builder, given[0]).shape, 1)
        index, height = length.type, LANES if processor_has(context, "avx512f") else LANES // 2  # what registers hold
        with (
            steps_to(builder, length, LANES) as left,
            steps_to(builder, builder.add(left, index(LANES)), height) as top,
        ):
            band = [builder.add(top, index(j)) for j in range(height)]
            places = [builder.add(builder.mul(j, length), left) for j in band]
            totals = [cgutils.alloca_once_value(builder, sums.load(place)) for place in places]
            with steps_to(builder, given[3]) as i:
                row = builder.mul(i, length)
                weighted = builder.fmul(values.load(builder.add(row, left)), splat(builder, scalars.element(i), LANES))
                for j, total in zip(band, totals, strict=True):
                    factor = splat(builder, values.element(builder.add(row, j)), LANES)
                    builder.store(multiply_add(builder, factor, weighted, builder.load(total)), total)
            for place, total in zip(places, totals, strict=True):
                sums.store(place, builder.load(total))

    return types.none(matrix, rows, weights, types.intp), emit


@subroutine(forceinline=True)
def inner(left: np.ndarray, right: np.ndarray) -> float:
    """The dot product of two rows."""
    return dot(left, 0, right, 0, len(left))


@subroutine
def mirror(matrix: np.ndarray) -> None:
    """Copy the upper triangle to the lower."""
    for j in range(len(matrix)):
        for k in range(j):
            matrix[j, k] = matrix[k, j]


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
