"""The prediction kernels against a plain NumPy walk."""

import os
import platform
import subprocess
import sys
from dataclasses import replace

import llvmlite.binding
import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from orf_engine.forest.grow import grow_forest
from orf_engine.forest.trees import Trees
from orf_engine.forest.z_order import Sorter, sort_pixels


def running_votes(trees, features):
    """Trees x classes x pixels: the votes up to each tree, by the rule in the docstring of `Trees`."""
    standard = (features.T - trees.centre) * trees.scale
    if trees.weights.dtype == np.int16:
        standard = np.rint(standard.clip(-32767, 32767))
    leaves = np.zeros((len(trees.leaf_bounds) - 1, trees.n_classes))
    np.add.at(
        leaves, (np.repeat(np.arange(len(leaves)), np.diff(trees.leaf_bounds)), trees.leaf_classes), trees.leaf_shares
    )
    votes = []
    for root in trees.roots:
        nodes = np.full(len(standard), root)
        while (rows := np.flatnonzero(nodes >= 0)).size:
            splits = nodes[rows]
            values = standard[rows[:, None], trees.subspaces[trees.split_subspaces[splits]]].astype(float)
            above = (values * trees.weights[splits]).sum(axis=1) > trees.thresholds[splits]
            nodes[rows] = trees.children[splits, above.astype(int)]
        votes.append(leaves[~nodes].T)
    return np.cumsum(votes, axis=0)


def walked(trees, features):
    """Classes x pixels shares of all the votes."""
    return running_votes(trees, features)[-1] / len(trees.roots)


def stopped(trees, features):
    """The shares at the first look, after every fourth tree, at which each pixel is settled."""
    votes, total = running_votes(trees, features), len(trees.roots)
    shares = votes[-1] / total
    for counted in reversed(range(4, total, 4)):
        second, first = np.sort(votes[counted - 1], axis=0)[-2:]
        settled = first - second >= total - counted + 0.5
        if trees.stopping_z:
            tie_variance = np.float32(trees.stopping_z**2 * (1 - counted / total)) * np.float32(first + second)
            settled |= (first - second) ** 2 >= tie_variance
        shares[:, settled] = votes[counted - 1][:, settled] / counted
    return shares


def random_trees(rng, bands, width, splits, count, classes=4):
    """Small whole numbers throughout, so that every sum is exact and many fall on their threshold."""
    leaves, subspaces = splits + 1, 11
    later = np.arange(splits)[:, None] + rng.integers(1, 6, (splits, 2))
    sizes = rng.integers(1, 3, leaves)
    shares = np.where(rng.random(leaves) < 0.1, 0.25, 1 / sizes)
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
            "leaf_shares": np.repeat(shares, sizes),
        }
    )


def separate_trees(rng, bands, width, splits, count):
    """The same, but as grown trees are stored: one after another, with no split shared. Some are a single leaf."""
    sizes = rng.integers(splits + 1, size=count)
    arrays = random_trees(rng, bands, width, sizes.sum(), count).arrays()
    children = ~rng.integers(len(arrays["leaf_bounds"]) - 1, size=(sizes.sum(), 2))
    firsts = np.cumsum(sizes) - sizes
    for first, size in zip(firsts, sizes, strict=True):
        free = []
        for split in range(first, first + size):
            if free:
                children.flat[free.pop(rng.integers(len(free)))] = split
            free += [2 * split, 2 * split + 1]
    subspaces = np.sort(arrays["split_windows"])
    roots = np.where(sizes > 0, firsts, -1)
    return Trees.from_arrays(arrays | {"children": children, "roots": roots, "split_windows": subspaces})


