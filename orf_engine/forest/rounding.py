"""Forests in 16-bit numbers.

Fetching a pixel's values takes longer than weighing them, so half as many bytes are quicker.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from .layout import LARGEST_WHOLE
from .subspaces import Source
from .trees import MOST_WEIGHT, WIDEST_WHOLE, Trees

#: The 16 bits span this many times the range of the training spectra, and at least this many standard deviations.
_HEADROOM, _LEAST_RANGE = 2, 16
#: A tree may take this share of a class's spectra within one step of a threshold.
_MOST_CLOSE = 0.25
_CHUNK_ROWS = 4096


def rounding_step(source: Source, width: int) -> float:
    """The step to which standardised values would be rounded, or 0 if a forest of this shape never is."""
    if not 1 < width <= WIDEST_WHOLE:
        return 0.0
    extreme = 0.0
    for first in range(0, len(source.rows), _CHUNK_ROWS):
        rows = source.features[source.rows[first : first + _CHUNK_ROWS]]
        ends = np.array([rows.min(axis=0), rows.max(axis=0)], np.float64)
        extreme = max(extreme, np.abs((ends - source.centre) * source.scale).max())
    return max(_HEADROOM * extreme, _LEAST_RANGE) / LARGEST_WHOLE


def rounded_if_harmless(trees: Trees, step: float, close: np.ndarray, labels: np.ndarray) -> Trees:
    """The trees in whole steps, unless some class is told apart by less.

    `close` counts, by class, how often a training row came within a step of a threshold.
    """
    allowed = _MOST_CLOSE * len(trees.roots) * np.bincount(labels, minlength=len(close))
    if not step or (close > allowed).any() or float(trees.scale.max()) / step > np.finfo(np.float32).max:
        return trees
    # A split's weights have a length of 1, and rounding adds at most a half to each.
    sizes = np.einsum("ij->i", np.abs(trees.weights))  # `sum` is slow along a short last axis.
    factors = np.minimum((MOST_WEIGHT - WIDEST_WHOLE) / sizes, LARGEST_WHOLE - 1)
    return replace(
        trees,
        scale=trees.scale / np.float32(step),
        weights=np.rint(trees.weights * factors[:, None]).astype(np.int16),
        thresholds=trees.thresholds * factors / np.float32(step),
    )
