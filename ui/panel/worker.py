"""One background thread for the preview, on which a newer request replaces an older one of the same kind."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Event
from typing import Any, NamedTuple

from qgis.PyQt.QtCore import QObject, QTimer, pyqtSignal

from ...orf_engine.errors import OrfError
from ...orf_engine.runtime.compiled import announcing
from ...orf_engine.runtime.progress import Progress

_POLL_MILLISECONDS = 15


class _Request(NamedTuple):
    future: Future[Any]
    stop: Event
    deliver: Callable[[Any], None]
    complain: Callable[[str], None]


class Worker(QObject):
    """The thread never touches Qt: a timer collects its results, so it may outlive the panel."""

    #: Whether there is work to do, and why it is slow if it is compiling.
    stateChanged = pyqtSignal(bool, str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._pool = ThreadPoolExecutor(1, thread_name_prefix="orf-preview")
        self._requests: dict[str, _Request] = {}
        self._remark = ""
        self._timer = QTimer(self, interval=_POLL_MILLISECONDS, timeout=self._collect)

    @property
    def busy(self) -> bool:
        return bool(self._requests)

    def submit(
        self,
        kind: str,
        work: Callable[[Progress], Any],
        deliver: Callable[[Any], None],
        complain: Callable[[str], None],
    ) -> None:
        """Run `work` after the requests that are waiting. Its result or its problem is handed over on this thread."""
        self.cancel(kind)
        stop = Event()
        future = self._pool.submit(self._do, work, Progress(cancelled=stop.is_set))
        self._requests[kind] = _Request(future, stop, deliver, complain)
        self._timer.start()

    def cancel(self, *kinds: str) -> None:
        """Drop the requests of these kinds."""
        for kind in self._requests.keys() & kinds:
            request = self._requests.pop(kind)
            request.stop.set()
            request.future.cancel()

    def finish_with(self, tidy: Callable[[], None]) -> None:
        """Drop every request, and call `tidy` on the thread once the running one has stopped."""
        self.cancel(*self._requests)
        self._pool.submit(tidy)

    def shut_down(self) -> None:
        """Let the thread end without waiting for it."""
        self._timer.stop()
        self._pool.shutdown(wait=False)

    def _do(self, work: Callable[[Progress], Any], progress: Progress) -> Any:
        with announcing(Progress(info=self._remember)):
            return work(progress)

    def _remember(self, remark: str) -> None:
        self._remark = remark

    def _collect(self) -> None:
        while self._requests and (first := next(iter(self._requests.items())))[1].future.done():
            kind, request = first
            del self._requests[kind]
            try:
                request.deliver(request.future.result())
            except OrfError as error:
                request.complain(str(error))
        if not self._requests:
            self._timer.stop()
            self._remark = ""
        self.stateChanged.emit(self.busy, self._remark)
