"""Pieces of LLVM code, of which the operations in `simd` are made. Each takes an llvmlite `builder`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

#: A position in each of two arrays.
Pair = tuple[Any, Any]

_FUSED = ("contract",)
_BLOCK_LANES = 4  # of 32 bits. Shuffles that stay within such a block are the quickest.
#: For each set of eight bits: the lanes whose bit is set, then the others.
_ORDERS = np.argsort(~np.arange(256)[:, None] >> np.arange(8) & 1, kind="stable").astype(np.uint32)
_ORDERS_TYPE = types.Array(types.uint32, 2, "C", readonly=True)


class Vectors:
    """Emits loads and stores of `lanes` values, at positions counted in elements from an array's start."""

    def __init__(
        self, context: Any, builder: Any, array_type: Any, array: Any, lanes: int, read_as: Any = None
    ) -> None:
        self.builder = builder
        self.data = context.make_array(array_type)(context, builder, array).data
        self.type = ir.VectorType(read_as or context.get_data_type(array_type.dtype), lanes)

    def load(self, position: Any) -> Any:
        """The vector that starts at a position."""
        return self.builder.load(self._pointer(position), align=1)

    def element(self, position: Any) -> Any:
        """The one value at a position."""
        return self.builder.load(self.builder.gep(self.data, [position]))

    def store(self, position: Any, vector: Any) -> None:
        """Write a vector from a position on."""
        self.builder.store(vector, self._pointer(position), align=1)

    def _pointer(self, position: Any) -> Any:
        return self.builder.bitcast(self.builder.gep(self.data, [position]), self.type.as_pointer())


@contextmanager
def steps_to(builder: Any, stop: Any, step: int = 1, start: Any = None) -> Iterator[Any]:
    """A loop over `range(start, stop, step)`."""
    with cgutils.for_range_slice(builder, start or stop.type(0), stop, stop.type(step)) as (index, _):
        yield index


def shuffle(builder: Any, first: Any, second: Any, lanes: Any) -> Any:
    """The given lanes of two vectors laid end to end."""
    picks = list(lanes)
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(ir.IntType(32), len(picks)), picks))


def splat(builder: Any, scalar: Any, lanes: int) -> Any:
    """A vector with the scalar in every lane."""
    single = in_first_lane(builder, scalar, 1)
    return shuffle(builder, single, single, [0] * lanes)


def in_first_lane(builder: Any, scalar: Any, lanes: int) -> Any:
    """A vector with the scalar in its first lane, and zeros in the others."""
    return builder.insert_element(ir.Constant(ir.VectorType(scalar.type, lanes), None), scalar, ir.IntType(32)(0))


def multiply_add(builder: Any, left: Any, right: Any, total: Any) -> Any:
    """`total + left * right`, in one instruction where the processor has it."""
    return builder.fadd(total, builder.fmul(left, right, flags=_FUSED), flags=_FUSED)


def add(builder: Any, left: Any, right: Any) -> Any:
    """`left + right`."""
    return builder.add(left, right) if _is_whole(left) else builder.fadd(left, right)


def multiply(builder: Any, left: Any, right: Any) -> Any:
    """`left * right`. A lane of integers holds two 16-bit numbers, and gets the sum of their two products."""
    if not _is_whole(left):
        return builder.fmul(left, right)
    short, wide = (ir.VectorType(ir.IntType(bits), 2 * left.type.count) for bits in (16, 32))
    products = builder.mul(*(builder.sext(builder.bitcast(side, short), wide) for side in (left, right)))
    return builder.add(*(shuffle(builder, products, products, range(half, wide.count, 2)) for half in (0, 1)))


def load_as(builder: Any, kind: Any, rows: Vectors, starts: Vectors, number: Any, at: Any, order: list[int]) -> Any:
    """The vector at `starts[number] + at`, its lanes in this order.

    If `kind` has wider lanes, each holds those of two starts as its halves.
    """
    if rows.type == kind:
        vector = rows.load(builder.add(starts.element(number), at))
        return shuffle(builder, vector, vector, order)
    even = builder.add(number, number)
    low, high = (rows.load(builder.add(starts.element(builder.add(even, even.type(k))), at)) for k in (0, 1))
    halves = [lane + side for lane in order for side in (0, kind.count)]
    return builder.bitcast(shuffle(builder, low, high, halves), kind)


