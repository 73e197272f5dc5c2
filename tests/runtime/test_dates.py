import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orf_engine.errors import OrfError
from orf_engine.runtime.dates import AmbiguousDateError, as_day, dates_in_names, find_date, typed_dates


@pytest.mark.parametrize(
    "name",
    [
        "S2A_MSIL2A_20240318T081500_N0510_R078_T36JTT_20240319T120000.tif",
        "LC09_L2SP_170078_20240318_20240325_02_T1",
        "LC81700782024078LGN00",
        "HLS.S30.T36JTT.2024078T081500.v2.0",
        "MOD09GA.A2024078.h20v11",
        "20240318_101112_12_2412_3B_AnalyticMS",
        "PRS_L2D_STD_20240318081500_20240318081504_0001",
        "lake_2024_03_18.tif",
        "lake 2024.3.18",
        "2024_03_18_2024_04_01",
        "c_18-03-2024_11-30.tif",
        "c_03-18-2024.tif",
        "18032024",
        "dam18Mar2024",
        "18th March 2024",
        "March 18, 2024",
        "2024-Mar-18",
        "18-MAR-24",
        "18 marzo 2024",
        "2024_doy078",
        "2024:03:18 08:15:00",
    ],
)
def test_spellings_of_one_day(name):
    assert find_date(name) == "2024-03-18"


def test_months_years_and_no_date():
    names = ["2024-03.tif", "march_2024", "202403", "lake2024", "tile_120245.tif", "marsh_18", "04-03-2024"]
    assert [find_date(name) for name in names] == ["2024-03"] * 3 + ["2024", None, None, None]


@pytest.mark.parametrize(
    "names, dates",
    [
        (["c_14-03-2024_11-30.tif", "c_28-03-2024_09-15.tif"], ["2024-03-14", "2024-03-28"]),
        (["c_14_03_2024_11_30.tif", "c_28_03_2024_14_15.tif"], ["2024-03-14", "2024-03-28"]),
        (["04-03-2024", "18-03-2024", "2024-05-06"], ["2024-03-04", "2024-03-18", "2024-05-06"]),
        (["04032024", "04182024"], ["2024-04-03", "2024-04-18"]),
        (["2024-03-04", "ortho_2000"], ["2024-03-04", None]),
    ],
)
def test_names_are_judged_together(names, dates):
    assert dates_in_names(names) == dates


def test_a_stated_date_wins_and_settles_the_others():
    assert dates_in_names(["04-03-2024", "05-03-2024"], ["2024-03-04", None]) == ["2024-03-04", "2024-03-05"]
    assert dates_in_names(["2020-01-01"], ["2024-03-04"]) == ["2024-03-04"]


@pytest.mark.parametrize(
    "names",
    [
        ["04-03-2024", "11-03-2024"],
        ["c_14_03_2024_11_30", "c_28_03_2024_09_15"],
        ["04-03-2024", "14-03-2024", "03-15-2024"],
    ],
)
def test_doubt_is_not_guessed_away(names):
    with pytest.raises(AmbiguousDateError, match=f"'{names[0]}' may be 2024-03-.4 or"):
        dates_in_names(names)


def test_typed_dates():
    typed = ["4/3/2024", "18/03/2024 10:30", "2024-05", "2023", "2024-06-01T08:00:00Z"]
    assert typed_dates(typed) == ["2024-03-04", "2024-03-18", "2024-05", "2023", "2024-06-01"]
    for text in ("2024-02-31", "soon", "31 Feb 2024", "04/03/2024", "spring 2024"):
        with pytest.raises(OrfError, match="Write the year first"):
            typed_dates([text])


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.lists(st.dates(datetime.date(1990, 1, 1), datetime.date(2024, 12, 31)), min_size=1, max_size=4),
    st.sampled_from(["%Y%m%d", "%d-%m-%Y", "%m.%d.%Y", "%d%m%Y", "%Y%j", "%d%b%Y", "%d_%m_%Y"]),
    st.sampled_from(["", "_11-30", "_09_15", "T081500", "_v2"]),
)
def test_a_set_is_read_rightly_or_refused(days, spelling, tail):
    try:
        dates = dates_in_names([f"lake_{day.strftime(spelling)}{tail}.tif" for day in days])
    except AmbiguousDateError:
        assert spelling not in ("%Y%m%d", "%Y%j")
    else:
        assert [as_day(date) for date in dates] == days


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text("0123456789-_./ :Tmardoy٣ß", max_size=30))
def test_any_text_gives_a_real_date_or_none(text):
    date = find_date(text)
    assert date is None or as_day(date).isoformat().startswith(date)
