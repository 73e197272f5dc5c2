import asyncio
import csv
import os
import shutil
import signal
import subprocess
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pytest
import rasterio
from rasterio.env import get_gdal_config

from orf_engine import OrfError
from orf_engine.cli import main
from orf_engine.errors import Cancelled
from orf_engine.files import outputs as outputs_module
from orf_engine.files.companions import companions
from orf_engine.jobs import BatchClassify, Train
from orf_engine.raster.maps.writing import read_origin
from orf_engine.raster.pixels import cube as cube_module
from orf_engine.runtime.progress import Progress
from orf_engine.workflows import batchclassify

pytestmark = pytest.mark.slow


@pytest.fixture
def tile(simulator, raster, tmp_path):
    (tmp_path / "tiles").mkdir()

    def tile(name, scale=1, shape=(48, 60), **details):
        (tmp_path / "tiles" / name).parent.mkdir(exist_ok=True)
        return raster(scale * simulator.cube(simulator.truth(*shape), **details), f"tiles/{name}", simulator.tags())

    return tile


@pytest.fixture
def batch(model, tmp_path, log):
    def batch(progress=None, **options):
        options = {"folder": tmp_path / "tiles", "model": model, "output": tmp_path / "maps", **options}
        result = BatchClassify(**options).run(progress or log.progress)
        with open(result.values["table"], encoding="utf-8") as file:
            return list(csv.DictReader(file))

    return batch


def statuses(rows):
    return {row["map"] or row["image"]: row["status"] for row in rows}


def test_a_folder_is_mapped_past_a_bad_file_with_a_table_of_areas(simulator, tile, batch, read, log, model, tmp_path):
    tile("a.tif"), tile("june/b.tif", scale=100), tile("july/b.tif")
    (tmp_path / "tiles/broken.tif").write_text("no image")
    rows = batch()
    assert statuses(rows) == {
        **dict.fromkeys(["a_map.tif", "june_b_map.tif", "july_b_map.tif"], "mapped"),
        "broken.tif": "failed",
    }
    assert log.says("broken.tif is not mapped")
    assert all(np.array_equal(read(path), simulator.truth() + 1) for path in (tmp_path / "maps").glob("*.tif"))
    assert [(row["class"], float(row["area_ha"])) for row in rows[:3]] == [(name, 9.6) for name in simulator.names]
    assert main(["batch", str(tmp_path / "tiles"), "--model", str(model), "--output", str(tmp_path / "maps")]) == 3


def test_a_second_run_keeps_only_what_is_whole_and_from_the_same_image_and_options(tile, batch, tmp_path):
    for name in "abc":
        tile(f"{name}.tif")
    batch(output=tmp_path / "tiles")
    tile("b.tif", seed=9)
    cut = tmp_path / "tiles/c_map.tif"
    cut.write_bytes(cut.read_bytes()[:-20])
    assert statuses(batch(output=tmp_path / "tiles")) == {
        "a_map.tif": "kept",
        "b_map.tif": "mapped",
        "c_map.tif": "mapped",
    }
    assert set(statuses(batch(output=tmp_path / "tiles", smoothing=1)).values()) == {"mapped"}


def test_two_batches_that_each_hold_an_ortho_keep_both_maps(simulator, tile, batch, read, tmp_path):
    tile("march/ortho.tif"), tile("june/ortho.tif", shape=(24, 60))
    batch(folder=tmp_path / "tiles/march")
    rows = batch(folder=tmp_path / "tiles/june")
    assert {(row["folder"], row["image"], row["map"], row["status"], row["area_ha"]) for row in rows} == {
        ("march", "ortho.tif", "ortho_map.tif", "earlier", "9.6"),
        ("june", "ortho.tif", "june_ortho_map.tif", "mapped", "4.8"),
    }
    assert np.array_equal(read(tmp_path / "maps/ortho_map.tif"), simulator.truth() + 1)
    assert statuses(batch()) == {"ortho_map.tif": "kept", "june_ortho_map.tif": "kept"}
    assert statuses(batch(smoothing=1)) == {"ortho_map.tif": "mapped", "june_ortho_map.tif": "mapped"}


def test_a_moved_image_keeps_its_map(tile, batch, tmp_path):
    tile("a.tif")
    batch()
    assert statuses(batch(folder=(tmp_path / "tiles").rename(tmp_path / "moved"))) == {"a_map.tif": "kept"}


def test_a_copied_image_has_its_map_replaced_when_the_options_change(tile, batch, tmp_path):
    tile("a.tif")
    batch()
    copy = shutil.copytree(tmp_path / "tiles", tmp_path / "copy", copy_function=shutil.copy)
    assert statuses(batch(folder=copy, smoothing=1)) == {"a_map.tif": "mapped"}


