"""What widens the range: Unknown ground, cloud at either end of a series, and a rival map. All worked by hand."""

import numpy as np
import pytest
import rasterio
from matplotlib.colors import to_rgb

from orf_engine.errors import OrfError
from orf_engine.infestation.states import STATE_COLOURS, UNKNOWN, UNSEEN
from orf_engine.raster.maps.rival import Rival
from tests.support.pond import UTM

pytestmark = pytest.mark.slow

LEGEND = {1: "Infested", 2: "Water", 3: "Cloud", 4: "Unknown"}
CODES = {"#": 1, ".": 2, "c": 3, "?": 4, " ": 255}
HALVES = [("West", 0, 0, 4, 10), ("East", 0, 10, 4, 20)]
#: A lake of 80 ha. A letter is a column of 4 ha: weed, water, cloud, Unknown or no-data.
CLEAR = "####................"


def codes(columns):
    return np.array([[CODES[letter] for letter in columns]] * 4)


def class_map(pond, columns, name, **options):
    return [pond.map(codes(columns), LEGEND, f"{name}.tif", **options)]


def cover(pond, columns, name, **options):
    fractions = np.equal.outer(list(LEGEND), codes(columns))
    return [pond.cover(fractions, f"{name}.tif", tuple(LEGEND.values()), **options)]


def tiles(pond, columns, name):
    east = UTM * UTM.translation(8, 0)
    return class_map(pond, columns[:12], f"w_{name}") + class_map(pond, columns[8:], f"e_{name}", transform=east)


def maps(pond, dates, write=class_map):
    return [path for month, columns in enumerate(dates, 1) for path in write(pond, columns, f"2024-{month:02}-01")]


def weed(entry):
    """The low end, the figure and the high end."""
    return pytest.approx([entry[f"mapped_infested{end}_ha"] for end in ("_low", "", "_high")], abs=1e-5)


def rows(figures, date):
    return {row["zone"]: row for row in figures["zones"] if row["date"] == date}


@pytest.mark.parametrize("write", [class_map, tiles, cover])
def test_unknown_ground_that_changed_is_other_cover_and_may_all_be_weed(pond, write):
    dates = [CLEAR, "####.....???........", "####.....###........"]
    figures = pond.infestation(*maps(pond, dates, write), zones=pond.boxes(HALVES, "name"))
    assert weed(figures["dates"][1]) == [16, 16, 28]
    assert [entry["unknown_ha"] for entry in figures["dates"]] == [0, 12, 0]
    found = rows(figures, "2024-02-01")
    assert [weed(row) for row in found.values()] == [[16, 16, 28], [16, 16, 20], [0, 0, 8]]
    assert [row["mapped_other_ha"] for row in found.values()] == [12, 4, 8]
    assert [row["compared_ha"] for row in found.values()] == [80, 40, 40]
    assert "On 2024-02-01, up to 12 ha is Unknown" in pond.page


@pytest.mark.parametrize("write", [class_map, tiles, cover])
def test_unknown_ground_that_was_the_same_before_and_after_is_filled_in_but_may_be_no_weed(pond, write):
    zones = pond.boxes(HALVES, "name")
    figures = pond.infestation(*maps(pond, [CLEAR, "###?.....???........", CLEAR], write), zones=zones)
    # Nothing that was seen has changed. A group of h hidden and s seen hectares adds h * 0.03 h / (s + 0.03 h).
    margin = 4 * 0.12 / 12.12 + 12 * 0.36 / 52.36
    assert weed(figures["dates"][1]) == [12, 16, 16 + margin]
    assert rows(figures, "2024-02-01")["Whole map"]["mapped_other_ha"] == 0


@pytest.mark.parametrize("write", [class_map, tiles, cover])
@pytest.mark.parametrize("date", [0, 2])
def test_one_neighbour_in_time_does_not_settle_unknown_ground(pond, write, date):
    dates = [CLEAR] * 3
    dates[date] = "###???.............."
    assert weed(pond.infestation(*maps(pond, dates, write))["dates"][date]) == [12, 12, 24]


def test_ground_that_is_unknown_on_every_date_is_in_no_figure_but_raises_the_top(pond):
    figures = pond.infestation(*maps(pond, ["####..............??"] * 3))
    assert [weed(entry) for entry in figures["dates"]] == [[16, 16, 24]] * 3
    assert figures["zones"][0]["compared_ha"] == 72


def test_overlapping_zones_count_unknown_ground_once_in_their_total(pond):
    zones = pond.boxes([("a", 0, 0, 4, 12), ("b", 0, 8, 4, 20)], "name")
    figures = pond.infestation(*maps(pond, [CLEAR, "####.....???........"]), zones=zones)
    assert weed(figures["dates"][1]) == [16, 16, 28]
    assert [weed(rows(figures, "2024-02-01")[zone]) for zone in "ab"] == [[16, 16, 28], [0, 0, 12]]


@pytest.mark.parametrize("write", [class_map, cover])
@pytest.mark.parametrize("order", ["c?", "?c", " ?"])
def test_a_tile_that_sees_unknown_ground_counts_before_one_that_sees_cloud(pond, write, order):
    both = [write(pond, f"####....{letter * 4}........", f"{k}_2024-02-01")[0] for k, letter in enumerate(order)]
    later = pond.infestation(*write(pond, CLEAR, "2024-01-01"), *both)["dates"][1]
    assert later["unknown_ha"] == 16
    assert weed(later) == [16, 16, 32]


