"""Monitoring without labels: propose the shore and dated labels, and train on them as the user has left them."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ..errors import OrfError
from ..files.destinations import file_and_layer, full_path
from ..files.outputs import Outputs
from ..geo.features import Features
from ..geo.grid import Grid
from ..geo.overlay import crs_text
from ..infestation.zones import outline_rings, read_zones
from ..jobs.monitor import Monitor
from ..mapping.batch import digest
from ..options.fields import Options, VectorSource, source_name
from ..raster.formats.dataset import small_cache
from ..raster.maps.class_raster import area_unit, pixel_areas
from ..raster.pixels.cube import Cube
from ..report.styles import patch_style, proposed_labels_style
from ..runtime.progress import Progress
from ..runtime.wording import area, counted
from ..season.layout import LABELS, SHORE
from ..season.proposal.layers import ProposalRecord, ProposedLayer
from ..season.proposal.plots import CLASS_FIELD, COLOURS, DATE_FIELD, choose_plots, scarce_classes, simulated_spectra
from ..season.proposal.shore import find_shore, outline_of, within_shore
from ..season.proposal.survey import Survey, covered_by
from ..season.proposal.weed_classes import weed_classes
from ..spectra.renaming import renamed_labels


@dataclass(frozen=True)
class Proposal:
    """A job that has been given labels, and what goes with them."""

    job: Monitor
    training: Mapping[str, Any] = field(default_factory=dict)  # options for Train, besides the job's own
    caveats: tuple[str, ...] = ()  # for the report's first page
    layers: tuple[str, ...] = ()  # for QGIS to show


def needs_proposal(job: Monitor) -> bool:
    """Whether the job has neither model nor labels, or names as its labels the layer that an earlier run proposed."""
    if job.labels is None:
        return job.model is None
    return job.zones is not None and _is_file(job.labels, Path(job.output, LABELS))


def _is_file(layer: VectorSource, path: Path) -> bool:
    named = layer.path if isinstance(layer, Features) else os.fspath(layer)
    return bool(named) and full_path(file_and_layer(named)[0]) == full_path(path)


def with_proposal(
    job: Monitor, images: Mapping[str, str | None], lacks_images: bool, outputs: Outputs, progress: Progress
) -> Proposal:
    """Give a job the folder's labels, and cut its zones to the folder's shore. Both are proposed first if need be.

    `images` has the date of each image. With `lacks_images`, others stayed on another computer, so a proposal stands.
    """
    zones, _ = read_zones(job.zones, job.zone_field)
    if zones is None:
        raise OrfError("Without a model or labels, give the lake's outline as the zones.")
    labels = ProposedLayer(Path(job.output, LABELS), outputs.layer_writer)
    shore = ProposedLayer(Path(job.output, SHORE), outputs.layer_writer, _is_file(zones, Path(job.output, SHORE)))
    record = ProposalRecord.read(Path(job.output)) if lacks_images and labels.exists and shore.exists else None
    if not record and not images:
        raise OrfError("There are no images. Name some, or a folder that holds them.")
    grid = (record or _bring_up_to_date(job, images, zones, labels, shore, progress)).grid
    plots = job.labels if isinstance(job.labels, Features) else labels.read()
    lake = within_shore(zones, shore.read(), grid)
    if not any(lake.geometries):
        raise OrfError(f"Nothing of {zones.name} lies within {shore.path}. Mend that layer, or delete it.")
    scarce = scarce_classes(plots)
    names = [
        name
        for name in dict.fromkeys(renamed_labels([*plots.column(CLASS_FIELD), *scarce], job.rename_classes))
        if name
    ]
    infested = job.infested or tuple(
        weed_classes(names, [*job.healthy, *job.water, *job.other, *job.unseen, *job.levels])
    )
    caveats = [_labels_caveat(labels.is_mended, scarce), _shore_caveat(zones, lake, grid, shore.is_mended)]
    return Proposal(
        replace(
            job,
            labels=plots,
            labelled_image=None,
            label_field=CLASS_FIELD,
            zones=lake,
            infested=infested,
        ),
        # Plain plots are easy, so an accuracy on them would say nothing of the map.
        {"spectra_layer": simulated_spectra(scarce), "folds": 0},
        tuple(filter(None, caveats)),
        (str(shore.path), str(labels.path)),
    )


def _bring_up_to_date(
    job: Monitor,
    images: Mapping[str, str | None],
    zones: Features,
    labels: ProposedLayer,
    shore: ProposedLayer,
    progress: Progress,
) -> ProposalRecord:
    """Propose both layers, unless the last proposal stands. A new one has every date mapped again, so that is rare."""
    folder = Path(job.output)
    dates = Counter(date or "" for date in images.values())
    outline = digest([ring.round(6).tolist() for ring in outline_rings(zones)], job.cover)
    record = ProposalRecord.read(folder)
    if record and record.outline == outline and labels.exists and shore.exists:
        plots = labels.read()
        has_images = labels.is_mended or set(plots.column(DATE_FIELD)) <= set(dates)
        if has_images and len(dates) < 2 * len(record.dates):
            lacking = [] if labels.is_mended else scarce_classes(plots)
            new = {path: date for path, date in images.items() if dates[date or ""] > record.dates.get(date or "", 0)}
            if not (lacking and new and _shows(lacking, job, new, shore.read(), record.grid, progress.part(0, 0.2))):
                return record
    survey = _survey(job, images, zones, None, progress)
    lake = covered_by(shore.read(), survey.grid) & survey.inside if shore.is_mended else find_shore(survey)
    plots = choose_plots(survey, lake, closed_mats=job.cover)
    if not len(plots) and not labels.is_mended:
        raise OrfError(
            f"No dated image shows open water or floating plants three pixels wide within {zones.name}. Check the "
            "outline and that the images have dates, or give labels or a model."
        )
    outline_layer = Features([outline_of(lake, survey.grid)], {"name": ["Shore"]}, crs_text(survey.grid))
    record = ProposalRecord.of(outline, dates, survey.grid)
    with Outputs(Options(), progress, labels.vectors) as outputs:  # They stay to be mended, even if the run fails.
        labels.offer(replace(plots, style=proposed_labels_style(CLASS_FIELD, COLOURS)), outputs)
        shore.offer(replace(outline_layer, geometry_type="MultiPolygon", style=patch_style()), outputs)
        record.write(folder, outputs)
    progress.info(f"Looked at {counted(len(images), 'image')} for the shore, and for plain water and plants.")
    return record


def _survey(
    job: Monitor, images: Mapping[str, str | None], outline: Features, grid: Grid | None, progress: Progress
) -> Survey:
    """Survey the images that can be, on this grid or else on that of the first. Raises OrfError if none can."""
    survey = None
    problems = []
    for path, part in progress.steps(list(images)):
        try:
            with small_cache(), Cube(path, job, None, part.part(0, 0).quiet()) as cube:
                taken = survey or Survey.around(outline, grid or cube.grid)
                taken.add(cube, images[path])
                survey = taken
        except OrfError as error:
            problems.append(f"{source_name(path)}: {error}")
    if survey is None:
        raise OrfError(f"Water and plants cannot be found without labels. {problems[0]} Give labels or a model.")
    return survey


def _shows(
    classes: list[str], job: Monitor, images: Mapping[str, str | None], shore: Features, grid: Grid, progress: Progress
) -> bool:
    """Whether these images have enough plots of one of the classes."""
    try:
        survey = _survey(job, images, shore, grid, progress)
    except OrfError:  # such as when the only new image is overcast
        return False
    return not set(classes) <= set(scarce_classes(choose_plots(survey, survey.inside)))


def _labels_caveat(is_mended: bool, scarce: list[str]) -> str:
    origin = "began as automatic ones, and have been edited" if is_mended else "are automatic"
    caveat = f"The labels {origin} ({LABELS}). Algal scum and rooted plants may count as weed."
    for name in scarce:
        caveat += f" The lake has too few plain plots of {name.lower()}, so simulated spectra stand in for it."
    return caveat


def _shore_caveat(zones: Features, lake: Features, grid: Grid, is_mended: bool) -> str:
    if lake is zones:
        return ""
    cut = covered_by(zones, grid) & ~covered_by(lake, grid)
    size = float(pixel_areas(grid, grid.whole)[cut].sum())
    whose = "edited" if is_mended else "proposed"
    return f"{area(size, area_unit(grid))} of the outline lie beyond the {whose} shore ({SHORE}), and are not counted."
