"""Report the infested area by zone and by date."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ..assessment.field_points import read_reference
from ..errors import OrfError
from ..files.outputs import Outputs, write_csv
from ..geo.overlay import crs_text
from ..geo.vectors import write_features
from ..infestation.checks import label_fields_by_date, reference_checks
from ..infestation.loading import MapFiles
from ..infestation.maps import common_grid
from ..infestation.patches import find_patches
from ..infestation.regions import Regions
from ..infestation.roles import Roles
from ..infestation.series import Series, find_series
from ..infestation.tables import table_header, table_rows, zone_layer
from ..infestation.zones import read_zones
from ..jobs.infestation import Infestation, InfestationOptions
from ..jobs.job import Result
from ..options.fields import PathLike
from ..options.layer import Features
from ..raster.dataset import small_cache
from ..report.infestation import infestation_report
from ..report.infestation.summary import cautions
from ..report.infestation.words import noun
from ..report.styles import patch_style, zone_style
from ..runtime.progress import Progress
from ..runtime.wording import area, counted

MAX_ROWS = 2_000_000


def run(job: Infestation, outputs: Outputs, progress: Progress) -> Result:
    """Write the report and whichever layers are asked for."""
    return report_maps(job, job.maps, None, outputs, progress, job.dates)


def report_maps(
    job: InfestationOptions,
    maps: Sequence[PathLike],
    left_out: Sequence[tuple[str, str]] | None,
    outputs: Outputs,
    progress: Progress,
    dates: Sequence[str] = (),
) -> Result:
    """Write the job's outputs for these maps.

    `left_out` has the name of each image that gave no map, with the reason, for the report. Unless it is None, a map
    that is damaged, undated or lacks a class joins them, and the rest go on.
    """
    zones, zone_names = read_zones(job.zones, job.zone_field)
    unused = None if left_out is None else list(left_out)
    with small_cache(), MapFiles(unused) as files:
        files.open(maps, outputs, progress.part(0, 0.2))
        series = _series(job, files, dates, zones, zone_names, outputs, progress.part(0.2, 0.8))
        limits = cautions(series) + _write_patches(job, series, outputs, progress.part(0.8, 0.9))
        report = infestation_report(series, job.site, limits, unused or ())
        for text in filter(None, [report.alert, *limits]):
            progress.warn(text)
        report.write(job.report, job, outputs)
        progress.update(0.95)
        if job.output_zones:
            style = zone_style("infest_pct", "infest_ha" if series.unit == "ha" else "infest_px", noun(series))
            write_features(replace(zone_layer(series), style=style), job.output_zones, outputs)
        if job.table:
            write_csv(outputs.stage(job.table), table_header(series), table_rows(series))
    latest = series.mapped(series.last, series.site).value if series.unit == "ha" else math.nan
    values = {"infested_ha": latest, "percent_infested": 100 * series.shares[series.last, series.site]}
    return Result(
        " ".join(filter(None, [report.alert, *report.summary])),
        {name: None if math.isnan(value) else round(float(value), 8) for name, value in values.items()},
        complete=not unused,
    )


def _series(
    job: InfestationOptions,
    files: MapFiles,
    dates: Sequence[str],
    zones: Features | None,
    zone_names: list[str],
    outputs: Outputs,
    progress: Progress,
) -> Series:
    given = dict(enumerate((job.infested, job.healthy, job.water, job.other, job.unseen)))
    maps, dated, roles = files.series(dates, partial(Roles, given=given, absent_is_zero=job.absent_is_zero))
    if len(maps) * len(zone_names) > MAX_ROWS:
        raise OrfError(
            f"{len(zone_names):,} zones on {len(maps)} dates make more than {MAX_ROWS:,} rows. Use fewer of either."
        )
    if job.label_fields and job.reference is None:
        raise OrfError("Class fields are given, but no reference points.")
    points = None if job.reference is None else read_reference(job.reference, maps[-1].tiles[0].raster.classes)
    fields = label_fields_by_date(job.label_fields, files.rasters, maps)
    regions = Regions.of(common_grid(maps), zones, zone_names)
    if zones is not None and not len(regions.site_runs.start):
        raise OrfError(f"No zone of {zones.name} lies on the maps. Check its coordinate system.")
    change = partial(outputs.stage, job.change) if job.change else None
    series = find_series(maps, dated, roles, regions, job.minimum_seen / 100, change, progress.part(0, 0.8))
    if not series.has_change:
        progress.info("Fewer than two dates have a figure, so there is no trend and no change map.")
    if points is None:
        return series
    return replace(series, checks=series.checks | reference_checks(series, points, fields, job, progress.part(0.8, 1)))


def _write_patches(job: InfestationOptions, series: Series, outputs: Outputs, progress: Progress) -> list[str]:
    """Write the patches of the last date if they are asked for, and return a caution if some did not fit."""
    if not job.patches:
        return []
    last, grid = series.maps[series.last], series.regions.grid
    patches = find_patches(last, grid, job.minimum_patch, progress)
    size = "area_ha" if series.unit == "ha" else "area_px"
    count = len(patches.areas)
    fields = {"patch": list(range(1, count + 1)), "date": [last.date] * count, size: patches.areas.round(8).tolist()}
    layer = Features(patches.outlines, fields, crs_text(grid), "Infested patches", style=patch_style())
    write_features(
        replace(layer, geometry_type="Polygon", field_types={"patch": int, size: float}), job.patches, outputs
    )
    if not patches.omitted:
        return []
    return [
        f"The map is too speckled to outline every patch: {counted(patches.omitted, 'patch', 'patches')}, "
        f"{area(patches.omitted_area, series.unit)} in all, got no polygon. Every area still counts them. "
        "Classify with smoothing for cleaner patches."
    ]
