"""Reading any class map, ours or another program's, a strip at a time."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.windows import Window

from ...errors import OrfError
from ...files.outputs import Outputs
from ...geo.alignment import aligned
from ...geo.area import is_georeferenced, pixel_hectares
from ...geo.grid import Grid, strips
from ...options.fields import PathLike, source_name
from ...runtime.dates import find_date
from ...runtime.progress import Progress
from ...spectra.classes import MAX_CLASSES, Classes, class_colours, is_unknown, label_key
from ..formats.dataset import open_raster, reading
from ..metadata.bands import read_bands
from ..metadata.source import SENSOR_TAG
from .rival import Rival
from .writing import read_legend, read_origin, refuse_amount_raster

#: The class index of a pixel without data.
NO_DATA = -1
_UNLISTED = -2


def pixel_areas(grid: Grid, window: Window) -> np.ndarray:
    """The area of each pixel in a window, rows x columns: in hectares, or 1 without georeferencing."""
    hectares = pixel_hectares(grid, window)
    return np.broadcast_to(1.0 if hectares is None else hectares, (window.height, window.width))


def area_unit(grid: Grid) -> str:
    """The unit of `pixel_areas`."""
    return "ha" if is_georeferenced(grid) else "pixels"


@dataclass(frozen=True, eq=False)
class Census:
    """How much a map holds of each class."""

    pixels: np.ndarray
    areas: np.ndarray  # in `area_unit`

    @classmethod
    def of(cls, index: np.ndarray, classes: int, grid: Grid, window: Window) -> Census:
        """Count a window of class indices that are bytes. Those past the last class are no-data."""
        pixels = np.array([np.count_nonzero(index == k) for k in range(classes)])  # `bincount` is slow on bytes.
        sizes = pixel_areas(grid, window)
        if not any(sizes.strides):
            return cls(pixels, pixels * sizes[0, 0])
        return cls(pixels, np.bincount(index.ravel(), sizes.ravel(), classes)[:classes])


class ClassRaster(AbstractContextManager["ClassRaster"]):
    """An open class map. `classes` starts as its legend; reading appends any code that the legend lacks.

    The files behind the map, and its style, are protected from `outputs`.
    """

    def __init__(self, path: PathLike, outputs: Outputs | None = None) -> None:
        self.name = source_name(path)
        self.path = path
        self._dataset = open_raster(path)
        self._tags = self.dataset.tags()
        self.grid = Grid.of(self.dataset)
        self.classes = Classes((), (), ())
        self._index: dict[int, int] = {}  # code -> class index; codes with one name share a class
        try:
            if outputs:
                self.protect(outputs)
            self.origin = read_origin(self.dataset)
            self.rival = Rival.read(self._tags, self.name)
            legend = self._legend() or self.classes
            for name, code, colour in zip(legend.names, legend.codes, legend.colours, strict=True):
                self._add(name, code, colour)
        except OrfError:
            self.close()
            raise

    def _legend(self) -> Classes | None:
        refuse_amount_raster(self.dataset)
        if sum(kind != ColorInterp.alpha for kind in self.dataset.colorinterp) != 1:
            raise OrfError(f"{self.name} has {self.dataset.count} bands, so it is not a class map, which has one.")
        return read_legend(self.dataset)

    @property
    def dataset(self) -> Any:
        """The open file."""
        if self._dataset.closed:
            self._dataset = open_raster(self.path)
        return self._dataset

    @property
    def is_open(self) -> bool:
        """Whether it holds its file open."""
        return not self._dataset.closed

    @contextmanager
    def on(self, grid: Grid) -> Iterator[Any]:
        """The file on a grid, as a `source` for `read`. One that has been closed is open for this block alone."""
        with (
            nullcontext(self._dataset) if self.is_open else open_raster(self.path) as file,
            aligned(file, grid) as view,
        ):
            yield view

    def close(self) -> None:
        """Release the file. A later read opens it again."""
        self._dataset.close()

    def __exit__(self, *_: object) -> None:
        self.close()

    def protect(self, outputs: Outputs) -> None:
        """Keep the outputs off the map's files and style."""
        outputs.protect([*self.dataset.files, Path(self.dataset.name).with_suffix(".qml")])

    @property
    def sensor(self) -> str:
        """The sensor that the map records. It is empty if there is none."""
        return self._tags.get(SENSOR_TAG, "")

    @property
    def tagged_date(self) -> str | None:
        """The date that the map's metadata state."""
        if self.origin and self.origin.date:
            return self.origin.date
        with self.on(self.grid) as file:
            return read_bands(file).date

    @property
    def names(self) -> tuple[str, str, str]:
        """The names in which a date may stand, the surest first: the map's, its image's and that one's folder's."""
        folder, _, image = (self.origin.image if self.origin else "").rpartition("/")
        return self.name, image, folder

    @property
    def date(self) -> str | None:
        """The date of the map, if it has one that is beyond doubt on its own."""
        dates = [self.tagged_date, *map(find_date, self.names)]
        return max(filter(None, dates), key=len, default=None)

    def read(
        self, window: Window | None = None, source: Any = None, shape: tuple[int, int] | None = None
    ) -> np.ndarray:
        """Read class indices, or NO_DATA. `source` is the map on another grid; `shape` reduces the result."""
        with reading(self.name), ExitStack() as stack:
            if shape and not source and self.dataset.overviews(1):  # they may hold averages of the codes
                source = stack.enter_context(open_raster(self.dataset.name, OVERVIEW_LEVEL="NONE"))
            source = source or self.dataset
            if source.dtypes[0] == "uint8" and source.mask_flag_enums[0] == [MaskFlags.nodata]:
                return self._encode_bytes(source.read(1, window=window, out_shape=shape), int(source.nodata))
            raw = source.read(1, window=window, out_shape=shape, masked=True)
        valid = ~np.ma.getmaskarray(raw) & np.isfinite(raw.data)
        index = np.full(raw.shape, NO_DATA, np.int16)
        index[valid] = self._encode(raw.data[valid])
        return index

    def census(self, progress: Progress, may_be_empty: bool = False) -> Census:
        """Count the whole map. Afterwards `classes` is complete, in order of code, and has no empty Unknown."""
        pixels: Counter[int] = Counter()
        areas: Counter[int] = Counter()
        for window, _ in progress.steps(strips(self.grid)):
            shifted = self.read(window).ravel() + 1
            counts = np.bincount(shifted)
            sizes = pixel_areas(self.grid, window)
            sums = np.bincount(shifted, sizes.ravel()) if any(sizes.strides) else counts * sizes[0, 0]
            pixels.update(dict(enumerate(counts[1:])))
            areas.update(dict(enumerate(sums[1:])))
        if not pixels.total() and not may_be_empty:
            raise OrfError(f"{self.name} holds no classified pixel: it is no-data everywhere.")
        order = [
            k for k in np.argsort(self.classes.codes).tolist() if pixels[k] or not is_unknown(self.classes.names[k])
        ]
        self._index = {code: order.index(k) for code, k in self._index.items() if k in order}
        self.classes = pick_classes(self.classes, order)
        return Census(np.array([pixels[k] for k in order], np.int64), np.array([areas[k] for k in order], float))

    def _encode_bytes(self, values: np.ndarray, no_data: int) -> np.ndarray:
        """Turn byte codes into class indices. This usual kind of map needs one look-up a pixel, and no mask."""
        table = np.full(256, _UNLISTED, np.int16)
        for code in self._index.keys() & range(256):
            table[code] = self._index[code]
        table[no_data] = NO_DATA
        index = table.take(values)
        if index.min() == _UNLISTED:
            index[index == _UNLISTED] = self._encode(values[index == _UNLISTED])
        return index

    def _encode(self, values: np.ndarray) -> np.ndarray:
        small = values.dtype.kind == "u" and values.dtype.itemsize <= 2
        codes = np.flatnonzero(np.bincount(values)) if small else np.unique(values)
        if (codes != np.round(codes)).any():
            raise OrfError(f"{self.name} holds fractions, so it is not a class map, which holds whole numbers.")
        for code in map(int, codes):
            if code not in self._index:
                self._add(str(code), code, "")
        found = np.array([self._index[int(code)] for code in codes], np.int16)
        if not small:
            return found[np.searchsorted(codes, values)]
        table = np.zeros(2**16, np.int16)
        table[codes] = found
        return table[values]

    def _add(self, name: str, code: int, colour: str) -> None:
        keys = [label_key(known) for known in self.classes.names]
        if label_key(name) in keys:
            self._index[code] = keys.index(label_key(name))
            return
        if len(keys) > MAX_CLASSES:
            raise OrfError(f"{self.name} holds more than {MAX_CLASSES} different values, so it is not a class map.")
        self._index[code] = len(keys)
        self.classes = with_class(self.classes, name, code, colour)


def with_class(classes: Classes, name: str, code: int, colour: str = "") -> Classes:
    """Add a class to a copy of the classes. It gets an unused colour if it has none."""
    colour = colour or class_colours([*classes.names, name], dict(zip(classes.names, classes.colours, strict=True)))[-1]
    return Classes((*classes.names, name), (*classes.codes, code), (*classes.colours, colour))


def pick_classes(classes: Classes, indices: list[int]) -> Classes:
    """Keep only the classes at these indices, in the order given."""
    return Classes(
        tuple(classes.names[k] for k in indices),
        tuple(classes.codes[k] for k in indices),
        tuple(classes.colours[k] for k in indices),
    )
