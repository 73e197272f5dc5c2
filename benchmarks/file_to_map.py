"""File to map, as whole processes: `orf classify` beside a scikit-learn script and Orfeo Toolbox, and by layout."""

from __future__ import annotations

import argparse
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from sklearn.ensemble import RandomForestClassifier

from orf_engine.files.layer_files import write_features
from orf_engine.files.outputs import Outputs
from orf_engine.geo.features import Features
from orf_engine.model.storage import load_model, save_model
from orf_engine.options.fields import Options
from orf_engine.raster.formats.dataset import open_raster, small_cache
from orf_engine.raster.pixels.cube import Cube
from orf_engine.runtime.threads import thread_count, thread_map
from orf_engine.spectra.core import Spectra
from tools.unknown_trials import read, trained

from .datasets import DATA, best_time, print_table, scene_paths
from .scenes import ORF, PLACE, Run, timed, write_scene

LAYOUTS = {
    "GeoTIFF, tiled by band": {"tiled": True, "interleave": "band"},
    "GeoTIFF, striped": {},
    "GeoTIFF, tiled and compressed": {"tiled": True, "compress": "deflate", "predictor": 2, "zlevel": 1},
    "ENVI BSQ": {"driver": "ENVI", "interleave": "bsq"},
    "ENVI BIL": {"driver": "ENVI", "interleave": "bil"},
    "ENVI BIP": {"driver": "ENVI", "interleave": "bip"},
    "GeoTIFF, tiled": {"tiled": True},
}
OTHER_SCENES = {
    "carson_marsh": "Carson marsh, 8 bands",
    "amazon_s2": "Amazon, 12 bands",
    "nc_landsat": "North Carolina, 6 bands",
    "slovenia": "Slovenia, 13 bands",
}
SCRIPT = (sys.executable, Path(__file__).with_name("peer_script.py"))
#: Orfeo is the system's program, and must not be pointed at this environment's GDAL.
ORFEO_ENVIRONMENT = {"PATH": os.defpath, "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS": str(thread_count())}
#: Simulated noise, in the counts of Indian Pines and of the dry season.
NOISE, DRY_NOISE = 100, 200
DRY_SEASON = DATA / "scenes/chiapas/chiapas_cube_2002-04-16.tif"


def train_all(name: str, share: float, folder: Path) -> Spectra:
    """Our default model and scikit-learn's forest, on a share of a scene's labelled pixels, which are returned."""
    source, labels = scene_paths(name)[0], read(scene_paths(name)[1]).clip(0)
    labels[np.random.default_rng(0).random(labels.shape) >= share] = 0
    small = write_scene(folder / "small.tif", *labels.shape, source=source)
    model = load_model(trained(small, labels, folder).replace(folder / "model.orf"))
    with open_raster(small) as dataset:
        spectra = Spectra(dataset.read()[:, labels > 0].T.astype(np.float32), model.bands, labels[labels > 0])
    forest = RandomForestClassifier(n_jobs=thread_count(), random_state=0).fit(spectra.values, spectra.labels)
    joblib.dump(forest, folder / "forest.joblib")
    ours(small, folder)  # This may compile.
    return spectra


