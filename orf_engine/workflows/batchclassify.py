"""`orf:batchclassify`: many images with one model. Each map is published as soon as it is finished."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import cast

from ..errors import OrfError
from ..files.companions import file_checksum
from ..files.destinations import full_path
from ..files.outputs import Outputs, write_csv
from ..files.text import read_text
from ..jobs.addnoise import TIFF_SUFFIXES
from ..jobs.batchclassify import BatchClassify
from ..jobs.job import Result
from ..jobs.monitor import Monitor
from ..mapping.batch import ImageIdentity, digest, identify
from ..mapping.cluster import on_cluster
from ..mapping.make_map import Engine, on_threads
from ..model.model import Model
from ..model.storage import load_classifier, load_model
from ..raster.discovery.finding import find_images
from ..raster.formats.dataset import small_cache
from ..raster.maps.class_raster import ClassRaster, area_unit
from ..raster.pixels.cube import Cube
from ..raster.pixels.quicklook import Quicklook
from ..runtime.progress import Progress
from ..runtime.threads import side_by_side, thread_count
from ..runtime.wording import counted
from ..season.folder import MapFolder, cover_of, keep_copy
from ..season.quicklooks import quicklook_path
from ..season.records import RECORDS, Condition, MapFile, MapRecord, record_path
from ..season.scene import Scene
from ..season.sources import SourcesOfBatch, changed, in_words, provenance_of
from .cover import cover_image
from .map_image import adapt_to_image, map_amount, map_image

#: On a cluster, this many images are in hand at once, so that small ones keep it busy too.
_MOST_AT_ONCE = 8
#: On this computer, so many small ones are. More would only wait for Python's lock.
_MOST_AT_ONCE_HERE = 4
_SMALL_FILE = 32 << 20
#: Fitting a model of more bands again takes up to 250 MB, so its images take turns.
_FEW_BANDS = 32
#: More maps than this would swamp a QGIS project.
_MOST_LOADED = 24
_NOT_SEEN = "Not seen"
_HEADER = ("image", "map", "status", "class", "code", "pixels", "area_ha", "problem", "folder", "date")


def run(job: BatchClassify, outputs: Outputs, progress: Progress) -> Result:
    """Map every image, and write the table of areas."""
    load_classifier(job.model)
    folder = Path(job.output)
    seal = folder / RECORDS / "summary.checksum"
    table = outputs.stage_beside(folder / "summary.csv", partial(_is_unedited, seal))
    scenes = map_images(job, progress.part(0, 0.97))
    maps = class_maps(scenes)
    rows = []
    for path, image in MapFolder(folder).maps.items():
        if str(path) not in maps:
            rows += _rows(image.name, image.date, "earlier", path, "", progress.part(0.97, 0.97))
    for scene, part in progress.part(0.97, 1).steps(scenes):
        name = identify(scene.path, None)[0]
        date = scene.image.date if scene.image else None
        rows += _rows(name, date, scene.status, scene.map.path if scene.map else None, scene.problem, part)
    write_csv(table, _HEADER, rows)
    if (folder / table.name).exists() and not seal.exists():
        keep_copy(folder / table.name, outputs)
    outputs.stage(seal).write_text(file_checksum(table), encoding="utf-8")
    values = {"maps": maps, "table": str(folder / table.name), "failed": len(scenes) - len(maps)}
    values["covers"] = [str(scene.cover.path) for scene in scenes if scene.cover]
    return Result(mapping_summary(scenes), values, layers_to_load(scenes), complete=len(maps) == len(scenes))


def mapping_summary(scenes: Sequence[Scene]) -> str:
    """How many images were mapped, and which could not be."""
    summary = f"Mapped {counted(sum(scene.status == 'mapped' for scene in scenes), 'image')}."
    if kept := sum(scene.status == "kept" for scene in scenes):
        summary += f" Kept {counted(kept, 'map that was', 'maps that were')} up to date."
    if corrected := sum(scene.status == "corrected" for scene in scenes):
        summary += f" Kept {counted(corrected, 'map that was', 'maps that were')} corrected by hand."
    if failed := [scene.name for scene in scenes if not scene.map]:
        summary += f" Could not map: {', '.join(failed)}."
    return summary


def class_maps(scenes: Sequence[Scene]) -> list[str]:
    """The paths of the scenes' class maps."""
    return [str(scene.map.path) for scene in scenes if scene.map]


