"""Classifying windows on a Dask cluster. The workers read the image; the map is written where the job runs."""

from __future__ import annotations

import asyncio
import io
import os
import pkgutil
from collections.abc import Generator, Iterator
from concurrent.futures import CancelledError, wait
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import numpy as np
from rasterio.windows import Window

from .. import __version__
from ..errors import OrfError
from ..model.model import Model
from ..model.storage import read_model, save_model
from ..raster.pixels.reader import ImageSpec, Reader
from ..runtime.progress import Progress
from ..runtime.threads import thread_map
from .classify_block import classify_block
from .make_map import Engine, Plan

_CONNECT_SECONDS, _POLL_SECONDS = 15, 0.25


def work(
    version: str,
    model: bytes,
    image: tuple[str, str, bool, float, float],
    run: str,
    indexes: np.ndarray,
    record: np.dtype,
    window: Window,
    keep: np.ndarray | None,
) -> np.ndarray | str:
    """What a worker runs: the records of one window, or the message of an OrfError."""
    if version != __version__:
        return f"A worker runs Oblique Forest {__version__}, and this job {version}. Install one release on all."
    try:
        with _reader(ImageSpec(*image), run) as reader:
            block = reader.stored(window, indexes, keep)
            return classify_block(_model(model), block, record, reader.grid.chessboard(window))
    except OrfError as error:
        return f"On a worker: {error}"


@lru_cache(maxsize=8)
def _reader(image: ImageSpec, run: str) -> Reader:
    """A product's metadata are read once in a run, and afresh in the next."""
    return image.open()


@lru_cache(maxsize=2)
def _model(content: bytes) -> Model:
    return read_model(io.BytesIO(content), "the model")


class _InstalledWork:
    """Arrives at a worker as `work` of the pip package, also from QGIS, where this module has another name."""

    __name__ = "orf-window"

    def __call__(self, *arguments: Any) -> np.ndarray | str:
        return work(*arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        return pkgutil.resolve_name, ("orf_engine.mapping.cluster:work",)


@contextmanager
def on_cluster(address: str, progress: Progress) -> Iterator[tuple[Engine, int]]:
    """The engine that uses the cluster at this address, and the number of its threads."""
    try:
        from distributed import Client
    except ImportError as error:
        raise OrfError('A cluster needs Dask. Install it with: pip install "dask[distributed]"') from error
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise OrfError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        threads = sum(client.nthreads().values())
        progress.info(f"The cluster has {threads} threads." if threads else "Waiting for the cluster's first worker.")
        threads = max(threads, 1)
        yield lambda plan, progress: _run(client, threads, plan, progress), threads


def _run(client: Any, threads: int, plan: Plan, progress: Progress) -> Generator[np.ndarray, None, None]:
    content = io.BytesIO()
    save_model(plan.model, content)
    # As the result of a task, unlike scattered data, the model is made again if its worker dies.
    model = client.submit(bytes, content.getvalue(), key=f"orf-model-{plan.model.id}-{os.urandom(4).hex()}")
    image = tuple(plan.cube.spec.absolute())  # plain, because the engine's modules have other names in QGIS

    def classify(window: Window) -> np.ndarray:
        arguments = (__version__, model, image, model.key, plan.indexes, plan.record, window, plan.cube.inside(window))
        result = _fetch(client, client.submit(_InstalledWork(), *arguments, pure=False), progress)
        if isinstance(result, str):
            raise OrfError(result)
        return result

    yield from thread_map(classify, plan.windows, 2 * threads, progress)


def _fetch(client: Any, future: Any, progress: Progress) -> np.ndarray | str:
    """A task's result. Dask's own timeout cannot serve to poll: it cancels a transfer that other tasks share."""
    from distributed import KilledWorker

    fetching = asyncio.run_coroutine_threadsafe(client.gather(future, asynchronous=True), client.loop.asyncio_loop)
    try:
        while not fetching.done():
            progress.check()
            wait([fetching], _POLL_SECONDS)
        return fetching.result()
    except (KilledWorker, CancelledError, OSError, ImportError, RuntimeError) as error:
        raise OrfError(
            f"The cluster could not do the work ({error}). The scheduler and the workers need oblique-forest installed."
        ) from error
