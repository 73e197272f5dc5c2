"""Wavelengths as files state them: in any unit, and inside the names of columns and bands."""

from __future__ import annotations

import re
from dataclasses import replace

import numpy as np

from .core import Bands

_UNIT = r"nm|[uµμ]m|nanomet(?:er|re)s?|micromet(?:er|re)s?|microns?"
_WITH_UNIT = re.compile(rf"(?<![\d.,])(\d{{1,6}}(?:[.,]\d+)?)[ _]?[(\[]?({_UNIT})(?![a-z])", re.IGNORECASE)
#: Below this, a wavelength is in micrometres.
MICROMETRE_LIMIT = 100


def to_nanometres(centres: np.ndarray, widths: np.ndarray | None, unit: str) -> tuple[np.ndarray, np.ndarray | None]:
    """Band centres and widths in nm.

    Nanometres and micrometres are told apart by size: headers often leave the unit out, or name the wrong one.
    """
    unit = unit.strip().casefold()
    if unit.startswith("wavenumber") or unit in ("cm-1", "1/cm"):
        with np.errstate(divide="ignore", invalid="ignore"):
            return 1e7 / centres, None if widths is None else 1e7 * widths / centres**2
    largest = np.max(centres, initial=0, where=np.isfinite(centres))
    if unit.startswith("millim") or unit == "mm":
        factor = 1e6
    elif unit.startswith("angstr"):
        factor = 0.1
    else:
        factor = 1e9 if largest < 1e-4 else 1e3 if largest < MICROMETRE_LIMIT else 1.0
    if factor == 1:
        return centres, widths
    with np.errstate(over="ignore", invalid="ignore"):
        return np.round(centres * factor, 7), None if widths is None else np.round(widths * factor, 7)


def with_widths(bands: Bands, widths: np.ndarray) -> Bands:
    """Bands with these FWHM, in nm or micrometres, if they have wavelengths and every width is given."""
    if bands.wavelengths is None or not np.all(widths > 0):
        return bands
    return replace(bands, fwhm=np.round(widths * 1000, 7) if np.median(widths) < 0.2 else widths)


def in_order(numbers: np.ndarray) -> bool:
    """Whether numbers rise or fall throughout, but for a few steps back where detectors overlap."""
    steps = np.diff(numbers)
    return bool(max(np.sum(steps > 0), np.sum(steps < 0)) >= 0.9 * len(steps))


def stated_wavelength(name: str) -> float | None:
    """The wavelength in nm of a name that gives one with its unit: '550nm', 'Band 1 (0.46 Micrometers)'."""
    found = _WITH_UNIT.findall(name)
    if not found:
        return None
    number, unit = found[-1]
    return round(float(number.replace(",", ".")) * (1 if unit[0] in "nN" else 1000), 7)


def are_wavelengths(centres: np.ndarray) -> bool:
    """Whether numbers given as wavelengths can be that, and are not zeros, one value repeated or a mere count."""
    if not len(centres) or not np.all(np.isfinite(centres) & (centres > 0)):
        return False
    return len(centres) == 1 or (np.ptp(centres) > 0 and not np.array_equal(centres, np.arange(1, len(centres) + 1)))
