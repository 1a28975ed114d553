"""The names of a table's columns: remembering them, checking them, and finding them by name."""

from collections.abc import Hashable, Iterable, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from csboost._data.table import Table
from csboost._utils.text import one_line
from csboost._utils.warnings import warn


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


def check_columns(estimator: Any, table: Table) -> None:
    """Refuse a table whose columns are not those of fit, in scikit-learn's words.

    Its own check knows different kinds of frame in each version, and prints names unescaped.
    """
    fitted, owner = fitted_names(estimator), type(estimator).__name__
    if fitted is not None and table.has_names and fitted in (table.names, _labels(table.names)):
        return
    if isinstance(fitted, tuple) and table.has_names:
        _check_labels(_labels(table.names), fitted)
    if isinstance(fitted, list):
        if _has_text_names(table):
            raise ValueError(describe_mismatch(table.names, fitted))
        warn(f"X does not have valid feature names, but {owner} was fitted with feature names")
    elif _has_text_names(table):
        warn(f"X has feature names, but {owner} was fitted without feature names")
    if table.shape[1] != estimator.n_features_in_:
        raise ValueError(
            f"X has {table.shape[1]} features, but {owner} is expecting "
            f"{estimator.n_features_in_} features as input."
        )


def describe_mismatch(found: Sequence[str], fitted: Sequence[str]) -> str:
    unseen, missing = sorted({*found} - {*fitted}), sorted({*fitted} - {*found})
    message = "The feature names should match those that were passed during fit.\n"
    if unseen:
        message += f"Feature names unseen at fit time:\n{_listed(unseen)}"
    if missing:
        message += f"Feature names seen at fit time, yet now missing:\n{_listed(missing)}"
    if not unseen and not missing:
        message += "Feature names must be in the same order as they were in fit.\n"
        message += _moves(found, fitted)
    return message


def _has_text_names(table: Table) -> bool:
    is_text = {isinstance(name, str) for name in table.names} if table.has_names else set()
    if len(is_text) > 1:
        raise TypeError(
            "Some of the names of X's columns are strings and others are not; convert them all to "
            "strings, as with X.columns = X.columns.astype(str)."
        )
    return True in is_text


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


def _moves(found: Iterable[str], fitted: Iterable[str]) -> str:
    return _listed([f"{a} is where {b} was" for a, b in zip(found, fitted, strict=False) if a != b])


def _listed(items: list[str]) -> str:
    lines = [*map(one_line, items[:5]), "..."] if len(items) > 5 else map(one_line, items)
    return "".join(f"- {line}\n" for line in lines)