@pytest.mark.parametrize("write", [class_map, cover])
def test_a_class_that_the_user_lists_as_not_seen_is_cloud(pond, write):
    cloudy = pond.infestation(*maps(pond, [CLEAR, "###ccc.............."], write))
    listed = pond.infestation(*maps(pond, [CLEAR, "###???.............."], write), unseen="Unknown")
    assert listed["zones"] == cloudy["zones"]
    assert (listed["dates"][1]["infested_ha"], listed["dates"][1]["unknown_ha"]) == pytest.approx((16, 0))


def test_the_report_shows_unknown_apart_from_not_seen(pond):
    pond.infestation(*maps(pond, [CLEAR, "####..????......cc  "]))
    latest, _, _, by_date, *_ = pond.pictures
    for picture, least in ((latest, 1000), (by_date, 10)):
        unknown, unseen = (
            np.isclose(picture[..., :3], to_rgb(STATE_COLOURS[state]), atol=0.002).all(axis=2).sum()
            for state in (UNKNOWN, UNSEEN)
        )
        assert unknown > least
        assert unknown == pytest.approx(unseen, rel=0.1)  # Each is 16 ha.
    assert STATE_COLOURS[UNKNOWN] != STATE_COLOURS[UNSEEN]


@pytest.mark.parametrize("write", [class_map, tiles, cover])
@pytest.mark.parametrize("clear_dates, top", [(3, 32), (4, 28), (11, 16 + 16 * 3 / 11)])
def test_cloud_on_the_last_date_may_hide_new_mats_but_less_so_on_a_long_steady_lake(pond, write, clear_dates, top):
    """The 16 ha under the cloud may gain the peak of 16 ha times 3 / steps."""
    figures = pond.infestation(*maps(pond, [*[CLEAR] * clear_dates, "####............cccc"], write))
    assert weed(figures["dates"][-1]) == [16, 16, top]
    assert weed(figures["dates"][-2]) == [16, 16, 16]


def test_the_last_date_may_repeat_the_largest_rise_and_the_largest_fall(pond):
    """The totals are 24, 32, 20 and then 20: a rise of 8, a fall of 12, and 32 * 3 / 24 = 4 for the untried."""
    dates = ["#" * 6 + "." * 14, "#" * 8 + "." * 12, *["#" * 5 + "." * 15] * 22, "#" + "c" * 9 + "." * 10]
    paths = [class_map(pond, columns, str(2000 + year))[0] for year, columns in enumerate(dates)]
    assert weed(pond.infestation(*paths)["dates"][-1]) == [20 - 12 - 4, 20, 20 + 8 + 4]


def test_cloud_on_the_first_date_may_hide_that_the_mats_came_later(pond):
    """The lake has risen by 16 ha in one step, so the 16 ha first seen on the second date may have been such a rise."""
    dates = ["####cccc............", *["########............"] * 5, *["############........"] * 6]
    assert weed(pond.infestation(*maps(pond, dates))["dates"][0]) == [16, 32, 32]


def with_rival(path, shares):
    """`shares` are hectares: infested and water as mapped x infested and water in the rival."""
    with rasterio.open(path, "r+") as dataset:
        dataset.update_tags(**Rival(("Infested", "Water"), np.divide(shares, 80)).tags())


@pytest.mark.parametrize("write", [class_map, cover])
@pytest.mark.parametrize(
    "shares, expected",
    [([[16, 0], [24, 40]], [16, 16, 40]), ([[4, 12], [0, 64]], [4, 16, 16]), ([[8, 8], [20, 44]], [16, 16, 28])],
)
def test_the_range_covers_a_rival_map_and_the_report_says_why(pond, write, shares, expected):
    paths = maps(pond, [CLEAR, CLEAR], write)
    with_rival(paths[1], shares)
    figures = pond.infestation(*paths)
    assert [weed(entry) for entry in figures["dates"]] == [[16, 16, 16], expected]
    assert "On 2024-02-01, the light may have changed or the ground may have" in pond.page


def test_a_zones_range_covers_the_rival_wherever_that_differs(pond):
    """The rival has 32 ha more. The west has room for 24 of them, and the east for all."""
    (path,) = maps(pond, [CLEAR])
    with_rival(path, [[16, 0], [32, 32]])
    figures = pond.infestation(path, zones=pond.boxes(HALVES, "name"))
    assert [weed(row) for row in figures["zones"]] == [[16, 16, 48], [16, 16, 40], [0, 0, 32]]
    assert weed(figures["dates"][0]) == [16, 16, 48]


def test_a_change_within_a_rivals_range_is_not_blamed_on_cloud(pond):
    paths = maps(pond, [CLEAR, "######.............."])
    with_rival(paths[1], [[8, 16], [0, 56]])
    pond.infestation(*paths)
    assert "up 8 ha since 2024-01-01, which is within what the maps leave in doubt" in pond.page


def test_a_doubt_about_two_changes_is_said_once(pond):
    paths = maps(pond, [CLEAR, CLEAR, "######.............."])
    with_rival(paths[2], [[8, 16], [0, 56]])
    pond.infestation(*paths)
    assert "and up 8 ha since 2024-01-01, both within what the maps leave in doubt." in pond.page
    assert "which is within" not in pond.page


@pytest.mark.parametrize("shares", ["[1, 0]", "[[NaN, 0], [0, 1]]", "[[-1, 1], [0, 1]]", "{"])
def test_a_damaged_rival_is_refused(shares):
    with pytest.raises(OrfError, match=r"metadata of a\.tif is damaged"):
        Rival.read({"ORF_RIVAL": f'{{"classes": ["a", "b"], "shares": {shares}}}'}, "a.tif")
