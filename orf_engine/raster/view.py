"""A product as a layer for QGIS: a small VRT that shows its bands, and that stands for the product in any job."""

from __future__ import annotations

import html
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from rasterio.dtypes import dtype_rev, typename_fwd

from ..errors import OrfError
from ..geo.grid import Grid
from .dataset import open_raster
from .source import SENSOR_TAG, ImageSource

#: Ends the name of the file that holds a view's pixels, where GDAL cannot read them from the product.
VIEW_SUFFIX = "_view.tif"
#: GDAL's tools do not copy such a domain of metadata, so a clipped copy of a view is an image like any other.
_DOMAIN = "ORF"


def product_behind(path: Path) -> Path | None:
    """The product that a file is a view of, if it is one."""
    if path.suffix.lower() != ".vrt":
        return None
    try:
        with open_raster(path) as dataset:
            tags, grid = dataset.tags(ns=_DOMAIN), Grid.of(dataset)
            intact = tags.get("GRID") == _mark(grid, dataset.count)
    except OrfError:
        return None
    return Path(tags["PRODUCT"]) if intact and "PRODUCT" in tags else None


def _mark(grid: Grid, count: int) -> str:
    return f"{grid.digest()} {count}"


def view_text(source: ImageSource, product: Path, bands: Sequence[tuple[int, str, int, Grid]]) -> str:
    """The VRT. `bands` has for each band its number in the product, and the file, band and grid that it is read from.

    A file's name without a folder lies beside the VRT.
    """
    grid, declared = source.grid, source.declared
    kind = typename_fwd[dtype_rev[source.pixels.dtype.name]]
    parts = [
        f'<VRTDataset rasterXSize="{grid.width}" rasterYSize="{grid.height}">',
        f"<SRS>{html.escape(grid.crs.to_wkt())}</SRS>" if grid.crs else "",
        "" if grid.transform.is_identity else f"<GeoTransform>{_listed(grid.transform.to_gdal())}</GeoTransform>",
        _metadata({"PRODUCT": str(product), "GRID": _mark(grid, len(bands))}, _DOMAIN),
        _metadata({"acquisition_date": declared.date, SENSOR_TAG: source.sensor}),
    ]
    for number, (index, file, band, file_grid) in enumerate(bands, 1):
        about, nodata = declared.bands.take(np.array([index - 1])), source.nodata[index - 1]
        name, label = about.names[0], about.label(0)
        spectrum = {"wavelength": about.wavelengths, "fwhm": about.fwhm}
        parts += [
            f'<VRTRasterBand dataType="{kind}" band="{number}">',
            f"<Description>{html.escape(label if name[:1].isdigit() or name == label else f'{name} ({label})')}"
            "</Description>",
            _metadata({key: float(values[0]) for key, values in spectrum.items() if values is not None}),
            f"<NoDataValue>{0 if np.isnan(nodata) else float(nodata)}</NoDataValue>",
            f"<Scale>{float(declared.gain[index - 1])}</Scale><Offset>{float(declared.offset[index - 1])}</Offset>",
            f'<SimpleSource><SourceFilename relativeToVRT="{int(Path(file).name == file)}">{html.escape(file)}'
            f"</SourceFilename><SourceBand>{band}</SourceBand>",
            f'<SrcRect xOff="0" yOff="0" xSize="{file_grid.width}" ySize="{file_grid.height}"/>',
            f'<DstRect xOff="0" yOff="0" xSize="{grid.width}" ySize="{grid.height}"/></SimpleSource></VRTRasterBand>',
        ]
    return "\n".join([*filter(None, parts), "</VRTDataset>\n"])


def _listed(values: Sequence[float]) -> str:
    return ", ".join(str(float(value)) for value in values)


def _metadata(tags: dict[str, object], domain: str = "") -> str:
    items = "".join(f'<MDI key="{key}">{html.escape(str(value))}</MDI>' for key, value in tags.items() if value)
    return f'<Metadata domain="{domain}">{items}</Metadata>'
