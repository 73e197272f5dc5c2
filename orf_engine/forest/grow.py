"""Growing an oblique forest: the recipes, and the work round the kernel. docs/methods/forest.md explains the method."""

from __future__ import annotations

import math
from numbers import Integral
from typing import NamedTuple

import numpy as np

from ..runtime.progress import SILENT, Progress
from . import mixture
from .bootstrap import BALANCES, Rows, balanced, distinct_rows, thin_large_groups
from .descent import subspaces_in_cache
from .node_models import NODE_MODELS
from .rounding import rounded_if_harmless
from .simd import DOT_LANES
from .subspaces import BandStatistics, draw_subspaces
from .tree_builder import Grown, TreeBuilder
from .trees import Trees

RECIPES = ("default", "published")

#: The lead, in standard deviations of a tie, at which a vote may stop. At 3.5, rare classes' areas can move by 0.5%.
_STOPPING_Z = 4.0
_STRAY_SHARE = 0.025  # of a class, in one leaf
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
    copies: int = 1,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress = SILENT,
) -> Forest:
    """Grow a forest on rows x features, whose classes are 0..n_classes-1.

    `max_features` is the number of bands that a split weighs. Rows with the same value in `groups`, such as the
    pixels of a polygon, are drawn and held out together. `balance` re-samples the classes inside each tree. If the rows
    are several altered `copies` of each spectrum, the default recipe spends no split on a few strays among them. The
    result does not depend on `threads`.
    """
    _check_options(n_trees, node_model, max_features, recipe, balance)
    features, classes, weights = _checked_data(features, classes, n_classes, weights)
    if groups is not None and np.shape(groups) != classes.shape:
        raise ValueError(f"groups must hold one value for each of the {len(classes)} rows.")
    published = recipe == "published"
    rng = np.random.default_rng(seed)
    rows = distinct_rows(features, classes, weights, groups)
    if balance != "none":
        rows = balanced(rows, balance, published)
    elif not published and np.ptp(weights[weights > 0]) == 0:  # The user's weighting stands.
        rows = thin_large_groups(rows)
    statistics = BandStatistics(features, rows.indices, rows.labels)
    bands = features.shape[1]
    width = min(bands, max_features or _usual_width(bands, published))
    chances = np.ones(bands) if published else _chances(statistics.relevance(width, rng))
    shape = min(n_trees, _TREE_GROUPS[recipe]), subspaces_in_cache(width), width
    group_subspaces = draw_subspaces(chances, shape[0] * shape[1], width, rng).reshape(shape)

    strays = np.zeros((2, 0)) if published or copies == 1 else _strays(rows, copies)
    builder = TreeBuilder(rows, statistics, group_subspaces, n_classes, node_model, published, strays, threads)
    if published:
        specs = mixture.tree_specs(np.arange(n_trees) * shape[0] // n_trees, rng.integers(2**32, size=n_trees))
        grown = builder.grow(specs, progress)
        oob_error = _oob_error(builder.votes(grown)[0], rows)
    else:
        (specs, grown), oob_error = _grow_mixture(builder, n_trees, rng, progress), None
    trees = _assemble(
        grown, group_subspaces.reshape(-1, width), statistics, n_classes, 0.0 if published else _STOPPING_Z
    )
    gains = np.bincount(group_subspaces[specs["tree_group"]].ravel(), grown.gains.ravel(), bands) * (trees.scale > 0)
    importance = gains / gains.sum() if gains.any() else np.full(bands, 1 / bands)
    trees = rounded_if_harmless(trees, builder.step, grown.close, rows.labels)
    return Forest(trees, oob_error, importance, int(specs["on_bands"].sum()))


def _grow_mixture(
    builder: TreeBuilder, n_trees: int, rng: np.random.Generator, progress: Progress
) -> tuple[np.ndarray, Grown]:
    """The default recipe: a trial of both kinds of tree, then the rest. The trial's trees are used again if wanted."""
    trees = mixture.Mixture(n_trees, len(builder.group_subspaces), rng)
    tried = trees.trial()
    trial = builder.grow(trees.specs[tried], progress.part(0, 0.2))
    oblique_votes, band_votes = builder.votes(trial)
    wanted = trees.forest(int(n_trees * mixture.band_share(oblique_votes, band_votes, builder.rows)))
    rest = wanted[~trees.specs["on_trial"][wanted]]
    grown = Grown.joined([trial, builder.grow(trees.specs[rest], progress.part(0.2, 1))])
    numbers = np.zeros(len(trees.specs), np.intp)
    numbers[np.append(tried, rest)] = np.arange(len(grown.sizes))
    return trees.specs[wanted], grown.take(numbers[wanted])


def _strays(rows: Rows, copies: int) -> np.ndarray:
    """`NodeSettings.strays`. A rare class has no rows to spare, and more than one costs band trees their accuracy."""
    return np.minimum([[copies], [1]], _STRAY_SHARE * np.bincount(rows.labels, rows.counts))


def _usual_width(bands: int, published: bool) -> int:
    if published:
        return max(2, math.isqrt(bands))
    return max(2, min(_MAX_WIDTH, math.ceil(bands / 2), int(2.4 * math.sqrt(bands))))


def _chances(relevance: np.ndarray) -> np.ndarray:
    """Relevant bands are drawn more often, but none is shut out: it may matter in a way that means do not show."""
    roots = np.sqrt(relevance)
    return roots + 0.1 * roots.mean() if roots.any() else np.ones(len(roots))


def _assemble(grown: Grown, subspaces: np.ndarray, statistics: BandStatistics, n_classes: int, z: float) -> Trees:
    """Number the splits and leaves through the whole forest."""
    arrays, splits = grown.arrays, grown.sizes[:, 0]
    first_split, first_leaf = (grown.sizes.cumsum(axis=0) - grown.sizes).T[:2].astype(np.int32)
    children = arrays.children.ravel()
    offsets = first_split.repeat(2 * splits) - (children < 0) * (first_split + first_leaf).repeat(2 * splits)
    return Trees(
        n_classes,
        statistics.centre,
        statistics.scale,
        subspaces.astype(np.int32),
        np.where(splits > 0, first_split, ~first_leaf),
        arrays.subspaces,
        np.ascontiguousarray(arrays.weights[:, : subspaces.shape[1]]),
        arrays.thresholds,
        (children + offsets).reshape(-1, 2),
        np.append(0, arrays.leaf_sizes).cumsum(dtype=np.int32),
        arrays.leaf_classes,
        arrays.leaf_shares,
        z,
    )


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
