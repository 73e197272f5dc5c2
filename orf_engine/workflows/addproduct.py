"""`orf:addproduct`: a layer for each product, which QGIS can draw and any job can take."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

import numpy as np

from ..errors import OrfError
from ..files.outputs import Outputs
from ..jobs.addproduct import AddProduct
from ..jobs.job import Result
from ..options.inputs import COMPOSITES, ImageOptions
from ..raster.discovery.finding import find_images, image_stem
from ..raster.discovery.opening import open_image
from ..raster.formats.dataset import small_cache
from ..raster.formats.view import (
    VIEW_SUFFIX,
    ViewBand,
    bands_in_place,
    is_view_copy,
    product_behind,
    view_style,
    view_text,
)
from ..raster.maps.writing import create_raster
from ..raster.pixels.composite import Channel, clear_or_cloudy, composite_channels
from ..raster.pixels.cube import Cube
from ..raster.pixels.reader import ImageSpec
from ..runtime.progress import Progress
from ..runtime.wording import counted, listed


def run(job: AddProduct, outputs: Outputs, progress: Progress) -> Result:
    """Write a view of each product. One that cannot be read is named, and the others go on."""
    images = find_images(filter(None, (job.product, job.folder)), progress)
    if not images:
        raise OrfError("There is no product to show. Choose its file, or a folder that holds it.")
    layers, sentences, failures = [], [], []
    for image, part in progress.steps(images):
        try:
            with clear_or_cloudy(
                open_image(image), ImageOptions(sensor=job.sensor, stored_numbers=job.stored_numbers)
            ) as cube:
                outputs.protect(cube.files)
                layers.append(_write_view(cube, image, job, outputs, part))
        except OrfError as error:
            if len(images) == 1:
                raise
            progress.warn(f"{image_stem(image)} is left out. {error}")
            failures.append(image_stem(image))
        else:
            facts = filter(None, (cube.sensor, cube.date, counted(len(cube.bands), "band")))
            sentences.append(f"{image_stem(image)}: {', '.join(facts)}.")
            progress.info(sentences[-1])
    if not layers:
        raise OrfError(f"None of the products can be read: {listed(failures)}. The log says why.")
    summary = sentences[0] if len(layers) == 1 else f"{len(layers)} products are shown."
    summary += f" Could not read: {listed(failures)}." if failures else ""
    return Result(summary, {"layers": layers}, tuple(layers), complete=not failures)


def _write_view(cube: Cube, image: str, job: AddProduct, outputs: Outputs, progress: Progress) -> str:
    composites: dict[str, list[Channel]] = {}
    for name in dict.fromkeys([job.colours, *COMPOSITES]):
        with suppress(OrfError):  # The image lacks its bands.
            composites[name] = composite_channels(cube, name)
    if not composites:
        raise OrfError(f"{cube.name} does not state its wavelengths, or has none for a picture. Choose its sensor.")
    shown = next(iter(composites))
    if shown != job.colours:
        progress.info(f"{cube.name} lacks the bands for '{job.colours}', and is shown in '{shown}'.")
    product, folder = Path(ImageSpec(image).absolute().path), Path(job.output)
    product = product_behind(product) or product
    view = outputs.stage_beside(folder / f"{image_stem(image)}.vrt", lambda file: product_behind(file) == product)
    bands = bands_in_place(cube.source)
    if bands is None:
        indexes = sorted({channel.band for channels in composites.values() for channel in channels})
        copy = outputs.stage_beside(folder / f"{view.stem}{VIEW_SUFFIX}", is_view_copy)
        _copy_bands(cube, np.array(indexes), copy, progress)
        bands = [ViewBand(index, copy.name, number, cube.grid) for number, index in enumerate(indexes, 1)]
    view.write_text(view_text(cube.source, product, cube.spec.preset, job.stored_numbers, bands), encoding="utf-8")
    numbers = {entry.band: number for number, entry in enumerate(bands, 1)}
    gain, offset = cube.declared.gain, cube.declared.offset
    stretches = [
        (numbers[band], low * gain[band - 1] + offset[band - 1], high * gain[band - 1] + offset[band - 1])
        for band, low, high in composites[shown]
    ]
    view.with_suffix(".qml").write_text(view_style(stretches), encoding="utf-8")
    return os.fspath(folder / view.name)


def _copy_bands(cube: Cube, indexes: np.ndarray, path: Path, progress: Progress) -> None:
    """The few bands of the composites, as they are stored and with their clouds."""
    with small_cache(), create_raster(path, cube.grid, len(indexes), cube.dtype, None) as target:
        target.update_tags(ORF_VIEW="yes")
        for window, _ in progress.steps(cube.windows(np.searchsorted(cube.indexes, indexes))):
            target.write(cube.pixels.read(indexes, window, (window.height, window.width)), window=window)
