"""Compiling numerical kernels with numba. Importing this module does not import numba; defining a kernel does."""

from __future__ import annotations

import hashlib
import inspect
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

from .progress import Progress

_PACKAGE = __name__.rsplit(".", 2)[0]
_ANNOUNCEMENT = "Compiling the fast routines for this computer. This takes some seconds and happens only once."
#: By the thread that runs a job: its progress, until that has heard the announcement.
_unannounced: dict[int, list[Progress]] = {}


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Decorator: `numba.njit` without the GIL, cached on disk. Use it bare, or with njit's options.

    Kernels must not call `np.dot` or `np.linalg`, for which numba loads SciPy.
    A hot loop should not choose between an element's own value and another, as `a[i] = max(a[i], b)` does. LLVM makes
    that a masked store, which takes AMD's Zen 3 twelve times as long. Arithmetic avoids it, even adding a zero.
    """
    if function is None:
        return partial(kernel, **options)
    # numba names cache files by __qualname__ and watches only the function's own file.
    function.__qualname__ += "_" + _fingerprint(function.__module__)
    dispatcher = _njit()(function, nogil=True, no_cfunc_wrapper=True, **options)
    with suppress(RuntimeError):  # Neither the package's folder nor the user's cache can be written.
        dispatcher.enable_caching()
    return dispatcher


def subroutine(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Decorator for a function that only kernels call and that allocates no array.

    It compiles faster than a kernel, counts no references to its arguments and divides by zero as NumPy does.
    """
    if function is None:
        return partial(subroutine, **options)
    return _njit()(function, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=False, **options)


@contextmanager
def announcing(progress: Progress) -> Iterator[None]:
    """Log one line if a kernel has to be compiled inside the block, on whichever thread. Inner blocks add nothing."""
    thread = threading.get_ident()
    if thread in _unannounced:
        yield
        return
    _unannounced[thread] = [progress]
    try:
        yield
    finally:
        del _unannounced[thread]


@cache
def _njit() -> Callable[..., Any]:
    """`numba.njit`, with a listener in place that hears every compilation but no load from the cache."""
    import numba
    from numba.core import event

    class Announcer(event.Listener):
        def on_start(self, _: event.Event) -> None:
            for waiting in list(_unannounced.values()):  # numba compiles on one thread at a time.
                if waiting:
                    waiting.pop().info(_ANNOUNCEMENT)

        def on_end(self, _: event.Event) -> None:
            """The end needs no message."""

    event.register("numba:compile", Announcer())
    return numba.njit


@cache
def _fingerprint(module_name: str) -> str:
    """A digest of the module's import name and of the source of every engine module that it draws on.

    The name matters because a cache file records it, and QGIS imports these same files under another one.
    """
    modules = [sys.modules[module_name]]
    for module in modules:
        for value in list(vars(module).values()):
            home = inspect.getmodule(value) if callable(value) or inspect.ismodule(value) else None
            if home and home.__name__.startswith(_PACKAGE + ".") and home not in modules:
                modules.append(home)
    sources = sorted(Path(inspect.getfile(module)).read_bytes() for module in modules)
    # A number that is imported from another module is compiled in too, and does not say where it came from.
    numbers = [value for module in modules for value in vars(module).values() if isinstance(value, int | float)]
    return hashlib.sha256(b"".join([repr((module_name, numbers)).encode(), *sources])).hexdigest()[:10]
