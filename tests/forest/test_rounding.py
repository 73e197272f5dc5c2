"""Forests in 16-bit numbers, and the spectra that they would not suit. All spectra are simulated."""

import numpy as np
import pytest

from orf_engine.forest import grow
from orf_engine.forest.trees import Trees


def spectra(seed, bands=60, count=600):
    """Three classes that overlap, under large differences of brightness."""
    rng, classes = np.random.default_rng(seed), np.arange(count) % 3
    means = 0.3 + 0.002 * np.random.default_rng(0).normal(size=(3, bands))
    return means[classes] * rng.uniform(0.7, 1.3, (count, 1)) + rng.normal(0, 0.005, (count, bands)), classes


def accuracy(trees, values, classes):
    return np.mean(trees.probabilities(values.T).argmax(axis=0) == classes)


@pytest.mark.parametrize("bands", [4, 60])
@pytest.mark.parametrize("gain", [1, 1.8])
def test_rounding_changes_less_than_a_vote_a_pixel(monkeypatch, gain, bands):
    rounded = Trees.from_arrays(grow.grow_forest(*spectra(1, bands), 3).trees.arrays())
    monkeypatch.setattr(grow, "rounded_if_harmless", lambda trees, *_: trees)
    plain, new = grow.grow_forest(*spectra(1, bands), 3).trees, gain * spectra(2, bands)[0].T
    assert (rounded.weights.dtype, plain.weights.dtype) == (np.int16, np.float32)
    assert np.abs(rounded.probabilities(new) - plain.probabilities(new)).sum(axis=0).mean() / 2 < 0.01


def test_a_wild_spectrum_does_not_round_the_others_away():
    values, classes = spectra(1)
    values[7] = 3000
    trees = grow.grow_forest(values, classes, 3).trees
    assert trees.weights.dtype == np.float32
    assert accuracy(trees, values, classes) > 0.99


def test_two_small_dark_classes_keep_their_detail_beside_bright_ones():
    def with_dark(seed):
        values, classes = spectra(seed)
        values[:20], classes[:20] = 1e-5 * values[:20] * (1 + np.arange(20)[:, None] % 2 * 3), 3 + np.arange(20) % 2
        return values, classes

    values, classes = with_dark(2)
    assert accuracy(grow.grow_forest(*with_dark(1), 5).trees, values[:20], classes[:20]) > 0.9


@pytest.mark.parametrize(
    ("bands", "options"), [(60, {"max_features": 1}), (60, {"recipe": "published"}), (60, {"max_features": 40})]
)
def test_other_forests_are_not_rounded(bands, options):
    assert grow.grow_forest(*spectra(1, bands), 3, n_trees=6, **options).trees.weights.dtype == np.float32
