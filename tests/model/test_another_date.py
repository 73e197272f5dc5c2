"""A model on another date of its own ground. The images are the simulated sample site's, altered."""

import json
import shutil

import numpy as np
import pytest
import rasterio
from hypothesis import given, settings
from hypothesis import strategies as st
from rasterio.vrt import WarpedVRT
from rasterio.windows import Window

from orf_engine.errors import NotRepresented
from orf_engine.jobs import Train
from orf_engine.jobs.demo import SAMPLE_DATA
from orf_engine.model.normalisation import SAME_GROUND, candidate_lines, detail_correlation

pytestmark = pytest.mark.slow

IMAGE = SAMPLE_DATA / "image_2024-03-18.tif"
HEALTHY = 2
LEVELS = (3, 4, 5)
PLAIN_DAMAGE = (3, 4)  # Slight damage differs from none by little more than a correction's own error.
NO_DATA = 255


@pytest.fixture(scope="module")
def site_model(tmp_path_factory):
    path = tmp_path_factory.mktemp("site") / "model.orf"
    Train(raster=IMAGE, labels=SAMPLE_DATA / "training.geojson", label_field="class", model=path, trees=40).run()
    return path


@pytest.fixture
def truth(read):
    return read(SAMPLE_DATA / "truth_2024-03-18.tif")


@pytest.fixture
def altered(tmp_path):
    def altered(change, source=IMAGE, name="later.tif"):
        shutil.copyfile(source, tmp_path / name)
        with rasterio.open(tmp_path / name, "r+") as dataset:
            dataset.write(np.maximum(change(dataset.read().astype(float)), 1).round().astype(dataset.dtypes[0]))
        return tmp_path / name

    return altered


def is_infested(codes):
    return np.isin(codes, LEVELS)


def drifted(values, gain=0.05):
    return values * (1 + np.linspace(-gain, gain, len(values)))[:, None, None]


@pytest.mark.parametrize("gain", [0.05, -0.05])
def test_a_drift_moves_the_infested_area_by_under_a_tenth(site_model, classify, altered, log, gain):
    before = np.sum(is_infested(classify(IMAGE, model=site_model)))
    after = np.sum(is_infested(classify(altered(lambda values: drifted(values, gain)), model=site_model)))
    assert after == pytest.approx(before, rel=0.01) and log.says("brought to that image's brightness")


def test_another_date_with_the_same_radiometry_is_left_as_it_is(site_model, classify, log):
    earlier = SAMPLE_DATA / "image_2024-03-04.tif"
    assert np.array_equal(classify(earlier, model=site_model), classify(earlier, model=site_model, adapt=False))
    assert log.says("did not prove better than none")


@pytest.mark.parametrize("redrawn", [False, True])
@pytest.mark.parametrize("outbreak", ["the western third", "a third of the plants", "all the plants"])
def test_an_outbreak_survives_the_normalisation(site_model, classify, altered, truth, outbreak, redrawn):
    columns, rng = np.indices(truth.shape)[1], np.random.default_rng(0)
    plants = truth == HEALTHY
    third = plants & (columns < np.quantile(columns[plants], 1 / 3))
    changed = {"the western third": columns < 50, "a third of the plants": third, "all the plants": plants}[outbreak]

    def infest(values):
        for code in np.unique(truth) if redrawn else ():  # No pixel is then like its old self, as with floating plants.
            values[:, truth == code] = rng.permutation(values[:, truth == code], axis=1)
        values[:, changed] = rng.choice(values[:, np.isin(truth, PLAIN_DAMAGE)], changed.sum(), axis=1)
        return drifted(values + rng.normal(0, 15, values.shape))

    infested = is_infested(classify(altered(infest), model=site_model))
    assert infested[changed].mean() > 0.9
    assert infested.sum() == pytest.approx(np.sum(changed | is_infested(truth)), rel=0.1)


