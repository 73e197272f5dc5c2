"""The oblique forests, and Breiman's random forest on scikit-learn's trees."""

from __future__ import annotations

import numpy as np

from ..forest.grow import grow_forest
from ..forest.trees import Trees
from ..runtime.progress import Progress
from ..runtime.threads import thread_map
from .problem import Fit, Problem, balanced_classes, equal_class_weights


def fit_oblique_forest(problem: Problem, progress: Progress) -> Fit:
    """The forest whose node model the classifier's name gives."""
    options = problem.options
    forest = grow_forest(
        problem.features,
        problem.index,
        problem.n_classes,
        n_trees=options.trees,
        node_model=options.classifier.removeprefix("orf-"),
        max_features=options.max_features or None,
        recipe=options.recipe,
        groups=problem.groups,
        balance=options.balance,
        copies=problem.copies,
        seed=problem.seed,
        threads=problem.threads,
        progress=progress,
    )
    details = {"trees": options.trees, "recipe": options.recipe, "band_trees": forest.band_trees}
    return Fit(forest.trees, forest.importance, forest.oob_error, details)


def fit_random_forest(problem: Problem, progress: Progress) -> Fit:
    """The trees of scikit-learn's `RandomForestClassifier` with the same seed.

    They are grown one by one, so that each can balance its own sample and a cancel is answered.
    """
    from .axis_tree import AxisTable, AxisTree

    table = AxisTable(problem.features, problem.index, problem.n_classes)
    rows, n_features = problem.features.shape
    tried = min(problem.options.max_features or int(np.sqrt(n_features)), n_features)

    def grow(seed: int) -> tuple[AxisTree, np.ndarray, np.ndarray, np.ndarray]:
        weights = _bootstrap(problem.index, problem.options.balance, seed)
        tree, gains = table.grow(weights, seed, tried)
        unseen = np.flatnonzero(weights == 0)
        return tree, gains, unseen, tree.shares[tree.leaves(problem.features, unseen)]

    seeds = np.random.RandomState(problem.seed).randint(2**31 - 1, size=problem.options.trees).tolist()
    trees, importance, votes = [], np.zeros(n_features), np.zeros((rows, problem.n_classes))
    for tree, gains, unseen, shares in thread_map(grow, seeds, problem.threads, progress):
        trees.append(tree)
        importance += gains
        votes[unseen] += shares
    judged = votes.any(axis=1)
    error = float(np.mean(votes[judged].argmax(axis=1) != problem.index[judged])) if judged.any() else None
    return Fit(
        Trees.from_axis_trees(trees, n_features, problem.n_classes),
        importance / (importance.sum() or 1),
        error,
        {"trees": len(trees), "max_features": tried},
    )


def _bootstrap(index: np.ndarray, balance: str, seed: int) -> np.ndarray:
    """How often one tree draws each row. Class weights act on the draw: in a pure leaf they would change nothing."""
    rng, count = np.random.RandomState(seed), len(index)
    if balance == "none":
        drawn = rng.randint(0, count, count)
    elif balance == "weights":
        drawn = rng.choice(count, count, p=equal_class_weights(index) / count)
    else:
        members, size = balanced_classes(index, balance)
        drawn = np.concatenate([rng.choice(rows, size) for rows in members])
    return np.bincount(drawn, minlength=count).astype(float)
