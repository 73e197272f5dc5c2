"""Options of `orf:demo`."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from ..options.fields import REQUIRED, Group, Kind, PathLike, option
from .job import Job

#: The simulated site. Its README.txt describes the files.
SAMPLE_DATA = Path(__file__).resolve().parents[1] / "sample_data"


@dataclass(frozen=True, kw_only=True)
class Demo(Job):
    """Runs the whole job on a small simulated water-hyacinth site, and loads the result.

    It trains a model on a field library, maps three dates, checks the last map against reference points, and reports
    the infestation by zone. The inputs are copied to the folder too, so that you can repeat each step yourself.

    The data are simulated: they show how the tools work, not how accurate they will be on your site.
    """

    id = "demo"
    command = "demo"
    title = "Run the demo"
    group = Group.EXAMPLES
    tags = ("sample", "example", "tutorial", "water hyacinth")
    returns: ClassVar = {
        "report": (Kind.REPORT, "Infestation report"),
        "accuracy_report": (Kind.REPORT, "Accuracy report"),
    }

    folder: PathLike = option(
        Kind.NEW_FOLDER,
        "Folder for the demo",
        "If it already holds files, the demo makes a new folder inside it.",
        REQUIRED,
        positional=True,
        key="OUTPUT",
    )
