"""Oblique Forest, a QGIS plugin. It is free software under the GNU General Public License, version 2 or later."""


def classFactory(iface: object) -> object:
    """The plugin, as QGIS asks for it. `iface` is None in qgis_process."""
    from .plugin import Plugin

    return Plugin(iface)
