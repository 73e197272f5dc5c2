"""Installing the engine's libraries beside QGIS's, and checking an installation. Needs only the standard library."""
