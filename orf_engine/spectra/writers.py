"""Writing spectra as a table."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from ..files import write_csv
from ..progress import SILENT, Progress
from .core import Bands, Spectra
from .readers.names import GROUP_NAMES, LABEL_NAMES, find_bands, key


def write_spectra(path: Path, spectra: Spectra, progress: Progress = SILENT) -> None:
    """Write a CSV file with a row a spectrum, which `read_spectra` reads back the same."""
    described = _described(spectra)
    headings = _band_headings(spectra.bands, list(described))
    columns = [column.tolist() for column in described.values()]

    def row(index: int) -> list[object]:
        if index % 100 == 0:
            progress.update(index / len(spectra))
        values = spectra.values[index]
        # As text, a float32 gets the digits that it has, and not those of the nearest float64.
        numbers = values.tolist() if values.dtype == np.float64 else values.astype(str).astype(float).tolist()
        return [*(column[index] for column in columns), *numbers]

    write_csv(path, [*described, *headings], map(row, range(len(spectra))))


def _described(spectra: Spectra) -> dict[str, np.ndarray]:
    """The columns before the bands. An attribute that could be mistaken for one of ours is renamed."""
    columns = {}
    taken: set[str] = set()
    if spectra.labels is not None:
        columns["label"] = spectra.labels
        taken |= LABEL_NAMES
    if spectra.groups is not None:
        columns["group"] = spectra.groups
        taken |= GROUP_NAMES
    if spectra.coordinates is not None:
        columns["x"], columns["y"] = spectra.coordinates.T
        taken |= {"x", "y"}
    for name, column in spectra.attributes.items():
        columns[f"source {name}" if key(name) in taken or find_bands([name, name]) else name] = column
    return columns


def _band_headings(bands: Bands, others: list[str]) -> list[str]:
    """The bands' own names if the reader would know them as those bands, or else a form that leaves no doubt."""
    if bands.wavelengths is None:
        plain, explicit = bands.names, [f"b{number} ({name})" for number, name in enumerate(bands.names, 1)]
    else:
        plain = Bands.at(bands.wavelengths).names
        explicit = [f"{name} nm" for name in plain]
    found = find_bands([*others, *plain])
    known = found is not None and found.sure and found.bands.names == plain
    ordered = bands.wavelengths is None or "label" in others or bool(np.all(np.diff(bands.wavelengths) > 0))
    return list(plain) if known and ordered else explicit
