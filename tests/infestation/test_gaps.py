"""A series with gaps, on simulated sites."""

import numpy as np
import pytest

from orf_engine.infestation.regions import ALL_ZONES, EACH_ZONE
from orf_engine.infestation.states import INFESTED
from tests.support.seasons import NAMES, SITE
from tools import simulated_seasons as simulated

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("season", simulated.SEASONS)
def test_the_range_holds_the_truth_and_filling_beats_scaling_up(season):
    runs = [simulated.simulate(season, 0.35, seed) for seed in range(4)]
    holds = np.array([run.holds() for run in runs])
    assert np.nanmean(holds[..., ALL_ZONES]) >= 0.9
    assert np.nanmean(holds[..., EACH_ZONE]) >= 0.9
    filled = [run.trend.infested[:, ALL_ZONES] - run.truth[:, ALL_ZONES] for run in runs]
    scaled = [
        run.trend.seen[:, ALL_ZONES, INFESTED] / run.trend.share_seen[:, ALL_ZONES] - run.truth[:, ALL_ZONES]
        for run in runs
    ]
    assert np.abs(filled).mean() < np.abs(scaled).mean() * (1.2 if season is simulated.drifting_erratic else 1)


@pytest.mark.parametrize("season", [simulated.outbreak, simulated.clearance, simulated.drifting_outbreak])
@pytest.mark.parametrize("seed", range(2))
def test_a_step_shows_on_its_date(season, seed):
    truth, trend = simulated.simulate(season, 0.25, seed)
    steps = np.diff(trend.infested[:, ALL_ZONES])
    assert np.abs(steps).argmax() == simulated.EVENT - 1
    assert steps[simulated.EVENT - 1] == pytest.approx(np.diff(truth[:, ALL_ZONES])[simulated.EVENT - 1], rel=0.2)


@pytest.mark.parametrize("season", [simulated.fixed, simulated.drifting])
def test_the_range_widens_as_less_is_seen(season):
    trends = [simulated.simulate(season, cloud, 0).trend for cloud in (0, 0.1, 0.3, 0.6)]
    widths = [np.mean((trend.high - trend.low)[:, ALL_ZONES]) for trend in trends]
    assert widths[0] == pytest.approx(0, abs=1e-9)
    assert (np.diff(widths) > 0).all()


def test_an_unchanged_site_through_a_cloudy_year(pond):
    rng, maps = np.random.default_rng(0), []
    for month in range(1, 13):
        cloud = simulated.field(rng, 12)[::3, ::3] < (1 if month == 7 else 0.25)
        maps.append(pond.map(np.where(cloud, 255, SITE), NAMES, f"2024-{month:02}-01.tif"))
    rows = pond.infestation(*maps)["zones"]
    assert [row["mapped_infested_ha"] for row in rows] == [270] * 6 + [None] + [270] * 5
    assert (rows[6]["percent_seen"], rows[6]["whole_mapped_infested_ha"]) == (0, None)
    assert min(row["whole_mapped_infested_ha"] or 270 for row in rows) < 200


def test_overcast_dates_at_the_ends_are_not_compared(pond):
    overcast = np.where(np.arange(30) < 28, 255, SITE)
    layers = (overcast, SITE, np.where(SITE == 1, 2, SITE), overcast)
    figures = pond.infestation(*(pond.map(codes, NAMES, f"{2020 + k}.tif") for k, codes in enumerate(layers)))
    assert figures["infested_change_ha"] == 450
    assert "On 2022, the site had 720 ha infested" in pond.page
    assert "1 later date saw too little" in pond.page


def test_windows_and_batches_do_not_change_the_figures(request):
    whole = simulated.simulate(simulated.drifting, 0.3, 0).trend
    request.getfixturevalue("small_windows")
    pieces = simulated.simulate(simulated.drifting, 0.3, 0).trend
    for name in ("seen", "areas", "low", "high", "size"):
        np.testing.assert_allclose(getattr(pieces, name), getattr(whole, name), atol=1e-6)
    np.testing.assert_array_equal(pieces.pictures.states, whole.pictures.states)


@pytest.mark.parametrize("season", [simulated.growing, simulated.clearance, simulated.drifting])
def test_the_range_of_cover_holds_the_truth(season):
    assert np.nanmean([simulated.simulate(season, 0.35, seed, is_cover=True).holds() for seed in range(4)]) >= 0.9


@pytest.mark.parametrize("seed", range(3))
def test_mats_that_only_drift_keep_their_total_and_the_zones_add_up(seed):
    truth, trend = simulated.simulate(simulated.drifting, 0.25, seed)
    assert trend.infested[:, ALL_ZONES] == pytest.approx(truth[:, ALL_ZONES], rel=0.1)
    assert trend.infested[:, EACH_ZONE].sum(axis=1) == pytest.approx(trend.infested[:, ALL_ZONES])
    assert trend.areas[:, ALL_ZONES].sum(axis=1) == pytest.approx(900)
    assert (trend.areas >= trend.seen - 1e-9).all()
