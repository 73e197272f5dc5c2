"""Smoothing within edges, on simulated images."""

import json
from dataclasses import replace

import numpy as np
import pytest
import rasterio
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st
from rasterio.windows import Window

from orf_engine.jobs import BatchClassify, Train
from orf_engine.mapping import bilateral, make_map
from orf_engine.model.model import Model
from orf_engine.model.smoothing import RADII, Smoothing, fit_discriminants
from orf_engine.model.storage import load_model, save_model
from orf_engine.raster.pixels import cube as cube_module

HEALTHY, INFESTED, WATER = range(3)
NO_DATA = 255
#: Plants and water lie in fields of this side.
FIELD = 20


def fields(height, width):
    return (np.arange(height)[:, None] // FIELD + np.arange(width) // FIELD) % 3


@pytest.fixture
def scene(simulator, raster):
    """Writes an image so noisy that a single pixel often cannot tell healthy from infested."""

    def scene(truth, name="image.tif", seed=1, **profile):
        wavelengths = simulator.wavelengths[::10]
        values = simulator.cube(truth % 3, wavelengths, noise=0.07, seed=seed)
        values[:, truth == NO_DATA] = np.nan
        return raster(values, name, simulator.tags(wavelengths), **profile)

    return scene


@pytest.fixture
def train(scene, raster, tmp_path, log):
    """Trains on a plot of 6 x 6 pixels in the middle of each field, and returns the model's file."""

    def train(truth=None, **options):
        truth = fields(80, 120) if truth is None else truth
        plots = (np.abs(np.indices(truth.shape) % FIELD - 9.5) < 3).all(axis=0)
        labels = raster(((truth + 1) * plots).astype("uint8"), "labels.tif")
        job = Train(raster=scene(truth, "training.tif"), label_raster=labels, model=tmp_path / "m.orf", trees=20)
        replace(job, **options).run(log.progress)
        return job.model

    return train


def test_a_model_of_fields_smooths_its_maps_unless_the_user_says_otherwise(train, scene, classify, log, tmp_path):
    model, truth = train(report=tmp_path / "training.html"), fields(60, 60)
    assert json.loads((tmp_path / "training.json").read_text())["smoothing_radius"] > 1
    image = scene(truth, seed=2)
    plain = classify(image, model=model, smoothing=0, unknown=False)
    asked = classify(image, model=model, smoothing=load_model(model).smoothing.radius, unknown=False)
    assert not log.says("The map is smoothed")
    smoothed = classify(image, model=model, unknown=False)
    assert log.says("The map is smoothed within edges")
    assert np.mean(smoothed != truth + 1) < 0.6 * np.mean(plain != truth + 1)
    save_model(replace(load_model(model), smoothing=None), tmp_path / "plain.orf")
    assert np.array_equal(classify(image, model=tmp_path / "plain.orf", unknown=False), plain)
    assert np.array_equal(asked, smoothed)


@given(st.integers(1, 25))
def test_the_rounds_of_any_radius_reach_just_that_far(radius):
    probabilities = np.tile([[[0.6]], [[0.4]]], 61)
    probabilities[:, 0, 30] = 0.5
    *_, smoothed = bilateral.smoothed_within_edges(probabilities, np.zeros((3, 1, 61)), np.ones((1, 61), bool), radius)
    touched = np.flatnonzero(np.abs(smoothed[0, 0] - 0.6) > 1e-6)
    assert (touched.min(), touched.max()) == (30 - radius, 30 + radius)


def test_a_model_of_a_fine_mosaic_does_not_smooth(train, log):
    assert load_model(train(np.random.default_rng(0).integers(3, size=(80, 120)))).smoothing is None
    assert log.says("Smoothing did not help")


@pytest.mark.parametrize("options", [{"folds": 0}, {"recipe": "published"}])
def test_there_is_no_smoothing_without_validation_or_in_the_published_recipe(train, options):
    assert load_model(train(**options)).smoothing is None


def test_a_library_does_not_smooth(model):
    assert load_model(model).smoothing is None


def test_single_pixels_and_fringes_of_weed_on_water_survive(train, scene, classify):
    truth = np.full((60, 60), WATER)
    truth[5::10, 5::10] = truth[:, 30] = HEALTHY
    model, image = train(), scene(truth, seed=2)
    plain, smoothed = (classify(image, model=model, **options) != WATER + 1 for options in ({"smoothing": 0}, {}))
    assert smoothed[truth == HEALTHY].sum() >= plain[truth == HEALTHY].sum() > 90
    assert smoothed[truth == WATER].sum() <= plain[truth == WATER].sum()


@pytest.mark.parametrize("trees", [20, 100])
def test_the_map_is_the_same_in_any_windows_tiles_and_threads(train, scene, classify, monkeypatch, trees):
    model, truth = train(trees=trees), fields(300, 290)
    save_model(replace(load_model(model), smoothing=Smoothing(RADII[-1], 10)), model)
    truth[250:262, 100:270] = NO_DATA
    image = scene(truth, seed=2)
    monkeypatch.setattr(make_map, "_TILE_BYTES", 1 << 30)
    whole = classify(image, model=model, threads=1)
    assert np.array_equal(whole == NO_DATA, truth == NO_DATA)
    monkeypatch.setattr(make_map, "_TILE_BYTES", 1)
    monkeypatch.setattr(cube_module, "_WINDOW_PIXELS", 5000)
    assert np.array_equal(classify(image, model=model, threads=3), whole)


def test_half_of_the_trees_a_pixel_map_as_well_as_all(train, scene, classify, read, tmp_path, monkeypatch):
    truth = fields(120, 120)
    model, image = train(trees=100), scene(truth, seed=2)
    by_halves = classify(image, model=model, unknown=False, probabilities=tmp_path / "halves.tif")
    monkeypatch.setattr(Model, "halves", ())
    by_all = classify(image, model=model, unknown=False, probabilities=tmp_path / "all.tif")
    assert np.mean(by_halves == truth + 1) > np.mean(by_all == truth + 1) - 0.005
    differences = read(tmp_path / "halves.tif") - read(tmp_path / "all.tif")
    assert 0 < np.abs(differences).mean() < 0.01


@pytest.mark.parametrize("interleave", ["pixel", "band"])
def test_a_crop_has_the_same_map_away_from_its_edges(train, scene, classify, tmp_path, interleave):
    model, image = train(trees=100), scene(fields(90, 90), seed=2)
    with rasterio.open(image) as source:
        window = Window(3, 0, 87, 90)
        changes = {"width": 87, "transform": source.window_transform(window), "interleave": interleave}
        with rasterio.open(tmp_path / "crop.tif", "w", **source.profile | changes) as crop:
            crop.write(source.read(window=window))
            for band in source.indexes:
                crop.update_tags(band, **source.tags(band))
    whole, cropped = (classify(path, model=model, smoothing=3, adapt=False) for path in (image, tmp_path / "crop.tif"))
    assert np.array_equal(whole[:, 6:], cropped[:, 3:])


def test_a_cluster_smooths_alike(train, scene, classify, read, tmp_path):
    distributed = pytest.importorskip("distributed")
    model, image = train(trees=100), scene(fields(60, 60), seed=2)
    local = {"host": "127.0.0.1", "protocol": "tcp", "processes": False, "dashboard_address": None}
    with distributed.LocalCluster(
        n_workers=1, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"}, **local
    ) as cluster:
        job = BatchClassify(rasters=[image], model=model, output=tmp_path / "maps", scheduler=cluster.scheduler_address)
        shared = read(job.run().values["maps"][0])
    assert np.array_equal(shared, classify(image, model=model))


def test_the_probabilities_and_confidence_are_those_of_the_smoothed_map(train, scene, classify, read, tmp_path):
    extras = {name: tmp_path / f"{name}.tif" for name in ("probabilities", "confidence")}
    codes = classify(scene(fields(60, 60), seed=2), model=train(), unknown=False, **extras)
    probabilities, confidence = map(read, extras.values())
    assert np.array_equal(probabilities.argmax(axis=0) + 1, codes)
    assert np.array_equal(probabilities.max(axis=0), confidence)
    np.testing.assert_allclose(probabilities.sum(axis=0), 1, atol=1e-5)


def test_a_smoothed_map_is_the_same_whether_or_not_the_confidence_is_asked_for(train, scene, classify, tmp_path):
    model, image = train(trees=100), scene(fields(120, 120), seed=2)
    assert load_model(model).smoothing
    assert np.array_equal(classify(image, model=model), classify(image, model=model, confidence=tmp_path / "c.tif"))


def test_an_image_of_far_larger_pixels_is_not_smoothed(train, scene, classify):
    model, coarse = train(), scene(fields(60, 60), seed=2, transform=Affine(500, 0, 400_000, 0, -500, 5_800_000))
    assert np.array_equal(classify(coarse, model=model), classify(coarse, model=model, smoothing=0))


@pytest.mark.parametrize(
    ("trained", "mapped", "radius"),
    [
        (10, 10.05, 7),
        (10, 0.1, 7),
        (10, 20, 3),
        (10, 30, 1),
        (10, 300, 0),
        (None, None, 7),
        (10, None, 0),
        (None, 10, 0),
    ],
)
def test_smoothing_reaches_no_farther_than_was_tested(trained, mapped, radius):
    assert Smoothing(7, trained).radius_for(mapped) == radius


def plain_filter(probabilities, discriminants, mixing, radius):
    current = probabilities / probabilities.sum(axis=0)
    guide = np.concatenate([discriminants / 5, current / 1.2])
    for distance in (1, 2, 4, 8)[: RADII.index(radius) + 1]:
        for axis in (1, 2):
            total = current.copy()
            for shift in (distance, -distance):
                source = np.indices(mixing.shape)[axis - 1] - shift
                allowed = mixing & np.roll(mixing, shift, axis - 1) & (source >= 0) & (source < guide.shape[axis])
                weights = np.maximum(1 - np.sum((guide - np.roll(guide, shift, axis)) ** 2, axis=0), 0) ** 2
                total += allowed * weights * np.roll(current, shift, axis)
            current = total
        current /= current.sum(axis=0)
    return current


@given(st.integers(0, 1000), st.integers(1, 50), st.integers(1, 150), st.sampled_from(RADII))
def test_the_filter_agrees_with_plain_numpy(seed, height, width, radius):
    rng = np.random.default_rng(seed)
    probabilities, discriminants = rng.random((4, height, width)), rng.normal(size=(3, height, width))
    mixing = rng.random((height, width)) < 0.8
    *_, smoothed = bilateral.smoothed_within_edges(probabilities, discriminants, mixing, radius)
    np.testing.assert_allclose(smoothed, plain_filter(probabilities, discriminants, mixing, radius), atol=1e-5)


def test_a_pixel_that_is_sure_of_its_class_keeps_it_among_others_that_are_sure_of_another():
    probabilities = np.zeros((2, 40, 40)) + np.array([0.95, 0.05])[:, None, None]
    probabilities[:, 20, 20] = 0.05, 0.95
    *_, smoothed = bilateral.smoothed_within_edges(probabilities, np.zeros((3, 40, 40)), np.ones((40, 40), bool), 15)
    np.testing.assert_allclose(smoothed, probabilities, atol=1e-6)


@given(st.integers(0, 1000), st.integers(1, 12), st.integers(1, 6), st.sampled_from([0, 1e-3, 1e4]))
def test_the_discriminants_have_unit_variance_within_the_classes(seed, bands, classes, scale):
    rng, y = np.random.default_rng(seed), np.arange(120) % classes
    values = scale * (rng.normal(5, 1, (classes, bands))[y] + rng.normal(size=(120, bands)))
    weights = fit_discriminants(values, y)
    projected = values @ weights[:, :-1].T + weights[:, -1]
    variance = np.mean([projected[y == k].var(axis=0).sum() for k in range(classes)])
    assert variance == pytest.approx(1 if scale and classes > 1 else 0, abs=1e-3)
