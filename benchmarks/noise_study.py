"""The noise study: its time at the size of Agjee et al. (2018), and its findings on public data.

Run `python -m benchmarks.noise_study` for the time, and `python -m benchmarks.noise_study findings` for the rest,
which takes several minutes.
"""

from __future__ import annotations

import json
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GroupShuffleSplit

from orf_engine.jobs.noisestudy import NoiseStudy
from orf_engine.readers.csv_writer import write_spectra
from orf_engine.runtime.threads import thread_map
from orf_engine.spectra.core import Bands, Spectra
from orf_engine.spectra.noise import add_white_noise

from .datasets import DATA, print_table

WEEKS, CONTAINERS, SCANS, BANDS = 3, 6, 32, 1700
FINDINGS: dict[str, tuple[str, dict[str, Any]]] = {
    "myrtle rust": ("myrtle_rust", {}),
    "crop leaves": ("ely_crop_leaves", {}),
    "strawberry": ("strawberry", {}),
    "Santa Barbara species": ("santa_barbara_species", {}),
    "myrtle rust, all test spectra at SNR 400": ("myrtle_rust", {"noise_on": "test", "snr": 400, "levels": (100,)}),
}


def simulated_scans() -> Spectra:
    """Simulated smooth spectra in the paper's design: half of the containers are lightly infested."""
    rng = np.random.default_rng(0)
    week = np.repeat(np.arange(1, WEEKS + 1), CONTAINERS * SCANS)
    container = np.tile(np.repeat(np.arange(CONTAINERS), SCANS), WEEKS)
    x = np.linspace(0, 1, BANDS)
    shapes = 0.01 * np.cos(np.pi * np.arange(30)[:, None] * x) / np.sqrt(np.arange(1, 31))[:, None]
    mixture = rng.normal(size=(len(week), 30)) + 0.3 * rng.normal(size=(CONTAINERS, 30))[container]
    mixture += (container % 2)[:, None] * 0.7 * rng.normal(size=30)
    values = 0.3 + 0.2 * np.sin(7 * x) + mixture @ shapes + rng.normal(0, 3e-4, (len(week), BANDS))
    labels = np.array(["healthy", "infested"])[container % 2]
    return Spectra(values.astype(np.float32), Bands.at(400 + np.arange(BANDS)), labels, container, {"week": week})


def scikit_learn_place(spectra: Spectra) -> None:
    """One of the study's four places, filled by scikit-learn's forest, on every core."""

    def run(task: tuple[Spectra, Spectra, float]) -> tuple[float, float]:
        train, test, share = task
        noisy, _ = add_white_noise(train.values, share, 1, np.random.default_rng(0))
        forest = RandomForestClassifier(random_state=0).fit(noisy, train.labels)
        return forest.score(noisy, train.labels), forest.score(test.values, test.labels)

    tasks = []
    for week in range(1, WEEKS + 1):
        weekly = spectra.take(spectra.attributes["week"] == week)
        for train, test in GroupShuffleSplit(10, test_size=0.3, random_state=0).split(
            weekly.values, groups=weekly.groups
        ):
            tasks += [(weekly.take(train), weekly.take(test), share) for share in (0, 0.1, 0.2, 0.3)]
    list(thread_map(run, tasks))


def timing(folder: Path) -> list[list[str]]:
    spectra, files = simulated_scans(), {"spectra": folder / "scans.csv", "report": folder / "study.html"}
    write_spectra(files["spectra"], spectra)
    NoiseStudy(**files, repeats=1, trees=2).run()  # compiles
    start = time.perf_counter()
    NoiseStudy(**files, by="week").run()
    middle = time.perf_counter()
    scikit_learn_place(spectra)
    return [
        ["orf:noisestudy, from the CSV file to the report", f"{middle - start:.1f}"],
        [
            "scikit-learn's forest in one place, times four; fitting and predicting only",
            f"{4 * (time.perf_counter() - middle):.1f}",
        ],
    ]


def findings(folder: Path) -> Iterator[list[str]]:
    """Accuracy without noise and at the highest level; a star marks a change that is more than chance."""
    for title, (name, options) in FINDINGS.items():
        NoiseStudy(spectra=DATA / "tables" / f"{name}.csv", report=folder / "study.html", **options).run()
        results = json.loads((folder / "study.json").read_text())["results"]
        cells = []
        for classifier in dict.fromkeys(row["classifier"] for row in results):
            clean, *_, noisy = (row for row in results if row["classifier"] == classifier)
            star = " *" if noisy["change_from_clean_p"] < 0.05 else ""
            cells.append(f"{100 * clean['overall_accuracy']:.1f} → {100 * noisy['overall_accuracy']:.1f}{star}")
        yield [title, *cells]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        if sys.argv[1:] == ["findings"]:
            print_table(
                ["data", "random forest", "published ridge", "published SVM", "default"], findings(Path(scratch))
            )
        else:
            print_table(["192 simulated spectra x 1,700 bands, 3 dates, 10 repeats", "seconds"], timing(Path(scratch)))
