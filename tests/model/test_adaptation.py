import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from orf_engine import OrfError, read_spectra
from orf_engine.errors import NotRepresented
from orf_engine.jobs import CollectSpectra, PredictSpectra, Train
from orf_engine.model.adaptation import Profile, adapt
from orf_engine.model.storage import load_model
from orf_engine.preparation.resampling import match_bands
from orf_engine.preparation.steps import Steps
from orf_engine.readers.csv_writer import write_spectra
from orf_engine.spectra.core import Bands, Spectra

FINE = np.arange(350.0, 1101.0)


def trained(simulator, folder, wavelengths=None, scale=1, **options):
    library = simulator.library(folder / "library.csv", wavelengths, scale)
    Train(spectra=library, model=folder / "own.orf", trees=10, folds=0, **options).run()
    return folder / "own.orf"


def test_a_model_is_unchanged_where_nothing_differs(simulator, model):
    loaded = load_model(model)
    for seed, index in enumerate([np.arange(300) % 3, np.zeros(200, int), np.full(200, 2), np.array([1])], 1):
        table = Spectra(simulator.spectra(index, seed=seed), Bands.at(simulator.wavelengths))
        assert adapt(loaded, Profile.of(table)).model is loaded


@pytest.mark.parametrize("library_scale", [1, 100, 10000])
@pytest.mark.parametrize("unit", ["fraction", "integers", "tagged integers"])
def test_units_are_reconciled_also_in_a_scene_that_is_mostly_water(
    simulator, raster, classify, log, tmp_path, library_scale, unit
):
    truth = np.full((40, 50), 2)
    truth[:4] = np.arange(50) % 2
    values = simulator.cube(truth)

    def edit(dataset):
        simulator.tags()(dataset)
        dataset.scales = [1e-4 if unit == "tagged integers" else 1] * dataset.count

    image = raster(values if unit == "fraction" else np.round(values * 10000).astype("int16"), edit=edit)
    assert np.array_equal(classify(image, model=trained(simulator, tmp_path, scale=library_scale)), truth + 1)
    assert log.says("are taken as") == (library_scale != (10000 if unit == "integers" else 1))
    assert not log.says("fitted again")


def test_bands_in_another_order_are_matched_by_wavelength(simulator, raster, classify, log):
    image = raster(simulator.cube(simulator.truth())[::-1], edit=simulator.tags(simulator.wavelengths[::-1]))
    assert np.array_equal(classify(image), simulator.truth() + 1) and not log.says("fitted again")


def test_another_sensor_with_as_many_bands_is_not_matched_by_position(simulator, raster, classify, log):
    other = np.linspace(480, 900, len(simulator.wavelengths))
    image = raster(simulator.cube(simulator.truth(), other), edit=simulator.tags(other))
    assert np.array_equal(classify(image), simulator.truth() + 1)
    assert log.says("resampled") and log.says("mixtures") and log.says("accuracy is not known")
    with pytest.raises(OrfError, match="Adaptation is off"):
        classify(image, adapt=False)


def test_a_field_library_maps_a_five_band_camera_and_the_adapted_model_can_be_shared(
    simulator, raster, classify, tmp_path
):
    camera = np.array([475.0, 560, 668, 717, 842])
    image = raster(simulator.cube(simulator.truth(), camera), edit=simulator.tags(camera, fwhm=14))
    first = classify(image, model=trained(simulator, tmp_path, FINE, 100), save_model=tmp_path / "camera.orf")
    assert np.mean(first == simulator.truth() + 1) > 0.99
    assert np.array_equal(classify(image, model=tmp_path / "camera.orf", adapt=False), first)


def test_too_little_overlap_is_an_error_that_shows_both_sides(simulator, raster, classify):
    infrared = np.arange(960.0, 2400, 24)
    with pytest.raises(OrfError, match=r"overlap too little.* 400 to 990 nm.* 960 to 2376 nm"):
        classify(raster(simulator.cube(simulator.truth(), infrared), edit=simulator.tags(infrared)))


