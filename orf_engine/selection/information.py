"""The two objectives of genetic programming: how much features tell, and how much of it they repeat."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ..preparation import formulas
from ..preparation.formulas import Formula
from ..runtime.compiled import kernel

_MAX_ROWS = 1000
_REMEMBERED = 20_000  # formulas


class Objectives:
    """Entropies of formulas over a sample of rows x bands, from histograms of equal bins."""

    def __init__(self, values: np.ndarray, rng: np.random.Generator) -> None:
        self._bands = np.array(values[rng.permutation(len(values))[:_MAX_ROWS]].T, float, order="C")
        rows = self._bands.shape[1]
        self._bins = min(max(math.isqrt(rows // 5), 3), 16)  # about five rows for each cell of a joint histogram
        shares = np.arange(1, rows + 1) / rows
        self._bits = np.r_[0, -shares * np.log2(shares)]  # what a cell with so many rows adds to an entropy
        self._binned = lru_cache(_REMEMBERED)(self._bin)

    def __call__(self, features: Sequence[Formula]) -> tuple[float, float]:
        """Information and redundancy in bits: the sum of the features' Shannon entropies, and of each pair's mutual
        information. The latter is how far the pair's cross-entropy under independence exceeds its joint entropy.
        """
        joint = np.zeros((len(features), len(features)))
        _joint_entropies(np.array([self._binned(formula) for formula in features]), self._bins, self._bits, joint)
        information = float(np.trace(joint))
        return information, max(0.0, len(features) * information - float(joint.sum()))

    def _bin(self, formula: Formula) -> np.ndarray:
        values = formulas.evaluate(formula, self._bands.__getitem__)
        spare = len(values) // 100  # outliers go to the end bins
        low, high = np.partition(values, (spare, -1 - spare))[[spare, -1 - spare]]
        if high - low <= 1e-6 * max(abs(low), abs(high), 1e-20):  # constant, but for rounding
            return np.zeros(len(values), np.uint8)
        return np.clip((values - low) * (self._bins / (high - low)), 0, self._bins - 1).astype(np.uint8)


@kernel
def _joint_entropies(codes: np.ndarray, bins: int, bits: np.ndarray, joint: np.ndarray) -> None:
    """Fill the lower triangle of `joint` for features x rows of bin numbers. The diagonal is each one's entropy."""
    counts = np.zeros(bins * bins, np.int64)
    for a in range(len(codes)):
        for b in range(a + 1):
            for row in range(codes.shape[1]):
                counts[codes[a, row] * bins + codes[b, row]] += 1
            for cell in range(len(counts)):
                joint[a, b] += bits[counts[cell]]
                counts[cell] = 0
