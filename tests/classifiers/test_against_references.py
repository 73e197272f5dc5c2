"""Our plain arrays must predict as scikit-learn's estimators, or the textbook equations, do."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from orf_engine.classifiers import fit_classifier
from orf_engine.classifiers.dense import affine
from orf_engine.classifiers.neural import train_perceptron
from orf_engine.classifiers.problem import Problem
from orf_engine.errors import OrfError
from orf_engine.options.classifier import ClassifierOptions
from orf_engine.runtime.progress import SILENT


def standardised(values, new):
    scaler = StandardScaler().fit(values.astype(float))
    return scaler.transform(values.astype(float)), scaler.transform(new.astype(float))


@given(st.integers(1, 9), st.integers(0, 20), st.integers(0, 40))
def test_affine_is_a_matrix_product(outputs, depth, pixels):
    rng = np.random.default_rng(0)
    weights, inputs, offsets = rng.random((outputs, depth)), rng.random((depth, pixels)), rng.random(outputs)
    assert np.allclose(affine(weights, inputs, offsets), weights @ inputs + offsets[:, None])


def test_random_forest_is_scikit_learns(blobs, fit, shares):
    (values, index), (new, _) = blobs(), blobs(seed=1)
    ours = fit("rf", values, index, seed=5, settings={"trees": 40})
    theirs = RandomForestClassifier(40, oob_score=True, random_state=5).fit(values, index)
    assert np.allclose(shares(ours, new), theirs.predict_proba(new), atol=1e-6)
    assert ours.oob_error == pytest.approx(1 - theirs.oob_score_)
    assert np.allclose(ours.importance, theirs.feature_importances_)


@pytest.mark.parametrize("kernel", ["rbf", "linear", "polynomial", "sigmoid"])
@pytest.mark.parametrize("n_classes", [2, 6])
def test_the_most_probable_class_is_the_one_that_svc_predicts(kernel, n_classes, blobs, fit, shares):
    (values, index), (new, _) = blobs([25] * n_classes, apart=1.2), blobs([300] * n_classes, apart=1.2, seed=1)
    ours = fit("svm", values, index, settings={"kernel": kernel, "cost": 10, "gamma": 0.05})
    rows, new_rows = standardised(values, new)
    cost = 10 * 0.05 if kernel == "linear" else 10  # Ours multiplies the linear kernel by gamma too.
    theirs = SVC(C=cost, kernel=kernel.replace("nomial", ""), gamma=0.05, coef0=int(kernel == "polynomial"))
    assert np.mean(shares(ours, new).argmax(axis=1) == theirs.fit(rows, index).predict(new_rows)) > 0.998


def test_ls_svm_solves_the_bordered_system(blobs, fit, shares):
    (values, index), (new, _) = blobs(), blobs(seed=1)
    rows, new_rows = standardised(values, new)
    ones = np.ones((len(rows), 1))
    system = np.block([[0, ones.T], [ones, rbf_kernel(rows, gamma=0.1) + np.eye(len(rows)) / 10]])
    solved = np.linalg.solve(system, np.vstack([np.zeros(3), 2 * np.eye(3)[index] - 1]))
    scores = rbf_kernel(new_rows, rows, gamma=0.1) @ solved[1:] + solved[0]
    odds = np.log(shares(fit("ls-svm", values, index, settings={"cost": 10, "gamma": 0.1}), new))
    assert np.corrcoef(np.diff(odds).ravel(), np.diff(scores).ravel())[0, 1] > 1 - 1e-9


@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_network_gives_the_perceptrons_probabilities(n_classes, blobs, shares):
    (values, index), (new, _) = blobs([30] * n_classes), blobs([30] * n_classes, seed=1)
    options = ClassifierOptions(classifier="mlp", layers="9, 5", cycles=15, learning_rate=0.02, momentum=0.5)
    ours = fit_classifier(options, values, index, n_classes, seed=3)
    rows, new_rows = standardised(values, new)
    problem = Problem(rows, index, n_classes, np.arange(len(index)), options, 3, 1)
    theirs, _ = train_perceptron(problem, (9, 5), SILENT)
    assert (theirs.hidden_layer_sizes, theirs.beta_1, theirs.learning_rate_init) == ((9, 5), 0.5, 0.02)
    assert np.allclose(shares(ours, new), theirs.predict_proba(new_rows), atol=1e-4)
    assert ours.details["cycles"] == 15
    with pytest.raises(OrfError, match="smaller"):
        fit_classifier(replace(options, layers="5000, 5000"), values, index, n_classes)


def test_searched_layers_are_reported(blobs, fit):
    details = fit("mlp", *blobs(), settings={"layers": "search", "cycles": 5}).details
    assert details["searched"] == ["layers"]
    assert details["layers"] in ([25], [100], [100, 50], [14, 42])


def test_elm_is_ridge_regression_on_random_neurons(blobs, fit, shares):
    (values, index), (new, _) = blobs(), blobs(seed=1)
    ours = fit("elm", values, index)
    weights, biases = ours.predictor.weights[0], ours.predictor.biases[0]
    hidden, new_hidden = (1 / (1 + np.exp(-rows @ weights.T - biases)) for rows in standardised(values, new))
    scores = Ridge(len(biases) / ours.details["cost"]).fit(hidden, np.eye(3)[index]).predict(new_hidden)
    assert np.array_equal(shares(ours, new).argmax(axis=1), scores.argmax(axis=1))


@pytest.mark.parametrize("name", ["svm", "ls-svm", "elm"])
def test_probabilities_match_the_share_that_is_right(name, blobs, fit, shares):
    (values, index), (new, truth) = blobs([120] * 3, apart=1.3), blobs([500] * 3, apart=1.3, seed=1)
    found = shares(fit(name, values, index), new)
    assert found.max(axis=1).mean() == pytest.approx(np.mean(found.argmax(axis=1) == truth), abs=0.07)


@pytest.mark.filterwarnings("error")
def test_a_solver_that_hits_its_step_limit_is_quiet(blobs, fit, shares):
    values, index = blobs((60, 60), apart=0.1)
    assert np.isfinite(shares(fit("svm", values, index, settings={"kernel": "linear", "cost": 1e8}), values)).all()
