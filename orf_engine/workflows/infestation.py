"""Report the infested area by zone and by date."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from ..assessment.field_points import for_format, read_reference
from ..errors import OrfError
from ..files import geopackage
from ..files.destinations import file_and_layer, is_as_written, is_removable
from ..files.layer_files import write_features
from ..files.outputs import Outputs, write_csv
from ..geo.features import Features
from ..geo.overlay import crs_text
from ..infestation.checks import label_fields_by_date, reference_checks
from ..infestation.levels import level_maps
from ..infestation.loading import MapFiles
from ..infestation.maps import common_grid
from ..infestation.new_patches import NewPatches, find_new_patches
from ..infestation.patches import find_patches
from ..infestation.regions import Regions
from ..infestation.roles import Legend, Roles
from ..infestation.series import Series, find_series
from ..infestation.states import HEALTHY, INFESTED, OTHER, UNSEEN, WATER, change_classes
from ..infestation.thresholds import read_thresholds
from ..infestation.treatments import Treatment, from_fields, from_table, treatment_fields
from ..infestation.zones import outline_rings, read_zones
from ..jobs.infestation import Infestation, InfestationOptions
from ..jobs.job import Result
from ..mapping.batch import digest
from ..options.fields import PathLike, source_name
from ..raster.formats.dataset import is_raster, open_raster, small_cache
from ..raster.maps.legend import read_legend
from ..report.infestation import infestation_report
from ..report.infestation.audit import add_audit
from ..report.infestation.data import report_data
from ..report.infestation.summary import cautions
from ..report.infestation.tables import table_header, table_rows, zone_layer
from ..report.page import plain
from ..report.styles import new_patch_style, patch_style
from ..runtime.progress import Progress
from ..runtime.wording import area, counted
from ..season.quicklooks import with_images_and_doubts
from ..season.scene import recorded_scenes
from ..season.season import Season

MAX_ROWS = 2_000_000


def run(job: Infestation, outputs: Outputs, progress: Progress) -> Result:
    """Write the report and whichever layers are asked for."""
    return report_maps(job, job.maps, None, outputs, progress, job.dates)


def report_maps(
    job: InfestationOptions,
    maps: Sequence[PathLike],
    left_out: list[tuple[str, str]] | None,
    outputs: Outputs,
    progress: Progress,
    dates: Sequence[str] = (),
    season: Season | None = None,
) -> Result:
    """Write the job's outputs for these maps.

    `left_out` has the name of each image that gave no map, with the reason, for the report. Unless it is None, a map
    that is damaged, undated or lacks a class joins them, and the rest go on. A `season` records the report.
    """
    zones, zone_names = read_zones(job.zones, job.zone_field)
    treatments, limits = read_treatments(job, zones, zone_names)
    thresholds = read_thresholds(job.action_threshold, job.threshold_field, zones)
    with small_cache(), MapFiles(left_out) as files:
        files.open(maps, outputs, progress.part(0, 0.2))
        recorded = season.days if season else {}
        series, on_points = _series(job, files, dates, recorded, zones, zone_names, outputs, progress.part(0.2, 0.8))
        limits += on_points
        if treatments and not series.dated:
            limits.append("The treatments are left out, because the maps have no dates. Give 'Dates of the maps'.")
        series = replace(series, treatments=treatments if series.dated else [])
        series = series.with_thresholds(thresholds)
        scenes = season.by_date(series) if season else recorded_scenes(series)
        series = with_images_and_doubts(series, scenes)
        limits += cautions(series) + _write_patches(job, series, outputs, progress.part(0.8, 0.85))
        new = _new_patches(job, series, outputs, progress.part(0.85, 0.9))
        if not series.has_change:
            _withdraw_change_map(job, outputs, progress)
            _withdraw_new_patches(job, series, outputs, progress)
        if season:
            said = report_data(series, new) | {"cautions": limits, "left_out": left_out, "site": job.site}
            season = season.with_edition(series, plain(said), _basis(job, series, zones), outputs)
        editions = season.editions if season else ()
        report = infestation_report(series, new, job.site, limits, left_out or (), scenes, editions)
        add_audit(report, {**season.left_out_dates, **scenes} if season else scenes, series.unit)
        if season and season.caveats:
            report.summary.append(" ".join(season.caveats))
            report.data["caveats"] = season.caveats
        for text in filter(None, [report.alert, *limits]):
            progress.warn(text)
        written = report.write(job.report, job, outputs)
        progress.update(0.95)
        if job.output_zones:
            write_features(zone_layer(series), job.output_zones, outputs)
        if job.table:
            written.append(outputs.stage(job.table))
            write_csv(written[-1], table_header(series), table_rows(series))
        if season:
            season.save(written, outputs)
    latest = series.mapped(series.last, series.site).value if series.unit == "ha" else math.nan
    values = {"infested_ha": latest, "percent_infested": 100 * series.shares[series.last, series.site]}
    return Result(
        "\n".join(filter(None, [report.alert, *report.summary])),
        {name: None if math.isnan(value) else round(float(value), 8) for name, value in values.items()},
    )


def class_roles(job: InfestationOptions, legends: list[Legend]) -> Roles:
    """What the classes of these maps count as."""
    given = {INFESTED: job.infested, HEALTHY: job.healthy, WATER: job.water, OTHER: job.other, UNSEEN: job.unseen}
    return Roles(legends, given, job.absent_is_zero, job.levels)


def read_treatments(
    job: InfestationOptions, zones: Features | None, zone_names: list[str]
) -> tuple[list[Treatment], list[str]]:
    """The treatments; and a caution if the zones have a field of them, not asked for, that cannot be used."""
    field = job.treatment_field or job.treatment_date_field
    if field and (zones is None or job.treatments is not None):
        raise OrfError("A treatment field needs zones, and stands in place of a table of treatments. Give only one.")
    if job.treatments is not None:
        return from_table(job.treatments, zone_names), []
    if zones is None or not (name := job.treatment_field or next(iter(treatment_fields(zones)), field)):
        return [], []
    if not job.treatment_field and len(fitting := treatment_fields(zones)) > 1:
        problem = f"The treatments may be in any of the zones' fields {', '.join(fitting)}. Choose the treatment field."
        if field:
            raise OrfError(problem)
        return [], [f"{problem} They are left out."]
    try:
        return from_fields(zones, zone_names, name, job.treatment_date_field), []
    except OrfError as error:
        if field:
            raise
        return [], [f"The treatments in the zones' field '{name}' are left out. {error}"]


def _series(
    job: InfestationOptions,
    files: MapFiles,
    dates: Sequence[str],
    recorded_dates: Mapping[str, str],
    zones: Features | None,
    zone_names: list[str],
    outputs: Outputs,
    progress: Progress,
) -> tuple[Series, list[str]]:
    """The series, checked against any reference points; and cautions on those that fit no map."""
    maps, dated, roles = files.series(dates, recorded_dates, partial(class_roles, job))
    if len(maps) * len(zone_names) > MAX_ROWS:
        raise OrfError(
            f"{len(zone_names):,} zones on {len(maps)} dates make more than {MAX_ROWS:,} rows. Use fewer of either."
        )
    if job.label_fields and job.reference is None:
        raise OrfError("Class fields are given, but no reference points.")
    points = None if job.reference is None else read_reference(job.reference, maps[-1].rasters[0].classes)
    fields = label_fields_by_date(job.label_fields, files.rasters, maps)
    regions = Regions.of(common_grid(maps), zones, zone_names)
    if zones is not None and not len(regions.site_runs.start):
        raise OrfError(f"No zone of {zones.name} lies on the maps. Check its coordinate system.")
    change = partial(outputs.stage, job.change) if job.change else None
    series = find_series(maps, dated, roles, regions, job.minimum_seen / 100, change, progress.part(0, 0.8))
    if not series.has_change:
        progress.info("Fewer than two dates have a figure, so there is no trend, change map or new patches.")
    if points is None:
        return series, []
    checks, on_points = reference_checks(series, points, fields, job, progress.part(0.8, 1))
    return replace(series, checks=series.checks | checks), on_points


def _new_patches(job: InfestationOptions, series: Series, outputs: Outputs, progress: Progress) -> NewPatches | None:
    if not series.has_change:
        return None
    new = find_new_patches(series, job.minimum_patch, progress)
    if job.new_patches:
        points = for_format(replace(new.points, style=new_patch_style()), job.new_patches)
        write_features(points, job.new_patches, outputs)
    return new


def _basis(job: InfestationOptions, series: Series, zones: Features | None) -> dict[str, str]:
    """Digests of what the figures rest on besides the maps."""
    rings = outline_rings(zones) if zones else ()
    classes = (job.infested, job.healthy, job.water, job.other, job.unseen, *job.levels)
    return {
        "zones": digest([ring.round(6).tolist() for ring in rings]),
        "counting": digest(classes, job.absent_is_zero, job.minimum_seen, series.is_cover),
    }


def _withdraw_change_map(job: InfestationOptions, outputs: Outputs, progress: Progress) -> None:
    """Remove the change map of an earlier run, which would pass for this one's."""
    if not job.change or not is_raster(job.change):
        return
    with open_raster(job.change) as dataset:
        legend = read_legend(dataset)
    if legend and set(legend.names) in (set(change_classes(is_extent).names) for is_extent in (True, False)):
        outputs.withdraw(job.change)
        progress.info(f"{source_name(job.change)} is from an earlier run, and is removed.")


