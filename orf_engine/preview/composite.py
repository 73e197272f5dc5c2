"""Choosing the bands of a colour composite by wavelength."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..errors import OrfError
from ..raster.cube import Cube

TRUE_COLOUR = "True colour"
#: Name -> the wavelengths in nm that are shown as red, green and blue.
COMPOSITES = {
    TRUE_COLOUR: (640, 550, 470),
    "Colour infrared": (850, 650, 550),
    "Short-wave infrared": (1650, 850, 650),
}
#: A band may lie this far from the wavelength that it stands for, as a share of it.
_TOLERANCE = 0.1


class Channel(NamedTuple):
    """A band's 1-based number, and the stored values between which to stretch it."""

    band: int
    low: float
    high: float


def composite_channels(cube: Cube, name: str) -> list[Channel]:
    """The usable bands to show as red, green and blue, with their 2nd and 98th percentiles."""
    wavelengths = cube.bands.wavelengths
    if wavelengths is None:
        raise OrfError(f"{cube.name} does not state its wavelengths. Choose its bands in the layer's symbology.")
    wanted = np.array(COMPOSITES[name])
    distances = np.abs(wavelengths[:, None] - wanted)
    if len(lacking := wanted[distances.min(axis=0) > _TOLERANCE * wanted]):
        covered = f"{wavelengths.min():.0f} to {wavelengths.max():.0f} nm"
        raise OrfError(f"{cube.name} has no band near {lacking[0]} nm. Its bands run from {covered}.")
    columns = distances.argmin(axis=0)
    bands = cube.indexes[columns]
    limits = np.nanpercentile(cube.sample().values[:, columns], [2, 98], axis=0)
    lows, highs = (limits - cube.declared.offset[bands - 1]) / cube.declared.gain[bands - 1]
    return list(map(Channel, bands.tolist(), lows.tolist(), highs.tolist()))
