"""A temporary raster of records, so that an image can be read in one order and its map written in another."""

from __future__ import annotations

import tempfile
import threading
from pathlib import Path

import numpy as np
from rasterio.windows import Window

from .grid import Grid

_IN_MEMORY_BYTES = 32 << 20


class Scratch:
    """Records in row order. A small raster stays in memory; a large one goes to a nameless file in `folder`."""

    def __init__(self, grid: Grid, record: np.dtype, folder: Path) -> None:
        self.grid, self.record = grid, record
        self._lock = threading.Lock()
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES, dir=str(folder))  # noqa: SIM115
        if grid.width * grid.height * record.itemsize > _IN_MEMORY_BYTES:
            self._file.rollover()

    def write(self, window: Window, records: np.ndarray) -> None:
        """Store rows x columns records."""
        with self._lock:
            for row, content in enumerate(records, window.row_off):
                self._seek(row, window)
                self._file.write(content.tobytes())

    def read(self, window: Window) -> np.ndarray:
        """Rows x columns records, all of which have been written."""
        content = bytearray()
        with self._lock:
            for row in range(window.row_off, window.row_off + window.height):
                self._seek(row, window)
                content += self._file.read(window.width * self.record.itemsize)
        return np.frombuffer(content, self.record).reshape(window.height, window.width)

    def _seek(self, row: int, window: Window) -> None:
        self._file.seek((row * self.grid.width + window.col_off) * self.record.itemsize)

    def close(self) -> None:
        """Delete the file."""
        self._file.close()
