"""Classifying one block of an image. `classify_block` is all that a thread or a cluster's worker runs."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ..forest.predict import most_probable
from ..model.model import Model
from ..model.smoothing import DISCRIMINANTS
from ..preparation.stages import Linear
from ..raster.maps.runner_up import code_type
from ..raster.pixels.block import Block
from .runner_up import runner_up_codes

#: The class index of a pixel without data.
NO_CLASS = 255
#: The novelty score is kept as a byte, in this many steps to the unit, and each discriminant as two bytes.
NOVELTY_STEPS, DISCRIMINANT_STEPS = 50, 32
#: A probability that is kept as a byte has this many steps, which hold the votes of 100 trees without rounding.
_VOTE_STEPS = 200


def record_type(n_classes: int, confidence: bool = False, probabilities: bool = False, edges: bool = False) -> np.dtype:
    """What is kept of each pixel until the map is written. `edges` adds what smoothing within edges needs.

    A confidence and probabilities come from a vote that does not stop early: smoothing the shares of one that did
    would move a class's area by several percent. Where only smoothing reads them, the probabilities are bytes.
    """
    fields: list[tuple] = [("index", np.uint8), ("novelty", np.uint8), ("sky", np.uint8)]
    if confidence:
        fields.append(("confidence", np.float32))
    if edges:
        fields.append(("discriminants", np.int16, (DISCRIMINANTS,)))
    if probabilities or edges:
        fields.append(("probabilities", np.float32 if probabilities or confidence else np.uint8, (n_classes,)))
    if not edges:  # Smoothing finds its own.
        fields.append(("runner_up", code_type(n_classes)))
    return np.dtype(fields)


def classify_block(
    model: Model,
    block: Block,
    record: np.dtype,
    chessboard: np.ndarray | None = None,
    check: Callable[[], object] = bool,
) -> np.ndarray:
    """Classify a block into rows x columns records. `check` is called often, and may raise to cancel.

    Smoothing pools the votes of neighbours. So if the records are to be smoothed, half of the forest votes on each
    colour of the `Grid.chessboard`. Without one, every tree votes on every pixel.
    """
    records = np.zeros(len(block), record)
    records["index"] = NO_CLASS
    whole = np.dtype((np.void, record.itemsize))  # NumPy copies a record a field at a time, but these whole.
    block = block.corrected(*model.correction)
    is_smoothed = "discriminants" in (record.names or ())
    turns: list[tuple[range | None, np.ndarray | None]] = [(None, None)]  # the trees that vote, and on which pixels
    if is_smoothed and model.halves and chessboard is not None:
        turns = [(half, chessboard == colour) for colour, half in enumerate(model.halves)]
    for voters, pixels in turns:
        for places, values in block.chunks(pixels):
            check()
            records.view(whole)[places] = _classify(model, values, voters, record).view(whole)
    return records.reshape(block.shape)


def _classify(model: Model, values: np.ndarray, voters: range | None, record: np.dtype) -> np.ndarray:
    """The records of bands x pixels."""
    names = record.names or ()
    winner_only = "confidence" not in names and "probabilities" not in names
    seen = model.recognise(values)
    probabilities = model.pixel_probabilities(values, seen, winner_only, voters)
    index, confidence = most_probable(probabilities)
    steps = np.ceil(np.minimum(seen.novelty, 5) * NOVELTY_STEPS)
    found = {
        "index": index.astype(np.uint8),
        "novelty": steps.astype(np.uint8),
        "sky": seen.sky,
        "confidence": confidence,
    }
    if "probabilities" in names:
        in_steps = record["probabilities"].base == np.uint8
        found["probabilities"] = (probabilities * _VOTE_STEPS + 0.5).astype(np.uint8) if in_steps else probabilities
    if "runner_up" in names:
        found["runner_up"] = runner_up_codes(probabilities)
    if "discriminants" in names:
        found["discriminants"] = _project(values, model.discriminants)
    records = np.empty(values.shape[1], record)
    for name in names:
        # Given all the planes at once, NumPy would loop over them innermost, which is far slower.
        for plane, content in zip(np.atleast_2d(records[name].T), np.atleast_2d(found[name]), strict=True):
            plane[:] = content
    return records


def is_novel(records: np.ndarray) -> np.ndarray:
    """Which pixels are none of the classes, or are cloud."""
    return records["novelty"] > NOVELTY_STEPS


def _project(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The discriminants of bands x pixels, in whole steps."""
    steps = weights * np.float32(DISCRIMINANT_STEPS)
    found = Linear.of(np.arange(len(values)), steps[:, :-1], steps[:, -1]).apply(values)
    return found.clip(-32767, 32767).astype(np.int16)
