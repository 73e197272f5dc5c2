"""Maps as users really have them: nothing that is missing, unseen or unmatched may pass for a zero."""

import numpy as np
import pytest
import rasterio
from rasterio.enums import Resampling

from orf_engine.classes import is_obscured
from orf_engine.errors import OrfError
from orf_engine.raster.classified import ClassRaster

NAMES = {1: "Healthy", 2: "Infested", 3: "Water"}
#: 450 ha healthy, 270 ha infested and 180 ha water.
SITE = np.repeat([1, 2, 3], [450, 270, 180]).reshape(30, 30)
WORSE = np.where(np.arange(30)[:, None] < 5, 2, SITE)


def infested(figures):
    return [(entry["date"], entry["infested_ha"]) for entry in figures["dates"]]


def test_day_first_names_with_a_time(site):
    maps = site.map(WORSE, NAMES, "c_28-03-2024_09-15.tif"), site.map(SITE, NAMES, "c_14-03-2024_11-30.tif")
    assert infested(site.infestation(*maps)) == [("2024-03-14", 270), ("2024-03-28", 420)]


def test_ambiguous_names_ask_for_dates(site):
    maps = site.map(SITE, NAMES, "04-03-2024.tif"), site.map(WORSE, NAMES, "02-05-2024.tif")
    with pytest.raises(OrfError, match=r"may be 2024-03-04 or 2024-04-03.*--dates"):
        site.infestation(*maps)
    assert infested(site.infestation(*maps, dates="04-03-2024=2024-03-04"))[1] == ("2024-05-02", 420)
    assert infested(site.infestation(maps[0])) == [("04-03-2024.tif", 270)]


def test_a_missing_date_is_asked_for_by_name(site):
    maps = site.map(WORSE, NAMES, "2024-05-02.tif"), site.map(SITE, NAMES, "Ortho.tif")
    with pytest.raises(OrfError, match=r"No date was found for Ortho\.tif"):
        site.infestation(*maps)
    assert infested(site.infestation(*maps, dates="ortho.tif=2024-03-04")) == [("2024-03-04", 270), ("2024-05-02", 420)]
    with pytest.raises(OrfError, match="does not name one of the maps"):
        site.infestation(*maps, dates="other.tif=2024-03-04")


def test_a_map_takes_the_date_of_its_image_or_that_ones_folder(site):
    first = site.map(SITE, NAMES, "a.tif", image="downloads/S2_20240304.tif")
    last = site.map(WORSE, NAMES, "b.tif", image="2 May 2024/ortho_2048.tif")
    assert infested(site.infestation(last, first)) == [("2024-03-04", 270), ("2024-05-02", 420)]
    with ClassRaster(last) as raster:
        assert raster.date == "2024-05-02"


@pytest.mark.parametrize("dtype", ["int32", "float32"])
def test_averaged_overviews_are_not_read(site, dtype):
    path = site.map(np.tile(np.array([10, 200], dtype), (4, 1050)))
    with rasterio.open(path, "r+") as dataset:
        dataset.build_overviews([2], Resampling.average)
    assert site.infestation(path, infested="200", healthy="10")["dates"][0]["infested_ha"] == 4200
    with ClassRaster(path) as raster:
        raster.read(shape=(2, 700))
        assert raster.classes.codes == (10, 200)


def test_names_of_what_hides_the_ground():
    hiding = ["Clouds", "cloud_shadow", "CloudShadow", "Thin cirrus", "Cloud (high probability)", "Sun glint", "HAZE 2"]
    assert all(map(is_obscured, [*hiding, "Smoke", "Tree shadow", "Cloud/shadow", "Nubes", "Not seen"]))
    assert not any(map(is_obscured, ["Cloud forest", "Smoke bush", "Infested (shadow)", "Reeds in shadow", "Hazel"]))
