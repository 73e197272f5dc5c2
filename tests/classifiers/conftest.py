import numpy as np
import pytest

from orf_engine.classifiers import fit_classifier
from orf_engine.options.classifier import ClassifierOptions

QUICK = {"trees": 15, "cycles": 40, "layers": "12", "learning_rate": 0.01, "neurons": 60}


@pytest.fixture(scope="session")
def blobs():
    """Simulated rows x features of overlapping classes, and their class indices."""

    def make(sizes=(40, 40, 40), n_features=7, apart=2.5, seed=0):
        index = np.repeat(np.arange(len(sizes)), sizes)
        centres = np.random.default_rng(99).normal(size=(len(sizes), n_features))
        centres *= apart / np.linalg.norm(centres, axis=1, keepdims=True)
        values = centres[index] + np.random.default_rng(seed).normal(size=(len(index), n_features))
        return (0.3 + 0.02 * values).astype(np.float32), index

    return make


@pytest.fixture(scope="session")
def fit():
    """`fit_classifier` by name, with small models."""

    def fitted(name, values, index, n_classes=None, *, settings=None, threads=1, **arguments):
        options = ClassifierOptions(classifier=name, **QUICK | (settings or {}))
        return fit_classifier(options, values, index, n_classes or index.max() + 1, threads=threads, **arguments)

    return fitted


@pytest.fixture(scope="session")
def shares():
    """A fit's rows x classes probabilities."""
    return lambda fit, values: fit.predictor.probabilities(np.ascontiguousarray(values.T, np.float32)).T
