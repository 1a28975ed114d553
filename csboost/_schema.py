"""What a model remembers of its training columns, and the encoding of a table as one matrix."""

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
    choose_categories,
    code_book,
    distinct_values,
    weigh_categories,
)
from csboost._table import Column, Table, is_gap, with_gaps

# float32 or float64. A nominal cell holds its category's number; NaN is missing.
Matrix = NDArray[Any]

_CELLS_AT_A_TIME = 1 << 18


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
    def _books(self) -> dict[int, dict[Category | None, float]]:
        return {j: code_book(found) for j, found in enumerate(self.categories) if found is not None}

    def encode(self, table: Table, rows: NDArray[np.intp] | None = None) -> Matrix:
        if table.is_numeric_array and not self._books:
            return _as_matrix(table, rows)
        columns = []
        for j in range(table.shape[1]):
            column = table.column(j, rows)
            if j in self._books:
                columns.append(_codes(self._books[j], *distinct_values(column)))
            else:
                columns.append(_numbers(column))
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
        return Schema((None,) * table.shape[1]), _as_matrix(table, rows)
    categories: list[tuple[Category, ...] | None] = []
    columns = []
    for j in range(table.shape[1]):
        column = table.column(j, rows)
        if column.is_nominal or j in declared:
            distinct, inverse = distinct_values(column)
            n_known = int(np.array([value is not None for value in distinct])[inverse].sum())
            found = choose_categories(
                column.name, weigh_categories(distinct, inverse, weights), n_known, max_categories
            )
            categories.append(found)
            columns.append(_codes(code_book(found), distinct, inverse))
        else:
            # A column with nothing in it has shown no type, and may bring text later.
            categories.append(() if np.isnan(column.values).all() else None)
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
    positions = set()
    for item in items:
        if isinstance(item, Integral) and 0 <= int(item) < len(names):
            positions.add(int(item))
        elif isinstance(item, str) and item in names:
            positions.add(names.index(item))
        else:
            raise ValueError(f"categorical_features holds {item!r}, which is not a column of X.")
    return positions


def input_attributes(table: Table) -> dict[str, Any]:
    """`n_features_in_` and, where the columns have names, `feature_names_in_`."""
    holder = BaseEstimator()
    validate_data(holder, table.native, skip_check_array=True)
    return vars(holder)


def check_columns(estimator: Any, table: Table) -> None:
    """Refuse a table whose columns are not those that the estimator was fitted on."""
    names = getattr(estimator, "feature_names_in_", None)
    if names is None and table.frame is None and table.shape[1] == estimator.n_features_in_:
        return
    try:
        validate_data(estimator, table.native, reset=False, skip_check_array=True)
    except ValueError as error:
        if names is None or set(names) != set(table.names):
            raise
        moved = [(a, b) for a, b in zip(table.names, names, strict=True) if a != b]
        detail = "".join(f"- {found} is where {expected} was\n" for found, expected in moved[:5])
        raise ValueError(f"{error}{detail}") from None


def _codes(
    book: dict[Category | None, float], distinct: list[Category | None], inverse: NDArray[np.intp]
) -> NDArray[Any]:
    dtype = np.float32 if len(book) < 1 << 24 else np.float64
    return np.array([book.get(value, np.nan) for value in distinct], dtype=dtype)[inverse]


def _numbers(column: Column) -> NDArray[Any]:
    if column.values.dtype.kind != "O":
        return column.values
    for value in dict.fromkeys(column.values.tolist()):
        if isinstance(value, str) and not is_gap(value):
            raise ValueError(
                f"Column {column.name!r} was numeric in fit, but holds the text {value!r}."
            )
    return with_gaps(column.values, column.values == "").astype(np.float64)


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
