"""The public data sets, their splits, and the helpers that every benchmark shares."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from tools.public_data import (
    DATA,
    FEW_BANDS,
    PANEL,
    SCENES,
    TURNS,
    Dataset,
    load,
    load_scene,
    oriented,
    scene_paths,
    splits,
)

__all__ = [
    "DATA",
    "FEW_BANDS",
    "PANEL",
    "SCENES",
    "TURNS",
    "Dataset",
    "best_time",
    "load",
    "load_scene",
    "oriented",
    "print_table",
    "scene_paths",
    "splits",
]


def best_time(
    work: Callable[[], object], repeats: int = 3, enough: float = np.inf, clock: Callable[[], float] = time.perf_counter
) -> float:
    """The shortest of several times of `work`, in seconds. It is not repeated after `enough` seconds in all."""
    times: list[float] = []
    while len(times) < repeats and sum(times) < enough:
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


def print_table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, each row as soon as it is ready."""
    print("| " + " | ".join(map(str, header)) + " |\n" + "|---" * len(header) + "|")
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()
