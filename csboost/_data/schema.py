"""What a model remembers of its training columns, and the encoding of a table as one matrix."""

from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import Any, NamedTuple, Self
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from csboost._data.categories import (
    Category,
    CodeBook,
    choose_categories,
    distinct_values,
    is_number,
)
from csboost._data.names import declared_nominal
from csboost._data.summary import ColumnSummary, may_be_rounded
from csboost._data.table import Column, Table, with_missing
from csboost._utils.typing import Fields, Matrix

_CELLS_AT_A_TIME = 1 << 18
_UNPACKED: "WeakValueDictionary[int, Schema]" = WeakValueDictionary()


class ColumnKind(Enum):
    NUMERIC = "numeric"
    CATEGORICAL = "categorical"
    DATETIME = "datetime"  # seconds since 1970, by the clock of the time zone seen in fit
    TIME = "time"  # seconds since midnight
    DURATION = "duration"  # seconds
    EMPTY = "empty"  # it held nothing, so it has shown no type and may bring any later


class ColumnType(NamedTuple):
    kind: ColumnKind
    categories: tuple[Category, ...] = ()  # a category's code is its position
    ranks: tuple[int, ...] | None = None  # if they are ordered, each one's place in the order

    @classmethod
    def of(cls, summary: ColumnSummary, name: Any, limit: int | None, is_declared: bool) -> Self:
        """`limit` is the most categories to keep."""
        if summary.weights is None:
            return cls(ColumnKind.NUMERIC if summary.has_numbers else ColumnKind.EMPTY)
        found = choose_categories(
            name, summary.weights, summary.n_known, limit, is_declared=is_declared
        )
        return cls(ColumnKind.CATEGORICAL if found else ColumnKind.EMPTY, found)

    def pack(self) -> Any:
        return None if self.kind is ColumnKind.NUMERIC else self.categories

    @classmethod
    def unpack(cls, stored: Any) -> Self:
        if stored is None:
            return cls(ColumnKind.NUMERIC)
        return cls(ColumnKind.CATEGORICAL if stored else ColumnKind.EMPTY, stored)


@dataclass(frozen=True, eq=False)
class Schema:
    columns: tuple[ColumnType, ...]

    @classmethod
    def numeric(cls, n_columns: int) -> Self:
        return cls((ColumnType(ColumnKind.NUMERIC),) * n_columns)

    @cached_property
    def packed(self) -> tuple[Any, ...]:
        """As plain data (docs/model-format.md)."""
        return tuple(column.pack() for column in self.columns)

    @staticmethod
    def unpack(packed: tuple[Any, ...]) -> "Schema":
        """The learners of an ensemble share one schema, which is built once."""
        if (schema := _UNPACKED.get(id(packed))) is None:
            schema = _UNPACKED[id(packed)] = Schema(tuple(map(ColumnType.unpack, packed)))
            vars(schema)["packed"] = packed  # which also keeps its id from being used again
        return schema

    def __getstate__(self) -> Fields:
        return {"categories": self.packed}

    def __setstate__(self, state: Fields) -> None:
        vars(self).update(vars(self.unpack(state["categories"])))

    @cached_property
    def n_categories(self) -> NDArray[np.int32]:
        return np.array([len(column.categories) for column in self.columns], dtype=np.int32)

    @cached_property
    def is_numeric(self) -> list[bool]:
        """Whether each column's cells are encoded as quantities, and not as codes."""
        return [column.kind is ColumnKind.NUMERIC for column in self.columns]

    @cached_property
    def _books(self) -> dict[int, CodeBook]:
        coded = (j for j, is_numeric in enumerate(self.is_numeric) if not is_numeric)
        return {j: CodeBook(self.columns[j].categories) for j in coded}

    def encode(
        self, table: Table, rows: NDArray[np.intp] | None = None, *, unseen: float = np.nan
    ) -> Matrix:
        """`unseen` is the code for a category that the schema lacks."""
        if table.is_numeric_array and not self._books:
            return _as_matrix(table, rows)
        columns = []
        for j in range(table.shape[1]):
            if j in self._books:
                distinct, inverse = distinct_values(table.column(j, rows, as_nominal=True))
                columns.append(self._books[j].codes(distinct, unseen)[inverse])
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
        for j in range(table.shape[1] if may_be_rounded(table.native) else 0):
            ColumnSummary.of_numbers(table, j, rows, table.column(j, rows).cells)
        return Schema.numeric(table.shape[1]), _as_matrix(table, rows)
    types, columns = [], []
    for j, name in enumerate(table.names):
        column = table.column(j, rows, as_nominal=j in declared)
        if column.is_nominal:
            distinct, inverse = distinct_values(column)
            summary = ColumnSummary.of_categories(distinct, inverse, weights)
        else:
            summary = ColumnSummary.of_numbers(table, j, rows, column.cells)
        types.append(ColumnType.of(summary, name, max_categories, j in declared))
        if column.is_nominal:
            columns.append(CodeBook(types[-1].categories).codes(distinct)[inverse])
        else:
            columns.append(column.values)
    return Schema(tuple(types)), _stack(columns, table)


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
    numbers = with_missing(column.cells, column.cells == "").astype(np.float64)
    return numbers if column.index is None else numbers[column.index]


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
