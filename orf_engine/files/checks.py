"""Checks on the arrays and values that a model or selection file holds. Each raises ValueError."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

MAX_ROWS = 100_000


def require(condition: object, problem: str, what: str = "data") -> None:
    """Refuse stored values unless the condition holds."""
    if not condition:
        raise ValueError(f"inconsistent {what}: {problem}")


def checked(arrays: Mapping[str, np.ndarray], name: str, dtype: type, shape: tuple[int | None, ...]) -> np.ndarray:
    """The named array, finite and of this type and shape. None stands for any length but 0."""
    require(name in arrays, f"{name} is missing")
    values = np.asarray(arrays[name])
    if not shape and values.size == 1:
        values = values.reshape(())
    require(values.dtype.kind == np.dtype(dtype).kind and np.can_cast(values.dtype, dtype), f"{name} has a wrong type")
    fits = values.ndim == len(shape) and all(want in (None, got) for want, got in zip(shape, values.shape, strict=True))
    require(fits and values.size, f"{name} has a wrong shape")
    require(np.isfinite(values).all(), f"{name} is not finite")
    return np.array(values, dtype, order="C")


def indices(plain: object, limit: int, dimensions: int = 1) -> np.ndarray:
    """Stored whole numbers from 0 to below `limit`, as int64."""
    values = _array(plain, "iu", dimensions)
    require(values.min() >= 0 and values.max() < limit, "an index is out of range")
    return np.array(values, np.int64)


def reals(plain: object, dimensions: int = 1) -> np.ndarray:
    """Stored numbers that fit float32, as float64."""
    values = np.array(_array(plain, "iuf", dimensions), float)
    require(np.all(np.abs(values) < 1e38), "a number is not finite")
    return values


def positive(plain: Any) -> float:
    """A stored number above zero."""
    require(isinstance(plain, int | float) and 1e-30 < plain < 1e30, "a scale is not a positive number")
    return float(plain)


def texts(plain: Any) -> tuple[str, ...]:
    """A stored list of names."""
    require(isinstance(plain, list | tuple) and 0 < len(plain) <= MAX_ROWS, "a list of names is empty or too long")
    require(all(isinstance(name, str) for name in plain), "a name is not text")
    return tuple(plain)


def _array(plain: object, kinds: str, dimensions: int) -> np.ndarray:
    values = np.asarray(plain)
    require(values.dtype.kind in kinds and values.ndim == dimensions, "an array has the wrong type or shape")
    require(values.size > 0 and len(values) <= MAX_ROWS, "an array is empty or too long")
    return values
