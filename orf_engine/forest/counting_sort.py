"""The counting sort, for a node's scores in training and for pixels in prediction."""

from __future__ import annotations

import numpy as np

from ..runtime.compiled import subroutine


@subroutine(forceinline=True)
def counting_sort(keys: np.ndarray, starts: np.ndarray, order: np.ndarray) -> None:
    """Write the stable `order` of the keys. `starts` is workspace, with a place for each value of a key."""
    starts[:] = 0
    for i in range(len(keys)):
        starts[keys[i]] += 1
    before = 0
    for key in range(len(starts)):
        starts[key], before = before, before + starts[key]
    for i in range(len(keys)):
        order[starts[keys[i]]] = i
        starts[keys[i]] += 1
