"""Seasons of more dates than a program may have files open, and of more than a series may have."""

import datetime
import json
import shutil
import subprocess
import sys

import pytest

from orf_engine.errors import OrfError
from orf_engine.infestation import loading
from orf_engine.jobs import Monitor, Train
from tests.support.drifting import HECTARES, box, drifting_lake, write_layer

pytestmark = pytest.mark.slow
MOST_OPEN = 48
WITH_FEW_FILES = f"""
import resource, sys
resource.setrlimit(resource.RLIMIT_NOFILE, ({MOST_OPEN}, {MOST_OPEN}))
from orf_engine.cli import main
sys.exit(main(sys.argv[1:]))
"""


@pytest.fixture
def lake(tmp_path):
    return drifting_lake(tmp_path)


def repeated(lake, count):
    """A folder in which the lake's three images take turns, and the hectares of weed on each date."""
    (lake.folder / "years").mkdir()
    hectares = {}
    for number in range(count):
        day = datetime.date(2020, 1, 1) + datetime.timedelta(10 * number)
        shutil.copyfile(lake.images[number % 3], lake.folder / "years" / f"lake_{day}.tif")
        hectares[str(day)] = list(HECTARES.values())[number % 3]
    return lake.folder / "years", hectares


def monitor_with_few_files(lake, images, *options):
    pytest.importorskip("resource")
    results = lake.folder / "results"
    command = ["monitor", images, "--model", lake.folder / "m.orf", "--zones", lake.zones, "--output", results]
    run = subprocess.run([sys.executable, "-c", WITH_FEW_FILES, *command, *options], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return json.loads((results / "season_report.json").read_text(encoding="utf-8"))


def test_a_season_has_every_date_though_their_maps_cannot_all_be_open(lake):
    Train(raster=lake.images[0], more_rasters=lake.images[1:2], labels=lake.labels, model=lake.folder / "m.orf").run()
    images, hectares = repeated(lake, MOST_OPEN + 12)
    last = max(hectares)
    corrections = write_layer(lake.folder / "mended.geojson", [box(0, 40, 0, 40, date=last, **{"class": "Water"})])
    figures = monitor_with_few_files(lake, images, "--corrections", corrections)
    found = {entry["date"]: entry["mapped_infested_ha"] for entry in figures["dates"]}
    assert found == pytest.approx(hectares | {last: 0})


def test_so_has_a_season_of_an_amount(lake):
    plots = [
        box(left, left + 4, top, top + 4, cover=top / 10 + 90 * (left < 12)) for left in (2, 30) for top in (2, 12, 22)
    ]
    labels = write_layer(lake.folder / "cover.geojson", plots)
    model = lake.folder / "m.orf"
    Train(raster=lake.images[0], labels=labels, label_field="cover", continuous=True, model=model).run()
    images, hectares = repeated(lake, MOST_OPEN + 12)
    monitor_with_few_files(lake, images)
    table = (lake.folder / "results/season_table.csv").read_text(encoding="utf-8")
    assert all(day in table for day in hectares)


def test_too_many_images_are_refused_before_any_is_mapped(lake, monkeypatch):
    monkeypatch.setattr(loading, "MAX_MAPS", 2)
    with pytest.raises(OrfError, match="may have 2 maps, and this would have 3"):
        Monitor(rasters=lake.images, labels=lake.labels, zones=lake.zones, output=lake.folder / "results").run()
    assert not list(lake.folder.glob("results/**/*.*"))
