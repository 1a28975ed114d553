import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import DataConversionWarning

from csboost._costs.forms import class_costs, cost_matrix
from csboost._costs.positive import positive_index
from csboost._data.targets import check_labels, check_row_values, encode_labels

CLASSES = np.array(["sick", "well"])
CONTAINERS = {
    "list": list,
    "object": lambda v: np.array(v, dtype=object),
    "pandas": pd.Series,
    "nullable": lambda v: pd.Series(v).convert_dtypes(),
    "categorical": lambda v: pd.Series(v, dtype="category"),
    "polars": pl.Series,
    "arrow": pa.array,
    "chunked": lambda v: pa.chunked_array([v]),
    "dictionary": lambda v: pa.chunked_array([pa.array(v).dictionary_encode()]),
}


@pytest.fixture(params=CONTAINERS)
def container(request):
    return CONTAINERS[request.param]


def test_row_values_from_any_container(container):
    values = check_row_values(container([2, 0, 1]), 3, "sample_weight")
    assert values.dtype == np.float64
    assert values.tolist() == [2, 0, 1]
    with pytest.raises(ValueError, match=r"sample_cost.*missing.*row 1"):
        check_row_values(container([2, None, 1]), 3, "sample_cost")


def test_row_values_are_a_copy():
    given = np.ones(3)
    assert not np.shares_memory(check_row_values(given, 3, "sample_weight"), given)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([1, -1], "negative.*row 1"),
        ([1, np.inf], "finite"),
        ([0, 0], "zero"),
        ([1e308, 1e308], "scale it down"),
        ([1], "one value per row"),
        ([[1], [1]], "one value per row"),
        (1.0, "one value per row"),
        (["a", "b"], "numbers"),
        ([1, "b"], "numbers"),
        ([1j, 1], "numbers"),
        ([1, [2, 3]], "1d"),
    ],
)
def test_bad_row_values(values, message):
    with pytest.raises(ValueError, match=f"sample_weight.*{message}"):
        check_row_values(values, 2, "sample_weight")


@pytest.mark.parametrize("values", [[2, 1, 2], [True, False, True], ["b", "a", "b"]])
def test_labels_keep_their_type(container, values):
    labels = check_labels(container(values), 3).tolist()
    assert labels == values
    assert type(labels[0]) is type(values[0])
    with pytest.raises(ValueError, match=r"missing.*row 3"):
        check_labels(container([*values, None]))


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (None, "requires y to be passed, but the target y is None"),
        (["a", np.nan], "missing"),
        (["a", pd.NA], "missing"),
        (np.ma.array([1, 2], mask=[0, 1]), "missing.*row 1"),
        (pa.table({"y": pa.array(["a", None]).dictionary_encode()}), "missing"),
        ([1, np.inf], "infinity"),
        (["a", 1], "mixed types, int and str"),
        ([0.5, 1], "Unknown label type: continuous"),
        (np.array([0.5, 1], dtype=object), "Unknown label type: continuous"),
        (np.array([0, 1], dtype="M8[D]"), "Unknown label type: datetime"),
        ([1j, 2], "Complex data not supported"),
        ([0, 1, 1], "3 labels for 2 rows"),
        (np.eye(2), "1d array"),
        (sparse.eye(2), "sparse"),
    ],
)
def test_bad_labels(y, message):
    with pytest.raises(ValueError, match=message):
        check_labels(y, 2)


@pytest.mark.parametrize("y", [[["a"], ["b"]], pd.DataFrame({"y": ["a", "b"]})])
def test_column_vector_warns(y):
    with pytest.warns(DataConversionWarning, match="column-vector"):
        assert check_labels(y).tolist() == ["a", "b"]


@pytest.mark.parametrize(
    "pool",
    [
        np.array([7]),
        np.array([True, False]),
        np.array([127, -128, 0], dtype=np.int8),
        np.array([2**64 - 1, 2**64 - 2, 0], dtype=np.uint64),
        np.array([1.0, -1.0]),
        np.array(["well", "sick", ""]),
        np.array(["well", "sick", "é"], dtype=object),
    ],
)
def test_encoding_matches_numpy(pool):
    # The last class appears only in the last block.
    labels = np.concatenate([np.resize(pool[:2], 70_000), pool[-1:]])
    classes, codes = encode_labels(labels)
    expected, inverse = np.unique(labels, return_inverse=True)
    assert_array_equal(classes, expected, strict=True)
    assert_array_equal(codes, inverse.astype(np.int32), strict=True)


def test_positive_class():
    assert positive_index(CLASSES, [1, 9], None) == 0
    assert positive_index(CLASSES, [1, 9], "well") == 1
    assert positive_index(CLASSES, [0.3, 0.1 + 0.2], None) == 1
    assert positive_index(np.arange(3), [2, 5, 0], None) == 0
    with pytest.raises(ValueError, match=r"'ill'.*\['sick', 'well'\]"):
        positive_index(CLASSES, [1, 9], "ill")


def test_class_costs():
    assert class_costs(5, CLASSES, [1, 9], 0).tolist() == [5, 1]
    assert class_costs(5, np.arange(3), [4, 1, 4], 1).tolist() == [1, 5, 1]
    assert class_costs({"well": 100, "sick": 500}, CLASSES, [1, 9], 1).tolist() == [500, 100]
    assert_allclose(class_costs("balanced", np.arange(3), [2, 8, 0], 0), [2.5, 0.625, 0])
    with pytest.raises(ValueError, match=r"\['wel'\].*\['well'\].*\['sick', 'well'\]"):
        class_costs({"sick": 5, "wel": 1}, CLASSES, [1, 9], 0)


def test_cost_matrix_has_true_classes_in_rows():
    labelled = pd.DataFrame([[0, 1], [5, 0]], index=["well", "sick"], columns=["well", "sick"])
    for cost in (5, {"sick": 5, "well": 1}, [[0, 5], [1, 0]], labelled):
        assert cost_matrix(cost, CLASSES, [1, 9], 0).tolist() == [[0, 5], [1, 0]]
    assert cost_matrix(None, CLASSES, [1, 9], 0).tolist() == [[0, 1], [1, 0]]


@pytest.mark.parametrize("convert", [class_costs, cost_matrix])
@pytest.mark.parametrize(
    "cost",
    [
        *(-1, 0, np.nan, np.inf, True, "5", [1, 5], np.zeros((2, 2)), [[0, np.inf], [1, 0]]),
        *({"sick": value, "well": 0} for value in (0, -1, np.nan, np.inf, "5", None)),
    ],
)
def test_bad_costs(convert, cost):
    with pytest.raises(ValueError, match=r"^cost"):
        convert(cost, CLASSES, [1, 9], 0)
