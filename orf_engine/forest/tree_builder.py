"""Growing batches of trees on threads: the kernel that takes a batch, and its workspaces."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..runtime.compiled import kernel
from ..runtime.progress import Progress
from ..runtime.threads import Spares, thread_count, thread_map
from . import node_models, splitter
from .algebra import LANES
from .bootstrap import Draw, Rows, draw_rows
from .grow_tree import KINDS, Data, NodeSettings, TreeArrays, grow_tree
from .node_models import NODE_MODELS, NodeModel, NodeWorkspace
from .rounding import rounding_step
from .simd import aligned_zeros, padded
from .splitter import Cutter
from .subspaces import BandStatistics, Source, gather

_PRIOR_ROWS = 5.0  # The whole training set's covariance counts as this many rows at every node.
_PENALTY = 1e-4
_MAX_COMPONENTS = 20
_BATCH_VALUES = 400_000  # A thread takes trees in batches of about this many values, so that a cancel is answered soon.
_THREAD_VALUES = 100_000  # Fewer are not worth starting a thread for.


class Grown(NamedTuple):
    """Trees, one after another. Each numbers its splits and leaves from zero."""

    arrays: TreeArrays
    sizes: np.ndarray  # trees x (splits, leaves, leaf entries, votes)
    gains: np.ndarray  # trees x subspaces of its group x bands: the gain in purity that each band has brought
    close: np.ndarray  # by class, as in `Data`, for all the trees

    @classmethod
    def joined(cls, parts: list[Grown]) -> Grown:
        """The trees of all the parts."""
        arrays, sizes, gains, close = zip(*parts, strict=True)
        arrays = TreeArrays(*map(np.concatenate, zip(*arrays, strict=True)))
        return cls(arrays, np.concatenate(sizes), np.concatenate(gains), np.sum(close, axis=0))

    def take(self, trees: np.ndarray) -> Grown:
        """Some of the trees, in this order, without their votes. `close` stays that of all."""
        sizes = self.sizes[trees] * (1, 1, 1, 0)
        shifts = (self.sizes.cumsum(axis=0) - self.sizes)[trees] - (sizes.cumsum(axis=0) - sizes)
        rows = [np.arange(size.sum()) + shift.repeat(size) for shift, size in zip(shifts.T, sizes.T, strict=True)]
        taken = (array.take(rows[kind], axis=0) for array, kind in zip(self.arrays, KINDS, strict=True))
        return Grown(TreeArrays(*taken), sizes, self.gains[trees], self.close)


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
        strays: np.ndarray,
        threads: int | None,
    ) -> None:
        self.rows, self.group_subspaces = rows, group_subspaces
        self._source, self._n_classes, self._threads = statistics.source, n_classes, thread_count(threads)
        model, width = NODE_MODELS.index(node_model), group_subspaces.shape[2]
        zeros = (-statistics.centre.astype(np.float64) * statistics.scale)[group_subspaces]
        tilts = group_subspaces * (2 / max(1, len(statistics.centre) - 1)) - 1
        self.step = 0.0 if published else rounding_step(statistics.source, width)
        settings = np.array(_settings(model, width, published), np.float64)
        priors = statistics.covariances(group_subspaces[: 0 if published else None].reshape(-1, width), _PRIOR_ROWS)
        self._plan = NodeSettings(
            model,
            settings,
            published,
            strays,
            np.float32(self.step),
            priors,
            zeros.reshape(-1, width),
            tilts.reshape(-1, width),
        )
        self._total_count = int(np.ceil(rows.counts).sum()) + len(rows.counts)
        self._workspaces: Spares[_Workspace] = Spares()

    def grow(self, specs: np.ndarray, progress: Progress) -> Grown:
        """The trees of an array of `mixture.SPEC`. Those of one tree group should follow each other."""
        lanes = padded(self.group_subspaces.shape[2], LANES)
        values = len(specs) * lanes * (len(self.rows.labels) + lanes**2 // 4)  # Wide nodes cost however few rows.
        threads = max(1, min(self._threads, values // _THREAD_VALUES))
        count = max(1, min(len(specs), padded(-(-values // _BATCH_VALUES), threads)))
        batches = [specs[len(specs) * k // count : len(specs) * (k + 1) // count] for k in range(count)]
        return Grown.joined(list(thread_map(self._grow, batches, threads, progress)))

    def votes(self, grown: Grown) -> np.ndarray:
        """The trees' out-of-bag votes, as (oblique trees, band trees) x rows x classes."""
        rows = len(self.rows.labels)
        return np.bincount(grown.arrays.votes, minlength=2 * rows * self._n_classes).reshape(2, rows, -1)

    def _workspace(self) -> _Workspace:
        (_, subspaces, width), size = self.group_subspaces.shape, len(self.rows.labels)
        return _Workspace(
            aligned_zeros((subspaces, size, padded(width, LANES)), np.float32),
            np.full(1, -1, np.int64),
            Draw.of(self.rows),
            *node_models.workspace(width, self._n_classes),
            splitter.workspace(size, self._total_count, self._n_classes, self._plan.published),
            np.empty((size + 1, 5), np.intp),
        )

    def _grow(self, specs: np.ndarray) -> Grown:
        (_, subspaces, width), size, plan = self.group_subspaces.shape, len(self.rows.labels), self._plan
        plain_ridge = plan.model == node_models.RIDGE and not plan.published
        active = None if plain_ridge else node_models.workspace(width, self._n_classes)[0]
        sizes, gains = np.empty((len(specs), 4), np.intp), np.zeros((len(specs), subspaces, width))
        arrays = TreeArrays.empty(len(specs) * size, padded(width, LANES))
        grown = Grown(arrays, sizes, gains, np.zeros(self._n_classes, np.int64))
        with self._workspaces.borrowed(self._workspace) as work:
            _grow_batch(specs, self.rows, self._source, self.group_subspaces, plan, work, active, grown)
        totals = sizes.sum(axis=0).tolist()
        kept = (array[: totals[kind]].copy() for array, kind in zip(grown.arrays, KINDS, strict=True))
        return Grown(TreeArrays(*kept), sizes, gains, grown.close)


