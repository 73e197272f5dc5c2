"""A model of one date on the other dates of a simulated lake, from the plots to the season's report."""

import json

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from orf_engine.model.storage import load_model
from tools.simulated_lakes import SPECTRA, Day, follow, simulate

pytestmark = pytest.mark.slow

SHARES, SEEDS = st.floats(0, 1), st.integers(0, 2**16)
WEEDS = st.sampled_from(["weed", "pale weed", "dark weed"])
WATERS = st.sampled_from(["clear", "muddy", "green", "glinting"])
LIGHT = {"gain": st.floats(0.7, 1.3), "haze": st.sampled_from([0, 0, 0.03])}
#: A season takes seconds, so a failing one is not made simpler.
UNSHRUNK = [Phase.generate]


@pytest.fixture(scope="module")
def followed(tmp_path_factory):
    def followed(days, **details):
        season, folder = simulate(days, **details), tmp_path_factory.mktemp("lake")
        return season.truth[:, 0], follow(season, folder), folder

    return followed


def assert_right(truth, reported, tolerance=0.02):
    np.testing.assert_allclose(reported.figure, truth, atol=tolerance)
    assert ((reported.low - tolerance <= truth) & (truth <= reported.high + tolerance)).all()


@given(
    WEEDS,
    st.lists(st.builds(Day, SHARES, WEEDS, WATERS, drifted=st.booleans(), **LIGHT), min_size=4, max_size=4),
    st.booleans(),
    SEEDS,
)
@settings(max_examples=8, phases=UNSHRUNK)
def test_any_share_of_any_mat_on_any_water_is_found(followed, labelled, days, banks, seed):
    truth, reported, _ = followed([Day(0.3, labelled), *days], banks=banks, seed=seed)
    assert_right(truth, reported)
    assert np.median(reported.high - reported.low) < 0.02


@given(
    st.lists(st.builds(Day, st.floats(0, 0.6), st.just("damaged weed"), WATERS, **LIGHT), min_size=3, max_size=3),
    st.booleans(),
    SEEDS,
)
@settings(max_examples=8, phases=UNSHRUNK)
def test_damage_that_spreads_is_not_corrected_away(followed, days, banks, seed):
    truth, reported, _ = followed([Day(0.15, "damaged weed"), *days], healthy=0.6, banks=banks, seed=seed)
    assert_right(truth, reported, 0.05)


@given(st.floats(0.2, 0.8), st.floats(0.2, 1), st.sampled_from(["clear", "muddy"]), st.booleans())
@settings(max_examples=4, phases=UNSHRUNK)
def test_a_mat_that_thins_is_not_corrected_back(followed, cover, share, water, banks):
    truth, reported, _ = followed([Day(0.3), Day(share, water=water, cover=cover)], banks=banks)
    assert_right(truth, reported, 0.05)


def test_where_light_or_damage_would_explain_an_image_the_range_covers_both(followed):
    days = [Day(0.15, "damaged weed"), Day(0.6, "damaged weed", gain=1.2)]
    truth, reported, folder = followed(days, healthy=0.6, banks=False)
    assert_right(truth, reported)
    assert reported.low[1] < truth[0] and reported.high[0] - reported.low[0] < 0.01
    assert "the light may have changed or the ground may have" in (folder / "results/season_report.html").read_text(
        "utf-8"
    )


def test_cloud_is_not_seen_and_an_overcast_date_has_no_figure(followed):
    days = [Day(0.25), Day(0.25, patch="cloud"), Day(0.25, haze=0.3), Day(0.25, water="glinting")]
    _, reported, _ = followed(days)
    np.testing.assert_allclose(reported.figure, [0.25, 0.25, np.nan, 0.25], atol=0.01)
    np.testing.assert_allclose(reported.seen, [1, 0.75, np.nan, 1], atol=0.01)


@pytest.mark.parametrize("cover", [1, 0.99])
def test_something_else_stays_unknown_and_widens_the_range_unless_its_neighbours_settle_it(followed, cover):
    days = [Day(0.25), Day(0.25, patch="soil"), Day(0.25, cover=cover), Day(0.25, patch="soil")]
    _, reported, folder = followed(days)
    np.testing.assert_allclose(reported.figure, 0.25, atol=0.02)
    assert reported.high[1] < 0.3 and reported.high[3] == pytest.approx(0.5, abs=0.02)
    dates = json.loads((folder / "results/season_report.json").read_text("utf-8"))["dates"]
    assert dates[1]["unknown_ha"] < 2 and dates[3]["unknown_ha"] == pytest.approx(41, abs=1)


def test_a_dark_mat_is_shadow_only_beside_cloud(followed):
    days = [Day(0.3, "pale weed", "muddy"), Day(0.5, "dark weed"), Day(0.5, "dark weed", patch="cloud")]
    _, reported, _ = followed(days)
    assert reported.seen[1] == 1 and reported.figure[1] == pytest.approx(0.5, abs=0.01)
    assert np.isnan(reported.figure[2]) or reported.seen[2] < 0.6


def test_other_light_is_learnt_only_where_the_classes_stay_apart_in_it(followed):
    dimmer = SPECTRA | {"damaged weed": 0.75 * np.array(SPECTRA["weed"])}
    folders = (followed([Day(0.3)])[2], followed([Day(0.3, "damaged weed")], healthy=0.6, spectra=dimmer)[2])
    assert [load_model(folder / "lake.orf").recipe.relit for folder in folders] == [True, False]
