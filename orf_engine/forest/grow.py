"""Growing an oblique forest: the recipes, and the work round the kernel. docs/methods/forest.md explains the method."""

from __future__ import annotations

import math
from dataclasses import replace
from numbers import Integral
from typing import NamedTuple

import numpy as np

from ..runtime.progress import SILENT, Progress
from . import mixture
from .bootstrap import BALANCES, Rows, distinct_rows, thin_large_groups
from .descent import subspaces_in_cache
from .grow_tree import TreeArrays
from .mixture import TreeSpec
from .node_models import NODE_MODELS
from .simd import DOT_LANES
from .subspaces import BandStatistics, draw_subspaces
from .tree_builder import TreeBuilder
from .trees import Trees

RECIPES = ("default", "published")

#: The lead, in standard deviations of a tie, at which a vote may stop. At 3.5, rare classes' areas can move by 0.5%.
_STOPPING_Z = 4.0
_MAX_WIDTH = 2 * DOT_LANES
_TREE_GROUPS = {"default": 8, "published": 32}  # A tree group is a run of trees that share their subspaces.


class Forest(NamedTuple):
    """The trees, their out-of-bag error (published recipe only), and each feature's share of the gain in purity."""

    trees: Trees
    oob_error: float | None
    importance: np.ndarray
    band_trees: int  # how many of the trees split on single bands and ratios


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
    groups: np.ndarray | None = None,
    balance: str = "none",
    seed: int = 0,
    threads: int | None = None,
    progress: Progress = SILENT,
) -> Forest:
    """Grow a forest on rows x features, whose classes are 0..n_classes-1.

    `max_features` is the number of bands that a split weighs. Rows with the same value in `groups`, such as the
    pixels of a polygon, are drawn and held out together. `balance` re-samples the classes inside each tree, "up" to the
    largest or "down" to the smallest. The result does not depend on `threads`.
    """
    _check_options(n_trees, node_model, max_features, recipe, balance)
    features, classes, weights = _checked_data(features, classes, n_classes, weights)
    if groups is not None and np.shape(groups) != classes.shape:
        raise ValueError(f"groups must hold one value for each of the {len(classes)} rows.")
    published = recipe == "published"
    rng = np.random.default_rng(seed)
    rows = distinct_rows(features, classes, weights, groups, balance)
    if not published and balance == "none" and np.ptp(weights[weights > 0]) == 0:  # The user's weighting stands.
        rows = thin_large_groups(rows)
    statistics = BandStatistics(features, rows.indices, rows.labels)
    bands = features.shape[1]
    width = min(bands, max_features or _usual_width(bands, published))
    chances = np.ones(bands) if published else _chances(statistics.relevance(width, rng))
    shape = min(n_trees, _TREE_GROUPS[recipe]), subspaces_in_cache(width), width
    group_subspaces = draw_subspaces(chances, shape[0] * shape[1], width, rng).reshape(shape)

    builder = TreeBuilder(rows, statistics, group_subspaces, n_classes, node_model, published, threads)
    if published:
        seeds = np.array_split(rng.integers(2**32, size=n_trees), shape[0])
        specs = [TreeSpec(tree_group, 0, seed) for tree_group in range(shape[0]) for seed in seeds[tree_group].tolist()]
        grown_trees, votes = builder.grow_and_vote(specs, progress)
        oob_error = _oob_error(votes[0], rows)
    else:
        specs, grown_trees = _grow_mixture(builder, n_trees, rng, progress)
        oob_error = None
    joined = TreeArrays(*map(np.concatenate, zip(*grown_trees, strict=True)))
    subspaces = group_subspaces.reshape(-1, width)
    trees = _assemble(grown_trees, joined, subspaces, statistics, n_classes)
    if not published:
        trees = replace(trees, stopping_z=_STOPPING_Z)
    importance = _importance(joined, subspaces, statistics.scale > 0)
    return Forest(trees, oob_error, importance, sum(spec.on_bands for spec in specs))


def _grow_mixture(
    builder: TreeBuilder, n_trees: int, rng: np.random.Generator, progress: Progress
) -> tuple[list[TreeSpec], list[TreeArrays]]:
    """The default recipe: a trial of both kinds of tree, then the rest of the forest."""
    n_tree_groups = len(builder.group_subspaces)
    trial = mixture.trial_specs(n_trees, n_tree_groups, rng)
    tried = sorted(trial[0] + trial[1])
    trees, votes = builder.grow_and_vote(tried, progress.part(0, 0.2))
    grown = {(spec.seed, spec.on_bands): tree for spec, tree in zip(tried, trees, strict=True)}
    band_trees = int(n_trees * mixture.band_share(votes[0], votes[1], builder.rows))
    specs = mixture.forest_specs(trial, n_trees - band_trees, band_trees, n_tree_groups, rng)
    rest = iter(builder.grow_and_vote([spec for spec in specs if not spec.on_trial], progress.part(0.2, 1))[0])
    return specs, [grown[spec.seed, spec.on_bands] if spec.on_trial else next(rest) for spec in specs]


def _usual_width(bands: int, published: bool) -> int:
    if published:
        return max(2, math.isqrt(bands))
    return max(2, min(_MAX_WIDTH, math.ceil(bands / 2), int(2.4 * math.sqrt(bands))))


def _chances(relevance: np.ndarray) -> np.ndarray:
    """Relevant bands are drawn more often, but none is shut out: it may matter in a way that means do not show."""
    roots = np.sqrt(relevance)
    return roots + 0.1 * roots.mean() if roots.any() else np.ones(len(roots))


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
        raise ValueError("Sample weights must be finite, not negative and not all zero.")
    return features, classes, weights
