"""The prediction kernel against a plain NumPy walk."""

import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from orf_engine.forest.grow import grow_forest
from orf_engine.forest.trees import Trees


def walked(trees, features):
    """Classes x pixels, by the rule in the docstring of `Trees`."""
    standard = (features.T - trees.centre) * trees.scale
    votes = np.zeros((len(standard), trees.n_classes))
    leaves = np.zeros((len(trees.leaf_bounds) - 1, trees.n_classes))
    np.add.at(
        leaves, (np.repeat(np.arange(len(leaves)), np.diff(trees.leaf_bounds)), trees.leaf_classes), trees.leaf_shares
    )
    for root in trees.roots:
        nodes = np.full(len(standard), root)
        while (rows := np.flatnonzero(nodes >= 0)).size:
            splits = nodes[rows]
            values = standard[rows[:, None], trees.subspaces[trees.split_subspaces[splits]]].astype(float)
            above = (values * trees.weights[splits]).sum(axis=1) > trees.thresholds[splits]
            nodes[rows] = trees.children[splits, above.astype(int)]
        votes += leaves[~nodes]
    return votes.T / len(trees.roots)


def random_trees(rng, bands, width, splits, count, classes=4):
    """Small whole numbers throughout, so that every sum is exact and many fall on their threshold."""
    leaves, subspaces = splits + 1, 11
    later = np.arange(splits)[:, None] + rng.integers(1, 6, (splits, 2))
    sizes = rng.integers(1, 3, leaves)
    return Trees.from_arrays(
        {
            "n_classes": np.array(classes),
            "centre": rng.integers(-2, 3, bands).astype(float),
            "scale": rng.integers(1, 3, bands).astype(float),
            "windows": rng.integers(bands, size=(subspaces, width)),
            "roots": rng.integers(-1, splits, count),
            "split_windows": rng.integers(subspaces, size=splits),
            "weights": rng.integers(-3, 4, (splits, width)).astype(float),
            "thresholds": rng.integers(-4, 5, splits).astype(float),
            "children": np.where(later < splits, later, ~rng.integers(leaves, size=(splits, 2))),
            "leaf_bounds": np.append(0, np.cumsum(sizes)),
            "leaf_classes": rng.integers(classes, size=sizes.sum()),
            "leaf_shares": np.repeat(1 / sizes, sizes),
        }
    )


@given(
    seed=st.integers(0, 2**32),
    width=st.sampled_from([1, 2, 15, 16, 17, 32, 33, 70]),
    splits=st.sampled_from([0, 1, 9, 200]),
    count=st.integers(1, 40),
    pixels=st.sampled_from([0, 1, 7, 8, 9, 511, 512, 513, 1100]),
    order=st.sampled_from("CF"),
)
def test_kernel_equals_the_plain_walk(seed, width, splits, count, pixels, order):
    rng = np.random.default_rng(seed)
    trees = random_trees(rng, 80, width, splits, count)
    features = np.asarray(rng.integers(-5, 6, (80, pixels)), np.float32, order)
    expected = walked(trees, features).astype(np.float32)
    np.testing.assert_array_equal(trees.probabilities(features), expected)
    np.testing.assert_array_equal(
        trees.probabilities(features, winner_only=True).argmax(axis=0), expected.argmax(axis=0)
    )


@pytest.fixture(scope="module")
def grown():
    rng = np.random.default_rng(0)
    classes = np.arange(3000) % 5
    values = (rng.normal(size=(3000, 200)) + 0.3 * rng.normal(size=(5, 200))[classes]).astype(np.float32)
    return grow_forest(values[:500], classes[:500], 5, n_trees=40).trees, np.ascontiguousarray(values[500:].T)


def test_grown_forest_equals_the_plain_walk_but_for_rounding(grown):
    trees, features = grown
    assert np.mean(np.abs(trees.probabilities(features) - walked(trees, features)) > 1e-6) < 0.001


def test_a_pixel_does_not_depend_on_its_company(grown):
    trees, features = grown
    some = np.random.default_rng(1).permutation(features.shape[1])[:700]
    np.testing.assert_array_equal(trees.probabilities(features[:, some]), trees.probabilities(features)[:, some])


def test_decided_votes_are_cut_short(grown):
    trees, features = grown
    short = trees.probabilities(features, winner_only=True)
    assert short.sum(axis=0).mean() < 0.95
    np.testing.assert_array_equal(short.argmax(axis=0), trees.probabilities(features).argmax(axis=0))


def test_a_processor_without_wide_vectors_walks_alike(tmp_path):
    rng = np.random.default_rng(2)
    trees, features = random_trees(rng, 40, 32, 60, 10), rng.integers(-5, 6, (40, 600)).astype(np.float32)
    np.savez(tmp_path / "case.npz", features=features, expected=walked(trees, features), **trees.arrays())
    script = (
        "import sys, numpy; from orf_engine.forest.trees import Trees; case = numpy.load(sys.argv[1]);"
        "print(numpy.allclose(Trees.from_arrays(case).probabilities(case['features']), case['expected']))"
    )
    generic = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path / "case.npz"], env=generic, text=True)
    assert printed.strip() == "True"


@given(seed=st.integers(0, 2**32), value=st.sampled_from([-(2**31), -40, -1, 0, 3, 40, 2**31 - 1, 2**40]))
def test_a_damaged_index_is_refused_or_harmless(seed, value):
    rng = np.random.default_rng(seed)
    arrays = {name: np.array(array) for name, array in random_trees(rng, 20, 5, 12, 3).arrays().items()}
    name = rng.choice([name for name, array in arrays.items() if array.dtype.kind == "i"])
    arrays[name] = arrays[name].astype(np.int64)
    arrays[name].flat[rng.integers(arrays[name].size)] = value
    try:
        trees = Trees.from_arrays(arrays)
    except ValueError as error:
        assert "inconsistent trees" in str(error)
    else:
        assert np.isfinite(trees.probabilities(rng.normal(size=(20, 50)).astype(np.float32))).all()


def test_the_wrong_number_of_bands_is_refused(grown):
    with pytest.raises(ValueError, match="expected 200 features"):
        grown[0].probabilities(grown[1][:-1])
