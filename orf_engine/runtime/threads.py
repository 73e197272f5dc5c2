"""Thread pools. Inside QGIS the engine cannot start processes, so all parallel work runs on threads."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager, suppress
from typing import Generic, TypeVar

from .progress import SILENT, Notes, Progress

T = TypeVar("T")
R = TypeVar("R")

_CANCEL_POLL_SECONDS = 0.1


class Spares(Generic[T]):
    """Things that one thread leaves for the next, such as workspaces and open files. A pickled copy has none."""

    def __init__(self) -> None:
        self._idle: list[T] = []

    @contextmanager
    def borrowed(self, make: Callable[[], T]) -> Iterator[T]:
        """One that no other thread is using. It is made if there is none."""
        try:
            spare = self._idle.pop()
        except IndexError:
            spare = make()
        try:
            yield spare
        finally:
            self._idle.append(spare)

    def drain(self) -> Iterator[T]:
        """Hand over those that are not in use."""
        with suppress(IndexError):
            while True:
                yield self._idle.pop()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Spares, ()


def thread_count(requested: int | None = None) -> int:
    """The number of threads to use: `requested` if it is positive, otherwise one for each available core."""
    if requested and requested > 0:
        return requested
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def thread_map(
    function: Callable[[T], R], items: Sequence[T], threads: int | None = None, progress: Progress = SILENT
) -> Generator[R, None, None]:
    """`function` of each item, in order. Workers run only a little ahead of the consumer, which bounds memory."""
    workers = min(thread_count(threads), len(items))
    if workers <= 1:
        for item, _ in progress.steps(items):
            yield function(item)
        return
    pool = ThreadPoolExecutor(workers, thread_name_prefix="orf")
    pending: deque[Future[R]] = deque()
    try:
        for done in range(len(items)):
            queued = done + len(pending)
            pending.extend(pool.submit(function, item) for item in items[queued : done + 2 * workers])
            while not wait([pending[0]], _CANCEL_POLL_SECONDS).done:
                progress.check()
            progress.update((done + 1) / len(items))
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def side_by_side(work: Callable[[T, Progress], None], items: Sequence[T], at_once: int, progress: Progress) -> None:
    """Do the work for several items at once. The log reads as if each had had its turn."""
    if min(at_once, len(items)) <= 1:
        for item, part in progress.steps(items):
            work(item, part)
        return

    def notes_of(item: T) -> Notes:
        notes: Notes = []
        work(item, progress.holding_back(notes))
        return notes

    with closing(thread_map(notes_of, items, at_once, progress)) as finished:
        for notes in finished:
            for log, text in notes:
                log(text)
