"""A job's files. It changes only what the user named or an earlier run wrote, and all of that or none."""

from __future__ import annotations

import csv
import errno
import io
import itertools
import os
import secrets
import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from types import TracebackType

from ..errors import OrfError
from ..geo.features import LayerWriter
from ..options.fields import INPUT_KINDS, Kind, Options, PathLike
from ..runtime.progress import SILENT, Progress
from . import geopackage
from .companions import (
    Seal,
    caches,
    companions,
    layer_checksum,
    palette,
    parts,
    read_style,
    seal_of,
    sealed,
    style_is_ours,
)
from .destinations import ANOTHER_NAME, IN_USE, check_file, check_layer, file_and_layer, full_path, identity, name_key


class Outputs:
    """The files of one job. They are written in hidden folders, and take their names when the block ends well.

    A workflow writes to `stage(path)` what the user named, and to `stage_beside(path, ...)` what it names itself.
    """

    def __init__(self, job: Options, progress: Progress = SILENT, layer_writer: LayerWriter | None = None) -> None:
        self.layer_writer = layer_writer
        self._progress = progress
        self._inputs: dict[tuple[int, int], set[str]] = {}  # a file's identity -> its layers in use, or "" for all
        self._staged: dict[Path, Path] = {}  # final path -> hidden path
        self._copies: dict[Path, geopackage.WorkingCopy] = {}
        self._withdrawn: set[Path] = set()
        self._cleanup = ExitStack()
        self._keep_hidden = False
        self._files = [full_path(path) for path in job.paths(frozenset({Kind.NEW_FILE, Kind.NEW_RASTER}))]
        sinks = [file_and_layer(path) for path in job.paths(frozenset({Kind.NEW_VECTOR}))]
        self._layers = [(full_path(path), layer) for path, layer in sinks]
        self._pending: set[tuple[Path, str]] = set()  # files, each with the layer that the user named in it
        self._written: set[tuple[Path, str]] = set()
        self._refuse_shared_names()
        self.protect(job.paths(INPUT_KINDS))
        for path in self._files:
            check_file(path)
        for path, layer in self._layers:
            check_layer(path, layer)

    def protect(self, inputs: Iterable[PathLike]) -> None:
        """Refuse to write over these files. The job's own inputs are protected already; add the files behind them."""
        for path, layer in map(file_and_layer, inputs):
            for file in (path, *companions(path)):
                if found := identity(file):
                    self._inputs.setdefault(found, set()).add(layer.casefold())
        for path, layer in [*((path, "") for path in self._files), *self._layers]:
            self._refuse_input(path, layer or path.stem if (path, layer) in self._layers else "")

    def apart(self) -> Outputs:
        """Other outputs that protect the same inputs, for a step whose files are to be kept whatever happens later."""
        step = Outputs(Options(), layer_writer=self.layer_writer)
        step._inputs = {file: set(layers) for file, layers in self._inputs.items()}
        return step

    def stage(self, path: PathLike) -> Path:
        """Where to write the file that is to become `path`. Files written beside it, such as its style, go along."""
        final = full_path(path)
        if final not in self._staged:
            self._refuse_input(final)
            check_file(final)
        self._pending.add((final, ""))
        return self._hidden(final)

    def stage_beside(self, path: PathLike, is_ours: Callable[[Path], bool]) -> Path:
        """Like `stage`, for a file that the user did not name. A file of theirs stays, and ours gets a number.

        `is_ours` tells whether an existing file is as an earlier run left it.
        """
        wanted = full_path(Path(path).parent) / Path(path).name
        taken = {name_key(file) for file in (*self._files, *self._staged, *(file for file, _ in self._layers))}
        names = (wanted.with_stem(f"{wanted.stem}-{number}") for number in itertools.count(2))
        free = next(
            file
            for file in itertools.chain([wanted], names)
            if name_key(file) not in taken
            and identity(file) not in self._inputs
            and (not file.exists() or (file.is_file() and is_ours(file)))
        )
        if free != wanted:
            self._progress.warn(f"{wanted.name} holds other work, which is kept. This run's file is {free.name}.")
        return self.stage(free)

    def stage_layer(self, path: Path, layer: str) -> tuple[Path, str]:
        """The file into which GDAL is to write a layer, and the layer's name. A GeoPackage's other layers are there."""
        final = full_path(path)
        self._refuse_input(final, layer or final.stem)
        name = check_layer(final, layer)
        if final not in self._staged and geopackage.exists(final):
            self._copies[final] = geopackage.WorkingCopy(final, self._hidden(final))
            self._cleanup.callback(self._copies[final].close)
        self._pending.add((final, layer))
        return self._hidden(final), name

    def withdraw(self, path: PathLike) -> None:
        """Have an earlier run's file removed with all that goes with it, because this run has none in its place."""
        final = full_path(path)
        self._refuse_input(final)
        self._hidden(final)  # The old files go there.
        self._withdrawn.add(final)

    def wrote(self, output: PathLike) -> bool:
        """Whether this output has been written: a file or a layer. A folder counts if it exists."""
        path, layer = file_and_layer(output)
        return (full_path(path), layer) in self._written or path.is_dir()

    def __enter__(self) -> Outputs:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        try:
            with self._cleanup:
                if error is None:
                    self._publish()
        except OSError as failure:
            error = failure
        if isinstance(error, OSError) and (explained := self._explain(error)):
            raise OrfError(explained) from error

    def _explain(self, error: OSError) -> str:
        """The system's error in the user's words. Empty if it is that of a library that does not load."""
        if type(error) is OSError and error.errno is None:
            return ""
        if error.errno in (errno.ENOSPC, errno.EFBIG, errno.EDQUOT):
            return f"The outputs could not be written: {error.strerror}. Free some space, or choose another folder."
        if not isinstance(error.filename, str | os.PathLike):
            return f"A file could not be read or written: {error.strerror or error}."
        file = Path(error.filename)
        for final, hidden in self._staged.items():
            if file.parent == hidden.parent:
                return f"Cannot write {final.with_name(file.name)}: {error.strerror}."
        return f"Cannot open {file}: {error.strerror}."

    def _hidden(self, final: Path) -> Path:
        if final not in self._staged:
            # Not mkdtemp: on Windows its files keep an access list that shuts out the user's colleagues.
            folder = final.parent / f".orf-partial-{secrets.token_hex(4)}"
            try:
                folder.mkdir(parents=True)
            except OSError as error:
                raise OrfError(f"Cannot write to the folder {final.parent}: {error.strerror}.") from error
            self._cleanup.callback(lambda: None if self._keep_hidden else shutil.rmtree(folder, ignore_errors=True))
            self._staged[final] = folder / final.name
        return self._staged[final]

    def _refuse_shared_names(self) -> None:
        claimed: list[tuple[str, str]] = []  # a file, and a layer in it or "" for all of it
        for path, layer in [*((path, None) for path in self._files), *self._layers]:
            if layer is not None and geopackage.is_geopackage(path):
                claims = [(path, (layer or path.stem).casefold())]
            else:
                style = [] if layer is None else [path.with_suffix(".qml")]
                claims = [(file, "") for file in (path, *parts(path), *style)]
            for file, name in claims:
                if any(name_key(file) == key and (name == other or not name or not other) for key, other in claimed):
                    raise OrfError(f"Two outputs have the same name, {file}. Give each its own.")
            claimed += [(name_key(file), name) for file, name in claims]

    def _refuse_input(self, path: Path, layer: str = "") -> None:
        for file in (path, *parts(path)):
            used = self._inputs.get(identity(file) or (0, 0), set())
            if used and not (layer and geopackage.is_geopackage(path) and not used & {"", layer.casefold()}):
                raise OrfError(f"The output {file} is one of the inputs. Choose another name for it.")

    def _publish(self) -> None:
        moves: dict[Path, Path] = {}  # final path -> the new file
        stale: dict[Path, Path] = {}  # an old file -> the hidden folder that takes it
        # Layers come first: where a style's name is wanted twice, a class map has its legend inside it too.
        for final, hidden in sorted(self._staged.items(), key=lambda item: item[0].suffix.lower() in (".tif", ".tiff")):
            if final in self._copies or not (final in self._withdrawn or any(hidden.parent.iterdir())):
                continue
            old_style = self._settle_style(final, hidden, moves)
            new = {final.parent / file.name: file for file in hidden.parent.iterdir()}
            belongings = [final, *caches(final), *old_style, *(parts(final) if final.exists() else ())]
            for file in new:
                self._refuse_input(file)
                if file.exists() and (file not in belongings or file.is_dir()):
                    raise OrfError(f"Writing {final.name} would replace {file}. {ANOTHER_NAME}.")
            moves |= new
            stale |= {file: hidden.parent for file in belongings if identity(file) not in self._inputs}
        self._swap(moves, stale)
        self._written = {(path, layer) for path, layer in self._pending if path in moves or path in self._copies}

    def _settle_style(self, final: Path, hidden: Path, moves: dict[Path, Path]) -> list[Path]:
        """Seal the new style, or drop it if its name is taken. Returns the old style, if that is to go."""
        style, place = read_style(hidden), final.with_suffix(".qml")
        if not style or place == final:
            seal = seal_of(read_style(final))
            return [place] if seal and seal.suffix == final.suffix.lower() else []
        names = palette(style)
        if place not in moves and style_is_ours(final):
            seal = Seal(final.suffix.lower(), "" if names else layer_checksum(hidden))
            hidden.with_suffix(".qml").write_text(sealed(style, seal), encoding="utf-8")
            self._inputs.pop(identity(place) or (0, 0), None)  # an input of the same stem does not own it
            return [place]
        kept = palette(read_style(final))
        if kept and not names.items() <= kept.items():
            raise OrfError(
                f"QGIS would show {final.name} with the style {place}, which names the classes differently. "
                f"{ANOTHER_NAME}, or remove that style."
            )
        hidden.with_suffix(".qml").unlink()
        if place not in moves:
            self._progress.info(f"{place.name} is not from an earlier run of {final.name}, so it is kept as it is.")
        return []

    def _swap(self, moves: dict[Path, Path], stale: dict[Path, Path]) -> None:
        """Put the old files aside and the new ones in their place. After any failure, take every step back."""
        undo: list[Callable[[], object]] = []
        file = Path()
        try:
            for file, folder in stale.items():
                if file.is_file():
                    aside = folder / f"old-{file.name}"
                    os.rename(file, aside)
                    undo.append(partial(os.rename, aside, file))
            for file, new in moves.items():
                os.replace(new, file)
                undo.append(file.unlink)
            for left, copy in zip(reversed(range(len(self._copies))), self._copies.values(), strict=True):
                copy.write_back(undoable=left > 0)
                undo += [copy.undo] if left else []
        except BaseException as error:
            self._keep_hidden = True  # If a step cannot be taken back, the old files are there.
            for step in reversed(undo):
                step()
            self._keep_hidden = False
            if isinstance(error, OSError):
                raise OrfError(f"Cannot replace {file}: {error.strerror}. {IN_USE} Nothing was changed.") from error
            raise


def write_rows(path: Path, rows: Sequence[Mapping[str, object]]) -> None:
    """Write a table whose rows all have the same keys, which become its header."""
    write_csv(path, list(rows[0]), [list(row.values()) for row in rows])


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
