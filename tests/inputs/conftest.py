import struct
import warnings

import numpy as np
import pytest
import rasterio
from affine import Affine

from orf_engine.progress import Progress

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


@pytest.fixture(scope="session")
def asd():
    """The bytes of a simulated ASD file with this reflectance."""

    def asd(reflectance, first=350.0, step=1.0, kind=1, referenced=True, note=b"", version=b"as7"):
        white = np.linspace(20_000, 30_000, len(reflectance))
        header = bytearray(version.ljust(484, b"\0"))
        header[186], header[199] = kind, 2
        struct.pack_into("<ff", header, 191, first, step)
        struct.pack_into("<H", header, 204, len(reflectance))
        between = struct.pack("<HddH", 0xFFFF * referenced, 0, 0, len(note)) + note
        return bytes(header) + (white * reflectance).tobytes() + between + white.tobytes()

    return asd


@pytest.fixture(scope="session")
def sig():
    """The text of a simulated Spectra Vista file."""

    def sig(wavelengths, percent):
        rows = "".join(f"{w:.1f}  100.00  {p:.2f}  {p:.2f}\r\n" for w, p in zip(wavelengths, percent, strict=True))
        return f"/*** Spectra Vista SIG Data ***/\r\nname= leaf.sig\r\nexternal data mask= 0\r\ndata= \r\n{rows}"

    return sig