def test_an_image_without_wavelengths_needs_the_same_number_of_bands(simulator, raster, classify, log):
    values = simulator.cube(simulator.truth())
    assert np.array_equal(classify(raster(values)), simulator.truth() + 1) and log.says("matched in order")
    with pytest.raises(OrfError, match=r"60 bands from 400 to 990 nm.*50 bands without wavelengths"):
        classify(raster(values[:50]))
    with pytest.raises(NotRepresented):
        classify(raster(values[::-1]))


@given(st.floats(420, 1000), st.floats(3, 40))
def test_resampling_widens_a_feature_as_the_bands_response_does(centre, fwhm):
    sigma, band_sigma = 15, np.sqrt(fwhm**2 - 1) / 2.3548
    centres = centre + np.array([0.3, 7.3, 20.3])
    match = match_bands(Bands.at(FINE), Bands.at(centres, np.full(3, fwhm)), "image", Steps())
    found = match.convert(np.exp(-0.5 * ((FINE - centre) / sigma) ** 2)[None])[0]
    width = np.hypot(sigma, band_sigma)
    assert found == pytest.approx(sigma / width * np.exp(-0.5 * ((centres - centre) / width) ** 2), abs=2e-3)


def test_a_response_table_takes_the_place_of_the_fwhm():
    grid, centres = np.arange(400.0, 800), np.array([450.5, 550.5, 700.5])
    boxes = (np.abs(grid - centres[:, None] - 10) < 20).astype(float)
    match = match_bands(Bands.at(FINE), Bands(("a", "b", "c"), centres, None, (grid, boxes)), "image", Steps())
    assert match.convert(FINE[None])[0] == pytest.approx(centres + 10)


def test_nothing_is_extrapolated_or_bridged():
    library, centres = FINE[(FINE < 900) | (FINE > 950)], np.arange(302.5, 1200, 5)
    match = match_bands(Bands.at(library), Bands.at(centres, np.full(len(centres), 8)), "image", Steps(((600, 603),)))
    made = centres[match.columns]
    for low, high in ((0, 355), (596, 607), (895, 955), (1095, 2000)):
        assert not ((made > low) & (made < high)).any()
    assert len(made) > 120 and match.convert(library[None])[0] == pytest.approx(made, abs=0.2)


def test_radiance_is_refused_by_its_shape_with_both_ranges(simulator, raster, classify):
    sunlight = 1 - 0.7 * np.exp(-(((simulator.wavelengths - 940) / 20) ** 2))
    image = raster(simulator.cube(simulator.truth()) * sunlight[:, None, None].astype("float32"), edit=simulator.tags())
    with pytest.raises(NotRepresented, match=r"reflectance \(values from .*radiance or raw counts \(values from"):
        classify(image)
    assert set(np.unique(classify(image, force=True))) <= {1, 2, 3}


def test_a_scene_of_something_else_is_stopped_unless_forced(simulator, raster, classify):
    desert = np.linspace(0.1, 0.5, 60)[:, None, None] * np.random.default_rng(0).normal(1, 0.05, (30, 30))
    image = raster(desert.astype("float32"), edit=simulator.tags())
    with pytest.raises(NotRepresented, match=r"unlike any of them.*Train on labels"):
        classify(image)
    assert classify(image, force=True).max() <= 3


def test_a_noisy_image_is_measured_and_does_not_become_unknown(simulator, raster, classify, log):
    image = raster(simulator.cube(simulator.truth(), noise=0.03), edit=simulator.tags())
    adapted = np.mean(classify(image) == simulator.truth() + 1)
    assert log.says("fitted again") and adapted > 0.97
    assert adapted > np.mean(classify(image, adapt=False) == simulator.truth() + 1)


