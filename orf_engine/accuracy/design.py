"""The strata and weights that reference points carry."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..classes import label_key
from ..errors import OrfError
from ..jobs.assess import STRATUM_FIELD, STRATUM_SIZE_FIELD, WEIGHT_FIELD, ReferenceDesign
from ..vectors import Features
from .estimates import AreaSample
from .matrix import ratio

#: A sample's strata may add up to this much less than the map, through rounding or another projection.
_FRAME_TOLERANCE = 0.01


@dataclass(frozen=True, eq=False)
class PointDesign:
    """A stratum and a weight for each feature of a layer."""

    strata: np.ndarray
    weights: np.ndarray
    #: The area that the points were drawn from, if they state it. The weights then add up to it.
    frame: float | None

    def sample(
        self, features: np.ndarray, mapped: np.ndarray, usable: np.ndarray, areas: np.ndarray
    ) -> tuple[AreaSample, np.ndarray]:
        """The sample of points with these feature and map class indices, on a map whose classes have these areas.

        A point on the map that is not `usable` passes its weight on to the others in its stratum. A point off the map
        stays, because it tells how much of its stratum is. Also returns the mask of the points that stay.
        """
        strata, inside = self.strata[features], mapped >= 0
        drawn = self.weights[features] * (areas.sum() - self._outside_frame(mapped, areas))
        drawn /= self.weights[features] @ inside
        gain = ratio(np.bincount(strata, drawn * inside), np.bincount(strata, drawn * usable))[strata]
        lost = inside & np.isnan(gain)
        unsampled = np.bincount(mapped[lost], drawn[lost], len(areas)).astype(float)
        shortfall = np.maximum(areas - np.bincount(mapped[inside], drawn[inside], len(areas)), 0).round(8)
        unsampled += np.nan_to_num(ratio(shortfall, shortfall.sum())) * self._outside_frame(mapped, areas)
        kept = usable | ~inside
        return AreaSample(np.where(inside, drawn * gain, drawn)[kept], strata[kept], unsampled=unsampled), kept

    def _outside_frame(self, mapped: np.ndarray, areas: np.ndarray) -> float:
        """The area of the map that the points were not drawn from, or whose stratum has been deleted."""
        gap = 0 if self.frame is None else areas.sum() - self.frame
        without_points = areas[np.bincount(mapped[mapped >= 0], minlength=len(areas)) == 0].any()
        return gap if gap > areas.sum() * (1e-6 if without_points else _FRAME_TOLERANCE) else 0.0


def read_design(features: Features, options: ReferenceDesign) -> PointDesign | None:
    """The design that the points carry, or None if they have no weights."""
    present = {name.casefold() for name in features.fields}
    stratum_field = options.stratum_field or (STRATUM_FIELD if STRATUM_FIELD in present else None)
    weight_field = options.weight_field or (WEIGHT_FIELD if stratum_field and WEIGHT_FIELD in present else None)
    if not weight_field:
        if options.stratum_field:
            raise OrfError("Points with strata of their own also need a weight field: the area that each stands for.")
        return None
    weights = _positive(features, weight_field)
    names = features.column(stratum_field) if stratum_field else [""] * len(features)
    _, first, strata = np.unique([label_key(name) for name in names], return_index=True, return_inverse=True)
    if STRATUM_SIZE_FIELD not in present or label_key(stratum_field) != STRATUM_FIELD:
        return PointDesign(strata, weights, None)
    sizes = _positive(features, STRATUM_SIZE_FIELD)
    if not np.allclose(sizes, sizes[first][strata]):
        raise OrfError(
            f"{features.name} mixes points from different samples: '{STRATUM_SIZE_FIELD}' varies within a stratum. "
            "Assess each sample on its own."
        )
    # The stated sizes keep the weights right after points have been deleted or filtered out.
    return PointDesign(strata, weights * sizes / np.bincount(strata, weights)[strata], float(sizes[first].sum()))


def _positive(features: Features, field: str) -> np.ndarray:
    problem = (
        f"The field '{field}' of {features.name} needs a number above zero for every point. "
        "Points that were added by hand are not part of the random sample: remove them."
    )
    try:
        numbers = np.array(features.column(field), float)
    except (TypeError, ValueError) as error:
        raise OrfError(problem) from error
    if not (np.isfinite(numbers) & (numbers > 0)).all():
        raise OrfError(problem)
    return numbers
