"""The stages that a fitted preparation is made of. Each turns a float32 block of rows x pixels into another.

A stage's fields are its whole state: arrays, and JSON values for the rest. numba is loaded on first use.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar, TypeAlias, get_args

import numpy as np

from ..files.checks import MAX_ROWS, indices, positive, reals, require
from . import formulas
from .formulas import Formula

_HULL_TILE = 32  # pixels
_FORMULA_TILE = 16_384


@dataclass(frozen=True, eq=False)
class Linear:
    """Row f is `offsets[f] + sum(weights[f] * block[taps[f]])`: a filter along the spectrum, or a projection."""

    kind: ClassVar[str] = "linear"

    taps: np.ndarray
    weights: np.ndarray
    offsets: np.ndarray

    @classmethod
    def of(cls, taps: np.ndarray, weights: np.ndarray, offsets: np.ndarray | None = None) -> Linear:
        """The stage with its arrays in the kernel's types."""
        shifts = np.zeros(len(weights)) if offsets is None else offsets
        taps = np.array(np.broadcast_to(taps, weights.shape), np.int32, order="C")
        return cls(taps, np.array(weights, np.float32, order="C"), np.array(shifts, np.float32))

    @classmethod
    def from_state(cls, state: Mapping[str, Any], n_rows: int) -> Linear:
        taps, weights, offsets = indices(state["taps"], n_rows, 2), reals(state["weights"], 2), reals(state["offsets"])
        require(taps.shape == weights.shape and len(offsets) == len(taps), "a linear stage has unequal shapes")
        return cls.of(taps, weights, offsets)

    def __len__(self) -> int:
        return len(self.taps)

    def apply(self, block: np.ndarray) -> np.ndarray:
        from .stage_kernels import weigh

        out = np.empty((len(self), block.shape[1]), np.float32)
        weigh(block, self.taps, self.weights, self.offsets, out)
        return out


@dataclass(frozen=True, eq=False)
class Brightness:
    """The rows `keep`, each pixel divided by the root mean square of all its rows. A black pixel stays black."""

    kind: ClassVar[str] = "brightness"

    keep: np.ndarray

    @classmethod
    def from_state(cls, state: Mapping[str, Any], n_rows: int) -> Brightness:
        return cls(indices(state["keep"], n_rows))

    def __len__(self) -> int:
        return len(self.keep)

    def apply(self, block: np.ndarray) -> np.ndarray:
        from .stage_kernels import add_squares

        squares = np.zeros(block.shape[1])
        add_squares(block, squares)
        return rows_of(block, self.keep) / np.maximum(np.sqrt(squares / len(block)), 1e-30).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Continuum:
    """The rows `keep`, divided by the upper hull of their run. The other fields are those of a `filters.Axis`."""

    kind: ClassVar[str] = "continuum"

    order: np.ndarray
    places: np.ndarray
    bounds: np.ndarray
    keep: np.ndarray

    @classmethod
    def from_state(cls, state: Mapping[str, Any], n_rows: int) -> Continuum:
        order, places = indices(state["order"], n_rows), reals(state["places"])
        bounds = indices(state["bounds"], n_rows + 1)
        require(np.array_equal(np.sort(order), np.arange(n_rows)), "the continuum misses a band")
        require(len(places) == n_rows and np.all(np.diff(places) >= 0), "the continuum's wavelengths do not ascend")
        require(bounds[0] == 0 and bounds[-1] == n_rows and np.all(np.diff(bounds) > 0), "the runs are invalid")
        return cls(order, places, bounds, indices(state["keep"], n_rows))

    def __len__(self) -> int:
        return len(self.keep)

    def apply(self, block: np.ndarray) -> np.ndarray:
        from .stage_kernels import divide_by_hull

        out = np.empty_like(block)
        for start, stop in zip(self.bounds[:-1], self.bounds[1:], strict=True):
            scratch = np.empty((_HULL_TILE, stop - start)), np.empty(stop - start, np.int64)
            divide_by_hull(block, self.order[start:stop], self.places[start:stop], out, *scratch)
        return rows_of(out, self.keep)


@dataclass(frozen=True, eq=False)
class Formulas:
    """A row for each formula, in which band i is `block[i] / divisor`."""

    kind: ClassVar[str] = "formulas"

    formulas: tuple[Formula, ...]
    divisor: float

    @classmethod
    def from_state(cls, state: Mapping[str, Any], n_rows: int) -> Formulas:
        require(0 < len(state["formulas"]) <= MAX_ROWS, "the number of formulas is invalid")
        return cls(tuple(formulas.checked(plain, n_rows) for plain in state["formulas"]), positive(state["divisor"]))

    def __len__(self) -> int:
        return len(self.formulas)

    def apply(self, block: np.ndarray) -> np.ndarray:
        out = np.empty((len(self), block.shape[1]), np.float32)
        for start in range(0, block.shape[1], _FORMULA_TILE):
            self._fill(block[:, start : start + _FORMULA_TILE], out[:, start : start + _FORMULA_TILE])
        return out

    def _fill(self, tile: np.ndarray, out: np.ndarray) -> None:
        values = cache(lambda row: np.clip(tile[row].astype(float) / self.divisor, -1e30, 1e30))
        for row, formula in zip(out, self.formulas, strict=True):
            row[:] = formulas.evaluate(formula, values)


Stage: TypeAlias = Linear | Brightness | Continuum | Formulas
STAGES: dict[str, type[Stage]] = {stage.kind: stage for stage in get_args(Stage)}


def rows_of(block: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`block[rows]`, without a copy if that is the whole block."""
    return block if np.array_equal(rows, np.arange(len(block))) else block[rows]