def layers_to_load(scenes: Sequence[Scene]) -> tuple[str, ...]:
    """The maps that QGIS is to show."""
    return tuple(class_maps(scenes)[-_MOST_LOADED:])


def batch_images(job: BatchClassify | Monitor, progress: Progress) -> list[str]:
    """The paths of the job's images. Its masks may lie among them, and are none."""
    masks = {full_path(path) for path in (*job.cloud_rasters, *filter(None, [job.mask_raster]))}
    images = find_images([*job.rasters, *filter(None, [job.folder])], progress)
    return [path for path in images if full_path(path) not in masks]


def map_images(
    job: BatchClassify,
    progress: Progress,
    area_key: str = "mask",
    images: Sequence[str] | None = None,
    may_map_none: bool = False,
) -> list[Scene]:
    """A scene for each of the job's images. Those without a map that stands are mapped, each on its own.

    `area_key` is "zones" if the job's mask stands for the zones of a season.
    `images` are the job's, if they have been found already. `may_map_none` is for a season that has other maps.
    """
    model = load_model(job.model)
    images = batch_images(job, progress) if images is None else images
    if not images and not may_map_none:
        raise OrfError("There are no images to classify. Name some, or a folder that holds them.")
    scenes = [Scene(path) for path in images]
    sources = SourcesOfBatch(job, model, area_key)
    _examine(scenes, job, sources, _at_once(scenes, job, model), progress.part(0, 0.1))
    outputs = Outputs(job)
    outputs.protect(file for scene in scenes for file in (scene.path, *scene.image_files))
    for scene in scenes:
        for text in scene.opening_warnings if scene.outdated else scene.notes:
            progress.warn(text)
    if new := [scene for scene in scenes if scene.outdated]:
        _map_scenes(new, job, model, outputs, progress.part(0.1, 1))
    if not may_map_none and not any(scene.map for scene in scenes):
        raise OrfError(f"No image could be mapped. {scenes[0].name}: {scenes[0].problem}")
    return scenes


def _at_once(scenes: Sequence[Scene], job: BatchClassify, model: Model) -> int:
    """How many of these images to work on at once. Most of a small one's time goes on steps that use one thread.

    They must be GeoTIFFs, since the library behind HDF and netCDF files may not be called by two threads.
    """
    if len(model.bands) > _FEW_BANDS:
        return 1
    for path in (scene.path for scene in scenes):
        if not (path.lower().endswith(TIFF_SUFFIXES) and os.path.isfile(path) and os.path.getsize(path) <= _SMALL_FILE):
            return 1
    return min(thread_count(job.threads), len(scenes), _MOST_AT_ONCE_HERE)


def _examine(
    scenes: Sequence[Scene], job: BatchClassify, sources: SourcesOfBatch, at_once: int, progress: Progress
) -> None:
    """Open each scene's image, and find the map that it has or is to get."""

    def open_one(scene: Scene, part: Progress) -> None:
        opening = replace(part.part(0, 0).quiet(), warn=scene.opening_warnings.append)
        with scene.attempt(part), Cube(scene.path, job, job.area, opening) as cube:
            scene.image_files = cube.files
            image = ImageIdentity.of(cube)
            scene.sources = sources.of(cube, image)
            scene.image = image

    with small_cache():  # Each thread would put back the limit that it found, which may be another's.
        side_by_side(open_one, scenes, at_once, progress)
    places = MapFolder(Path(job.output)).places({scene.path: scene.image for scene in scenes if scene.image})
    for scene in scenes:
        progress.check()
        if scene.image:
            scene.map = MapFile.at(places[scene.path])
            scene.cover = MapFile.at(cover_of(scene.map.path)) if job.cover else None


