import csv
import json

import numpy as np
import pytest

from orf_engine.errors import OrfError
from orf_engine.jobs import NoiseStudy
from orf_engine.model.training import Labelled
from orf_engine.readers import read_spectra
from orf_engine.readers.csv_writer import write_spectra
from orf_engine.runtime.progress import SILENT, Progress
from orf_engine.spectra.core import Bands, Spectra
from orf_engine.studies import noise_study as robustness
from orf_engine.studies.noise_study import NoiseExperiment

pytestmark = pytest.mark.slow


@pytest.fixture
def plants(tmp_path):
    """Simulated scans of 12 containers, 5 a week for three weeks; in week 10 only the healthy ones."""
    rng = np.random.default_rng(0)
    container, week = np.repeat(np.arange(12), 15), np.tile(np.repeat([1, 2, 10], 5), 12)
    x = np.linspace(0, 1, 40)
    dip = (container % 2)[:, None] * 0.03 * np.exp(-(((x - 0.5) / 0.1) ** 2))
    values = rng.normal(1, 0.03, (180, 1)) * (0.3 + 0.2 * np.sin(4 * x) - dip) + rng.normal(0, 0.001, (180, 40))
    labels = np.array(["healthy", "infested"])[container % 2]
    attributes = {"week": week, "pot": np.char.add("p", container.astype(str))}
    spectra = Spectra(values, Bands.at(1000 + 20 * np.arange(40)), labels, container, attributes)
    write_spectra(tmp_path / "plants.csv", spectra.take((week < 10) | (container % 2 == 0)))
    return tmp_path / "plants.csv"


def study(plants, progress=SILENT, **options):
    NoiseStudy(spectra=plants, report=plants.with_name("r.html"), **{"trees": 8, "repeats": 2} | options).run(progress)
    return json.loads(plants.with_name("r.json").read_text())["results"]


@pytest.fixture
def fits(monkeypatch):
    """The training data and recipe of every fit."""
    seen, fit_model = [], robustness.fit_model

    def spy(data, recipe, *more):
        seen.append((data, recipe.classifier))
        return fit_model(data, recipe, *more)

    monkeypatch.setattr(robustness, "fit_model", spy)
    return seen


def test_the_defaults_are_the_papers_design(plants, fits):
    results = study(plants, threads=1)
    names = ("rf", "orf-ridge", "orf-svm", "default")
    assert [(row["classifier"], row["noise_percent"]) for row in results] == [
        (name, level) for name in names for level in (0, 10, 20, 30)
    ]
    recipes = [(options.classifier, options.recipe, options.screen_noise) for _, options in fits[:16:4]]
    assert recipes == [*((name, "published", False) for name in names[:3]), ("orf-ridge", "default", True)]
    clean = fits[0][0].spectra
    assert 0.6 < len(clean) / 150 < 0.8
    assert set(np.unique(clean.groups, return_counts=True)[1]) <= {10, 15}
    for number, (data, _) in enumerate(fits[:16]):
        assert np.array_equal(data.spectra.values, fits[number % 4][0].spectra.values)
        assert (data.spectra.values != clean.values).any(axis=1).mean() == pytest.approx(number % 4 / 10, abs=0.01)
    for row, first in zip(results, np.repeat(results[::4], 4), strict=True):
        assert row["overall_accuracy_low"] < row["overall_accuracy"] <= row["overall_accuracy_high"]
        assert row["equalised_loss"] == pytest.approx((1 - row["overall_accuracy"]) / first["overall_accuracy"])
        assert (row["change_from_clean_p"] is None) == (row["noise_percent"] == 0)
        assert (row["lead_over_baseline_p"] is None) == (row["classifier"] == "rf")
    with open(plants.with_name("r-results.csv"), encoding="utf-8") as file:
        assert [float(row["kappa"]) for row in csv.DictReader(file)] == [row["kappa"] for row in results]
    assert plants.with_name("r.html").read_text(encoding="utf-8").count("<img") == 2
    assert study(plants, threads=3) == results


def test_a_field_repeats_the_study_and_a_hopeless_value_is_named(plants):
    warnings = []
    results = study(plants, Progress(warn=warnings.append), by="Week", classifiers="rf", levels="30")
    assert [(row["by"], row["noise_percent"]) for row in results] == [("1", 0), ("1", 30), ("2", 0), ("2", 30)]
    assert warnings == ["Week 10 is left out. It has only one class."]


def test_replicates_are_averaged_within_each_value(plants, fits):
    results = study(plants, by="week", average_by="pot", classifiers="rf", levels="30", repeats=1)
    assert {row["by"] for row in results} == {"1", "2"}
    assert all(len(data) == 8 for data, _ in fits)


@pytest.mark.parametrize(("noise_on", "count"), [("test", 1), ("both", 2)])
def test_noise_on_test_spectra_lowers_accuracy(noise_on, count, plants, fits):
    clean, noisy = study(plants, classifiers="orf-ridge", levels="100", snr=0.05, noise_on=noise_on, repeats=1)
    assert len(fits) == count
    assert noisy["overall_accuracy"] < 0.8 < clean["overall_accuracy"]


def test_wrong_labels_reach_only_the_training_spectra(plants, fits):
    results = study(plants, classifiers="rf", levels="100", noise="labels", repeats=1)
    assert np.all(fits[0][0].index != fits[1][0].index)
    assert results[1]["overall_accuracy"] < 0.3


def test_dropped_bands_do_not_count_as_signal(plants):
    data = Labelled.of(read_spectra(plants))
    wild = (data.spectra.wavelengths > 1350) & (data.spectra.wavelengths < 1450)
    data.spectra.values[:, wild] = 1000
    noisy = NoiseExperiment.of(NoiseStudy(drop_water=True, report="r.html")).noisy(data, 100, np.random.default_rng(0))
    assert 0.05 < np.std((noisy.spectra.values - data.spectra.values)[:, ~wild]) < 0.2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "site"}, "no column 'site'.*week"),
        ({"by": "pot"}, "No value of 'pot'"),
        ({"levels": "0"}, "besides 0"),
        ({"classifiers": (), "trees": 100}, "at least one classifier"),
        ({"noise": "labels", "noise_on": "both"}, "training spectra only"),
    ],
)
def test_designs_that_cannot_run_are_refused(options, message, plants):
    with pytest.raises(OrfError, match=message):
        study(plants, **options)
    assert [path.name for path in plants.parent.iterdir()] == ["plants.csv"]


def test_on_myrtle_rust_the_default_adapts_to_noisy_test_spectra(real_data, tmp_path):
    options = {"classifiers": "orf-ridge,default", "levels": "100", "snr": 400, "noise_on": "test", "repeats": 1}
    NoiseStudy(spectra=real_data / "tables" / "myrtle_rust.csv", report=tmp_path / "r.html", trees=30, **options).run()
    _, published, _, default = json.loads((tmp_path / "r.json").read_text())["results"]
    assert default["overall_accuracy"] > max(0.8, published["overall_accuracy"])
