"""The older forms of any estimator's columns."""

from typing import Any

from csboost._utils.typing import Fields

# The last columns that were upgraded, and the result: the members of an ensemble share theirs.
_last: list[tuple[Any, Any]] = [(None, None)]


def to_version_3(attributes: Fields, state: Fields) -> None:
    if "columns" in state:
        state["columns"] = upgraded_columns(state["columns"])


def upgraded_columns(columns: Any) -> Any:
    """Version 2 noted which columns were nearly full, for a warning that the profile now gives."""
    given, upgraded = _last[0]
    if given is columns:
        return upgraded
    if type(columns) is not tuple or not any(map(_has_is_full, columns)):
        return columns
    upgraded = tuple(_without_is_full(one) if _has_is_full(one) else one for one in columns)
    _last[0] = columns, upgraded
    return upgraded


def _has_is_full(column: Any) -> bool:
    return type(column) is dict and "is_full" in column


def _without_is_full(column: Fields) -> Fields:
    return {key: value for key, value in column.items() if key != "is_full"}
