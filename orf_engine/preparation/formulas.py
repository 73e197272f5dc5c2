"""Arithmetic on bands: one form for chosen bands, vegetation indices and evolved features.

A formula is a constant, `("band", i)`, or `(operator, left, right)`. In JSON the tuples are lists.
"""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

Formula: TypeAlias = Any

OPERATORS = ("+", "-", "*", "/")
MAX_DEPTH = 10
MAX_NODES = 100
#: Formulas work on values of about 1, such as reflectance. Every step's result is held within this limit.
LIMIT = 1e6
_ZERO = 1e-12
_SYMBOLS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}
_ARITHMETIC = {"+": np.add, "-": np.subtract, "*": np.multiply}


def band(index: int) -> Formula:
    """The formula that is just one band."""
    return ("band", int(index))


def is_band(formula: Formula) -> bool:
    """Whether the formula is just one band."""
    return isinstance(formula, tuple) and formula[0] == "band"


def is_operation(formula: Formula) -> bool:
    """Whether the formula has two operands."""
    return isinstance(formula, tuple) and formula[0] != "band"


def parse(text: str) -> tuple[Formula, list[str]]:
    """One of the engine's own formulas, and the names in it; band i of the formula is name i."""
    names: dict[str, int] = {}

    def convert(node: Any) -> Formula:
        if isinstance(node, ast.BinOp):
            return (_SYMBOLS[type(node.op)], convert(node.left), convert(node.right))
        return band(names.setdefault(node.id, len(names))) if isinstance(node, ast.Name) else float(node.value)

    return convert(ast.parse(text, mode="eval").body), list(names)


def checked(plain: object, n_bands: int) -> Formula:
    """A formula from JSON. Raises ValueError unless it is well formed, small, and uses bands below `n_bands`."""

    def convert(node: object, depth: int) -> Formula:
        match node:
            case int() | float() if abs(node) <= LIMIT:
                return float(node)
            case ["band", int(index)] if 0 <= index < n_bands:
                return band(index)
            case [str(operator), left, right] if operator in OPERATORS and depth < MAX_DEPTH:
                return (operator, convert(left, depth + 1), convert(right, depth + 1))
        raise ValueError("a formula is malformed or too deep")

    formula = convert(plain, 0)
    if size(formula) > MAX_NODES or not bands_in(formula):
        raise ValueError("a formula is too long or uses no band")
    return formula


def size(formula: Formula) -> int:
    """The number of bands, constants and operators."""
    return 1 + size(formula[1]) + size(formula[2]) if is_operation(formula) else 1


def bands_in(*formulas: Formula) -> set[int]:
    """The bands that the formulas read."""
    found: set[int] = set()
    for formula in formulas:
        if is_operation(formula):
            found |= bands_in(*formula[1:])
        elif is_band(formula):
            found.add(formula[1])
    return found


def renumbered(formula: Formula, number: Callable[[int], int]) -> Formula:
    """The formula with band `number(i)` in place of each band i."""
    if is_operation(formula):
        return (formula[0], renumbered(formula[1], number), renumbered(formula[2], number))
    return band(number(formula[1])) if is_band(formula) else formula


def unit_power(formula: Formula) -> int | None:
    """The power of the bands' unit that the result has: 0 for a ratio. None if the formula adds unlike terms."""
    if not is_operation(formula):
        return int(is_band(formula))
    left, right = unit_power(formula[1]), unit_power(formula[2])
    if left is None or right is None:
        return None
    return {"*": left + right, "/": left - right}.get(formula[0], left if left == right else None)


def evaluate(formula: Formula, values: Callable[[int], np.ndarray]) -> Any:
    """The formula of `values(i)`, band i as float64. Division by zero gives 0, so finite values stay finite."""
    if not is_operation(formula):
        return values(formula[1]) if is_band(formula) else formula
    left, right = evaluate(formula[1], values), evaluate(formula[2], values)
    if formula[0] == "/":
        result = left / np.where(np.abs(right) > _ZERO, right, np.inf)
    else:
        result = _ARITHMETIC[formula[0]](left, right)
    return np.minimum(np.maximum(result, -LIMIT), LIMIT)


def written(formula: Formula, name: Callable[[int], str]) -> str:
    """The formula as a person reads it, with `name(i)` for band i."""
    if not is_operation(formula):
        return name(formula[1]) if is_band(formula) else f"{formula:g}"
    left, right = (f"({written(side, name)})" if is_operation(side) else written(side, name) for side in formula[1:])
    return f"{left} {formula[0]} {right}"
