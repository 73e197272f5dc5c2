import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import binom
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier

from orf_engine.errors import Cancelled, OrfError
from orf_engine.jobs.selectbands import METHODS
from orf_engine.preparation import formulas
from orf_engine.preparation.formulas import band, bands_in
from orf_engine.runtime.progress import SILENT, Progress
from orf_engine.selection import select
from orf_engine.selection.boruta import binomial_verdict
from orf_engine.selection.elimination import smallest_good_size
from orf_engine.selection.genetic import pareto_ranks, survival_order
from orf_engine.selection.information import Objectives
from orf_engine.selection.nssa import log_solid_angles
from orf_engine.selection.permutation import ranked_bands, try_forest
from orf_engine.selection.task import feature_table
from tools.selection_trials import accuracies, planted, task_of

pytestmark = pytest.mark.slow


def chosen(method, task):
    return bands_in(*select(method, task).features)


@pytest.mark.parametrize(("method", "count"), [("forward", 5), ("importance", 5), ("boruta", 0)])
def test_planted_bands_are_found(method, count):
    task, truth = planted(240, 60, seed=1)
    assert chosen(method, replace(task, count=count)) == truth


def test_elimination_keeps_the_planted_bands_among_few():
    task, truth = planted(240, 60, seed=1)
    selection = select("importance", task)
    assert truth <= bands_in(*selection.features) and selection.count <= 15
    sizes = [step["bands"] for step in selection.details["elimination"]]
    assert (sizes[:3], sizes[-1]) == ([60, 48, 38], 2)


def test_forward_skips_a_clump_and_takes_the_band_that_cancels_a_nuisance():
    rng, labels = np.random.default_rng(0), np.arange(400) % 2
    shade, values = rng.normal(size=(400, 1)), rng.normal(size=(400, 30))
    values[:, :10] = labels[:, None] + shade + 0.1 * rng.normal(size=(400, 1))  # ten copies of one signal
    values[:, 20:21] = shade  # which says nothing by itself
    first, second = sorted(chosen("forward", task_of(values.astype(np.float32), labels, count=2)))
    assert first < 10 and second == 20


def test_forward_copes_with_more_pairs_of_classes_than_it_looks_at():
    rng, labels = np.random.default_rng(0), np.arange(640) % 64
    values = rng.normal(size=(640, 40)).astype(np.float32)
    values[:, :6] += 5 * (labels[:, None] >> np.arange(6) & 1)
    assert chosen("forward", task_of(values, labels, count=6)) == set(range(6))


@pytest.mark.parametrize("name", ["myrtle_rust", "usgs_minerals"])
def test_twenty_bands_do_nearly_as_well_as_all(real_data, name):
    everything, even, forward = map(float, accuracies(name, ("forward",), 10)[1:])
    assert forward >= everything - 3 and forward >= even


def test_the_forest_errs_like_scikit_learns_and_blames_the_right_bands():
    task, truth = planted(600, 30, seed=2)
    trial = try_forest(ranked_bands(task.values), task, 200, 5, np.random.default_rng(0), SILENT)
    theirs = RandomForestClassifier(200, oob_score=True, random_state=0).fit(task.values, task.index)
    assert trial.error == pytest.approx(1 - theirs.oob_score_, abs=0.025)
    assert set(np.argsort(-trial.importance)[:5]) == truth
    assert np.abs(np.delete(trial.importance, list(truth))).max() < 0.005


def test_a_band_that_only_recognises_the_plot_is_unimportant():
    rng, plots = np.random.default_rng(0), np.arange(400) // 10
    values = rng.normal(size=(400, 2)).astype(np.float32)
    values[:, 0] = plots  # neighbouring plots are of different classes
    by_row, by_plot = (task_of(values, plots % 2, groups) for groups in (None, plots))
    assert try_forest(ranked_bands(values), by_row, 100, 2, rng, SILENT).importance[0] > 0.05
    assert try_forest(ranked_bands(values), by_plot, 100, 2, rng, SILENT).importance[0] < 0.01


def test_the_one_standard_error_rule():
    assert smallest_good_size([20, 16, 13, 10], [0.11, 0.10, 0.129, 0.131], rows=100) == 13


def test_boruta_decides_by_the_binomial_test():
    hits, level = np.arange(31), 0.01 / 200
    expected = (binom.sf(hits - 1, 30, 0.5) < level) * 1 - (binom.cdf(hits, 30, 0.5) < level)
    assert_array_equal(binomial_verdict(hits, 30, level), expected)


@pytest.mark.parametrize(
    ("spectra", "angle"),
    [
        (np.eye(2), math.pi / 2),
        (np.eye(3), math.pi / 2),
        (np.eye(4), math.pi**2 / 8),
        ([[1, 0.9, 0.5], [0.8, 1, 0.7], [0.6, 0.5, 1]], 0.041463),
        ([[3, 1], [1, 2]], math.acos(5 / math.sqrt(50))),  # the spectral angle
    ],
)
def test_solid_angles_have_their_known_values(spectra, angle):
    assert math.exp(log_solid_angles(np.array([spectra], float), 2**16)[0]) == pytest.approx(angle, rel=2e-5)


