"""Cover fractions in place of whole pixels."""

import numpy as np
import pytest
from rasterio.crs import CRS

from orf_engine.errors import OrfError
from orf_engine.geo.grid import Grid
from orf_engine.raster.cover_raster import create_cover_raster
from orf_engine.spectra.classes import Classes
from tests.assessment.conftest import UTM, UTM_CRS

from .test_inputs import NAMES, SITE, infested
from .test_zones import zone_fields


def cover(site, fractions, name, names=("Healthy", "Infested", "Water"), transform=UTM):
    grid = Grid(fractions.shape[2], fractions.shape[1], transform, CRS.from_user_input(UTM_CRS))
    classes = Classes(names, tuple(range(len(names))), ("#000000",) * len(names))
    with create_cover_raster(site.folder / name, grid, classes, 0, {}) as dataset:
        dataset.write(fractions.astype(np.float32))
    return site.folder / name


def even(*fractions):
    return np.tile(np.array(fractions, float)[:, None, None], (1, 30, 30))


def mixed(seed, n_classes=3):
    return np.random.default_rng(seed).dirichlet([0.5] * n_classes, (30, 30)).transpose(2, 0, 1)


def test_weed_that_never_fills_a_pixel_is_summed(site):
    maps = cover(site, even(0.3, 0.3, 0.4), "2023.tif"), cover(site, even(0.3, 0.1, 0.6), "2024.tif")
    figures = site.infestation(*maps, change=site.folder / "change.tif")
    assert [ha for _, ha in infested(figures)] == pytest.approx([270, 90])
    assert [figures[name]["mapped_ha"] for name in ("Cleared to open water", "Recovered")] == pytest.approx([180, 0])
    assert "sums of cover fractions" in site.page


def test_zones_hold_the_sums_of_their_fractions_and_the_parts_add_up(site, small_windows):
    dates = [mixed(seed, 4) for seed in range(3)]
    names = ("Infested lightly", "Water", "Healthy", "Infested heavily")
    maps = [cover(site, fractions, f"{2022 + k}.tif", names) for k, fractions in enumerate(dates)]
    fields = zone_fields(site, maps, [("a", 0, 0, 11, 30), ("b", 11, 0, 30, 30)])
    first, _, last = (np.add.reduceat((each[0] + each[3]).sum(axis=1), [0, 11]) for each in dates)
    assert fields["infest_ha"] == pytest.approx(last, abs=1e-3)
    assert fields["change_ha"] == pytest.approx(last - first, abs=1e-3)
    assert fields["hidden_ha"] == pytest.approx([0, 0], abs=1e-3)


def test_an_unchanged_site_keeps_its_cover_under_cloud(site):
    fractions, rows = mixed(0), np.arange(30)[:, None]
    maps = [cover(site, np.where(rows // 10 == k, np.nan, fractions), f"{2022 + k}.tif") for k in range(3)]
    dates = site.infestation(*maps)["dates"]
    assert [each["infested_ha"] for each in dates] == pytest.approx([fractions[1].sum()] * 3, abs=1e-3)
    assert [round(each["percent_seen"]) for each in dates] == [67] * 3


def test_a_fraction_of_cloud_hides_a_pixel_only_if_it_is_most_of_it(site):
    fractions = np.where(np.arange(30) < 10, even(0.1, 0.2, 0.7), even(0.2, 0.6, 0.2))
    (row,) = site.infestation(cover(site, fractions, "a.tif", ("Infested", "Water", "Cloud")))["zones"]
    assert (row["whole_mapped_infested_ha"], row["percent_seen"]) == pytest.approx((150, 200 / 3))


def test_tiles_other_grids_and_class_maps_can_share_a_series(site):
    west, east = (UTM * UTM.translation(shift, 0) for shift in (0, 10))
    part = even(0.5, 0.2, 0.3)[:, :, :20]
    tiles = [cover(site, part, f"{name}_20240502.tif", transform=place) for name, place in (("w", west), ("e", east))]
    figures = site.infestation(site.map(SITE, NAMES, "20240304.tif"), *tiles)
    assert [ha for _, ha in infested(figures)] == pytest.approx([270, 180])
    assert "others whole pixels" in site.page


def test_reference_points_correct_cover_too(site):
    fractions = np.array([np.where(code == SITE, 0.8, 0.1) for code in NAMES])
    pixels = [(row, column) for row in (0, 16, 26) for column in range(30)]
    points = site.points(pixels, [NAMES[SITE[pixel]] for pixel in pixels])
    (date,) = site.infestation(cover(site, fractions, "a.tif"), reference=points)["dates"]
    assert (date["mapped_infested_ha"], date["infested_ha"]) == pytest.approx((279, 270))


def test_an_image_is_not_taken_for_fractions(site):
    with pytest.raises(OrfError, match="Nor does it hold cover fractions"):
        site.infestation(cover(site, even(0.05, 0.1, 0.4), "image.tif", ("Green", "Red", "Infrared")))
