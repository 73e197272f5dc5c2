"""`orf:batchclassify`: many images with one model. Each map is published as soon as it is finished."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from ..adaptation import adapt, allow_for_faintness, profile_of, unit_of
from ..errors import Cancelled, OrfError
from ..files import Outputs, write_csv
from ..jobs.batchclassify import BatchClassify
from ..jobs.fields import Result, source_name
from ..model import Model
from ..modelfile import load_model, save_model
from ..progress import Progress
from ..raster.archive import digest, find_images, finished_map, map_names, version_of
from ..raster.classified import ClassRaster, area_unit
from ..raster.cluster import on_cluster
from ..raster.cube import Cube
from ..raster.mapmaker import Engine, make_map, on_threads
from ..report.words import counted
from ..spectra.core import Spectra
from ..threads import thread_map
from .classify import map_options, unlike_sentence

_POOLED_PIXELS, _LEAST_PIXELS = 4000, 40
#: On a cluster, this many images are in hand at once, so that small ones keep it busy too.
_MOST_AT_ONCE = 8
_HEADER = ("image", "map", "status", "class", "code", "pixels", "area_ha", "problem")


@dataclass(eq=False)
class Scene:
    """One image of the batch, and what became of it."""

    path: str
    output: Path
    run_id: str = ""  # of the image, the model and the options
    sample: Spectra | None = None
    files: list[str] = field(default_factory=list)
    status: str = ""  # mapped, kept or failed
    problem: str = ""

    @contextmanager
    def attempt(self, progress: Progress) -> Iterator[None]:
        """An OrfError in the block fails this scene alone."""
        try:
            yield
        except Cancelled:
            raise
        except OrfError as error:
            self.status, self.problem = "failed", str(error)
            progress.warn(f"{source_name(self.path)} is not mapped. {error}")


def run(job: BatchClassify, outputs: Outputs, progress: Progress) -> Result:
    """Map every image, and write the table of areas."""
    model, folder = load_model(job.model), Path(job.output)
    images = find_images([*job.rasters, *filter(None, [job.folder])])
    if not images:
        raise OrfError("There are no images to classify. Name some, or a folder that holds them.")
    scenes = [Scene(image, folder / name) for image, name in zip(images, map_names(images), strict=True)]
    table = outputs.stage(folder / "summary.csv")
    groups: dict[str, list[Scene]] = {}
    for scene, part in progress.part(0, 0.1).steps(scenes):
        with scene.attempt(progress):
            key = _survey(scene, job, model, max(_LEAST_PIXELS, _POOLED_PIXELS // len(scenes)), part.quiet())
            groups.setdefault(key, []).append(scene)
    inputs = [file for scene in scenes for file in (scene.path, *scene.files)]
    place = on_cluster(job.scheduler, progress) if job.scheduler else nullcontext((on_threads(job.threads), 1))
    with place as (engine, at_once):
        for (key, group), part in progress.part(0.1, 0.97).steps(list(groups.items())):
            if shared := _shared_model(job, model, group, folder / f"adapted_{key[:8]}.orf", part.part(0, 0.05)):
                _map_all(job, shared, group, inputs, engine, min(at_once, _MOST_AT_ONCE), part.part(0.05, 1))
    failed = [scene for scene in scenes if scene.status == "failed"]
    if len(failed) == len(scenes):
        raise OrfError(f"No image could be mapped. {source_name(failed[0].path)}: {failed[0].problem}")
    write_csv(
        table, _HEADER, [row for scene, part in progress.part(0.97, 1).steps(scenes) for row in _rows(scene, part)]
    )
    summary = f"Mapped {counted(sum(scene.status == 'mapped' for scene in scenes), 'image')}."
    if kept := sum(scene.status == "kept" for scene in scenes):
        summary += f" Kept {counted(kept, 'map that was', 'maps that were')} up to date."
    if failed:
        summary += f" Could not map: {', '.join(source_name(scene.path) for scene in failed)}."
    maps = [str(scene.output) for scene in scenes if scene not in failed]
    return Result(
        summary, {"maps": maps, "table": str(folder / table.name), "failed": len(failed)}, complete=not failed
    )


def _survey(scene: Scene, job: BatchClassify, model: Model, pixels: int, progress: Progress) -> str:
    """Look at an image. The key that is returned is the same for images that can share an adapted model."""
    with Cube(scene.path, job.wavelengths, job.area, progress) as cube:
        whole = cube.sample()
        scene.sample, scene.files = whole.take(np.arange(min(pixels, len(whole)))), cube.files
        unit = unit_of(model, profile_of(cube), job.force)
    options = (map_options(job).settings(), job.adapt, job.force, version_of(job.area), version_of(job.wavelengths))
    content = hashlib.sha256(whole.values.tobytes()).hexdigest()
    scene.run_id = digest(model.id, options, [version_of(file) for file in cube.files], cube.grid.digest(), content)
    bands = whole.bands
    return digest(model.id, unit, bands.names if bands.wavelengths is None else bands.wavelengths.round(3).tolist())


def _shared_model(
    job: BatchClassify, model: Model, group: list[Scene], saved: Path, progress: Progress
) -> Model | None:
    """The one model for a group: that of its finished maps, so that new tiles match them, or else a new adaptation."""
    origins = [(scene, finished_map(scene.output)) for scene in group]
    used = {origin.model_id for scene, origin in origins if origin and origin.run_id == scene.run_id}
    if model.id in used:
        return model
    with suppress(OrfError):  # the file may be gone
        if used and (earlier := load_model(saved)).id in used:
            return earlier
    samples = [scene.sample for scene in group if scene.sample is not None]
    name = source_name(group[0].path) + (f" (with {len(group) - 1} like it)" if len(group) > 1 else "")
    profile = profile_of(replace(samples[0], values=np.vstack([own.values for own in samples]), numbers=None), name)
    with group[0].attempt(progress):
        adapted = adapt(model, profile, refit=job.adapt, force=job.force, threads=job.threads, progress=progress)
        if adapted.id == model.id:
            return model
        with Outputs(job) as outputs:
            save_model(adapted, outputs.stage(saved))
        return adapted
    for scene in group[1:]:
        scene.status, scene.problem = group[0].status, group[0].problem
    return None


def _map_all(
    job: BatchClassify,
    model: Model,
    group: list[Scene],
    inputs: list[str],
    engine: Engine,
    at_once: int,
    progress: Progress,
) -> None:
    options = map_options(job)

    def map_one(number: int) -> None:
        scene, part = group[number], progress.part(number / len(group), (number + 1) / len(group))
        origin = finished_map(scene.output)
        if origin and (origin.run_id, origin.model_id) == (scene.run_id, model.id):
            scene.status = "kept"
            return
        with scene.attempt(progress), Outputs(job) as outputs, Cube(scene.path, job.wavelengths, job.area) as cube:
            outputs.protect(inputs)
            paths = {"map": outputs.stage(scene.output)}
            own = allow_for_faintness(model, profile_of(cube, progress=part), progress)
            mapped = make_map(
                cube, own, options, paths, engine, part if at_once == 1 else part.part(0, 0), scene.run_id
            )
            progress.info(f"{cube.name}: {unlike_sentence(mapped, options)}")
            scene.status = "mapped"

    for _ in thread_map(map_one, range(len(group)), at_once, progress):
        pass


def _rows(scene: Scene, progress: Progress) -> list[tuple[object, ...]]:
    """A row for each class of a map, or one that says why there is no map."""
    image = source_name(scene.path)
    if scene.status == "failed":
        return [(image, "", scene.status, "", "", "", "", scene.problem)]
    with ClassRaster(scene.output) as raster:
        census, classes, hectares = raster.census(progress), raster.classes, area_unit(raster.grid) == "ha"
    return [
        (image, scene.output.name, scene.status, name, code, pixels, f"{area:.10g}" if hectares else "", "")
        for name, code, pixels, area in zip(classes.names, classes.codes, census.pixels, census.areas, strict=True)
    ]
