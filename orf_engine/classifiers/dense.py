"""What the network and the kernel machine share: standardised input, a matrix product and checked arrays."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from ..files.checks import checked, require
from ..runtime.compiled import kernel
from ..spectra.classes import MAX_CLASSES

#: Pixels that pass through a predictor together: more if its working arrays would have under `_MIN_CELLS`, which leaves
#: most of the time to Python and to one thread, and fewer if they would exceed `_MAX_CELLS`.
_TILE = 256
_MIN_CELLS, _MAX_CELLS = 2**17, 2**21
#: Standardised values are capped here, far outside any spectrum, so that a fill value cannot overflow a sum.
_FAR = 1e6


@dataclass(frozen=True, eq=False)
class Frame:
    """The two ends of a predictor: feature f enters as `(x - centre[f]) * scale[f]`; score j is for `classes[j]`."""

    n_classes: int
    classes: np.ndarray
    centre: np.ndarray
    scale: np.ndarray

    @classmethod
    def of(cls, features: np.ndarray, classes: np.ndarray, n_classes: int) -> Frame:
        """The frame that gives each column of rows x features a mean of 0 and, unless constant, a variance of 1."""
        spread = features.std(axis=0, dtype=np.float64)
        scale = np.divide(1, spread, out=np.zeros_like(spread), where=np.ptp(features, axis=0) > 0)
        return cls(n_classes, classes, features.mean(axis=0, dtype=np.float64), scale)

    def standardised(self, rows: np.ndarray) -> np.ndarray:
        """Rows x features as the predictor sees them, float64."""
        return np.clip((rows - self.centre) * self.scale, -_FAR, _FAR)

    def probabilities(self, features: np.ndarray, scores: Callable[[np.ndarray], np.ndarray], width: int) -> np.ndarray:
        """The softmax of `scores` of standardised features x pixels, which works with `width` values a pixel."""
        if features.ndim != 2 or len(features) != len(self.centre):
            raise ValueError(f"expected {len(self.centre)} features x pixels, not an array of shape {features.shape}")
        shares = np.zeros((self.n_classes, features.shape[1]), np.float32)
        step = min(max(_TILE, _MIN_CELLS // width // 64 * 64), max(16, _MAX_CELLS // width))
        for start in range(0, features.shape[1], step):
            tile = self.standardised(features[:, start : start + step].T).T
            shares[self.classes, start : start + step] = softmax(scores(tile))
        return shares

    def arrays(self) -> dict[str, np.ndarray]:
        """The fields, under their own names."""
        return {name: np.asarray(value) for name, value in vars(self).items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Frame:
        """The inverse of `arrays`."""
        n_classes = int(checked(arrays, "n_classes", np.int64, ()))
        classes = checked(arrays, "classes", np.int64, (None,))
        ascending = classes.min() >= 0 and classes.max() < n_classes and np.all(np.diff(classes) > 0)
        require(n_classes <= MAX_CLASSES and ascending, "the classes are invalid")
        centre = checked(arrays, "centre", np.float64, (None,))
        return cls(n_classes, classes, centre, checked(arrays, "scale", np.float64, centre.shape))


@dataclass(frozen=True, eq=False)
class Framed:
    """A predictor that works inside a frame."""

    frame: Frame

    @property
    def n_features(self) -> int:
        return len(self.frame.centre)

    @property
    def n_classes(self) -> int:
        return self.frame.n_classes


def softmax(scores: np.ndarray) -> np.ndarray:
    """Probabilities from classes x pixels scores."""
    shares = np.exp(np.nan_to_num(scores - scores.max(axis=0)))
    return shares / sum(shares)  # class by class: NumPy would add up a lone pixel in another order


def affine(weights: np.ndarray, inputs: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """`weights @ inputs + offsets[:, None]`, in the type of `weights`.

    BLAS would start threads of its own under each mapping thread, and round a pixel by its place in the block.
    """
    sums = np.empty((len(weights), inputs.shape[1]), weights.dtype)
    sums[:] = offsets[:, None]
    _accumulate(np.ascontiguousarray(weights), np.ascontiguousarray(inputs, weights.dtype), sums)
    return sums


@kernel(fastmath={"contract"})
def _accumulate(weights: np.ndarray, inputs: np.ndarray, sums: np.ndarray) -> None:
    """Add the product to `sums`. Two outputs take six inputs at a time, which fills 16 vector registers."""
    outputs, depth = weights.shape
    paired, whole = outputs - outputs % 2, depth - depth % 6
    for k in range(0, whole, 6):
        x0, x1, x2, x3, x4, x5 = inputs[k], inputs[k + 1], inputs[k + 2], inputs[k + 3], inputs[k + 4], inputs[k + 5]
        for j in range(0, paired, 2):
            a0, a1, a2, a3, a4, a5 = weights[j, k : k + 6]
            b0, b1, b2, b3, b4, b5 = weights[j + 1, k : k + 6]
            for p in range(sums.shape[1]):
                v0, v1, v2, v3, v4, v5 = x0[p], x1[p], x2[p], x3[p], x4[p], x5[p]
                sums[j, p] = sums[j, p] + a0 * v0 + a1 * v1 + a2 * v2 + a3 * v3 + a4 * v4 + a5 * v5
                sums[j + 1, p] = sums[j + 1, p] + b0 * v0 + b1 * v1 + b2 * v2 + b3 * v3 + b4 * v4 + b5 * v5
    for j in range(outputs):
        for k in range(whole if j < paired else 0, depth):
            weight = weights[j, k]
            for p in range(sums.shape[1]):
                sums[j, p] += weight * inputs[k, p]
