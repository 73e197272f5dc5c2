"""Selected features on other bands and units, and everything that is stored in a file."""

import json
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from orf_engine.errors import OrfError
from orf_engine.preparation import formulas
from orf_engine.preparation.components import principal_components
from orf_engine.preparation.feature_set import FeatureSet, Units, digest_of
from orf_engine.preparation.formulas import band
from orf_engine.preparation.pipeline import Preparation, Steps, fit_preparation
from orf_engine.preparation.steps import load_feature_set, save_feature_set
from orf_engine.spectra.core import Bands

REFLECTANCE = Units(1.0, True)
CHOSEN = (band(15), band(31), band(120))  # 550, 710 and 1600 nm
BUILT = (("+", ("*", band(15), band(31)), band(120)), ("/", band(40), band(27)))

json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["band", "+", "linear", "", 10**400]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["kind", "names"]), inner),
    max_leaves=5,
)


@pytest.fixture(scope="module")
def saved(leaves, tmp_path_factory):
    """Writes a features file made on the simulated leaves."""

    def save(found, bands=None, **steps):
        kind = "formulas" if isinstance(found[0], tuple) else "projection"
        features = FeatureSet("test", bands or leaves().bands, REFLECTANCE, digest=digest_of(leaves().values))
        path = tmp_path_factory.mktemp("features") / "chosen.features"
        save_feature_set(path, Steps(**steps, features=replace(features, **{kind: found})))
        return path

    return save


@pytest.mark.parametrize(
    ("steps", "read"),
    [({}, 3), ({"smoothing": 50}, 15), ({"derivative": 1}, 9), ({"brightness": True}, 211), ({"continuum": True}, 211)],
)
def test_chosen_bands_read_only_what_their_preparation_needs(leaves, fitted, prepared, saved, steps, read):
    preparation = fitted(leaves(), features=saved(CHOSEN, **steps))
    assert len(preparation.columns) == read
    assert preparation.features.wavelengths.tolist() == [550, 710, 1600]
    assert_array_equal(preparation.table(leaves().values), prepared(leaves(), **steps)[:, [15, 31, 120]])


def test_the_continuum_of_a_chosen_band_reads_only_its_run(leaves, fitted, saved):
    preparation = fitted(leaves(), features=saved(CHOSEN[:2], continuum=True), drop_water=True)
    assert leaves().wavelengths[preparation.columns].tolist() == list(range(400, 1350, 10))


def test_indices_join_chosen_bands(leaves, fitted, saved):
    preparation = fitted(leaves(), features=saved(CHOSEN), indices="NDVI")
    assert preparation.features.names == ("550 nm", "710 nm", "1600 nm", "NDVI")
    assert len(preparation.columns) == 5


def test_chosen_bands_are_found_by_wavelength_on_another_sensor(leaves, fitted, saved):
    other = leaves(np.arange(2003.0, 400, -7))
    assert fitted(other, features=saved(CHOSEN)).features.wavelengths.tolist() == [1597, 708, 547]


@pytest.mark.parametrize("scale", [1, 100, 10_000])
def test_formulas_mean_the_same_in_any_unit_and_column_order(leaves, prepared, saved, scale):
    r = leaves().values.T
    spectra = leaves(scale=scale).take_bands(np.arange(211)[::-1])
    assert_allclose(prepared(spectra, features=saved(BUILT)).T, [r[15] * r[31] + r[120], r[40] / r[27]], rtol=1e-5)


def test_a_projection_is_interpolated_to_another_sensor(leaves, prepared, saved):
    projection = principal_components(leaves().values, 2)
    expected = (leaves().values - projection.centre) @ projection.weights.T
    assert_allclose(prepared(leaves(), features=saved(projection)), expected, atol=1e-5)
    other = leaves(np.arange(397.0, 2510, 7), scale=10_000)
    assert_allclose(prepared(other, features=saved(projection)), expected, atol=1e-3)


def test_bands_without_wavelengths_are_found_by_name(leaves, prepared, saved):
    spectra = replace(leaves(), bands=Bands.numbered(211))
    path = saved(CHOSEN, spectra.bands)
    assert_allclose(prepared(spectra.take_bands(np.arange(10, 200)), features=path), spectra.values[:, [15, 31, 120]])


def test_features_that_do_not_fit_the_data_are_refused(leaves, fitted, saved):
    with pytest.raises(OrfError, match=r"missing or dropped here: 1600 nm.*400 to 2500 nm.*400 to 990 nm"):
        fitted(leaves(np.arange(400, 1000, 10)), features=saved(CHOSEN))
    with pytest.raises(OrfError, match="missing or dropped here: 710 nm"):
        fitted(leaves(), features=saved(CHOSEN), drop_ranges="705-715")
    with pytest.raises(OrfError, match="211 bands without wavelengths"):
        fitted(replace(leaves(), bands=Bands.numbered(211)), features=saved(CHOSEN))
    with pytest.raises(OrfError, match="made for reflectance"):
        fitted(leaves(scale=1e6), features=saved(BUILT))
    with pytest.raises(OrfError, match="fall in one band"):
        fitted(leaves(np.arange(405, 2500, 20)), features=saved((("-", band(0), band(1)),)))


