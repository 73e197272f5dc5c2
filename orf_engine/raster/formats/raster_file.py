"""An image in one file that GDAL reads."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import rasterio
from rasterio.enums import Interleaving, MaskFlags
from rasterio.windows import Window

from ...errors import OrfError
from ...geo.grid import Grid
from ...options.fields import PathLike, source_name
from ...runtime.threads import Spares
from ..metadata.bands import read_bands
from ..metadata.envi_header import dataset_files
from ..metadata.source import MAX_BANDS, SENSOR_TAG, Flags, ImageSource, Shape
from .dataset import is_plain, open_raster, reading

#: An uncompressed local file is read straight into our array, past GDAL's block cache, which is several times faster.
_DIRECT = {"GTIFF_DIRECT_IO": True, "GDAL_ONE_BIG_READ": True}
#: GDAL reads plain strips through a buffer as large as the request. The system clears a large one afresh each time.
_STRIPS_BYTES = 8 << 20
#: To read a coordinate system, each new thread would open PROJ's database, and opening would take 20 times as long.
_WITHOUT_GEOKEYS = {"GEOREF_SOURCES": "PAM"}
_ARRAY_DRIVERS = ("HDF5Image", "HDF4Image", "netCDF", "Zarr")
_SPECTRAL_AXIS = re.compile(r"band|wave|wvl|\bwl\b|lambda|channel|spectr", re.IGNORECASE)
_MAP_AXIS = re.compile(r"\b[xy]\b|lat|lon|row|col|line|sample|track|east|north", re.IGNORECASE)


class RasterFile:
    """The `Pixels` of a file. Each thread that reads gets a handle to itself."""

    def __init__(self, dataset: Any, path: str, name: str) -> None:
        if not dataset.count:
            example = f" Name one, such as {dataset.subdatasets[0]}" if dataset.subdatasets else ""
            raise OrfError(f"{name} holds {'several rasters' if example else 'no raster'}.{example}")
        if dataset.count > MAX_BANDS:
            raise OrfError(f"{name} has {dataset.count:,} bands. At most {MAX_BANDS:,} can be read.")
        if "complex" in dataset.dtypes[0]:
            raise OrfError(f"{name} holds complex numbers, not spectra.")
        self.path = path
        self.name = name
        self.driver = dataset.driver
        self.grid = Grid.of(dataset)
        self.count = dataset.count
        self.dtype = np.result_type(*set(dataset.dtypes))
        self.block_shape = dataset.block_shapes[0]
        self.block_bands = dataset.count if dataset.interleaving is Interleaving.pixel else 1
        self.direct = is_plain(dataset)
        self.by_pixel = self.direct and self.block_bands > 1  # GDAL copies whole pixels fast, and picks bands slowly.
        self._one_type = len(set(dataset.dtypes)) == 1
        self._handles: Spares[Any] = Spares()

    def read(self, indexes: np.ndarray, window: Window, shape: Shape) -> np.ndarray:
        if self.by_pixel:
            raw = np.empty((*shape, len(indexes)), self.dtype).transpose(2, 0, 1)
        else:
            raw = np.empty((len(indexes), *shape), self.dtype)
        with rasterio.Env(**_DIRECT if self.direct else {}), self.dataset() as dataset:
            if self.by_pixel and self.block_shape[1] == self.grid.width and shape == (window.height, window.width):
                step = 1 + _STRIPS_BYTES // raw[:, 0].nbytes
                for top in range(0, shape[0], step):
                    rows = raw[:, top : top + step]
                    part = Window(window.col_off, window.row_off + top, window.width, rows.shape[1])
                    dataset.read(indexes.tolist(), out=rows, window=part)
            elif self._one_type:
                dataset.read(indexes.tolist(), out=raw, window=window)
            else:
                raw[:] = [dataset.read(index, window=window, out_shape=shape) for index in indexes.tolist()]
        return raw

    @contextmanager
    def dataset(self) -> Iterator[Any]:
        """A handle that no other thread is using. It may lack the georeferencing, which is in `grid`."""
        options = _WITHOUT_GEOKEYS if self.driver == "GTiff" else {}
        with (
            self._handles.borrowed(partial(open_raster, self.path, "r", self.name, **options)) as dataset,
            reading(self.name),
        ):
            yield dataset

    def close(self) -> None:
        for dataset in self._handles.drain():
            dataset.close()


class _MaskBand(RasterFile):
    """GDAL's mask of the pixels that hold data."""

    def __init__(self, dataset: Any, path: str, name: str) -> None:
        super().__init__(dataset, path, name)
        self.count = self.block_bands = 1
        self.dtype = np.dtype(np.uint8)
        self.by_pixel = False
        self.driver = "mask"

    def read(self, indexes: np.ndarray, window: Window, shape: Shape) -> np.ndarray:
        with self.dataset() as dataset:
            return np.asarray(dataset.read_masks([1], window=window, out_shape=(1, *shape)))


def is_transparent(alpha: np.ndarray) -> np.ndarray:
    """The pixels that any of these alpha bands hides."""
    return np.asarray(~(alpha > 0).all(axis=0))


def read_file(path: PathLike, name: str = "") -> ImageSource:
    """The image as the file itself describes it."""
    name = name or source_name(path)
    with open_raster(path, name=name) as dataset:
        pixels = RasterFile(dataset, str(path), name)
        declared = read_bands(dataset)
        transparency = []
        if declared.alpha.any():
            transparency.append(
                Flags(pixels, (np.flatnonzero(declared.alpha) + 1).tolist(), is_transparent, cloud=False)
            )
        if dataset.mask_flag_enums[0] == [MaskFlags.per_dataset]:
            transparency.append(Flags(_MaskBand(dataset, str(path), name), [1], is_transparent, cloud=False))
        nodata = np.array(dataset.nodatavals, float)
        files = dataset_files(dataset)
        sensor = dataset.tags().get(SENSOR_TAG, "")
    if zero := bool((nodata == 0).all()):
        nodata[:] = np.nan
    return ImageSource(name, pixels.grid, declared, pixels, files, nodata, sensor, transparency, zero_is_fill=zero)


def check_axes(source: ImageSource) -> None:
    """GDAL guesses which axis of a plain array holds the bands. Refuse a guess that nothing bears out."""
    pixels = source.pixels
    grid = source.grid
    if not isinstance(pixels, RasterFile) or pixels.driver not in _ARRAY_DRIVERS or pixels.count == 1:
        return
    with pixels.dataset() as dataset:
        band_axis = dataset.tags().get("NETCDF_DIM_EXTRA", "")
    pixels.close()
    if _SPECTRAL_AXIS.search(band_axis):
        return
    if not _MAP_AXIS.search(band_axis):
        on_map = grid.crs is not None and not grid.transform.is_identity
        unique = pixels.count not in (grid.height, grid.width)
        if on_map or (unique and source.declared.bands.wavelengths is not None):
            return
    raise OrfError(
        f"{source.name} holds an array of {pixels.count:,} x {grid.height:,} x {grid.width:,} values, and does not say "
        f"which axis has the bands. If it is the first, give a table of its {pixels.count:,} wavelengths. "
        "Otherwise export the image as a GeoTIFF or an ENVI file."
    )
