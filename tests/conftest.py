import os
import warnings
from pathlib import Path

import pytest
import rasterio
from affine import Affine
from hypothesis import settings

from orf_engine.runtime.progress import Progress

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data sets (see docs/methods/benchmarks.md). It is optional, except in CI."""
    folder = Path(os.environ.get("ORF_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))
    if not folder.is_dir():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"no real data in {folder}")
    return folder


UTM = {"crs": "EPSG:32633", "transform": Affine(10, 0, 400_000, 0, -10, 5_800_000)}


class Log(list):
    """The lines that a job logs."""

    @property
    def progress(self):
        return Progress(self.append, self.append)

    def says(self, text):
        return any(text in line for line in self)


@pytest.fixture
def log():
    return Log()


@pytest.fixture
def write(tmp_path):
    """Writes text or bytes under a name, and returns the path."""

    def write(content, name="spectra.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def raster(tmp_path):
    """Writes an array as a raster, by default of 10 m pixels in UTM. `edit` gets the open dataset."""

    def raster(values, name="image.tif", edit=None, **profile):
        values = values.reshape(-1, *values.shape[-2:])
        count, height, width = values.shape
        profile = {"driver": "GTiff", "dtype": values.dtype, **UTM, **profile}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
            with rasterio.open(tmp_path / name, "w", count=count, height=height, width=width, **profile) as dataset:
                dataset.write(values)
                if edit:
                    edit(dataset)
        return tmp_path / name

    return raster


@pytest.fixture
def kml_folders(tmp_path):
    """An image of two pixels, and a KML file with a folder for the point on each."""
    import numpy as np
    import rasterio

    grid = {"width": 2, "height": 1, "crs": "EPSG:4326", "transform": rasterio.Affine(1, 0, 15, 0, -1, 37)}
    with rasterio.open(tmp_path / "two.tif", "w", count=2, dtype="int16", **grid) as dataset:
        dataset.write(np.arange(1, 5).reshape(2, 1, 2))
    folders = "".join(
        f"<Folder><name>{folder}</name><Placemark><name>{name}</name>"
        f"<Point><coordinates>{x},36.5,0</coordinates></Point></Placemark></Folder>"
        for folder, name, x in (("Reeds", "reed", 15.5), ("Flats", "mud", 16.5))
    )
    (tmp_path / "plots.kml").write_text(
        f'<kml xmlns="http://www.opengis.net/kml/2.2"><Document>{folders}</Document></kml>'
    )
    return tmp_path / "two.tif", tmp_path / "plots.kml"
