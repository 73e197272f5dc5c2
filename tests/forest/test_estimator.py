import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_classification
from sklearn.utils.estimator_checks import check_estimator

from orf_engine import ObliqueForestClassifier
from orf_engine.forest.grow import RECIPES
from orf_engine.forest.node_models import NODE_MODELS
from orf_engine.forest.trees import Trees


@pytest.fixture(scope="module")
def data():
    values, labels = make_classification(900, 30, n_informative=8, n_classes=4, n_clusters_per_class=1, random_state=0)
    return values[:600], labels[:600], values[600:], labels[600:]


def forest(trees=30, **options):
    return ObliqueForestClassifier(trees, **{"random_state": 0, **options})


def test_passes_scikit_learns_checks():
    check_estimator(forest(10))


@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.parametrize("model", NODE_MODELS)
def test_every_node_model_learns_many_classes_alike_on_any_threads(data, model, recipe):
    one, three = (forest(node_model=model, recipe=recipe, n_jobs=jobs).fit(*data[:2]) for jobs in (1, 3))
    np.testing.assert_array_equal(one.predict_proba(data[2]), three.predict_proba(data[2]))
    assert one.score(*data[2:]) > (0.55 if model == "random" else 0.75)
    assert one.score(*data[:2]) > 0.99
    assert (one.oob_error_ is None) == (recipe == "default")


def test_another_seed_gives_another_forest(data):
    first, second = (forest(random_state=seed).fit(*data[:2]).predict_proba(data[2]) for seed in (0, 1))
    assert not np.array_equal(first, second)


def test_out_of_bag_error_lies_between_training_and_test_error(data):
    fitted = forest(100, recipe="published").fit(*data[:2])
    assert 0.03 < fitted.oob_error_ < 1 - fitted.score(*data[2:])  # The nodes were tuned on those rows.


@pytest.mark.parametrize("recipe", RECIPES)
def test_the_unit_does_not_matter(data, recipe):
    def probabilities(unit):
        return forest(recipe=recipe).fit(data[0] * unit, data[1]).predict_proba(data[2] * unit)

    np.testing.assert_array_equal(probabilities(1), probabilities(2**13))
    assert np.mean(probabilities(1).argmax(axis=1) == probabilities(10_000).argmax(axis=1)) > 0.9


def test_one_split_finds_a_slanting_boundary():
    rng = np.random.default_rng(0)
    labels = np.arange(200) % 2
    values = rng.normal(size=(200, 1)) + np.outer(labels, [0.05, 0]) + rng.normal(0, 0.002, (200, 2))
    assert len(forest(1).fit(values, labels).trees_.thresholds) == 1


def test_classes_with_equal_means_are_told_apart():
    values = np.random.default_rng(0).uniform(-1, 1, (800, 2))
    labels = values.prod(axis=1) > 0
    assert forest().fit(values[:500], labels[:500]).score(values[500:], labels[500:]) > 0.9


def test_weights_decide_between_identical_spectra():
    values, labels = np.ones((4, 3)), ["a", "a", "a", "b"]
    assert forest().fit(values, labels).predict_proba(values[:1]).tolist() == [[0.75, 0.25]]
    assert forest(class_weight={"a": 1, "b": 9}).fit(values, labels).predict(values[:1]) == ["b"]
    assert forest().fit(values, labels, [1, 1, 1, 9]).predict(values[:1]) == ["b"]


def test_importance_finds_the_planted_bands():
    values, labels = np.random.default_rng(0).normal(size=(400, 60)), np.arange(400) % 2
    values[:, [7, 41]] += 2 * labels[:, None]
    importance = forest().fit(values, labels).feature_importances_
    assert set(np.argsort(importance)[-2:]) == {7, 41}
    assert importance.sum() == pytest.approx(1)


@given(
    seed=st.integers(0, 2**32),
    rows=st.integers(1, 60),
    bands=st.integers(1, 70),
    levels=st.sampled_from([1, 2, 1000]),
    size=st.sampled_from([1e-30, 1.0, 1e30]),
    model=st.sampled_from(NODE_MODELS),
    recipe=st.sampled_from(RECIPES),
    width=st.sampled_from([None, 1, 50]),
)
def test_probabilities_sum_to_one_on_any_table(seed, rows, bands, levels, size, model, recipe, width):
    rng = np.random.default_rng(seed)
    values, labels = rng.integers(levels, size=(rows, bands)) * size, rng.integers(3, size=rows)
    fitted = forest(3, node_model=model, recipe=recipe, max_features=width).fit(values, labels)
    probabilities = fitted.predict_proba(values)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    stored = Trees.from_arrays(fitted.trees_.arrays())
    np.testing.assert_array_equal(stored.probabilities(values.T), fitted.trees_.probabilities(values.T))
    np.testing.assert_array_equal(fitted.classes_[probabilities.argmax(axis=1)], fitted.predict(values))


@pytest.mark.parametrize("options", [{"node_model": "lasso"}, {"recipe": "mine"}, {"max_features": 0}])
def test_a_wrong_option_is_named(data, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        forest(**options).fit(*data[:2])
