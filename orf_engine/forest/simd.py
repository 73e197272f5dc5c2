"""The vector operations behind the forest's speed, written in LLVM's vector types.

LLVM turns them into AVX, SSE or NEON, whichever the computer has. None of them checks bounds.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from .vector_code import (
    Pair,
    Vectors,
    add,
    bits_above,
    bits_in_order,
    call_llvm,
    dot_products,
    greater,
    in_first_lane,
    joined,
    lane_sum,
    load_as,
    multiply,
    processor_has,
    quickest_order,
    set_bits_first,
    shuffle,
    splat,
    steps_to,
    summed_products,
    transposed,
    widened,
)

intrinsic: Any = extending.intrinsic  # Kernels call an intrinsic without its first parameter.

DOT_LANES = 16
NARROW_LANES = 8
SHORT_LANES = 4
ROW_LANES = SHORT_LANES, NARROW_LANES, DOT_LANES
BLOCK = 64  # pixels, as many as a mask has bits
CACHE_LINE = 64


def padded(length: int, multiple: int) -> int:
    """`length`, rounded up to a multiple."""
    return -(-length // multiple) * multiple


def aligned_empty(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """An array that starts on a cache line, where vector loads are fastest."""
    memory = np.empty(math.prod(shape) * np.dtype(dtype).itemsize + CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, memory.data, -memory.ctypes.data % CACHE_LINE)


def aligned_zeros(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """The same, filled with zeros."""
    array = aligned_empty(shape, dtype)
    array.fill(0)
    return array


@intrinsic
def dot(_: Any, left: Any, left_at: Any, right: Any, right_at: Any, length: Any) -> Any:
    """`left.flat[left_at:][:length] @ right.flat[right_at:][:length]`, for a positive multiple of NARROW_LANES."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        first = Vectors(context, builder, left, values[0], NARROW_LANES)
        second = Vectors(context, builder, right, values[2], NARROW_LANES)
        pair = values[1], values[3]
        return lane_sum(builder, *summed_products(builder, first, second, [pair], values[4]))

    return left.dtype(left, types.intp, right, types.intp, types.intp), emit


def _advancing(lanes: int) -> Any:
    @intrinsic
    def advance(
        _: Any, cursors: Any, at: Any, table: Any, weights: Any, thresholds: Any, steps: Any, length: Any
    ) -> Any:
        """Add `steps[high, weights[high] @ table[low:][:length] > thresholds[high]]` to DOT_LANES cursors from `at`.

        High and low are a cursor's halves. `length`, that of a row of weights, is a multiple of `lanes`.
        """

        def emit(context: Any, builder: Any, signature: Any, given: Any) -> None:
            right, left, limits = (Vectors(context, builder, signature.args[k], given[k], lanes) for k in (2, 3, 4))
            listed = Vectors(context, builder, cursors, given[0], DOT_LANES)
            sides, index = Vectors(context, builder, steps, given[5], 2), given[1].type
            found, limit = [None] * DOT_LANES, [None] * DOT_LANES

            def pair(i: int) -> Pair:
                cursor = listed.element(builder.add(given[1], index(i)))
                high, low = builder.lshr(cursor, index(32)), builder.and_(cursor, index(2**32 - 1))
                found[i] = sides.load(builder.add(high, high))
                limit[i] = in_first_lane(builder, limits.element(high), 1)
                return builder.mul(high, given[6]), low

            sums = dot_products(builder, left, right, pair, given[6])
            above = greater(builder, sums, joined(builder, limit))
            both = joined(builder, found)
            to_low, to_high = (shuffle(builder, both, both, range(side, 2 * DOT_LANES, 2)) for side in (0, 1))
            listed.store(given[1], builder.add(listed.load(given[1]), builder.select(above, to_high, to_low)))

        return types.none(cursors, types.intp, table, weights, thresholds, steps, types.intp), emit

    return advance


advance_short, advance_narrow, advance_wide = map(_advancing, ROW_LANES)


