"""What the classes of a map mean for an infestation, and the kinds of change between two dates."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import compress

import numpy as np

from ..classes import UNKNOWN_COLOUR, Classes, label_key
from ..errors import OrfError
from ..raster.classified import ClassRaster, is_unknown

#: The state of a pixel. UNSEEN is no-data or the Unknown class.
INFESTED, HEALTHY, WATER, OTHER, UNSEEN = range(5)
STATE_NAMES = ("Infested", "Healthy", "Open water", "Other")
STATE_COLOURS = ("#d55e00", "#009e73", "#0072b2", UNKNOWN_COLOUR)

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


def infested_by_name(names: Sequence[str]) -> np.ndarray:
    """A mask of the names that say 'infested'."""
    return np.array([_state_by_name(name) == INFESTED for name in names], bool)


def _state_by_name(name: str) -> int:
    words = " ".join(re.findall(r"[^\W_]+", label_key(name)))
    if re.search(r"\b(not |non ?|un ?)infested\b", words) or re.search(r"(?<!not )(?<!non )(?<!un )\bhealthy\b", words):
        return HEALTHY
    if re.search(r"\binfested\b", words):
        return INFESTED
    return UNSEEN if is_unknown(name) else WATER if re.search(r"\bwater$", words) else OTHER


class Roles:
    """The classes that the user counts as infested, healthy and open water. Where none is given, names decide."""

    def __init__(self, rasters: Sequence[ClassRaster], *given: Sequence[str]) -> None:
        self._given = [[label_key(item) for item in items] for items in given]
        self._other = OTHER
        maps = [raster.classes for raster in rasters]
        known = {key for classes in maps for key in (*map(label_key, classes.names), *map(str, classes.codes))}
        listing = ", ".join(dict.fromkeys(name for classes in maps for name in classes.names))
        if missing := [item for items in given for item in items if label_key(item) not in known]:
            raise OrfError(f"No map has a class '{missing[0]}'. The classes are: {listing}.")
        self._check_codes(maps)
        found = [self.states(classes) for classes in maps]
        for state in (INFESTED, HEALTHY):
            if state not in np.concatenate(found):
                raise OrfError(f"Say which classes count as {STATE_NAMES[state].lower()}. The classes are: {listing}.")
        # A map may lack plants, but not because it calls them something else.
        with_plants = [(states <= HEALTHY).any() for states in found]
        familiar = {label_key(name) for classes in compress(maps, with_plants) for name in classes.names}
        for raster, plants in zip(rasters, with_plants, strict=True):
            if not plants and not familiar.issuperset(map(label_key, raster.classes.names)):
                raise OrfError(
                    f"No class of {raster.name} ({', '.join(raster.classes.names)}) counts as infested or healthy. "
                    "List the infested and the healthy classes of every map."
                )
        self._other = OTHER if WATER in np.concatenate(found) else WATER

    def _check_codes(self, maps: Sequence[Classes]) -> None:
        """A code that the user gives must not mean different classes on different dates."""
        for items in self._given:
            for code in filter(str.isdecimal, items):
                pairs = [pair for classes in maps for pair in zip(classes.names, classes.codes, strict=True)]
                names = {label_key(name): name for name, own in pairs if str(own) == code and name != code}
                if len(names) > 1:
                    raise OrfError(
                        f"The code {code} is {' on one map and '.join(names.values())} on another. Use names."
                    )

    def states(self, classes: Classes) -> np.ndarray:
        """The state of each class."""
        keys = [label_key(name) for name in classes.names]
        states = []
        for name, key, code in zip(classes.names, keys, map(str, classes.codes), strict=True):
            chosen = [
                state for state, items in enumerate(self._given) if key in items or (code in items and code not in keys)
            ]
            if len(chosen) > 1:
                raise OrfError(f"The class '{name}' is listed twice. It is either infested, healthy or open water.")
            state = _state_by_name(name)
            if state == OTHER or (state < OTHER and self._given[state]):
                state = self._other
            states.append(chosen[0] if chosen else state)
        return np.array(states, np.int8)
