"""Reading a hyperspectral image in bounded memory, from any number of threads."""

from __future__ import annotations

import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np
import rasterio
from rasterio.enums import Interleaving, MaskFlags
from rasterio.env import GDALVersion
from rasterio.errors import NotGeoreferencedWarning, RasterioError, RasterioIOError
from rasterio.windows import Window

from ..errors import OrfError
from ..geo.grid import Grid
from ..options.fields import PathLike, VectorSource, source_name
from ..runtime.progress import SILENT, Progress
from ..spectra.core import Spectra
from .bands import read_bands
from .block import Block, FillSearch
from .envi_header import dataset_files, rewrapped
from .pixel_sample import survey

_WINDOW_BYTES = 24 << 20
_WINDOW_PIXELS = 1 << 17
#: A compressed block is unpacked whole, so one up to this size is not shared between windows.
_WHOLE_BLOCK_BYTES = 128 << 20
#: A band is taken as empty if it is missing from this share of the pixels that have any data.
_EMPTY_BAND_SHARE = 0.98
#: An uncompressed local file is read straight into our array, past GDAL's block cache, which is several times faster.
_DIRECT = {"GTIFF_DIRECT_IO": True, "GDAL_ONE_BIG_READ": True}
_QUIET_OPENING = threading.Lock()


def small_cache() -> AbstractContextManager:
    """For passes that read each block once, where GDAL's cache (by default 5% of the memory) would only grow."""
    return rasterio.Env(GDAL_CACHEMAX=32 << 20)


@contextmanager
def reading(name: str) -> Iterator[None]:
    """A read that fails in the block becomes our own error about the raster of this name."""
    try:
        yield
    except (RasterioError, RasterioIOError) as error:
        raise OrfError(f"{name} is damaged or incomplete: {error.__cause__ or error}") from error


def open_raster(path: PathLike, mode: str = "r", **options: Any) -> Any:
    """`rasterio.open`, with our own error, and without the warning that a raster has no georeferencing."""
    try:
        with _QUIET_OPENING, warnings.catch_warnings():
            warnings.simplefilter("ignore", NotGeoreferencedWarning)
            dataset = _open(os.fspath(path), mode, options)
    except RasterioIOError as error:
        raise OrfError(f"Cannot open {source_name(path)} as a raster: {error}") from error
    # GDAL reads zeros past the end of an ENVI file.
    if mode == "r" and dataset.driver == "ENVI" and (missing := _missing_bytes(dataset)) > 0:
        dataset.close()
        raise OrfError(f"{source_name(path)} is incomplete: it is {missing:,} bytes shorter than its header says.")
    return dataset


def _open(path: str, mode: str, options: dict[str, Any]) -> Any:
    """The dataset; of an ENVI image whose header GDAL has not read to the end, at a second attempt."""
    try:
        dataset = rasterio.open(path, mode, **options)
    except RasterioIOError:
        if mode == "r" and (name := rewrapped(path)):
            return rasterio.open(name, **options)
        raise
    if mode == "r" and dataset.driver == "ENVI" and (name := rewrapped(path)):
        dataset.close()
        return rasterio.open(name, **options)
    return dataset


def _missing_bytes(dataset: Any) -> float:
    """How much shorter a file is than its pixels would be uncompressed; NaN if it is compressed or not local."""
    header, path = dataset.tags(ns="ENVI"), next(iter(dataset_files(dataset)), "")
    if dataset.compression or header.get("file_compression", "0") != "0" or not os.path.isfile(path):
        return np.nan
    size = dataset.width * dataset.height * dataset.count * np.dtype(dataset.dtypes[0]).itemsize
    offset = header.get("header_offset", "0")
    return size + (int(offset) if offset.isdigit() else 0) - os.path.getsize(path)


def _is_plain(dataset: Any) -> bool:
    """Whether all the pixels lie uncompressed in a local file. A direct read does not notice a missing end."""
    if dataset.driver not in ("GTiff", "ENVI") or not _missing_bytes(dataset) <= 0:
        return False
    # GDAL 3.6 mixes up the bands of a BIL file in a direct read. 3.12 is the first that is known not to.
    if dataset.interleaving is Interleaving.line and not GDALVersion.runtime().at_least("3.12"):
        return False
    height, width = dataset.block_shapes[0]
    last = (dataset.height - 1) // height, (dataset.width - 1) // width
    return dataset.driver == "ENVI" or has_block(dataset, dataset.count, *last)


def has_block(dataset: Any, band: int, row: int, column: int) -> bool:
    """Whether a block of a local GeoTIFF lies wholly within the file."""
    items = (f"BLOCK_{item}_{column}_{row}" for item in ("OFFSET", "SIZE"))
    start, length = (int(dataset.get_tag_item(item, "TIFF", bidx=band) or 0) for item in items)
    return length > 0 and start + length <= os.path.getsize(dataset.name)


