"""Encodes the columns of a table, by their types in fit, as one matrix."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array

from csboost._data.categories import UNKNOWN, CodeBook, Distinct, distinct_values
from csboost._data.column import Column
from csboost._data.column_type import ColumnType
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
from csboost._data.precision import at_precision
from csboost._data.rows import RowEncoder
from csboost._data.table import Rows, Table
from csboost._utils.typing import Matrix

_FEW_ROWS = 50  # under which they are quicker to encode cell by cell


class TableEncoder:
    """Fills the `wanted` columns of the matrix, and spends no time on the others."""

    def __init__(
        self,
        columns: Sequence[ColumnType],
        sources: Sequence[int],
        books: dict[int, CodeBook],
        wanted: Sequence[int],
    ) -> None:
        self._columns, self._sources, self._books = columns, sources, books
        self._wanted = sorted(wanted)

    def encode(self, table: Table, rows: Rows, unseen: float) -> Matrix:
        n_rows = table.shape[0] if rows is None else len(rows)
        if table.is_numeric_array and table.is_sparse:
            return self._encode_sparse(table, rows, unseen)
        if (array := self._plain_array(table, rows)) is not None:
            self._refuse_infinity(array, table)
            return as_floats(at_precision(array, self._bits))
        is_few = rows is None and n_rows < _FEW_ROWS and not table.is_sparse
        if is_few and (cells := table.plain_rows()):
            matrix, unusual = self._row_encoder.encode(cells, unseen)
            for k in unusual:
                matrix[:, k] = self._encode_column(table, k, None, unseen)
            return matrix
        ready = self._plain_numbers(table) if rows is None and not table.is_sparse else {}
        table.prepare_columns(len(self._wanted) - len(ready))
        columns = {
            k: ready[k] if k in ready else self._encode_column(table, k, rows, unseen)
            for k in self._wanted
        }
        return stack(columns, (n_rows, len(self._columns)))

    @cached_property
    def _row_encoder(self) -> RowEncoder:
        columns = {k: (self._sources[k], self._columns[k]) for k in self._wanted}
        return RowEncoder(columns, self._books, len(self._columns))

    @cached_property
    def _bits(self) -> int:
        """Of the first numeric column."""
        types = (self._columns[k] for k in self._wanted)
        return next((one.bits for one in types if one.takes_any_number), 0)

    @cached_property
    def _special(self) -> list[int]:
        """The columns that an array of numbers cannot give as they are."""
        return [
            k
            for k in self._wanted
            if not self._columns[k].takes_any_number
            or self._columns[k].bits != self._bits
            or self._sources[k] != k
        ]

    @cached_property
    def _doubles(self) -> list[int]:
        """The columns that take doubles as they are."""
        return [
            k
            for k in self._wanted
            if self._columns[k].takes_any_number
            and self._columns[k].bits in (0, 64)
            and self._sources[k] == k
        ]

    def _plain_numbers(self, table: Table) -> dict[int, NDArray[Any]]:
        """The columns that the table gives together, and that need no encoding."""
        if (found := table.plain_numbers(self._doubles)) is None:
            return {}
        positions, array = found
        if infinite := infinite_columns(array):
            raise infinity_error(table.names[positions[infinite[0]]])
        return dict(zip(positions, array.T, strict=True))

    def _plain_array(self, table: Table, rows: Rows) -> Any:
        """The table as an array of numbers, if that is all the encoding that it needs."""
        if self._special or table.shape[1] != len(self._columns):
            return None
        if table.is_numeric_array:
            return numeric_rows(table, rows)
        # Converting a frame may copy all its columns, which pays if many of them are wanted.
        is_worth_it = 4 * len(self._wanted) >= len(self._columns) or table.shape[0] < 5000
        return table.float_array() if rows is None and is_worth_it else None

    def _encode_sparse(self, table: Table, rows: Rows, unseen: float) -> Matrix:
        array = numeric_rows(table, rows)
        self._refuse_infinity(array, table)
        data = as_floats(at_precision(array.data, self._bits))
        matrix = csc_array((data, array.indices, array.indptr), shape=array.shape)
        special = [k for k in self._special if self._columns[k].kind is not ColumnKind.EMPTY]
        columns = {k: self._encode_column(table, k, rows, unseen) for k in special}
        return replace_columns(matrix, columns, len(self._columns))

    def _refuse_infinity(self, array: Any, table: Table) -> None:
        if (infinite := infinite_columns(array)) and (wanted := {*infinite} & {*self._wanted}):
            raise infinity_error(table.names[min(wanted)])

    def _encode_column(self, table: Table, k: int, rows: Rows, unseen: float) -> Any:
        own, j = self._columns[k], self._sources[k]
        if own.kind is ColumnKind.EMPTY:
            return unused(table, table.shape[0] if rows is None else len(rows))
        is_nominal = k in self._books or own.kind is ColumnKind.TEXT
        column = table.stored_column(j, rows, as_nominal=is_nominal)
        if is_nominal:
            values = encode_nominal(column, distinct_values(column), self._books.get(k), unseen)
        else:
            values = own.quantities(column, strays_are_missing=j != k)
        return keep(values, column, table)


def encode_nominal(
    column: Column, found: Distinct, book: CodeBook | None, unseen: float
) -> NDArray[np.float32]:
    """Each cell's code; or without a book, as for prose, its length."""
    distinct, inverse = found
    if book is None:
        lengths = [np.nan if text is None else len(str(text)) for text in distinct]
        return np.array(lengths, np.float32).take(inverse)
    if not column.is_text:
        book.check_not_rounded(distinct, column.name)
    codes = book.codes(distinct, UNKNOWN)
    codes[codes == UNKNOWN] = unseen
    return codes.take(inverse)
