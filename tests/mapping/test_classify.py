import json
import subprocess
import sys
import threading
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import rasterio
import rasterio.shutil
from hypothesis import given
from hypothesis import strategies as st
from rasterio.control import GroundControlPoint
from rasterio.windows import Window
from scipy import ndimage

from orf_engine import OrfError
from orf_engine.errors import Cancelled
from orf_engine.geo.features import Features
from orf_engine.jobs import Classify, Train
from orf_engine.mapping import make_map as mapmaker
from orf_engine.mapping.postprocess import sieved
from orf_engine.raster.maps.writing import read_legend, read_origin
from orf_engine.raster.pixels import cube as cube_module
from orf_engine.runtime.progress import Progress

NO_DATA = 255


def test_the_map_is_right_and_lies_on_the_images_grid(simulator, image, classify, tmp_path):
    assert np.array_equal(classify(image), simulator.truth() + 1)
    with rasterio.open(image) as source, rasterio.open(tmp_path / "map.tif") as result:
        assert (result.crs, result.transform, result.shape) == (source.crs, source.transform, source.shape)
        assert result.profile["tiled"] and result.compression is not None and result.nodata == NO_DATA
        legend = read_legend(result)
        assert legend.names == ("healthy", "infested", "water")
        assert "#" + bytes(result.colormap(1)[3][:3]).hex() == legend.colours[2]
        assert read_origin(result).matrix is None  # A library's accuracy is not the map's.


def test_an_unrectified_image_hands_on_its_control_points(simulator, raster, classify, tmp_path):
    points = [GroundControlPoint(row, column, 1000 + column, 500 - row) for row in (0, 48) for column in (0, 60)]
    classify(raster(simulator.cube(simulator.truth()), edit=simulator.tags(), transform=None, gcps=points))
    with rasterio.open(tmp_path / "map.tif") as result:
        assert [(point.x, point.y) for point in result.gcps[0]] == [(point.x, point.y) for point in points]
        assert result.gcps[1] == "EPSG:32633"


@pytest.mark.parametrize(
    ("names", "codes"),
    [
        ([0, 255, 7], [0, 255, 7]),
        ([3, 70000, 1], [3, 70000, 1]),
        ([-1, 10, 2], [1, 3, 2]),
        (["é", "<b>", "=A1"], [3, 1, 2]),
    ],
)
def test_whole_number_labels_keep_their_values_and_others_are_numbered(
    simulator, image, classify, tmp_path, names, codes
):
    Train(spectra=simulator.library(tmp_path / "a.csv", names=names), model=tmp_path / "a.orf", trees=10, folds=0).run()
    assert np.array_equal(classify(image, model=tmp_path / "a.orf"), np.array(codes)[simulator.truth()])
    with rasterio.open(tmp_path / "map.tif") as result:
        assert result.nodata not in codes
        assert set(read_legend(result).names) == set(map(str, names))
    assert "<b>" not in (tmp_path / "map.qml").read_text(encoding="utf-8")


LAYOUTS = {
    "bsq.img": {"driver": "ENVI", "interleave": "bsq"},
    "bil.img": {"driver": "ENVI", "interleave": "bil"},
    "bip.img": {"driver": "ENVI", "interleave": "bip"},
    "bands.tif": {"interleave": "band"},
    "big-endian.tif": {"endianness": "big"},
    "tiled.tif": {"tiled": True, "blockxsize": 16, "blockysize": 16},
    "packed.tif": {"tiled": True, "blockxsize": 16, "blockysize": 32, "compress": "deflate"},
}


@pytest.mark.slow
@pytest.mark.parametrize("name", LAYOUTS)
def test_every_layout_and_thread_count_gives_the_same_probabilities(
    simulator, raster, classify, read, tmp_path, monkeypatch, name
):
    values = np.round(simulator.cube(simulator.truth()) * 10000).astype("int16")
    values[7] = -9999  # an empty band
    table = tmp_path / "bands.csv"
    table.write_text("wavelength\n" + "\n".join(map(str, simulator.wavelengths)))
    classify(raster(values, nodata=-9999), wavelengths=table, probabilities=tmp_path / "a.tif", threads=1)
    monkeypatch.setattr(cube_module, "_WINDOW_PIXELS", 300)
    other = raster(values, name, nodata=-9999, **LAYOUTS[name])
    assert np.array_equal(
        classify(other, wavelengths=table, probabilities=tmp_path / "b.tif", threads=3), simulator.truth() + 1
    )
    assert np.array_equal(read(tmp_path / "a.tif"), read(tmp_path / "b.tif"))


