"""Growing an oblique forest: the recipes, and the work round the kernel. docs/methods/forest.md explains the method."""

from __future__ import annotations

import math
from dataclasses import dataclass
from numbers import Integral
from typing import NamedTuple

import numpy as np

from ..runtime.progress import SILENT, Progress
from ..runtime.threads import thread_map
from . import node_models as nodes
from . import splitter as cuts
from .bootstrap import BALANCES, Rows, distinct_rows, draw_counts
from .node_models import NODE_MODELS
from .predict import subspaces_in_cache
from .simd import DOT_LANES, aligned_empty
from .subspaces import BandStatistics, draw_subspaces
from .tree_builder import Data, Plan, TreeArrays, grow_tree
from .trees import Trees

RECIPES = ("default", "published")

_MAX_WIDTH = 2 * DOT_LANES
_TREE_GROUPS = {"default": 8, "published": 32}  # A tree group is a run of trees that share their subspaces.
_PRIOR_ROWS = 5.0  # The whole training set's covariance counts as this many rows at every node.
_SPREAD_SHARE = 0.2
_PENALTIES = (100.0, 1e-4)
_MAX_COMPONENTS = 20
_BATCH_ROWS = 50_000  # A thread takes trees in batches of about this many rows, so that a cancel is answered soon.


class Forest(NamedTuple):
    """The trees, their out-of-bag error (published recipe only), and each feature's share of the gain in purity."""

    trees: Trees
    oob_error: float | None
    importance: np.ndarray


