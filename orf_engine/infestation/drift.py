"""Mats that drift under a cloud are still on the lake, so the totals of nearby dates say how much is hidden.

This is a local level model with occasional jumps, smoothed on a grid of levels (Kitagawa 1987).
"""

from __future__ import annotations

import numpy as np

_LEVELS = 256
#: Fewer dates do not show how steady the totals are.
_FEWEST_DATES = 4
#: The chance of a jump to any level between two dates, as in an outbreak or a clearance.
_JUMP = 0.1
#: The usual steps between dates that are tried, as shares of the largest total. They are weighed by their likelihood.
_STEPS = (0.01, 0.02, 0.04, 0.08, 0.16, 0.32)


def smoothed(totals: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """The expected totals by date, from estimates with these standard errors. One without error stays as it is."""
    if len(totals) < _FEWEST_DATES or not errors.any() or not totals.any():
        return totals
    levels, spacing = np.linspace(0, (totals + 3 * errors).max(), _LEVELS, retstep=True)
    likelihoods = np.exp(-0.5 * np.square((levels - totals[:, None]) / np.maximum(errors, spacing)[:, None]))
    fits = [_forward_backward(likelihoods, levels, step * totals.max()) for step in _STEPS]
    means, evidence = (np.array(column) for column in zip(*fits, strict=True))
    return np.where(errors > spacing, np.average(means, 0, np.exp(evidence - evidence.max())), totals)


def _forward_backward(likelihoods: np.ndarray, levels: np.ndarray, step: float) -> tuple[np.ndarray, float]:
    """The mean level on each date, and the logarithm of the evidence for this size of step."""
    moves = np.exp(-0.5 * np.square((levels[:, None] - levels) / step))
    moves = (1 - _JUMP) * moves / moves.sum(axis=1, keepdims=True) + _JUMP / len(levels)
    chances, prior, evidence = likelihoods.copy(), np.ones(len(levels)), 0.0
    for row in chances:
        row *= prior
        evidence += np.log(row.sum())
        prior = row @ moves / row.sum()
    later = np.ones(len(levels))
    for row, likelihood in zip(chances[::-1], likelihoods[::-1], strict=True):
        row *= later
        later = moves @ (later * likelihood)
        later /= later.sum()
    return chances @ levels / chances.sum(axis=1), evidence