def quickest_order(context: Any, kind: Any, rows: Vectors) -> list[int]:
    """The order of lanes that costs `load_as` least. Applied twice, it gives the plain order.

    AVX2 interleaves 16-bit numbers within each half of a register, which swaps the middle two of every four blocks.
    """
    lanes = np.arange(kind.count)
    if rows.type != kind and kind.count >= 4 * _BLOCK_LANES and not processor_has(context, "avx512f"):
        lanes = lanes.reshape(-1, 2, 2, _BLOCK_LANES).swapaxes(1, 2).ravel()
    return [int(lane) for lane in lanes]


def zipped(builder: Any, first: Any, second: Any, piece: int) -> tuple[Any, Any]:
    """One step of a transposition: the even pieces of two vectors in turn, and their odd ones, each `piece` lanes long.

    Single lanes are instead taken from the two ends of each block. Every processor has one instruction for each.
    """
    lanes = np.arange(2 * first.type.count)
    if piece == 1:
        picks = lanes.reshape(2, -1, 2, 2).transpose(2, 1, 3, 0)
    else:
        picks = lanes.reshape(2, -1, 2, piece).transpose(2, 1, 0, 3)
    low, high = (shuffle(builder, first, second, side.ravel().tolist()) for side in picks)
    return low, high


def transposed(builder: Any, rows: list[Any]) -> list[Any]:
    """The columns of a square of vectors."""
    if len(rows) == _BLOCK_LANES:
        upper, lower = zipped(builder, rows[0], rows[1], 1), zipped(builder, rows[2], rows[3], 1)
        return [
            column for above, below in zip(upper, lower, strict=True) for column in zipped(builder, above, below, 2)
        ]
    half = len(rows) // 2
    tops, bottoms = transposed(builder, rows[:half]), transposed(builder, rows[half:])
    columns = [zipped(builder, top, bottom, half) for top, bottom in zip(tops, bottoms, strict=True)]
    return [both[side] for side in (0, 1) for both in columns]


def widened(builder: Any, vector: Any) -> Any:
    """The same numbers in lanes of 32 bits."""
    return builder.sext(vector, ir.VectorType(ir.IntType(32), vector.type.count)) if _is_whole(vector) else vector


def greater(builder: Any, left: Any, right: Any) -> Any:
    """`left > right`, lane by lane."""
    return (builder.icmp_signed if _is_whole(left) else builder.fcmp_ordered)(">", left, right)


def _is_whole(vector: Any) -> bool:
    return isinstance(vector.type.element, ir.IntType)


def lane_sum(builder: Any, vector: Any) -> Any:
    """The sum of a vector's lanes, whose number is a power of two, by adding its halves again and again."""
    half = vector.type.count // 2
    if not half:
        return builder.extract_element(vector, ir.IntType(32)(0))
    low, high = (shuffle(builder, vector, vector, range(start, start + half)) for start in (0, half))
    return lane_sum(builder, add(builder, low, high))


def summed_products(builder: Any, left: Vectors, right: Vectors, pairs: list[Pair], length: Any) -> list[Any]:
    """For each pair, the products of `length` values of `left` and `right`, summed into one vector."""
    firsts = (multiply(builder, left.load(a), right.load(b)) for a, b in pairs)
    totals, step = [cgutils.alloca_once_value(builder, first) for first in firsts], left.type.count
    with steps_to(builder, length, step, length.type(step)) as offset:
        for (a, b), total in zip(pairs, totals, strict=True):
            factors = left.load(builder.add(a, offset)), right.load(builder.add(b, offset))
            builder.store(multiply_add(builder, *factors, builder.load(total)), total)
    return [builder.load(total) for total in totals]