def test_nssa_keeps_the_stretch_where_the_classes_differ():
    x, labels = np.arange(120), np.arange(30) % 3
    values = 0.5 - 0.2 * np.exp(-(((x - 58 - 2 * labels[:, None]) / 2) ** 2))
    found = chosen("nssa", task_of(values.astype(np.float32), labels))
    assert 60 in found and found <= set(range(40, 81))


def test_nssa_needs_as_many_bands_as_classes():
    with pytest.raises(OrfError, match="as many bands as classes"):
        select("nssa", task_of(np.eye(4, 3, dtype=np.float32), np.arange(4)))


@pytest.mark.parametrize("rows", [20, 200])
def test_pca_is_scikit_learns(rows):
    task = replace(planted(rows, 40, seed=0)[0], count=3)
    selection, theirs = select("pca", task), PCA(3, svd_solver="full").fit(task.values.astype(float))
    assert_allclose(
        np.abs(feature_table(selection.features, task.values)), np.abs(theirs.transform(task.values)), atol=1e-4
    )
    assert_allclose(selection.details["variance_shares"], theirs.explained_variance_ratio_, rtol=1e-5)


def test_lda_is_scikit_learns_where_rows_abound():
    task = planted(1200, 10, seed=0)[0]
    ours = feature_table(select("lda", task).features, task.values)
    theirs = LinearDiscriminantAnalysis().fit_transform(task.values, task.index)
    assert_allclose(np.abs(np.corrcoef(ours.T, theirs.T)[:2, 2:]), np.eye(2), atol=0.01)


def test_information_and_redundancy_are_in_bits():
    coins = np.array([[0, 0, 1, 1], [0, 1, 0, 1], [5, 5, 9, 9], [2, 2, 2, 2]], np.float32).T
    objectives = Objectives(np.tile(coins, (50, 1)), np.random.default_rng(0))
    assert objectives([band(0), band(1), band(3)]) == pytest.approx((2, 0))
    assert objectives([band(0), band(1), band(2)]) == pytest.approx((3, 1))


@given(arrays(float, st.tuples(st.integers(1, 12), st.just(2)), elements=st.integers(0, 5)))
def test_a_points_front_is_one_behind_the_worst_that_beats_it(costs):
    ranks = pareto_ranks(costs)
    for cost, rank in zip(costs, ranks, strict=True):
        assert rank == 1 + ranks[(costs <= cost).all(axis=1) & (costs < cost).any(axis=1)].max(initial=-1)
    assert np.all(np.diff(ranks[survival_order(costs)]) >= 0)


def test_evolution_finds_the_independent_signals_among_copies():
    rng = np.random.default_rng(0)
    signals = rng.uniform(1, 2, (500, 4))
    values = np.c_[np.repeat(signals[:, :1], 17, axis=1), signals[:, 1:]].astype(np.float32)
    selection = select("gp", task_of(values, np.arange(500) % 2, count=4))
    assert bands_in(*selection.features) >= {17, 18, 19}
    assert all(formulas.checked(formula, 20) == formula for formula in selection.features)
    front = selection.details["pareto_front"]
    assert not pareto_ranks(np.array([(-subset["information"], subset["redundancy"]) for subset in front])).any()
    assert sum(subset["chosen"] for subset in front) == 1


@pytest.mark.parametrize("method", METHODS)
def test_the_result_depends_on_the_seed_alone(method):
    task = replace(planted(45, 12, seed=0)[0], count=2)
    one, two = (feature_table(select(method, replace(task, threads=n)).features, task.values) for n in (1, 3))
    assert one.shape == (45, 2)
    assert_array_equal(one, two)


@pytest.mark.parametrize("method", [method for method in METHODS if method != "nssa"])
@pytest.mark.parametrize(
    "values",
    [[[0.1], [0.7]], [[0, 1, 0.2], [0, 1, 0.8]] * 3, [[0.0, 0.0]] * 4],
    ids=["two spectra of one band", "constant bands and copies", "nothing but zeros"],
)
def test_degenerate_data_give_finite_features(method, values):
    task = task_of(np.array(values, np.float32), np.arange(len(values)) % 2, count=5)
    table = feature_table(select(method, task).features, task.values)
    assert table.shape[1] >= 1 and np.isfinite(table).all()


@pytest.mark.parametrize("method", METHODS)
def test_every_method_answers_a_cancel(method):
    with pytest.raises(Cancelled):
        _ = select(method, planted(30, 8, seed=0)[0], Progress(cancelled=lambda: True)).features