def grow_forest(
    features: np.ndarray,
    classes: np.ndarray,
    n_classes: int,
    *,
    n_trees: int = 100,
    node_model: str = "ridge",
    max_features: int | None = None,
    recipe: str = "default",
    weights: np.ndarray | None = None,
    balance: str = "none",
    seed: int = 0,
    threads: int | None = None,
    progress: Progress = SILENT,
) -> Forest:
    """Grow a forest on rows x features, whose classes are 0..n_classes-1.

    `max_features` is the number of bands that a split weighs. `balance` re-samples the classes inside each tree,
    "up" to the largest or "down" to the smallest. The result does not depend on `threads`.
    """
    _check_options(n_trees, node_model, max_features, recipe, balance)
    features, classes, weights = _checked_data(features, classes, n_classes, weights)
    published = recipe == "published"
    rng = np.random.default_rng(seed)
    rows = distinct_rows(features, classes, weights, balance)
    statistics = BandStatistics(features, rows.indices, rows.labels)
    bands = features.shape[1]
    width = min(bands, max_features or _usual_width(bands, published))
    chances = np.ones(bands) if published else _chances(statistics.relevance(width, rng))
    shape = min(n_trees, _TREE_GROUPS[recipe]), subspaces_in_cache(width), width
    group_subspaces = draw_subspaces(chances, shape[0] * shape[1], width, rng).reshape(shape)

    builder = TreeBuilder(rows, statistics, group_subspaces, n_classes, node_model, published)
    size = max(1, _BATCH_ROWS // len(rows.labels))
    batches = [
        (tree_group, seeds[first : first + size])
        for tree_group, seeds in enumerate(np.array_split(rng.integers(2**32, size=n_trees), len(group_subspaces)))
        for first in range(0, len(seeds), size)
    ]
    grown_trees, votes = [], np.zeros((len(rows.labels), n_classes if published else 0), np.int32)
    for batch in thread_map(builder.grow, batches, threads, progress):
        for arrays, held in batch:
            grown_trees.append(arrays)
            votes[held, arrays.held_votes] += 1
    joined = TreeArrays(*map(np.concatenate, zip(*grown_trees, strict=True)))
    subspaces = group_subspaces.reshape(-1, width)
    trees = _assemble(grown_trees, joined, subspaces, statistics, n_classes)
    return Forest(trees, _oob_error(votes, rows), _importance(joined, subspaces, statistics.scale > 0))


@dataclass(frozen=True)
class TreeBuilder:
    """Everything that the trees of one forest share."""

    rows: Rows
    statistics: BandStatistics
    group_subspaces: np.ndarray  # group_subspaces x subspaces x bands
    n_classes: int
    node_model: str
    published: bool

    def grow(self, batch: tuple[int, np.ndarray]) -> list[tuple[TreeArrays, np.ndarray]]:
        """A tree for each seed, all from one tree group, each with its out-of-bag rows."""
        tree_group, seeds = batch
        per_group, width = self.group_subspaces[tree_group].shape
        values, plan = (
            self.statistics.values(self.group_subspaces[tree_group]),
            self._plan(self.group_subspaces[tree_group]),
        )
        size = len(self.rows.labels)
        sample, fit = nodes.workspace(width, self.n_classes)
        active, _ = nodes.workspace(width, self.n_classes)
        cutter = cuts.workspace(size, int(np.ceil(self.rows.counts).sum()) + size, self.n_classes, self.published)
        stack, tree = np.empty((size + 1, 5), np.intp), _empty_tree(size, values.shape[2])
        grown = []
        for seed in seeds:
            counts = draw_counts(self.rows.counts, self.published, np.random.default_rng(seed))
            bag, held = (np.flatnonzero(mask).astype(np.uint32) for mask in (counts, (counts == 0) & self.published))
            data = Data(values, self.rows.labels, counts, bag, held)
            splits, leaves, entries = grow_tree(data, plan, seed, sample, fit, active, cutter, stack, tree)
            lengths = (splits, splits, splits, splits, 2 * splits, leaves, entries, entries, len(held))
            arrays = TreeArrays(*(array[:length].copy() for array, length in zip(tree, lengths, strict=True)))
            arrays.subspaces[:] += tree_group * per_group
            grown.append((arrays, held))
        return grown

    def _plan(self, subspaces: np.ndarray) -> Plan:
        width = subspaces.shape[1]
        model = NODE_MODELS.index(self.node_model)
        priors = self.statistics.covariances(subspaces)
        priors *= 0 if self.published else _PRIOR_ROWS
        settings = np.array(_settings(model, width, self.published), np.float64)
        penalised = priors[:, None, :, :width] + settings[:, None, None] * np.eye(width)
        spread_share = 1.0 if self.published else _SPREAD_SHARE
        return Plan(model, settings, not self.published, spread_share, priors, np.linalg.slogdet(penalised)[1])


def _settings(model: int, width: int, published: bool) -> tuple[float, ...]:
    """What a node chooses from: penalties, or numbers of components. Of equally good settings it takes the first."""
    if model == nodes.PLS:
        most = min(_MAX_COMPONENTS, width)
        return tuple(range(most, 0, -1)) if published else (most,)
    if not published:
        return _PENALTIES
    if model == nodes.RIDGE:
        return tuple(10.0**power for power in range(-5, 6))
    return tuple(1 / (2 * cost) for cost in (10, 0.1, 0.001)) if model == nodes.SVM else (1e-6,)


def _usual_width(bands: int, published: bool) -> int:
    if published:
        return max(2, math.isqrt(bands))
    return max(2, min(_MAX_WIDTH, math.ceil(bands / 2), int(2.4 * math.sqrt(bands))))


def _chances(relevance: np.ndarray) -> np.ndarray:
    """Relevant bands are drawn more often, but none is shut out: it may matter in a way that means do not show."""
    roots = np.sqrt(relevance)
    return roots + 0.1 * roots.mean() if roots.any() else np.ones(len(roots))


def _empty_tree(rows: int, padded_width: int) -> TreeArrays:
    return TreeArrays(
        subspaces=np.empty(rows, np.int32),
        weights=aligned_empty((rows, padded_width), np.float32),
        thresholds=np.empty(rows, np.float32),
        gains=np.empty(rows),
        children=np.empty(2 * rows, np.int32),
        leaf_sizes=np.empty(rows, np.int32),
        leaf_classes=np.empty(rows, np.int32),
        leaf_shares=np.empty(rows),
        held_votes=np.empty(rows, np.int32),
    )


def _assemble(
    grown_trees: list[TreeArrays], joined: TreeArrays, subspaces: np.ndarray, statistics: BandStatistics, n_classes: int
) -> Trees:
    """Number the splits and leaves through the whole forest."""
    splits = np.array([len(arrays.gains) for arrays in grown_trees])
    first_split = np.cumsum(splits) - splits
    first_leaf = first_split + np.arange(len(splits))
    offsets = np.where(joined.children >= 0, np.repeat(first_split, 2 * splits), -np.repeat(first_leaf, 2 * splits))
    return Trees.from_arrays(
        {
            "n_classes": np.array(n_classes),
            "centre": statistics.centre,
            "scale": statistics.scale,
            "windows": subspaces,
            "roots": np.where(splits > 0, first_split, ~first_leaf),
            "split_windows": joined.subspaces,
            "weights": joined.weights[:, : subspaces.shape[1]],
            "thresholds": joined.thresholds,
            "children": (joined.children + offsets).reshape(-1, 2),
            "leaf_bounds": np.append(0, np.cumsum(joined.leaf_sizes)),
            "leaf_classes": joined.leaf_classes,
            "leaf_shares": joined.leaf_shares,
        }
    )


def _importance(joined: TreeArrays, subspaces: np.ndarray, varying: np.ndarray) -> np.ndarray:
    """Each split's gain, shared among its bands by their squared weights, which sum to one."""
    by_subspace = [
        np.bincount(joined.subspaces, joined.gains * np.square(column), len(subspaces))
        for column in joined.weights.T[: subspaces.shape[1]]
    ]
    gains = np.bincount(subspaces.T.ravel(), np.concatenate(by_subspace), len(varying)) * varying
    return gains / gains.sum() if gains.any() else np.full(len(gains), 1 / len(gains))


def _oob_error(votes: np.ndarray, rows: Rows) -> float | None:
    voted = votes.any(axis=1)
    if not voted.any():
        return None
    return float(np.mean(votes[voted].argmax(axis=1) != rows.labels[voted]))


def _check_options(n_trees: int, node_model: str, max_features: int | None, recipe: str, balance: str) -> None:
    choices = (("node_model", node_model, NODE_MODELS), ("recipe", recipe, RECIPES), ("balance", balance, BALANCES))
    for name, value, allowed in choices:
        if value not in allowed:
            raise ValueError(f"{name} must be one of {', '.join(allowed)}, not {value!r}.")
    for name, number in (
        ("The number of trees", n_trees),
        ("max_features", 1 if max_features is None else max_features),
    ):
        if not isinstance(number, Integral) or number < 1:
            raise ValueError(f"{name} must be a whole number of at least 1, not {number!r}.")


def _checked_data(
    features: np.ndarray, classes: np.ndarray, n_classes: int, weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The inputs in the kernels' types. The kernels check no bounds, so nothing doubtful may reach them."""
    features, classes = np.ascontiguousarray(features, np.float32).view(), np.asarray(classes)
    features.flags.writeable = False  # One compiled version then serves read-only arrays too.
    weights = np.ones(len(classes)) if weights is None else np.asarray(weights, np.float64)
    if features.ndim != 2 or features.size == 0 or not classes.shape == weights.shape == features.shape[:1]:
        raise ValueError("Training needs a table of rows x features, with one class and one weight for each row.")
    if not np.isfinite([features.min(), features.max()]).all():
        raise ValueError("The features contain NaN or infinity.")
    if classes.min() < 0 or classes.max() >= n_classes:
        raise ValueError(f"Classes must lie between 0 and {n_classes - 1}.")
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise ValueError("NodeWorkspace weights must be finite, not negative and not all zero.")
    return features, classes, weights
