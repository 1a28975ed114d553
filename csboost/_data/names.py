"""The names of a table's columns: remembering them, checking them, and finding them by name."""

from collections.abc import Hashable, Iterable
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from csboost._data.table import Table


def declared_nominal(categorical_features: Any, names: list[Any]) -> set[int]:
    """The positions of the columns that `categorical_features` names, numbers or masks."""
    given = categorical_features
    if given is None or (isinstance(given, str) and given == "from_dtype"):
        return set()
    if isinstance(given, str) or not np.iterable(given):
        raise ValueError(
            "categorical_features must be 'from_dtype' or a list of column names, positions or "
            f"booleans; got {given!r}."
        )
    items = list(given)
    if items and all(isinstance(item, bool | np.bool_) for item in items):
        if len(items) != len(names):
            raise ValueError(
                f"categorical_features has {len(items)} booleans for {len(names)} columns."
            )
        return set(np.flatnonzero(items).tolist())
    return {_position(item, names) for item in items}


def input_attributes(table: Table) -> dict[str, Any]:
    """`n_features_in_` and, where the columns have text names, `feature_names_in_`."""
    holder = BaseEstimator()
    validate_data(holder, table.native, skip_check_array=True)
    # scikit-learn does not check other names, such as the numbers that a pivot leaves.
    unchecked = table.frame is not None and not hasattr(holder, "feature_names_in_")
    return {**vars(holder), "_column_labels": _labels(table.names) if unchecked else None}


def check_columns(estimator: Any, table: Table) -> None:
    """Refuse a table whose columns are not those that the estimator was fitted on."""
    names = getattr(estimator, "feature_names_in_", None)
    if names is None and table.frame is None and table.shape[1] == estimator.n_features_in_:
        return
    if names is not None and names.tolist() == table.names:
        return
    if table.frame is not None and (labels := getattr(estimator, "_column_labels", None)):
        _check_labels(_labels(table.names), labels)
    try:
        validate_data(estimator, table.native, reset=False, skip_check_array=True)
    except ValueError as error:
        if names is None or set(names) != set(table.names):
            raise
        raise ValueError(f"{error}{_moves(table.names, names)}") from None


def _position(item: Any, names: list[Any]) -> int:
    is_position = isinstance(item, Integral) and 0 <= int(item) < len(names)
    if isinstance(item, Hashable) and item in names:
        if is_position and names.index(item) != item:
            raise ValueError(
                f"categorical_features holds {item!r}, which is the name of one column and the "
                "position of another; pass one boolean for each column."
            )
        return names.index(item)
    if not is_position:
        raise ValueError(f"categorical_features holds {item!r}, which is not a column of X.")
    return int(item)


def _labels(names: Iterable[Any]) -> tuple[str, ...]:
    return tuple(map(str, names))


def _check_labels(found: tuple[str, ...], fitted: tuple[str, ...]) -> None:
    if found == fitted:
        return
    if set(found) == set(fitted):
        raise ValueError(f"Columns must be in the same order as in fit.\n{_moves(found, fitted)}")
    # A frame that was given no names has its positions for names.
    if len(found) != len(fitted) or _labels(range(len(found))) not in (found, fitted):
        raise ValueError(
            f"The columns of X are not those of fit. Missing: {sorted({*fitted} - {*found})[:5]}. "
            f"Unseen in fit: {sorted({*found} - {*fitted})[:5]}."
        )


def _moves(found: Iterable[Any], fitted: Iterable[Any]) -> str:
    moved = [(a, b) for a, b in zip(found, fitted, strict=True) if a != b]
    return "".join(f"- {a} is where {b} was\n" for a, b in moved[:5])