def _listed_above(lanes: int) -> Any:
    @intrinsic
    def above(_: Any, rows: Any, at: Any, table: Any, weights: Any, threshold: Any, length: Any) -> Any:
        """Bit i of DOT_LANES says whether `weights @ table[rows[at + i]:][:length] > threshold`.

        The sum is rounded exactly as in `advance`.
        """

        def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
            listed, right, left = (Vectors(context, builder, signature.args[k], given[k], lanes) for k in (0, 2, 3))
            index = given[1].type

            def pair(i: int) -> Pair:
                return index(0), builder.zext(listed.element(builder.add(given[1], index(i))), index)

            sums = dot_products(builder, left, right, pair, given[5])
            return builder.zext(bits_above(builder, sums, given[4]), index)

        return types.intp(rows, types.intp, table, weights, weights.dtype, types.intp), emit

    return above


above_short, above_narrow, above_wide = map(_listed_above, ROW_LANES)


@intrinsic
def pack(_: Any, array: Any, source_at: Any, bits: Any, target_at: Any) -> Any:
    """Of DOT_LANES values from `source_at`, write those whose bit is set at `target_at`. Returns their number.

    The values have 16 or 32 bits. Up to DOT_LANES places are written.
    """

    def emit(context: Any, builder: Any, _: Any, given: Any) -> Any:
        index, lane = given[1].type, ir.IntType(array.dtype.bitwidth)
        if processor_has(context, "avx512f"):
            vectors = Vectors(context, builder, array, given[0], DOT_LANES, lane)
            values = widened(builder, vectors.load(given[1]))
            mask = builder.bitcast(
                builder.trunc(given[2], ir.IntType(DOT_LANES)), ir.VectorType(ir.IntType(1), DOT_LANES)
            )
            packed = call_llvm(builder, "llvm.x86.avx512.mask.compress.v16i32", values, values, mask)
            vectors.store(given[3], builder.trunc(packed, vectors.type))
        else:
            vectors, target = Vectors(context, builder, array, given[0], 8, lane), given[3]
            for half in (index(0), index(8)):
                byte = builder.and_(builder.lshr(given[2], half), index(255))
                values = widened(builder, vectors.load(builder.add(given[1], half)))
                vectors.store(target, builder.trunc(set_bits_first(context, builder, values, byte), vectors.type))
                target = builder.add(target, builder.ctpop(byte))
        return builder.ctpop(given[2])

    return types.intp(array, types.intp, types.intp, types.intp), emit


@intrinsic
def deal_by_bits(_: Any, array: Any, source_at: Any, bits: Any, set_at: Any, others_end: Any) -> Any:
    """Deal NARROW_LANES 32-bit values from `source_at`, and return how many have their bit set.

    Those go to `array[set_at:]` and the others just before `array[others_end]`. Each side has that many places written.
    """

    def emit(context: Any, builder: Any, _: Any, given: Any) -> Any:
        vectors = Vectors(context, builder, array, given[0], NARROW_LANES)
        dealt = set_bits_first(context, builder, vectors.load(given[1]), given[2])
        vectors.store(given[3], dealt)
        vectors.store(builder.sub(given[4], given[4].type(NARROW_LANES)), dealt)
        return builder.ctpop(given[2])

    return types.intp(array, types.intp, types.intp, types.intp, types.intp), emit


@intrinsic
def copy_lanes(_: Any, source: Any, source_at: Any, target: Any, target_at: Any) -> Any:
    """Copy DOT_LANES values."""

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> None:
        reader, writer = (Vectors(context, builder, signature.args[k], given[k], DOT_LANES) for k in (0, 2))
        writer.store(given[3], reader.load(given[1]))

    return types.none(source, types.intp, target, types.intp), emit


