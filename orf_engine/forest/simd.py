"""The vector operations behind the forest's speed, written in LLVM's vector types.

LLVM turns them into AVX, SSE or NEON, whichever the computer has. None of them checks bounds.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

intrinsic: Any = extending.intrinsic  # Kernels call an intrinsic without its first parameter.

DOT_LANES = 16
ROW_LANES = 32
BATCH = 8
_CACHE_LINE = 64
_FUSED = ("contract",)
#: For each set of BATCH bits: the lanes whose bit is set, then the others.
_SET_BITS_FIRST = np.argsort(~np.arange(2**BATCH)[:, None] >> np.arange(BATCH) & 1, kind="stable").astype(np.uint32)
_SET_BITS_TYPE = types.Array(types.uint32, 2, "C", readonly=True)


def padded(length: int, multiple: int) -> int:
    """`length`, rounded up to a multiple."""
    return -(-length // multiple) * multiple


def aligned_empty(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """An array that starts on a cache line, where vector loads are fastest."""
    memory = np.empty(math.prod(shape) * np.dtype(dtype).itemsize + _CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, memory.data, -memory.ctypes.data % _CACHE_LINE)


def aligned_zeros(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """The same, filled with zeros."""
    array = aligned_empty(shape, dtype)
    array.fill(0)
    return array


class _Vectors:
    """Emits loads and stores of `lanes` values, at positions counted in elements from an array's start."""

    def __init__(self, context: Any, builder: Any, array_type: Any, array: Any, lanes: int) -> None:
        self.builder = builder
        self.data = context.make_array(array_type)(context, builder, array).data
        self.type = ir.VectorType(context.get_data_type(array_type.dtype), lanes)

    def load(self, position: Any) -> Any:
        return self.builder.load(self._pointer(position), align=4)

    def element(self, position: Any) -> Any:
        return self.builder.load(self.builder.gep(self.data, [position]))

    def store(self, position: Any, vector: Any) -> None:
        self.builder.store(vector, self._pointer(position), align=4)

    def _pointer(self, position: Any) -> Any:
        return self.builder.bitcast(self.builder.gep(self.data, [position]), self.type.as_pointer())


def _shuffle(builder: Any, first: Any, second: Any, lanes: Any) -> Any:
    picks = list(lanes)
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(ir.IntType(32), len(picks)), picks))


def _products(builder: Any, left: _Vectors, right: _Vectors, places: list[tuple[Any, Any]], length: Any) -> list[Any]:
    """For each pair of positions, the products of the next `length` values, summed into one vector."""
    totals = [cgutils.alloca_once_value(builder, builder.fmul(left.load(a), right.load(b))) for a, b in places]
    step = length.type(left.type.count)
    with cgutils.for_range_slice(builder, step, length, step) as (offset, _):
        for total, (a, b) in zip(totals, places, strict=True):
            factors = left.load(builder.add(a, offset)), right.load(builder.add(b, offset))
            builder.store(builder.fadd(builder.load(total), builder.fmul(*factors, flags=_FUSED), flags=_FUSED), total)
    return [builder.load(total) for total in totals]


