"""The log, progress bar and cancel button of a running job."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from ..errors import Cancelled

T = TypeVar("T")
#: Messages that wait to be logged, each with the function that is to log it.
Notes = list[tuple[Callable[[str], None], str]]


def _ignore(_: object) -> None:
    """Discard a message."""


@dataclass(frozen=True)
class Progress:
    """Callbacks into whichever interface runs the job. The default is silent and never cancels."""

    info: Callable[[str], None] = _ignore
    warn: Callable[[str], None] = _ignore
    show: Callable[[float], None] = _ignore
    cancelled: Callable[[], bool] = bool

    def check(self) -> None:
        """Raise `Cancelled` if the user has asked to stop."""
        if self.cancelled():
            raise Cancelled

    def update(self, fraction: float) -> None:
        """Report the share of the work done, from 0 to 1, and check for a cancel."""
        self.show(fraction)
        self.check()

    def part(self, start: float, stop: float) -> Progress:
        """The progress of a step that fills the bar from `start` to `stop`."""
        return replace(self, show=lambda fraction: self.show(start + fraction * (stop - start)))

    def quiet(self) -> Progress:
        """The same bar and cancel button without the log, for work that is repeated in folds."""
        return replace(self, info=_ignore, warn=_ignore)

    def holding_back(self, notes: Notes) -> Progress:
        """The same cancel button without the bar, for work on another thread. Its messages are added to `notes`."""
        return Progress(
            info=lambda text: notes.append((self.info, text)),
            warn=lambda text: notes.append((self.warn, text)),
            cancelled=self.cancelled,
        )

    def steps(self, items: Sequence[T]) -> Iterator[tuple[T, Progress]]:
        """Each item with an equal part of the bar."""
        for index, item in enumerate(items):
            self.update(index / len(items))
            yield item, self.part(index / len(items), (index + 1) / len(items))


SILENT = Progress()
