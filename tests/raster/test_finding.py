"""Each product once, in a folder of downloads."""

import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest

from orf_engine import OrfError
from orf_engine.raster.cube import Cube
from orf_engine.raster.finding import find_images, image_stem
from tools.simulated_products import WRITERS


@pytest.mark.parametrize("together", [False, True], ids=["a folder each", "one folder"])
def test_each_product_is_found_once_and_nothing_else(product, raster, tmp_path, together):
    sensors = []
    for kind in WRITERS:
        folder, written = product(kind, "all" if together else kind)
        sensors.append(written.sensor)
    raster(np.ones((3, 2, 2), "uint8"), "ortho.tif"), raster(np.ones((2, 2), "uint8"), "ortho_map.tif")
    with zipfile.ZipFile(tmp_path / "lakes.zip", "w") as archive:
        archive.writestr("lakes.shp", "")
    found = find_images([tmp_path, folder])
    assert sorted(Cube(path).sensor for path in found) == sorted([*sensors, ""])
    assert len(set(map(image_stem, found))) == len(found) and not any("MTD" in image_stem(path) for path in found)


def test_an_archive_beside_its_unpacked_copy_counts_once(product, originals, tmp_path):
    safe = product("Sentinel-2 L2A")[1].main.parent
    for name in ("s2", "s2 (1)"):
        shutil.make_archive(tmp_path / name, "zip", safe.parent)
    tar = shutil.make_archive(tmp_path / "landsat", "tar", originals["Landsat 9"][0])
    assert find_images([tmp_path]) == [str(safe), tar]


def test_an_order_of_several_scenes_gives_each(product, tmp_path):
    for kind in ("PlanetScope", "EMIT"):
        folder, _ = product(kind)
    order = shutil.make_archive(tmp_path / "order", "zip", folder)
    assert [Cube(path).sensor for path in find_images([order])] == ["PlanetScope SuperDove", "EMIT"]
    with pytest.raises(OrfError, match="holds 2 images"):
        Cube(order)


def test_what_is_incomplete_is_listed_so_that_it_can_be_named(product, write, tmp_path):
    product("Landsat 9")[1].main.unlink()
    write(b"PK", "cut.zip")
    found = find_images([tmp_path])
    assert [Path(path).suffix for path in found] == [".zip", ".txt"]
    for path in found:
        with pytest.raises(OrfError, match=Path(path).name):
            Cube(path)


def test_images_of_several_bands_are_not_taken_for_the_bands_of_one(raster, tmp_path):
    paths = [str(raster(np.ones((3, 2, 2), "uint8"), f"block_B{number}.tif")) for number in (1, 2)]
    assert find_images([tmp_path]) == paths
