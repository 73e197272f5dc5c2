"""What the reports of the comparison and the noise study share: figures with intervals, and the CSV table."""

from __future__ import annotations

import math
import tempfile
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from ..accuracy.paired import SIGNIFICANCE, Difference, Interval, Trials
from ..errors import OrfError
from ..files.companions import file_checksum
from ..files.outputs import Outputs, write_rows
from ..options.fields import PathLike
from ..runtime.wording import NO_VALUE, number, percent
from .page import Report, plain, read_figures

_FEW_UNITS = 10


def accuracy_text(estimate: Interval) -> str:
    """Write an accuracy with its interval, as '86.3% (84.1 to 88.2)'."""
    return _with_limits(percent(estimate.value), number(100 * estimate.low, 1), number(100 * estimate.high, 1))


def kappa_text(estimate: Interval) -> str:
    """Write a kappa with its interval, as '0.812 (0.78 to 0.84)'."""
    return _with_limits(number(estimate.value), number(estimate.low, 2), number(estimate.high, 2))


def difference_cells(difference: Difference | None) -> list[str]:
    """The difference in percentage points with its interval, and the p-value, starred if it is beyond chance."""
    if difference is None:
        return ["", ""]
    value, low, high = (NO_VALUE if math.isnan(part) else f"{100 * part:+.1f}" for part in difference.estimate)
    p = "< 0.001" if difference.p < 0.001 else f"{difference.p:.3f}"
    return [_with_limits(value, low, high), _unbroken(p + (" *" if difference.p < SIGNIFICANCE else ""))]


def _with_limits(value: str, low: str, high: str) -> str:
    return _unbroken(f"{value} ({low} to {high})")


def _unbroken(text: str) -> str:
    """Make a table cell keep a text on one line."""
    return text.replace(" ", "\N{NO-BREAK SPACE}")


def tests_note(trials: Trials) -> str:
    """Say how to read a table of differences."""
    return (
        f"Differences are in percentage points, each with its own 95% interval. P-values come from {trials.test_name}, "
        "adjusted by Holm's method for the number of tests. A star marks a difference that is more than chance."
    )


def caution_if_few_units(report: Report, trials: Trials) -> None:
    """Say so if the data cannot support narrow intervals."""
    if trials.scheme.kind != "random" and trials.n_units < _FEW_UNITS:
        report.caution(
            f"The test spectra come from only {trials.n_units} separate groups or blocks. The intervals are wide and "
            "rough, and even a large difference may not pass the tests. More groups help; more spectra in each do not."
        )


def columns(name: str, figure: Interval | Difference | None) -> dict[str, float | None]:
    """A figure as entries of a result: its value, its limits and, for a difference, its p-value."""
    names = (name, f"{name}_low", f"{name}_high", f"{name}_p")
    if isinstance(figure, Interval):
        return dict(zip(names[:3], figure, strict=True))
    return dict.fromkeys(names) if figure is None else dict(zip(names, (*figure.estimate, figure.p), strict=True))


def stage_results(table: PathLike | None, report: PathLike, outputs: Outputs) -> Path:
    """Where to write the CSV table. Call it first, so that a name that cannot be used is refused before the work."""
    beside = Path(report).with_name(f"{Path(report).stem}-results.csv")
    if table and Path(table).resolve() == Path(report).with_suffix(".json").resolve():
        raise OrfError(f"{Path(table).name} is the name of the report's JSON file. Give the table another.")
    return outputs.stage(table) if table else outputs.stage_beside(beside, partial(_is_unedited, Path(report)))


def _is_unedited(report: Path, table: Path) -> bool:
    """Whether a table is still what the figures of the report's last run give."""
    figures = read_figures(report.with_suffix(".json")) or {}
    if not (results := figures.get("results") or figures.get("classifiers")):
        return False
    return file_checksum(table) == table_checksum(results)


def table_checksum(results: Sequence[Mapping[str, Any]]) -> str:
    """The checksum that a table of these results had when it was written."""
    with tempfile.TemporaryDirectory(prefix="orf-") as folder:
        table = Path(folder, "table.csv")
        write_results(table, results)
        return file_checksum(table)


def write_results(path: Path, results: Sequence[Mapping[str, Any]]) -> None:
    """Write a row for each result. An entry that holds a figure for each class becomes a column for each."""
    rows = [
        {
            name if part is None else f"{name} {part}": cell
            for name, value in result.items()
            for part, cell in (value.items() if isinstance(value, dict) else [(None, value)])
        }
        for result in plain(results)
    ]
    write_rows(path, rows)