@pytest.mark.parametrize("whole_bytes", [1 << 24, 1 << 16])
def test_an_image_is_known_by_its_bytes_and_not_by_its_time(tile, batch, monkeypatch, whole_bytes):
    monkeypatch.setattr("orf_engine.mapping.batch._WHOLE_BYTES", whole_bytes)
    image = tile("a.tif")
    batch()
    os.utime(image, (1e9, 1e9))
    assert statuses(batch()) == {"a_map.tif": "kept"}
    with rasterio.open(image, "r+") as dataset:
        dataset.write(dataset.read(window=((5, 6), (5, 6))) * 1.01, window=((5, 6), (5, 6)))
    os.utime(image, (1e9, 1e9))
    assert statuses(batch()) == {"a_map.tif": "mapped"}


def test_equal_images_of_several_dates_keep_their_own_maps(tile, batch, tmp_path):
    tile("2024-05-01.tif"), tile("2024-06-01.tif")
    batch()
    (tmp_path / "tiles/2024-05-01.tif").rename(tmp_path / "tiles/2024-07-01.tif")
    assert statuses(batch()) == {
        "2024-05-01_map.tif": "earlier",
        "2024-06-01_map.tif": "kept",
        "2024-07-01_map.tif": "mapped",
    }


def test_a_summary_without_a_checksum_is_kept_as_it_is_replaced(tile, batch, tmp_path):
    tile("a.tif")
    batch()
    shutil.rmtree(tmp_path / "maps/records")
    table = tmp_path / "maps/summary.csv"
    table.write_text(noted := table.read_text() + "checked by boat\n")
    batch()
    assert (tmp_path / "maps/earlier/summary.csv").read_text() == noted != table.read_text()


def test_another_image_of_the_same_name_and_size_does_not_replace_a_map(tile, batch, tmp_path):
    tile("north/ortho.tif"), tile("south/ortho.tif", seed=9)
    batch(folder=tmp_path / "tiles/north")
    rows = batch(folder=tmp_path / "tiles/south")
    assert statuses(rows) == {"ortho_map.tif": "earlier", "south_ortho_map.tif": "mapped"}


def test_a_new_date_under_the_old_name_gets_a_map_of_its_own(tile, batch, tmp_path):
    for date in ("2024-03-04", "2024-06-01"):
        with rasterio.open(tile("latest.tif"), "r+") as dataset:
            dataset.update_tags(acquisition_date=date)
        rows = batch()
    dates = {"latest_map.tif": "2024-03-04", "tiles_latest_map.tif": "2024-06-01"}
    assert {row["map"]: row["date"] for row in rows} == dates
    for name, date in dates.items():
        with rasterio.open(tmp_path / "maps" / name) as dataset:
            assert (read_origin(dataset).date, read_origin(dataset).image) == (date, "tiles/latest.tif")


def test_a_users_file_with_the_name_of_a_map_stays(tile, batch, raster, tmp_path):
    tile("a.tif"), (tmp_path / "maps").mkdir()
    before = (theirs := raster(np.ones((4, 4), "uint8"), "maps/a_map.tif")).read_bytes()
    assert statuses(batch()) == {"tiles_a_map.tif": "mapped"} and theirs.read_bytes() == before


def test_a_summary_that_the_user_has_added_to_stays(tile, batch, tmp_path):
    tile("a.tif")
    batch(), batch()
    table = tmp_path / "maps/summary.csv"
    table.write_text(edited := table.read_text().replace("date", "date,checked by"))
    assert statuses(batch()) == {"a_map.tif": "kept"} and table.read_text() == edited
    assert sorted(path.name for path in table.parent.glob("*.csv")) == ["summary-2.csv", "summary.csv"]


def test_a_map_is_that_of_classify_in_any_order_of_arrival(tile, batch, classify, read, tmp_path):
    images = [tile(f"{n}.tif", noise=noise, seed=n) for n, noise in enumerate((0.001, 0.12, 0.05))]
    batch(output=tmp_path / "together")
    for arrived in (images[2:], images[1:], images):
        batch(folder=None, rasters=arrived)
    for image in images:
        for folder in ("together", "maps"):
            assert np.array_equal(read(tmp_path / folder / f"{image.stem}_map.tif"), classify(image))


def test_images_that_are_mapped_side_by_side_give_the_maps_and_the_log_of_one_after_another(
    tile, batch, read, tmp_path, monkeypatch
):
    monkeypatch.setattr(batchclassify, "_FEW_BANDS", 1000)
    for number in range(7):  # The first take longest.
        tile(f"{number}.tif", scale=100 if number % 3 else 1, shape=(200 - 25 * number, 60), noise=0.01 * number)
    (tmp_path / "tiles/3 broken.tif").write_text("no image")
    limit, filters = get_gdal_config("GDAL_CACHEMAX"), list(warnings.filters)

    def run(threads):
        lines = []
        progress = Progress(info=lines.append, warn=lambda text: lines.append(f"Warning: {text}"))
        rows = batch(progress, threads=threads, output=tmp_path / f"on {threads}")
        maps = [read(path).tolist() for path in sorted((tmp_path / f"on {threads}").glob("*.tif"))]
        return rows, maps, [line for line in lines if "Compiling" not in line]

    rows, maps, lines = run(4)
    assert len(maps) == 7 and any(line.startswith("Warning: 3 broken.tif") for line in lines)
    assert (get_gdal_config("GDAL_CACHEMAX"), warnings.filters) == (limit, filters)
    assert (rows, maps, lines) == run(1)


