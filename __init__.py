"""Oblique Forest, a QGIS plugin. It is free software under the GNU General Public License, version 2 or later."""

import sys

# QGIS forgets only some of a plugin's modules when it unloads it. Those of an earlier load must not mix with this one.
for _name in [name for name in sys.modules if name.startswith(f"{__name__}.")]:
    del sys.modules[_name]


def classFactory(iface: object) -> object:
    """The plugin, as QGIS asks for it. `iface` is None in qgis_process."""
    from .plugin import Plugin

    return Plugin(iface)
