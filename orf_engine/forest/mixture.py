"""How the default recipe mixes its two kinds of tree.

Oblique trees, which weigh many bands a split, see fine spectral detail. Where that detail belongs to a polygon rather
than to its class, they mislead, and band trees, which split on one band or one ratio, do better. A trial of both kinds
on held-out groups decides their shares.
"""

from __future__ import annotations

import numpy as np

from .bootstrap import Rows

_TRIAL_TREES = 12  # of each kind
#: The most that band trees make up, with few and with many groups. Many groups average out what is peculiar to each.
_GROUPS, _MOST_BAND_TREES = (100, 500), (2 / 3, 1 / 4)
#: The band trees' share falls from its most to nothing as the oblique trees' lead grows through these z-scores.
_LEAD_UNPROVEN, _LEAD_PROVEN = 1.5, 3.0
#: A tree to grow. One `on_bands` is a band tree, and one `on_trial` votes on the groups that it does not draw.
SPEC = np.dtype([("tree_group", np.int64), ("seed", np.int64), ("on_bands", np.bool_), ("on_trial", np.bool_)], True)


def tree_specs(tree_groups: np.ndarray, seeds: np.ndarray, on_bands: np.ndarray | bool = False) -> np.ndarray:
    """An array of `SPEC`."""
    specs = np.zeros(len(seeds), SPEC)
    specs["tree_group"], specs["seed"], specs["on_bands"] = tree_groups, seeds, on_bands
    return specs


class Mixture:
    """The trees that a forest may have: as many of each kind as it has in all, of which it takes the first few.

    The first of each kind are those of the trial. There a pair shares its seed, and so the groups that it draws.
    """

    def __init__(self, n_trees: int, n_tree_groups: int, rng: np.random.Generator) -> None:
        self._n_trees, self._n_tree_groups, tried = n_trees, n_tree_groups, min(_TRIAL_TREES, n_trees // 3)
        seeds = rng.integers(2**32, size=2 * n_trees)
        seeds[n_trees : n_trees + tried] = seeds[:tried]
        on_bands, self._numbers = np.divmod(np.arange(2 * n_trees), n_trees)
        # The kinds are dealt from opposite ends, so that the tree groups come out about equal in size.
        self.specs = tree_specs(np.where(on_bands, ~self._numbers, self._numbers) % n_tree_groups, seeds, on_bands)
        self.specs["on_trial"] = self._numbers < tried

    def trial(self) -> np.ndarray:
        """The places in `specs` of the trial's trees, by tree group."""
        places = np.flatnonzero(self.specs["on_trial"])
        return places[np.argsort(self.specs["tree_group"][places], kind="stable")]

    def forest(self, band_trees: int) -> np.ndarray:
        """The places of the forest's trees, by tree group. Within each, the kinds alternate evenly."""
        counts = np.where(self.specs["on_bands"], band_trees, self._n_trees - band_trees)
        places = np.flatnonzero(self._numbers < counts)
        turn, first = np.divmod(self._numbers[places], self._n_tree_groups)
        turns = -((first - counts[places]) // self._n_tree_groups)
        return places[np.lexsort([(turn + 0.5) / turns, self.specs["tree_group"][places]])]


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


def _margins(votes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """From -1 for a row that is clearly voted wrong to 1 for one clearly right. Few votes make close calls a toss."""
    by_class = np.ascontiguousarray(votes.T)  # NumPy is slow along a short last axis.
    right = by_class * (np.arange(len(by_class))[:, None] == labels)
    return np.clip((right.sum(axis=0) - (by_class - right).max(axis=0)) / np.sqrt(by_class.sum(axis=0)), -1, 1)
