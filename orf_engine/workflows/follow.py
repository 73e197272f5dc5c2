"""Following a season: find or train the model, map what is new, apply the corrections, and report."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from ..errors import OrfError
from ..files.outputs import Outputs
from ..infestation.loading import check_count
from ..infestation.roles import Legend
from ..infestation.states import OTHER
from ..infestation.thresholds import read_thresholds
from ..infestation.zones import read_zones
from ..jobs.batchclassify import BatchClassify, Images
from ..jobs.job import Result
from ..jobs.monitor import Monitor
from ..model.storage import load_classifier, load_model
from ..options.fields import PathLike, source_name
from ..options.inputs import ImageOptions, Threaded
from ..options.mapping import AdaptOptions, MapOptions
from ..report.page import day_written, read_figures
from ..report.results import table_checksum
from ..runtime.progress import Progress
from ..season.corrections import Corrections
from ..season.history import Edition, figures_in, read_history
from ..season.layout import MAPS
from ..season.review import maps_without_image
from ..season.scene import Scene
from ..season.season import HISTORY, Season
from .batchclassify import batch_images, class_maps, layers_to_load, map_images, mapping_summary
from .corrections import apply_corrections
from .follow_amount import follow_amount, refuse_other_kind
from .image_dates import ImageDates, image_dates
from .infestation import class_roles, read_treatments, report_maps
from .season_model import season_model
from .unlabelled import Proposal, needs_proposal, with_proposal


def follow(job: Monitor, outputs: Outputs, progress: Progress) -> tuple[Result, list[Scene]]:
    """The model and each map are kept as soon as they are made, so a run that is stopped loses no work."""
    given = load_model(job.model) if job.model else None
    refuse_other_kind(job, is_amount=bool(given and given.amount))
    if given and given.amount:
        return follow_amount(job, given, outputs, progress)
    season = _open_season(job)
    images = batch_images(job, progress)
    left_behind = maps_without_image(season.folder, images)
    if images:
        check_count(len(images) + len(left_behind))
    needs_dates = job.model is None or job.corrections is not None
    dates = image_dates(images, job.dates, progress.part(0, 0)) if needs_dates else {}
    drawn = _read_corrections(job, dates, progress)

    start = 0.0 if job.model else 0.1
    proposal = Proposal(job)
    if needs_proposal(job):
        proposal = with_proposal(job, dates, bool(left_behind), outputs, progress.part(0, start / 2))
    job = proposal.job
    training = progress.part(start / 2, start)
    model = job.model or season_model(job, dates, drawn, proposal.training, bool(left_behind), training)

    corrections = drawn.renamed(job.rename_classes)
    batch = _checked_batch(job, model, corrections)
    drawn.keep_in(season.folder)
    area_key = "zones" if job.area is None else "mask"
    scenes = map_images(batch, progress.part(start, 0.8), area_key, images, may_map_none=bool(left_behind))
    scenes += season.scenes_elsewhere(left_behind, scenes, job.cover)
    outputs.protect(scene.path for scene in scenes)
    unused = apply_corrections(corrections, scenes, batch, job.dates, progress.part(0.8, 0.85))

    season = replace(season, caveats=[*proposal.caveats, *unused]).with_scenes(scenes)
    reported = _report(job, season, outputs, progress.part(0.85, 1))
    return replace(reported, layers=proposal.layers), scenes


def with_maps(reported: Result, scenes: list[Scene]) -> Result:
    """The report's result, with the maps and what became of each image."""
    return replace(
        reported,
        summary=f"{reported.summary}\n{mapping_summary(scenes)}",
        values={**reported.values, "maps": class_maps(scenes)},
        layers=layers_to_load(scenes) + reported.layers,
    )


def _read_corrections(job: Monitor, dates: ImageDates, progress: Progress) -> Corrections:
    if job.corrections is None:
        return Corrections.kept_in(Path(job.output), progress)
    return Corrections.read(job.corrections, job.label_field, set(filter(None, dates.values())))


def _checked_batch(job: Monitor, model: PathLike, corrections: Corrections) -> BatchClassify:
    """The job that maps the images. A mistake in the classes, zones or treatments is refused before that long work."""
    classes = load_classifier(model).classes
    roles = class_roles(job, [Legend(source_name(model), classes)])
    corrections.check_classes(classes)
    zones, zone_names = read_zones(job.zones, job.zone_field)
    if zones is None and job.area is None and not roles.names[OTHER]:
        raise OrfError(
            "The model has no class for land, so trees and fields on the banks would count as weed. Give the lake's "
            "outline as the zones, or train with a class for land."
        )
    read_treatments(job, zones, zone_names)
    read_thresholds(job.action_threshold, job.threshold_field, zones)
    options = job.values_of(Images, AdaptOptions, MapOptions, ImageOptions, Threaded)
    if job.area is None:
        options["mask"] = zones
    return BatchClassify(model=model, cover=job.cover, output=Path(job.output, MAPS), **options)


def _report(job: Monitor, season: Season, outputs: Outputs, progress: Progress) -> Result:
    if season.left_out and not season.counted:
        raise OrfError("Every date is left out, so there is nothing to report. Undo one of those decisions.")
    if not season.counted:
        raise OrfError(" ".join(["No date has a map.", *(f"{name}: {why}" for name, why in season.unmapped[:1])]))
    left_out = season.unmapped + season.left_out
    result = report_maps(job, season.counted, left_out, outputs, progress, job.dates, season)
    summary = result.summary
    for name, reason in left_out[len(season.unmapped) :]:
        progress.warn(f"{name} is left out of the series. {reason}")
        summary += f" Left out: {name}."
    return replace(result, summary=summary, values={**result.values, "left_out": len(left_out)})


def _open_season(job: Monitor) -> Season:
    """The season in the job's folder, as yet without scenes. Without a history, it starts from the report there."""
    folder = Path(job.output)
    page = Path(job.report)
    table = Path(job.table or "")
    data = read_figures(page.with_suffix(".json"))
    files = [page, page.with_suffix(".json"), table] if data else [page, table]
    if (folder / HISTORY).exists():
        return Season(folder, files, read_history(folder / HISTORY))
    present = [file for file in files if file.is_file()]
    if not present:
        return Season(folder, files)
    edition = Edition(day_written(present[0]))
    if data:
        edition = replace(
            edition,
            release=data["versions"]["Oblique Forest"],
            unit=data.get("area_unit", ""),
            figures=figures_in(data, maps={}),
            checksums={table.name: table_checksum(data["zones"])} if data.get("zones") else {},
        )
    return Season(folder, files, [edition])
