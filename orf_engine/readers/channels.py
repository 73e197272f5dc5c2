"""Spectrometer exports whose columns are the dark, reference and sample readings behind one spectrum."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from ..errors import OrfError
from .column_names import key

_UNIT = r"(spectrum|data|signal|counts?|dn|percent|1)*"
_ROLES = {
    "dark": re.compile(rf"dark(current|ref|reference)?{_UNIT}"),
    "reference": re.compile(rf"(white)?(ref|reference){_UNIT}"),
    "sample": re.compile(rf"(samples?|target|raw){_UNIT}"),
    "result": re.compile(rf"(reflectance|reflection|reflectivity|transmittance|transmission|tr){_UNIT}"),
    "processed": re.compile(rf"processed{_UNIT}"),
}
_JAZ = {"d": "dark", "r": "reference", "s": "sample", "p": ""}  # Ocean Optics' one-letter headings
_MOST_PERCENT = 150
NEEDS_REFERENCE = "Measure with a white reference, or export reflectance from the instrument's software."


def measured_spectra(titles: Sequence[str], values: np.ndarray, source: str) -> tuple[list[int], np.ndarray] | None:
    """The columns that stand for spectra, and their reflectance. None if no column is a dark or reference reading.

    `values` has a row for each title. Reflectance that has to be worked out is in percent, as these programs give it.
    """
    keys = [key(title) for title in titles]
    if keys == list(_JAZ):
        roles = list(_JAZ.values())
    else:
        roles = [next((role for role, name in _ROLES.items() if name.fullmatch(title)), "") for title in keys]
    readings = {"dark", "reference"}.intersection(roles)
    measured = [column for column, role in enumerate(roles) if role not in readings]
    if not readings or not measured or (len(readings) == 1 and "" in roles and "result" not in roles):
        return None  # a lone 'dark' or 'reference' among other names is a spectrum like them
    if results := [column for column in measured if roles[column] == "result"]:
        return results, values[results]
    if "processed" in roles:
        return [roles.index("processed")], _processed(dict(zip(roles, values, strict=True)), source)[None]
    if roles.count("sample") == 1 and not any(title.startswith("sample2") for title in keys):
        measured = [roles.index("sample")]
    dark = values[roles.index("dark")] if "dark" in roles else 0
    reference = values[roles.index("reference")] if "reference" in roles else np.zeros(1)
    if not np.any(reference > 0):
        raise OrfError(f"{source} holds counts without a white reference. {NEEDS_REFERENCE}")
    if "sample" not in roles and brightness(values[measured]) <= _MOST_PERCENT < brightness(reference) / 10:
        return measured, values[measured]  # reflectance already, beside the counts that it was made from
    with np.errstate(all="ignore"):
        percent = 100 * (values[measured] - dark) / (reference - dark)
    return measured, np.where(np.isfinite(percent), percent, np.nan)


def _processed(columns: dict[str, np.ndarray], source: str) -> np.ndarray:
    """The program's own result, if it is reflectance. Only the program knows what it has done to the readings."""
    result = columns["processed"]
    is_absorbance = False
    if "sample" in columns and "reference" in columns:
        with np.errstate(all="ignore"):
            share = (columns["sample"] - columns.get("dark", 0)) / columns["reference"]
        known = np.isfinite(share) & np.isfinite(result)
        is_absorbance = known.any() and _are_opposed(result[known], share[known])
    if is_absorbance or brightness(result) > _MOST_PERCENT:
        held = "absorbance" if is_absorbance else "counts"
        raise OrfError(f"The column 'Processed' of {source} holds {held}, not reflectance. {NEEDS_REFERENCE}")
    return result


def _are_opposed(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether one curve is mostly above its median where the other is below."""
    return bool(np.sign(first - np.median(first)) @ np.sign(second - np.median(second)) < -len(first) / 4)


def brightness(values: np.ndarray) -> float:
    """The upper quartile of the finite values, or 0 if there are none."""
    finite = values[np.isfinite(values)]
    return float(np.percentile(finite, 75)) if len(finite) else 0.0
