"""The forest on samples that come in groups, and its two kinds of tree. All spectra are simulated."""

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from orf_engine import ObliqueForestClassifier
from orf_engine.forest.bootstrap import Draw, distinct_rows, draw_rows, thin_large_groups
from orf_engine.forest.grow import grow_forest
from orf_engine.forest.mixture import Mixture, oblique_lead


def polygons(rng, count, bands=40):
    """Classes that differ broadly. Each polygon has a fine pattern, which its 25 pixels repeat almost exactly."""
    groups = np.repeat(np.arange(count), 25)
    levels = 0.3 + 0.05 * (np.arange(count) % 2) + rng.normal(0, 0.008, count)
    spectra = levels[:, None] + rng.normal(0, 0.004, (count, bands))
    return spectra[groups] + rng.normal(0, 2e-4, (len(groups), bands)), groups % 2, groups


def leaves(rng, count, bands=40):
    """Classes that differ in a fine pattern, under large differences of brightness and offset."""
    classes, shape = np.arange(count) % 2, 0.3 + 0.2 * np.sin(np.linspace(0, 3, bands))
    values = shape * rng.uniform(0.7, 1.3, (count, 1)) + rng.uniform(0, 0.2, (count, 1))
    return values + np.outer(classes, 3e-4 * np.cos(2.5 * np.arange(bands))) + rng.normal(
        0, 2e-4, values.shape
    ), classes


def test_detail_that_belongs_to_polygons_calls_for_band_trees():
    rng = np.random.default_rng(0)
    values, classes, groups = polygons(rng, 6)
    new_values, new_classes, _ = polygons(rng, 200)
    assert grow_forest(values, classes, 2, groups=groups).band_trees > 50
    forest = ObliqueForestClassifier(random_state=0).fit(values, classes, groups=groups.astype(str))
    assert forest.score(new_values, new_classes) > 0.95


def test_detail_that_belongs_to_classes_keeps_the_forest_oblique():
    rng = np.random.default_rng(0)
    values, classes = leaves(rng, 120)
    new_values, new_classes = leaves(rng, 500)
    forest = grow_forest(values, classes, 2, groups=np.arange(120) // 4)
    assert forest.band_trees == 0
    assert np.mean(forest.trees.probabilities(new_values.T).argmax(axis=0) == new_classes) > 0.98


def test_a_brighter_day_changes_little():
    rng = np.random.default_rng(0)
    classes = np.arange(200) % 2
    values = np.array([[0.30, 0.30, 0.30, 0.30], [0.36, 0.42, 0.36, 0.42]])[classes] + rng.normal(0, 0.002, (200, 4))
    forest = ObliqueForestClassifier(random_state=0).fit(values, classes)
    assert forest.score(1.15 * values, classes) == 1


def test_band_trees_split_on_one_band_or_on_a_ratio(monkeypatch):
    monkeypatch.setattr("orf_engine.forest.grow.rounded_if_harmless", lambda trees, *_: trees)
    values, classes, groups = polygons(np.random.default_rng(1), 10)
    classes = (values[:, 0] > values[:, 1]).astype(int)
    trees = grow_forest(values, classes, 2, groups=groups).trees
    weighed = np.count_nonzero(trees.weights, axis=1)
    assert set(weighed) == {1, 2, trees.weights.shape[1]}
    zeros = -(trees.centre * trees.scale)[trees.subspaces[trees.split_subspaces]]
    through_zero = np.isclose((trees.weights * zeros).sum(axis=1), trees.thresholds, atol=1e-4)
    assert through_zero[weighed == 2].mean() > 0.95


@numba.njit
def _seeded_draw(seed, rows, bootstrap, on_trial, draw):
    np.random.seed(seed)
    return draw_rows(rows, bootstrap, on_trial, on_trial, draw)


def drawn_rows(rows, seed, bootstrap=False, on_trial=False):
    draw = Draw.of(rows)
    bag, held = _seeded_draw(seed, rows, bootstrap, on_trial, draw)
    return draw.counts, draw.bag[:bag], draw.held[:held]


@pytest.mark.parametrize("bootstrap", [False, True])
def test_a_row_is_drawn_as_often_as_its_weight_says(bootstrap):
    rows = distinct_rows(np.arange(5)[:, None], np.zeros(5, int), np.ones(5), None)
    rows = rows._replace(counts=np.array([0.25, 1, 2.5, 0.5, 1.75]))
    counts = np.array([drawn_rows(rows, seed, bootstrap)[0] for seed in range(4000)])
    assert counts.mean(axis=0) == pytest.approx(rows.counts, abs=0.06)
    variances = rows.counts * (1 - rows.counts / 6) if bootstrap else rows.counts % 1 * (1 - rows.counts % 1)
    assert counts.var(axis=0) == pytest.approx(variances, abs=0.1)


@given(seed=st.integers(0, 2**32), n_groups=st.integers(1, 30))
def test_groups_are_drawn_whole_and_every_class_is_drawn(seed, n_groups):
    rng = np.random.default_rng(seed)
    classes, groups = rng.choice([1, 2, 5], 80), rng.integers(n_groups, size=80)
    rows = distinct_rows(rng.random((80, 3)), classes, np.ones(80), groups)
    counts, bag, held = drawn_rows(rows, seed, on_trial=True)
    drawn = counts > 0
    assert (bag.tolist(), held.tolist()) == (np.flatnonzero(drawn).tolist(), np.flatnonzero(~drawn).tolist())
    parts = (10 * groups + classes)[rows.indices]
    assert not set(parts[drawn]) & set(parts[~drawn])
    assert set(rows.labels[drawn]) == set(classes)


@pytest.mark.parametrize("pixels", [1, 50])
def test_the_lead_counts_groups_and_not_pixels(pixels):
    groups = np.repeat(np.arange(9), pixels)
    rows = distinct_rows(np.arange(len(groups))[:, None], 0 * groups, np.ones(len(groups)), groups)
    right = np.tile([4, 0], (len(groups), 1))
    assert oblique_lead(right, right[:, ::-1], rows) == pytest.approx(3)
    assert oblique_lead(right, right, rows) == 0


@given(n_trees=st.integers(1, 300), share=st.floats(0, 2 / 3))
def test_the_kinds_alternate_through_the_forest(n_trees, share):
    rng, band_trees, tree_groups = np.random.default_rng(0), int(n_trees * share), min(n_trees, 8)
    mixture = Mixture(n_trees, tree_groups, rng)
    specs = mixture.specs[mixture.forest(band_trees)]
    so_far = np.cumsum(specs["on_bands"])
    assert (len(specs), so_far[-1]) == (n_trees, band_trees)
    assert np.abs(so_far - np.arange(1, n_trees + 1) * band_trees / n_trees).max() < 3


def test_groups_of_the_wrong_length_are_refused():
    with pytest.raises(ValueError, match="groups must hold one value for each of the 4 rows"):
        ObliqueForestClassifier().fit(np.eye(4), [0, 0, 1, 1], groups=[1, 2])


def test_only_an_outsize_group_is_thinned():
    groups = np.repeat(np.arange(4), [5, 10, 10, 1000])
    rows = distinct_rows(np.arange(len(groups))[:, None], 0 * groups, np.ones(len(groups)), groups)
    assert np.bincount(rows.groups, thin_large_groups(rows).counts) == pytest.approx([5, 10, 10, 200])
