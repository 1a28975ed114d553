"""Users' names and values, as they are written into any output."""

from typing import Any


def one_line(value: Any) -> str:
    """Escape line breaks and terminal controls, which would break a table, a tree or a label."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in str(value))
