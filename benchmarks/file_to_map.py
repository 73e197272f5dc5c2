"""File to map, as whole processes: `orf classify` beside a scikit-learn script and Orfeo Toolbox, layout by layout."""

from __future__ import annotations

import argparse
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import joblib
from sklearn.ensemble import RandomForestClassifier

from orf_engine.files.outputs import Outputs
from orf_engine.geo.vectors import write_features
from orf_engine.model.smoothing import RADII, Smoothing
from orf_engine.model.storage import load_model, save_model
from orf_engine.options.fields import Options
from orf_engine.options.layer import Features
from orf_engine.raster.cube import Cube
from orf_engine.raster.dataset import small_cache
from orf_engine.runtime.threads import thread_count, thread_map
from orf_engine.spectra.core import Spectra

from .datasets import best_time, print_table, scene_paths
from .scenes import FEW_BANDS, ORF, PLACE, timed, train_on_tenth, training_tenth, write_scene
from .unknown import read, trained

LAYOUTS = {
    "GeoTIFF, tiled": {"tiled": True},
    "GeoTIFF, tiled by band": {"tiled": True, "interleave": "band"},
    "GeoTIFF, striped": {},
    "GeoTIFF, tiled and compressed": {"tiled": True, "compress": "deflate", "predictor": 2, "zlevel": 1},
    "ENVI BSQ": {"driver": "ENVI", "interleave": "bsq"},
    "ENVI BIL": {"driver": "ENVI", "interleave": "bil"},
    "ENVI BIP": {"driver": "ENVI", "interleave": "bip"},
    "GeoTIFF, tiled; pixels shuffled": {"tiled": True, "shuffled": True},
}
SCRIPT = (sys.executable, Path(__file__).with_name("peer_script.py"))
#: Orfeo is the system's program, and must not be pointed at this environment's GDAL.
ORFEO_ENVIRONMENT = {"PATH": os.defpath, "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS": str(thread_count())}
WITHOUT_AVX512 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma,+bmi,+bmi2,+popcnt,+lzcnt"}


def train_peers(spectra: Spectra, folder: Path) -> bool:
    """100 fully grown trees for each peer, on the same spectra. False if Orfeo is not installed."""
    forest = RandomForestClassifier(n_jobs=thread_count(), random_state=0).fit(spectra.values, spectra.labels)
    joblib.dump(forest, folder / "forest.joblib")
    if not shutil.which("otbcli_TrainVectorClassifier"):
        return False
    fields = {f"b{band}": column.tolist() for band, column in enumerate(spectra.values.T)}
    points = [{"type": "Point", "coordinates": (row, 0)} for row in range(len(spectra))]
    with Outputs(Options()) as outputs:
        write_features(
            Features(points, {**fields, "code": list(spectra.labels)}, PLACE["crs"]), folder / "p.gpkg", outputs
        )
    settings = {"nbtrees": 100, "max": 50, "min": 1, "var": int(len(fields) ** 0.5), "acc": 0}
    command = ["otbcli_TrainVectorClassifier", "-io.vd", folder / "p.gpkg", "-io.out", folder / "orfeo.txt"]
    command += ["-feat", *fields, "-cfield", "code", "-classifier", "rf"]
    command += [part for key, value in settings.items() for part in (f"-classifier.rf.{key}", value)]
    timed(command, environment=ORFEO_ENVIRONMENT)
    return True


def reading_floor(image: Path) -> float:
    """Seconds to read every pixel on all threads, and do nothing with it."""
    with Cube(image) as cube, small_cache():
        windows = cube.windows()
        return best_time(
            lambda: sum(thread_map(lambda window: len(cube.stored(window, cube.indexes, None)), windows)), 2
        )


def compare(name: str, image: Path, folder: Path, orfeo: bool, repeats: int, changes: dict[str, str]) -> list[str]:
    """One row of the table."""
    ours = [*ORF, "classify", image, "--model", folder / "model.orf", "--output", folder / "map.tif"]
    own = timed(ours, repeats + 1, os.environ | changes)  # the first run may compile
    script = timed([*SCRIPT, image, folder / "forest.joblib", folder / "script.tif"], repeats)
    row = [name, f"{reading_floor(image):.2f}", f"{own.seconds:.2f}", f"{own.megabytes:.0f}", f"{script.seconds:.2f}"]
    row.append(f"{script.seconds / own.seconds:.1f}x")
    if not orfeo:
        return [*row, "", ""]
    command = ["otbcli_ImageClassifier", "-in", image, "-model", folder / "orfeo.txt", "-out", folder / "orfeo.tif"]
    other = timed(command, environment=ORFEO_ENVIRONMENT)
    return [*row, f"{other.seconds:.2f}", f"{other.seconds / own.seconds:.1f}x"]


def rows(folder: Path, side: int, layouts: list[str]) -> Iterator[list[str]]:
    """A row for Indian Pines itself, and one for each layout of the large scene."""
    train_on_tenth(folder)
    orfeo = train_peers(training_tenth(), folder)
    yield compare("Indian Pines itself", scene_paths("indian_pines")[0], folder, orfeo, 5, {})
    for number, name in enumerate(layouts):
        with tempfile.TemporaryDirectory(dir=folder) as own:
            image = Path(own, "scene.img" if "ENVI" in name else "scene.tif")
            write_scene(image, side, side, **LAYOUTS[name])
            yield compare(name, image, folder, orfeo, 1, {})
            if number == 0:
                yield compare(f"{name}; AVX-512 off", image, folder, False, 1, WITHOUT_AVX512)


def few_band_rows(folder: Path, side: int) -> Iterator[list[str]]:
    """Chiapas, repeated, with a model of all its labels: not smoothed, and with the most smoothing that there is."""
    image, labels = FEW_BANDS
    small = write_scene(folder / "small.tif", *read(labels).shape, source=image)
    model = load_model(trained(small, read(labels), folder))
    orfeo = train_peers(Spectra(model.sample.values, model.bands, model.sample.index), folder)
    widest = Smoothing(RADII[-1], PLACE["transform"].a)
    for name, smoothing, shuffled in (
        ("", None, False),
        ("; smoothed", widest, False),
        ("; pixels shuffled", None, True),
    ):
        save_model(replace(model, smoothing=smoothing), folder / "model.orf")
        scene = write_scene(folder / "scene.tif", side, side, shuffled, source=image, tiled=True)
        yield compare(f"GeoTIFF, tiled{name}", scene, folder, orfeo and not name, 1, {})


def main() -> None:
    """Print the tables."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=2000, help="of the square scene, in pixels")
    parser.add_argument("--few-side", type=int, default=4500, help="of the scene of six bands; 0 leaves it out")
    parser.add_argument("--layouts", type=int, nargs="*", default=range(len(LAYOUTS)), help="which, counted from 0")
    options = parser.parse_args()
    print(f"File to map: {options.side**2:,} pixels x 200 bands, {thread_count()} threads, seconds.\n")
    header = ["Layout", "Reading alone", "orf classify", "Peak MB", "Script", "Ratio", "Orfeo", "Ratio"]
    with tempfile.TemporaryDirectory() as folder:
        print_table(header, rows(Path(folder), options.side, [list(LAYOUTS)[k] for k in options.layouts]))
        if options.few_side:
            print(f"File to map: {options.few_side**2:,} pixels x 6 bands.\n")
            print_table(header, few_band_rows(Path(folder), options.few_side))


if __name__ == "__main__":
    main()
