"""Checks on constructor arguments, each raising a ValueError that names the argument."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from numbers import Integral, Real
from typing import Any

import numpy as np
from joblib import cpu_count
from sklearn.utils import check_random_state

_MAX_THREADS = 256
_CELLS_PER_THREAD = 25_000  # on fewer, waking a thread costs more than it saves
_is_one_of_many = ContextVar("is_one_of_many", default=False)


def check_option(name: str, value: Any, options: tuple[str, ...]) -> str:
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} must be one of {list(options)}; got {value!r}.")
    return value


def check_flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False; got {value!r}.")
    return bool(value)


def check_integer(name: str, value: Any, low: int, high: float = np.inf) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool) or not low <= int(value) <= high:
        bounds = f"of at least {low}" if high == np.inf else f"from {low} to {high}"
        raise ValueError(f"{name} must be an integer {bounds}; got {value!r}.")
    return int(value)


def check_real(name: str, value: Any, high: float = 1e100, *, allow_zero: bool = False) -> float:
    """A number above 0 and at most `high`."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    number = value.item() if isinstance(value, np.generic) else value  # `high` overflows a float32
    if not is_number or not (0 < number <= high or (allow_zero and number == 0)):
        low = "[0" if allow_zero else "(0"
        raise ValueError(f"{name} must be a number in {low}, {high:g}]; got {value!r}.")
    return float(value)


def check_share(name: str, value: Any) -> float:
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise ValueError(f"{name} must be a number above 0 and below 1; got {value!r}.")
    return float(value)


def check_verbose(value: Any) -> None:
    if not isinstance(value, Integral):
        raise ValueError(f"verbose must be an integer; got {value!r}.")


def count_threads(n_jobs: Any, n_cells: float = np.inf) -> int:
    """None is as many as are available and worth starting for a table of this size.

    Otherwise it is scikit-learn's convention: -1 is every core, and -2 all but one.
    """
    if n_jobs is None:
        if n_cells < 2 * _CELLS_PER_THREAD or _is_one_of_many.get():
            return 1
        return int(min(_available_threads(), n_cells / _CELLS_PER_THREAD, _MAX_THREADS))
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or an integer other than 0; got {n_jobs!r}.")
    asked = int(n_jobs)
    return min(asked if asked > 0 else max(_n_cores() + 1 + asked, 1), _MAX_THREADS)


@contextmanager
def one_thread_by_default() -> Iterator[None]:
    """For a task whose scheduler already keeps the cores busy."""
    token = _is_one_of_many.set(True)
    try:
        yield
    finally:
        _is_one_of_many.reset(token)


def _available_threads() -> int:
    # joblib and Dask tell their worker processes their share of the cores in this variable.
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return min(int(limit), _n_cores()) if limit.isdecimal() and int(limit) > 0 else _n_cores()


@cache
def _n_cores() -> int:
    """Cached, since reading a container's limits takes longer than scoring a row."""
    return cpu_count()


def draw_seeds(random_state: Any, n: int) -> Iterator[int]:
    try:
        generator = check_random_state(random_state)
    except ValueError as error:
        raise ValueError(f"random_state: {error}") from None
    return (generator.randint(2**31 - 1) for _ in range(n))
