"""Choosing the bands of a colour composite by wavelength."""

from __future__ import annotations

import numpy as np

from ..errors import OrfError
from ..raster.cube import Cube

#: Name -> the wavelengths in nm that are shown as red, green and blue.
COMPOSITES = {
    "True colour": (640, 550, 470),
    "Colour infrared": (850, 650, 550),
    "Short-wave infrared": (1650, 850, 650),
}
#: A band may lie this far from the wavelength that it stands for, as a share of it.
_TOLERANCE = 0.1


def composite_bands(cube: Cube, name: str) -> list[int]:
    """The 1-based numbers of the usable bands to show as red, green and blue."""
    wavelengths = cube.bands.wavelengths
    if wavelengths is None:
        raise OrfError(f"{cube.name} does not state its wavelengths. Choose its bands in the layer's symbology.")
    wanted = np.array(COMPOSITES[name])
    distances = np.abs(wavelengths[:, None] - wanted)
    if len(lacking := wanted[distances.min(axis=0) > _TOLERANCE * wanted]):
        covered = f"{wavelengths.min():.0f} to {wavelengths.max():.0f} nm"
        raise OrfError(f"{cube.name} has no band near {lacking[0]} nm. Its bands run from {covered}.")
    return cube.indexes[distances.argmin(axis=0)].tolist()