def in_16_bits(trees):
    """With the largest weights that are allowed. Values fall on halves, and some beyond the range."""
    weights = trees.weights[:, :32].copy()
    weights[::3, 2:] = 0  # as in a band tree
    factors = np.minimum(2**16 // np.abs(weights).sum(axis=1).clip(1), 10_000)
    distinct = (
        np.random.default_rng(0).random((len(trees.subspaces), trees.n_features)).argsort()[:, : weights.shape[1]]
    )
    distinct.sort()
    changes = {
        "windows": distinct if len(weights) % 2 else trees.subspaces[:, :32],
        "weights": (weights * factors[:, None]).astype(np.int16),
        "thresholds": trees.thresholds * factors * 3000,
        "scale": trees.scale * 3000.25,
    }
    return Trees.from_arrays(trees.arrays() | changes)


def check_against_numpy(trees, features):
    np.testing.assert_array_equal(trees.probabilities(features), walked(trees, features).astype(np.float32))
    short = trees.probabilities(features, winner_only=True)
    np.testing.assert_array_equal(short, stopped(trees, features).astype(np.float32))


@given(
    seed=st.integers(0, 2**32),
    make=st.sampled_from([random_trees, separate_trees]),
    bands=st.sampled_from([1, 3, 8, 9, 16, 17, 32, 80]),
    width=st.sampled_from([1, 2, 7, 15, 16, 17, 32, 33, 70]),
    splits=st.sampled_from([0, 1, 9, 200]),
    count=st.integers(1, 40),
    pixels=st.sampled_from([0, 1, 15, 16, 17, 63, 64, 65, 1024, 1100]),
    order=st.sampled_from("CF"),
    stopping_z=st.sampled_from([0.0, 1.5, 4.0]),
    rounded=st.booleans(),
)
def test_kernels_equal_the_plain_walk(seed, make, bands, width, splits, count, pixels, order, stopping_z, rounded):
    rng = np.random.default_rng(seed)
    trees = replace(make(rng, bands, min(width, bands), splits, count), stopping_z=stopping_z)
    trees = in_16_bits(trees) if rounded else trees
    check_against_numpy(trees, np.asarray(rng.integers(-5, 6, (bands, pixels)), np.float32, order))


#: Bands, bands a split and the most splits a tree, for each way through the kernels.
PATHS = {
    "sweep": (6, 3, 20),
    "sweep as far as it pays": (13, 2, 400),
    "narrow descent": (6, 3, 400),
    "descent on all bands": (13, 7, 400),
    "descent on one band": (40, 1, 400),
    "descent in runs": (200, 32, 100),
    "wide descent": (200, 40, 100),
    "16 bits": (200, 32, 100),
    "16 bits, narrow": (50, 15, 100),
    "16 bits, swept on many bands": (200, 2, 400),
    "16 bits, swept": (13, 7, 400),
    "16 bits, swept in even pairs": (8, 4, 400),
    "16 bits, on all bands": (30, 12, 400),
}


@pytest.mark.parametrize("path", PATHS)
def test_each_kernel_equals_the_plain_walk_over_several_tiles(path):
    rng = np.random.default_rng(3)
    trees = replace(separate_trees(rng, *PATHS[path], 30), stopping_z=1.5)
    trees = in_16_bits(trees) if "16 bits" in path else trees
    check_against_numpy(trees, rng.integers(-5, 6, (trees.n_features, 17_000)).astype(np.float32))


@pytest.fixture(scope="module")
def grown():
    rng = np.random.default_rng(0)
    classes = np.arange(3000) % 5
    values = (rng.normal(size=(3000, 200)) + 0.3 * rng.normal(size=(5, 200))[classes]).astype(np.float32)
    return grow_forest(values[:500], classes[:500], 5, n_trees=40).trees, np.ascontiguousarray(values[500:].T)


def test_grown_forest_equals_the_plain_walk_but_for_rounding(grown):
    trees, features = grown
    assert np.mean(np.abs(trees.probabilities(features) - walked(trees, features)) > 1e-6) < 0.001


@pytest.mark.parametrize("path", PATHS)
def test_each_half_of_a_forest_gives_the_votes_of_its_own_trees(path):
    rng = np.random.default_rng(4)
    trees = replace(separate_trees(rng, *PATHS[path], 101), stopping_z=4.0)
    trees = in_16_bits(trees) if "16 bits" in path else trees
    features = rng.integers(-5, 6, (trees.n_features, 700)).astype(np.float32)
    votes = running_votes(trees, features)
    first, second = (trees.probabilities(features, voters=half) for half in trees.halves)
    np.testing.assert_allclose(first, votes[49] / 50, atol=1e-5)
    np.testing.assert_allclose(second, (votes[-1] - votes[49]) / 51, atol=1e-5)


@pytest.mark.parametrize("count", [42, 43, 101])
@pytest.mark.parametrize("stopping_z", [0.0, 1.5])
def test_undecided_pixels_keep_their_votes_when_they_move_to_other_tiles(count, stopping_z):
    rng = np.random.default_rng(5)
    trees = in_16_bits(replace(separate_trees(rng, 6, 3, 300, count), stopping_z=stopping_z))
    check_against_numpy(trees, rng.integers(-5, 6, (6, 18_000)).astype(np.float32))


@pytest.mark.parametrize("options", [{"n_trees": 99}, {"recipe": "published"}])
def test_a_small_or_published_forest_has_no_halves(options):
    values = np.random.default_rng(0).normal(size=(40, 4))
    assert grow_forest(values, np.arange(40) % 2, 2, **options).trees.halves == ()


@pytest.mark.parametrize("winner_only", [False, True])
def test_a_pixel_does_not_depend_on_its_company(grown, winner_only):
    trees, features = grown
    whole = trees.probabilities(features, winner_only)
    for count in (1, 9, 700):
        some = np.random.default_rng(1).permutation(features.shape[1])[:count]
        np.testing.assert_array_equal(trees.probabilities(features[:, some], winner_only), whole[:, some])


@pytest.mark.parametrize(("bands", "width"), [(6, 2), (6, 3), (13, 2), (13, 7), (30, 2), (30, 1)])
def test_a_pixel_that_rounding_decides_does_not_depend_on_its_company(bands, width):
    rng = np.random.default_rng(0)
    trees = separate_trees(rng, bands, width, 300, 12)
    trees = replace(trees, weights=trees.weights / np.float32(10), thresholds=trees.thresholds / np.float32(10))
    features = rng.integers(-5, 6, (bands, 4000)).astype(np.float32)
    features[:, :5] = 3e38
    alone = [trees.probabilities(features[:, pixel : pixel + 1]) for pixel in range(400)]
    np.testing.assert_array_equal(trees.probabilities(features)[:, :400], np.hstack(alone))


def test_a_very_deep_tree_with_many_classes_equals_the_plain_walk():
    depth = 100
    arrays = random_trees(np.random.default_rng(0), 1, 1, depth, 1, depth + 1).arrays()
    chain = {
        "centre": [0.0],
        "scale": [1.0],
        "roots": [0],
        "weights": np.ones((depth, 1)),
        "thresholds": np.arange(depth) + 0.5,
        "children": np.column_stack([~np.arange(depth), [*range(1, depth), ~depth]]),
        "leaf_bounds": np.arange(depth + 2),
        "leaf_classes": np.arange(depth + 1),
        "leaf_shares": np.ones(depth + 1),
    }
    check_against_numpy(Trees.from_arrays(arrays | chain), np.arange(3000, dtype=np.float32)[None] % 200)


def test_stopping_early_keeps_the_class(grown):
    trees, features = grown
    short, whole = trees.probabilities(features, winner_only=True), trees.probabilities(features)
    assert (short != whole).any(axis=0).mean() > 0.5
    assert np.mean(short.argmax(axis=0) != whole.argmax(axis=0)) < 0.001


def test_only_the_default_recipe_stops_before_it_is_certain(grown):
    values, classes = grown[1].T[:100], np.arange(100) % 5
    published = grow_forest(values, classes, 5, n_trees=8, recipe="published").trees
    assert Trees.from_arrays(published.arrays()).stopping_z == 0
    assert Trees.from_arrays(grown[0].arrays()).stopping_z == 4


@pytest.mark.slow
@pytest.mark.skipif(platform.machine().lower() not in ("x86_64", "amd64"), reason="names x86 processors")
@pytest.mark.parametrize(("processor", "features"), [("generic", ""), ("haswell", "+avx2,+fma")])
def test_other_processors_count_alike(tmp_path, processor, features):
    if features and not llvmlite.binding.get_host_cpu_features().get("avx2"):
        pytest.skip("this processor has no AVX2")
    changes = {"NUMBA_CPU_NAME": processor, "NUMBA_CPU_FEATURES": features, "NUMBA_CACHE_DIR": str(tmp_path)}
    script = (
        "import runpy, sys; tests = runpy.run_path(sys.argv[1]);"
        "[tests['test_each_kernel_equals_the_plain_walk_over_several_tiles'](path) for path in tests['PATHS']]"
    )
    subprocess.run([sys.executable, "-c", script, __file__], env=os.environ | changes, check=True)


@given(
    seed=st.integers(0, 2**32),
    make=st.sampled_from([random_trees, separate_trees]),
    value=st.sampled_from([-(2**31), -40, -1, 0, 3, 40, 2**31 - 1, 2**40]),
)
def test_a_damaged_index_is_refused_or_harmless(seed, make, value):
    rng = np.random.default_rng(seed)
    arrays = {name: np.array(array) for name, array in make(rng, 20, 5, 12, 3).arrays().items()}
    name = rng.choice([name for name, array in arrays.items() if array.dtype.kind == "i" and array.size])
    arrays[name] = arrays[name].astype(np.int64)
    arrays[name].flat[rng.integers(arrays[name].size)] = value
    try:
        trees = Trees.from_arrays(arrays)
    except ValueError as error:
        assert "inconsistent trees" in str(error)
    else:
        assert np.isfinite(trees.probabilities(rng.normal(size=(20, 50)).astype(np.float32))).all()


@pytest.mark.parametrize(("width", "weight"), [(3, 30_000), (33, 1)])
def test_whole_weights_whose_sum_could_overflow_are_refused(width, weight):
    arrays = random_trees(np.random.default_rng(0), 40, width, 5, 2).arrays()
    with pytest.raises(ValueError, match="inconsistent trees"):
        Trees.from_arrays(arrays | {"weights": np.full((5, width), weight, np.int16)})


def test_the_wrong_number_of_bands_is_refused(grown):
    with pytest.raises(ValueError, match="expected 200 features"):
        grown[0].probabilities(grown[1][:-1])


@numba.njit
def _sorted(sorter, count):
    sort_pixels(sorter, count)
    return sorter.order[:count]


@given(
    seed=st.integers(0, 2**32),
    bands=st.integers(1, 20),
    pixels=st.sampled_from([1, 5, 300]),
    size=st.sampled_from([0, 1e-40, 1, 3e38]),
)
def test_the_z_order_holds_every_pixel_once(seed, bands, pixels, size):
    sorter = Sorter.of(bands, pixels)
    sorter.bands[:] = size * np.random.default_rng(seed).uniform(-1, 1, (bands, pixels))
    assert sorted(_sorted(sorter, pixels)) == list(range(pixels))


def test_the_z_order_interleaves_the_bits_of_the_bands():
    sorter = Sorter.of(2, 1024)
    sorter.bands[:] = values = np.random.default_rng(0).normal([[7], [-90]], [[1], [30]], (2, 1024))
    standard = (values - values.mean(axis=1, keepdims=True)) / values.std(axis=1, keepdims=True)
    cells = np.clip((standard / 5 + 0.5) * 16, 0, 15).astype(int)
    bits = [band >> shift & 1 for shift in (3, 2, 1, 0) for band in cells]
    np.testing.assert_array_equal(_sorted(sorter, 1024), np.lexsort(bits[::-1]))
