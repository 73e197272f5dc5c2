"""Writing a raster of cover fractions."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ..geo.grid import Grid
from ..spectra.classes import Classes
from ..spectra.core import Bands
from .legend import xml_text
from .writing import create_raster

#: The metadata item that marks such a raster.
COVER_TAG = "ORF_COVER"
_STOPS = (0, 0.25, 0.5, 0.75, 1)


@contextmanager
def create_cover_raster(path: Path, grid: Grid, classes: Classes, shown: int, tags: Mapping[str, str]) -> Iterator[Any]:
    """A float32 band for each class, named after it, with NaN for no-data. QGIS draws the class at index `shown`."""
    with create_raster(path, grid, len(classes), np.float32, np.nan, Bands(classes.names)) as dataset:
        dataset.update_tags(**tags, **{COVER_TAG: "fractions"})
        path.with_suffix(".qml").write_text(_style(classes, shown), encoding="utf-8")
        yield dataset


def _style(classes: Classes, shown: int) -> str:
    """From almost white, which stands out from no-data, to the class's colour."""
    name, colour = xml_text(classes.names[shown]), np.array([*bytes.fromhex(classes.colours[shown][1:])])
    shades = [bytes(np.round(245 + stop * (colour - 245)).astype(np.uint8)).hex() for stop in _STOPS]
    items = "".join(
        f'<item value="{stop}" label="{stop:.0%} {name}" color="#{shade}" alpha="255"/>\n'
        for stop, shade in zip(_STOPS, shades, strict=True)
    )
    return (
        '<qgis version="3.22" styleCategories="Symbology"><pipe>'
        f'<rasterrenderer type="singlebandpseudocolor" band="{shown + 1}" opacity="1" classificationMin="0" '
        'classificationMax="1"><rastershader><colorrampshader colorRampType="INTERPOLATED" classificationMode="2" '
        f'minimumValue="0" maximumValue="1">\n{items}<rampLegendSettings useContinuousLegend="0"/>'
        "</colorrampshader></rastershader></rasterrenderer></pipe></qgis>\n"
    )
