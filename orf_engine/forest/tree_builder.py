"""Growing batches of trees on threads: each tree's rows, and the workspaces of the kernel."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from ..runtime.progress import Progress
from ..runtime.threads import thread_map
from . import node_models, splitter
from .bootstrap import Rows, draw_counts, draw_groups
from .grow_tree import Data, NodeSettings, TreeArrays, grow_tree
from .mixture import TreeSpec
from .node_models import NODE_MODELS
from .simd import aligned_empty
from .subspaces import BandStatistics

_PRIOR_ROWS = 5.0  # The whole training set's covariance counts as this many rows at every node.
_PENALTY = 1e-4
_MAX_COMPONENTS = 20
_BATCH_ROWS = 50_000  # A thread takes trees in batches of about this many rows, so that a cancel is answered soon.


class TreeBuilder:
    """Everything that the trees of one forest share. `group_subspaces` is tree groups x subspaces x bands."""

    def __init__(
        self,
        rows: Rows,
        statistics: BandStatistics,
        group_subspaces: np.ndarray,
        n_classes: int,
        node_model: str,
        published: bool,
        threads: int | None,
    ) -> None:
        self.rows, self.group_subspaces = rows, group_subspaces
        self._statistics, self._n_classes, self._threads = statistics, n_classes, threads
        self._model, self._published = NODE_MODELS.index(node_model), published
        self._plans: dict[int, NodeSettings] = {}

    def grow_and_vote(self, specs: Sequence[TreeSpec], progress: Progress) -> tuple[list[TreeArrays], np.ndarray]:
        """The trees, and their out-of-bag votes as (oblique trees, band trees) x rows x classes."""
        size = max(1, _BATCH_ROWS // len(self.rows.labels))
        runs = [list(run) for _, run in groupby(specs, lambda spec: spec.tree_group)]
        batches = [run[first : first + size] for run in runs for first in range(0, len(run), size)]
        trees, votes = [], np.zeros((2, len(self.rows.labels), self._n_classes), np.int32)
        for batch, grown in zip(batches, thread_map(self._grow, batches, self._threads, progress), strict=True):
            for spec, (tree, held) in zip(batch, grown, strict=True):
                trees.append(tree)
                if len(held):
                    votes[int(spec.on_bands), held, tree.held_votes] += 1
        return trees, votes

    def _grow(self, specs: list[TreeSpec]) -> list[tuple[TreeArrays, np.ndarray]]:
        """Trees of one tree group, each with its out-of-bag rows."""
        tree_group, size = specs[0].tree_group, len(self.rows.labels)
        subspaces = self.group_subspaces[tree_group]
        if tree_group not in self._plans:
            self._plans[tree_group] = self._plan(subspaces)
        tilted = self._plans[tree_group]
        # A spectrum's tilt can be an error or a sign of its class, so half of the oblique trees may use it.
        oblique_plans, band_plan = (
            (tilted, tilted._replace(tilts=0 * tilted.tilts)),
            tilted._replace(model=node_models.BANDS),
        )
        values = self._statistics.values(subspaces)
        sample, fit = node_models.workspace(subspaces.shape[1], self._n_classes)
        plain_ridge = self._model == node_models.RIDGE and not self._published
        active = None if plain_ridge else node_models.workspace(subspaces.shape[1], self._n_classes)[0]
        cutter = splitter.workspace(size, int(np.ceil(self.rows.counts).sum()) + size, self._n_classes, self._published)
        stack, tree = np.empty((size + 1, 5), np.intp), _empty_tree(size, values.shape[2])
        grown = []
        for spec in specs:
            data = Data(values, self.rows.labels, *self._draw(spec))
            plan = band_plan if spec.on_bands else oblique_plans[spec.seed % 2]
            splits, leaves, entries = grow_tree(data, plan, spec.seed, sample, fit, active, cutter, stack, tree)
            lengths = (splits, splits, splits, splits, 2 * splits, leaves, entries, entries, len(data.held))
            arrays = TreeArrays(*(array[:length].copy() for array, length in zip(tree, lengths, strict=True)))
            arrays.subspaces[:] += tree_group * len(subspaces)
            grown.append((arrays, data.held))
        return grown

    def _draw(self, spec: TreeSpec) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """How often a tree draws each row, the rows that it draws, and the rows that it votes on."""
        rng = np.random.default_rng(spec.seed)
        counts = draw_counts(self.rows.counts, self._published, rng)
        held = (counts == 0) & self._published
        if spec.on_bands or spec.on_trial:
            drawn = draw_groups(self.rows, rng)
            if counts[drawn].any():
                counts, held = counts * drawn, ~drawn & spec.on_trial
        return counts, counts.nonzero()[0].astype(np.uint32), held.nonzero()[0].astype(np.uint32)

    def _plan(self, subspaces: np.ndarray) -> NodeSettings:
        statistics = self._statistics
        settings = np.array(_settings(self._model, subspaces.shape[1], self._published), np.float64)
        priors = statistics.covariances(subspaces)
        priors *= _PRIOR_ROWS
        zeros = -statistics.centre[subspaces].astype(np.float64) * statistics.scale[subspaces]
        tilts = subspaces * (2 / max(1, len(statistics.centre) - 1)) - 1
        return NodeSettings(self._model, settings, self._published, priors, zeros, tilts)


def _settings(model: int, width: int, published: bool) -> tuple[float, ...]:
    """What a node chooses from: penalties, or numbers of components. Of equally good settings it takes the first."""
    if model == node_models.PLS:
        most = min(_MAX_COMPONENTS, width)
        return tuple(range(most, 0, -1)) if published else (most,)
    if not published:
        return (_PENALTY,)
    if model == node_models.RIDGE:
        return tuple(10.0**power for power in range(-5, 6))
    return tuple(1 / (2 * cost) for cost in (10, 0.1, 0.001)) if model == node_models.SVM else (1e-6,)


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
