"""The three vector operations behind the forest's speed, written in LLVM's portable vector types.

LLVM turns them into AVX-512, AVX2, SSE or NEON, whichever the computer has. None of them checks bounds.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

DOT_LANES = 16
ROW_LANES = 32
_CACHE_LINE = 64
_FUSED = ("contract",)


def padded(length: int, multiple: int) -> int:
    """`length`, rounded up to a multiple."""
    return -(-length // multiple) * multiple


def aligned_zeros(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """Zeros that start on a cache line, where vector loads are fastest."""
    size = np.dtype(dtype).itemsize
    for length in shape:
        size *= length
    memory = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE
    return memory[start : start + size].view(dtype).reshape(shape)


class _Vectors:
    """Emits loads and stores of `lanes` values, at positions counted in elements from an array's start."""

    def __init__(self, context: Any, builder: Any, array_type: Any, array: Any, lanes: int) -> None:
        self.builder = builder
        self.data = context.make_array(array_type)(context, builder, array).data
        self.type = ir.VectorType(context.get_data_type(array_type.dtype), lanes)

    def load(self, position: Any) -> Any:
        return self.builder.load(self._pointer(position), align=4)

    def store(self, position: Any, vector: Any) -> None:
        self.builder.store(vector, self._pointer(position), align=4)

    def _pointer(self, position: Any) -> Any:
        return self.builder.bitcast(self.builder.gep(self.data, [position]), self.type.as_pointer())


def _shuffle(builder: Any, first: Any, second: Any, lanes: Any) -> Any:
    picks = list(lanes)
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(ir.IntType(32), len(picks)), picks))


@intrinsic
def dot(_: Any, left: Any, left_at: Any, right: Any, right_at: Any, length: Any) -> Any:
    """`left.flat[left_at:][:length] @ right.flat[right_at:][:length]`, for a positive multiple of DOT_LANES."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        first = _Vectors(context, builder, left, values[0], DOT_LANES)
        second = _Vectors(context, builder, right, values[2], DOT_LANES)
        total = cgutils.alloca_once_value(builder, builder.fmul(first.load(values[1]), second.load(values[3])))
        step = context.get_constant(types.intp, DOT_LANES)
        with cgutils.for_range_slice(builder, step, values[4], step) as (offset, _):
            factors = first.load(builder.add(values[1], offset)), second.load(builder.add(values[3], offset))
            product = builder.fmul(*factors, flags=_FUSED)
            builder.store(builder.fadd(builder.load(total), product, flags=_FUSED), total)
        sums, half = builder.load(total), DOT_LANES // 2
        while half:
            low, high = (_shuffle(builder, sums, sums, range(start, start + half)) for start in (0, half))
            sums, half = builder.fadd(low, high), half // 2
        return builder.extract_element(sums, ir.IntType(32)(0))

    return left.dtype(left, types.intp, right, types.intp, types.intp), emit


@intrinsic
def add_rows(_: Any, target: Any, factors: Any, matrix: Any, count: Any) -> Any:
    """`target += factors[:count] @ matrix[:count]`, for contiguous rows whose length is a multiple of ROW_LANES."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        sums = _Vectors(context, builder, target, values[0], ROW_LANES)
        scalars = _Vectors(context, builder, factors, values[1], 1)
        rows = _Vectors(context, builder, matrix, values[2], ROW_LANES)
        length = context.make_array(target)(context, builder, values[0]).nitems
        with cgutils.for_range_slice(builder, length.type(0), length, length.type(ROW_LANES)) as (offset, _):
            total = cgutils.alloca_once_value(builder, sums.load(offset))
            with cgutils.for_range(builder, values[3]) as loop:
                factor = scalars.load(loop.index)
                row = rows.load(builder.add(builder.mul(loop.index, length), offset))
                product = builder.fmul(_shuffle(builder, factor, factor, [0] * ROW_LANES), row, flags=_FUSED)
                builder.store(builder.fadd(builder.load(total), product, flags=_FUSED), total)
            sums.store(offset, builder.load(total))

    return types.none(target, factors, matrix, types.intp), emit


@intrinsic
def transpose_four(_: Any, source: Any, starts: Any, target: Any, target_at: Any, target_stride: Any) -> Any:
    """`target.flat[target_at + i * target_stride + j] = source.flat[starts[j] + i]`, for i and j below four."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        reader = _Vectors(context, builder, source, values[0], 4)
        writer = _Vectors(context, builder, target, values[2], 4)
        rows = [reader.load(start) for start in cgutils.unpack_tuple(builder, values[1])]
        for _ in range(2):
            interleaves = ([0, 4, 1, 5], [2, 6, 3, 7])
            rows = [_shuffle(builder, rows[i], rows[i + 2], lanes) for i in (0, 1) for lanes in interleaves]
        for i, row in enumerate(rows):
            writer.store(builder.add(values[3], builder.mul(values[4], values[4].type(i))), row)

    return types.none(source, types.UniTuple(types.intp, 4), target, types.intp, types.intp), emit