class _Workspace(NamedTuple):
    table: np.ndarray  # the `Data.subspaces` of one tree group
    tree_group: np.ndarray  # one number: which that is, or -1
    draw: Draw
    sample: NodeWorkspace
    fit: NodeModel
    cutter: Cutter
    stack: np.ndarray


@kernel(_nrt=False, error_model="numpy")
def _grow_batch(
    specs: np.ndarray,
    rows: Rows,
    source: Source,
    group_subspaces: np.ndarray,
    plan: NodeSettings,
    work: _Workspace,
    active: NodeWorkspace | None,
    grown: Grown,
) -> None:
    ends, draw = (0, 0, 0, 0), work.draw
    for number in range(len(specs)):
        spec = specs[number]
        if work.tree_group[0] != spec.tree_group:
            work.tree_group[0] = spec.tree_group
            gather(source, group_subspaces[spec.tree_group], work.table)
        np.random.seed(spec.seed)
        bag, held = draw_rows(rows, plan.published, spec.on_bands or spec.on_trial, spec.on_trial, draw)
        # A spectrum's tilt can be an error or a sign of its class, so half the trees may use it.
        tilted = spec.seed % 2 == 0
        data = Data(
            work.table,
            spec.tree_group * len(work.table),
            rows.labels,
            draw.counts,
            draw.bag[:bag],
            draw.held[:held],
            spec.on_bands,
            tilted,
            grown.gains[number],
            grown.close,
        )
        before = ends
        ends = grow_tree(data, plan, work.sample, work.fit, active, work.cutter, work.stack, grown.arrays, before)
        for kind in range(len(ends)):
            grown.sizes[number, kind] = ends[kind] - before[kind]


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
