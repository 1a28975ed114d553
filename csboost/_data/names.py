"""The names of a table's columns: remembering them, checking them, and finding them by name."""

from collections.abc import Hashable, Iterable, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from csboost._data.table import Table, read_table
from csboost._utils.text import one_line
from csboost._utils.warnings import warn


def declared_nominal(categorical_features: Any, names: list[Any]) -> set[int]:
    """The positions of the columns that `categorical_features` names, numbers or masks."""
    return declared_columns(categorical_features, names, "categorical_features", "from_dtype")


def declared_columns(given: Any, names: list[Any], argument: str, default: str) -> set[int]:
    """The positions of the columns that an argument lists; none if it is the word `default`."""
    if given is None or (isinstance(given, str) and given == default):
        return set()
    if isinstance(given, str) or not np.iterable(given):
        raise ValueError(
            f"{argument} must be {default!r} or a list of column names, positions or booleans; "
            f"got {given!r}."
        )
    items = list(given)
    if items and all(isinstance(item, bool | np.bool_) for item in items):
        if len(items) != len(names):
            raise ValueError(f"{argument} has {len(items)} booleans for {len(names)} columns.")
        return set(np.flatnonzero(items).tolist())
    return {_position(item, names, argument) for item in items}


def input_attributes(table: Table) -> dict[str, Any]:
    """`n_features_in_` and, where the columns have text names, `feature_names_in_`."""
    attributes: dict[str, Any] = {"n_features_in_": table.shape[1], "_column_labels": None}
    if _has_text_names(table):
        attributes["feature_names_in_"] = np.array(_labels(table.names), object)
    elif table.has_names:
        # scikit-learn does not check other names, such as the numbers that a pivot leaves.
        attributes["_column_labels"] = _labels(table.names)
    return attributes


def fitted_names(estimator: Any) -> Sequence[str] | None:
    """A list of the names in fit; a tuple if they were not text, and None if there were none."""
    names = getattr(estimator, "feature_names_in_", None)
    return getattr(estimator, "_column_labels", None) if names is None else names.tolist()


def match_columns(estimator: Any, table: Table) -> Table:
    """The columns of fit, in its order: by name where both tables have names, else by position.

    The messages are in scikit-learn's words. Its own check knows different kinds of frame in each
    version, and prints names unescaped.
    """
    fitted, owner = fitted_names(estimator), type(estimator).__name__
    if fitted is not None and table.has_names:
        if fitted == table.names:
            return table
        found = _labels(table.names)
        position_of = {name: j for j, name in enumerate(found)}
        if position_of.keys() >= set(fitted):
            positions = [position_of[name] for name in fitted]
            if positions == list(range(len(found))):
                return table
            return read_table(table.take_columns(positions), allow_sparse=True)
        # A frame that was given no names has its positions for names.
        if not _are_positions(found) and not _are_positions(fitted):
            raise ValueError(describe_missing(found, fitted))
    if table.shape[1] != estimator.n_features_in_:
        raise ValueError(
            f"X has {table.shape[1]} features, but {owner} is expecting "
            f"{estimator.n_features_in_} features as input."
        )
    if isinstance(fitted, list):
        warn(f"X does not have valid feature names, but {owner} was fitted with feature names")
    elif _has_text_names(table):
        warn(f"X has feature names, but {owner} was fitted without feature names")
    return table


def describe_missing(found: Sequence[str], fitted: Sequence[str]) -> str:
    """The names that fit did not have are listed too, as one may be a misspelling."""
    unseen, missing = sorted({*found} - {*fitted}), sorted({*fitted} - {*found})
    message = "The feature names should match those that were passed during fit.\n"
    if unseen:
        message += f"Feature names unseen at fit time:\n{_listed(unseen)}"
    return f"{message}Feature names seen at fit time, yet now missing:\n{_listed(missing)}"


def _has_text_names(table: Table) -> bool:
    is_text = {isinstance(name, str) for name in table.names} if table.has_names else set()
    if len(is_text) > 1:
        raise TypeError(
            "Some of the names of X's columns are strings and others are not; convert them all to "
            "strings, as with X.columns = X.columns.astype(str)."
        )
    return True in is_text


def _position(item: Any, names: list[Any], argument: str) -> int:
    is_position = isinstance(item, Integral) and 0 <= int(item) < len(names)
    if isinstance(item, Hashable) and item in names:
        if is_position and names.index(item) != item:
            raise ValueError(
                f"{argument} holds {item!r}, which is the name of one column and the "
                "position of another; pass one boolean for each column."
            )
        return names.index(item)
    if not is_position:
        raise ValueError(f"{argument} holds {item!r}, which is not a column of X.")
    return int(item)


def _labels(names: Iterable[Any]) -> tuple[str, ...]:
    return tuple(map(str, names))


def _are_positions(names: Sequence[str]) -> bool:
    return tuple(names) == _labels(range(len(names)))


def _listed(items: list[str]) -> str:
    lines = [*map(one_line, items[:5]), "..."] if len(items) > 5 else map(one_line, items)
    return "".join(f"- {line}\n" for line in lines)
