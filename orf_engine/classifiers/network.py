"""A fitted feed-forward network, as plain arrays."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..files.checks import checked, require
from .dense import Frame, Framed, affine

#: The codes of the hidden layers' activation in a model file.
RELU, LOGISTIC = 0, 1


@dataclass(frozen=True, eq=False)
class Network(Framed):
    """Layer i turns x into `weights[i] @ x + biases[i]`, in float32.

    The activation follows every layer but the last, whose softmax gives the probabilities.
    """

    kind: ClassVar[str] = "network"

    activation: int
    weights: tuple[np.ndarray, ...]  # outputs x inputs
    biases: tuple[np.ndarray, ...]

    def probabilities(self, features: np.ndarray, winner_only: bool = False) -> np.ndarray:
        """Classes x pixels, float32, from finite features x pixels."""
        return self.frame.probabilities(features, self._scores, max(max(layer.shape) for layer in self.weights))

    def arrays(self) -> dict[str, np.ndarray]:
        """The frame's arrays, `activation`, and `weights_0`, `biases_0` and so on."""
        arrays = self.frame.arrays() | {"activation": np.array(self.activation)}
        for layer, (weights, biases) in enumerate(zip(self.weights, self.biases, strict=True)):
            arrays |= {f"weights_{layer}": weights, f"biases_{layer}": biases}
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Network:
        """The inverse of `arrays`. Each layer must fit the one before it."""
        frame = Frame.from_arrays(arrays)
        activation = int(checked(arrays, "activation", np.int64, ()))
        require(activation in (RELU, LOGISTIC), "the activation is unknown")
        weights, biases, width = [], [], len(frame.centre)
        for layer in range(
            len({name.partition("_")[2] for name in arrays if name.startswith(("weights_", "biases_"))})
        ):
            weights.append(checked(arrays, f"weights_{layer}", np.float32, (None, width)))
            width = len(weights[-1])
            biases.append(checked(arrays, f"biases_{layer}", np.float32, (width,)))
        require(weights and width == len(frame.classes), "the last layer does not have an output for each class")
        return cls(frame, activation, tuple(weights), tuple(biases))

    def _scores(self, tile: np.ndarray) -> np.ndarray:
        for weights, biases in zip(self.weights[:-1], self.biases[:-1], strict=True):
            tile = activate(affine(weights, tile, biases), self.activation)
        return affine(self.weights[-1], tile, self.biases[-1])


def activate(sums: np.ndarray, activation: int) -> np.ndarray:
    """The outputs of hidden neurons. `sums` is overwritten."""
    if activation == RELU:
        return np.maximum(sums, 0, out=sums)
    sums *= 0.5  # The logistic function, in a form that cannot overflow.
    np.tanh(sums, out=sums)
    sums += 1
    sums *= 0.5
    return sums
