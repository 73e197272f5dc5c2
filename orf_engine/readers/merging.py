"""Putting the spectra of several files or instruments on one set of bands."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

import numpy as np

from ..errors import OrfError
from ..runtime.progress import Progress
from ..runtime.wording import counted
from ..spectra.core import Bands, Spectra

_MAX_NAMED = 5


def on_common_bands(
    parts: dict[str, Spectra], progress: Progress, by_spectra: bool = False
) -> tuple[Bands, list[np.ndarray]]:
    """The values of every file on the commonest bands, as far as all the files cover them.

    With `by_spectra` the parts are not files, and each counts for as many spectra as it has.
    """
    # Files of one instrument share a Bands object, whose long tuple of names is then compared only once.
    kinds = {part.bands: part.bands.names for part in parts.values()}
    votes: Counter[tuple[str, ...]] = Counter()
    counts: Counter[Bands] = Counter()
    for part in parts.values():
        counts[part.bands] += len(part) if by_spectra else 1
    for kind, count in counts.items():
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
            raise OrfError(f"{place} shares too few wavelengths with {first} and the others.")
    odd = counted(sum(map(len, others.values())), "spectrum", "spectra") if by_spectra else counted(len(others), "file")
    progress.warn(
        f"{odd} ({some(list(others))}) had other wavelengths than {first}, and "
        f"are interpolated to its bands. {covered.sum():,} of its {len(bands):,} bands are covered by all."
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


def _coverage(place: str, other: Bands, first: str, bands: Bands) -> np.ndarray:
    """Which of `bands` lie between close neighbours in `other`."""
    if other.wavelengths is None or bands.wavelengths is None:
        raise OrfError(f"{place} has other bands than {first}, and no wavelengths to match them by.")
    if other.names == bands.names[: len(other)] and place.lower().endswith((".sig", ".txt")):  # which state no length
        raise OrfError(f"{place} is cut short: it ends at {other.label(-1)}, and {first} at {bands.label(-1)}.")
    centres, wanted = np.sort(other.wavelengths), bands.wavelengths
    above = np.searchsorted(centres, wanted).clip(0, len(centres) - 1)
    gap = centres[above] - centres[(above - 1).clip(0)]
    inside = (wanted >= centres[0]) & (wanted <= centres[-1])
    return inside & ((gap <= np.maximum(20, wanted / 100)) | (centres[above] == wanted))


def _interpolated(part: Spectra, bands: Bands) -> np.ndarray:
    centres, wanted = np.asarray(part.wavelengths), np.asarray(bands.wavelengths)
    order = np.argsort(centres)
    return np.array([np.interp(wanted, centres[order], row[order]) for row in part.values])


def some(names: list[str]) -> str:
    """The first few names, for a message."""
    more = f" and {len(names) - _MAX_NAMED:,} more" if len(names) > _MAX_NAMED else ""
    return ", ".join(names[:_MAX_NAMED]) + more
