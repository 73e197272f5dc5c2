"""One decision tree, pruned by cost-complexity and the one-standard-error rule (Breiman et al. 1984)."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ..accuracy.matrix import ErrorMatrix
from ..errors import OrfError
from ..forest.trees import Trees
from ..runtime.progress import Progress
from ..runtime.threads import thread_map
from .axis_tree import AxisTree
from .criteria import SortedTable, grow_tree
from .problem import Fit, Problem

PRUNING_FOLDS = 10


class Grown(NamedTuple):
    """A full tree with its pruning sequence."""

    tree: AxisTree
    mass: np.ndarray  # each node's share of the training weight
    #: For each node, the price of a leaf from which it is no longer split. It never rises down the tree.
    price: np.ndarray

    def ends(self, features: np.ndarray, price: float) -> np.ndarray:
        """The node in which each row ends once the tree is pruned at this price."""
        pruned = self.tree._replace(left=np.where(self.price > price, self.tree.left, -1))
        return pruned.leaves(features, np.arange(len(features)))


class Pruned(NamedTuple):
    """A tree with the price at which to prune it, and the mean F1 of the classes that cross-validation gave there."""

    grown: Grown
    priors: np.ndarray
    price: float
    merit: float


def fit_cart(problem: Problem, progress: Progress) -> Fit:
    """The pruned tree. Of several priors, those with the best mean F1: accuracy would always pick the data's own."""
    candidates = _priors(problem)
    table = SortedTable.of(problem.features)
    trials = [_cross_validate(problem, table, priors, part) for priors, part in progress.steps(candidates)]
    grown, priors, price, _ = max(trials, key=lambda trial: trial.merit)
    tree, mass = _cut(grown, price)
    n_features = problem.features.shape[1]
    details = {
        "criterion": problem.options.criterion,
        "priors": priors.tolist(),
        "leaves": int(np.sum(tree.left < 0)),
        "unpruned_leaves": int(np.sum(grown.tree.left < 0)),
        "searched": ["priors"] if len(candidates) > 1 else [],
        "nodes": _describe(tree, problem),
    }
    predictor = Trees.from_axis_trees([tree], n_features, problem.n_classes)
    return Fit(predictor, _importance(tree, mass, n_features), details=details)


def _priors(problem: Problem) -> list[np.ndarray]:
    """The prior probabilities to try, each with an entry for every class."""
    sizes = np.bincount(problem.index, problem.weights(), problem.n_classes)
    data, equal = sizes / sizes.sum(), (sizes > 0) / len(problem.present)
    given = problem.options.given_priors()
    if isinstance(given, str):
        return {"data": [data], "equal": [equal], "search": [data, (data + equal) / 2, equal]}[given]
    if len(given) != problem.n_classes:
        raise OrfError(
            f"'CART: prior probabilities' has {len(given)} numbers, but there are {problem.n_classes} classes. "
            "Give one for each class, in the order of the legend."
        )
    priors = np.array(given) / max(given) * (sizes > 0)
    return [priors / priors.sum()]


def _with_priors(weights: np.ndarray, index: np.ndarray, priors: np.ndarray) -> np.ndarray:
    """The weights, scaled so that each class's total is its prior."""
    return weights * priors[index] / np.bincount(index, weights)[index]


def _cross_validate(problem: Problem, table: SortedTable, priors: np.ndarray, progress: Progress) -> Pruned:
    folds = problem.folds(PRUNING_FOLDS)
    parts = [np.arange(len(problem)), *(train for train, _ in folds)]
    whole, *others = thread_map(
        lambda rows: _grow(problem, table, rows, priors, progress), parts, problem.threads, progress
    )
    if not folds:
        return Pruned(whole, priors, 0.0, 0.0)
    # Each tree of the sequence is tried at the geometric middle of its range of prices.
    steps = np.unique(np.append(whole.price, 0))
    prices = np.append(np.sqrt(steps[:-1] * steps[1:]), np.inf)
    predicted = np.hstack(
        [
            _predict(fold_tree, problem.features[test], prices)
            for fold_tree, (_, test) in zip(others, folds, strict=True)
        ]
    )
    truth = problem.index[np.concatenate([test for _, test in folds])]
    weights = _with_priors(np.ones(len(truth)), truth, priors)
    chosen = one_standard_error(predicted != truth, weights / weights.sum())
    merit = np.nanmean(ErrorMatrix.of(predicted[chosen], truth, problem.n_classes).f1)
    return Pruned(whole, priors, prices[chosen], float(merit))


