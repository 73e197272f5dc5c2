import json
from dataclasses import replace

import numpy as np
import pytest
import rasterio
from numpy.testing import assert_allclose, assert_array_equal

from orf_engine.cli import main
from orf_engine.errors import OrfError
from orf_engine.jobs import Classify, SelectBands, Train
from orf_engine.jobs.selectbands import METHODS
from orf_engine.model.storage import load_model
from orf_engine.preparation.pipeline import fit_preparation
from orf_engine.preparation.steps import load_feature_set
from orf_engine.raster.pixels.cube import Cube
from orf_engine.readers.csv_writer import write_spectra
from orf_engine.spectra.core import Bands, Spectra
from orf_engine.studies import band_selection as study

pytestmark = pytest.mark.slow

NM = np.arange(500.0, 800, 10)
NAMES = np.array(["<b>x</b>", "$sick$", "well"])
PLACE = {"crs": "EPSG:32633", "transform": rasterio.Affine(30, 0, 4e5, 0, -30, 5e6)}


def simulate(index, seed=0):
    """Reflectance in which the second class dips at 600 nm and the third at 720 nm."""
    rng = np.random.default_rng(seed)
    dips = 0.06 * (np.array([0, 600, 720])[index][:, None] == NM)
    return (0.2 + NM / 4000 - dips) * rng.uniform(0.97, 1.03, (len(index), 1)) + rng.normal(0, 0.004, dips.shape)


@pytest.fixture
def library(tmp_path):
    index = np.arange(60) % 3
    write_spectra(tmp_path / "leaves.csv", Spectra(simulate(index), Bands.at(NM), NAMES[index]))
    return tmp_path / "leaves.csv"


