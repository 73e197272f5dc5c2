"""Keeping BLAS on one thread while the engine runs threads of its own."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

_lock = threading.Lock()
_limit = ExitStack()
_holders: set[object] = set()


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Many small products are up to ten times slower on BLAS's threads, and round by how many there are.

    The setting belongs to the whole process, so it is put back when the last of any overlapping blocks ends.
    """
    holder = object()
    with _lock:
        if not _holders:
            _limit.enter_context(_libraries().limit(limits=1, user_api="blas"))
        _holders.add(holder)
    try:
        yield
    finally:
        with _lock:
            _holders.remove(holder)
            if not _holders:
                _limit.close()


@cache
def _libraries() -> Any:
    import scipy.linalg  # noqa: F401  SciPy may bring a BLAS of its own, which must be loaded to be found.
    from threadpoolctl import ThreadpoolController  # It comes with scikit-learn.

    return ThreadpoolController()
