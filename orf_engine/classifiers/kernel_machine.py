"""A fitted kernel machine, as plain arrays."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import ClassVar, NamedTuple

import numpy as np

from ..files.checks import checked, require
from .dense import Frame, Framed, affine

#: A kernel's code in a model file is its place here.
KERNEL_CODES = ("rbf", "linear", "polynomial", "sigmoid")
_MAX_DEGREE = 10
#: A lead in score that survives the rounding of probabilities to float32.
_LEAD = 1e-5


class Kernel(NamedTuple):
    """exp(-gamma |x - y|²), gamma x·y, (gamma x·y + 1)^degree or tanh(gamma x·y)."""

    name: str
    gamma: float
    degree: int

    def of(self, products: np.ndarray, row_squares: np.ndarray, column_squares: np.ndarray) -> np.ndarray:
        """The kernel matrix, from the vectors' dot products (overwritten) and their squared lengths."""
        if self.name == "rbf":
            products -= row_squares[:, None] / 2
            products -= column_squares / 2
            products *= 2 * self.gamma
            return np.exp(products, out=products)
        products *= self.gamma
        if self.name == "sigmoid":
            return np.tanh(products, out=products)
        return products if self.name == "linear" else (products + 1) ** self.degree

    def matrix(self, rows: np.ndarray) -> np.ndarray:
        """The kernel between all pairs of rows x features."""
        squares = np.square(rows).sum(axis=1)
        return self.of(rows @ rows.T, squares, squares)


@dataclass(frozen=True, eq=False)
class Expansion:
    """Class scores as sums over kernel values, in float64: the large terms of a good fit nearly cancel.

    One class against the rest (`intercepts` is a list): class j scores `coefficients[j] @ k + intercepts[j]`.

    Pairwise (`intercepts` is a table): class i owns the vectors `bounds[i]:bounds[i + 1]`, and s[i, j] is
    `coefficients[j] @ k` over those. It beats j if `s[i, j] - s[j, i] + intercepts[i, j]` is positive. Its score is
    the least of these margins, except that the first class with the most wins is raised to just above the others.
    """

    coefficients: np.ndarray  # classes x vectors
    intercepts: np.ndarray
    bounds: np.ndarray | None = None

    def scores(self, similarity: np.ndarray) -> np.ndarray:
        """Classes x pixels, from vectors x pixels kernel values."""
        if self.bounds is None:
            return affine(self.coefficients, similarity, self.intercepts)
        halves = zip(pairwise(self.bounds), self.intercepts / 2, strict=True)
        sums = np.stack([affine(self.coefficients[:, a:b], similarity[a:b], half) for (a, b), half in halves])
        margins = sums - sums.transpose(1, 0, 2)
        margins[np.diag_indices(len(margins))] = np.inf
        scores = margins.min(axis=1)
        winners, pixels = (margins > 0).sum(axis=1).argmax(axis=0), np.arange(scores.shape[1])
        scores[winners, pixels] = scores.max(axis=0) + _LEAD
        return scores

    def times(self, factor: float) -> Expansion:
        """The same decisions with scaled scores."""
        return Expansion(self.coefficients * factor, self.intercepts * factor, self.bounds)


@dataclass(frozen=True, eq=False)
class KernelMachine(Framed):
    """The probabilities are the softmax of the expansion's scores."""

    kind: ClassVar[str] = "kernel"

    kernel: Kernel
    vectors: np.ndarray  # vectors x standardised features
    expansion: Expansion

    def probabilities(self, features: np.ndarray, winner_only: bool = False) -> np.ndarray:
        """Classes x pixels, float32, from finite features x pixels."""
        return self.frame.probabilities(features, self._scores, max(*self.vectors.shape, self.n_classes**2))

    def arrays(self) -> dict[str, np.ndarray]:
        """The arrays of the frame, the kernel and the expansion, and `vectors`."""
        kernel = {
            "kernel": KERNEL_CODES.index(self.kernel.name),
            "gamma": self.kernel.gamma,
            "degree": self.kernel.degree,
        }
        stored = kernel | {"vectors": self.vectors} | vars(self.expansion)
        return self.frame.arrays() | {name: np.asarray(value) for name, value in stored.items() if value is not None}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> KernelMachine:
        """The inverse of `arrays`."""
        frame = Frame.from_arrays(arrays)
        code, degree = (int(checked(arrays, name, np.int64, ())) for name in ("kernel", "degree"))
        gamma = float(checked(arrays, "gamma", np.float64, ()))
        require(0 <= code < len(KERNEL_CODES) and gamma > 0 and 1 <= degree <= _MAX_DEGREE, "the kernel is invalid")
        vectors = checked(arrays, "vectors", np.float64, (None, len(frame.centre)))
        count, bounds = len(frame.classes), None
        if "bounds" in arrays:
            bounds = checked(arrays, "bounds", np.int64, (count + 1,))
            ordered = bounds[0] == 0 and bounds[-1] == len(vectors) and np.all(bounds[:-1] <= bounds[1:])
            require(count > 1 and ordered, "the bounds are invalid")
        coefficients = checked(arrays, "coefficients", np.float64, (count, len(vectors)))
        intercepts = checked(arrays, "intercepts", np.float64, (count,) if bounds is None else (count, count))
        require(bounds is None or np.array_equal(intercepts, -intercepts.T), "the intercepts contradict each other")
        return cls(
            frame, Kernel(KERNEL_CODES[code], gamma, degree), vectors, Expansion(coefficients, intercepts, bounds)
        )

    @cached_property
    def _squares(self) -> np.ndarray:
        return np.square(self.vectors).sum(axis=1)

    def _scores(self, tile: np.ndarray) -> np.ndarray:
        products = affine(self.vectors, tile, np.zeros(len(self.vectors)))
        squares = affine(np.ones((1, len(tile))), np.square(tile), np.zeros(1))[0]
        return self.expansion.scores(self.kernel.of(products, self._squares, squares))
