"""The public data sets and their splits, for tests and benchmarks."""

from __future__ import annotations

import csv
import os
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
import rasterio
from rasterio.errors import NotGeoreferencedWarning
from sklearn.model_selection import GroupShuffleSplit, StratifiedShuffleSplit

DATA = Path(os.environ.get("ORF_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))
# The accuracy panel: each set, with the share of its spectra that is used for training.
PANEL = {
    "indian_pines": 0.1,
    "enmap_potsdam": 0.1,
    "myrtle_rust": 0.7,
    "santa_barbara_species": 0.7,
    "usgs_minerals": 0.7,
    "ely_crop_leaves": 0.7,
    "strawberry": 0.7,
    "statlog_landsat": 0.1,
}
SCENES = {"indian_pines": "bsq", "enmap_potsdam": "tif"}
#: Multispectral scenes, of 6 to 13 bands. A tenth of their labels is used for training.
FEW_BANDS = ("chiapas", "nc_landsat", "carson_marsh", "amazon_s2", "slovenia")
TURNS = 8  # the ways to rotate and mirror an image


class Dataset(NamedTuple):
    """Spectra x bands as float32, with a label each. Groups and wavelengths (nm) are None where there are none."""

    values: np.ndarray
    labels: np.ndarray
    groups: np.ndarray | None
    wavelengths: np.ndarray | None


def scene_paths(name: str) -> tuple[Path, Path]:
    """The image and the label raster of a scene."""
    folder, extension = DATA / "scenes" / name, SCENES.get(name, "tif")
    return folder / f"{name}_cube.{extension}", folder / f"{name}_labels.{extension}"


def oriented(image: np.ndarray, turn: int) -> np.ndarray:
    """An array whose last two axes are rows and columns, in one of its `TURNS`. The first leaves it as it is."""
    return np.rot90(image.swapaxes(-1, -2) if turn >= 4 else image, turn, axes=(-2, -1))


def load_scene(name: str, turn: int = 0) -> Dataset:
    """Every pixel of a scene that has data, in row order and without the empty bands. Label 0 is unlabelled."""
    image_path, labels_path = scene_paths(name)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", NotGeoreferencedWarning)
        with rasterio.open(image_path) as image, rasterio.open(labels_path) as labels:
            cube = oriented(image.read(masked=True), turn).reshape(image.count, -1)
            codes = oriented(labels.read(1, masked=True).filled(0), turn).ravel()
            centres = [image.tags(band).get("wavelength") for band in image.indexes]
    missing = np.ma.getmaskarray(cube)
    bands = ~missing.all(axis=1)
    pixels = ~missing[bands].any(axis=0)
    wavelengths = np.array(centres, float)[bands] if all(centres) else None
    values = np.ma.getdata(cube)[bands][:, pixels].T
    return Dataset(np.ascontiguousarray(values, np.float32), codes[pixels], None, wavelengths)


def load(name: str) -> Dataset:
    """The labelled spectra of a scene, or of one set of the panel."""
    if name in (*SCENES, *FEW_BANDS):
        values, labels, _, wavelengths = load_scene(name)
        return Dataset(values[labels > 0], labels[labels > 0], None, wavelengths)
    with open(DATA / "tables" / f"{name}.csv", newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    table = np.array(rows)
    first = sum(column in ("label", "group", "name") for column in header)
    groups = table[:, header.index("group")] if "group" in header else None
    wavelengths = np.array(header[first:], float) if header[first][0].isdigit() else None
    return Dataset(table[:, first:].astype(np.float32), table[:, 0], groups, wavelengths)


def splits(name: str, data: Dataset, repeats: int = 3, seed: int = 0) -> list[tuple[np.ndarray, np.ndarray]]:
    """The panel's (training rows, test rows): by group where there are groups, otherwise stratified."""
    splitter = StratifiedShuffleSplit if data.groups is None else GroupShuffleSplit
    return list(splitter(repeats, train_size=PANEL.get(name, 0.1), random_state=seed).split(*data[:3]))


#: R's obliqueRF 0.3 on the `splits` of `two_myrtle_classes`: clean, and with 30% of the training spectra at SNR 1.
R_FIGURES = {
    "ridge": (90.7, 85.0),
    "svm": (90.0, 85.5),
    "pls": (90.7, 84.0),
    "logistic": (91.9, 87.1),
    "random": (77.6, 78.8),
}


def two_myrtle_classes() -> Dataset:
    """Treated against untreated leaves."""
    data = load("myrtle_rust")
    rows = np.isin(data.labels, ("Treated", "Untreated"))
    return Dataset(data.values[rows], data.labels[rows], None, data.wavelengths)
