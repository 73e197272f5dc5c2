"""What a map shows under reference points, polygons or a reference raster."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np
from rasterio.windows import Window

from ..errors import OrfError
from ..geo.features import Features
from ..geo.grid import Grid, strips
from ..geo.overlay import Overlay, pixel_overlay
from ..options.reference import LABEL_FIELD
from ..raster.maps.class_raster import NO_DATA, ClassRaster
from ..raster.maps.labels import unlabelled_codes, usual_field
from ..raster.maps.writing import read_legend
from ..readers.column_names import LABEL_NAMES
from ..runtime.progress import Progress
from ..spectra.classes import MAX_CLASSES, clean_labels, is_unknown
from .matching import whole_number

UNLABELLED = -1
#: The label of a pixel that polygons of different classes claim.
DISPUTED = -2
#: A reference raster is cut into about this many blocks, which are taken as independent of each other.
_BLOCKS = 400
_SMALLEST_BLOCK = 5

#: Places in a flattened strip, and the unit and label of each.
Piece = tuple[np.ndarray, np.ndarray, np.ndarray]


class Cases(NamedTuple):
    """Reference pixels. A case is a point, or all the pixels of one polygon or block that are alike."""

    unit: np.ndarray  # the feature or block
    label: np.ndarray  # index into the reference's names, UNLABELLED or DISPUTED
    mapped: np.ndarray  # class index, or NO_DATA
    second: np.ndarray  # likewise for the second map
    trained: np.ndarray  # 1 if the pixel was used for training
    second_trained: np.ndarray
    place: np.ndarray  # one of the pixels, as row x width + column
    pixels: np.ndarray  # how many there are

    def take(self, index: np.ndarray) -> Cases:
        """Some of the cases, by index or mask."""
        return Cases(*(column[index] for column in self))

    def merged(self) -> Cases:
        """One case for all that are alike."""
        shifted = [column.astype(np.int64) - DISPUTED for column in self[:6]]
        keys = np.ravel_multi_index(shifted, [column.max(initial=0) + 1 for column in shifted])
        _, first, alike = np.unique(keys, return_index=True, return_inverse=True)
        return self.take(first)._replace(pixels=np.bincount(alike, self.pixels).astype(np.int64))


class LayerReference:
    """Labelled points, lines or polygons."""

    def __init__(self, features: Features, label_field: str | None, grid: Grid, progress: Progress) -> None:
        self.features, self.name = features, features.name
        label_field = (
            label_field or usual_field(features, frozenset({LABEL_FIELD})) or usual_field(features, LABEL_NAMES)
        )
        if not label_field:
            raise OrfError(f"Choose the class field of {self.name}. Its fields are: {', '.join(features.fields)}.")
        labels = clean_labels(features.column(label_field), progress).astype(str)
        labels[np.isin(labels, [name for name in np.unique(labels) if is_unknown(name)])] = ""
        names, index = np.unique(np.append(labels, ""), return_inverse=True)
        if len(names) == 1:
            raise OrfError(f"No feature of {self.name} has a class in the field '{label_field}'. Label them first.")
        if len(names) > MAX_CLASSES + 1:
            raise OrfError(
                f"The field '{label_field}' holds {len(names) - 1:,} different values. Is it the class field?"
            )
        self.labels = index[:-1] + UNLABELLED  # "" sorts first
        #: Each reference class: its name, and its code if it has one.
        self.classes = [(str(name), whole_number(name)) for name in names[1:]]
        self.kind = "points" if all(not g or g["type"].endswith("Point") for g in features.geometries) else "polygons"
        self._overlay = Overlay.of(features, grid)
        if not self._overlay:
            raise OrfError(f"No feature of {self.name} lies on the map. Check its coordinate system.")

    def pieces(self, window: Window) -> Iterator[Piece]:
        """The reference pixels in a strip."""
        disputed = self._disputed(window) if self.kind == "polygons" else None
        for places, owners in self._overlay.pixels(window):
            labels = self.labels[owners]
            if disputed is not None:
                labels[disputed[places] & (labels != UNLABELLED)] = DISPUTED
            yield places, owners, labels

    def _disputed(self, window: Window) -> np.ndarray:
        claim = np.full(window.height * window.width, UNLABELLED, np.int16)
        disputed = np.zeros(len(claim), bool)
        for places, owners in self._overlay.pixels(window):
            labelled = self.labels[owners] != UNLABELLED
            places, labels = places[labelled], self.labels[owners[labelled]]
            earlier = claim[places]
            claim[places] = labels
            disputed[places[(claim[places] != labels) | ((earlier != labels) & (earlier != UNLABELLED))]] = True
        return disputed


class RasterReference:
    """A class raster, seen through `view` on the map's grid."""

    kind = "raster"

    def __init__(self, raster: ClassRaster, view: Any, zero_is_class: bool, progress: Progress) -> None:
        self._raster, self._view, self.name = raster, view, raster.name
        self._skipped = list(unlabelled_codes(raster.dataset, read_legend(raster.dataset), zero_is_class, progress))
        self._side = max(math.isqrt(view.width * view.height // _BLOCKS), _SMALLEST_BLOCK)

    @property
    def classes(self) -> list[tuple[str, int | None]]:
        """The name and code of each reference class that has been read."""
        legend = zip(self._raster.classes.names, self._raster.classes.codes, strict=True)
        # One that means no class is read only if the user has said that its code is a class.
        return [(str(code) if is_unknown(name) else name, code) for name, code in legend]

    def pieces(self, window: Window) -> Iterator[Piece]:
        """The reference pixels in a strip."""
        labels = self._raster.read(window, self._view).ravel()
        usable = np.append(~np.isin(self._raster.classes.codes, self._skipped), False)
        places = np.flatnonzero(usable[labels])
        if len(places):
            rows, columns = np.divmod(places, window.width)
            yield places, (rows + window.row_off) // self._side * window.width + columns // self._side, labels[places]


def gather(
    reference: LayerReference | RasterReference,
    first: ClassRaster,
    second: ClassRaster | None,
    training: Features | None,
    progress: Progress,
) -> Cases:
    """Look up the reference's pixels in one or two maps, and among the pixels that trained them."""
    grid = first.grid
    known = [Overlay.of(training, grid)] if training is not None else []
    trained = [known + _training_pixels(raster, grid) for raster in (first, second)]
    found = []
    with ExitStack() as stack:
        view = second and stack.enter_context(second.on(grid))
        for window, _ in progress.steps(strips(grid)):
            layers: list[np.ndarray] = []
            for places, groups, labels in reference.pieces(window):
                progress.check()
                if not layers:
                    mapped = first.read(window).ravel()
                    layers = [mapped, second.read(window, view).ravel() if second else np.full_like(mapped, NO_DATA)]
                    layers += [
                        sum((overlay.mask(window) for overlay in each), np.zeros(len(mapped), bool)) for each in trained
                    ]
                seen = [layer[places] for layer in layers]
                cases = Cases._make((groups, labels, *seen, places + window.row_off * grid.width, np.ones_like(places)))
                found.append(cases if reference.kind == "points" else cases.merged())
    if not found:
        raise OrfError(f"{reference.name} has no labelled pixels on the map.")
    cases = Cases(*map(np.concatenate, zip(*found, strict=True)))
    return cases if reference.kind == "points" else cases.merged()


def _training_pixels(raster: ClassRaster | None, grid: Grid) -> list[Overlay]:
    if raster is None or raster.origin is None or raster.origin.training_pixels is None:
        return []
    return [pixel_overlay(raster.origin.training_pixels, raster.grid, grid)]
