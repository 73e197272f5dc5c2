"""Treatments as users record them, and what may be concluded from them."""

import datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orf_engine.errors import OrfError
from orf_engine.geo.features import Features
from orf_engine.infestation.effects import Areas, effect_of
from orf_engine.infestation.treatments import from_fields, from_table, treatment_fields
from tests.support.seasons import ZONES, season
from tools.simulated_treatments import claims, coverage, logistic_bays, wandering_bays

pytestmark = pytest.mark.slow

CLEAN = [(2, "2024-05-20", "Harvesting"), (3, "2024-06-03", "Weevils released")]


@pytest.mark.parametrize(
    "text",
    [
        "zone,date,treatment\nInlet,2024-05-20,Harvesting\nNorth bay,2024-06-03,Weevils released\n",
        "\ufeffTreatment;Zone;Date\r\nHarvesting;INLET ;20.05.2024\r\n;;\r\nWeevils released;north  bay;03.06.2024\r\n",
        "Treatment dates, Lake Sibaya\n\nPond,Start date,What was done,Cost\nInlet,20 May 2024,Harvesting,5\n"
        'North bay,"June 3, 2024",Weevils released,7\nDam,,none,0\n',
        "Zona\tFecha\tTratamiento\nInlet\t5/20/2024\tHarvesting\nNorth bay\t6/3/2024 08:30\tWeevils released\n",
        "zone,treatment_date,treatment\nNorth bay,2024/06/03,Weevils released\nInlet,2024/05/20,Harvesting\nDam,,\n",
    ],
)
def test_tables_as_users_save_them(tmp_path, text):
    (path := tmp_path / "log.csv").write_text(text, encoding="utf-8")
    assert from_table(path, ZONES) == CLEAN


def test_a_workbook_with_a_title_and_real_dates(tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    book.active.append(["Notes"])
    page = book.create_sheet("Log")
    for row in (["Weed control"], [], ["Bay", "Date", "Action"]):
        page.append(row)
    for zone, date, name in CLEAN:
        page.append([ZONES[zone - 2], datetime.date.fromisoformat(date), name])
    book.save(path := tmp_path / "log.xlsx")
    assert from_table(path, ZONES) == CLEAN
    as_qgis_reads_it = Features([None], {"Field1": ["Weed control"], "Field2": [None]}, None, "log", str(path))
    assert from_table(as_qgis_reads_it, ZONES) == CLEAN


def table(zone, date="2024-05-20", treatment="Spraying"):
    return Features([None], {"zone": [zone], "date": [date], "treatment": [treatment]}, None, "log")


@pytest.mark.parametrize(
    "zone, names, regions",
    [
        ("Dam and Weir", ZONES, [4, 5]),
        ("All", ZONES[:2], [2, 3]),
        ("Pond", ["Pond (1)", "Dam", "Pond (2)"], [2, 4]),
        (7.0, ["6", "7"], [3]),
        ("Anywhere", [], [0]),
    ],
)
def test_a_row_can_name_several_zones(zone, names, regions):
    assert [each.region for each in from_table(table(zone), names)] == regions


@pytest.mark.parametrize(
    "layer, message",
    [
        (table("Inlett"), "record 1: there is no zone 'Inlett'. The zones are Inlet, North bay"),
        (table("Dam", None), "record 1: the treatment 'Spraying' has no date"),
        (table("Dam", "05/06/2024"), "may be 2024-05-06 or 2024-06-05"),
        (table("Dam", "soon"), "'soon' is not a date"),
        (Features([None], {"zone": ["Dam"], "treatment": ["Spraying"]}, None), "none for the date"),
        (Features([None], {"date": ["2024-05-20"], "treatment": ["Spraying"]}, None), "names a zone"),
    ],
)
def test_what_is_unclear_is_refused(layer, message):
    with pytest.raises(OrfError, match=message):
        from_table(layer, ZONES)


@pytest.mark.parametrize(
    "fields",
    [
        {"treatment": ["Harvesting 2024-05-20", "Weevils released on 3 June 2024", "Control"]},
        {"treatment": ["20/05/2024: Harvesting", "Weevils released (03/06/2024)", None]},
        {
            "surveyed_on": ["2020-01-01"] * 3,
            "treatment": ["Harvesting", "Weevils released", "none"],
            "treat_date": ["2024-05-20", "2024-06-03T00:00:00", None],
        },
        {"treatment": ["Harvesting", "Weevils released", ""], "Date": ["20240520", "20240603", ""]},
    ],
)
def test_fields_of_the_zones(fields):
    assert from_fields(Features([None] * 3, fields, None), ZONES[:3], "treatment", None) == CLEAN


def test_a_field_of_dates_is_named_for_its_treatment():
    zones = Features([None], {"sprayed": ["2024-05-20; 2024-06-03"]}, None)
    assert [each[1:] for each in from_fields(zones, ["a"], "sprayed", None)] == [
        (day, "Sprayed") for _, day, _ in CLEAN
    ]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.sampled_from(["Dam", "2024-05-20", "5/6", "May", ",", ";", "\n", '"', " ", "none", "(", "date"])))