@pytest.mark.parametrize("name", LAYOUTS)
def test_any_window_of_any_layout_reads_as_it_was_written(raster, name):
    values = np.random.default_rng(0).integers(1, 9999, (7, 48, 60)).astype("int16")
    with cube_module.Cube(raster(values, name, **LAYOUTS[name])) as cube:
        for window in (Window(0, 0, 60, 48), Window(0, 9, 60, 20), Window(5, 3, 40, 1), Window(33, 17, 27, 31)):
            for columns in (np.arange(7), np.array([5, 1])):
                assert np.array_equal(cube.read(window, columns), values[columns][(slice(None), *window.toslices())])
        assert np.array_equal(cube.read(Window(0, 0, 60, 48)), values)


def test_a_vrt_gives_the_map_of_its_source(simulator, image, classify, tmp_path):
    rasterio.shutil.copy(image, tmp_path / "image.vrt", driver="VRT")
    assert np.array_equal(classify(tmp_path / "image.vrt"), simulator.truth() + 1)


@pytest.mark.parametrize("fill", [np.nan, np.inf, -3.4e38, "tag", "mask"])
def test_no_data_stays_no_data_in_every_output(simulator, raster, classify, read, tmp_path, fill):
    values, hole = simulator.cube(simulator.truth()), np.zeros((48, 60), bool)
    hole[5:9, 20:31] = True

    def edit(dataset):
        simulator.tags()(dataset)
        if fill == "mask":
            dataset.write_mask(~hole)

    if fill != "mask":
        values[3, hole] = -5 if fill == "tag" else fill
    extras = {name: tmp_path / f"{name}.tif" for name in ("probabilities", "confidence", "unlikeness")}
    codes = classify(raster(values, edit=edit, nodata=-5 if fill == "tag" else None), **extras)
    assert np.array_equal(codes, np.where(hole, NO_DATA, simulator.truth() + 1))
    probabilities, confidence, unlikeness = map(read, extras.values())
    assert np.array_equal(np.isnan(confidence), hole) and np.array_equal(np.isnan(unlikeness), hole)
    assert np.allclose(probabilities.sum(axis=0)[~hole], 1, atol=1e-5)
    assert np.array_equal(probabilities.max(axis=0), confidence, equal_nan=True)


def test_with_a_no_data_value_of_zero_water_that_is_zero_in_some_bands_is_data(simulator, raster, classify):
    truth = simulator.truth()
    values = np.round(simulator.cube(truth) * 10000).clip(0).astype("uint16")
    values[-2:, truth == 2] = 0
    values[:, :2] = 0
    codes = classify(raster(values, edit=simulator.tags(), nodata=0), unknown=False)
    assert (codes[:2] == NO_DATA).all() and np.array_equal(codes[2:], truth[2:] + 1)


def test_a_mask_of_polygons_or_a_raster_limits_the_map(simulator, image, raster, classify):
    ring = [
        (400_100, 5_800_000),
        (400_300, 5_800_000),
        (400_300, 5_799_800),
        (400_100, 5_799_800),
        (400_100, 5_800_000),
    ]
    inside = np.zeros((48, 60), "uint8")
    inside[:20, 10:30] = 1
    expected = np.where(inside, simulator.truth() + 1, NO_DATA)
    lake = Features([{"type": "Polygon", "coordinates": [ring]}], {}, "EPSG:32633")
    assert np.array_equal(classify(image, mask=lake), expected)
    assert np.array_equal(classify(image, mask_raster=raster(inside, "mask.tif")), expected)
    with pytest.raises(OrfError, match="no pixels with data inside the mask"):
        classify(image, mask_raster=raster(0 * inside, "empty.tif"))


