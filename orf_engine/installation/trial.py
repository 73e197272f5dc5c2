"""What runs in a process of its own, set up as QGIS's is, so that a library that crashes cannot take QGIS with it."""

from __future__ import annotations

import os
import sys
import tempfile
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from . import bundled_gdal, doctor
from .libraries import IMPORT_FAILURES, LIBRARIES, import_fault


def main(task: str, folder: str, *modules: str) -> int | str:
    """Do 'load', 'compile' or 'doctor', with the libraries in `folder` last on the path. Returns an exit status."""
    sys.path += [folder] if folder else []
    _load_qgis()
    bundled_gdal.keep_apart()
    if task == "doctor":
        return doctor.main(in_qgis=True)
    if task == "compile":
        from ..jobs.demo import Demo

        with tempfile.TemporaryDirectory(prefix="orf-", ignore_cleanup_errors=True) as work:
            Demo(folder=Path(work)).run()
        return 0
    for module in modules:
        if fault := import_fault(module):
            return f"{module} {fault}"
    if "rasterio" in modules:
        doctor.try_reprojection()
    if all(module in modules for module, library in LIBRARIES.items() if library.needed):
        doctor.try_mapping()
    return 0


def _load_qgis() -> None:
    """QGIS's libraries are loaded first, and on Linux they are visible to all that follow."""
    if sys.platform != "win32":
        flags = sys.getdlopenflags()
        sys.setdlopenflags(flags | os.RTLD_GLOBAL)
    with suppress(*IMPORT_FAILURES):
        import_module("qgis.core")
    if sys.platform != "win32":
        sys.setdlopenflags(flags)
