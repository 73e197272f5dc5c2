"""Adding up cover fractions by their histories.

Between two dates, as little of a pixel is taken to change as its fractions allow.
"""

from __future__ import annotations

import numpy as np

from ..runtime.compiled import kernel, subroutine
from .states import OUTSIDE, UNSEEN


@kernel
def add_up_cover(
    cells: np.ndarray,
    cover: np.ndarray,
    areas: np.ndarray,
    start: np.ndarray,
    stop: np.ndarray,
    region: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add runs of pixels to `sums`, dates x regions x flat histories.

    `cells` has each pixel's history as a whole, dates x pixels; `cover` is dates x states x pixels.
    """
    n_dates = len(cells)
    fractions, now = np.empty((n_dates, UNSEEN)), np.empty(n_dates, np.int64)
    was, will_be = np.empty((UNSEEN, UNSEEN + 1)), np.empty((UNSEEN, UNSEEN + 1))
    for run in range(len(start)):
        for pixel in range(start[run], stop[run]):
            for date in range(n_dates):
                now[date] = cells[date, pixel] % (OUTSIDE + 1)
                for state in range(UNSEEN):
                    fractions[date, state] = cover[date, state, pixel]
            before, after = -1, 0
            for date in range(n_dates):
                while after < n_dates and (after <= date or now[after] >= UNSEEN):
                    after += 1
                known = date if now[date] < UNSEEN else before if before >= 0 else after
                if known == n_dates:  # never seen
                    sums[date, region[run], cells[date, pixel]] += areas[pixel]
                    continue
                _transitions(fractions, known, before, was)
                _transitions(fractions, known, after, will_be)
                for state in range(UNSEEN):
                    shown = state if known == date else now[date]
                    for earlier in range(UNSEEN + 1):
                        part = areas[pixel] * fractions[known, state] * was[state, earlier]
                        for later in range(UNSEEN + 1 if part else 0):
                            history = (earlier * (UNSEEN + 1) + later) * (OUTSIDE + 1) + shown
                            sums[date, region[run], history] += part * will_be[state, later]
                before = date if known == date else before


@subroutine
def _transitions(fractions: np.ndarray, date: int, other: int, shares: np.ndarray) -> None:
    """Fill `shares`: of each state on one date, the share in each state on the other, or UNSEEN if there is none."""
    exists, gained = 0 <= other < len(fractions), 0.0
    for state in range(UNSEEN if exists else 0):
        gained += max(fractions[other, state] - fractions[date, state], 0.0)
    for state in range(UNSEEN):
        lost = fractions[date, state] - fractions[other, state] if exists else 0.0
        leaving = lost / fractions[date, state] if lost > 0 and gained > 0 else 0.0
        rate = leaving / gained if leaving else 0.0
        for to in range(UNSEEN):
            shares[state, to] = rate * max(fractions[other, to] - fractions[date, to], 0.0) if leaving else 0.0
        shares[state, UNSEEN] = 0.0
        shares[state, state if exists else UNSEEN] = 1 - leaving