@intrinsic
def widen(_: Any, source: Any, source_at: Any, amount: Any, target: Any, target_at: Any) -> Any:
    """`target[target_at + i] = source[source_at + i] + amount`, from 32 to 64 bits, for i below DOT_LANES."""

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> None:
        reader, writer = (Vectors(context, builder, signature.args[k], given[k], DOT_LANES) for k in (0, 3))
        wide = builder.zext(reader.load(given[1]), writer.type)
        writer.store(given[4], builder.add(wide, splat(builder, given[2], DOT_LANES)))

    return types.none(source, types.intp, types.int64, target, types.intp), emit


@intrinsic
def deal_by_sign(_: Any, values: Any, at: Any, kept: Any, negatives: Any, negatives_end: Any) -> Any:
    """Deal four 64-bit values from `at`, and return how many are negative.

    Those go just before `negatives[negatives_end]` and the others to `values[kept:]`. Four places of each are written.
    """

    def emit(context: Any, builder: Any, _: Any, given: Any) -> Any:
        source, target = (Vectors(context, builder, kind, given[k], 4) for kind, k in ((values, 0), (negatives, 3)))
        halves, index = builder.bitcast(source.load(given[1]), ir.VectorType(ir.IntType(32), 8)), given[1].type
        highs = shuffle(builder, halves, halves, [lane | 1 for lane in range(8)])
        bits = builder.bitcast(builder.icmp_signed(">=", highs, ir.Constant(highs.type, None)), ir.IntType(8))
        bits = builder.zext(bits, index)
        dealt = set_bits_first(context, builder, halves, bits)
        source.store(given[2], builder.bitcast(dealt, source.type))
        target.store(builder.sub(given[4], index(4)), builder.bitcast(dealt, target.type))
        return builder.sub(index(4), builder.lshr(builder.ctpop(bits), index(1)))

    return types.intp(values, types.intp, types.intp, negatives, types.intp), emit


@intrinsic
def block_above(_: Any, values: Any, at: Any, starts: Any, weights: Any, terms: Any, threshold: Any) -> Any:
    """Bit i says whether `sum(weights[t] * values.flat[starts[t] + at + i] for t in range(*terms)) > threshold`.

    There is at least one term. Each product is rounded before it is added. An int32 weight holds those of two rows of
    int16 values, and has two starts.
    """

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        rows, places, factors = (Vectors(context, builder, signature.args[k], given[k], DOT_LANES) for k in (0, 2, 3))
        first, stop = cgutils.unpack_tuple(builder, given[4])
        order = quickest_order(context, factors.type, rows)
        pieces = range(0, BLOCK, DOT_LANES)  # Loaded whole, a block would leave too few registers for its sums.

        def products(term: Any) -> Iterator[Any]:
            factor = splat(builder, factors.element(term), DOT_LANES)
            for piece in pieces:
                at = builder.add(given[1], given[1].type(piece))
                yield multiply(builder, factor, load_as(builder, factors.type, rows, places, term, at, order))

        totals = [cgutils.alloca_once_value(builder, product) for product in products(first)]
        with steps_to(builder, stop, start=builder.add(first, first.type(1))) as term:
            for total, product in zip(totals, products(term), strict=True):
                builder.store(add(builder, builder.load(total), product), total)
        whole = joined(builder, [builder.load(total) for total in totals])
        above = greater(builder, whole, splat(builder, given[5], BLOCK))
        return bits_in_order(builder, above, [piece + lane for piece in pieces for lane in order])

    return types.int64(values, types.intp, starts, weights, types.UniTuple(types.intp, 2), weights.dtype), emit


def _positive(lanes: int) -> Any:
    @intrinsic
    def positive(_: Any, values: Any, at: Any) -> Any:
        """Bit i of `lanes` says whether `values[at + i] > 0`."""

        def emit(context: Any, builder: Any, _: Any, given: Any) -> Any:
            vector = Vectors(context, builder, values, given[0], lanes).load(given[1])
            return builder.zext(bits_above(builder, vector, vector.type.element(0)), ir.IntType(64))

        return types.int64(values, types.intp), emit

    return positive


lanes_positive, block_positive = _positive(DOT_LANES), _positive(BLOCK)


