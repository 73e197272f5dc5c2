"""What every fitted classifier is reduced to: plain arrays that turn features into class probabilities."""

from __future__ import annotations

from collections.abc import Mapping
from typing import ClassVar, Protocol

import numpy as np


class Predictor(Protocol):
    """Trees, a feed-forward network or a kernel machine. Using one imports neither scikit-learn nor SciPy."""

    kind: ClassVar[str]

    @property
    def n_features(self) -> int: ...

    @property
    def n_classes(self) -> int: ...

    def probabilities(self, features: np.ndarray, winner_only: bool = False) -> np.ndarray:
        """Classes x pixels, float32, from finite C-contiguous float32 features x pixels.

        Runs on the calling thread, releases the GIL and is safe to call from several threads at once.
        A pixel's result does not depend on which other pixels come with it.
        With `winner_only` it may save time by getting nothing right but which class is the most probable.
        """

    def arrays(self) -> dict[str, np.ndarray]:
        """Everything needed to rebuild the predictor, as numeric arrays."""

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Predictor:
        """The inverse of `arrays`. The arrays come from a file, so inconsistent ones raise ValueError."""
