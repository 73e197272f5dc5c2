"""Which of the libraries that the engine needs cannot be used, and how to install them on this computer."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

#: Import name -> name of the package.
LIBRARIES = {
    "numpy": "numpy",
    "scipy": "scipy",
    "sklearn": "scikit-learn",
    "rasterio": "rasterio",
    "numba": "numba",
    "matplotlib": "matplotlib",
    "jinja2": "jinja2",
}
#: What importing a compiled library raises when it was built for another NumPy, or lacks a shared library.
IMPORT_FAILURES = (ImportError, OSError, ValueError, AttributeError, RuntimeError, SystemError)
_ABSENT = "is not installed"


def missing() -> dict[str, str]:
    """Import name -> fault, of the libraries that are not installed. Quick: it imports nothing."""
    return {module: _ABSENT for module in LIBRARIES if sys.modules.get(module) is None and not find_spec(module)}


def unusable() -> dict[str, str]:
    """Import name -> fault, of the libraries that are missing or fail to import."""
    faults = missing()
    for module in LIBRARIES:
        try:
            import_module(module)
        except IMPORT_FAILURES as error:
            reason = str(error).strip().partition("\n")[0][:200]
            faults.setdefault(module, f"is installed but does not load ({reason})")
    return faults


def advice(faults: Mapping[str, str]) -> str:
    """What to tell the user about these faults; empty if there are none."""
    if not faults:
        return ""
    causes = "; ".join(f"{LIBRARIES[module]} {fault}" for module, fault in faults.items())
    remedy = how_to_install(list(faults), repair=any(fault != _ABSENT for fault in faults.values()))
    return f"Oblique Forest needs Python libraries that QGIS cannot use yet: {causes}.\n{remedy}\nThen restart QGIS."


def how_to_install(modules: list[str], repair: bool, platform: str = sys.platform, prefix: str = sys.prefix) -> str:
    """The command that installs or repairs these libraries for the Python at `prefix`."""
    packages = " ".join(LIBRARIES[module] for module in modules)
    if Path(prefix, "conda-meta").is_dir():
        verb = "update" if repair else "install"
        return f'In a terminal, run:\n    conda {verb} -p "{prefix}" -c conda-forge {packages}'
    if platform == "linux" and Path("/etc/debian_version").exists():
        debs = " ".join(f"python3-{module}" for module in modules)
        return f"In a terminal, run:\n    sudo apt install {'--reinstall ' if repair else ''}{debs}"
    pip = f"-m pip install --user {'--upgrade ' if repair else ''}{packages}"
    if platform == "win32":
        return f"Open the OSGeo4W Shell from the Start menu and run:\n    python {pip}"
    if platform == "darwin":
        return "Install the qpip plugin from the plugin manager. It offers to fetch them when QGIS starts."
    return f"Install them with your system's package manager, or in a terminal run:\n    python3 {pip}"