@intrinsic
def nonzero_bits(_: Any, values: Any) -> Any:
    """Bit i of BLOCK says whether the integer `values[i]` is not zero."""

    def emit(context: Any, builder: Any, _: Any, given: Any) -> Any:
        vector = Vectors(context, builder, values, given[0], BLOCK).load(ir.IntType(32)(0))
        return builder.bitcast(builder.icmp_unsigned("!=", vector, ir.Constant(vector.type, None)), ir.IntType(BLOCK))

    return types.int64(values), emit


@intrinsic
def count_bits(_: Any, bits: Any) -> Any:
    """How many bits are set."""
    return types.int64(types.int64), lambda _, builder, __, given: builder.ctpop(given[0])


@intrinsic
def count_block_bits(_: Any, values: Any) -> Any:
    """How many bits are set in the first BLOCK 64-bit values."""

    def emit(context: Any, builder: Any, _: Any, given: Any) -> Any:
        vector = Vectors(context, builder, values, given[0], BLOCK).load(ir.IntType(32)(0))
        return lane_sum(builder, call_llvm(builder, f"llvm.ctpop.v{BLOCK}i64", vector))

    return types.int64(values), emit


@intrinsic
def take_lowest_bit(_: Any, bits: Any) -> Any:
    """The place of the lowest bit that is set, and the other bits."""

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        place, below = builder.cttz(given[0], cgutils.true_bit), builder.sub(given[0], given[0].type(1))
        return context.make_tuple(builder, signature.return_type, [place, builder.and_(given[0], below)])

    return types.UniTuple(types.int64, 2)(types.int64), emit


@intrinsic
def add_where(_: Any, values: Any, at: Any, mask: Any, amount: Any) -> Any:
    """`values.flat[at + i] += amount` for each bit i that is set."""

    def emit(context: Any, builder: Any, _: Any, given: Any) -> None:
        vectors = Vectors(context, builder, values, given[0], BLOCK)
        block, chosen = vectors.load(given[1]), builder.bitcast(given[2], ir.VectorType(ir.IntType(1), BLOCK))
        # Choosing among the sums instead would make a masked store: see `runtime.compiled.kernel`.
        amounts = builder.select(chosen, splat(builder, given[3], BLOCK), ir.Constant(vectors.type, None))
        vectors.store(given[1], builder.fadd(block, amounts))

    return types.none(values, types.intp, types.int64, types.float32), emit


@intrinsic
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """Start fetching `array.flat[at]` into the cache. A position outside the array does no harm."""

    def emit(context: Any, builder: Any, _: Any, given: Any) -> None:
        start = context.make_array(array)(context, builder, given[0]).data
        address, word = builder.bitcast(builder.gep(start, [given[1]]), cgutils.voidptr_t), ir.IntType(32)
        signature = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], signature)
        builder.call(function, [address, word(0), word(3), word(1)])  # to read, to keep in L1, as data

    return types.none(array, types.intp), emit


def _transposing(lanes: int) -> Any:
    @intrinsic
    def transpose(_: Any, source: Any, starts: Any, source_at: Any, target: Any, target_at: Any, stride: Any) -> Any:
        """`target.flat[target_at + i * stride + j] = source.flat[starts[j] + source_at + i]`, for i, j < `lanes`.

        From int16 to int32, each number gets the values at two of the starts, as its halves.
        """

        def emit(context: Any, builder: Any, signature: Any, given: Any) -> None:
            reader, places, writer = (Vectors(context, builder, signature.args[k], given[k], lanes) for k in (0, 1, 3))
            index, order = given[2].type, quickest_order(context, writer.type, reader)
            rows = [load_as(builder, writer.type, reader, places, index(j), given[2], order) for j in range(lanes)]
            for column, row in zip(order, transposed(builder, rows), strict=True):
                writer.store(builder.add(given[4], builder.mul(given[5], index(column))), row)

        return types.none(source, starts, types.intp, target, types.intp, types.intp), emit

    return transpose


transpose_short, transpose_narrow, transpose_wide = map(_transposing, ROW_LANES)
