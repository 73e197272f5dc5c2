"""The arrays of a network and a kernel machine are a file format."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from orf_engine.classifiers import predictor_class

FRAME = {"n_classes": 3, "classes": [0, 2], "centre": [1.0], "scale": [2.0]}
NETWORK = FRAME | {
    "activation": 0,
    "weights_0": np.float32([[1], [-1]]),
    "biases_0": np.float32([0, 0]),
    "weights_1": np.float32([[0, 0], [1, 5]]),
    "biases_1": np.float32([0, -1]),
}
MACHINE = FRAME | {"kernel": 1, "gamma": 0.5, "degree": 3, "vectors": [[-1.0], [1.0]]}
AGAINST_REST = MACHINE | {"coefficients": [[0.0, 0], [0, 2]], "intercepts": [0.0, -1]}
PAIRWISE = MACHINE | {"coefficients": [[0, 0.5], [0.5, 0]], "intercepts": [[0, 0.5], [-0.5, 0]], "bounds": [0, 1, 2]}
SAVED = [("network", NETWORK), ("kernel", AGAINST_REST), ("kernel", PAIRWISE)]


def load(kind, arrays):
    return predictor_class(kind).from_arrays({name: np.asarray(value) for name, value in arrays.items()})


@pytest.mark.parametrize(("kind", "arrays"), SAVED)
def test_known_arrays_give_the_known_answer(kind, arrays):
    odds = np.exp(2 * (2.5 - 1) - 1)
    found = load(kind, arrays).probabilities(np.float32([[2.5]]))
    assert found[:, 0] == pytest.approx([1 / (1 + odds), 0, odds / (1 + odds)], abs=1e-5)


@pytest.mark.parametrize(("kind", "arrays"), SAVED)
def test_every_array_is_needed(kind, arrays):
    for name in arrays:
        with pytest.raises(ValueError, match="inconsistent"):
            load(kind, {key: value for key, value in arrays.items() if key != name})


DAMAGE = st.sampled_from(
    [
        lambda a: a[..., :-1] if a.ndim else a - 4,
        lambda a: a[None],
        lambda a: a.T[::-1] if a.ndim else a + 9,
        lambda a: a * np.nan,
        lambda a: a.astype(str),
        lambda a: a.astype(complex),
        lambda a: a.astype(np.int64) + 2**62,
        lambda a: -a,
        lambda a: a * 0,
        lambda a: np.concatenate([a, a]) if a.ndim else np.array([a, a]),
    ]
)


@given(st.sampled_from(SAVED), st.data())
def test_damaged_arrays_are_refused_or_still_give_probabilities(saved, data):
    kind, arrays = saved
    for name in arrays:
        try:
            predictor = load(kind, arrays | {name: data.draw(DAMAGE)(np.asarray(arrays[name]))})
        except ValueError as error:
            assert "inconsistent" in str(error)
        else:
            found = predictor.probabilities(np.ones((predictor.n_features, 3), np.float32))
            assert np.allclose(found.sum(axis=0), 1)


def test_unknown_kinds_and_wrong_inputs_are_refused():
    with pytest.raises(ValueError, match="unknown kind"):
        predictor_class("pickle")
    with pytest.raises(ValueError, match="expected 1 features"):
        load("network", NETWORK).probabilities(np.ones((2, 5), np.float32))
