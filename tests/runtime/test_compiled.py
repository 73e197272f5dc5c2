"""Kernels that were compiled by an earlier run."""

import subprocess
import sys

import numba
import pytest

from orf_engine.runtime.compiled import CHECKED_NUMBA

SCRIPT = """
import sys
import numpy as np
from orf_engine.forest.grow import grow_forest
values = np.random.default_rng(0).normal(size=(200, 40)).astype(np.float32)
trees = grow_forest(values, np.arange(200) % 3, 3, n_trees=9).trees
print(trees.probabilities(values.T).tobytes().hex(), "numba.np.arraymath" in sys.modules)
"""


@pytest.mark.skipif(numba.version_info.short > CHECKED_NUMBA, reason="this numba loads kernels in its own way")
def test_cached_kernels_give_the_same_forest_without_loading_the_compiler():
    (first, _), (second, with_compiler) = (
        subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, check=True).stdout.split()
        for _ in range(2)
    )
    assert (second, with_compiler) == (first, "False")
