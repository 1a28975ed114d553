"""What a model remembers of its training columns, and the encoding of a table as one matrix."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from csboost._categories import (
    Category,
    CodeBook,
    choose_categories,
    distinct_values,
    is_number,
    weigh_categories,
)
from csboost._table import Column, Table, with_gaps
from csboost._warnings import warn

# float32 or float64. A nominal cell holds its category's number; NaN is missing.
Matrix = NDArray[Any]

_CELLS_AT_A_TIME = 1 << 18
_EXACT = 2**53  # a float holds every integer up to this


@dataclass(frozen=True, eq=False)
class Schema:
    """For each column, its categories; None if it is numeric, and () if it held nothing."""

    categories: tuple[tuple[Category, ...] | None, ...]

    def __getstate__(self) -> dict[str, Any]:
        return {"categories": self.categories}

    @cached_property
    def n_categories(self) -> NDArray[np.int32]:
        return np.array([len(found or ()) for found in self.categories], dtype=np.int32)

    @cached_property
    def _books(self) -> dict[int, CodeBook]:
        return {j: CodeBook(found) for j, found in enumerate(self.categories) if found is not None}

    def encode(self, table: Table, rows: NDArray[np.intp] | None = None) -> Matrix:
        if table.is_numeric_array and not self._books:
            return _as_matrix(table, rows)
        columns = []
        for j in range(table.shape[1]):
            if j in self._books:
                distinct, inverse = distinct_values(table.column(j, rows, as_nominal=True))
                columns.append(self._books[j].codes(distinct)[inverse])
            else:
                columns.append(_numbers(table.column(j, rows)))
        return _stack(columns, table)


def learn_schema(
    table: Table,
    rows: NDArray[np.intp] | None,
    weights: NDArray[np.float64],
    categorical_features: Any = "from_dtype",
    max_categories: int | None = None,
) -> tuple[Schema, Matrix]:
    """The schema of some rows of a table, and their encoding. `weights` are those rows'."""
    declared = declared_nominal(categorical_features, table.names)
    if table.is_numeric_array and not declared:
        if table.native.dtype.kind != "f" and _reach(table.native) > _EXACT:
            for j in range(table.shape[1]):
                warn_if_rounded(table.column(j, rows))
        return Schema((None,) * table.shape[1]), _as_matrix(table, rows)
    categories: list[tuple[Category, ...] | None] = []
    columns = []
    for j in range(table.shape[1]):
        column = table.column(j, rows, as_nominal=j in declared)
        if column.is_nominal:
            distinct, inverse = distinct_values(column)
            n_known = int(np.array([value is not None for value in distinct])[inverse].sum())
            totals = weigh_categories(distinct, inverse, weights)
            found = choose_categories(
                column.name, totals, n_known, max_categories, is_declared=j in declared
            )
            categories.append(found)
            columns.append(CodeBook(found).codes(distinct)[inverse])
        else:
            reach = _reach(column.cells)
            if reach >= _EXACT:
                warn_if_rounded(table.column(j, rows, as_nominal=True))
            # A column with nothing in it has shown no type, and may bring text later.
            categories.append(() if np.isnan(reach) else None)
            columns.append(column.values)
    return Schema(tuple(categories)), _stack(columns, table)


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


def _numbers(column: Column) -> NDArray[Any]:
    if column.cells.dtype.kind != "O":
        return column.values
    texts = [cell for cell in dict.fromkeys(column.cells) if isinstance(cell, str) and cell]
    if texts:
        # One word makes a file reader take all the numbers for text, so name the word.
        culprit = min(texts, key=is_number)
        raise ValueError(
            f"Column {column.name!r} was numeric in fit, but holds the text {culprit!r}."
        )
    numbers = with_gaps(column.cells, column.cells == "").astype(np.float64)
    return numbers if column.index is None else numbers[column.index]


def _reach(numbers: NDArray[Any]) -> float:
    """The largest magnitude; NaN if all are missing."""
    return max(float(np.fmax.reduce(numbers, None)), -float(np.fmin.reduce(numbers, None)))


def warn_if_rounded(column: Column) -> None:
    integers = {value for value in distinct_values(column)[0] if isinstance(value, int)}
    if len(set(map(float, integers))) < len(integers):
        warn(
            f"Column {column.name!r} holds integers above 2**53, some too close to tell apart as "
            "floats. Subtract their least; or, if they are codes, name the column in "
            "categorical_features."
        )


def _float_type(*dtypes: np.dtype[Any]) -> type:
    """float32 if it holds all of these exactly."""
    return np.float32 if all(np.can_cast(dtype, np.float32) for dtype in dtypes) else np.float64


def _stack(columns: list[NDArray[Any]], table: Table) -> Matrix:
    dtype = _float_type(*{column.dtype for column in columns})
    matrix: Matrix = np.empty((len(columns[0]), len(columns)), dtype, order="F")
    for j, column in enumerate(columns):
        matrix[:, j] = column
    return _finite(matrix, table)


def _as_matrix(table: Table, rows: NDArray[np.intp] | None) -> Matrix:
    array = table.native if rows is None else table.native[rows]
    if array.dtype not in (np.float32, np.float64) or not array.flags.aligned:
        array = array.astype(_float_type(array.dtype))
    return _finite(array, table)


def _finite(matrix: Matrix, table: Table) -> Matrix:
    step = max(_CELLS_AT_A_TIME // matrix.shape[1], 1)
    for start in range(0, len(matrix), step):
        infinite = np.isinf(matrix[start : start + step])
        if infinite.any():
            name = table.names[infinite.any(axis=0).argmax()]
            raise ValueError(
                f"X contains infinity, in column {name!r}; use NaN for a missing value."
            )
    return matrix
