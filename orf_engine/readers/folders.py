"""A folder of files as one set of spectra."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..errors import OrfError
from ..runtime.progress import Progress
from ..runtime.wording import counted
from ..spectra.core import Spectra
from .envi import describes_image
from .formats import TABLES, holds_spectra, is_notes, library_of, read_file, suffix_of
from .limits import MAX_FILES, check_values
from .merging import on_common_bands, some
from .tables import NotSpectra


def folder_files(folder: Path) -> list[Path]:
    """The files in and under a folder, in order of name, except hidden ones and those that Office locks with."""
    files: list[Path] = []
    visited = set()
    for parent, folders, names in os.walk(folder, onerror=_raise, followlinks=True):
        visited.add(os.path.realpath(parent))
        folders[:] = [
            name
            for name in sorted(folders)
            if not name.startswith((".", "__MACOSX")) and os.path.realpath(Path(parent, name)) not in visited
        ]
        files += [Path(parent, name) for name in sorted(names) if not name.startswith((".", "~$"))]
        if len(files) > MAX_FILES:
            raise OrfError(f"The folder {folder} holds more than {MAX_FILES:,} files. Choose a smaller one.")
    return files


def _raise(error: OSError) -> None:
    raise error


def read_folder(folder: Path, join_table: Path | None, progress: Progress) -> Spectra:
    """Every spectrum under a folder. The first level of sub-folders gives labels, and the second groups."""
    parts = _read_all(_chosen(folder, join_table, progress), folder, progress)
    # A table collected from this folder and saved in it would give every spectrum twice.
    for place in [
        place for place, part in parts.items() if parts.keys() & set(part.attributes.get("file", ())) - {place}
    ]:
        progress.info(f"{place} is left out, because it repeats other files of the folder.")
        del parts[place]
    if not parts:
        raise OrfError(
            f"The folder {folder} holds no spectra: no .asd, .sig, .sed, .spec or .sli files, and no tables."
        )
    bands, blocks = on_common_bands(parts, progress)
    sizes = [len(part) for part in parts.values()]

    def by_file(texts: list[str]) -> np.ndarray | None:
        return np.repeat(texts, sizes) if any(texts) else None

    titles = dict.fromkeys(title for part in parts.values() for title in part.attributes)
    attributes = {
        title: np.concatenate([part.attributes.get(title, np.full(len(part), "")) for part in parts.values()])
        for title in titles
    }
    levels = [(*Path(place).parts[:-1], "", "") for place in parts]
    stated_labels = ["" if part.labels is None else part.labels[0] for part in parts.values()]  # of ECOSTRESS files
    return Spectra(
        np.concatenate(blocks),
        bands,
        labels=by_file([level[0] or label for level, label in zip(levels, stated_labels, strict=True)]),
        groups=by_file([level[1] for level in levels]),
        attributes=attributes | {"file": np.repeat(list(parts), sizes)},
    )


def _chosen(folder: Path, join_table: Path | None, progress: Progress) -> list[Path]:
    files = folder_files(folder)
    libraries = [library_of(file) for file in files if suffix_of(file) == ".hdr" and not describes_image(file)]
    present, companions = set(files), {file for library in libraries for file in library[1:]}
    if join_table:
        companions |= {file for file in files if file.name == join_table.name and file.samefile(join_table)}
    wanted = {file for file in files if holds_spectra(file)} | {library[0] for library in libraries}
    exports = {file for file in wanted if file.suffix in TABLES and _original(file) in present}
    if exports:
        progress.info(f"{counted(len(exports), 'text export')} left out, because the .asd files themselves are read.")
    if others := [file.name for file in files if file not in wanted and file not in companions]:
        progress.info(f"Not read, being no kind of spectra file: {some(others)}.")
    wanted -= companions | exports
    return [file for file in files if file in wanted]


def _original(export: Path) -> Path:
    """The ASD file that x.asd.txt or x.txt would be an export of."""
    return export.with_name(export.name.split(".asd.")[0].removesuffix(export.suffix) + ".asd")


def _read_all(files: list[Path], folder: Path, progress: Progress) -> dict[str, Spectra]:
    """The spectra of each file, by its path within the folder. Every file that cannot be read is named."""
    parts, failures, kinds, values = {}, {}, set(), 0
    within = Progress(warn=progress.warn, cancelled=progress.cancelled)
    for number, file in enumerate(files):
        progress.update(number / len(files))
        place = file.relative_to(folder).as_posix()
        try:
            part = read_file(file, "", within)
        except OrfError as error:
            failures[place] = error
            continue
        if "name" not in part.attributes or (len(part) == 1 and suffix_of(file) in TABLES):
            part = replace(part, attributes={**part.attributes, "name": np.full(len(part), file.name)})
        parts[place] = part
        kinds.add(suffix_of(file))
        values += part.values.size
        check_values(values, f"The folder {folder.name}")
    # Field notes are no fault. A bad table among good ones is.
    notes = [
        place
        for place, error in failures.items()
        if (isinstance(error, NotSpectra) and suffix_of(Path(place)) not in kinds) or is_notes(folder / place)
    ]
    if notes and parts:
        progress.warn(f"Not read, because no bands were found in them: {some(notes)}.")
        failures = {place: error for place, error in failures.items() if place not in notes}
    if failures:
        raise OrfError(
            f"{counted(len(failures), 'file')} in {folder.name} cannot be read: {some(list(failures))}. "
            f"{next(iter(failures.values()))} Repair such files, or move them out of the folder."
        )
    return parts