def test_bare_ground_becomes_unknown_and_its_share_is_reported(simulator, raster, classify, log, tmp_path):
    values = simulator.cube(simulator.truth())
    values[:, :12] = np.linspace(0.1, 0.4, len(values))[:, None, None]
    image = raster(values, edit=simulator.tags())
    codes = classify(image, report=tmp_path / "map.html")
    assert (codes[:12] == 4).all() and np.array_equal(codes[12:], simulator.truth()[12:] + 1)
    assert log.says("25.0% of the pixels") and not log.says("fitted again")
    figures = json.loads((tmp_path / "map.json").read_text())
    assert figures["unknown_share"] == 0.25
    assert figures["classes"][3] == {"name": "Unknown", "code": 4, "pixels": 720, "mapped_area_ha": pytest.approx(7.2)}
    assert classify(image, unknown=False).max() == 3


def test_cloud_that_no_mask_marks_is_not_seen(simulator, raster, model, read, classify, tmp_path):
    values = simulator.cube(simulator.truth())
    values[:, :12] = np.random.default_rng(0).normal(0.7, 0.002, values[:, :12].shape)
    image = raster(values, edit=simulator.tags())
    result = Classify(raster=image, model=model, output=tmp_path / "map.tif").run()
    codes = read(tmp_path / "map.tif")
    assert (codes[:12] == 255).all() and np.array_equal(codes[12:], simulator.truth()[12:] + 1)
    assert "Not seen, for cloud, shadow or snow: 7.2" in result.summary and result.values["unknown_share"] == 0
    assert classify(image, unknown=False).max() == 3


def test_a_few_white_roofs_are_unknown_and_not_cloud(simulator, raster, classify):
    values = simulator.cube(simulator.truth())
    values[:, 5, :6] = np.random.default_rng(0).normal(0.7, 0.002, (len(values), 6))
    assert (classify(raster(values, edit=simulator.tags()))[5, :6] == 4).all()


@pytest.fixture
def speckled(simulator, raster):
    truth = simulator.truth(300, 290)
    flipped = np.where(np.random.default_rng(0).random(truth.shape) < 0.15, (truth + 1) % 3, truth)
    values = simulator.cube(flipped)
    values[:, 250:262, 100:270] = np.nan
    return raster(values, edit=simulator.tags()), truth


def test_smoothing_and_the_minimum_unit_remove_speckle_without_seams(speckled, classify, monkeypatch):
    image, truth = speckled
    for options in ({"smoothing": 2, "min_patch": 9}, {"min_patch": 9}, {"smoothing": 1, "min_patch": 30}):
        whole = classify(image, **options)
        assert np.mean((whole == truth + 1)[whole != NO_DATA]) > 0.93
        assert (whole[250:262, 100:270] == NO_DATA).all()
        with monkeypatch.context() as patch:
            patch.setattr(mapmaker, "_TILE_BYTES", 1)
            assert np.array_equal(classify(image, **options), whole)


def test_pixels_below_the_least_confidence_are_unknown(simulator, raster, classify, read, tmp_path):
    noisy = raster(simulator.cube(simulator.truth(), noise=0.1), edit=simulator.tags())
    codes = classify(noisy, smoothing=1, force=True, min_confidence=0.7, confidence=tmp_path / "c.tif")
    assert np.array_equal(codes == 4, read(tmp_path / "c.tif") < np.float32(0.7)) and (codes == 4).any()


@given(st.integers(0, 1000), st.integers(2, 8))
def test_a_sieve_keeps_large_patches_and_leaves_no_small_one(seed, least):
    index = np.random.default_rng(seed).choice(3, (20, 20), p=[0.7, 0.2, 0.1]).astype("uint8")
    result = sieved(index, least, NO_DATA)
    for k in range(3):
        before, after = ndimage.label(index == k)[0], ndimage.label(result == k)[0]
        assert (result[(before > 0) & (np.bincount(before.ravel())[before] >= least)] == k).all()
        if least > 3:  # a smaller unit also grows its large patches less far
            assert np.bincount(after.ravel())[1:].min(initial=least) >= least