def dot_products(builder: Any, left: Vectors, right: Vectors, pair: Callable[[int], Pair], length: Any) -> Any:
    """A vector whose lane i, of 16, is the dot product of `length` values for `pair(i)`.

    A row of integers is never longer than one vector. Rows are worked four at a time, which fits any processor's
    registers. Their lanes are added up as they are transposed, since adding neighbours is slow on most processors.
    """

    def folded(first: Any, second: Any, piece: int) -> Any:
        return add(builder, *zipped(builder, first, second, piece))

    def side_by_side(rows: list[int]) -> tuple[Any, Any]:
        """For every two of the rows, a vector with eight partial sums of each."""
        pairs = [pair(row) for row in rows]
        if _is_whole(left) or left.type.count == 8:
            sums = [multiply(builder, left.load(a), right.load(b)) for a, b in pairs]
        else:
            sums = summed_products(builder, left, right, pairs, length)
        if left.type.count == 8:
            return joined(builder, sums[:2]), joined(builder, sums[2:])
        return folded(sums[0], sums[1], 8), folded(sums[2], sums[3], 8)

    def two_blocks(first: int) -> Any:
        """Two blocks of partial sums for the four rows from `first`, and two for the four that are eight rows on."""
        halves = [folded(*side_by_side([row, row + 8, row + 1, row + 9]), 1) for row in (first, first + 2)]
        return folded(halves[0], halves[1], 2)

    def four_blocks(first: int) -> Any:
        """A block of partial sums for every fourth row from `first`, where a row is only a block long."""
        lefts, rights = zip(*map(pair, range(first, 16, 4)), strict=True)
        return multiply(builder, joined(builder, [*map(left.load, lefts)]), joined(builder, [*map(right.load, rights)]))

    if left.type.count == _BLOCK_LANES:
        upper, lower = (folded(four_blocks(first), four_blocks(first + 1), 1) for first in (0, 2))
        return folded(upper, lower, 2)
    return folded(two_blocks(0), two_blocks(4), 4)


def joined(builder: Any, vectors: list[Any]) -> Any:
    """Equal vectors end to end. Their number is a power of two."""
    if len(vectors) == 1:
        return vectors[0]
    halves = joined(builder, vectors[: len(vectors) // 2]), joined(builder, vectors[len(vectors) // 2 :])
    return shuffle(builder, *halves, range(2 * halves[0].type.count))


def bits_above(builder: Any, vector: Any, threshold: Any) -> Any:
    """An integer whose bit i says whether lane i is above the threshold."""
    above = greater(builder, vector, splat(builder, threshold, vector.type.count))
    return builder.bitcast(above, ir.IntType(vector.type.count))


def bits_in_order(builder: Any, flags: Any, order: list[int]) -> Any:
    """An integer whose bit i is the flag `order[i]`."""
    if order != sorted(order):  # Put so, the shuffle is the one that narrowing makes anyway.
        wide = builder.sext(flags, ir.VectorType(ir.IntType(32), len(order)))
        short = builder.bitcast(wide, ir.VectorType(ir.IntType(16), 2 * len(order)))
        short = shuffle(builder, short, short, [2 * lane for lane in order])
        flags = builder.icmp_signed("<", short, ir.Constant(short.type, None))
    return builder.bitcast(flags, ir.IntType(len(order)))


def processor_has(context: Any, feature: str) -> bool:
    """Whether the code is compiled for a processor with this feature."""
    return f"+{feature}" in context.codegen().magic_tuple()[2].split(",")


def call_llvm(builder: Any, name: str, *arguments: Any) -> Any:
    """One of LLVM's own functions, whose result has the type of its first argument."""
    signature = ir.FunctionType(arguments[0].type, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def set_bits_first(context: Any, builder: Any, vector: Any, bits: Any) -> Any:
    """Eight 32-bit lanes, with those whose bit is set before the others."""
    table = context.make_constant_array(builder, _ORDERS_TYPE, _ORDERS)
    order = Vectors(context, builder, _ORDERS_TYPE, table, 8).load(builder.mul(bits, bits.type(8)))
    if processor_has(context, "avx2"):  # LLVM does not find this instruction by itself.
        return call_llvm(builder, "llvm.x86.avx2.permd", vector, order)
    result = vector
    for lane in map(ir.IntType(32), range(8)):
        result = builder.insert_element(
            result, builder.extract_element(vector, builder.extract_element(order, lane)), lane
        )
    return result
