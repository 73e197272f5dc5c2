"""Classifying one block of an image. `classify_block` is all that a thread or a cluster's worker runs."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ..model.model import Model
from ..raster.block import Block
from ..runtime.compiled import kernel

#: The class index of a pixel without data.
NO_DATA = 255
#: Unlikeness is kept as a byte, in this many steps to the unit.
UNLIKENESS_STEPS = 50


def record_type(n_classes: int, confidence: bool, probabilities: bool) -> np.dtype:
    """What is kept of each pixel until the map is written."""
    fields: list[tuple] = [("index", np.uint8), ("unlikeness", np.uint8)]
    fields += [("confidence", np.float32)] if confidence else []
    fields += [("probabilities", np.float32, (n_classes,))] if probabilities else []
    return np.dtype(fields)


def classify_block(model: Model, block: Block, record: np.dtype, check: Callable[[], object] = bool) -> np.ndarray:
    """Rows x columns records. `check` is called often, and may raise to cancel."""
    records = np.zeros(len(block), record)
    records["index"] = NO_DATA
    for places, values in block.chunks():
        check()
        values = model.in_training_units(values)
        probabilities = model.block_probabilities(values, winner_only=record.names == ("index", "unlikeness"))
        index, confidence = most_probable(probabilities)
        steps = np.minimum(np.ceil(model.novelty.score(values) * UNLIKENESS_STEPS), 5 * UNLIKENESS_STEPS)
        found = {"index": index, "unlikeness": steps, "confidence": confidence, "probabilities": probabilities.T}
        for name in record.names or ():
            records[name][places] = found[name]
    return records.reshape(block.shape)


@kernel
def most_probable(probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first most probable class of classes x pixels probabilities, and its probability."""
    index, best = np.zeros(probabilities.shape[1], np.uint8), np.zeros(probabilities.shape[1], np.float32)
    for k in range(len(probabilities)):
        row = probabilities[k]
        for i in range(len(row)):
            index[i] = np.uint8(k) if row[i] > best[i] else index[i]
            best[i] = max(row[i], best[i])
    return index, best
