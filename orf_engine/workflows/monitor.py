"""`orf:monitor`: fetch new images if asked to, and follow the season unless nothing has changed since the last run.

The libraries take longer to load than that answer takes to find, so they are imported only when there is work.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..files.outputs import Outputs
from ..jobs.job import Result
from ..jobs.monitor import Monitor
from ..runtime.progress import Progress
from ..season.last_options import stage_options
from ..season.last_run import LastRun


def run(job: Monitor, outputs: Outputs, progress: Progress) -> Result:
    """Bring a folder of results up to date."""
    if not job.start:
        return _follow_if_changed(job, outputs, progress)
    from .fetch import fetch_first

    job, fetched = fetch_first(job, progress.part(0, 0.5))
    result = _follow_if_changed(job, outputs, progress.part(0.5, 1))
    return replace(result, summary=f"{result.summary} {fetched.summary}", complete=result.complete and fetched.complete)


def _follow_if_changed(job: Monitor, outputs: Outputs, progress: Progress) -> Result:
    last_run = LastRun(job, job.output)
    if answer := last_run.answer():
        return _repeated(answer, progress)
    from .follow import follow, with_maps

    warnings = []

    def warn(text: str) -> None:
        warnings.append(text)
        progress.warn(text)

    noting = replace(progress, warn=warn)
    with Outputs(job, noting, outputs.layer_writer) as own:  # They must have their names before they are recorded.
        reported, scenes = follow(job, own, noting)
        stage_options(job, Path(job.output), own)
        progress.update(1)
    result = replace(with_maps(reported, scenes), written=job.written_by(own.wrote))
    if not any(scene.may_yet_map for scene in scenes):
        kept = [replace(scene, was_mapped=False) for scene in scenes]  # as the next run would find them
        answer = {**vars(result), "summary": with_maps(reported, kept).summary, "written": sorted(result.written)}
        last_run.save({**answer, "warnings": warnings}, [file for scene in scenes for file in scene.image_files])
    return result


def _repeated(answer: Mapping[str, Any], progress: Progress) -> Result:
    """The last run's result and warnings, which all still hold."""
    progress.info("Nothing has changed since the last run, so its results stand.")
    for text in answer["warnings"]:
        progress.warn(text)
    layers = tuple(answer["layers"])
    return Result(answer["summary"], answer["values"], layers, answer["complete"], frozenset(answer["written"]))
