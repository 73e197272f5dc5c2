import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orf_engine.cli import main
from orf_engine.errors import Cancelled, NotRepresented
from orf_engine.files.vectors import read_features
from orf_engine.geo.grid import Grid
from orf_engine.jobs import BatchClassify, Cover, Train
from orf_engine.model.mixtures import Mixer
from orf_engine.model.regression import _gradients
from orf_engine.raster.formats.dataset import open_raster
from orf_engine.raster.maps.writing import read_origin
from orf_engine.runtime.progress import Progress

pytestmark = pytest.mark.slow


def averaged(values, factor=4):
    bands, height, width = values.shape
    return values.reshape(bands, height // factor, factor, width // factor, factor).mean(axis=(2, 4), dtype="float32")


@pytest.fixture(scope="module")
def fine():
    """Open water with healthy mats, each with a fringe of infested plants that is narrower than a coarse pixel."""
    rows, columns = np.indices((120, 120))
    distance = np.hypot(rows % 30 - 14.3, columns % 30 - 15.1)
    return np.select([distance < 9, distance < 10.5], [0, 1], 2)


@pytest.fixture(scope="module")
def shares(fine):
    return averaged(np.array([fine == k for k in range(3)]))


@pytest.fixture
def coarse(simulator, raster, fine):
    return raster(averaged(simulator.cube(fine)), edit=simulator.tags())


@pytest.fixture
def cover(model, tmp_path, read, log):
    def cover(image, **options):
        Cover(raster=image, **{"model": model, "output": tmp_path / "cover.tif", "threads": 1} | options).run(
            log.progress
        )
        return read(tmp_path / "cover.tif")

    return cover


def test_fractions_find_a_fringe_that_whole_pixels_miss(coarse, shares, model, classify, read, tmp_path):
    path = tmp_path / "c.tif"
    assert main(["cover", str(coarse), "--model", str(model), "--output", str(path)]) == 0
    fractions = read(path)
    assert fractions.min() >= 0 and np.allclose(fractions.sum(axis=0), 1, atol=1e-5)
    assert np.abs(fractions - shares).mean() < 0.03
    assert abs(fractions[1].mean() / shares[1].mean() - 1) < 0.15
    assert np.abs(fractions[1] - shares[1]).mean() < np.abs((classify(coarse) == 2) - shares[1]).mean() / 2
    with open_raster(path) as dataset, open_raster(coarse) as image:
        assert dataset.descriptions == ("healthy", "infested", "water") and Grid.of(dataset) == Grid.of(image)
        assert dataset.tags()["ORF_COVER"] == "fractions" and read_origin(dataset).matrix is None


def test_pure_pixels_stay_pure_and_an_absent_class_stays_absent(simulator, raster, cover):
    truth = 2 * (simulator.truth() > 0)
    fractions = cover(raster(simulator.cube(truth), edit=simulator.tags()))
    assert np.take_along_axis(fractions, truth[None], 0).mean() > 0.98
    assert fractions[1].mean() < 0.01


def test_another_sensor_and_unit(simulator, raster, fine, shares, cover):
    at = np.arange(455.0, 950, 45)
    image = raster(10_000 * averaged(simulator.cube(fine, at)), edit=simulator.tags(at, fwhm=30))
    assert np.abs(cover(image) - shares).mean() < 0.04


def test_any_model_will_do(simulator, coarse, shares, cover, tmp_path):
    options = {"classifier": "cart", "derivative": 1, "brightness": True}
    Train(spectra=simulator.library(tmp_path / "l.csv"), model=tmp_path / "m.orf", folds=0, **options).run()
    assert np.abs(cover(coarse, model=tmp_path / "m.orf") - shares).mean() < 0.03


def test_cloud_no_data_and_masked_pixels_are_empty_never_zero(simulator, raster, fine, cover, tmp_path):
    values = averaged(simulator.cube(fine))
    values[:, :5], values[3, 5:8] = 0.8 + 0.1 * values[:, :5], np.nan
    mask = raster((np.arange(30)[:, None] < np.full(30, 28))[None].astype("uint8"), name="mask.tif")
    empty = np.isnan(cover(raster(values, edit=simulator.tags()), mask_raster=mask))
    assert empty[:, :8].all() and empty[:, 28:].all() and not empty[:, 8:28].any()


def test_an_overcast_image_is_refused_as_by_classify(simulator, raster, cover, tmp_path):
    with pytest.raises(NotRepresented):
        cover(raster(0.8 + 0.1 * simulator.cube(simulator.truth()), edit=simulator.tags()))
    assert not (tmp_path / "cover.tif").exists()


def test_threads_and_windows_change_nothing(coarse, cover, monkeypatch):
    whole = cover(coarse)
    monkeypatch.setattr("orf_engine.mapping.make_cover._TASK_BYTES", 12 * 70)
    np.testing.assert_allclose(cover(coarse, threads=2), whole, atol=1e-5)


def test_a_batch_writes_the_same_fractions_once_and_keeps_the_users_file(coarse, cover, model, read, tmp_path):
    expected = cover(coarse)
    (tmp_path / "cover.tif").unlink()
    (users := tmp_path / "image_fractions.tif").write_text("The user's")
    job = BatchClassify(folder=tmp_path, model=model, output=tmp_path, cover=True)
    (written,) = job.run().values["covers"]
    np.testing.assert_array_equal(read(written), expected)
    again = job.run()
    assert again.summary.startswith("Mapped 0 images. Kept 1") and again.values["covers"] == [written]
    assert users.read_text() == "The user's"


def test_cancel_leaves_nothing(coarse, model, tmp_path):
    done = []
    progress = Progress(show=done.append, cancelled=lambda: max(done, default=0) > 0.2)
    with pytest.raises(Cancelled):
        Cover(raster=coarse, model=model, output=tmp_path / "cover.tif").run(progress)
    assert not list(tmp_path.glob("cover*"))


@settings(max_examples=20)
@given(st.lists(st.integers(0, 3), min_size=1, max_size=8), st.integers(0, 99))
def test_a_mixture_holds_the_endmembers_of_its_fractions(labels, seed):
    y = np.array(labels)
    present = np.bincount(y, minlength=4) > 0
    # No two classes share a band, so no light meets both; parts of one class add at most what they hold.
    spectra = np.eye(4, dtype="float32")[y]
    mixer = Mixer(spectra, y, present / present.sum(), np.full(4, 0.25), np.zeros((1, 4), "float32"))
    mixed, fractions, parts = mixer.mix(50, np.random.default_rng(seed))
    assert np.allclose(fractions.sum(axis=1), 1) and not fractions[:, ~present].any()
    assert (fractions[parts == 0].max(axis=1, initial=1) == 1).all()
    assert (np.abs(mixed - fractions) <= fractions**2 + 0.1).all()


def test_the_gradients_are_those_of_the_cross_entropy():
    rng = np.random.default_rng(0)
    weights, biases = [rng.normal(size=s) for s in ((3, 4), (4, 4), (4, 5))], [rng.normal(size=n) for n in (4, 4, 5)]
    inputs, wanted = rng.normal(size=(6, 3)), np.hstack([rng.dirichlet(np.ones(n), 6) for n in (3, 2)])

    def loss():
        hidden = np.maximum(np.maximum(inputs @ weights[0] + biases[0], 0) @ weights[1] + biases[1], 0)
        heads = np.split(np.exp(hidden @ weights[2] + biases[2]), [3], axis=1)
        return -(wanted * np.log(np.hstack([head / head.sum(axis=1, keepdims=True) for head in heads]))).sum() / 6

    gradients = _gradients(weights, biases, inputs, wanted, np.array([0, 3, 5]))
    for array, gradient in zip((*weights, *biases), gradients, strict=True):
        before, step = loss(), 1e-7 * rng.normal(size=array.shape)
        array += step
        assert loss() - before == pytest.approx((gradient * step).sum(), rel=1e-3)


def test_potsdams_vegetation_from_the_berlin_library(real_data, cover, tmp_path):
    pytest.importorskip("pyogrio")
    Train(spectra=real_data / "tables/berlin_library.csv", model=tmp_path / "berlin.orf", folds=0).run()
    image = real_data / "scenes/enmap_potsdam/enmap_potsdam_cube.tif"
    points = read_features(image.with_name("vegetation_fraction_points.gpkg"))
    fractions = cover(image, model=tmp_path / "berlin.orf")
    with open_raster(image) as dataset:
        rows, columns = Grid.of(dataset).pixels(np.array([point["coordinates"] for point in points.geometries]))
    vegetation = fractions[[1, 3]].sum(axis=0)[rows, columns]
    assert np.abs(vegetation - points.column("vegetation_fraction")).mean() < 0.15