def test_another_preparation_is_refused_and_the_same_one_is_not(leaves, fitted, saved):
    path = saved(CHOSEN, derivative=1)
    assert len(fitted(leaves(), features=path, derivative=1).columns) == 9
    with pytest.raises(OrfError, match="selected with the first derivative, which 'Normalise brightness'"):
        fitted(leaves(), features=path, brightness=True)
    with pytest.raises(OrfError, match="one of the two"):
        fitted(leaves(), features=path, mnf=3)


def test_the_file_knows_the_spectra_that_it_was_selected_on(leaves, saved):
    steps, spectra = load_feature_set(saved(CHOSEN)), leaves()
    assert steps.selected_on(spectra.take(np.array([30, 2])).take_bands(np.arange(211)[::-1]))
    assert not steps.selected_on(replace(spectra, values=spectra.values + 0.001))
    assert not steps.selected_on(leaves(np.arange(400, 900, 3)))
    assert not Steps().selected_on(spectra)


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"\xff\x00",
        b"[" * 100_000,
        b'{"overall_accuracy": 1}',
        b'{"format": "oblique-forest-features", "version": 2}',
    ],
    ids=["empty", "binary", "deep", "a report", "newer"],
)
def test_a_foreign_file_is_refused_by_name(tmp_path, content):
    (tmp_path / "odd.features").write_bytes(content)
    with pytest.raises(OrfError, match=r"odd\.features is not a usable result"):
        load_feature_set(tmp_path / "odd.features")


def test_formulas_are_limited_in_depth_size_and_vocabulary():
    deep = wide = ["band", 0]
    for _ in range(formulas.MAX_DEPTH + 1):
        deep = ["+", deep, 1]
    for _ in range(6):
        wide = ["+", wide, wide]
    for plain in (deep, wide, ["band", 3], ["band", -1], ["**", ["band", 0], 2], "__import__('os')", 2.0):
        with pytest.raises(ValueError, match="formula"):
            formulas.checked(plain, 3)


@pytest.fixture(scope="module")
def stored_steps(leaves):
    """Steps that between them use every kind of stage."""
    built = FeatureSet("gp", leaves().bands, REFLECTANCE, BUILT, digest=("0",))
    mixed = FeatureSet("pca", leaves().bands, REFLECTANCE, projection=principal_components(leaves().values, 2))
    return [
        Steps(((1350.0, 1450.0),), 50, derivative=1, continuum=True, indices=("EVI",), features=built),
        Steps(brightness=True, features=mixed),
        Steps(mnf=3),
        Steps(),
    ]


def through_json(state):
    return json.loads(json.dumps(state))


def test_stored_steps_and_preparations_give_the_same_features(leaves, stored_steps):
    spectra = leaves()
    for steps in stored_steps:
        preparation = fit_preparation(steps, spectra)
        state, arrays = preparation.state()
        again = fit_preparation(Steps.from_state(through_json(steps.state())), spectra)
        for other in (again, Preparation.from_state(through_json(state), arrays)):
            assert_array_equal(other.table(spectra.values), preparation.table(spectra.values))
            assert other.features.names == preparation.features.names


def damage(state, data):
    """Replace one value somewhere in nested JSON."""
    key = data.draw(st.sampled_from(list(state) if isinstance(state, dict) else range(len(state))))
    if isinstance(state[key], dict | list) and state[key] and data.draw(st.integers(0, 3)):
        damage(state[key], data)
    else:
        state[key] = data.draw(json_values)


@settings(max_examples=300)
@given(st.data())
def test_damaged_steps_are_refused_or_work(leaves, stored_steps, data):
    state = through_json(data.draw(st.sampled_from(stored_steps[:2])).state())
    damage(state["features"] if data.draw(st.booleans()) else state, data)
    try:
        steps = Steps.from_state(state)
    except ValueError:
        return
    with suppress(OrfError):
        assert np.isfinite(fit_preparation(steps, leaves()).table(leaves().values)).all()


@settings(max_examples=300)
@given(st.data())
def test_damaged_preparations_are_refused_or_work(leaves, stored_steps, data):
    state, arrays = fit_preparation(data.draw(st.sampled_from(stored_steps)), leaves()).state()
    state, name = through_json(state), data.draw(st.sampled_from(sorted(arrays)))
    sound = arrays[name]
    harms = [
        sound[1:],
        sound[::-1],
        sound + 500,
        -sound - 1,
        sound * np.nan,
        sound[None],
        sound.astype(np.uint8),
        sound.astype(str),
    ]
    if data.draw(st.booleans()):
        damage(state, data)
    else:
        arrays[name] = harms[data.draw(st.integers(0, len(harms) - 1))]
    try:
        preparation = Preparation.from_state(state, arrays)
    except ValueError:
        return
    features = preparation.apply(np.ones((len(preparation.columns), 3), np.float32))
    assert features.shape == (len(preparation.features), 3) and np.isfinite(features).all()
