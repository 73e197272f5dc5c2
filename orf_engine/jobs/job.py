"""What every job has in common: how it is run, and what it hands back."""

from __future__ import annotations

import dataclasses
import importlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from ..geo.features import LayerWriter
from ..options.fields import OUTPUT_KINDS, Group, Kind, Options, path_of
from ..runtime.progress import SILENT, Progress


@dataclass(frozen=True)
class Result:
    """What a job hands back."""

    summary: str  # for the user, with a line for each paragraph
    #: Single numbers or paths, under the names in the job's `returns`.
    values: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    #: Files made besides the job's own outputs that QGIS should load.
    layers: tuple[str, ...] = ()
    #: False if the job went on past inputs that it could not use.
    complete: bool = True
    #: The output options whose file this run wrote. `Job.run` fills it in.
    written: frozenset[str] = frozenset()


@dataclass(frozen=True, kw_only=True)
class Job(Options):
    """A whole task. The docstring of a subclass is its help text."""

    id: ClassVar[str]  # of the Processing algorithm, and the name of the module in `workflows`
    command: ClassVar[str]
    title: ClassVar[str]
    group: ClassVar[Group]
    tags: ClassVar[tuple[str, ...]] = ()  # words that find it in the toolbox
    #: Name -> (Kind.NUMBER, TEXT, FILE, REPORT or RASTERS, label) of each of `Result.values`.
    returns: ClassVar[Mapping[str, tuple[Kind, str]]] = {}

    def run(self, progress: Progress = SILENT, layer_writer: LayerWriter | None = None) -> Result:
        """Do the job. Its files appear together when it has succeeded; after a failure or cancel there are none.

        Vector files are written by `layer_writer`, or else by pyogrio.
        """
        from ..files.outputs import Outputs
        from ..runtime.compiled import announcing

        job = self.without_idle_options(progress.warn)
        workflow = importlib.import_module(f"..workflows.{self.id}", __package__)
        with announcing(progress), Outputs(self, progress, layer_writer) as outputs:
            result = workflow.run(job, outputs, progress)
            progress.update(1)
        return dataclasses.replace(result, written=result.written | self.written_by(outputs.wrote))

    def written_by(self, wrote: Callable[[str], bool]) -> frozenset[str]:
        """The names of the output options for whose path `wrote` holds."""
        named = {spec.name: getattr(self, spec.name) for spec in self.options() if spec.kind in OUTPUT_KINDS}
        return frozenset(name for name, value in named.items() if (path := path_of(value)) and wrote(path))