def test_memory_does_not_grow_with_the_image(simulator, raster, classify, monkeypatch):
    monkeypatch.setattr(cube_module, "_WINDOW_PIXELS", 4096)
    peaks = []
    for height in (200, 200, 800):
        image = raster(np.tile(simulator.cube(simulator.truth(100, 256)), (1, height // 100, 1)), edit=simulator.tags())
        tracemalloc.start()
        classify(image, threads=1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] - peaks[1] < 0.1 * 600 * 256 * 60 * 4


def test_a_cancel_leaves_the_earlier_map_and_nothing_else(image, classify, model, tmp_path):
    classify(image)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for moment in (0.05, 0.5, 0.96):
        stop = threading.Event()
        progress = Progress(show=lambda done, at=moment, stop=stop: done >= at and stop.set(), cancelled=stop.is_set)
        with pytest.raises(Cancelled):
            Classify(raster=image, model=model, output=tmp_path / "map.tif", smoothing=1).run(progress)
        assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_an_output_may_not_replace_an_input_or_its_header(simulator, image, raster, classify, model):
    envi = raster(simulator.cube(simulator.truth()), "cube.img", driver="ENVI")
    for source, options in (
        (image, {"output": image}),
        (envi, {"output": envi.with_suffix(".hdr")}),
        (image, {"save_model": model}),
    ):
        content = next(iter(options.values())).read_bytes()
        with pytest.raises(OrfError, match="is one of the inputs"):
            classify(source, **options)
        assert next(iter(options.values())).read_bytes() == content


@pytest.mark.parametrize("name", ["bsq.img", "bands.tif", "tiled.tif", "packed.tif"])
def test_a_truncated_image_is_refused(simulator, raster, classify, tmp_path, name):
    image = raster(simulator.cube(simulator.truth()), name, **LAYOUTS[name])
    image.write_bytes(image.read_bytes()[: image.stat().st_size * 3 // 4])
    with pytest.raises(OrfError, match=f"{name}.* (incomplete|as a raster)"):
        classify(image)
    assert not (tmp_path / "map.tif").exists()


def run_python(code, *arguments):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2])


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_a_full_disk_is_an_error_and_leaves_no_file(speckled, classify, model, tmp_path):
    classify(speckled[0])  # so that nothing is left to compile
    full = (
        "import resource, sys; from orf_engine.cli import main;"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (6000, 6000)); sys.exit(main())"
    )
    result = run_python(full, "classify", speckled[0], "--model", model, "--output", tmp_path / "full" / "map.tif")
    assert result.returncode == 1 and "disk may be full" in result.stderr and "Traceback" not in result.stderr
    assert not list((tmp_path / "full").iterdir())


def test_a_killed_run_leaves_nothing_under_the_final_name(image, model, tmp_path):
    killed = (
        "import os, sys; from orf_engine.jobs import Classify; from orf_engine.runtime.progress import Progress;"
        "job = Classify(raster=sys.argv[1], model=sys.argv[2], output=sys.argv[3]);"
        "job.run(Progress(info=lambda line: 'unlike' in line and os._exit(9)))"
    )
    assert run_python(killed, image, model, tmp_path / "map.tif").returncode == 9
    assert not list(tmp_path.glob("map*"))


def test_classifying_loads_no_library_that_it_does_not_need(image, classify, model, tmp_path):
    classify(image)
    code = (
        "import sys; from orf_engine.cli import main; main(); print({'sklearn', 'matplotlib', 'qgis'} & {*sys.modules})"
    )
    result = run_python(code, "classify", image, "--model", model, "--output", tmp_path / "é dir" / "my map.tif")
    assert result.stdout.splitlines()[-1] == "set()" and (tmp_path / "é dir" / "my map.tif").is_file()


def test_an_image_too_large_to_sample_whole_or_to_hold_is_mapped(simulator, raster, classify, monkeypatch):
    monkeypatch.setattr("orf_engine.raster.pixels.pixel_sample._WHOLE_VALUES", 1000)
    monkeypatch.setattr("orf_engine.mapping.scratch._IN_MEMORY_BYTES", 1000)
    truth = simulator.truth(64, 600)
    values = simulator.cube(truth)
    assert np.array_equal(classify(raster(values, edit=simulator.tags())), truth + 1)
    values[:, 2:] = np.nan  # The patches now miss the data.
    assert np.array_equal(classify(raster(values, edit=simulator.tags()))[:2], truth[:2] + 1)
