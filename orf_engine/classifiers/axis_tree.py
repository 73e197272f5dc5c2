"""Decision trees whose splits each test one feature."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from ..runtime.compiled import kernel


class AxisTree(NamedTuple):
    """A row goes to `left` if its value of `feature` is at most `threshold`. Children come after their parent."""

    left: np.ndarray  # -1 at a leaf
    right: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    shares: np.ndarray  # nodes x classes, summing to 1

    def leaves(self, features: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The leaf in which each of these rows of rows x features ends."""
        return _leaves(self.left, self.right, self.feature, self.threshold, features, rows)


class AxisTable:
    """Training rows, made ready for any number of scikit-learn's trees."""

    def __init__(self, features: np.ndarray, index: np.ndarray, n_classes: int) -> None:
        # scikit-learn takes values within 1e-7 as equal, whatever their units. A power of two rescales them exactly.
        self._exponents = 20 - np.frexp(np.abs(features).max(axis=0))[1]
        self._values = np.asfortranarray(np.ldexp(features, self._exponents))
        self._index, self._present, self._n_classes = index, np.unique(index), n_classes

    def grow(self, weights: np.ndarray, seed: int, max_features: int | None = None) -> tuple[AxisTree, np.ndarray]:
        """A tree grown until its leaves are pure, and each feature's share of its gain in purity."""
        learner = DecisionTreeClassifier(criterion="gini", max_features=max_features, random_state=seed)
        nodes = learner.fit(self._values, self._index, weights, check_input=False).tree_
        shares = np.zeros((nodes.node_count, self._n_classes), np.float32)
        shares[:, self._present] = nodes.value[:, 0] / nodes.value[:, 0].sum(axis=1, keepdims=True)
        feature = np.maximum(nodes.feature, 0)
        threshold = np.ldexp(nodes.threshold, -self._exponents[feature])
        tree = AxisTree(nodes.children_left.copy(), nodes.children_right.copy(), feature, threshold, shares)
        return tree, nodes.compute_feature_importances()


@kernel
def _leaves(
    left: np.ndarray, right: np.ndarray, feature: np.ndarray, threshold: np.ndarray, table: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    leaves = np.empty(len(rows), np.int64)
    for i, row in enumerate(rows):
        node = 0
        while left[node] >= 0:
            node = left[node] if table[row, feature[node]] <= threshold[node] else right[node]
        leaves[i] = node
    return leaves
