"""Pieces of LLVM code, of which the operations in `simd` are made. Each takes an llvmlite `builder`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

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
        return self.builder.load(self._pointer(position), align=4)

    def element(self, position: Any) -> Any:
        """The one value at a position."""
        return self.builder.load(self.builder.gep(self.data, [position]))

    def store(self, position: Any, vector: Any) -> None:
        """Write a vector from a position on."""
        self.builder.store(vector, self._pointer(position), align=4)

    def _pointer(self, position: Any) -> Any:
        return self.builder.bitcast(self.builder.gep(self.data, [position]), self.type.as_pointer())


def shuffle(builder: Any, first: Any, second: Any, lanes: Any) -> Any:
    """The given lanes of two vectors laid end to end."""
    picks = list(lanes)
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(ir.IntType(32), len(picks)), picks))


def splat(builder: Any, scalar: Any, lanes: int) -> Any:
    """A vector with the scalar in every lane."""
    return shuffle(builder, *[in_first_lane(builder, scalar, 1)] * 2, [0] * lanes)


def in_first_lane(builder: Any, scalar: Any, lanes: int) -> Any:
    """A vector with the scalar in its first lane, and zeros in the others."""
    return builder.insert_element(ir.Constant(ir.VectorType(scalar.type, lanes), None), scalar, ir.IntType(32)(0))


def multiply_add(builder: Any, left: Any, right: Any, total: Any) -> Any:
    """`total + left * right`, in one instruction where the processor has it."""
    return builder.fadd(total, builder.fmul(left, right, flags=_FUSED), flags=_FUSED)


def summed_products(builder: Any, left: Vectors, right: Vectors, a: Any, b: Any, length: Any, start: Any = None) -> Any:
    """The products of `length` values from the positions a and b, summed into one vector, with any `start`."""
    factors = left.load(a), right.load(b)
    first = builder.fmul(*factors) if start is None else multiply_add(builder, *factors, start)
    total, step = cgutils.alloca_once_value(builder, first), length.type(left.type.count)
    with cgutils.for_range_slice(builder, step, length, step) as (offset, _):
        factors = left.load(builder.add(a, offset)), right.load(builder.add(b, offset))
        builder.store(multiply_add(builder, *factors, builder.load(total)), total)
    return builder.load(total)


def sums_of_each(builder: Any, vector_of: Callable[[int], Any], first: int, count: int) -> Any:
    """Add neighbouring lanes of `count` vectors until one vector is left. If it has `count` lanes, they are the sums.

    Lanes are paired within blocks of four first, and whole blocks after that, as the processors' shuffles prefer.
    """
    if count == 1:
        return vector_of(first)
    left, right = (sums_of_each(builder, vector_of, start, count // 2) for start in (first, first + count // 2))
    lanes = left.type.count
    if count <= 4:
        gap, evens = 1, [block + lane for block in range(0, lanes, 4) for lane in (0, 2, lanes, lanes + 2)]
    else:
        gap, evens = 4, [block + lane for block in range(0, 2 * lanes, 8) for lane in range(4)]
    return builder.fadd(*(shuffle(builder, left, right, [lane + shift for lane in evens]) for shift in (0, gap)))


def joined(builder: Any, vectors: list[Any]) -> Any:
    """Equal vectors end to end. Their number is a power of two."""
    if len(vectors) == 1:
        return vectors[0]
    halves = joined(builder, vectors[: len(vectors) // 2]), joined(builder, vectors[len(vectors) // 2 :])
    return shuffle(builder, *halves, range(2 * halves[0].type.count))


def positive_bits(builder: Any, vector: Any) -> Any:
    """An integer whose bit i says whether lane i is above zero."""
    positive = builder.fcmp_ordered(">", vector, ir.Constant(vector.type, None))
    return builder.bitcast(positive, ir.IntType(vector.type.count))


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
