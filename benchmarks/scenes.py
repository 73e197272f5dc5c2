"""Large scenes made from small real ones, and the timing of whole processes."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from affine import Affine

from orf_engine.geo.grid import Grid
from orf_engine.raster.formats.dataset import open_raster
from orf_engine.raster.pixels.cube import Cube
from orf_engine.readers.csv_writer import write_spectra
from orf_engine.spectra.core import Bands, Spectra

from .datasets import TURNS, load, oriented, scene_paths, splits

ORF = (sys.executable, "-m", "orf_engine.cli")
PLACE = {"crs": "EPSG:32616", "transform": Affine(20, 0, 500_000, 0, -20, 4_480_000)}


class Run(NamedTuple):
    """What a process took."""

    seconds: float
    megabytes: float


def timed(command: Sequence[object], repeats: int = 1, environment: Mapping[str, str] | None = None) -> Run:
    """The quickest of several runs, with its peak resident memory."""
    runs, environment = [], dict(os.environ if environment is None else environment)
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # Users' Python does not translate every module at every start.
    for _ in range(repeats):
        with tempfile.TemporaryFile("w+") as log:
            # A child inherits its parent's peak memory, so a small process stands between.
            measured = [sys.executable, "-S", "-c", _MEASURE, *map(str, command)]
            result = subprocess.run(measured, stdout=subprocess.PIPE, stderr=log, env=environment, text=True)
            if result.returncode:
                log.seek(0)
                raise RuntimeError(f"{command[:4]} failed:\n{log.read()[-2000:]}")
        runs.append(Run(*map(float, result.stdout.split())))
    return min(runs)


_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=sys.stderr, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def training_tenth() -> Spectra:
    """The panel's first training split of Indian Pines."""
    data = load("indian_pines")
    rows = splits("indian_pines", data)[0][0]
    return Spectra(data.values[rows], Bands.at(np.asarray(data.wavelengths)), data.labels[rows].astype(int))


def train_on_tenth(folder: Path) -> Path:
    """The default model of that split."""
    write_spectra(folder / "tenth.csv", training_tenth())
    timed([*ORF, "train", folder / "tenth.csv", "--model", folder / "model.orf"])
    return folder / "model.orf"


def write_scene(
    path: Path,
    height: int,
    width: int,
    shuffled: bool = False,
    band_step: int = 1,
    source: Path | None = None,
    noise: float = 0,
    turned: bool = False,
    **layout: Any,
) -> Path:
    """A scene's stored numbers, by default those of Indian Pines, repeated to this size.

    `shuffled` leaves no neighbours alike. `noise` is the standard deviation of simulated noise in the source.
    `turned` rotates and mirrors the copies, so that the processor cannot learn a peer's branches by heart.
    """
    source = source or scene_paths("indian_pines")[0]
    with Cube(source) as cube, open_raster(source) as dataset:
        pixels = dataset.read(cube.indexes[::band_step].tolist())
        wavelengths = np.asarray(cube.bands.wavelengths)[::band_step]
    rng = np.random.default_rng(0)
    if pixels.dtype.kind == "f" and np.nanmedian(pixels) < 1:
        pixels = np.round(pixels * 10_000)  # reflectance, as it is usually stored
    if noise:
        pixels = np.round(pixels + rng.normal(0, noise, pixels.shape))
    count, source_height, source_width = pixels.shape
    pixels = pixels.clip(0).astype(np.uint16).reshape(count, -1)
    first = np.arange(pixels.shape[1]).reshape(source_height, source_width)
    copies = np.array([_cut_to(oriented(first, turn), first.shape) for turn in range(TURNS if turned else 1)])
    profile = {
        "driver": "GTiff",
        "height": height,
        "width": width,
        "count": count,
        "dtype": "uint16",
        **PLACE,
        **layout,
    }
    with open_raster(path, "w", **profile) as scene:
        for number, centre in enumerate(wavelengths, 1):
            scene.update_tags(number, wavelength=centre, wavelength_units="Nanometers")
        for window in Grid.of(scene).windows(256, width):
            rows, columns = np.mgrid[window.toslices()]
            turns = (3 * (rows // source_height) + columns // source_width) % len(copies)
            places = copies[turns, rows % source_height, columns % source_width]
            if shuffled:
                places = rng.integers(pixels.shape[1], size=rows.shape)
            scene.write(pixels.take(places, axis=1), window=window)
    os.sync()
    return path


def _cut_to(image: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The image in this shape: cut where it is too long, and begun again where it is too short."""
    return image.take(range(shape[0]), axis=0, mode="wrap").take(range(shape[1]), axis=1, mode="wrap")
