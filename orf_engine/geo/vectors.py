"""Vector features as plain records. QGIS reads and writes them itself; elsewhere pyogrio does."""

from __future__ import annotations

import os
from collections.abc import Sequence

from ..errors import OrfError
from ..options.fields import VectorSource, source_name
from ..options.layer import Features


def merged_folders(folders: Sequence[Features], path: str) -> Features:
    """The folders of a Google Earth file as one layer, with the name of each in the field `folder`."""
    names = dict.fromkeys(name for folder in folders for name in folder.fields)
    fields = {
        name: [value for part in folders for value in part.fields.get(name, [None] * len(part))] for name in names
    }
    fields.setdefault("folder", [folder.name for folder in folders for _ in range(len(folder))])
    geometries = [geometry for folder in folders for geometry in folder.geometries]
    return Features(geometries, fields, "EPSG:4326", source_name(path), path)


def read_features(source: VectorSource) -> Features:
    """The features of a vector file (`file.gpkg|layername=x` picks a layer), or the features given."""
    if isinstance(source, Features):
        return source
    import pyogrio
    import shapely

    path, _, layer = os.fspath(source).partition("|layername=")
    try:
        layers = [name for name, _ in pyogrio.list_layers(path) if name != "layer_styles"]
        if not layer and len(layers) > 1 and path.lower().endswith((".kml", ".kmz")):
            return merged_folders([read_features(f"{path}|layername={name}") for name in layers], path)
        if not layer and len(layers) > 1:
            raise OrfError(f"{path} has several layers ({', '.join(layers)}). Name one: {path}|layername={layers[0]}")
        meta, _, wkb, columns = pyogrio.raw.read(
            path, layer=layer or next(iter(layers), None), force_2d=True, datetime_as_string=True
        )
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
        raise OrfError(f"Cannot read {path} as a vector layer: {error}") from error
    fields = {
        str(name): [None if value != value else value for value in column.tolist()]
        for name, column in zip(meta["fields"], columns, strict=True)
    }
    shapes = [None] * len(columns[0]) if wkb is None else shapely.from_wkb(wkb, on_invalid="ignore")
    geometries = [None if shape is None or shape.is_empty else shape.__geo_interface__ for shape in shapes]
    return Features(geometries, fields, meta["crs"], layer or source_name(path), path)
