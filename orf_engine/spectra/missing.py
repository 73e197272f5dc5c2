"""Missing values in labelled spectra: which bands to leave out, so that the spectra need not be."""

from __future__ import annotations

import numpy as np


def bands_to_drop(missing: np.ndarray, labels: np.ndarray | None, unwanted: np.ndarray) -> np.ndarray:
    """A mask of the bands to leave out, from a mask of the missing values (spectra x bands).

    A band goes if most spectra lack it, or if any does and it is `unwanted`. Then each class that would lose most of
    its spectra is spared the bands that they lack, the cheapest class first, while half of the bands remain.
    """
    some_data = ~missing.all(axis=1)
    missing = missing[some_data]
    share = missing.sum(axis=0) / max(len(missing), 1)
    dropped = (share > 0.5) | ((share > 0) & unwanted)
    if labels is None:
        return dropped
    fewest = np.sum(~dropped) / 2
    labels = labels[some_data]
    needs = [_lacked(missing[labels == label] & ~dropped) for label in np.unique(labels[missing.any(axis=1)])]
    for lacked in sorted(needs, key=np.sum):
        if np.sum(~(dropped | lacked)) >= fewest:
            dropped = dropped | lacked
    return dropped


def _lacked(missing: np.ndarray) -> np.ndarray:
    """The bands that the more complete half of a class's spectra lack."""
    order = np.argsort(missing.sum(axis=1), kind="stable")
    return np.asarray(missing[order[: (len(order) + 1) // 2]].any(axis=0))