def test_cloud_over_most_of_the_site_is_not_seen_and_the_rest_is_normalised(site_model, classify, altered, log):
    def clouded(values):
        values[:, :, :90] = np.random.default_rng(0).normal(6000, 800, values.shape[1:])[:, :90]
        return drifted(values)

    clear, found = classify(IMAGE, model=site_model), classify(altered(clouded), model=site_model)
    assert (found[:, :90] == NO_DATA).all() and np.mean(found[:, 90:] == clear[:, 90:]) > 0.97


def test_a_part_of_the_ground_in_another_crs_is_normalised(site_model, classify, altered, log, tmp_path):
    areas = []
    for gain in (0, 0.05):
        later, window = altered(lambda values, gain=gain: drifted(values, gain)), Window(40, 10, 90, 80)
        with rasterio.open(later) as source, WarpedVRT(source, crs="EPSG:32735", nodata=0) as warped:
            size = {"width": 90, "height": 80, "transform": warped.window_transform(window), "driver": "GTiff"}
            with rasterio.open(tmp_path / "part.tif", "w", **warped.meta | size) as part:
                part.write(warped.read(window=window))
                part.scales = source.scales
                for band in source.indexes:
                    part.update_tags(band, **source.tags(band))
        areas.append(np.sum(is_infested(classify(tmp_path / "part.tif", model=site_model))))
    assert log.says("part.tif shows the ground") and areas[1] == pytest.approx(areas[0], rel=0.03)


def test_other_ground_on_the_same_grid_is_not_normalised(site_model, classify, altered, log):
    here = classify(IMAGE, model=site_model, smoothing=0)
    there = classify(altered(lambda values: values[:, ::-1, ::-1]), model=site_model, smoothing=0)
    assert not log.says("shows the ground") and np.array_equal(there, here[::-1, ::-1])


def test_only_the_training_image_is_given_the_training_accuracy(site_model, classify, altered, tmp_path):
    for image, relation in ((IMAGE, "training image"), (altered(drifted), "same ground")):
        classify(image, model=site_model, report=tmp_path / "map.html")
        figures, trained = json.loads((tmp_path / "map.json").read_text()), relation == "training image"
        assert figures["relation_to_training"] == relation and (figures["expected_accuracy"] is not None) == trained
        assert ("accuracy is not known" in (tmp_path / "map.html").read_text(encoding="utf-8")) != trained


def test_a_saved_model_keeps_its_normalisation_for_other_tiles_only(site_model, classify, altered, tmp_path):
    later, saved = altered(drifted), tmp_path / "adapted.orf"
    first = classify(later, model=site_model, save_model=saved)
    assert np.array_equal(classify(later, model=saved, adapt=False), first)
    assert np.array_equal(classify(IMAGE, model=saved), classify(IMAGE, model=site_model))


@given(st.integers(1, 12), st.floats(0, 0.4), st.integers(0, 2**16))
@settings(max_examples=20)
def test_any_gain_and_offset_are_recovered_past_changed_pixels(bands, changed, seed):
    rng = np.random.default_rng(seed)
    old, gain, offset = rng.random((1500, bands)), rng.uniform(0.5, 2, bands), rng.uniform(1, 2, bands)
    new = np.where(rng.random((1500, 1)) < changed, rng.random(old.shape), old) + rng.normal(0, 0.005, old.shape)
    (fit,) = candidate_lines(old, (new - offset) / gain, np.zeros(1500, int))
    assert fit.gain == pytest.approx(gain, rel=0.03) and fit.offset == pytest.approx(offset, abs=0.1)
    assert detail_correlation(old, new) > SAME_GROUND > detail_correlation(old, rng.permutation(new))


def test_an_overcast_date_is_refused_and_a_clear_one_normalised(real_data, classify, log, tmp_path):
    folder, model = real_data / "scenes/slovenia", tmp_path / "m.orf"
    labels = folder / "slovenia_labels.tif"
    Train(raster=folder / "slovenia_cube.tif", label_raster=labels, model=model, trees=10, folds=0).run()
    classify(folder / "slovenia_cube_2015-09-09.tif", model=model)
    assert log.says("shows the ground")
    with pytest.raises(NotRepresented, match="cloud or haze"):
        classify(folder / "slovenia_cloudy_2015-07-31.tif", model=model)
