"""What a model remembers of its training columns, and the encoding of a table as one matrix."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array, hstack

from csboost._data.categories import UNKNOWN, CodeBook, distinct_values
from csboost._data.column_type import NEARLY_ALL, ColumnType
from csboost._data.kinds import ColumnKind
from csboost._data.matrix import as_floats, count_missing, keep, numeric_rows, stack, unused
from csboost._data.mismatch import LARGE_BATCH, check_categories, warn_if_missing
from csboost._data.names import declared_nominal
from csboost._data.precision import at_precision, float_bits
from csboost._data.rows import RowEncoder
from csboost._data.summary import ColumnSummary, may_be_rounded, warn_if_rounded
from csboost._data.table import Rows, Table
from csboost._utils.typing import Fields, Floats, Matrix

__all__ = ["ColumnKind", "ColumnType", "Schema", "learn_schema"]

_UNPACKED: "WeakValueDictionary[int, Schema]" = WeakValueDictionary()


@dataclass(frozen=True, eq=False)
class Schema:
    columns: tuple[ColumnType, ...]

    @classmethod
    def numeric(cls, dtype: np.dtype[Any], known_shares: Floats) -> Self:
        """Of an array of numbers, from the share of each column that is not missing."""
        bits = float_bits(dtype)
        types = [ColumnType(ColumnKind.NUMERIC, bits=bits, is_full=full) for full in (False, True)]
        return cls(tuple(map(types.__getitem__, (known_shares >= NEARLY_ALL).tolist())))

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
        vars(self).update(vars(self.unpack(state["categories"])))

    @cached_property
    def n_categories(self) -> NDArray[np.int32]:
        return np.array([len(column.categories) for column in self.columns], dtype=np.int32)

    @cached_property
    def is_numeric(self) -> list[bool]:
        """Whether each column's cells are encoded as quantities, and not as codes."""
        coded = (ColumnKind.CATEGORICAL, ColumnKind.EMPTY)
        return [column.kind not in coded for column in self.columns]

    @cached_property
    def books(self) -> dict[int, CodeBook]:
        """Of the categorical columns."""
        return {j: CodeBook(one.categories) for j, one in enumerate(self.columns) if one.categories}

    @cached_property
    def _row_encoder(self) -> RowEncoder:
        return RowEncoder(self.columns, self.books)

    @cached_property
    def _plain(self) -> tuple[int, list[int]]:
        """The bits of the first numeric column, and the positions of the columns unlike it."""
        numeric = ColumnKind.NUMERIC
        bits = next((one.bits for one in self.columns if one.kind is numeric), 0)
        each = enumerate(self.columns)
        return bits, [j for j, one in each if one.kind is not numeric or one.bits != bits]

    def encode(self, table: Table, rows: Rows = None, *, unseen: float = np.nan) -> Matrix:
        """A `csc_array` if the table is sparse. `unseen` is the code for an unknown category."""
        n_rows = table.shape[0] if rows is None else len(rows)
        if table.is_numeric_array and (table.is_sparse or not self._plain[1]):
            return self._encode_array(table, rows, unseen)
        if rows is None and n_rows < LARGE_BATCH and not table.is_sparse:
            cells = table.plain_rows()
            if cells and (matrix := self._row_encoder.encode(cells, unseen)) is not None:
                return matrix
        each = range(table.shape[1])
        return stack([self._encode_column(table, j, rows, unseen) for j in each], n_rows)

    def _encode_array(self, table: Table, rows: Rows, unseen: float) -> Matrix:
        bits, others = self._plain
        array = numeric_rows(table, rows)
        n_rows, n_missing = array.shape[0], count_missing(array)
        if table.is_at_prediction and n_rows >= LARGE_BATCH:
            for j in sorted({*np.flatnonzero(n_missing > n_rows / 2).tolist()} - {*others}):
                if self.columns[j].is_full:
                    warn_if_missing(j, n_missing[j], n_rows)
        if not table.is_sparse:
            return as_floats(at_precision(array, bits))
        data = as_floats(at_precision(array.data, bits))
        matrix = csc_array((data, array.indices, array.indptr), shape=array.shape)
        columns = [self._encode_column(table, j, rows, unseen) for j in others]
        return _replaced(matrix, others, columns)

    def _encode_column(self, table: Table, j: int, rows: Rows, unseen: float) -> Any:
        own, n_rows = self.columns[j], table.shape[0] if rows is None else len(rows)
        if own.kind is ColumnKind.EMPTY:
            return unused(table, n_rows)
        column = table.stored_column(j, rows, as_nominal=j in self.books)
        if j not in self.books:
            values = own.quantities(column)
            if table.is_at_prediction and own.is_full and values.dtype.kind == "f":
                warn_if_missing(column.name, column.count(np.isnan(values)), n_rows)
            return keep(values, column, table)
        distinct, inverse = found = distinct_values(column)
        codes = self.books[j].codes(distinct, UNKNOWN)
        if table.is_at_prediction:
            check_categories(column, found, codes, self.books[j], own.is_full)
        codes[codes == UNKNOWN] = unseen
        return keep(codes.take(inverse), column, table)


def learn_schema(
    table: Table,
    rows: Rows,
    weights: Floats,
    categorical_features: Any = "from_dtype",
    max_categories: int | None = None,
    keep_levels: bool = False,
) -> tuple[Schema, Matrix]:
    """The schema of some rows of a table, and their encoding. `weights` are those rows'.

    `keep_levels` keeps an ordered column's declared levels even where no row has them.
    """
    declared = declared_nominal(categorical_features, table.names)
    total = float(weights.sum())

    def learn(j: int) -> tuple[ColumnType, Any]:
        column = table.stored_column(j, rows, as_nominal=j in declared)
        if not column.is_nominal:
            summary = ColumnSummary.of_numbers(table, j, rows, column)
            kind = ColumnType.of(summary, column.name, None, False)
            if not summary.n_known:
                return kind, unused(table, len(weights))
            return kind, keep(kind.quantities(column), column, table)
        distinct, inverse = found = distinct_values(column)
        summary = ColumnSummary.of_categories(table, j, column, found, weights, total)
        kind = ColumnType.of(summary, column.name, max_categories, j in declared)
        kind = kind.with_levels(summary.order) if keep_levels else kind
        return kind, keep(CodeBook(kind.categories).codes(distinct).take(inverse), column, table)

    if not table.is_numeric_array or (declared and not table.is_sparse):
        types, columns = zip(*map(learn, range(table.shape[1])), strict=True)
        return Schema(types), stack(list(columns), len(weights))
    array = numeric_rows(table, rows)
    if may_be_rounded(array.data if table.is_sparse else array):
        for j in sorted({*range(table.shape[1])} - declared):
            warn_if_rounded(table.stored_column(j, rows, as_nominal=True))
    schema = Schema.numeric(array.dtype, (len(weights) - count_missing(array)) / len(weights))
    if not declared:
        return schema, as_floats(array)
    found = {j: learn(j) for j in sorted(declared)}
    types = tuple(found[j][0] if j in found else one for j, one in enumerate(schema.columns))
    return Schema(types), _replaced(as_floats(array), list(found), [c for _, c in found.values()])


def _replaced(matrix: Any, positions: list[int], columns: list[Any]) -> Matrix:
    """A sparse matrix with other columns at some positions."""
    if not positions:
        return matrix
    n_rows, n_columns = matrix.shape
    sources = np.arange(n_columns)
    sources[positions] = n_columns + np.arange(len(positions))
    return csc_array(hstack([matrix, stack(columns, n_rows)], format="csc")[:, sources])