def _withdraw_new_patches(job: InfestationOptions, series: Series, outputs: Outputs, progress: Progress) -> None:
    """Remove the waypoints of an earlier run. In a GeoPackage that must stay, their layer is emptied."""
    if not job.new_patches or callable(job.new_patches):
        return
    path, layer = file_and_layer(job.new_patches)
    layer = layer or path.stem
    layers = geopackage.layers(path)
    if not path.is_file() or (layers and layer not in layers):
        return
    if not is_as_written(path, layer):
        progress.warn(f"{path.name} is out of date: this run has no new patches. It may hold your work, so it stays.")
        return
    if len(layers) > 1 or (layers and not is_removable(path)):
        no_points = Features([], {"waypoint": []}, crs_text(series.regions.grid), style=new_patch_style())
        write_features(no_points, job.new_patches, outputs)
    else:
        outputs.withdraw(path)
    progress.info(f"The new patches in {path.name} are from an earlier run, and are removed.")


def _write_patches(job: InfestationOptions, series: Series, outputs: Outputs, progress: Progress) -> list[str]:
    """Write the patches of the last date if they are asked for, and return a caution if some did not fit."""
    if not job.patches:
        return []
    last = series.maps[series.last]
    grid = series.regions.grid
    patches = find_patches(last, grid, job.minimum_patch, progress, level_maps(last, series.roles))
    size = f"area_{series.field_unit}"
    count = len(patches.areas)
    areas = {size: patches.areas}
    areas |= {f"level{number}_{series.field_unit}": each for number, each in enumerate(patches.level_areas, 1)}
    fields: dict[str, list] = {"patch": list(range(1, count + 1)), "date": [last.date] * count}
    fields |= {name: each.round(8).tolist() for name, each in areas.items()}
    layer = Features(patches.outlines, fields, crs_text(grid), "Infested patches", style=patch_style())
    types: dict[str, type] = {"patch": int, **dict.fromkeys(areas, float)}
    write_features(replace(layer, geometry_type="Polygon", field_types=types), job.patches, outputs)
    if not patches.omitted:
        return []
    return [
        f"The map is too speckled to outline every patch: {counted(patches.omitted, 'patch', 'patches')}, "
        f"{area(patches.omitted_area, series.unit)} in all, got no polygon. Every area still counts them. "
        "Classify with smoothing for cleaner patches."
    ]