def test_any_text_is_read_or_refused(tmp_path_factory, words):
    (path := tmp_path_factory.getbasetemp() / "log.csv").write_text("zone,date,treatment\n" + "".join(words))
    zones = Features([None], {"treatment": ["".join(words)]}, None)
    for read in (lambda: from_table(path, ZONES), lambda: from_fields(zones, ["Dam"], "treatment", None)):
        try:
            assert all(each.date.startswith("2024") for each in read())
        except OrfError as error:
            assert str(error)


BEFORE = [[40, 60, 20, 35, 9], [42, 58, 21, 34, 10], [38, 62, 19, 33, 11]]


def test_treated_zones_fall_while_the_others_grow(pond):
    (effect,) = season(pond, [*BEFORE, [10, 14, 30, 50, 16], [10, 16, 30, 52, 14]], ZONES[:2])
    assert [effect[f"{name}_ha"] for name in ("before", "after")] == pytest.approx([100, 25])
    # The controls grew by half. The treated zones began fuller, so somewhat less is expected of them.
    assert 120 < effect["expected_ha"] < 130
    assert effect["difference_low_ha"] < -100 < effect["difference_high_ha"] < -60
    assert (effect["zones"], effect["untreated_zones"]) == (ZONES[:2], 3)
    assert "points to treatment having lowered it" in pond.page.split("<h2>")[0]


def test_a_die_back_everywhere_is_no_effect_though_the_treated_zones_lose_most(pond):
    (effect,) = season(pond, [*BEFORE, [21, 29, 10, 18, 4], [20, 29, 10, 17, 5]], ZONES[:2])
    assert effect["difference_low_ha"] < 0 < effect["difference_high_ha"]
    assert "too uncertain to show an effect" in pond.page


@pytest.mark.parametrize("weed", [[[40], [40], [40], [5]], [[40, 0], [40, 0], [40, 0], [5, 0]]])
def test_no_cause_is_claimed_without_a_control_that_has_weed(pond, weed):
    (effect,) = season(pond, weed, ["Inlet"])
    assert (effect["before_ha"], effect["after_ha"], effect["difference_ha"]) == (40, 5, None)
    assert "does not show that treatment was the cause" in pond.page


@pytest.mark.parametrize("untreated, expected", [([0, 0, 0], 0), ([4, 5, 6], 10)])
def test_what_arrives_after_a_release_is_compared_as_a_gain(pond, untreated, expected):
    (effect,) = season(pond, [[0] * 5] * 3 + [[30, 34, *untreated]], ZONES[:2])
    assert (effect["untreated_zones"], effect["expected_ha"]) == (3, pytest.approx(expected))
    assert 0 < effect["difference_low_ha"] < 64 - expected < effect["difference_high_ha"]


def test_one_pair_gets_an_interval_but_no_cause(pond):
    (effect,) = season(pond, [[40, 20], [42, 20], [38, 20], [5, 21], [6, 19]], ["Inlet"])
    assert effect["difference_low_ha"] < -34.5 < effect["difference_high_ha"] < 0
    assert "2 zones are too few to show" in pond.page


def test_a_treatment_after_the_last_date_cannot_be_judged(pond):
    assert season(pond, BEFORE, ["Inlet"])[0]["after_ha"] is None
    assert "needs a clear date before and one after" in pond.page


