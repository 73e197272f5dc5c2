import numpy as np
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st

from orf_engine import ObliqueForestClassifier
from orf_engine.geo.grid import Grid
from orf_engine.model.model import Recipe
from orf_engine.model.training import Labelled, set_aside
from orf_engine.spectra.core import Bands, Spectra
from orf_engine.spectra.noise import add_white_noise
from orf_engine.spectra.screening import noisy_rows

CLASSES = np.arange(120) % 3


def smooth(rng, bands=100):
    waves = np.sin(np.outer(1 + CLASSES, np.linspace(0, 2, bands))) * rng.uniform(0.15, 0.25, (len(CLASSES), 1))
    return 0.3 + waves + rng.normal(0, 2e-4, waves.shape)


@given(seed=st.integers(0, 2**32), share=st.sampled_from([0, 0.1, 0.3]), bands=st.sampled_from([60, 2151]))
def test_exactly_the_noisy_spectra_are_found(seed, share, bands):
    rng = np.random.default_rng(seed)
    values, hit = add_white_noise(smooth(rng, bands), share, 1, rng)
    np.testing.assert_array_equal(np.flatnonzero(noisy_rows(values, CLASSES)), hit)


def test_a_dark_class_that_is_all_noise_is_kept():
    rng = np.random.default_rng(0)
    values = smooth(rng)
    values[CLASSES == 0] = 0.01 + rng.normal(size=(40, 100)) * rng.uniform(1e-4, 1e-2, (40, 1))
    assert not noisy_rows(values, CLASSES).any()


def test_few_bands_and_unordered_columns_are_left_alone():
    rng = np.random.default_rng(0)
    assert not noisy_rows(add_white_noise(smooth(rng, 10), 0.3, 1, rng)[0], CLASSES).any()
    assert not noisy_rows(rng.normal(size=(120, 50)) * rng.lognormal(0, 2, (120, 1)), CLASSES).any()


def test_pixels_are_not_judged_by_a_smoother_library():
    rng = np.random.default_rng(0)
    values, places = smooth(rng), np.full((120, 2), np.nan)
    values[:30] += rng.normal(0, 0.01, (30, 100))
    places[:30] = rng.uniform(0, 1000, (30, 2))
    spectra = Spectra(
        values, Bands.numbered(100), CLASSES, coordinates=places, grid=Grid(1000, 1000, Affine.identity(), None)
    )
    assert not set_aside(Labelled.of(spectra), Recipe()).any()


def test_only_the_default_recipe_screens():
    rng = np.random.default_rng(0)
    values, hit = add_white_noise(smooth(rng), 0.2, 1, rng)
    assert ObliqueForestClassifier(2).fit(values, CLASSES).noisy_samples_.sum() == len(hit)
    assert not ObliqueForestClassifier(2, recipe="published").fit(values, CLASSES).noisy_samples_.any()
