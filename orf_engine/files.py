"""Writing files safely: never over an input, and never half-written under the final name."""

from __future__ import annotations

import csv
import io
import os
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from types import TracebackType

from .errors import OrfError
from .jobs.fields import INPUT_KINDS, Kind, Options, PathLike

#: What GDAL and QGIS keep beside a raster. Left over from an older file, these would misdescribe a new one.
_RASTER_SIDECARS = (".aux.xml", ".ovr", ".msk")
_FILE_OUTPUTS = frozenset({Kind.NEW_FILE, Kind.NEW_RASTER, Kind.NEW_VECTOR})


class Outputs:
    """The files of one job. They are written in hidden folders, and take their names when the block ends well."""

    def __init__(self, job: Options) -> None:
        self._inputs: list[Path] = []
        self._staging: dict[Path, Path] = {}  # destination folder -> hidden folder inside it
        self._staged: list[Path] = []
        self._declared = [Path(path).resolve() for path in job.paths(_FILE_OUTPUTS)]
        for index, path in enumerate(self._declared):
            if path in self._declared[:index]:
                raise OrfError(f"Two outputs have the same name, {path}. Give each its own.")
            if path.is_dir():
                raise OrfError(f"The output {path} is a folder. Give a file name.")
        self.protect(job.paths(INPUT_KINDS))

    def protect(self, inputs: Iterable[PathLike]) -> None:
        """Refuse to write over these files. The job's own inputs are protected already; add the files behind them."""
        self._inputs += [Path(path) for path in inputs]
        for path in self._declared:
            self._refuse_input(path)

    def stage(self, path: PathLike) -> Path:
        """Where to write the file that is to become `path`. Files written beside it (sidecars) go along."""
        final = Path(path).resolve()
        self._refuse_input(final)
        if final.parent not in self._staging:
            try:
                final.parent.mkdir(parents=True, exist_ok=True)
                self._staging[final.parent] = Path(tempfile.mkdtemp(prefix=".orf-partial-", dir=final.parent))
            except OSError as error:
                raise OrfError(f"Cannot write to the folder {final.parent}: {error.strerror}.") from error
        self._staged.append(final)
        return self._staging[final.parent] / final.name

    def __enter__(self) -> Outputs:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        try:
            if error is None:
                self._publish()
        except OSError as failure:
            error = failure
        finally:
            for folder in self._staging.values():
                shutil.rmtree(folder, ignore_errors=True)
        if isinstance(error, OSError):
            where = f" ({error.filename2 or error.filename})" if error.filename else ""
            raise OrfError(f"A file could not be read or written: {error.strerror or error}{where}.") from error

    def _publish(self) -> None:
        moves = [(file, folder / file.name) for folder, hidden in self._staging.items() for file in hidden.iterdir()]
        for _, final in moves:
            self._refuse_input(final)
        for written, final in moves:
            os.replace(written, final)
        published = {final for _, final in moves}
        for stale in {Path(f"{path}{suffix}") for path in self._staged for suffix in _RASTER_SIDECARS} - published:
            stale.unlink(missing_ok=True)

    def _refuse_input(self, path: Path) -> None:
        if path.exists() and any(source.exists() and path.samefile(source) for source in self._inputs):
            raise OrfError(f"The output {path} is one of the inputs. Choose another name for it.")


def write_csv(
    path: Path, header: Sequence[object], rows: Iterable[Sequence[object]], numbers: Iterable[str] | None = None
) -> None:
    """Write a table in UTF-8. Text that a spreadsheet would run as a formula gets a leading apostrophe.

    `numbers` gives the end of each row, ready joined, which is several times faster for long rows.
    """
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerow(map(inert, header))
        if numbers is None:
            csv.writer(file).writerows(map(inert, row) for row in rows)
            return
        for row, ending in zip(rows, numbers, strict=True):
            start = io.StringIO()
            csv.writer(start).writerow(map(inert, [*row, 0]))
            file.write(start.getvalue().removesuffix("0\r\n") + ending + "\r\n")


def inert(cell: object) -> object:
    """A cell as it is safe to open in a spreadsheet."""
    if not isinstance(cell, str) or not cell.startswith(("=", "+", "-", "@", "\t", "\r")):
        return cell
    return cell if cell[1:].replace(".", "", 1).isdigit() and cell[0] in "+-" else f"'{cell}"
