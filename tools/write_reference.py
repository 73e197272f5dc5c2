"""Write docs/reference/algorithms.md from the jobs' own declarations: `make generated`."""

from __future__ import annotations

import inspect
from collections.abc import Iterator, Sequence

from orf_engine.cli import flag
from orf_engine.jobs import JOBS, job_class
from orf_engine.jobs.job import Job
from orf_engine.options.fields import REQUIRED, Kind, Option

from .build_zip import ROOT

PAGE = ROOT / "docs" / "reference" / "algorithms.md"
_INTRODUCTION = """\
# Algorithms

<!-- Generated from orf_engine/jobs by `make generated`. -->

Each algorithm is in the Processing toolbox under **Oblique Forest**, and is also a command of `orf`:

    qgis_process run orf:train -- SPECTRA=library.csv CLASSIFIER=rf OUTPUT_MODEL=leaves.orf
    orf train library.csv --classifier rf --model leaves.orf

Every algorithm returns its files under their Processing names, and a sentence or two as `SUMMARY`.
"""
_MODELS = """\
## Processing models

The toolbox lists two models under **Whole jobs**. To change one, open its file from the plugin's `resources/models`
folder in the model designer.

- **Library to infestation report** trains on `LIBRARY`, maps each of `IMAGES` and reports the infestation, by `ZONES`
  if there are any. `INFESTED` and `HEALTHY` name the classes.
- **Polygons to assessed map** holds out one in `EVERY` of the `POLYGONS` of each class in `CLASS_FIELD`, trains on the
  others, maps `IMAGE` and assesses the map against those held out.
"""
_HOLDS = {
    Kind.FLAG: "yes or no",
    Kind.INTEGER: "whole number",
    Kind.TEXTS: "list of texts",
    Kind.NUMBERS: "list of numbers",
    Kind.VECTOR: "vector layer",
    Kind.VECTORS: "vector layers",
    Kind.TABLE: "table or layer",
    Kind.NEW_VECTOR: "new vector layer",
}


def reference() -> str:
    """The whole page. Advanced options that an earlier algorithm has too are only named."""
    jobs = [job_class(job_id) for job_id in JOBS]
    contents = ["| Algorithm | Processing id | Command |", "|---|---|---|"]
    contents += [f"| {_link(job)} | `orf:{job.id}` | `orf {job.command}` |" for job in jobs]
    described: dict[str, type[Job]] = {}
    sections = ["\n\n".join(_section(job, described)) + "\n" for job in jobs]
    return "\n".join([_INTRODUCTION, "\n".join(contents) + "\n", *sections, _MODELS])


def _section(job: type[Job], described: dict[str, type[Job]]) -> Iterator[str]:
    yield f"## {job.title}"
    yield inspect.getdoc(job) or ""
    yield _table([_row(job, spec) for spec in job.options() if not spec.advanced])
    advanced = {_row(job, spec): spec for spec in job.options() if spec.advanced}
    if fresh := [row for row in advanced if row not in described]:
        yield "Advanced:"
        yield _table(fresh)
    for earlier in dict.fromkeys(described[row] for row in advanced if row in described):
        keys = ", ".join(f"`{spec.key}`" for row, spec in advanced.items() if described.get(row) is earlier)
        yield f"Advanced, as in {_link(earlier)}: {keys}."
    described |= dict.fromkeys(fresh, job)
    if job.returns:
        yield "Also returns " + "; ".join(f"`{key.upper()}`: {label}" for key, (_, label) in job.returns.items()) + "."


def _table(rows: Sequence[str]) -> str:
    return "\n".join(["| Processing | Command line | Meaning | Value | Default |", "|---|---|---|---|---|", *rows])


def _row(job: type[Job], spec: Option) -> str:
    meaning = f"{spec.label}. {spec.help}".strip().replace("|", r"\|").replace("*", r"\*")
    return f"| `{spec.key}` | `{flag(job, spec)}` | {meaning} | {_value(spec)} | {_default(spec)} |"


def _value(spec: Option) -> str:
    if spec.choices:
        return ("any of " if spec.kind is Kind.CHOICES else "") + ", ".join(f"`{choice}`" for choice in spec.choices)
    text = _HOLDS.get(spec.kind, spec.kind.name.lower().replace("_", " "))
    text += "" if spec.minimum is None else f" from {spec.minimum:,.10g}"
    text += "" if spec.maximum is None else f" to {spec.maximum:,.10g}"
    return text + (f" (.{spec.extension})" if spec.extension else "")


def _default(spec: Option) -> str:
    if spec.default is REQUIRED:
        return "required"
    if spec.kind is Kind.FLAG:
        return "yes" if spec.default else "no"
    values = spec.default if isinstance(spec.default, tuple) else [spec.default]
    return ", ".join(f"{value:g}" if isinstance(value, float) else str(value) for value in values if value is not None)


def _link(job: type[Job]) -> str:
    return f"[{job.title}](#{job.title.lower().replace(' ', '-')})"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
