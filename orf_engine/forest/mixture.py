"""How the default recipe mixes its two kinds of tree.

Oblique trees, which weigh many bands a split, see fine spectral detail. Where that detail belongs to a polygon rather
than to its class, they mislead, and band trees, which split on one band or one ratio, do better. A trial of both kinds
on held-out groups decides their shares.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .bootstrap import Rows

_TRIAL_TREES = 12  # of each kind
#: The most that band trees make up, with few and with many groups. Many groups average out what is peculiar to each.
_GROUPS, _MOST_BAND_TREES = (100, 500), (2 / 3, 1 / 4)
#: The band trees' share falls from its most to nothing as the oblique trees' lead grows through these z-scores.
_LEAD_UNPROVEN, _LEAD_PROVEN = 1.5, 3.0


class TreeSpec(NamedTuple):
    """A tree to grow. Specs sort into the order of the forest, in which the kinds alternate evenly."""

    tree_group: int
    position: float
    seed: int
    on_bands: bool = False  # a band tree
    on_trial: bool = False  # it votes on the groups that it does not draw


def trial_specs(n_trees: int, n_tree_groups: int, rng: np.random.Generator) -> tuple[list[TreeSpec], list[TreeSpec]]:
    """The oblique trees and the band trees of the trial. A pair shares its seed, and so the groups that it draws."""
    seeds = rng.integers(2**32, size=min(_TRIAL_TREES, n_trees // 3)).tolist()
    oblique, band = (
        [TreeSpec(_tree_group(i, n_tree_groups, on_bands), 0, seed, on_bands, True) for i, seed in enumerate(seeds)]
        for on_bands in (False, True)
    )
    return oblique, band


def band_share(oblique_votes: np.ndarray, band_votes: np.ndarray, rows: Rows) -> float:
    """The share of band trees that the forest needs, from each kind's held-out votes (rows x classes)."""
    most = np.interp(rows.groups.max() + 1, _GROUPS, _MOST_BAND_TREES)
    return float(np.interp(oblique_lead(oblique_votes, band_votes, rows), (_LEAD_UNPROVEN, _LEAD_PROVEN), (most, 0)))


def oblique_lead(oblique_votes: np.ndarray, band_votes: np.ndarray, rows: Rows) -> float:
    """The z-score of a paired test of those votes, in which a group counts once."""
    judged = oblique_votes.any(axis=1)
    oblique, band = (_margins(votes[judged], rows.labels[judged]) for votes in (oblique_votes, band_votes))
    groups = rows.groups[judged]
    leads = np.bincount(groups, oblique - band) / np.maximum(np.bincount(groups), 1)
    return float(leads.sum() / np.sqrt(np.square(leads).sum())) if leads.any() else 0.0


def forest_specs(
    trial: tuple[list[TreeSpec], list[TreeSpec]],
    oblique_trees: int,
    band_trees: int,
    n_tree_groups: int,
    rng: np.random.Generator,
) -> list[TreeSpec]:
    """All the trees of the forest, in order. Those of the trial are used again, as far as their kind is wanted."""
    specs = []
    for on_bands, count in ((False, oblique_trees), (True, band_trees)):
        for i, seed in enumerate(rng.integers(2**32, size=count).tolist()):
            fresh = TreeSpec(_tree_group(i, n_tree_groups, on_bands), 0, seed, on_bands)
            turns = len(range(i % n_tree_groups, count, n_tree_groups))
            spec = trial[on_bands][i] if i < len(trial[on_bands]) else fresh
            specs.append(spec._replace(position=(i // n_tree_groups + 0.5) / turns))
    return sorted(specs)


def _margins(votes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """From -1 for a row that is clearly voted wrong to 1 for one clearly right. Few votes make close calls a toss."""
    right = np.arange(votes.shape[1]) == labels[:, None]
    return np.clip((votes[right] - np.where(right, 0, votes).max(axis=1)) / np.sqrt(votes.sum(axis=1)), -1, 1)


def _tree_group(number: int, n_tree_groups: int, on_bands: bool) -> int:
    """The kinds are dealt from opposite ends, so that the tree groups come out about equal in size."""
    return (~number if on_bands else number) % n_tree_groups