def one_standard_error(wrong: np.ndarray, weights: np.ndarray) -> int:
    """The last of candidates x rows mistakes within a standard error of the lowest error. The weights sum to 1."""
    errors = wrong @ weights
    best = errors.argmin()
    standard_error = np.linalg.norm(weights * (wrong[best] - errors[best]))
    return int(np.flatnonzero(errors <= errors[best] + standard_error + 1e-12)[-1])


def _predict(grown: Grown, features: np.ndarray, prices: np.ndarray) -> np.ndarray:
    """Prices x rows class indices."""
    verdicts = grown.tree.shares.argmax(axis=1)
    return np.array([verdicts[grown.ends(features, price)] for price in prices])


def _grow(problem: Problem, table: SortedTable, rows: np.ndarray, priors: np.ndarray, progress: Progress) -> Grown:
    weights, part = np.zeros(len(problem)), problem.take(rows)
    weights[rows] = _with_priors(part.weights(), part.index, priors)
    tree = grow_tree(table, problem.index, problem.n_classes, weights, problem.options.criterion, progress)
    totals = _totals(tree, problem, weights)
    return Grown(tree, totals.sum(axis=1), weakest_links(tree, totals.sum(axis=1) - totals.max(axis=1)))


def _totals(tree: AxisTree, problem: Problem, weights: np.ndarray) -> np.ndarray:
    """Nodes x classes: the weight of the rows that pass through each node."""
    totals = np.zeros(tree.shares.shape)
    np.add.at(totals, (tree.leaves(problem.features, np.arange(len(problem))), problem.index), weights)
    for node in np.flatnonzero(tree.left >= 0)[::-1]:
        totals[node] = totals[tree.left[node]] + totals[tree.right[node]]
    return totals


def weakest_links(tree: AxisTree, errors: np.ndarray) -> np.ndarray:
    """For each node, the least price of a leaf at which pruning removes its split. `errors` are the nodes' as leaves.

    scikit-learn prunes by impurity; CART prunes by the error of classification, as here.
    """
    price, splits = np.zeros(len(errors)), np.flatnonzero(tree.left >= 0)
    # For each branch, its prunings in rising order of price: (price, error added, leaves removed).
    prunings: dict[int, list[tuple[float, float, int]]] = {}
    for node in splits[::-1]:
        children = tree.left[node], tree.right[node]
        below = sorted(prunings.pop(children[0], []) + prunings.pop(children[1], []))
        added, removed = errors[node] - errors[children[0]] - errors[children[1]], 1
        while below and below[-1][0] >= added / removed:  # That pruning would come later, so this one includes it.
            _, error, leaves = below.pop()
            added, removed = added + error, removed + leaves
        price[node] = max(round(added / removed, 13), 0)
        prunings[node] = [*below, (price[node], added, removed)]
    for node in splits:
        for child in (tree.left[node], tree.right[node]):
            price[child] = min(price[child], price[node])
    return price


def _cut(grown: Grown, price: float) -> tuple[AxisTree, np.ndarray]:
    """The tree pruned at this price, and the mass of its nodes."""
    tree, split = grown.tree, grown.price > price
    kept = np.sort(np.concatenate([[0], tree.left[split], tree.right[split]]))
    left, right = (np.where(split, np.searchsorted(kept, side), -1) for side in (tree.left, tree.right))
    return AxisTree(*(part[kept] for part in tree._replace(left=left, right=right))), grown.mass[kept]


def _importance(tree: AxisTree, mass: np.ndarray, n_features: int) -> np.ndarray:
    """Each feature's share of the fall in Gini impurity."""
    impurity, split = mass * (1 - np.square(tree.shares).sum(axis=1)), tree.left >= 0
    falls = np.maximum(impurity[split] - impurity[tree.left[split]] - impurity[tree.right[split]], 0)
    return np.bincount(tree.feature[split], falls, n_features) / (falls.sum() or 1)


def _describe(tree: AxisTree, problem: Problem) -> list[dict[str, Any]]:
    """The nodes as JSON values, for the rules and the drawing."""
    counts = _totals(tree, problem, np.ones(len(problem)))
    nodes = []
    for (left, right, feature, threshold, shares), class_counts in zip(zip(*tree, strict=True), counts, strict=True):
        verdict = int(shares.argmax())
        node: dict[str, Any] = {
            "class": verdict,
            "spectra": int(class_counts.sum()),
            "right": int(class_counts[verdict]),
        }
        if left >= 0:
            node |= {"feature": int(feature), "threshold": float(threshold), "children": [int(left), int(right)]}
        nodes.append(node)
    return nodes
