"""Cover fractions in place of whole pixels."""

import numpy as np
import pytest

from orf_engine.errors import OrfError
from tests.support.pond import UTM
from tests.support.seasons import NAMES, SITE, infested, zone_fields

pytestmark = pytest.mark.slow


def even(*fractions):
    return np.tile(np.array(fractions, float)[:, None, None], (1, 30, 30))


def mixed(seed, n_classes=3):
    return np.random.default_rng(seed).dirichlet([0.5] * n_classes, (30, 30)).transpose(2, 0, 1)


def test_weed_that_never_fills_a_pixel_is_summed(pond):
    maps = pond.cover(even(0.3, 0.3, 0.4), "2023.tif"), pond.cover(even(0.3, 0.1, 0.6), "2024.tif")
    figures = pond.infestation(*maps, change=pond.folder / "change.tif")
    assert [ha for _, ha in infested(figures)] == pytest.approx([270, 90])
    assert [figures[name]["mapped_ha"] for name in ("Cleared to open water", "Recovered")] == pytest.approx([180, 0])
    assert "sums of cover fractions" in pond.page


def test_zones_hold_the_sums_of_their_fractions_and_the_parts_add_up(pond, small_windows):
    dates = [mixed(seed, 4) for seed in range(3)]
    names = ("Infested lightly", "Water", "Healthy", "Infested heavily")
    maps = [pond.cover(fractions, f"{2022 + k}.tif", names) for k, fractions in enumerate(dates)]
    fields = zone_fields(pond, maps, [("a", 0, 0, 11, 30), ("b", 11, 0, 30, 30)])
    first, _, last = (np.add.reduceat((each[0] + each[3]).sum(axis=1), [0, 11]) for each in dates)
    assert fields["infest_ha"] == pytest.approx(last, abs=1e-3)
    assert fields["change_ha"] == pytest.approx(last - first, abs=1e-3)
    assert fields["hidden_ha"] == pytest.approx([0, 0], abs=1e-3)


def test_an_unchanged_site_keeps_its_cover_under_cloud(pond):
    fractions, rows = mixed(0), np.arange(30)[:, None]
    maps = [pond.cover(np.where(rows // 10 == k, np.nan, fractions), f"{2022 + k}.tif") for k in range(3)]
    dates = pond.infestation(*maps)["dates"]
    assert [each["infested_ha"] for each in dates] == pytest.approx([fractions[1].sum()] * 3, abs=1e-3)
    assert [round(each["percent_seen"]) for each in dates] == [67] * 3


def test_a_fraction_of_cloud_hides_a_pixel_only_if_it_is_most_of_it(pond):
    fractions = np.where(np.arange(30) < 10, even(0.1, 0.2, 0.7), even(0.2, 0.6, 0.2))
    (row,) = pond.infestation(pond.cover(fractions, "a.tif", ("Infested", "Water", "Cloud")))["zones"]
    assert (row["whole_mapped_infested_ha"], row["percent_seen"]) == pytest.approx((150, 200 / 3))


def test_tiles_other_grids_and_class_maps_can_share_a_series(pond):
    west, east = (UTM * UTM.translation(shift, 0) for shift in (0, 10))
    part = even(0.5, 0.2, 0.3)[:, :, :20]
    tiles = [pond.cover(part, f"{name}_20240502.tif", transform=place) for name, place in (("w", west), ("e", east))]
    figures = pond.infestation(pond.map(SITE, NAMES, "20240304.tif"), *tiles)
    assert [ha for _, ha in infested(figures)] == pytest.approx([270, 180])
    assert "others whole pixels" in pond.page


def test_reference_points_correct_cover_too(pond):
    fractions = np.array([np.where(code == SITE, 0.8, 0.1) for code in NAMES])
    pixels = [(row, column) for row in (0, 16, 26) for column in range(30)]
    points = pond.points(pixels, [NAMES[SITE[pixel]] for pixel in pixels])
    (date,) = pond.infestation(pond.cover(fractions, "a.tif"), reference=points)["dates"]
    assert (date["mapped_infested_ha"], date["infested_ha"]) == pytest.approx((279, 270))


def test_an_image_is_not_taken_for_fractions(pond):
    with pytest.raises(OrfError, match="Nor does it hold cover fractions"):
        pond.infestation(pond.cover(even(0.05, 0.1, 0.4), "image.tif", ("Green", "Red", "Infrared")))
