"""Everything that imports QGIS."""