def _map_scenes(
    scenes: Sequence[Scene], job: BatchClassify, model: Model, outputs: Outputs, progress: Progress
) -> None:
    """Map some scenes, here or on the job's cluster. `outputs` knows the inputs that none may replace."""
    with small_cache(), ExitStack() as stack:
        if job.scheduler:
            engine, workers = stack.enter_context(on_cluster(job.scheduler, progress))
            at_once = min(workers, _MOST_AT_ONCE)
        else:
            at_once = _at_once(scenes, job, model)
            job = replace(job, threads=thread_count(job.threads) // at_once)
            engine = on_threads(job.threads)

        def map_one(scene: Scene, part: Progress) -> None:
            with scene.attempt(part):
                _map_scene(scene, job, model, engine, outputs.apart(), part)

        side_by_side(map_one, scenes, at_once, progress)


def _map_scene(
    scene: Scene,
    job: BatchClassify,
    model: Model,
    engine: Engine,
    outputs: Outputs,
    progress: Progress,
) -> None:
    """Make those of a scene's files that are outdated, and publish them with their records."""
    image = cast(ImageIdentity, scene.image)  # It has been opened.
    warnings: list[str] = []

    def warn(text: str) -> None:
        if text not in scene.opening_warnings:  # Those are found anew on every run.
            warnings.append(text)
            progress.warn(text)

    noting = replace(progress, warn=warn)
    run_id = digest(scene.sources)
    split = 0.5 if scene.cover else 1
    with outputs:
        staged = {file.path: outputs.stage(file.path) for file in scene.outdated}
        with Cube(scene.path, job, job.area, noting.part(0, 0)) as cube:
            if scene.map and model.amount:
                adapted, _ = map_amount(job, model, cube, {"map": staged[scene.map.path]}, noting, run_id)
            elif scene.map and scene.map.path in staged:
                paths = {"map": staged[scene.map.path]}
                adapted, _ = map_image(job, model, cube, paths, engine, noting.part(0, split), run_id)
            else:
                adapted = adapt_to_image(job, model, cube, noting.part(0, split))
            if scene.cover and scene.cover.path in staged:
                cover_image(job, model, adapted, cube, staged[scene.cover.path], noting.part(split, 1), run_id)
            provenance = provenance_of(cube)
            quicklook = Quicklook.of(cube, model.bands)
        for file in scene.outdated:
            quicklook.write(outputs.stage(quicklook_path(file.path)))
            record = MapRecord.of_new(staged[file.path], image, scene.sources, warnings)
            # It is looked at again, since it may have been corrected while the batch ran.
            set_aside = _keep_users_work(MapFile.at(file.path), scene, outputs, progress)
            record = replace(
                record, set_aside=set_aside, opening_warnings=scene.opening_warnings, provenance=provenance
            )
            record.write(outputs.stage(record_path(file.path)))
    scene.reread_files()
    scene.was_mapped = True


def _keep_users_work(file: MapFile, scene: Scene, outputs: Outputs, progress: Progress) -> str:
    """Keep a copy of a map that is about to be replaced, unless its record proves that it is as it was made.

    If it was corrected, returns what the user is told of that.
    """
    if file.condition is Condition.UNPROVEN:
        progress.info(f"The old {file.path.name} is kept as {keep_copy(file.path, outputs)}.")
    if not file.is_corrected:
        return ""
    note = (
        f"{file.path.name} was made again, with {in_words(changed(file.sources, scene.sources))}, so your "
        f"correction no longer counts. The corrected map is kept beside it, as {keep_copy(file.path, outputs)}."
    )
    progress.warn(note)
    return note


def _is_unedited(seal: Path, table: Path) -> bool:
    """Whether a table has the checksum that the last batch left in `seal`; or without that, a batch's columns."""
    if seal.exists():
        return file_checksum(table) == read_text(seal)
    return read_text(table, 200).partition("\n")[0] == ",".join(_HEADER)


def _rows(
    image: str, date: str | None, status: str, path: Path | None, problem: str, progress: Progress
) -> list[tuple[object, ...]]:
    """A row for each class of a map and for what cloud masks hid, or one that says why there is no map."""
    areas = [("", "", "", "")]
    if path:
        try:
            areas = _areas(path, progress)
        except OrfError as error:  # such as a map of an earlier batch that has been damaged since
            problem = str(error)
    folder, _, name = image.rpartition("/")
    return [(name, path.name if path else "", status, *area, problem, folder, date or "") for area in areas]


def _areas(path: Path, progress: Progress) -> list[tuple[str, str, str, str]]:
    """The name, code, pixels and hectares of each class of a map."""
    with ClassRaster(path) as raster:
        census = raster.census(progress)
        classes = raster.classes
        in_hectares = area_unit(raster.grid) == "ha"
        not_seen = raster.origin.not_seen if raster.origin else 0
    sizes = [f"{area:.10g}" if in_hectares else "" for area in census.areas]
    areas = list(zip(classes.names, map(str, classes.codes), map(str, census.pixels), sizes, strict=True))
    if not_seen:
        areas.append((_NOT_SEEN, "", "", f"{not_seen:.10g}") if in_hectares else (_NOT_SEEN, "", f"{not_seen:.0f}", ""))
    return areas
