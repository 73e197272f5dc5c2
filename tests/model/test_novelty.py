"""The test for pixels unlike the training data, on simulated spectra."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from orf_engine.jobs import BatchClassify, Train
from orf_engine.model.model import Sample
from orf_engine.model.novelty_fit import allowing_for
from orf_engine.model.storage import load_model
from orf_engine.model.training import coverage_of
from orf_engine.raster import pixel_sample as survey
from orf_engine.readers.csv_writer import write_spectra
from orf_engine.spectra.core import Bands, Spectra

HEALTHY, INFESTED, WATER = range(3)
UNKNOWN_CODE = 3


def fitted(site, index, values=None, units=None):
    values = site.spectra(index) if values is None else values
    sample = Sample(values.astype("float32"), index, np.arange(len(index)) if units is None else units)
    return coverage_of(sample, Bands.at(site.wavelengths), 0)


def unknown(coverage, values):
    return np.mean(coverage.unlikeness(values.T) > 1)


def with_water(site, share):
    return (1 - share) * site.spectra([INFESTED] * 500, seed=2) + share * site.spectra([WATER] * 500, seed=3)


@pytest.fixture(scope="module")
def plants(site, tmp_path_factory):
    """A model of many plants, which knows no water."""
    folder, index = tmp_path_factory.mktemp("plants"), np.arange(1000) % 2
    write_spectra(folder / "plants.csv", Spectra(site.spectra(index), Bands.at(site.wavelengths), site.names[index]))
    Train(spectra=folder / "plants.csv", model=folder / "plants.orf", trees=10, folds=0).run()
    return folder / "plants.orf"


def test_a_plant_that_has_lost_a_quarter_of_its_signal_is_unknown(site, plants):
    coverage = load_model(plants).coverage
    values = site.spectra(np.arange(2000) % 2, seed=1)
    assert unknown(coverage, values) < 0.01
    assert unknown(coverage, 0.75 * values) > 0.8


def test_the_edge_between_two_known_classes_is_not_unknown(site):
    coverage = fitted(site, np.arange(1500) % 3)
    assert unknown(coverage, with_water(site, 0.15)) < 0.05
    assert (coverage.measures(with_water(site, 0.6).T).fading < coverage.limits[:, 4:]).all()


@pytest.mark.parametrize("adapt", [True, False])
def test_a_darker_date_does_not_become_unknown(site, plants, raster, classify, log, adapt):
    truth = site.truth()
    codes = classify(raster(0.8 * site.cube(truth), edit=site.tags()), model=plants, adapt=adapt)
    assert np.mean(codes[truth != WATER] == UNKNOWN_CODE) < 0.01 and (codes[truth == WATER] == UNKNOWN_CODE).all()
    assert log.says("is fainter than the training spectra")


def test_a_darker_date_in_a_batch_is_allowed_for_by_itself(site, plants, raster, classify, read, tmp_path):
    values = site.cube(site.truth() % 2)
    images = [raster(gain * values, f"{n}.tif", site.tags()) for n, gain in enumerate([1] * 7 + [0.8])]
    maps = BatchClassify(rasters=images, model=plants, output=tmp_path / "maps").run().values["maps"]
    assert np.mean(read(maps[-1]) == UNKNOWN_CODE) < 0.01
    assert all(np.array_equal(read(maps[n]), classify(images[n], model=plants)) for n in (0, -1))


def test_a_faint_shore_does_not_widen_the_test(site, plants):
    coverage = load_model(plants).coverage
    values = site.spectra(np.arange(2000) % 2, seed=1)
    values[:300] *= 0.75
    assert allowing_for(coverage, values.T) is coverage


def test_a_class_from_one_polygon_is_given_the_room_of_the_others(site):
    index, rng = np.arange(600) % 3, np.random.default_rng(0)
    units = np.where(index == INFESTED, 0, 1 + np.arange(600) // 30)
    values = site.spectra(index) + rng.normal(0, 0.005, (21, 60))[units]
    distances = fitted(site, index, values, units).limits[:, 3]
    assert distances[INFESTED] >= distances[[HEALTHY, WATER]].min()


@given(st.integers(0, 1000), st.integers(2, 40), st.integers(1, 130), st.sampled_from([0, 1e-6, 1, 1e4]), st.booleans())
def test_any_sample_is_mostly_admitted_by_its_own_test(seed, rows, bands, scale, centred):
    rng = np.random.default_rng(seed)
    values = (scale * rng.normal(0 if centred else 5, 1, (rows, bands))).astype("float32")
    index = np.arange(rows) % 2
    coverage = coverage_of(Sample(values, index, rng.integers(0, rows, rows)), Bands.numbered(bands), 0)
    assert all(np.isfinite(array).all() for array in coverage.arrays().values())
    assert unknown(coverage, values) <= 0.1


def test_a_darker_mat_that_the_first_look_misses_does_not_become_unknown(
    site, plants, raster, classify, read, tmp_path, monkeypatch
):
    monkeypatch.setattr(survey, "_WHOLE_VALUES", 0)
    truth = np.full((160, 100), WATER)
    truth[:8] = HEALTHY  # above the first patch
    lake = raster(0.8 * site.cube(truth), "lake.tif", site.tags())
    codes = classify(lake, model=plants)
    assert np.mean(codes[:8] == UNKNOWN_CODE) < 0.01 and (codes[8:] == UNKNOWN_CODE).all()
    images = [raster(site.cube(site.truth() % 2), "mats.tif", site.tags()), lake]
    maps = BatchClassify(rasters=images, model=plants, output=tmp_path / "maps").run().values["maps"]
    assert np.array_equal(read(maps[1]), codes)
