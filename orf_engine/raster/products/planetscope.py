"""PlanetScope ortho scenes of 4 or 8 bands: surface reflectance, or radiance with its XML."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...errors import OrfError
from ...runtime.progress import Progress
from ..presets import PRESETS
from ..source import Flags, ImageSource, any_set
from ..xml_tree import parse_xml
from .delivery import Delivery
from .product import Product, not_downloaded, numbers, quality_layer, reflectance

_UDM2_CLOUDS = (2, 3, 5, 6)  # bands: snow, shadow, heavy haze, cloud
_UDM_CLOUD = 0b10  # in the older mask of one band
_ANALYTIC = r"_AnalyticMS(?!\w*udm)\w*\.tiff?"


def read(delivery: Delivery, chosen: Path, scene: str) -> ImageSource:
    """Surface reflectance where the scene has it, and otherwise reflectance at the top of the atmosphere."""
    folder, start, image = chosen.parent, re.escape(scene), chosen
    if not (delivery.exists(chosen) and re.fullmatch(start + _ANALYTIC, chosen.name, re.IGNORECASE)):
        best = (delivery.find(folder, start + pattern) for pattern in _BEST)
        image = next(filter(None, best), None) or delivery.need(folder, f"{scene}_AnalyticMS_SR.tif")
    source = delivery.image(image)
    count, xml = source.pixels.count, start + r"_AnalyticMS\w*_metadata\w*\.xml"
    if count not in (4, 8):
        raise OrfError(f"{image.name} has {count} bands, and a PlanetScope scene has 4 or 8.")
    scaled = re.search(r"_(SR|toar)(_|\.)", image.name, re.IGNORECASE)
    same_bands = start + rf"_AnalyticMS{'_8b' if count == 8 else ''}_metadata\w*\.xml"
    main = delivery.find(folder, same_bands) or delivery.find(folder, xml)
    if main is None and not scaled:
        main = delivery.need(folder, f"{scene}_AnalyticMS{'_8b' if count == 8 else ''}_metadata.xml")
    gain, instruments = np.full(count, 1e-4), []
    if main is not None:
        metadata = parse_xml(delivery.content(main), main.name)
        instruments = [element.text for element in metadata.find_all("shortName")]
        if not scaled:
            factors = (band.find_text("reflectanceCoefficient") for band in metadata.find_all("bandSpecificMetadata"))
            gain = numbers(factors, "reflectanceCoefficient", main.name, count)
    # The first Doves have broader bands. Their numbers begin with 0 or 1, but Dove-R shares 105x and 106x with them.
    first_doves = "PS2" in instruments if instruments else re.search(r"_(0\w|10[0-4])\w{1,2}_3B$", scene)
    sensor = "PlanetScope Dove" if first_doves and count == 4 else "PlanetScope SuperDove"
    preset = PRESETS[sensor]
    bands = preset.describe(next(names for names in preset.stacks() if len(names) == count)) or source.declared.bands

    def masks(progress: Progress) -> Sequence[Flags]:
        if path := delivery.find(folder, start + r"_udm2\w*\.tiff?"):
            return [Flags(quality_layer(delivery, path, source.grid, max(_UDM2_CLOUDS)), _UDM2_CLOUDS, any_set)]
        if path := delivery.find(folder, start + r"_AnalyticMS_DN_udm\w*\.tiff?"):
            layer = quality_layer(delivery, path, source.grid)
            return [Flags(layer, [1], lambda bits: bits[0].astype(np.uint8) & _UDM_CLOUD != 0)]
        return not_downloaded(f"{scene}_udm2.tif", progress)

    declared = reflectance(bands, gain, 0, scene[:8], (main or image).name)
    return replace(source, name=image.name, declared=declared, files=delivery.used, sensor=sensor, provider_masks=masks)


_BEST = (r"_AnalyticMS_SR_8b\w*\.tiff?", r"_AnalyticMS_SR\w*\.tiff?", r"_AnalyticMS_8b\w*\.tiff?", _ANALYTIC)
PRODUCT = Product(
    r"(?P<id>\d{8}_\d{6}_\w{1,12}_3B)_(AnalyticMS|udm2)\w*\.(tiff?|xml)",
    (*(f".*{pattern}" for pattern in _BEST), r".*\.xml"),
    "{id}_AnalyticMS_SR.tif",
    read,
)