@intrinsic
def dot(_: Any, left: Any, left_at: Any, right: Any, right_at: Any, length: Any) -> Any:
    """`left.flat[left_at:][:length] @ right.flat[right_at:][:length]`, for a positive multiple of DOT_LANES."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        first = _Vectors(context, builder, left, values[0], BATCH)
        second = _Vectors(context, builder, right, values[2], BATCH)
        (sums,), half = _products(builder, first, second, [(values[1], values[3])], values[4]), BATCH // 2
        while half:
            low, high = (_shuffle(builder, sums, sums, range(start, start + half)) for start in (0, half))
            sums, half = builder.fadd(low, high), half // 2
        return builder.extract_element(sums, ir.IntType(32)(0))

    return left.dtype(left, types.intp, right, types.intp, types.intp), emit


def _sums_of_each(builder: Any, vectors: list[Any]) -> Any:
    """One vector of the sums of BATCH vectors. The additions are those of `dot`, with a third of the shuffles."""
    sums, half = [vectors[i] for i in (0, 4, 2, 6, 1, 5, 3, 7)], BATCH // 2
    while half:
        lows = [lane + (BATCH - half if lane & half else 0) for lane in range(BATCH)]
        halves = (lows, [lane + half for lane in lows])
        couples = zip(sums[::2], sums[1::2], strict=True)
        sums = [builder.fadd(*(_shuffle(builder, *couple, lanes) for lanes in halves)) for couple in couples]
        half //= 2
    return sums[0]


def _vector_of(builder: Any, scalars: list[Any]) -> Any:
    vector = ir.Constant(ir.VectorType(scalars[0].type, len(scalars)), None)
    for lane, scalar in enumerate(scalars):
        vector = builder.insert_element(vector, scalar, ir.IntType(32)(lane))
    return vector


@intrinsic
def exceeding(_: Any, weights: Any, values: Any, places: Any, at: Any, length: Any, threshold: Any) -> Any:
    """Bit i says whether `dot(weights, 0, values, places[at + i], length) > threshold`, for i below BATCH.

    `length` may also be 1.
    """

    def emit(context: Any, builder: Any, _: Any, given: Any) -> Any:
        left = _Vectors(context, builder, weights, given[0], BATCH)
        right = _Vectors(context, builder, values, given[1], BATCH)
        listed, index = _Vectors(context, builder, places, given[2], BATCH), given[3].type
        starts = [builder.zext(listed.element(builder.add(given[3], index(i))), index) for i in range(BATCH)]
        sums = cgutils.alloca_once(builder, left.type)
        with builder.if_else(builder.icmp_signed("==", given[4], index(1))) as (single, several):
            with single:
                picked = _vector_of(builder, [right.element(start) for start in starts])
                builder.store(builder.fmul(picked, _vector_of(builder, [left.element(index(0))] * BATCH)), sums)
            with several:
                products = _products(builder, left, right, [(index(0), start) for start in starts], given[4])
                builder.store(_sums_of_each(builder, products), sums)
        above = builder.fcmp_ordered(">", builder.load(sums), _vector_of(builder, [given[5]] * BATCH))
        return builder.zext(builder.bitcast(above, ir.IntType(BATCH)), index)

    return types.intp(weights, values, places, types.intp, types.intp, types.float32), emit


def _permuted(context: Any, builder: Any, vector: Any, order: Any) -> Any:
    """`vector[order]`. LLVM does not find AVX2's instruction for this by itself."""
    if "+avx2" in context.codegen().magic_tuple()[2].split(","):
        signature = ir.FunctionType(vector.type, [vector.type, order.type])
        permute = cgutils.get_or_insert_function(builder.module, signature, "llvm.x86.avx2.permd")
        return builder.call(permute, [vector, order])
    lanes = (builder.extract_element(order, ir.IntType(32)(lane)) for lane in range(BATCH))
    return _vector_of(builder, [builder.extract_element(vector, lane) for lane in lanes])


@intrinsic
def pack(_: Any, array: Any, source_at: Any, bits: Any, target_at: Any) -> Any:
    """Of BATCH values at `source_at`, write those whose bit is set at `target_at`, and return how many they are.

    The others are written after them.
    """

    def emit(context: Any, builder: Any, _: Any, given: Any) -> Any:
        vectors = _Vectors(context, builder, array, given[0], BATCH)
        table = context.make_constant_array(builder, _SET_BITS_TYPE, _SET_BITS_FIRST)
        order = _Vectors(context, builder, _SET_BITS_TYPE, table, BATCH).load(
            builder.mul(given[2], given[2].type(BATCH))
        )
        vectors.store(given[3], _permuted(context, builder, vectors.load(given[1]), order))
        return builder.ctpop(given[2])

    return types.intp(array, types.intp, types.intp, types.intp), emit


@intrinsic
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """Start fetching `array.flat[at]` into the cache. A position outside the array does no harm."""

    def emit(context: Any, builder: Any, _: Any, given: Any) -> None:
        start = context.make_array(array)(context, builder, given[0]).data
        address, word = builder.bitcast(builder.gep(start, [given[1]]), cgutils.voidptr_t), ir.IntType(32)
        signature = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], signature)
        builder.call(function, [address, word(0), word(3), word(1)])  # to read, to keep, as data

    return types.none(array, types.intp), emit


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
