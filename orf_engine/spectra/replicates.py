"""Averaging repeated measurements."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..errors import OrfError
from .classes import label_key
from .core import Spectra


def average_replicates(spectra: Spectra, field: str) -> Spectra:
    """One mean spectrum for each value of the attribute, in order of first appearance.

    Classes and groups are never mixed, and a spectrum without a value stays alone. Missing values are skipped.
    A mean has the attributes and the place of its first replicate.
    """
    keys = ["" if cell is None or cell != cell else label_key(cell) for cell in _column(spectra, field).tolist()]
    apart = [column.tolist() for column in (spectra.labels, spectra.groups) if column is not None]
    first_rows: dict[object, int] = {}
    replicates = enumerate(zip(keys, *apart, strict=True))
    firsts = [first_rows.setdefault(key if key[0] else row, row) for row, key in replicates]
    order = np.argsort(firsts, kind="stable")
    rows, starts = np.unique(np.array(firsts)[order], return_index=True)
    values = spectra.values[order]
    present = np.isfinite(values)
    values[~present] = 0
    sums, counts = np.add.reduceat(values, starts, dtype=float), np.add.reduceat(present, starts, dtype=np.int32)
    return replace(spectra.take(rows), values=(sums / np.where(counts, counts, np.nan)).astype(values.dtype))


def _column(spectra: Spectra, field: str) -> np.ndarray:
    columns = ({} if spectra.groups is None else {"group": spectra.groups}) | dict(spectra.attributes)
    for name in sorted(columns, key=lambda name: name != field):
        if label_key(name) == label_key(field):
            return columns[name]
    known = f"Choose one of: {', '.join(columns)}." if columns else "They have no columns but the class and the bands."
    raise OrfError(f"The spectra have no column '{field}' to average replicates by. {known}")
