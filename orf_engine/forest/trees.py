"""A fitted ensemble of decision trees, as plain arrays."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property, partial
from typing import ClassVar

import numpy as np

from ..files.checks import require
from .layout import Leaves, Splits
from .predict import VoteCounter

MAX_CLASSES = 65_535
#: A split with int16 weights has at most this many, whose sizes sum to at most this much, so that 32 bits hold its sum.
WIDEST_WHOLE, MOST_WEIGHT = 32, 2**16
_MAX_SUBSPACE_BANDS = 2**22  # in all; the kernel's places in a tile have 32 bits
_LEAST_HALF = 50  # trees
_require = partial(require, what="trees")
_REAL = {"centre", "scale", "weights", "thresholds", "leaf_shares", "stopping_z"}
_NAMES_IN_FILES = {"subspaces": "windows", "split_subspaces": "split_windows"}


@dataclass(frozen=True, eq=False)
class Trees:
    """Trees whose splits each weigh one subspace, a set of features. An axis split has a subspace of one.

    A pixel x is standardised as `z = (x - centre) * scale`. Split s sends it to `children[s, 1]` if
    `weights[s] @ z[subspaces[split_subspaces[s]]] > thresholds[s]`, otherwise to `children[s, 0]`.
    A child or root r is split r if r >= 0, otherwise leaf ~r. Children come after their parent.
    Leaf l gives the classes `leaf_classes[a:b]` the probabilities `leaf_shares[a:b]`, with a, b = leaf_bounds[l:l + 2].
    If the weights are int16, z is rounded to the nearest whole number within 32,767 of zero, and the sums are exact.

    `stopping_z` is the lead, in standard deviations of a tie, at which a count of the votes may stop. It needs trees in
    an order in which the first few stand for them all. With 0, a count stops only when it is certain.
    """

    kind: ClassVar[str] = "trees"

    n_classes: int
    centre: np.ndarray
    scale: np.ndarray
    subspaces: np.ndarray
    roots: np.ndarray
    split_subspaces: np.ndarray
    weights: np.ndarray
    thresholds: np.ndarray
    children: np.ndarray
    leaf_bounds: np.ndarray
    leaf_classes: np.ndarray
    leaf_shares: np.ndarray
    stopping_z: float = 0.0

    @property
    def n_features(self) -> int:
        return len(self.centre)

    @property
    def halves(self) -> tuple[range, ...]:
        """The numbers of the trees in each half of the forest, or nothing if a half would not stand for the whole."""
        count = len(self.roots)
        return (range(count // 2), range(count // 2, count)) if self.stopping_z and count >= 2 * _LEAST_HALF else ()

    def probabilities(self, features: np.ndarray, winner_only: bool = False, voters: range | None = None) -> np.ndarray:
        """Classes x pixels, float32, from finite features x pixels.

        With `winner_only`, they are the shares among the trees that it takes to settle each pixel's class.
        `voters` is one of the `halves`, if no other trees are to vote.
        """
        if features.ndim != 2 or len(features) != self.n_features:
            raise ValueError(f"expected {self.n_features} features x pixels, not an array of shape {features.shape}")
        return self._counter.shares(features, voters or range(len(self.roots)), winner_only, self.stopping_z)

    def arrays(self) -> dict[str, np.ndarray]:
        """The fields, under their names in a model file."""
        names = [field.name for field in fields(self) if field.name != "stopping_z" or self.stopping_z]
        return {_NAMES_IN_FILES.get(name, name): np.asarray(getattr(self, name)) for name in names}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Trees:
        """The inverse of `arrays`. Every index is checked here, because the kernel checks none."""
        arrays = {"stopping_z": np.array(0.0), **arrays}
        typed = {field.name: _typed(_NAMES_IN_FILES.get(field.name, field.name), arrays) for field in fields(cls)}
        n_classes, stopping_z = typed.pop("n_classes"), typed.pop("stopping_z")
        _require(n_classes.size == 1 and 1 <= n_classes.item() <= MAX_CLASSES, "the number of classes is invalid")
        _require(stopping_z.size == 1 and 0 <= stopping_z.item() <= 1000, "stopping_z is invalid")
        trees = cls(n_classes.item(), **typed, stopping_z=stopping_z.item())
        trees._check_shapes()
        trees._check_indices()
        return trees

    @classmethod
    def from_axis_trees(cls, trees: Sequence[tuple[np.ndarray, ...]], n_features: int, n_classes: int) -> Trees:
        """Trees in scikit-learn's conventions, which then predict as they do there on float32 input.

        Each is (children_left, children_right, feature, threshold, nodes x classes probabilities). Leaves have
        children of -1, children come after their parent, and only the leaves' probabilities are read.
        """
        left, right, feature, threshold = (np.concatenate([tree[part] for tree in trees]) for part in range(4))
        sizes = [len(tree[0]) for tree in trees]
        firsts = np.cumsum(sizes) - sizes
        split = left >= 0
        reference = np.where(split, np.cumsum(split) - 1, -np.cumsum(~split, dtype=np.int64))
        children = (np.stack([left, right], axis=1) + np.repeat(firsts, sizes)[:, None])[split]
        shares = np.concatenate([np.asarray(tree[4], np.float32)[np.asarray(tree[0]) < 0] for tree in trees])
        leaves, classes = np.nonzero(shares)
        return cls.from_arrays(
            {
                "n_classes": np.array(n_classes),
                "centre": np.zeros(n_features),
                "scale": np.ones(n_features),
                "windows": np.arange(n_features)[:, None],
                "roots": reference[firsts],
                "split_windows": feature[split],
                "weights": np.ones((split.sum(), 1)),
                "thresholds": _rounded_down(threshold[split]),
                "children": reference[children],
                "leaf_bounds": np.searchsorted(leaves, np.arange(len(shares) + 1)),
                "leaf_classes": classes,
                "leaf_shares": shares[leaves, classes],
            }
        )

    @cached_property
    def _counter(self) -> VoteCounter:
        splits = Splits(self.subspaces, self.roots, self.split_subspaces, self.weights, self.thresholds, self.children)
        leaves = Leaves(self.leaf_bounds, self.leaf_classes, self.leaf_shares)
        return VoteCounter(splits, leaves, self.centre, self.scale, self.n_classes)

    def _check_shapes(self) -> None:
        _require(self.subspaces.ndim == 2 and self.subspaces.size > 0, "subspaces is not a table")
        _require(max(self.subspaces.size, 16 * len(self.subspaces)) <= _MAX_SUBSPACE_BANDS, "too many subspaces")
        for name in ("centre", "roots", "leaf_bounds", "leaf_classes"):
            _require(getattr(self, name).ndim == 1 and getattr(self, name).size > 0, f"{name} is not a list")
        splits = self.thresholds.size
        shapes = {
            "scale": self.centre.shape,
            "split_subspaces": (splits,),
            "weights": (splits, self.subspaces.shape[1]),
            "thresholds": (splits,),
            "children": (splits, 2),
            "leaf_shares": self.leaf_classes.shape,
        }
        for name, shape in shapes.items():
            _require(getattr(self, name).shape == shape, f"{name} should have the shape {shape}")
        _require(self.subspaces.shape[1] <= self.n_features, "a subspace is wider than the spectrum")

    def _check_indices(self) -> None:
        splits, leaves = len(self.weights), len(self.leaf_bounds) - 1
        ranges = {
            "subspaces": (0, self.n_features),
            "split_subspaces": (0, len(self.subspaces)),
            "roots": (-leaves, splits),
            "children": (-leaves, splits),
            "leaf_bounds": (0, len(self.leaf_classes) + 1),
            "leaf_classes": (0, self.n_classes),
        }
        for name, (low, high) in ranges.items():
            values = getattr(self, name)
            _require(np.all((values >= low) & (values < high)), f"{name} points outside the trees")
        _require(np.all((self.children < 0) | (self.children > np.arange(splits)[:, None])), "a tree has a loop")
        _require(np.all(np.diff(self.leaf_bounds) > 0), "a leaf is empty")
        _require(np.all((self.leaf_shares >= 0) & (self.leaf_shares <= 1)), "a leaf's probability is invalid")
        if self.weights.dtype == np.int16:
            _require(self.weights.shape[1] <= WIDEST_WHOLE, "a subspace is too wide for whole weights")
            _require(np.all(np.abs(self.weights.astype(np.int64)).sum(axis=1) <= MOST_WEIGHT), "weights are too large")


def _typed(name: str, arrays: Mapping[str, np.ndarray]) -> np.ndarray:
    """The named array as finite float32 or as int32, whichever its field holds. Weights may be int16."""
    _require(name in arrays, f"{name} is missing")
    values = np.asarray(arrays[name])
    if name == "weights" and values.dtype == np.int16:
        return np.ascontiguousarray(values)
    dtype, kinds, limit = (np.float32, "f", np.finfo(np.float32).max) if name in _REAL else (np.int32, "iu", 2**31 - 1)
    _require(values.dtype.kind in kinds, f"{name} has the wrong type")
    _require(values.size == 0 or -limit <= values.min().item() <= values.max().item() <= limit, f"{name} is not finite")
    return np.ascontiguousarray(values, dtype)


def _rounded_down(thresholds: np.ndarray) -> np.ndarray:
    """The float32 thresholds that divide float32 values exactly as the given ones do."""
    nearest = thresholds.astype(np.float32)
    return np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)