def test_each_kind_is_compared_with_the_untreated_zones_and_marked(pond, monkeypatch):
    marks = []
    monkeypatch.setattr("matplotlib.axes.Axes.vlines", lambda _, days, *__, label, **___: marks.append((label, days)))
    log = {"zone": ZONES[:2], "date": ["2024-03-15", "2024-02-15"], "treatment": ["<b>Cut", "Weevils"]}
    effects = season(pond, [*BEFORE, [10, 60, 20, 34, 10]], [], treatments=Features([None] * 2, log, None))
    assert [(each["treatment"], each["untreated_zones"]) for each in effects] == [
        ("All treatments", 3),
        ("<b>Cut", 3),
        ("Weevils", 3),
    ]
    assert [each["difference_ha"] for each in effects] == pytest.approx([-29, -30, 1], abs=2.5)
    assert ("<b>Cut", [(datetime.date(2024, 3, 15) - datetime.date(1970, 1, 1)).days]) in marks
    assert "<b>Cut" not in pond.page


def test_an_unusable_field_stops_the_job_only_if_it_was_asked_for(pond):
    path, zones = pond.map([[1, 2]], {1: "Infested", 2: "Water"}), pond.boxes([("Sprayed", 0, 0, 1, 2)], "treatment")
    assert "has no date" in pond.infestation(path, zones=zones)["cautions"][0]
    with pytest.raises(OrfError, match="'Sprayed' has no date"):
        pond.infestation(path, zones=zones, treatment_field="treatment")


@pytest.mark.parametrize("design", [(1, 1), (2, 1), (1, 5), (4, 8)])
@pytest.mark.parametrize("left", [1, 0.5])
def test_the_interval_holds_the_true_effect(design, left):
    assert coverage(*design, left, repeats=200)[0] >= 0.91


def test_cells_picked_at_random_show_no_effect_while_the_weed_fills_some_and_reaches_others():
    rng, ones, dates = np.random.default_rng(0), np.ones(200), [f"2024-0{month}-01" for month in range(1, 7)]
    held = []
    for _ in range(100):
        values = (rng.uniform(-2, 1, 200) + 0.25 * np.arange(6)[:, None]).clip(0, 1)
        areas = Areas(dates, values, 0 * values, ones, ones)
        held.append(not effect_of("", dict.fromkeys(range(80), "2024-03-15"), np.arange(80, 200), areas).is_clear)
    assert np.mean(held) >= 0.9


@pytest.mark.parametrize("bays", [logistic_bays, wandering_bays])
def test_the_weediest_bays_seldom_seem_helped_by_a_spray_that_does_nothing(bays):
    assert sum(claims(bays, weediest=True, left=1, repeats=200)) <= 0.1


@pytest.mark.parametrize(
    "bays, weediest, least", [(logistic_bays, False, 0.95), (logistic_bays, True, 0.6), (wandering_bays, False, 0.6)]
)
def test_a_real_halving_is_found(bays, weediest, least):
    assert claims(bays, weediest, left=0.5, repeats=200)[0] >= least


@pytest.mark.parametrize("full", [1, 0.6])
def test_a_bay_that_fills_up_is_expected_to(full):
    """The odds of cover quadruple in every bay, whether or not the weed can take all of the water."""
    start = np.array([0.7, 0.8, 0.1, 0.2, 0.3, 0.5, 0.6])
    values = 100 * full * np.array([start, 4 * start / (1 + 3 * start)])
    areas = Areas(["2024-01-01", "2024-03-01"], values, 0 * values, np.full(7, 100), np.full(7, 100))
    effect = effect_of("", dict.fromkeys([0, 1], "2024-02-01"), np.arange(2, 7), areas)
    assert effect.expected == pytest.approx(100 * full * (2.8 / 3.1 + 3.2 / 3.4))


def test_no_cause_is_claimed_where_no_control_began_as_bad(pond):
    (effect,) = season(pond, [[70, 80, 20, 21, 19]] * 3 + [[10, 12, 20, 22, 19]], ZONES[:2])
    assert effect["difference_high_ha"] < 0
    assert "No untreated zone began as bad" in pond.page and "points to treatment" not in pond.page


