"""What a model remembers of its training columns, and how it comes to know them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from csboost._data.categories import CodeBook, distinct_values
from csboost._data.column_type import ColumnType
from csboost._data.deciding import Abilities, decide_type
from csboost._data.encoding import TableEncoder, encode_nominal
from csboost._data.kinds import ColumnKind
from csboost._data.matrix import (
    as_floats,
    infinite_columns,
    infinity_error,
    keep,
    numeric_rows,
    replace_columns,
    stack,
    unused,
)
from csboost._data.precision import float_bits
from csboost._data.summary import ColumnSummary, Declared, may_be_rounded, warn_if_rounded
from csboost._data.table import Rows, Table
from csboost._store.migrations.columns import upgraded_columns
from csboost._utils.typing import Fields, Floats, Matrix

__all__ = ["ColumnKind", "ColumnType", "Schema", "learn_schema"]

_UNPACKED: "WeakValueDictionary[int, Schema]" = WeakValueDictionary()


@dataclass(frozen=True, eq=False)
class Schema:
    """A table is encoded as a matrix with one column for each of its own, and after those one for
    each `ColumnType.quantity`."""

    columns: tuple[ColumnType, ...]

    @classmethod
    def numeric(cls, dtype: np.dtype[Any], n_columns: int) -> Self:
        """Of an array of numbers."""
        return cls((ColumnType(ColumnKind.NUMERIC, bits=float_bits(dtype)),) * n_columns)

    @cached_property
    def packed(self) -> tuple[Any, ...]:
        """As plain data (docs/model-format.md)."""
        return tuple(column.pack() for column in self.columns)

    @staticmethod
    def unpack(packed: tuple[Any, ...]) -> "Schema":
        """The learners of an ensemble share one schema, which is built once."""
        if (schema := _UNPACKED.get(id(packed))) is None:
            types = {key: ColumnType.unpack(one) for key, one in {id(c): c for c in packed}.items()}
            schema = _UNPACKED[id(packed)] = Schema(tuple(types[id(one)] for one in packed))
            vars(schema)["packed"] = packed  # which also keeps its id from being used again
        return schema

    def __getstate__(self) -> Fields:
        return {"categories": self.packed}

    def __setstate__(self, state: Fields) -> None:
        # A schema that is pickled alone has no version.
        vars(self).update(vars(self.unpack(upgraded_columns(state["categories"]))))

    @cached_property
    def encoded_columns(self) -> tuple[ColumnType, ...]:
        """The type of each column of the matrix."""
        return self.columns + tuple(one.quantity for one in self.columns if one.quantity)

    @cached_property
    def sources(self) -> list[int]:
        """For each column of the matrix, the column of the table that it is read from."""
        with_quantity = [j for j, column in enumerate(self.columns) if column.quantity]
        return [*range(len(self.columns)), *with_quantity]

    @cached_property
    def n_categories(self) -> NDArray[np.int32]:
        return np.array([len(one.categories) for one in self.encoded_columns], dtype=np.int32)

    @cached_property
    def is_numeric(self) -> list[bool]:
        """Whether each column of the matrix holds quantities that a model may split on."""
        others = (ColumnKind.CATEGORICAL, ColumnKind.TEXT, ColumnKind.EMPTY)
        return [column.kind not in others for column in self.encoded_columns]

    @cached_property
    def books(self) -> dict[int, CodeBook]:
        """Of the categorical columns."""
        return {j: CodeBook(one.categories) for j, one in enumerate(self.columns) if one.categories}

    def encode(
        self,
        table: Table,
        rows: Rows = None,
        *,
        unseen: float = np.nan,
        used: tuple[int, ...] | None = None,
    ) -> Matrix:
        """A `csc_array` if the table is sparse. `unseen` is the code for an unknown category.

        With `used`, only those columns of the matrix are sure to be filled.
        """
        if (encoder := self._encoders.get(used)) is None:
            wanted = range(len(self.sources)) if used is None else used
            encoder = TableEncoder(self.encoded_columns, self.sources, self.books, wanted)
            self._encoders[used] = encoder
        return encoder.encode(table, rows, unseen)

    def by_source(self, amounts: Floats, axis: int = 0) -> Floats:
        """Add up amounts for the columns of the matrix by the table's."""
        n_columns = len(self.columns)
        if amounts.shape[axis] == n_columns:
            return amounts
        own, extra = np.split(np.moveaxis(amounts, axis, 0), [n_columns])
        own = own.copy()
        own[self.sources[n_columns:]] += extra
        return np.moveaxis(own, 0, axis)

    def texts(
        self, table: Table, j: int, rows: Rows = None
    ) -> tuple[list[str | None], NDArray[np.intp]]:
        """The cells of a column that `has_words`, and each row's position among them."""
        cells = table.plain_rows() if rows is None and table.shape[0] == 1 else None
        if cells and type(cells[0][j]) is str:
            return [cells[0][j] or None], np.zeros(1, np.intp)
        distinct, inverse = distinct_values(table.column(j, rows, as_nominal=True))
        return [None if cell is None else str(cell) for cell in distinct], inverse

    @cached_property
    def _encoders(self) -> dict[tuple[int, ...] | None, TableEncoder]:
        return {}