def train_orfeo(spectra: Spectra, folder: Path) -> bool:
    """100 fully grown trees. False if Orfeo is not installed."""
    if not shutil.which("otbcli_TrainVectorClassifier"):
        return False
    fields = {f"b{band}": column.tolist() for band, column in enumerate(spectra.values.T)}
    points = [{"type": "Point", "coordinates": (row, 0)} for row in range(len(spectra))]
    with Outputs(Options()) as outputs:
        write_features(
            Features(points, {**fields, "code": list(map(int, spectra.labels))}, PLACE["crs"]),
            folder / "p.gpkg",
            outputs,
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


def ours(image: Path, folder: Path, repeats: int = 1) -> Run:
    """`orf classify` with default settings."""
    command = [*ORF, "classify", image, "--model", folder / "model.orf", "--output", folder / "map.tif"]
    return timed(command, repeats)


def race(title: str, image: Path, folder: Path, orfeo: bool = False, repeats: int = 1) -> list[str]:
    """Our seconds and memory, and how many times as long each peer takes."""
    reading_floor(image)  # Otherwise the first to run would pay for bringing the file into the system's cache.
    run, smoothing = ours(image, folder, repeats), load_model(folder / "model.orf").smoothing
    peers = [timed([*SCRIPT, image, folder / "forest.joblib", folder / "script.tif"], repeats)]
    if orfeo:
        command = ["otbcli_ImageClassifier", "-in", image, "-model", folder / "orfeo.txt", "-out", folder / "orfeo.tif"]
        peers.append(timed(command, repeats, ORFEO_ENVIRONMENT))
    ratios = [*(f"{peer.seconds / run.seconds:.1f}x" for peer in peers), ""][:2]
    return [title, str(smoothing.radius if smoothing else 0), f"{run.seconds:.1f}", f"{run.megabytes:.0f}", *ratios]


def races(folder: Path, side: int, few_side: int) -> Iterator[list[str]]:
    """Each scene, repeated in turned copies to a large tiled GeoTIFF."""

    def large(source: Path, size: int, **changes: Any) -> Path:
        return write_scene(folder / "scene.tif", size, size, source=source, turned=True, tiled=True, **changes)

    pines, chiapas = scene_paths("indian_pines")[0], scene_paths("chiapas")[0]
    orfeo = train_orfeo(train_all("indian_pines", 0.1, folder), folder)
    yield race("Indian Pines itself, 21,025 pixels x 200 bands", folder / "small.tif", folder, orfeo, 3)
    yield race("repeated, and shuffled", large(pines, side, shuffled=True), folder)
    yield race("with noise: adapted to another date", large(pines, side, noise=NOISE), folder)
    yield race("shuffled, with noise: adapted to another place", large(pines, side, noise=NOISE, shuffled=True), folder)
    yield race("in a plain striped GeoTIFF", write_scene(folder / "scene.tif", side, side, turned=True), folder)
    yield race("the same, with the copies all alike", write_scene(folder / "scene.tif", side, side), folder)
    yield race(f"repeated to {side**2 / 1e6:.0f} million pixels", scene := large(pines, side), folder, orfeo)
    save_model(replace(load_model(folder / "model.orf"), smoothing=None), folder / "model.orf")
    yield race("the same, without smoothing", scene, folder)
    train_all("indian_pines", 1, folder)
    yield race("repeated, trained on ten times the pixels", scene, folder)

    orfeo = train_orfeo(train_all("chiapas", 1, folder), folder)
    yield race(f"Chiapas, {few_side**2 / 1e6:.0f} million pixels x 6 bands", large(chiapas, few_side), folder, orfeo)
    yield race("the same, shuffled", large(chiapas, few_side, shuffled=True), folder)
    yield race("the dry season: adapted to another date", large(DRY_SEASON, few_side), folder)
    scene = large(DRY_SEASON, few_side, noise=DRY_NOISE, shuffled=True)
    yield race("shuffled, with noise: another place", scene, folder)
    for name, title in OTHER_SCENES.items():
        train_all(name, 1, folder)
        yield race(title, large(scene_paths(name)[0], few_side), folder)


def layouts(folder: Path, side: int) -> Iterator[list[str]]:
    """Indian Pines, repeated, in each layout."""
    train_all("indian_pines", 0.1, folder)
    for name, layout in LAYOUTS.items():
        image = write_scene(folder / ("scene.img" if "ENVI" in name else "scene.tif"), side, side, **layout)
        run = ours(image, folder)
        yield [name, f"{reading_floor(image):.1f}", f"{run.seconds:.1f}", f"{run.megabytes:.0f}"]


def main() -> None:
    """Print the tables."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", choices=("peers", "layouts"), help="one of the two tables")
    parser.add_argument("--side", type=int, default=2000, help="of the square scene of 200 bands, in pixels")
    parser.add_argument("--few-side", type=int, default=4500, help="of the scenes of few bands")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if options.only != "layouts":
            header = ["scene", "smoothing radius", "`orf classify`, s", "peak MB", "script", "Orfeo"]
            print_table(header, races(Path(folder), options.side, options.few_side))
        if options.only != "peers":
            header = ["layout", "reading alone, s", "`orf classify`, s", "peak MB"]
            print_table(header, layouts(Path(folder), options.side))


if __name__ == "__main__":
    main()
