import json
import subprocess
import sys

import numpy as np
import pytest

from orf_engine.classifiers import fit_classifier, predictor_class
from orf_engine.errors import Cancelled, OrfError
from orf_engine.options.classifier import ClassifierOptions
from orf_engine.readers import read_spectra
from orf_engine.runtime.progress import Progress

OTHERS = ("rf", "cart", "svm", "ls-svm", "mlp", "elm")
pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("error")]


@pytest.mark.parametrize("name", OTHERS)
def test_learns_and_survives_a_round_trip_through_arrays(name, blobs, fit, shares):
    fitted = fit(name, *blobs())
    values, index = blobs(seed=1)
    found = shares(fitted, values)
    assert found.dtype == np.float32
    assert np.allclose(found.sum(axis=1), 1, atol=1e-5)
    assert np.mean(found.argmax(axis=1) == index) > 0.7
    again = predictor_class(fitted.predictor.kind).from_arrays(fitted.predictor.arrays())
    assert np.array_equal(again.probabilities(np.ascontiguousarray(values.T)).T, found)
    assert json.loads(json.dumps(fitted.details, allow_nan=False)) == fitted.details


@pytest.mark.parametrize("name", OTHERS)
def test_a_pixel_does_not_depend_on_its_neighbours(name, blobs, fit, shares):
    fitted = fit(name, *blobs([12] * 10, 13))
    values, _ = blobs([30] * 10, 13, seed=1)
    whole = shares(fitted, values)
    for rows in (slice(5, 6), slice(3, 10), slice(250, 300), slice(0, 0)):
        assert np.array_equal(shares(fitted, values[rows]), whole[rows])


@pytest.mark.parametrize("name", OTHERS)
def test_threads_and_units_do_not_change_the_result(name, blobs, fit, shares):
    (values, index), (new, _) = blobs(), blobs(seed=1)
    expected = shares(fit(name, values, index), new)
    assert np.array_equal(shares(fit(name, values, index, threads=3), new), expected)
    for unit in (1e4, 1e-7):
        found = shares(fit(name, values * unit, index), new * unit)
        assert np.array_equal(found.argmax(axis=1), expected.argmax(axis=1))


@pytest.mark.parametrize("name", OTHERS)
@pytest.mark.parametrize("sizes", [(20, 0, 20, 0), (0, 9, 0, 0), (1, 1, 0, 1), (20, 1, 2, 0)])
@pytest.mark.parametrize("balance", ["none", "down"])
def test_absent_and_tiny_classes_keep_their_columns(name, sizes, balance, blobs, fit, shares):
    values, index = blobs(sizes)
    found = shares(fit(name, values, index, 4, settings={"balance": balance}), values)
    assert found.shape == (len(values), 4)
    assert np.allclose(found.sum(axis=1), 1, atol=1e-5)
    assert not found[:, np.array(sizes) == 0].any()


@pytest.mark.parametrize("name", OTHERS)
def test_constant_bands_and_wild_pixels_give_probabilities(name, blobs, fit, shares):
    values, index = blobs()
    wild = np.array([[1e29] * 7, [-1e29] * 7, [0] * 7])
    for constant in (slice(0, 1), slice(None)):
        values[:, constant] = 0.1
        assert np.allclose(shares(fit(name, values, index), wild).sum(axis=1), 1, atol=1e-5)


@pytest.mark.parametrize("name", OTHERS)
@pytest.mark.parametrize("balance", ["weights", "up", "down"])
def test_balancing_finds_more_of_a_rare_class(name, balance, blobs, fit, shares):
    (values, index), (rare, _) = blobs((150, 15), 3, apart=0.8), blobs((0, 300), 3, apart=0.8, seed=1)
    plain, balanced = (
        shares(fit(name, values, index, settings={"balance": how}), rare)[:, 1].mean() for how in ("none", balance)
    )
    assert balanced > plain + (0 if name == "rf" else 0.05)


@pytest.mark.parametrize("name", ["cart", "svm", "ls-svm", "mlp", "elm"])
def test_rows_past_the_limit_are_sampled_down_with_a_line_in_the_log(name, blobs, fit, shares):
    log = []
    values, index = blobs((500, 6), apart=9)
    fitted = fit(name, values, index, settings={"row_limit": 60}, progress=Progress(info=log.append))
    assert any("506" in line and "60" in line for line in log)
    assert fitted.details["sampled_down_to"] == 60
    assert shares(fitted, values[-6:]).argmax(axis=1).all()


@pytest.mark.parametrize("name", OTHERS)
def test_a_cancel_stops_the_fit(name, blobs, fit):
    with pytest.raises(Cancelled):
        fit(name, *blobs(), threads=2, progress=Progress(cancelled=lambda: True))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"layers": "ten"}, "hidden layers"),
        ({"layers": "10, 0"}, "hidden layers"),
        ({"layers": "2.5"}, "hidden layers"),
        ({"priors": "0.5, -1"}, "prior"),
        ({"priors": "nan"}, "prior"),
        ({"classifier": "svm", "row_limit": 50_000}, "at most 10,000"),
    ],
)
def test_bad_settings_are_refused_by_name(settings, message):
    with pytest.raises(OrfError, match=message):
        ClassifierOptions(**settings)


def test_predictors_load_without_scikit_learn_or_scipy():
    code = (
        "import sys; from orf_engine.classifiers import predictor_class\n"
        "[predictor_class(kind) for kind in ('trees', 'network', 'kernel')]\n"
        "sys.exit('sklearn' in sys.modules or 'scipy.linalg' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("name", OTHERS)
def test_defaults_reach_the_target_on_myrtle_rust(name, real_data, shares):
    spectra = read_spectra(real_data / "tables" / "myrtle_rust.csv")
    index = np.unique(spectra.labels, return_inverse=True)[1]
    test = np.random.default_rng(0).random(len(index)) < 0.3
    fitted = fit_classifier(ClassifierOptions(classifier=name), spectra.values[~test], index[~test], 3)
    accuracy = np.mean(shares(fitted, spectra.values[test]).argmax(axis=1) == index[test])
    assert accuracy >= (0.6 if name == "cart" else 0.75)
