"""Warnings that point at the user's line, however deep in the library they arise."""

import inspect
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_LIBRARIES = {"contextlib", "csboost", "joblib", "sklearn"}
_collector: ContextVar[list[str] | None] = ContextVar("collector", default=None)


class DataWarning(UserWarning):
    """The result is right, but something in the data deserves a look."""


class Advice(str):
    """A message about the costs or the learner that was chosen, and not about the data."""


@contextmanager
def collected() -> Iterator[list[str]]:
    """Keep this thread's messages, for a worker to send to the user's process."""
    messages: list[str] = []
    token = _collector.set(messages)
    try:
        yield messages
    finally:
        _collector.reset(token)


def warn(message: str) -> None:
    if (messages := _collector.get()) is not None:
        messages.append(message)
        return
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in _LIBRARIES:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, DataWarning, stacklevel=level)