def test_no_cause_is_claimed_from_poor_maps(pond):
    season(pond, [*BEFORE, [10, 14, 30, 50, 16]], ZONES[:2], {"matrix": np.array([[6, 4], [4, 6]])})
    assert "too poor to show" in pond.page and "points to treatment" not in pond.page


def log(tmp_path, *lines):
    """The treatments of a file, which must be those of the layer that QGIS makes of it."""
    (path := tmp_path / "log.csv").write_text("\n".join(lines), encoding="utf-8")
    header, *rows = (line.split(";") for line in lines)
    layer = Features([None] * len(rows), dict(zip(header, zip(*rows, strict=True), strict=True)), None)
    assert from_table(path, ZONES) == from_table(layer, ZONES)
    return from_table(path, ZONES)


@pytest.mark.parametrize(
    "heading, cell",
    [
        *((heading, "2024-01-01") for heading in ("Updated", "Planned date", "Entered on", "End date")),
        *((heading, "Ana") for heading in ("Treated by", "Method", "Treatment notes", "Zone manager")),
        *(("Cost 2024", cell) for cell in ("1 200,5", "1.200,50", "R 12,5", "n/a")),
    ],
)
@pytest.mark.parametrize("place", [0, 3])
def test_another_column_changes_nothing(tmp_path, heading, cell, place):
    rows = [["Zone", "Date", "Treatment"], *([ZONES[zone - 2], date, name] for zone, date, name in CLEAN)]
    for row, added in zip(rows, (heading, cell, cell), strict=True):
        row.insert(place, added)
    assert log(tmp_path, *map(";".join, rows)) == CLEAN


@pytest.mark.parametrize(
    "header, message",
    [
        ("Zone;Planned date;Done on;Treatment", "the date may be under any of 'Planned date' and 'Done on'"),
        ("Zone;Date;Date;Treatment", "the date may be under any of"),
        ("Zone;Date;Treated by;Work type", "the treatment may be under any of 'Treated by' and 'Work type'"),
        ("Zone;Updated;Cost;Treatment", "none for the date"),
        ("From;Date;Treatment;To", "the zone may be under any of 'From' and 'To'"),
    ],
)
def test_headings_that_fit_equally_well_are_refused(tmp_path, header, message):
    (path := tmp_path / "log.csv").write_text(f"{header}\nDam;2024-05-20;2024-05-21;Weir\n")
    with pytest.raises(OrfError, match=message):
        from_table(path, ZONES)


@pytest.mark.parametrize("heading", ["Treatment", "Herbicide"])
@pytest.mark.parametrize("date", ["2024-05-20", "", "n/a"])
@pytest.mark.parametrize("text", ["n/a", "NA", "-", "No action", "Control", "Control (untreated)", "control plot 2"])
def test_a_row_that_says_nothing_was_done_is_no_treatment(tmp_path, heading, date, text):
    rows = ["Inlet;2024-05-20;Chemical control", f"Dam;{date};{text}", "Weir;2024-05-20;Untreated"]
    assert log(tmp_path, f"Zone;Date;{heading}", *rows) == [(2, "2024-05-20", "Chemical control")]


def test_a_date_alone_is_a_treatment(tmp_path):
    rows = ["Inlet;2024-05-20;", "Dam;n/a;", "Weir;Control;"]
    assert log(tmp_path, "Zone;Date;Treatment", *rows) == [(2, "2024-05-20", "Treatment")]


def test_among_the_zones_fields_an_exact_name_wins():
    fields = {"treated_by": ["Ana"], "updated": ["2020-01-01"], "treatment": ["Cut"], "date": ["2024-05-20"]}
    zones = Features([None], fields, None)
    assert treatment_fields(zones) == ["treatment"]
    assert from_fields(zones, ["Dam"], "treatment", None) == [(2, "2024-05-20", "Cut")]


def test_a_filtered_layer_serves_whatever_its_headings(tmp_path):
    (path := tmp_path / "log.csv").write_text("Bay,Date\nInlet,2024-05-20\nDam,2024-05-21\n")
    filtered = Features([None], {"Bay": ["Dam"], "Date": ["2024-05-21"]}, None, "log", str(path))
    assert from_table(filtered, ZONES) == [(4, "2024-05-21", "Treatment")]
