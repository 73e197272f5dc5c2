"""What smoothing gains on ground that training never saw, and what it does to fringes and small patches."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import numpy as np
from scipy.ndimage import binary_opening, maximum_filter

import orf_engine
from orf_engine.jobs import Classify
from orf_engine.model.model import Model
from orf_engine.model.storage import load_model
from orf_engine.raster.formats.dataset import open_raster
from orf_engine.raster.maps.class_raster import ClassRaster
from tools.unknown_trials import read, trained

from .datasets import DATA, print_table

SCENES = ("indian_pines", "nc_landsat", "chiapas", "amazon_s2", "carson_marsh", "slovenia", "enmap_potsdam")
SITE = Path(orf_engine.__file__).parent / "sample_data"
SITE_IMAGE, SITE_TRUTH = SITE / "image_2024-03-18.tif", SITE / "truth_2024-03-18.tif"
WAYS = ("Not smoothed", "Default", "Radius 15", "Default, every tree on every pixel")
SEEDS = range(10, 14)


def scene(name: str, part: str) -> Path | None:
    """One of a scene's rasters, if it has it."""
    return next((path for path in (DATA / "scenes" / name).glob(f"{name}_{part}.*") if path.suffix != ".hdr"), None)


def draw(truth: np.ndarray, polygons: np.ndarray | None, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The pixels to train on and to test. Each class gets up to five polygons, or else six plots of 5 x 5 pixels."""
    rng, drawn = np.random.default_rng(seed), np.zeros(truth.shape, bool)
    for code in np.unique(truth[truth > 0]):
        if polygons is None:
            centres = np.zeros(truth.shape, bool)
            centres.flat[rng.permutation(np.flatnonzero(truth == code))[:6]] = True
            drawn |= maximum_filter(centres, 5) & (truth == code)
        else:
            numbers = rng.permutation(np.unique(polygons[truth == code]))
            drawn |= np.isin(polygons, numbers[: np.clip(len(numbers) // 2, 1, 5)]) & (truth == code)
    return drawn, (truth > 0) & ~maximum_filter(drawn, 7)


def narrow(truth: np.ndarray) -> np.ndarray:
    """The pixels of fringes and small patches: those that lie in no 3 x 3 square of their class."""
    return ~np.any([binary_opening(truth == code, np.ones((3, 3))) for code in np.unique(truth)], axis=0)


def maps(image: Path, model: Path, folder: Path) -> Iterator[np.ndarray]:
    """The map of an image in each of WAYS."""
    for smoothing in (0, None, 15):
        Classify(raster=image, model=model, output=folder / "map.tif", smoothing=smoothing).run()
        yield read(folder / "map.tif")
    with patch.object(Model, "halves", ()):
        Classify(raster=image, model=model, output=folder / "map.tif").run()
    yield read(folder / "map.tif")


def scores(image: Path, labels: Path, polygons: Path | None, folder: Path) -> tuple[np.ndarray, list[int]]:
    """Percent right of all test pixels and of the narrow ones, in each of WAYS; and the radius that each draw chose."""
    truth, found, radii = read(labels).clip(0), [], []
    truth[truth == 255] = 0
    for seed in SEEDS:
        drawn, test = draw(truth, polygons and read(polygons), seed)
        model = trained(image, truth * drawn, folder)
        radii.append(smoothing.radius if (smoothing := load_model(model).smoothing) else 0)
        for codes in maps(image, model, folder):
            found.append([np.mean((codes == truth)[where]) for where in (test, test & narrow(truth))])
    return 100 * np.reshape(found, (len(SEEDS), len(WAYS), 2)).mean(axis=0).T, radii


def planted(folder: Path) -> Iterator[list[object]]:
    """Slight damage on the sample site is copied into small patches elsewhere: the percentage still mapped so."""
    with ClassRaster(SITE_TRUTH) as legend:
        code = dict(zip(legend.classes.names, legend.classes.codes, strict=True))
    truth, rng = read(SITE_TRUTH), np.random.default_rng(0)
    drawn = draw(truth, None, SEEDS[0])[0]
    model, image = trained(SITE_IMAGE, truth * drawn, folder), folder / "planted.tif"
    rows, columns = np.indices(truth.shape) % 10
    for host in ("Healthy", "Water"):
        for height, width in ((1, 1), (2, 2), (3, 3), (1, 10)):
            patches = (rows < height) & (columns < width) & (truth == code[host])
            with open_raster(shutil.copy(SITE_IMAGE, image), "r+") as dataset:
                values = dataset.read()
                values[:, patches] = rng.choice(values[:, (truth == code["Slight"]) & ~drawn], patches.sum(), axis=1)
                dataset.write(values)
            found = [100 * np.mean(codes[patches] == code["Slight"]) for codes in maps(image, model, folder)]
            yield [f"{height} x {width} in {host}", *np.round(found)]


def rows(folder: Path) -> Iterator[list[object]]:
    """A row for each scene, and one for the narrow parts of those whose every pixel is labelled."""
    cases = {name: [scene(name, part) for part in ("cube", "labels", "polygons")] for name in SCENES}
    cases["sample site"] = [SITE_IMAGE, SITE_TRUTH, None]
    for name, paths in cases.items():
        (everywhere, on_narrow), radii = scores(*paths, folder)
        yield [name, *everywhere.round(1), " ".join(map(str, radii))]
        if name in ("slovenia", "sample site"):
            yield [f"{name}, narrow parts", *on_narrow.round(1), ""]


def main() -> None:
    """Print the two tables."""
    with tempfile.TemporaryDirectory() as folder:
        print_table(["Scene", *WAYS, "Radii chosen"], rows(Path(folder)))
        print_table(["Patches of slight damage", *WAYS], planted(Path(folder)))


if __name__ == "__main__":
    main()
