"""The kernels that fit and cut a node, each against plain NumPy."""

from functools import cache

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from orf_engine.forest import algebra, node_models, splitter
from orf_engine.forest.simd import padded
from orf_engine.forest.subspaces import draw_subspaces

seeds, widths = st.integers(0, 2**32), st.sampled_from([1, 3, 8, 9, 32, 41])


@cache
def compiled(function):
    """Subroutines can only be called from compiled code."""
    return numba.njit(lambda *arguments: function(*arguments))


def padded_rows(values):
    return np.pad(values, ((0, 0), (0, padded(values.shape[1], algebra.LANES) - values.shape[1])))


def node(rng, size):
    """Rows, the labels of all rows in class order, and their counts."""
    labels, counts = np.sort(rng.integers(4, size=2 * size)), rng.integers(1, 4, 2 * size)
    return (array.astype(np.uint32) for array in (np.sort(rng.permutation(2 * size)[:size]), labels, counts))


@given(seed=seeds, width=widths, count=st.integers(0, 20))
def test_sums_of_rows_and_of_their_outer_products(seed, width, count):
    rng = np.random.default_rng(seed)
    rows, weights = padded_rows(rng.normal(size=(20, width))), rng.normal(size=20)
    total, scatter = np.ones(rows.shape[1]), np.eye(rows.shape[1])
    compiled(algebra.add_rows)(total, weights, rows, count)
    compiled(algebra.add_scatter)(scatter, rows, weights, count)
    rows, weights = rows[:count], weights[:count]
    np.testing.assert_allclose(total, 1 + weights @ rows, atol=1e-12)
    np.testing.assert_allclose(np.triu(scatter), np.triu(np.eye(len(total)) + rows.T * weights @ rows), atol=1e-12)


@numba.njit
def _ridge(sample, fit, values, rows, labels, counts):
    _, slots = node_models.summarise(sample, values, rows, labels, counts)
    node_models.choose_sides(sample, fit, slots)
    node_models.pool_sides(sample, fit, slots)
    node_models.fit_ridge(sample, fit, 0.1)
    return slots


@given(seed=seeds, width=widths, size=st.integers(30, 200))
def test_a_ridge_node_is_the_discriminant_of_its_two_sides(seed, width, size):
    rng = np.random.default_rng(seed)
    rows, labels, counts = node(rng, size)
    values = (rng.normal(size=(2 * size, width)) + rng.normal(size=(4, width))[labels]).astype(np.float32)
    sample, fit = node_models.workspace(width, 4)
    slots = _ridge(sample, fit, padded_rows(values), rows, labels, counts)
    high = np.isin(labels[rows], sample.labels[:slots][sample.sides[:slots] > 0])
    values, weights = values[rows].astype(float), counts[rows] / counts[rows].mean()
    centres = np.array([np.average(values[side], 0, weights[side]) for side in (~high, high)])
    residuals = values - centres[high.astype(int)]
    expected = np.linalg.solve(residuals.T * weights @ residuals + 0.1 * np.eye(width), centres[1] - centres[0])
    np.testing.assert_allclose(fit.direction[:width], expected, rtol=1e-6, atol=1e-9)


def plain_gain(above, labels, counts, gini):
    def purity(side):
        sizes = np.bincount(labels[side], counts[side])
        sizes = sizes[sizes > 0]
        return (sizes**2).sum() / sizes.sum() if gini else (sizes * np.log(sizes / sizes.sum())).sum()

    return purity(above) + purity(~above) - purity(above | True)


@given(seed=seeds, size=st.integers(2, 60), gini=st.booleans())
def test_the_best_cut_is_midway_and_has_the_greatest_gain(seed, size, gini):
    rng = np.random.default_rng(seed)
    rows, labels, counts = node(rng, size)
    cutter = splitter.workspace(size, int(counts.sum()), 4, gini)
    cutter.scores[:] = rng.integers(-8, 8, size)
    levels = np.unique(cutter.scores)
    cuts = ((levels[1:] + levels[:-1]) / 2).tolist()
    gains = {cut: plain_gain(cutter.scores > cut, labels[rows], counts[rows], gini) for cut in cuts}
    gain, threshold = compiled(splitter.best_cut)(cutter, rows, labels, counts)
    assert gain == pytest.approx(max(gains.values(), default=-1), abs=1e-9)
    assert gains.get(threshold, -1) == pytest.approx(gain, abs=1e-9)
    for cut in [] if gini else [*cuts, 9.0]:
        assert compiled(splitter.gain_at)(cutter, rows, labels, counts, cut) == pytest.approx(
            gains.get(cut, -1), abs=1e-9
        )


@given(seed=seeds, bands=st.integers(1, 60), width=st.integers(1, 40))
def test_a_subspace_takes_the_bands_that_are_due_first(seed, bands, width):
    periods, width = np.random.default_rng(0).uniform(1, 9, bands), min(width, bands)
    subspaces = draw_subspaces(1 / periods, 7, width, np.random.default_rng(seed))
    rng, turns = np.random.default_rng(seed), np.zeros(bands)
    due = periods * rng.random(bands)
    for subspace in subspaces:
        first = np.argsort(due)[:width]
        assert subspace.tolist() == sorted(first)
        turns[first] += 1
        due[first] = periods[first] * (turns[first] + rng.random(width))
