"""The scenes and tables of the field panel, and the labels that a user might draw on them."""

from __future__ import annotations

import csv
import warnings
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import rasterio
from rasterio.errors import NotGeoreferencedWarning
from scipy.ndimage import binary_dilation

from orf_engine.spectra.core import Bands, Spectra

from .datasets import DATA

#: Every scene is given this grid, so that all are handled alike.
CRS, TRANSFORM = "EPSG:32633", rasterio.Affine(30, 0, 400_000, 0, -30, 5_800_000)
MOST_GROUPS = 5
PLOTS, PLOT_RADIUS, SQUARE, BUFFER = 6, 2, 32, 3


@dataclass(frozen=True, eq=False)
class Scene:
    """An image with its truth. Class 0 is unlabelled, or has no data."""

    values: np.ndarray  # bands x rows x columns, NaN without data
    wavelengths: np.ndarray
    truth: np.ndarray
    polygons: np.ndarray | None  # the number of each pixel's source polygon

    @classmethod
    def load(cls, name: str, date: str | None = None) -> Scene:
        """The scene's main image, or that of another date without its clouds."""
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", NotGeoreferencedWarning)
            with rasterio.open(_file(name, f"cube_{date}" if date else "cube")) as image:
                values = image.read(masked=True).astype(np.float32).filled(np.nan)
                wavelengths = np.array([image.tags(band).get("wavelength", "nan") for band in image.indexes], float)
            truth, polygons = _band(name, "labels", 0), _band(name, "polygons", 0)
            if (clouds := _band(name, f"fmask_{date}", 255)) is not None:
                values[:, clouds > 0] = np.nan
        good = np.isfinite(values).any(axis=(1, 2))
        return cls(values[good], wavelengths[good], np.where(np.isfinite(values[good]).all(axis=0), truth, 0), polygons)

    def save(self, path: Path) -> Path:
        """As a GeoTIFF with wavelengths."""
        count, height, width = self.values.shape
        with rasterio.open(path, "w", "GTiff", width, height, count, CRS, TRANSFORM, "float32", np.nan) as image:
            image.write(self.values)
            for band, centre in zip(image.indexes, self.wavelengths, strict=True):
                image.update_tags(band, wavelength=centre, wavelength_units="nm")
        return path

    def drifted(self, gain: float) -> Scene:
        """With a simulated calibration error, from `-gain` in the first band to `gain` in the last."""
        errors = np.linspace(-gain, gain, len(self.values), dtype=np.float32)
        return replace(self, values=self.values * (1 + errors)[:, None, None])

    def overgrown(self, old: int, new: int) -> Scene:
        """With real pixels of class `new` on the western 40% of class `old`. Only those have a truth."""
        rows, columns = np.nonzero(self.truth == old)
        west, donors = columns <= np.quantile(columns, 0.4), self.values[:, self.truth == new]
        values, truth = self.values.copy(), np.zeros_like(self.truth)
        picks = np.random.default_rng(0).integers(donors.shape[1], size=west.sum())
        values[:, rows[west], columns[west]], truth[rows[west], columns[west]] = donors[:, picks], new
        return replace(self, values=values, truth=truth)

    def draw(self, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """The number of each pixel's training polygon (0 for none), and a mask of the ground to test on."""
        if self.polygons is None:
            return self._plots(seed)
        labelled, numbers = self.truth > 0, np.zeros(self.truth.shape, np.int32)
        chosen = a_few_groups(self.truth[labelled], self.polygons[labelled], seed)
        numbers[labelled] = np.where(chosen, self.polygons[labelled], 0)
        return numbers, labelled & (numbers == 0)

    def _plots(self, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """Square plots on one colour of a chessboard. The test ground lies well inside the other colour."""
        rng, numbers = np.random.default_rng(seed), np.zeros(self.truth.shape, np.int32)
        rows, columns = ((np.arange(size) + rng.integers(SQUARE)) // SQUARE for size in numbers.shape)
        training = (rows[:, None] + columns + seed) % 2 == 0
        for code in np.unique(self.truth[self.truth > 0]):
            free = training & (self.truth == code)
            for _ in range(PLOTS):
                if len(places := np.argwhere(free)):
                    centre = places[rng.integers(len(places))]
                    plot = tuple(places[np.abs(places - centre).max(axis=1) <= PLOT_RADIUS].T)
                    numbers[plot], free[plot] = numbers.max() + 1, False
        near = binary_dilation(training, np.ones((3, 3)), BUFFER)
        return numbers, ~near & np.isin(self.truth, self.truth[numbers > 0])


def a_few_groups(labels: np.ndarray, groups: np.ndarray, seed: int) -> np.ndarray:
    """A mask of the rows in half of each class's groups: at least one, and at most MOST_GROUPS."""
    rng, members = np.random.default_rng(seed), []
    for label in np.unique(labels):
        shuffled = rng.permutation(np.unique(groups[labels == label]))
        members.append((labels == label) & np.isin(groups, shuffled[: np.clip(len(shuffled) // 2, 1, MOST_GROUPS)]))
    return np.any(members, axis=0)


def load_table(name: str) -> Spectra:
    """With groups numbered as they first appear, and any `scene` column as an attribute."""
    with (DATA / "tables" / f"{name}.csv").open(newline="", encoding="utf-8") as file:
        columns = {column[0]: np.array(column[1:]) for column in zip(*csv.reader(file), strict=True)}
    bands = [heading for heading in columns if heading[0].isdigit()]
    values = np.array([columns[band] for band in bands], float).T
    order: dict[str, int] = {}
    groups = (
        np.array([order.setdefault(group, len(order)) for group in columns["group"]]) if "group" in columns else None
    )
    attributes = {"scene": columns["scene"]} if "scene" in columns else {}
    return Spectra(values, Bands.at(np.array(bands, float)), columns["label"], groups=groups, attributes=attributes)


def _file(name: str, part: str) -> Path | None:
    paths = (DATA / "scenes" / name / f"{name}_{part}.{extension}" for extension in ("tif", "bsq"))
    return next(filter(Path.exists, paths), None)


def _band(name: str, part: str, fill: int) -> np.ndarray | None:
    if (path := _file(name, part)) is None:
        return None
    with rasterio.open(path) as raster:
        return raster.read(1, masked=True).astype(np.int64).filled(fill)
