"""The states that a pixel can be in, and the kinds of change between two dates."""

from __future__ import annotations

import numpy as np

from ..spectra.classes import UNKNOWN_COLOUR, Classes

#: The state of a pixel. UNSEEN is no-data, Unknown, cloud and the like.
INFESTED, HEALTHY, WATER, OTHER, UNSEEN = range(5)
STATE_NAMES = ("Infested", "Healthy", "Open water", "Other cover", "Not seen")
STATE_COLOURS = ("#d55e00", "#009e73", "#0072b2", "#e3dcc3", UNKNOWN_COLOUR)

CHANGES = Classes(
    (
        *("Newly infested", "Recovered", "Cleared to open water", "Unchanged: infested", "Unchanged: healthy"),
        *("New healthy growth", "Other change", "Unchanged: other"),
    ),
    tuple(range(1, 9)),
    ("#d55e00", "#009e73", "#0072b2", "#f5c6a0", "#c4e6d9", "#f0e442", "#882255", "#eceeef"),
)
NEWLY_INFESTED, RECOVERED, CLEARED = range(3)
#: The index in CHANGES for an earlier state (row) and a later one (column).
CHANGE_OF = np.array([[3, 1, 2, 6], [0, 4, 2, 6], [0, 5, 7, 6], [0, 5, 6, 7]])
