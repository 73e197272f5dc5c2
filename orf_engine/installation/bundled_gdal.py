"""Keeping the GDAL and PROJ in rasterio's wheel apart from QGIS's, in one process.

Left alone, the wheel takes QGIS's PROJ database and GDAL drivers from the environment, which are of other versions. On
Linux its calls also reach QGIS's GDAL, so that it would change QGIS's settings, or crash between the two. The
environment is QGIS's and stays as it is.
"""

from __future__ import annotations

import ctypes
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType, SimpleNamespace

_QGIS_DATA = ("GDAL_DATA", "PROJ_DATA", "PROJ_LIB")
#: The wheel sets these, which would make QGIS's GDAL forget the certificates of the user's organisation.
_CERTIFICATES = ("GDAL_CURL_CA_BUNDLE", "PROJ_CURL_CA_BUNDLE")


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        if hasattr(os, "RTLD_DEEPBIND"):  # Python's own import then finds each loaded, and bound to the wheel's GDAL.
            for extension in sorted(Path(self.path).parent.glob("*.so")):
                ctypes.CDLL(str(extension), os.RTLD_NOW | os.RTLD_DEEPBIND)
        unset = [name for name in _CERTIFICATES if name not in os.environ]
        super().exec_module(module)
        settings = import_module("rasterio._env")
        for name in unset:
            if (bundle := os.environ.pop(name, None)) and sys.platform != "win32":  # Windows has its own store.
                ctypes.CDLL(settings.__file__).CPLSetConfigOption(name.encode(), os.fsencode(bundle))
        # rasterio looks for QGIS's data again whenever it opens a file, and has no setting that overrides them.
        environment = {name: value for name, value in os.environ.items() if name not in _QGIS_DATA}
        vars(settings)["os"] = SimpleNamespace(**vars(os) | {"environ": environment})
        with module.Env(GDAL_DRIVER_PATH="disable"):  # The first use registers the drivers.
            pass


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None = None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name) if name == "rasterio" else None
        if spec is None or spec.origin is None or not Path(spec.origin).with_name("proj_data").is_dir():
            return None
        spec.loader = _Loader(name, spec.origin)
        return spec


def keep_apart() -> None:
    """Arrange that for when rasterio is first imported. A rasterio that was built on QGIS's GDAL is not touched."""
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)


def withdraw() -> None:
    """Undo `keep_apart`, for imports yet to come."""
    if _Finder in sys.meta_path:
        sys.meta_path.remove(_Finder)
