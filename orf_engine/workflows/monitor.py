"""`orf:monitor`: train if need be, map what is new, and report the season."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

from ..files.outputs import Outputs
from ..infestation.roles import Legend
from ..infestation.zones import read_zones
from ..jobs.batchclassify import BatchClassify, Images
from ..jobs.job import Result
from ..jobs.monitor import Monitor
from ..jobs.train import Train
from ..model.storage import load_model
from ..options.fields import Options, PathLike, source_name
from ..options.inputs import ImageOptions, Threaded
from ..options.mapping import AdaptOptions, MapOptions
from ..raster.dataset import is_raster
from ..runtime.progress import Progress
from .batchclassify import layers_to_load, map_images, mapping_summary
from .infestation import class_roles, read_treatments, report_maps


def run(job: Monitor, outputs: Outputs, progress: Progress) -> Result:
    """The model and each map are kept as soon as they are made, so a run that is stopped loses no work."""
    start = 0.0 if job.model else 0.1
    model = job.model or _train(job, progress.part(0, start))
    # A mistake in the classes, zones or treatments is refused before the long work.
    class_roles(job, [Legend(source_name(model), load_model(model).classes)])
    zones, zone_names = read_zones(job.zones, job.zone_field)
    read_treatments(job, zones, zone_names)
    options = _options(job, Images, AdaptOptions, MapOptions, ImageOptions, Threaded)
    if job.area is None:
        options["mask"] = zones  # As features, so that a change to their fields leaves the maps up to date.
    batch = BatchClassify(model=model, cover=job.cover, output=Path(job.output, "maps"), **options)
    scenes = map_images(batch, progress.part(start, 0.85))
    maps = [scene.map for scene in scenes if scene.map]
    left_out = [(source_name(scene.path), scene.problem) for scene in scenes if not scene.map]
    outputs.protect(scene.path for scene in scenes)
    counted = [scene.cover for scene in scenes if scene.cover] or maps
    result = report_maps(job, counted, left_out, outputs, progress.part(0.85, 1), job.dates)
    summary = f"{result.summary} {mapping_summary(scenes)}"
    for name, reason in left_out[len(scenes) - len(maps) :]:
        progress.warn(f"{name} is left out of the series. {reason}")
        summary += f" Left out: {name}."
    return replace(
        result,
        summary=summary,
        values={**result.values, "maps": [*map(str, maps)], "left_out": len(left_out)},
        layers=layers_to_load(scenes),
    )


def _train(job: Monitor, progress: Progress) -> PathLike:
    """The same labels give the same model, so the maps of an earlier run stay up to date."""
    path = Path(job.output, "season_model.orf")
    kind = "label_raster" if isinstance(job.labels, str) and is_raster(job.labels) else "labels"
    labels: dict[str, Any] = {"raster": job.labelled_image, kind: job.labels, "label_field": job.label_field}
    progress.info(Train(model=path, **labels, **_options(job, ImageOptions, Threaded)).run(progress).summary)
    return path


def _options(job: Monitor, *blocks: type[Options]) -> dict[str, Any]:
    return {spec.name: getattr(job, spec.name) for block in blocks for spec in block.options()}
