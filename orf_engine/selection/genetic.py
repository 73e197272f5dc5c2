"""Two-objective genetic programming of features, after EBM3GP (Zhou et al. 2023). The labels play no part."""

from __future__ import annotations

from dataclasses import dataclass
from random import Random
from typing import TypeAlias

import numpy as np

from ..preparation import formulas
from ..preparation.formulas import Formula
from ..runtime.progress import Progress
from .information import Objectives
from .task import Selection, Task, knee

Individual: TypeAlias = tuple[Formula, ...]
Path: TypeAlias = tuple[int, ...]  # from the root to a node: 1 for each step left, 2 for each step right

_POPULATION = 50
_GENERATIONS = 50
_LONGEST = 30  # features, unless the user gives their number
_DEPTH = 3  # so that a formula stays readable
_BRANCHING = 0.5


def evolve_features(task: Task, progress: Progress) -> Selection:
    """Evolve lists of formulas with NSGA-II, and return the knee of the Pareto front."""
    objectives = Objectives(task.values, np.random.default_rng(task.seed))
    breeder = _Breeder(Random(task.seed), task.n_bands, task.count)  # nosec B311: a search, not a secret
    scored: dict[Individual, tuple[float, float]] = {}
    for _ in progress.steps(range(_GENERATIONS + 1)):
        parents = list(scored)
        for child in [breeder.child(parents) if parents else breeder.founder() for _ in range(_POPULATION)]:
            scored[child] = scored.get(child) or objectives(child)
        candidates = list(scored.items())
        scored = dict(candidates[i] for i in survival_order(_costs(scored))[:_POPULATION])
    front = sorted(
        (individual for individual, rank in zip(scored, pareto_ranks(_costs(scored)), strict=True) if not rank),
        key=scored.__getitem__,
    )
    information, redundancy = np.array([scored[individual] for individual in front]).T
    chosen = front[knee(information, redundancy)]
    points = [
        {
            "features": len(individual),
            "information": scored[individual][0],
            "redundancy": scored[individual][1],
            "chosen": individual is chosen,
        }
        for individual in front
    ]
    return Selection(len(chosen), len(chosen), lambda n: chosen[:n], details={"pareto_front": points})


def pareto_ranks(costs: np.ndarray) -> np.ndarray:
    """The front of each of points x costs: 0 where no other point is as good in every cost and better in one."""
    no_worse = np.asarray((costs[:, None] <= costs).all(axis=2))
    dominates = no_worse & ~no_worse.T
    ranks, left = np.zeros(len(costs), int), np.ones(len(costs), bool)
    while left.any():
        left &= dominates[left].any(axis=0)
        ranks += left
    return ranks


def survival_order(costs: np.ndarray) -> np.ndarray:
    """NSGA-II's order of points x costs: by front, and within a front the least crowded first."""
    ranks, room = pareto_ranks(costs), np.zeros(len(costs))
    for cost in costs.T:
        order = np.lexsort((cost, ranks))
        inner = ranks[order[2:]] == ranks[order[:-2]]
        gaps = (cost[order[2:]] - cost[order[:-2]]) / (np.ptp(cost) or 1)
        room[order] += np.r_[np.inf, np.where(inner, gaps, np.inf), np.inf][: len(order)]
    return np.lexsort((-room, ranks))


def _costs(scored: dict[Individual, tuple[float, float]]) -> np.ndarray:
    return np.array(list(scored.values())) * (-1, 1)


@dataclass(frozen=True)
class _Breeder:
    """Three crossovers and two mutations. An individual never holds a formula twice."""

    random: Random
    n_bands: int
    count: int  # of formulas in every individual; 0 lets it vary

    def founder(self) -> Individual:
        length = self.count or self.random.randint(1, min(_LONGEST, self.n_bands))
        found: dict[Formula, None] = {}
        while len(found) < length:
            found[self._tree(_DEPTH)] = None
        return tuple(found)

    def child(self, parents: list[Individual]) -> Individual:
        """A child of two winners of tournaments among parents, which come best first."""
        mother, father = (parents[min(self.random.choices(range(len(parents)), k=2))] for _ in range(2))
        crossover = self.random.choice((self._swap_subtrees, self._swap_trees, self._cut_lists))
        mutation = self.random.choice((self._regrow_subtree, self._replace_tree))
        child = tuple(dict.fromkeys(mutation(crossover(mother, father))))[: self.count or _LONGEST]
        return child if len(child) >= self.count and max(map(_depth, child)) <= _DEPTH else mother

    def _swap_subtrees(self, mother: Individual, father: Individual) -> Individual:
        donor = self.random.choice(father)
        for step in self._path(donor):
            donor = donor[step]
        return self._grafted(mother, donor)

    def _swap_trees(self, mother: Individual, father: Individual) -> Individual:
        return _with(mother, self.random.randrange(len(mother)), self.random.choice(father))

    def _cut_lists(self, mother: Individual, father: Individual) -> Individual:
        cut = self.random.randint(1, len(mother))
        return mother[:cut] + father[cut if self.count else self.random.randint(0, len(father)) :]

    def _regrow_subtree(self, individual: Individual) -> Individual:
        return self._grafted(individual, self._tree(1))

    def _replace_tree(self, individual: Individual) -> Individual:
        return _with(individual, self.random.randrange(len(individual)), self._tree(_DEPTH))

    def _grafted(self, individual: Individual, subtree: Formula) -> Individual:
        place = self.random.randrange(len(individual))
        return _with(individual, place, _replaced(individual[place], self._path(individual[place]), subtree))

    def _tree(self, depth: int) -> Formula:
        if depth and self.random.random() < _BRANCHING:
            return (self.random.choice(formulas.OPERATORS), self._tree(depth - 1), self._tree(depth - 1))
        return formulas.band(self.random.randrange(self.n_bands))

    def _path(self, tree: Formula) -> Path:
        """To a node drawn uniformly."""
        return self.random.choice(_paths(tree))


def _with(items: tuple, place: int, item: Formula) -> tuple:
    return (*items[:place], item, *items[place + 1 :])


def _replaced(tree: Formula, path: Path, subtree: Formula) -> Formula:
    return _with(tree, path[0], _replaced(tree[path[0]], path[1:], subtree)) if path else subtree


def _paths(tree: Formula) -> list[Path]:
    sides = (1, 2) if formulas.is_operation(tree) else ()
    return [(), *((side, *path) for side in sides for path in _paths(tree[side]))]


def _depth(tree: Formula) -> int:
    return 1 + max(_depth(tree[1]), _depth(tree[2])) if formulas.is_operation(tree) else 0