def test_a_library_and_labels_on_the_image_train_one_model(simulator, image, raster, classify, log, tmp_path):
    truth = simulator.truth()
    labels = raster(np.where(truth == 2, 0, truth + 1).astype("uint8"), "labels.tif")
    library = simulator.library(tmp_path / "library.csv", FINE, 100, names=[1, 2, 3])
    Train(raster=image, label_raster=labels, spectra=library, model=tmp_path / "both.orf", trees=10).run(log.progress)
    assert log.says("The library is put on the image's bands")
    assert np.mean(classify(image, model=tmp_path / "both.orf") == truth + 1) > 0.99


def test_a_table_gets_a_row_for_each_spectrum_in_order(simulator, model, tmp_path):
    values = simulator.spectra(np.arange(6) % 3, seed=5).tolist()
    values[1][4], values[5] = "", [0.8] * 60
    with open(tmp_path / "new.csv", "w", newline="") as file:
        csv.writer(file).writerows(
            [["name", *simulator.wavelengths], *([f"=s{i}", *row] for i, row in enumerate(values))]
        )
    PredictSpectra(spectra=tmp_path / "new.csv", model=model, output=tmp_path / "p.csv").run()
    with open(tmp_path / "p.csv", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert [row["predicted"] for row in rows[:5]] == ["healthy", "", "water", "healthy", "infested"]
    assert [row["unlike_training"] for row in rows] == ["no", "", "no", "no", "no", "yes"]
    assert rows[0]["name"] == "'=s0"


@pytest.mark.parametrize("scene", ["enmap_potsdam/enmap_potsdam_cube.tif", "indian_pines/indian_pines_cube.bsq"])
def test_myrtle_leaves_are_stopped_on_real_scenes(real_data, classify, tmp_path, scene):
    Train(spectra=real_data / "tables/myrtle_rust.csv", model=tmp_path / "m.orf", trees=5, folds=0).run()
    with pytest.raises(NotRepresented, match="radiance" if "pines" in scene else "unlike any of them"):
        classify(real_data / "scenes" / scene, model=tmp_path / "m.orf")


@pytest.mark.slow
def test_potsdam_pixels_as_a_shuffled_library_map_the_scene_as_well_as_its_own_labels(
    real_data, classify, read, tmp_path
):
    cube, labels = (real_data / f"scenes/enmap_potsdam/enmap_potsdam_{part}.tif" for part in ("cube", "labels"))
    CollectSpectra(raster=cube, label_raster=labels, output=tmp_path / "all.csv").run()
    rng = np.random.default_rng(0)
    spectra = read_spectra(tmp_path / "all.csv").take(np.arange(0, 5672, 10))
    truth, accuracy = read(labels), []
    for columns in (np.arange(218), rng.permutation(218)[:190]):
        write_spectra(tmp_path / "some.csv", spectra.take_bands(columns))
        Train(spectra=tmp_path / "some.csv", model=tmp_path / "m.orf", trees=50, folds=0).run()
        accuracy.append(np.mean((classify(cube, model=tmp_path / "m.orf") == truth)[truth > 0]))
    assert accuracy[0] > 0.72 and accuracy[1] > accuracy[0] - 0.015


@pytest.mark.parametrize("gain", [0.15, 0.25, 1 / np.pi, 0.4, 1.8, 3])
def test_an_image_that_is_far_darker_or_brighter_than_a_library_is_mapped(simulator, raster, classify, gain):
    image = raster(np.float32(gain) * simulator.cube(simulator.truth()), edit=simulator.tags())
    assert np.mean(classify(image) == simulator.truth() + 1) > 0.99


def test_a_model_that_was_adapted_to_a_table_is_saved_on_its_bands(simulator, model, tmp_path):
    other = np.linspace(480, 900, 12)
    table = simulator.library(tmp_path / "other.csv", other)
    PredictSpectra(spectra=table, model=model, output=tmp_path / "out.csv", save_model=tmp_path / "new.orf").run()
    saved = load_model(tmp_path / "new.orf")
    assert saved.bands.wavelengths == pytest.approx(other, abs=0.01)
    index = np.arange(300) % 3
    assert np.mean(saved.predict(simulator.spectra(index, other, seed=5)) == index) > 0.9
