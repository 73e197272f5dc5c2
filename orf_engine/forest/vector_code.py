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


def load_as(builder: Any, kind: Any, rows: Vectors, starts: Vectors, number: Any, at: Any) -> Any:
    """The vector at `starts[number] + at`. If `kind` has wider lanes, each holds those of two starts as its halves."""
    if rows.type == kind:
        return rows.load(builder.add(starts.element(number), at))
    even, lanes = builder.add(number, number), kind.count
    low, high = (load_as(builder, rows.type, rows, starts, builder.add(even, even.type(k)), at) for k in (0, 1))
    return builder.bitcast(shuffle(builder, low, high, [i // 2 + i % 2 * lanes for i in range(2 * lanes)]), kind)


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
    """A vector whose lane i, of 16, is the dot product of `length` values for `pair(i)`. Rows of 8 go two to a vector,
    and a row of integers is never longer than one.

    Four vectors are worked at a time, which fits any processor's registers. Their lanes are then added within blocks of
    four, and whole blocks after that, as the processors' shuffles prefer.
    """
    lanes = 16
    rows = lanes // left.type.count
    within = [block + lane for block in range(0, lanes, 4) for lane in (0, 2, lanes, lanes + 2)]
    across = [block + lane for block in range(0, 2 * lanes, 8) for lane in range(4)]

    def folded(vectors: list[Any], picks: list[int], gap: int) -> Any:
        if len(vectors) == 1:
            return vectors[0]
        low, high = (folded(half, picks, gap) for half in (vectors[: len(vectors) // 2], vectors[len(vectors) // 2 :]))
        return add(builder, *(shuffle(builder, low, high, [lane + shift for lane in picks]) for shift in (0, gap)))

    def four(first: int) -> Any:
        pairs = [pair(first + i) for i in range(4 * rows)]
        if rows == 1 and not _is_whole(left):
            return folded(summed_products(builder, left, right, pairs, length), within, 1)
        factors = (
            [joined(builder, [side.load(places[k]) for places in pairs[i::4]]) for k, side in enumerate((left, right))]
            for i in range(4)
        )
        return folded([multiply(builder, *both) for both in factors], within, 1)

    return folded([four(first) for first in range(0, lanes, 4 * rows)], across, 4)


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
