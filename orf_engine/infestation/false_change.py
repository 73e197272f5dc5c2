"""How much change two maps would show through their errors alone."""

from __future__ import annotations

import numpy as np

from ..accuracy.matrix import ratio
from .states import UNSEEN


def confusion_rates(matrix: np.ndarray, states: np.ndarray) -> np.ndarray:
    """The chance that each true state (column) is mapped as each state (row), from an error matrix of classes.

    A state that the matrix knows nothing of is taken to be mapped without error.
    """
    member = np.eye(UNSEEN + 1)[states, :UNSEEN]
    grouped = member.T @ matrix @ member
    return np.where(grouped.sum(axis=0) > 0, ratio(grouped, grouped.sum(axis=0)), np.eye(UNSEEN))


def false_transitions(mapped: np.ndarray, first: np.ndarray, last: np.ndarray) -> np.ndarray:
    """The expected transitions between two maps of an unchanged site, whose errors are independent.

    `mapped` is the area of each state on the first map; `first` and `last` are the maps' `confusion_rates`.
    """
    from scipy.optimize import nnls

    true = nnls(first, mapped)[0]
    true *= np.nan_to_num(ratio(mapped.sum(), true.sum()))
    return (first * true) @ last.T