def learn_schema(
    table: Table,
    rows: Rows,
    weights: Floats,
    categorical_features: Any = "from_dtype",
    max_categories: int | None = None,
    keep_levels: bool = False,
    *,
    text_features: Any = (),
    with_quantities: bool = False,
) -> tuple[Schema, Matrix]:
    """The schema of some rows of a table, and their encoding. `weights` are those rows'.

    See `Abilities` for the other arguments.
    """
    declared = Declared.of_columns(table.names, categorical_features, text_features)
    fit = _SchemaFit(table, rows, weights, Abilities(max_categories, keep_levels, with_quantities))
    if table.is_numeric_array:
        nominal = {j: one for j, one in enumerate(declared) if one.is_nominal}
        if table.is_sparse or not nominal:
            return fit.learn_array(nominal)
    table.prepare_columns(len(declared))
    learnt = [fit.learn_column(j, one) for j, one in enumerate(declared)]
    schema = Schema(tuple(column_type for column_type, _ in learnt))
    columns = [own[0] for _, own in learnt] + [extra for _, own in learnt for extra in own[1:]]
    return schema, stack(dict(enumerate(columns)), (len(weights), len(columns)))


class _SchemaFit:
    """Reads each column once, both to decide its type and to encode it."""

    def __init__(self, table: Table, rows: Rows, weights: Floats, abilities: Abilities) -> None:
        self._table, self._rows, self._abilities = table, rows, abilities
        self._weights, self._total = weights, float(weights.sum())

    def learn_column(self, j: int, declared: Declared) -> tuple[ColumnType, list[Any]]:
        """Its type, and its one or two columns of the matrix."""
        table = self._table
        column = table.stored_column(j, self._rows, as_nominal=declared.is_nominal)
        if column.is_nominal:
            found = distinct_values(column)
            summary = ColumnSummary.of_categories(
                table, j, column, found, self._weights, self._total, declared
            )
        else:
            summary = ColumnSummary.of_numbers(table, j, self._rows, column)
        own = decide_type(summary, column.name, declared, self._abilities)
        assert own is not None  # as the summary is whole
        if own.kind is ColumnKind.EMPTY:
            return own, [unused(table, len(self._weights))]
        if own.kind in (ColumnKind.CATEGORICAL, ColumnKind.TEXT):
            book = CodeBook(own.categories) if own.categories else None
            encoded = [encode_nominal(column, found, book, np.nan)]
        else:
            encoded = [own.quantities(column)]
        if own.quantity is not None:
            encoded.append(own.quantity.quantities(column, strays_are_missing=True))
        return own, [keep(values, column, table) for values in encoded]

    def learn_array(self, nominal: dict[int, Declared]) -> tuple[Schema, Matrix]:
        """Of an array of numbers. Only a sparse one may have `nominal` columns."""
        table, n_columns = self._table, self._table.shape[1]
        array = numeric_rows(table, self._rows)
        if infinite := infinite_columns(array):
            raise infinity_error(infinite[0])
        filled: Sequence[int] = range(n_columns)
        if table.is_sparse:
            filled = np.flatnonzero(np.diff(array.indptr)).tolist()
        if may_be_rounded(array.data if table.is_sparse else array):
            for j in sorted({*filled} - nominal.keys()):
                warn_if_rounded(table.stored_column(j, self._rows, as_nominal=True))
        schema = Schema.numeric(array.dtype, n_columns)
        if not table.is_sparse:
            return schema, as_floats(array)
        types, columns = [ColumnType(ColumnKind.EMPTY)] * n_columns, {}
        for j in filled:
            types[j] = schema.columns[j]
        for j, declared in nominal.items():
            types[j], (columns[j],) = self.learn_column(j, declared)
        return Schema(tuple(types)), replace_columns(as_floats(array), columns, n_columns)
