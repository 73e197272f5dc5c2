import json
import subprocess
import sys

import pytest

from orf_engine.errors import OrfError
from orf_engine.season import review

pytestmark = pytest.mark.slow

JUNE = "2024-06-01"


def decisions(project):
    return {date.day: date.decision for date in review.review_dates(project.results) if date.decision}


def test_the_dates_are_listed_with_image_and_map_and_the_doubtful_first(project):
    listing = project.results / review.DATES
    stored = json.loads(listing.read_text(encoding="utf-8"))
    for date in stored["dates"]:
        date["doubts"] = ["It is unlike its neighbours."] if date["day"] == JUNE else []
    listing.write_text(json.dumps(stored), encoding="utf-8")
    first, *rest = review.review_dates(project.results)
    assert (first.day, first.images, first.maps) == (JUNE, [str(project.image(6))], [str(project.map(6))])
    assert first.needs_review
    assert [date.day for date in rest] == ["2024-05-01", "2024-07-01"]


def test_a_date_that_is_left_out_leaves_the_series_until_that_is_undone(project):
    review.leave_out(project.results, JUNE, "haze", by="Ana")
    project.follow()
    assert JUNE not in project.hectares
    assert "Left out by Ana" in project.page
    assert decisions(project)[JUNE].reason == "haze"
    review.undo(project.results, JUNE)
    assert "Mapped 0 images" in project.follow()
    assert project.hectares == dict(project.truth)
    assert not decisions(project)


def test_an_acceptance_lapses_when_the_map_changes(project):
    review.accept(project.results, JUNE)
    project.follow()
    assert decisions(project)[JUNE].verdict == review.ACCEPTED
    project.correct(6)
    project.follow()
    assert not decisions(project)


def test_a_decision_needs_a_date_of_the_season_and_leaving_out_a_reason(project):
    with pytest.raises(OrfError, match="no date 2024-06-02"):
        review.accept(project.results, "2024-06-02")
    with pytest.raises(OrfError, match="Say why"):
        review.leave_out(project.results, JUNE, " ")


def test_the_review_loads_no_numerical_library():
    code = "import sys, orf_engine.season.review; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