@pytest.fixture
def scene(tmp_path):
    """An image in integers x 10000 with a hole of no-data, and its classes 1 to 3."""
    truth = (np.arange(24)[:, None] // 4 + np.arange(30) // 5) % 3
    cube = np.round(1e4 * simulate(truth.ravel(), 1).T).astype(np.int16).reshape(-1, 24, 30)
    cube[:, :2, :3] = -9999
    size = {"driver": "GTiff", "width": 30, "height": 24, **PLACE}
    with rasterio.open(tmp_path / "scene.tif", "w", count=len(NM), dtype="int16", nodata=-9999, **size) as image:
        image.write(cube)
        for number, centre in enumerate(NM, 1):
            image.update_tags(number, wavelength=centre)
    with rasterio.open(tmp_path / "labels.tif", "w", count=1, dtype="uint8", **size) as labels:
        labels.write((truth + 1).astype(np.uint8), 1)
    return tmp_path / "scene.tif", cube, truth


def figures(report):
    return json.loads(report.with_suffix(".json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("method", METHODS)
def test_every_method_reports_and_feeds_training(library, tmp_path, method):
    report, output = tmp_path / "report.html", tmp_path / "chosen.features"
    result = SelectBands(spectra=library, method=method, folds=2, report=report, output=output).run()
    data, page = figures(report), report.read_text(encoding="utf-8")
    assert data["overall_accuracy"] == result.values["overall_accuracy"] > 0.7
    assert len(data["features"]) == result.values["feature_count"] and data["curve"][0]["count"] == 1
    judges = {"orf-ridge", "rf", "ls-svm", "elm"} if method == "gp" else {"orf-ridge"}
    assert {row["classifier"] for row in data["comparison"]} == judges
    assert ("The Pareto front" in page) == (method == "gp") and "<b>x</b>" not in page
    Train(spectra=library, features=output, folds=0, trees=10, model=tmp_path / "m.orf").run()
    assert load_model(tmp_path / "m.orf").fit.predictor.n_features == result.values["feature_count"]


def test_a_model_on_two_bands_reads_two_and_maps_an_image_in_other_units(library, scene, tmp_path):
    (image, _, truth), chosen, model = scene, tmp_path / "two.features", tmp_path / "m.orf"
    assert main(["select-bands", str(library), "--count", "2", "--folds", "0", "--output", str(chosen)]) == 0
    Train(spectra=library, features=chosen, model=model, report=tmp_path / "train.html").run()
    assert "selected on these same spectra" in (tmp_path / "train.html").read_text(encoding="utf-8")
    chosen.unlink()
    saved = load_model(model)
    assert NM[saved.preparation.columns].tolist() == [600, 720]
    Classify(raster=image, model=model, output=tmp_path / "map.tif").run()
    codes = np.array([saved.classes.codes[saved.classes.index(name)] for name in NAMES])
    with rasterio.open(tmp_path / "map.tif") as mapped:
        assert np.mean(mapped.read(1)[2:] == codes[truth[2:]]) > 0.9


@pytest.mark.parametrize(
    "options",
    [{"smoothing": 30, "derivative": 1}, {"continuum": True}, {"brightness": True, "mnf": 5}, {"indices": "MCARI"}],
)
def test_a_models_preparation_follows_it_from_a_fine_library_to_an_image(scene, tmp_path, options):
    (image, _, truth), index, fine = scene, np.arange(90) % 3, np.arange(480.0, 811, 2)
    values = np.array([np.interp(fine, NM, spectrum) for spectrum in simulate(index)])
    write_spectra(tmp_path / "fine.csv", Spectra(100 * values, Bands.at(fine), index + 1))
    Train(spectra=tmp_path / "fine.csv", folds=0, trees=20, model=tmp_path / "m.orf", **options).run()
    Classify(raster=image, model=tmp_path / "m.orf", output=tmp_path / "map.tif").run()
    with rasterio.open(tmp_path / "map.tif") as mapped:
        assert np.mean(mapped.read(1)[2:] == truth[2:] + 1) > 0.9


def test_the_reduced_image_keeps_values_wavelengths_place_and_no_data(scene, tmp_path):
    (image, cube, _), reduced = scene, tmp_path / "reduced.tif"
    SelectBands(raster=image, label_raster=tmp_path / "labels.tif", count=3, folds=0, reduced=reduced).run()
    with Cube(reduced) as again, rasterio.open(reduced) as dataset:
        columns = np.searchsorted(NM, again.bands.wavelengths)
        assert {600, 720} < set(again.bands.wavelengths)
        assert_array_equal(dataset.read(masked=True).filled(-9999), cube[columns])
        assert (dataset.crs, dataset.transform) == (PLACE["crs"], PLACE["transform"])


@pytest.mark.parametrize("options", [{"method": "pca"}, {"method": "gp"}, {"derivative": 1}])
def test_a_saved_selection_reduces_an_image_as_it_would_the_library(library, scene, tmp_path, options):
    (image, cube, _), chosen, reduced = scene, tmp_path / "chosen.features", tmp_path / "reduced.tif"
    SelectBands(spectra=library, count=3, folds=0, output=chosen, **options).run()
    assert main(["select-bands", str(image), "--features", str(chosen), "--reduced", str(reduced)]) == 0
    values = cube[:, 2:].reshape(len(NM), -1).T / (1e4 if "method" in options else 1)
    expected = fit_preparation(load_feature_set(chosen), Spectra(values, Bands.at(NM))).table(values)
    with Cube(reduced) as again, rasterio.open(reduced) as dataset:
        assert again.bands.wavelengths is None
        assert_allclose(dataset.read()[:, 2:].reshape(3, -1).T, expected, rtol=1e-3, atol=1e-5)


def test_bands_picked_from_pure_noise_score_no_better_than_chance(tmp_path):
    """Selected once and then cross-validated, ten of these bands would seem to reach about 90%."""
    values = np.random.default_rng(0).normal(size=(60, 1500))
    write_spectra(tmp_path / "noise.csv", Spectra(values, Bands.numbered(1500), np.arange(60) % 2))
    assert SelectBands(spectra=tmp_path / "noise.csv", count=10, folds=3).run().values["overall_accuracy"] < 0.68


def test_groups_stay_whole(tmp_path):
    rng, plants = np.random.default_rng(0), np.arange(200) // 5
    values = rng.normal(size=(40, 12))[plants] + rng.normal(0, 0.01, (200, 12))
    spectra = Spectra(values, Bands.numbered(12), plants % 2, plants)
    accuracy = {}
    for name, library in {"grouped": spectra, "loose": replace(spectra, groups=None)}.items():
        write_spectra(tmp_path / f"{name}.csv", library)
        accuracy[name] = SelectBands(spectra=tmp_path / f"{name}.csv", count=5).run().values["overall_accuracy"]
    assert accuracy["grouped"] < 0.75 < 0.95 < accuracy["loose"]


def test_one_group_a_class_is_selected_on_but_not_validated(tmp_path):
    index = np.arange(30) % 3
    write_spectra(tmp_path / "plots.csv", Spectra(simulate(index), Bands.at(NM), index, index))
    result = SelectBands(spectra=tmp_path / "plots.csv", count=2, report=tmp_path / "r.html").run()
    assert "600 and 720 nm" in result.summary and "not measured" in result.summary
    assert figures(tmp_path / "r.html")["overall_accuracy"] is None


def test_many_spectra_are_sampled(library, tmp_path, monkeypatch):
    monkeypatch.setattr(study, "MAX_ROWS", 24)
    monkeypatch.setattr(study, "_MAX_TEST_ROWS", 30)
    SelectBands(spectra=library, count=2, folds=2, report=tmp_path / "r.html").run()
    assert (figures(tmp_path / "r.html")["tested"], figures(tmp_path / "r.html")["wavelengths"]) == (30, [600, 720])


def test_dropped_bands_are_never_chosen(library, tmp_path):
    SelectBands(spectra=library, count=99, folds=0, drop_ranges="590-610", report=tmp_path / "r.html").run()
    assert figures(tmp_path / "r.html")["wavelengths"] == [centre for centre in NM if abs(centre - 600) > 10]
    assert "500 nm to 580 nm (9 bands), 620 nm to 790 nm (18 bands)" in (tmp_path / "r.html").read_text(
        encoding="utf-8"
    )


def test_outputs_that_cannot_be_made_are_refused_and_nothing_is_left(library, scene, tmp_path):
    before = set(tmp_path.iterdir())
    with pytest.raises(OrfError, match="report's JSON file"):
        SelectBands(spectra=library, output=tmp_path / "r.json", report=tmp_path / "r.html").run()
    with pytest.raises(OrfError, match="needs an image"):
        SelectBands(spectra=library, reduced=tmp_path / "r.tif").run()
    with pytest.raises(OrfError, match="name for the reduced image"):
        SelectBands(spectra=library, image=scene[0]).run()
    with pytest.raises(OrfError, match="one of the inputs"):
        SelectBands(spectra=library, image=scene[0], reduced=scene[0]).run()
    with pytest.raises(OrfError, match="missing or dropped"):
        labels = tmp_path / "labels.tif"
        SelectBands(spectra=library, image=labels, reduced=tmp_path / "r.tif", output=tmp_path / "r.features").run()
    assert set(tmp_path.iterdir()) == before
