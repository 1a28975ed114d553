"""Ordered categories and sparse tables, as they are encoded."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal

from csboost._data.categories import distinct_values
from csboost._data.deciding import Abilities, decide_type
from csboost._data.schema import ColumnKind, Schema, learn_schema
from csboost._data.summary import ColumnSummary, Declared
from csboost._data.table import read_table

LEVELS = ["low", "unused", "mid", "high"]
GRADES = ["mid", "high", None, "low"]


def read(X):
    return read_table(X, allow_sparse=True)


def learn(X, rows=None, **arguments):
    weights = np.arange(1.0, 1 + (X.shape[0] if rows is None else len(rows)))
    return learn_schema(read(X), rows, weights, **arguments)


def dense(matrix):
    assert type(matrix) is scipy.sparse.csc_array
    assert matrix.has_canonical_format
    assert matrix.dtype in (np.float32, np.float64)
    return matrix.toarray()


def test_an_ordered_categorical_has_ranks_and_the_codes_of_plain_text():
    plain, codes = learn(pd.DataFrame({"x": GRADES}))
    ordered = pd.DataFrame({"x": pd.Categorical(GRADES, LEVELS, ordered=True)})
    table = pa.table(ordered)
    enum = pl.DataFrame({"x": pl.Series(GRADES, dtype=pl.Enum(LEVELS))})
    for X in (ordered, table, table.to_pandas(types_mapper=pd.ArrowDtype), enum):
        schema, matrix = learn(X)
        assert schema.columns[0].categories == ("high", "low", "mid")
        assert schema.columns[0].ranks == (2, 0, 1)
        assert Schema.unpack(tuple(list(schema.packed))).columns == schema.columns  # noqa: C414
        assert_array_equal(matrix, codes)
    assert plain.columns[0].ranks is None
    assert learn(pd.DataFrame({"x": pd.Categorical(GRADES, LEVELS)}))[0].columns == plain.columns


@pytest.mark.parametrize(
    ("levels", "ranks"), [(["low", "high"], (2, 0, 1)), (["high", "low"], None)]
)
def test_partitions_keep_an_order_only_if_they_agree(levels, ranks):
    each = []
    for values in (pd.Categorical(GRADES, LEVELS, True), pd.Categorical(["low"], levels, True)):
        table = read(pd.DataFrame({"x": values}))
        column, ones = table.column(0), np.ones(len(values))
        found = distinct_values(column)
        each.append(
            ColumnSummary.of_categories(table, 0, column, found, ones, len(values), Declared())
        )
    assert decide_type(ColumnSummary.merge(each), "x", Declared(), Abilities()).ranks == ranks


@pytest.mark.parametrize("rows", [None, np.array([0, 3, 4, 9, 17])], ids=["all", "some"])
@pytest.mark.parametrize("declared", ["from_dtype", [1, 3]], ids=str)
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int64])
def test_a_sparse_table_is_encoded_as_its_dense_copy(dtype, declared, rows):
    rng = np.random.default_rng(0)
    X = (rng.integers(-2, 4, (20, 5)) * (rng.random((20, 5)) < 0.4)).astype(dtype)
    X[:, 3], X[:, 4] = np.abs(X[:, 3]), 7
    if dtype is not np.int64:
        X[3, :2] = np.nan
    schema, expected = learn(X, rows, categorical_features=declared)
    coo = scipy.sparse.coo_array(X)
    # Out of order, and each cell as two that add up.
    twice = [np.tile(part[::-1], 2) for part in (coo.row, coo.col)]
    split = scipy.sparse.coo_array((np.append(coo.data[::-1] - 1, [dtype(1)] * coo.nnz), twice))
    frames = [pd.DataFrame(X).astype(pd.SparseDtype(dtype, fill)) for fill in (0, 7)]
    for given in (scipy.sparse.csr_matrix(X), scipy.sparse.lil_array(X), split, *frames):
        own, matrix = learn(given, rows, categorical_features=declared)
        for sparse, plain, cells in zip(own.columns, schema.columns, expected.T, strict=True):
            assert sparse == plain or (sparse.kind is ColumnKind.EMPTY and not cells.any())
        assert_array_equal(dense(matrix), expected)
        encoded = schema.encode(read(given), unseen=-1)
        assert_array_equal(dense(encoded), schema.encode(read(X), unseen=-1))


def test_dummies_beside_dense_columns():
    X = pd.DataFrame({"x": [1.5, 0, None, 2], "word": GRADES, "kind": list("abca")})
    X["rare"] = pd.arrays.SparseArray([np.nan, 3, np.nan, 0])
    X["note"] = pd.arrays.SparseArray(["b", None, "a", None])
    sparse = pd.get_dummies(X, columns=["kind"], sparse=True)
    plain = pd.DataFrame({name: np.asarray(sparse[name]) for name in sparse})
    (schema, matrix), (expected_schema, expected) = learn(sparse), learn(plain)
    assert schema.columns == expected_schema.columns
    assert_array_equal(dense(matrix), expected)
    with pytest.raises(TypeError, match="sparse"):
        read_table(sparse)


def test_infinity_in_a_sparse_matrix_is_named():
    with pytest.raises(ValueError, match="infinity, in column 2"):
        learn(scipy.sparse.csr_array([[1, 0, 0], [0, 0, np.inf]]))


def test_a_sparse_table_is_never_dense():
    codes = np.arange(40_000) % 500
    dummies = pd.get_dummies(codes, sparse=True)
    for X in (dummies, scipy.sparse.coo_array((codes + 1.0, (np.arange(len(codes)), codes)))):
        tracemalloc.start()
        schema, _ = learn(X)
        schema.encode(read(X))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 0.3 * len(codes) * 500  # bytes


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_a_narrow_float_becomes_the_least_double_that_rounds_to_it(dtype):
    values = np.random.default_rng(0).normal(size=(30_000, 2)).astype(dtype).T[:, ::-1]
    schema, _ = learn(np.zeros((1, values.shape[1])))
    lowest = schema.encode(read(values))
    assert_array_equal(lowest.astype(dtype), values)
    moved = (lowest != values) & (np.abs(values) > np.finfo(dtype).tiny)
    assert moved.mean() > 0.9
    below = lowest - 2 * np.spacing(np.abs(lowest))
    assert (below.astype(dtype) < values)[moved].all()
    exact = np.array([[0, 3, -0.25, np.nan]], dtype)
    assert_array_equal(learn(np.zeros((1, 4)))[0].encode(read(exact)), exact)


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string()], ids=str)
def test_arrow_text_is_read_cell_for_cell(kind):
    rng = np.random.default_rng(0)
    # Of every length round a machine word's, differing in one place, and enough to grow the table.
    words = [None, "", "é", "\0", *("a" * size + "\0" for size in range(20))]
    words += ["a" * at + "b" + "a" * after for at in range(18) for after in range(18)]
    words += [f"{k}" for k in range(5000)] + [f"customer {k}" for k in range(5000)]
    cells = [words[i] for i in rng.integers(0, rng.choice([30, 400, len(words)], 30_000))]
    array = pa.array([*cells, "end"], kind)
    # A null may have bytes under it.
    mask = pa.array(rng.random(len(array)) < 0.7).buffers()[1]
    masked = pa.Array.from_buffers(kind, len(array), [mask, *array.buffers()[1:]])
    chunks = pa.chunked_array([array[:7], array[:0], masked[900:]])
    for given in (array, array[3:-5], masked[11:], chunks, pa.array([""] * 300, kind)):
        column = read(pa.table({"x": given})).column(0, as_nominal=True)
        expected = [cell or None for cell in given.to_pylist()]
        assert column.values.tolist() == expected
        assert len(column.cells) == len(set(expected))


@pytest.mark.parametrize("n_rows", [1, 300])
def test_columns_that_are_not_used_are_not_read(n_rows):
    X = pd.DataFrame({"a": 0.5, "word": "x", "b": np.arange(300.0)})
    schema, expected = learn(X)
    broken = X.assign(a="no number")[:n_rows]
    assert_array_equal(schema.encode(read(broken), used=(1, 2))[:, 1:], expected[:n_rows, 1:])
    floats = X[["a", "b"]]
    schema, expected = learn(floats)
    broken = read(floats.assign(a=np.inf)[:n_rows])
    assert_array_equal(schema.encode(broken, used=(1,))[:, 1], expected[:n_rows, 1])
    with pytest.raises(ValueError, match="infinity, in column 'a'"):
        schema.encode(broken, used=(0,))


def test_a_frames_numbers_are_read_together_as_they_are_one_by_one():
    rng = np.random.default_rng(0)
    types = ["float32", "int8", "Int64", "uint64", *["float64", "int64", "int32"] * 3]
    X = pd.DataFrame(
        {f"x{j}": (100 * rng.random(60)).astype(t.lower()) for j, t in enumerate(types)}
    )
    X = X.astype({"x2": "Int64"}).assign(shop=rng.choice(["a", "b"], 60))
    schema, expected = learn_schema(read(X), None, np.ones(60))
    # In fit x0 had floats, so doubles are rounded as those were.
    assert_array_equal(schema.encode(read(X.assign(x0=X["x0"].astype(float) + 1e-12))), expected)
    X.loc[5, "x7"] = np.inf
    with pytest.raises(ValueError, match="infinity, in column 'x7'"):
        schema.encode(read(X))
    assert_array_equal(schema.encode(read(X), used=(4, 5, 6, 8, 9, 10))[:, 8], expected[:, 8])
