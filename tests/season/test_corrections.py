"""Nothing that the user has done among a season's results is lost."""

import os
import shutil

import numpy as np
import pytest
import rasterio

from orf_engine.jobs import BatchClassify, Infestation
from orf_engine.runtime.progress import Progress
from orf_engine.season import last_run, sources

pytestmark = pytest.mark.slow

JUNE = "2024-06-01"


def move_boundary(project, monkeypatch):
    project.move_edge(15, 11)


def move_shore(project, monkeypatch):
    project.move_edge(28, 27)


def touch_image(project, monkeypatch):
    os.utime(project.image(6), (1e9, 1e9))


def copy_project(project, monkeypatch):
    project.folder = shutil.copytree(project.folder, project.folder.with_name("copy"), copy_function=shutil.copy)


def rename_images(project, monkeypatch):
    project.image(6).rename(project.image(6).with_name("reservoir 2024-06-01.tif"))
    copy_project(project, monkeypatch)


def upgrade(project, monkeypatch):
    monkeypatch.setattr(sources, "__version__", "99.0")
    monkeypatch.setattr(last_run, "__version__", "99.0")


@pytest.mark.parametrize("event", [move_boundary, move_shore, touch_image, copy_project, rename_images, upgrade])
def test_a_corrected_map_goes_on_counting_and_is_named(project, monkeypatch, event):
    corrected = project.correct(6)
    event(project, monkeypatch)
    for _ in range(2):
        assert f"Corrected by hand: the map of {JUNE}." in project.follow()
        assert project.map(6).read_bytes() == corrected
        assert project.hectares[JUNE] == pytest.approx(1.4, abs=0.01)
        assert f"{project.map(6).name} was corrected by hand" in project.page
    assert "The map was corrected by hand." in project.reasons[JUNE]


@pytest.mark.parametrize("event", [move_boundary, touch_image, copy_project])
def test_a_corrected_map_of_release_1_3_1_goes_on_counting(old_project, monkeypatch, event):
    corrected = old_project.correct(6)
    event(old_project, monkeypatch)
    assert "Mapped 2 images. Kept 1 map that was corrected by hand." in old_project.follow()
    assert old_project.map(6).read_bytes() == corrected
    assert old_project.hectares[JUNE] == pytest.approx(1.4, abs=0.01)
    assert "To have it made again, with another release" in old_project.page


def test_a_map_that_an_editor_wrote_anew_without_its_tags_is_a_correction(project):
    with rasterio.open(project.image(6), "r+") as image:
        image.update_tags(acquisition_date="2024-06-02")
    project.map(6).unlink()
    project.follow()
    with rasterio.open(project.map(6)) as dataset:
        codes = np.where(dataset.read() == 3, 2, dataset.read()).astype("float32")
        profile = {key: dataset.profile[key] for key in ("driver", "width", "height", "count", "crs", "transform")}
    with rasterio.open(project.map(6), "w", dtype="float32", nodata=255, **profile) as dataset:
        dataset.write(codes)
    project.follow()
    assert project.hectares["2024-06-02"] == pytest.approx(5.2, abs=0.01)
    assert "was corrected by hand" in project.page


def test_a_report_on_the_maps_alone_names_the_correction_too(project):
    project.correct(6)
    result = Infestation(maps=[project.map(5), project.map(6)], report=project.folder / "report.html").run()
    assert f"Corrected by hand: the map of {JUNE}." in result.summary


def test_overviews_and_metadata_are_no_correction(project):
    with rasterio.open(project.map(6), "r+") as dataset:
        dataset.build_overviews([2])
        dataset.update_tags(checked="yes")
    assert "Kept 3 maps that were up to date." in project.follow()


def test_a_correction_ends_when_the_map_is_moved_out(project):
    project.correct(6)
    project.follow()
    project.map(6).rename(project.folder / "mine.tif")
    assert "Corrected" not in project.follow()
    assert project.hectares[JUNE] == pytest.approx(1.2, abs=0.01)
    assert project.reasons[JUNE] == "The correction by hand no longer counts."


def test_the_corrected_map_of_a_replaced_image_is_kept_aside_and_can_be_put_back(project):
    corrected = project.correct(6)
    shutil.copy(project.image(7), project.image(6))
    for _ in range(2):
        project.follow()
        assert project.hectares[JUNE] == pytest.approx(1.72, abs=0.01)
        assert f"kept beside it, as earlier/{project.map(6).name}" in project.page
    assert project.holds(corrected)
    shutil.copy(project.map(6).parent / "earlier" / project.map(6).name, project.map(6))
    project.follow()
    assert project.hectares[JUNE] == pytest.approx(1.4, abs=0.01)
    assert "no longer counts. The corrected map" not in project.page


def test_a_map_that_is_corrected_while_it_is_being_made_again_is_kept(project):
    corrected = []

    def correct_once(message):
        if project.image(5).name in message and not corrected:
            corrected.append(project.correct(6))

    model = project.folder / "weed.orf"
    batch = BatchClassify(folder=project.image(6).parent, model=model, output=project.map(6).parent, threads=1)
    batch.run(Progress(correct_once))
    assert project.map(6).read_bytes() != corrected[0]
    assert project.holds(corrected[0])


def test_a_damaged_map_is_made_again_and_kept_aside(project):
    damaged = project.correct(6)[:900]
    project.map(6).write_bytes(damaged)
    assert "Mapped 1 image" in project.follow()
    assert project.holds(damaged)


def test_the_users_copy_of_a_map_is_left_alone(project):
    copy = shutil.copy(project.map(6), project.map(6).with_name("a_map.tif"))
    before = copy.read_bytes()
    project.follow(min_patch=2)
    assert copy.read_bytes() == before != project.map(6).read_bytes()


def test_cover_fractions_are_added_without_touching_a_corrected_map(project):
    corrected = project.correct(6)
    assert "Corrected by hand:" not in project.follow(cover=True)
    assert project.map(6).read_bytes() == corrected
    assert "The cover fractions do not have that correction." in project.page


@pytest.mark.parametrize("which", ["project", "old_project"])
def test_a_table_with_notes_is_kept_and_named(request, which):
    project = request.getfixturevalue(which)
    table = project.results / "season_table.csv"
    noted = table.read_bytes().replace(b"6 bands", b"checked by boat", 1)
    table.write_bytes(noted)
    assert "Your edits to season_table.csv are kept in the folder earlier/" in project.follow()
    project.move_edge(15, 11)
    project.follow()
    (kept,) = [report for report in project.figures["earlier_reports"] if report["edited"]]
    assert (project.results / kept["folder"] / table.name).read_bytes() == noted
    assert b"boat" not in table.read_bytes()


def test_a_batch_keeps_a_corrected_map_and_notes_in_its_table(project):
    job = BatchClassify(folder=project.image(6).parent, model=project.folder / "weed.orf", output=project.map(6).parent)
    job.run()
    corrected = project.correct(6)
    table = project.map(6).with_name("summary.csv")
    noted = table.read_bytes().replace(b",,images", b",ask Ana,images", 1)
    table.write_bytes(noted)
    with open(job.run().values["table"], encoding="utf-8") as file:
        assert f"{project.map(6).name},corrected,Infested,2,140," in file.read()
    assert (project.map(6).read_bytes(), table.read_bytes()) == (corrected, noted)
    assert b"Ana" in noted
