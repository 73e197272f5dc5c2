"""The plugin in this checkout, loaded into a running QGIS under the name that it has once installed."""

from __future__ import annotations

import sys
from importlib.util import module_from_spec, spec_from_file_location
from types import ModuleType

from .build_zip import PLUGIN, ROOT


def import_plugin() -> ModuleType:
    """The package `oblique_forest`, whatever the checkout's folder is called."""
    if PLUGIN not in sys.modules:
        spec = spec_from_file_location(PLUGIN, ROOT / "__init__.py", submodule_search_locations=[str(ROOT)])
        if spec is None or spec.loader is None:
            raise ImportError(f"There is no plugin in {ROOT}.")
        sys.modules[PLUGIN] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules[PLUGIN])
    return sys.modules[PLUGIN]