def is_raster(path: PathLike) -> bool:
    """Whether the file holds a raster rather than a table or vector layer."""
    try:
        with open_raster(path) as dataset:
            return dataset.count > 0 and dataset.driver != "XYZ"
    except OrfError:
        return False


class Reader(AbstractContextManager):
    """The stored pixels of an image. Each thread that reads gets a handle of its own."""

    def __init__(self, path: PathLike, wavelengths: PathLike | None = None) -> None:
        self.path, self.name = os.fspath(path), source_name(path)
        self._idle: SimpleQueue[Any] = SimpleQueue()
        with open_raster(path) as dataset:
            if not dataset.count:
                raise OrfError(f"{self.name} holds several rasters. Name one, such as {dataset.subdatasets[0]}")
            if "complex" in dataset.dtypes[0]:
                raise OrfError(f"{self.name} holds complex numbers, not spectra.")
            self.grid, self.files = Grid.of(dataset), dataset_files(dataset)
            self.declared = read_bands(dataset, wavelengths)
            self._describe_storage(dataset)

    def _describe_storage(self, dataset: Any) -> None:
        self.dtype = np.result_type(*set(dataset.dtypes))
        self.block_shape = dataset.block_shapes[0]
        self.by_pixel = dataset.interleaving is Interleaving.pixel and dataset.count > 1
        self._direct = _is_plain(dataset)
        self._one_type = len(set(dataset.dtypes)) == 1
        with np.errstate(over="ignore"):
            self._nodata = np.array(dataset.nodatavals, float).astype(np.float32)
        # Dark water is often clipped to 0 in some bands, so a no-data value of 0 counts only when all bands have it.
        self.zero_is_fill = bool((self._nodata == 0).all())
        if self.zero_is_fill:
            self._nodata[:] = np.nan
        self._has_mask = dataset.mask_flag_enums[0] == [MaskFlags.per_dataset]
        self._alpha = (np.flatnonzero(self.declared.alpha) + 1).tolist()

    def stored(
        self, window: Window, indexes: np.ndarray, keep: np.ndarray | None, shape: tuple[int, int] | None = None
    ) -> Block:
        """The bands numbered `indexes` of the pixels that `keep` allows. `shape` asks for a reduced read."""
        shape = shape or (int(window.height), int(window.width))
        bands = indexes - 1
        if self._direct and self.by_pixel:  # GDAL copies whole pixels at once, but picks bands out of them slowly
            raw, picks = np.empty((*shape, len(self._nodata)), self.dtype), bands
            view, read, flat = raw.transpose(2, 0, 1), np.arange(1, raw.shape[2] + 1), raw.reshape(-1, raw.shape[2])
        else:
            view, picks = np.empty((len(indexes), *shape), self.dtype), None
            read, flat = indexes, view.reshape(len(indexes), -1)
        if keep is None or keep.any():
            self._read(view, read, window)
            for valid in (*self._masks(window, shape), ~self._fill(view, read, window)):
                if not valid.all():
                    keep = valid if keep is None else keep & valid
        gain, offset = (np.asarray(own, np.float32)[bands] for own in (self.declared.gain, self.declared.offset))
        return Block(flat, picks, shape, keep, self._nodata[bands], gain, offset)

    def _read(self, raw: np.ndarray, indexes: np.ndarray, window: Window) -> None:
        with reading(self.name), rasterio.Env(**_DIRECT if self._direct else {}), self._dataset() as dataset:
            if self._one_type:
                dataset.read(indexes.tolist(), out=raw, window=window)
            else:
                raw[:] = [dataset.read(index, window=window, out_shape=raw.shape[1:]) for index in indexes.tolist()]

    def _masks(self, window: Window, shape: tuple[int, int]) -> list[np.ndarray]:
        """The file's masks of the pixels that hold data."""
        with reading(self.name), self._dataset() as dataset:
            masks = [dataset.read(index, window=window, out_shape=shape) > 0 for index in self._alpha]
            if self._has_mask:
                masks.append(dataset.read_masks(1, window=window, out_shape=shape) != 0)
        return masks

    def _fill(self, raw: np.ndarray, indexes: np.ndarray, window: Window) -> np.ndarray:
        """The pixels of untagged fill. Where the bands in `raw` look like it, the image's other bands decide."""
        shape, good = raw.shape[1:], self.declared.good
        search = FillSearch(raw[0].size, self.dtype, good.sum())
        rows = np.flatnonzero(good[indexes - 1])
        search.look(raw.reshape(len(raw), -1), rows, self._nodata[indexes[rows] - 1])
        others = np.setdiff1d(np.flatnonzero(good) + 1, indexes)
        step = max(1, _WINDOW_BYTES // raw[0].nbytes)
        for start in range(0, len(others), step):
            if not search.found.any():
                break
            some = others[start : start + step]
            more = np.empty((len(some), *shape), self.dtype)
            self._read(more, some, window)
            search.look(more.reshape(len(some), -1), np.arange(len(some)), self._nodata[some - 1])
        return search.found.reshape(shape)

    @contextmanager
    def _dataset(self) -> Iterator[Any]:
        """A handle that no other thread is using."""
        try:
            dataset = self._idle.get_nowait()
        except Empty:
            dataset = open_raster(self.path)
        try:
            yield dataset
        finally:
            self._idle.put(dataset)

    def close(self) -> None:
        """Release the file. A later read opens it again."""
        while not self._idle.empty():
            self._idle.get().close()

    def __exit__(self, *_: object) -> None:
        self.close()


class Cube(Reader):
    """An image's usable bands: those not marked bad, not alpha, and not no-data everywhere.

    Pixels outside `mask` (polygons, or a raster that is 0 or no-data outside) read as no-data.
    """

    def __init__(
        self,
        path: PathLike,
        wavelengths: PathLike | None = None,
        mask: VectorSource | None = None,
        progress: Progress = SILENT,
    ) -> None:
        super().__init__(path, wavelengths)
        self.date = self.declared.date
        try:
            self._find_data(mask, progress)
        finally:
            self.close()  # which also empties GDAL's cache of the blocks that were surveyed
        if dropped := len(self.declared.good) - len(self.indexes):
            progress.info(f"{self.name}: {dropped} of {len(self.declared.good)} bands are empty or marked as bad.")

    def _find_data(self, mask: VectorSource | None, progress: Progress) -> None:
        from .mask import Mask

        self._mask = None if mask is None else Mask(mask, self.grid)
        self._keep(np.flatnonzero(self.declared.good))
        with small_cache():
            values = survey(self, progress)
        if not len(values):
            raise OrfError(f"{self.name} has no pixels with data{'' if mask is None else ' inside the mask'}.")
        filled = np.isnan(values).mean(axis=0) < _EMPTY_BAND_SHARE
        if self.zero_is_fill or self.bands.wavelengths is not None:  # Bands of water vapour are often set to 0.
            filled &= (values != self.declared.offset[self.indexes - 1].astype(np.float32)).any(axis=0)
        self._keep(self.indexes[filled] - 1)
        self._surveyed = values[:, filled]

    def _keep(self, bands: np.ndarray) -> None:
        if not len(bands):
            raise OrfError(f"Every band of {self.name} is empty or marked as bad.")
        self.indexes, self.bands = bands + 1, self.declared.bands.take(bands)

    def sample(self, count: int | None = None) -> Spectra:
        """Some thousands of pixels spread over the scene, the same however the file is laid out. Values may be NaN."""
        return Spectra(self._surveyed[:count], self.bands, grid=self.grid)

    def survey_all(self, progress: Progress = SILENT) -> Spectra:
        """Like `sample`, but drawn from every part of the image, which takes a pass over the file."""
        with small_cache():
            return Spectra(survey(self, progress, whole=True), self.bands, grid=self.grid)

    def windows(self, columns: np.ndarray | None = None) -> list[Window]:
        """Windows that cover the image, each of bounded size and made of whole blocks of the file."""
        count = len(self.declared.good) if self.by_pixel else len(self.indexes if columns is None else columns)
        pixel_bytes = count * self.dtype.itemsize
        pixels = max(1, min(_WINDOW_PIXELS, _WINDOW_BYTES // pixel_bytes))
        height, width = min(self.block_shape[0], self.grid.height), min(self.block_shape[1], self.grid.width)
        if height * width * pixel_bytes > _WHOLE_BLOCK_BYTES or height * width > 8 * _WINDOW_PIXELS:
            height, width = 1, min(width, pixels)
        width = min(self.grid.width, width * max(1, pixels // (height * width)))
        return self.grid.windows(height * max(1, pixels // (height * width)), width)

    def inside(self, window: Window, shape: tuple[int, int] | None = None) -> np.ndarray | None:
        """Which pixels of the window lie in the mask, if there is one."""
        shape = shape or (int(window.height), int(window.width))
        return self._mask.inside(window, shape) if self._mask else None

    def read(
        self, window: Window, columns: np.ndarray | None = None, shape: tuple[int, int] | None = None
    ) -> np.ndarray:
        """Bands x rows x columns, float32, with the declared scale applied and NaN for no-data.

        `columns` index `bands`; `shape` asks for a reduced read.
        """
        indexes = self.indexes if columns is None else self.indexes[columns]
        block = self.stored(window, indexes, self.inside(window, shape), shape)
        return block.values().reshape(-1, *block.shape)
