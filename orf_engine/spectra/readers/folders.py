"""A folder of files as one set of spectra."""

from __future__ import annotations

import os
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...errors import OrfError
from ...progress import Progress
from ...report.words import counted
from ..core import Bands, Spectra
from .formats import TABLES, holds_spectra, library_of, read_file, suffix_of
from .limits import MAX_FILES, check_values
from .tables import NotSpectra

_MAX_NAMED = 5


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
        raise OrfError(f"The folder {folder} holds no spectra: no .asd, .sig, .sed or .sli files, and no tables.")
    bands, blocks = _on_common_bands(parts, progress)
    sizes = [len(part) for part in parts.values()]

    def by_file(texts: list[str]) -> np.ndarray | None:
        return np.repeat(texts, sizes) if any(texts) else None

    titles = dict.fromkeys(title for part in parts.values() for title in part.attributes)
    attributes = {
        title: np.concatenate([part.attributes.get(title, np.full(len(part), "")) for part in parts.values()])
        for title in titles
    }
    levels = [(*Path(place).parts[:-1], "", "") for place in parts]
    own_labels = ["" if part.labels is None else part.labels[0] for part in parts.values()]  # of ECOSTRESS files
    return Spectra(
        np.concatenate(blocks),
        bands,
        labels=by_file([level[0] or own for level, own in zip(levels, own_labels, strict=True)]),
        groups=by_file([level[1] for level in levels]),
        attributes=attributes | {"file": np.repeat(list(parts), sizes)},
    )


def _chosen(folder: Path, join_table: Path | None, progress: Progress) -> list[Path]:
    files = folder_files(folder)
    libraries = [own for file in files if suffix_of(file) == ".hdr" and (own := library_of(file))]
    present, companions = set(files), {file for own in libraries for file in own[1:]}
    if join_table:
        companions |= {file for file in files if file.name == join_table.name and file.samefile(join_table)}
    wanted = {file for file in files if holds_spectra(file)} | {own[0] for own in libraries}
    exports = {file for file in wanted if file.suffix in TABLES and _original(file) in present}
    if exports:
        progress.info(f"{counted(len(exports), 'text export')} left out, because the .asd files themselves are read.")
    if others := [file.name for file in files if file not in wanted and file not in companions]:
        progress.info(f"Not read, being no kind of spectra file: {_some(others)}.")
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
            progress.check()
            failures[place] = error
            continue
        if "name" not in part.attributes or (len(part) == 1 and suffix_of(file) in TABLES):
            part = replace(part, attributes={**part.attributes, "name": np.full(len(part), file.name)})
        parts[place] = part
        kinds.add(suffix_of(file))
        values += part.values.size
        check_values(values, f"The folder {folder.name}")
    # Field notes beside spectrometer files are no fault. A bad table among good ones is.
    notes = [
        own for own, error in failures.items() if isinstance(error, NotSpectra) and suffix_of(Path(own)) not in kinds
    ]
    if notes and parts:
        progress.warn(f"Not read, because no bands were found in them: {_some(notes)}.")
        failures = {place: error for place, error in failures.items() if place not in notes}
    if failures:
        raise OrfError(
            f"{counted(len(failures), 'file')} in {folder.name} cannot be read: {_some(list(failures))}. "
            f"{next(iter(failures.values()))} Repair such files, or move them out of the folder."
        )
    return parts


def _on_common_bands(parts: dict[str, Spectra], progress: Progress) -> tuple[Bands, list[np.ndarray]]:
    """The values of every file on the commonest bands, as far as all the files cover them."""
    # Files of one instrument share a Bands object, whose long tuple of names is then compared only once.
    kinds = {part.bands: part.bands.names for part in parts.values()}
    votes: Counter[tuple[str, ...]] = Counter()
    for kind, count in Counter(part.bands for part in parts.values()).items():
        votes[kind.names] += count
    commonest = max(votes, key=lambda names: (votes[names], len(names)))
    alike = {kind for kind, names in kinds.items() if names == commonest}
    first, model = next((place, part) for place, part in parts.items() if part.bands in alike)
    bands = replace(model.bands, scaled=all(part.bands.scaled for part in parts.values()))
    _check_one_scale(parts)
    others = {place: part for place, part in parts.items() if part.bands not in alike}
    if not others:
        return bands, [part.values for part in parts.values()]
    covered = np.ones(len(bands), bool)
    for place, part in others.items():
        covered &= _coverage(place, part.bands, first, bands)
        if covered.sum() < 2:
            raise OrfError(f"{place} shares too few wavelengths with {first} and the other files.")
    progress.warn(
        f"{counted(len(others), 'file')} ({_some(list(others))}) had other wavelengths than {first}, and "
        f"are interpolated to its bands. {covered.sum():,} of its {len(bands):,} bands are covered by every file."
    )
    bands = bands.take(covered)
    return bands, [
        _interpolated(part, bands) if place in others else part.values[:, covered] for place, part in parts.items()
    ]


def _check_one_scale(parts: dict[str, Spectra]) -> None:
    """Refuse percentages beside instrument files, which are from 0 to 1."""
    scaled = next((place for place, part in parts.items() if part.bands.scaled), None)
    for place, part in parts.items():
        if scaled and not part.bands.scaled and np.mean(part.values > 2) > 0.5:
            raise OrfError(f"{scaled} holds reflectance from 0 to 1, but {place} has larger values. Keep them apart.")


def _coverage(place: str, own: Bands, first: str, bands: Bands) -> np.ndarray:
    """Which of `bands` lie between close neighbours in `own`."""
    if own.wavelengths is None or bands.wavelengths is None:
        raise OrfError(f"{place} has other bands than {first}, and no wavelengths to match them by.")
    if own.names == bands.names[: len(own)] and suffix_of(Path(place)) in (".sig", ".txt"):  # which state no length
        raise OrfError(f"{place} is cut short: it ends at {own.label(-1)}, and {first} at {bands.label(-1)}.")
    centres, wanted = np.sort(own.wavelengths), bands.wavelengths
    above = np.searchsorted(centres, wanted).clip(0, len(centres) - 1)
    gap = centres[above] - centres[(above - 1).clip(0)]
    inside = (wanted >= centres[0]) & (wanted <= centres[-1])
    return inside & ((gap <= np.maximum(20, wanted / 100)) | (centres[above] == wanted))


def _interpolated(part: Spectra, bands: Bands) -> np.ndarray:
    own, wanted = np.asarray(part.wavelengths), np.asarray(bands.wavelengths)
    order = np.argsort(own)
    return np.array([np.interp(wanted, own[order], row[order]) for row in part.values])


def _some(names: list[str]) -> str:
    more = f" and {len(names) - _MAX_NAMED:,} more" if len(names) > _MAX_NAMED else ""
    return ", ".join(names[:_MAX_NAMED]) + more
