"""Levels of damage in a series, on ponds that can be worked out by hand."""

import csv

import numpy as np
import pytest

from orf_engine.errors import OrfError
from tests.support.seasons import zone_fields

pytestmark = pytest.mark.slow

#: In the order of the alphabet, as a trained model has them.
NAMES = {1: "Healthy", 2: "Moderate", 3: "Severe", 4: "Slight", 5: "Water", 6: "Cloud"}
HEALTHY, MODERATE, SEVERE, SLIGHT, WATER, CLOUD = NAMES
LEVELS = ("level1_slight_ha", "level2_moderate_ha", "level3_severe_ha")
HALVES = [("North", 0, 0, 5, 10), ("South", 5, 0, 10, 10)]


def rows_of(*codes):
    """A map of ten columns, so that each code stands for 10 ha."""
    return np.repeat(np.array(codes)[:, None], 10, axis=1)


BEFORE = rows_of(HEALTHY, HEALTHY, HEALTHY, SLIGHT, SLIGHT, SLIGHT, MODERATE, MODERATE, SEVERE, WATER)
AFTER = rows_of(HEALTHY, SLIGHT, MODERATE, HEALTHY, MODERATE, SEVERE, SEVERE, SEVERE, WATER, WATER)


def dated(pond, *maps, names=NAMES):
    return [pond.map(codes, names, f"2024-0{month}-01.tif") for month, codes in enumerate(maps, 1)]


def by_level(entries):
    return np.array([[entry[name] for name in LEVELS] for entry in entries], float)


def test_the_table_has_each_level_by_zone_and_date(pond, small_windows):
    table = pond.folder / "table.csv"
    pond.infestation(*dated(pond, BEFORE, AFTER), zones=pond.boxes(HALVES, "name"), table=table)
    rows = list(csv.DictReader(table.read_text(encoding="utf-8-sig").splitlines()))
    assert by_level(rows).tolist() == [[30, 20, 10], [10, 20, 30], [20, 0, 0], [10, 20, 0], [10, 20, 10], [0, 0, 30]]
    assert [float(row["mapped_infested_ha"]) for row in rows] == [60, 60, 20, 30, 40, 30]
    points = np.array([100 / 90, 140 / 80, 20 / 50, 50 / 50, 80 / 40, 90 / 30])
    assert [float(row["damage_index"]) for row in rows] == pytest.approx(100 * points / 3)


def test_the_report_says_what_moved_between_levels(pond, small_windows):
    figures = pond.infestation(*dated(pond, BEFORE, AFTER))
    assert figures["levels"] == ["Slight", "Moderate", "Severe"]
    moves = [[10, 10, 10, 0, 0], [10, 0, 10, 10, 0], [0, 0, 0, 20, 0], [0, 0, 0, 0, 10], [0, 0, 0, 0, 10]]
    assert figures["level_moves"]["mapped_ha"] == moves
    assert "up from 37 on 2024-01-01: as mapped, the damage is gaining ground" in pond.page
    assert "60 ha became more damaged and 10 ha less" in pond.page
    pond.infestation(*dated(pond, AFTER, BEFORE))
    assert "losing ground" in pond.page


def test_the_zone_layer_has_the_levels_and_the_index(pond):
    fields = zone_fields(pond, dated(pond, BEFORE, AFTER), HALVES)
    assert [fields[f"level{number}_ha"] for number in (1, 2, 3)] == [[10, 0], [20, 0], [0, 30]]
    assert fields["damage_idx"] == pytest.approx([100 / 3, 100])
    assert (fields["worse_ha"], fields["better_ha"]) == ([30, 30], [10, 0])
    assert fields["levels"][0] == "Slight; Moderate; Severe"


def test_each_patch_has_its_area_at_each_level(pond):
    layers = []
    pond.infestation(*dated(pond, BEFORE, AFTER), patches=layers.append)
    fields = layers[0].fields
    assert fields["area_ha"] == [40, 20]
    assert [fields[f"level{number}_ha"] for number in (1, 2, 3)] == [[0, 10], [10, 10], [30, 0]]


@pytest.mark.parametrize("cloudy", range(3))
def test_cloud_over_the_worst_damage_changes_no_level(pond, cloudy):
    maps = [BEFORE] * 3
    maps[cloudy] = np.where(np.isin(BEFORE, (MODERATE, SEVERE)), CLOUD, BEFORE)
    figures = pond.infestation(*dated(pond, *maps))
    assert by_level(figures["dates"]) == pytest.approx(np.tile([30, 20, 10], (3, 1)))
    assert (figures["level_moves"]["worse_ha"], figures["level_moves"]["better_ha"]) == (0, 0)
    assert "ing ground" not in pond.page


def test_hidden_slight_damage_does_not_follow_moderate_damage_that_worsens(pond):
    after = np.select([BEFORE == SLIGHT, BEFORE == MODERATE], [CLOUD, SEVERE], BEFORE)
    assert by_level(pond.infestation(*dated(pond, BEFORE, after))["dates"])[1] == pytest.approx([30, 0, 30])


@pytest.mark.parametrize("seed", range(2))
def test_the_levels_add_up_to_the_pooled_figures_which_stay_as_they_were(pond, seed):
    maps = np.random.default_rng(seed).choice(list(NAMES), (4, 10, 10))
    zones = pond.boxes(HALVES, "name")
    rows = pond.infestation(*dated(pond, *maps), zones=zones)["zones"]
    pooled = dated(
        pond,
        *np.where(np.isin(maps, (SLIGHT, SEVERE)), MODERATE, maps),
        names={HEALTHY: "Healthy", MODERATE: "Infested", WATER: "Water", CLOUD: "Cloud"},
    )
    for row, before in zip(rows, pond.infestation(*pooled, zones=zones)["zones"], strict=True):
        assert dict(list(row.items())[: len(before)]) == before
        assert by_level([row]).sum() == pytest.approx(row["mapped_infested_ha"])
        assert by_level([row]).min() >= 0
        assert row["damage_index_low"] <= row["damage_index"] <= row["damage_index_high"]


