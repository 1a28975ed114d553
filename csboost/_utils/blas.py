"""Keeps NumPy's matrix products to the calling thread."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from threading import Lock

from threadpoolctl import ThreadpoolController


class _SharedLimit:
    """The limit is the whole process's, so the first caller sets it and the last one lifts it."""

    def __init__(self) -> None:
        self._lock, self._n_callers = Lock(), 0

    def enter(self) -> None:
        with self._lock:
            if not self._n_callers:
                self._limit = _controller().limit(limits=1, user_api="blas")
            self._n_callers += 1

    def leave(self) -> None:
        with self._lock:
            self._n_callers -= 1
            if not self._n_callers:
                self._limit.restore_original_limits()


_LIMIT = _SharedLimit()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For small products, which BLAS's own threads would slow and `n_jobs` could not govern."""
    _LIMIT.enter()
    try:
        yield
    finally:
        _LIMIT.leave()


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()