def test_the_inputs_of_a_batch_are_looked_up_as_often_however_many_there_are(tile, batch, tmp_path, monkeypatch):
    images = [tile(f"{number}.tif") for number in range(6)]
    looked_up = []
    monkeypatch.setattr(outputs_module, "companions", lambda path: looked_up.append(path.name) or companions(path))

    def lookups(count):
        looked_up.clear()
        batch(folder=None, rasters=images[:count], output=tmp_path / f"of {count}")
        return looked_up.count("0.tif")

    assert lookups(6) == lookups(2) > 0


def test_an_overcast_image_among_clear_ones_is_refused_as_by_classify(real_data, batch, classify, read, tmp_path):
    folder, model = real_data / "scenes/slovenia", tmp_path / "slovenia.orf"
    labels = folder / "slovenia_labels.tif"
    Train(raster=folder / "slovenia_cube.tif", label_raster=labels, model=model, trees=10, folds=0).run()
    images = sorted(folder.glob("slovenia_c*.tif"))
    rows = {row["image"]: row for row in batch(folder=None, rasters=images, model=model)}
    assert sorted(row["status"] for row in rows.values()) == ["failed", "mapped", "mapped", "mapped"]
    for image in images:
        if (row := rows[image.name])["map"]:
            assert np.array_equal(read(tmp_path / "maps" / row["map"]), classify(image, model=model))
            continue
        with pytest.raises(OrfError) as refusal:
            classify(image, model=model)
        assert row["problem"] == str(refusal.value)


def test_a_batch_with_nothing_to_map_is_an_error(tile, batch, tmp_path):
    with pytest.raises(OrfError, match="no images"):
        batch()
    (tmp_path / "tiles/broken.tif").write_text("no image")
    with pytest.raises(OrfError, match=r"No image could be mapped. broken.tif"):
        batch()


@pytest.fixture
def cluster():
    """A cluster in this process, as yet without workers."""
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "protocol": "tcp", "processes": False, "dashboard_address": None}
    with distributed.LocalCluster(
        n_workers=0, threads_per_worker=2, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"}, **options
    ) as cluster:
        yield cluster


def cancelled_after(seconds):
    deadline = time.monotonic() + seconds
    return Progress(cancelled=lambda: time.monotonic() > deadline)


def test_results_that_are_slow_to_arrive_are_waited_for(simulator, tile, batch, read, cluster, tmp_path, monkeypatch):
    tile("a.tif")
    monkeypatch.setattr(cube_module, "_WINDOW_PIXELS", 600)
    gather = cluster.scheduler.handlers["gather"]

    async def slow_gather(keys):
        await asyncio.sleep(0.4)
        return await gather(keys)

    cluster.scheduler.handlers["gather"] = slow_gather
    cluster.scale(1)
    cluster.wait_for_workers(1, timeout=120)
    batch(cancelled_after(60), scheduler=cluster.scheduler_address)
    assert np.array_equal(read(tmp_path / "maps/a_map.tif"), simulator.truth() + 1)


def test_waiting_for_a_cluster_can_be_cancelled(tile, batch, cluster, tmp_path):
    tile("a.tif")
    with pytest.raises(Cancelled):
        batch(Progress(cancelled=lambda: len(cluster.scheduler.tasks) > 1), scheduler=cluster.scheduler_address)
    assert not list((tmp_path / "maps").glob("*.tif"))


def test_a_cluster_gives_the_same_maps_also_when_a_worker_is_killed(tile, batch, read, cluster, tmp_path, monkeypatch):
    tile("a.tif", shape=(200, 120), noise=0.02), tile("b.tif", noise=0.02)
    monkeypatch.setattr(cube_module, "_WINDOW_PIXELS", 600)
    batch(smoothing=1)
    command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address]
    command += ["--nthreads=1", "--no-nanny", "--no-dashboard", "--host=127.0.0.1", "--dashboard-address=127.0.0.1:0"]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    workers = [subprocess.Popen(command, env=environment, cwd=tmp_path, stderr=subprocess.DEVNULL) for _ in "ab"]

    def kill_one_in_mid_run():
        if cluster.scheduler.n_tasks > 15:
            workers[0].kill()

    try:
        cluster.wait_for_workers(2, timeout=120)
        watching = Progress(cancelled=kill_one_in_mid_run)
        batch(watching, smoothing=1, scheduler=cluster.scheduler_address, output=tmp_path / "shared")
        assert workers[0].wait(10) == -signal.SIGKILL
    finally:
        for worker in workers:
            worker.kill()
            worker.wait()
    for name in ("a_map.tif", "b_map.tif"):
        assert np.array_equal(read(tmp_path / "shared" / name), read(tmp_path / "maps" / name))
