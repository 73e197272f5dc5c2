"""`orf:monitor` with a model of an amount: map what is new, and report each zone's mean through time."""

from __future__ import annotations

import filecmp
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from ..errors import OrfError
from ..files.layer_files import write_features
from ..files.outputs import Outputs, write_rows
from ..infestation.dates import dates_where_known
from ..infestation.zone_means import SITE, zone_means
from ..infestation.zones import read_zones
from ..jobs.batchclassify import BatchClassify, Images
from ..jobs.job import Result
from ..jobs.monitor import Monitor
from ..model.model import Model
from ..options.amount import OF_CLASS_MAPS, refuse_class_options
from ..options.inputs import ImageOptions, Threaded
from ..options.mapping import AdaptOptions
from ..raster.maps.amount_raster import AmountRaster
from ..report.amount_season import season_report, table_rows, zone_layer
from ..runtime.dates import as_day
from ..runtime.progress import Progress
from ..season.folder import keep_copy
from ..season.layout import AMOUNTS, MAPS
from ..season.records import RECORDS
from ..season.scene import Scene
from .batchclassify import class_maps, map_images

_OF_CLASSES = (
    *OF_CLASS_MAPS,
    *("cover", "infested", "healthy", "levels", "water", "unseen", "other", "absent_is_zero", "minimum_patch"),
    *("treatments", "treatment_field", "treatment_date_field", "reference", "label_fields", "corrections"),
    *("action_threshold", "threshold_field"),
)


def refuse_other_kind(job: Monitor, is_amount: bool) -> None:
    """Raise OrfError if the folder of results or the options are for classes, and the model is not; or the reverse."""
    if is_amount:
        refuse_class_options(job, _OF_CLASSES)
    elif job.within:
        raise OrfError("'Limit to classes of these maps' applies only to an amount, and this model gives classes.")
    folder, held = (MAPS, "classes") if is_amount else (AMOUNTS, "an amount")
    if Path(job.output, folder, RECORDS).is_dir():
        raise OrfError(f"{Path(job.output).name} holds a season of {held}. Give this model a folder of its own.")


def follow_amount(job: Monitor, model: Model, outputs: Outputs, progress: Progress) -> tuple[Result, list[Scene]]:
    """Each raster is kept as soon as it is made, as a class map is."""
    zones, zone_names = read_zones(job.zones, job.zone_field)
    batch = BatchClassify(
        model=job.model or "",
        mask=job.limited(zones if job.area is None else job.area),
        unknown=job.unknown,
        output=Path(job.output, AMOUNTS),
        **job.values_of(Images, AdaptOptions, ImageOptions, Threaded),
    )
    scenes = map_images(batch, progress.part(0, 0.85))
    outputs.protect(scene.path for scene in scenes)
    left_out = [f"{scene.name} is left out. {scene.problem}" for scene in scenes if not scene.map]
    with ExitStack() as stack:
        rasters: list[AmountRaster] = []
        for path in class_maps(scenes):
            rasters.append(AmountRaster(path, outputs))
            stack.push(rasters[-1])
            rasters[-1].close()  # They are read a date at a time, and may be more than can be open.
        tiles, undated = _by_date(rasters, job.dates)
        for text in undated:
            progress.warn(text)
        left_out += undated
        limits = model.learnt_amount.intervals.limits
        means = zone_means(tiles, zones, zone_names, job.minimum_seen / 100, limits, progress.part(0.85, 0.95))
        if zones is not None and not means.seen.any():
            raise OrfError(f"No zone of {zones.name} lies on the maps. Check its coordinate system.")
        last = len(tiles) - 1 - np.isfinite(means.mean[::-1, SITE]).argmax()
        notes = list(dict.fromkeys([*left_out, *(note for scene in scenes for note in scene.notes)]))
        report = season_report(means, model, tiles[means.dates[last]][0], job.site, notes)
    rows = table_rows(means)
    table = Path(job.table or "")
    write_rows(outputs.stage(table), rows)
    if table.is_file() and not filecmp.cmp(table, outputs.stage(table), shallow=False):
        for earlier in filter(Path.is_file, (table, Path(job.report))):
            keep_copy(earlier, outputs)
    report.write(job.report, job, outputs)
    if zones is not None and job.output_zones:
        write_features(zone_layer(means, zones, model), job.output_zones, outputs)
    values = {"mean_amount": rows[last]["mean"], "left_out": len(left_out)}
    return Result(report.summary[0], values), scenes


def _by_date(rasters: Sequence[AmountRaster], given: Sequence[str]) -> tuple[dict[str, list[AmountRaster]], list[str]]:
    """The tiles of each date from the earliest on, and a sentence on each raster that has no date."""
    dates, undated = dates_where_known(rasters, given, {})
    if not dates:
        raise OrfError(
            "The images have no dates. Give 'Dates of undated images' (--dates), as in ortho.tif=2024-03-18."
        )
    tiles = defaultdict(list)
    for raster in sorted(dates, key=lambda raster: (as_day(dates[raster]), raster.name)):
        tiles[dates[raster]].append(raster)
    return tiles, undated