def test_cloud_over_water_cannot_make_the_healthy_plants_in_view_severe(pond):
    clear = rows_of(HEALTHY, HEALTHY, SEVERE, SEVERE, *[WATER] * 6)
    cloudy = rows_of(HEALTHY, HEALTHY, SEVERE, SEVERE, WATER, WATER, *[CLOUD] * 4)
    last = pond.infestation(*dated(pond, clear, cloudy))["zones"][-1]
    most = last["mapped_infested_high_ha"]
    assert most == 40
    assert last["damage_index"] == pytest.approx(50)
    assert last["damage_index_high"] == pytest.approx(100 * most / (most + 20))


def test_an_overcast_date_has_no_figures(pond):
    figures = pond.infestation(*dated(pond, BEFORE, AFTER, np.full_like(AFTER, CLOUD)))
    assert np.isnan(by_level(figures["dates"])[2]).all()
    assert figures["level_moves"]["to"] == "2024-02-01"


def test_cover_fractions_move_as_little_as_they_can(pond):
    names = ("Healthy", "Slight", "Moderate", "Severe")
    shares = {"2023.tif": [0.5, 0.5, 0, 0], "2024.tif": [0.5, 0.25, 0, 0.25]}
    maps = [pond.cover(np.reshape(each, (4, 1, 1)) * np.ones((4, 4)), name, names) for name, each in shares.items()]
    figures = pond.infestation(*maps)
    assert by_level(figures["dates"]).tolist() == [[8, 0, 0], [4, 0, 4]]
    assert (figures["level_moves"]["worse_ha"], figures["level_moves"]["better_ha"]) == (4, 0)


OWN_WORDS = NAMES | {SLIGHT: "Speckled", MODERATE: "Curled <b>", SEVERE: "Browned {x} $a$"}


def test_words_without_an_order_are_pooled_and_the_order_is_asked_for(pond):
    figures = pond.infestation(*dated(pond, BEFORE, names=OWN_WORDS), infested=("2", "3", "4"))
    assert "levels" not in figures
    assert "--levels" in figures["cautions"][0]
    with pytest.raises(OrfError, match="--levels"):
        pond.infestation(*dated(pond, BEFORE, names=OWN_WORDS))


@pytest.mark.parametrize("levels", [("speckled", "Curled <b>", "3"), ("Healthy", "4", "2", "3")])
def test_the_user_gives_the_order_by_name_or_code(pond, levels):
    figures = pond.infestation(*dated(pond, BEFORE, AFTER, names=OWN_WORDS), levels=levels)
    assert figures["levels"] == ["Speckled", "Curled <b>", "Browned {x} $a$"]
    assert figures["dates"][0]["level3_browned_x_a_ha"] == 10
    assert "Curled <b>" not in pond.page


@pytest.mark.parametrize(
    ("levels", "message"),
    [
        (("Slight",), "from 2 to 12"),
        (("Slight", "4"), "each of them once"),
        (("Severe", "Slight", "Healthy"), "can only be first"),
        (("Slight", "Dead"), "No map has a class 'Dead'"),
    ],
)
def test_a_wrong_list_of_levels_is_refused(pond, levels, message):
    with pytest.raises(OrfError, match=message):
        pond.infestation(*dated(pond, BEFORE), levels=levels)


@pytest.mark.parametrize("options", [{"levels": ("0", "1", "2")}, {"infested": ("2", "1"), "healthy": ("0",)}])
def test_scores_are_levels(pond, options):
    (entry,) = pond.infestation(pond.map(rows_of(0, 1, 2, 2, 9)), **options)["dates"]
    assert (entry["level1_1_ha"], entry["level2_2_ha"], entry["damage_index"]) == (10, 20, 62.5)


def test_a_first_level_that_may_be_healthy_is_questioned(pond):
    maps = dated(pond, BEFORE, names=OWN_WORDS | {HEALTHY: "Sana"})
    assert "Sana counts as damaged" in pond.infestation(*maps, levels=("1", "4", "2", "3"))["cautions"][0]
    figures = pond.infestation(*maps, levels=("1", "4", "2", "3"), healthy=("Sana",))
    assert (figures["dates"][0]["mapped_infested_ha"], figures["cautions"]) == (60, [])


def test_a_date_that_pools_the_levels_has_only_the_pooled_figures(pond):
    old = pond.map(np.where(BEFORE == HEALTHY, 1, 2), {1: "Healthy", 2: "Infested", 5: "Water"}, "2023-01-01.tif")
    figures = pond.infestation(old, *dated(pond, BEFORE, AFTER))
    assert [entry["mapped_infested_ha"] for entry in figures["dates"]] == [70, 60, 60]
    assert [entry["level3_severe_ha"] for entry in figures["dates"]] == [None, 10, 30]
    assert "no figures by level for 1 date" in figures["cautions"][0]


def test_a_legend_that_lacks_a_level_is_named(pond):
    names = {code: name for code, name in NAMES.items() if code != SEVERE}
    first = pond.map(np.where(BEFORE == SEVERE, MODERATE, BEFORE), names, "2023-01-01.tif")
    assert "2023-01-01.tif has no class 'Severe'" in pond.infestation(first, *dated(pond, AFTER))["cautions"][0]
