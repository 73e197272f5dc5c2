"""`orf:cover`: adapt a model to an image, and estimate the cover fractions of each pixel."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from ..files.outputs import Outputs
from ..infestation.roles import infested_by_name
from ..jobs.batchclassify import BatchClassify
from ..jobs.cover import Cover
from ..jobs.job import Result
from ..mapping.make_cover import Covered, make_cover, unmixer_for
from ..mapping.make_map import origin_of
from ..model.model import Model
from ..model.storage import load_model
from ..raster.cube import Cube
from ..runtime.progress import Progress
from ..runtime.wording import percent
from .classify import NOTABLE_SHARE, adapt_to_image, area_by_class, not_seen_sentence


def run(job: Cover, outputs: Outputs, progress: Progress) -> Result:
    """Write the fractions of one image."""
    model = load_model(job.model)
    with Cube(job.raster, job, job.area, progress) as cube:
        outputs.protect(cube.files)
        path = outputs.stage(job.output)
        adapted = adapt_to_image(job, model, cube, progress.part(0, 0.1)).model
        covered, hidden = cover_image(job, model, adapted, cube, path, progress.part(0.1, 1))
        not_seen = not_seen_sentence(hidden, cube)
    share = covered.novel / max(covered.pixels, 1)
    if covered.novel:
        fate = "are left empty" if job.unknown and not job.force else "have fractions all the same"
        say = progress.warn if share > NOTABLE_SHARE else progress.info
        say(f"{percent(share)} of the pixels ({covered.novel:,}) are unlike the training data, and {fate}.")
    areas = area_by_class(model.classes.names, covered.areas, cube)
    return Result(f"Estimated the cover of {areas}.{not_seen}", {"unknown_share": share})


def cover_image(
    job: Cover | BatchClassify,
    trained: Model,
    adapted: Model,
    cube: Cube,
    path: Path,
    progress: Progress,
    run_id: str = "",
) -> tuple[Covered, float]:
    """Write the fractions of an image to which the `trained` model has been `adapted`.

    Also returns the area under cloud masks.
    """
    unmixer = unmixer_for(cube, trained, adapted, progress.part(0, 0.3))
    # The classifier's error matrix says nothing of the fractions.
    origin = replace(origin_of(cube, adapted, run_id, with_matrix=False), not_seen=cube.clouded_area(progress))
    covered = make_cover(
        cube,
        adapted,
        unmixer,
        path,
        origin.tags(cube.grid),
        shown=int(infested_by_name(adapted.classes.names).argmax()),
        hide_novel=job.unknown and not job.force,
        threads=job.threads,
        progress=progress.part(0.3, 1),
    )
    return covered, origin.not_seen
