"""Tables as files and databases really yield them. All estimators share the code that reads."""

import enum
import io
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from numpy.testing import assert_array_equal
from scipy.io import arff
from tables import FRAMES

from csboost import C45Classifier

Colour = enum.Enum("Colour", "RED BLUE")
BIG = 2**62


@pytest.fixture(params=[12, 4200], ids=["short", "long"])
def n(request):
    """Long columns are read by another route."""
    return request.param


def alternate(pair, n):
    return list(pair) * (n // 2)


def column(values, dtype=None):
    return pd.DataFrame({"x": pd.Series(values, dtype=dtype)})


TYPES = {
    "bytes": (column, [b"a", "é".encode()]),
    "bytes that are not UTF-8": (column, [b"\xe9", b"\xe8"]),
    "numpy bytes": (lambda v: np.array([[cell or b""] for cell in v]), [b"a", b"b"]),
    "numpy text": (lambda v: np.array([[cell or ""] for cell in v]), ["a", "b"]),
    "masked": (lambda v: np.ma.masked_equal([[cell or 0] for cell in v], 0), [1, 2]),
    "decimals": (column, [Decimal("1.5"), Decimal("2.5")]),
    "integers beyond 64 bits": (lambda v: column(v, object), [10**30, 10**31]),
    "half floats": (lambda v: column(v, "float16"), [1, 2]),
    "intervals": (lambda v: column(v, "category"), [pd.Interval(0, 1), pd.Interval(1, 2)]),
    "members of an enumeration": (lambda v: column(pd.Categorical(v, [*Colour])), [*Colour]),
    "big categories": (lambda v: column(pd.Categorical(v, [BIG, BIG + 1])), [BIG, BIG + 1]),
    "polars text": (lambda v: pl.DataFrame({"x": v}), ["a", "b"]),
    "polars categorical": (lambda v: pl.DataFrame({"x": v}, {"x": pl.Categorical}), ["a", "b"]),
    "polars enum": (lambda v: pl.DataFrame({"x": v}, {"x": pl.Enum(["z", "b", "a"])}), ["a", "b"]),
    "polars bytes": (lambda v: pl.DataFrame({"x": v}), [b"a", b"b"]),
    "polars decimals": (lambda v: pl.DataFrame({"x": v}), [Decimal("1.5"), Decimal("2.5")]),
    "polars 128 bits": (lambda v: pl.DataFrame({"x": v}, {"x": pl.Int128}), [1, 2]),
    "arrow decimals": (lambda v: pa.table({"x": v}), [Decimal("1.5"), Decimal("2.5")]),
    "arrow views": (lambda v: pa.table({"x": pa.array(v, pa.string_view())}), ["a", "b"]),
    "pandas on arrow views": (
        lambda v: column(pd.arrays.ArrowExtensionArray(pa.array(v, pa.string_view()))),
        ["a", "b"],
    ),
    "arrow run ends": (lambda v: pa.table({"x": pc.run_end_encode(pa.array(v))}), ["a", "b"]),
    "arrow batch": (lambda v: pa.record_batch({"x": v}), ["a", "b"]),
    "arrow null in the dictionary": (
        lambda v: pa.table({"x": pa.array(v).dictionary_encode(null_encoding="encode")}),
        ["a", "b"],
    ),
    "arrow chunks with their own dictionaries": (
        lambda v: pa.table(
            {"x": pa.chunked_array([pa.array(p).dictionary_encode() for p in (v[:3], v[3:])])}
        ),
        ["a", "b"],
    ),
}


@pytest.mark.parametrize("name", TYPES)
def test_a_column_with_a_missing_value_reads_like_a_plain_one(name, n):
    table, pair = TYPES[name]
    y = alternate([0, 1], n)
    X, plain = table([*alternate(pair, n - 2), None, None]), column([*y[2:], None, None])
    expected = C45Classifier().fit(plain, y).predict_proba(plain)
    assert_array_equal(C45Classifier().fit(X, y).predict_proba(X), expected)


@pytest.mark.parametrize("frame", FRAMES.values(), ids=FRAMES)
@pytest.mark.parametrize(
    ("fitted", "given"),
    [
        ([1, 2], [1.0, 2.0]),
        ([1, 2], ["1", "2.0"]),
        (["01", "02"], [1, 2]),
        (["a", "b"], [b"a", b"b"]),
        (["\u00e9", "e\u0300"], ["e\u0301", "\u00e8"]),
        ([False, True], ["FALSE", "true"]),
        ([False, True], [0.0, 1.0]),
        (["False", "True"], [False, True]),
        ([str(BIG), str(BIG + 1)], [BIG, BIG + 1]),
    ],
    ids=str,
)
def test_codes_match_whatever_type_the_reader_gave_them(frame, fitted, given, n):
    y = alternate([0, 1], n)
    model = C45Classifier(categorical_features=["x"]).fit(frame({"x": alternate(fitted, n)}), y)
    assert_array_equal(model.predict(frame({"x": alternate(given, n)})), y)


def test_one_text_never_stands_for_another():
    model = C45Classifier().fit(column(["1.1", "01", "001"] * 4), [0, 1, 2] * 4)
    assert_array_equal(model.predict_proba(column(["1.10", "1", 1], object)), 1 / 3)


def test_codes_that_are_numbers_in_some_chunks_of_a_file_and_text_in_others():
    y = [0, 1, 2, 2] * 6
    codes = ["250", "428", "V57", "E88"]
    X = column([250, 428.0, "V57", "E88"] * 3 + codes * 3, object)
    assert C45Classifier().fit(X, y).get_n_leaves() == 4
    assert_array_equal(C45Classifier().fit(X, y).predict(column(codes)), y[:4])


def test_an_arff_file_as_scipy_reads_it():
    text = "@relation r\n@attribute size numeric\n@attribute kind {a,b}\n@data\n"
    X = pd.DataFrame(arff.loadarff(io.StringIO(text + "1,a\n?,b\n" * 4))[0])
    model = C45Classifier().fit(X, [0, 1] * 4)
    assert_array_equal(model.predict(pd.DataFrame({"size": 1, "kind": ["a", "b"]})), [0, 1])
    for table in (X, X.to_records(index=False)):
        assert model.fit(table, table["kind"]).predict(table[:2]).tolist() == ["a", "b"]


def test_big_integers_warn_if_floats_confuse_them_and_are_exact_as_categories(n):
    values, y = [*alternate([BIG, BIG + 1], n), None], [*alternate([0, 1], n), 0]
    frames = [column(values, "Int64"), pl.DataFrame({"x": values}), pa.table({"x": values})]
    for X in (*frames, column(values, object), np.array([*values[:-1], BIG])[:, np.newaxis]):
        with pytest.warns(UserWarning, match=r"Column ('x'|0) holds integers above 2\*\*53"):
            C45Classifier().fit(X, y)
        assert_array_equal(C45Classifier(categorical_features=[0]).fit(X, y).predict(X)[:n], y[:n])
    C45Classifier().fit(column(BIG + np.arange(n + 1) * 10**6), y)  # nanoseconds, say


def test_binned_trees_keep_the_commonest_categories():
    X = column([f"kind {k}" for k in range(300)] * 2 + ["yes", "no"] * 500)
    with pytest.warns(UserWarning, match="'x' has 302 categories.*255 commonest"):
        model = C45Classifier(max_bins=16).fit(X, X["x"] == "yes")
    assert_array_equal(model.predict(column(["yes", "no"])), [True, False])


def test_categorical_features_by_name_position_or_mask():
    X = pd.DataFrame({7: [1, 2, 3] * 4, 0: 0})
    y = [0, 1, 0] * 4
    for given, table in [([7], X), ([True, False], X), ([0], X.to_numpy())]:
        assert C45Classifier(categorical_features=given).fit(table, y).get_depth() == 1
    assert C45Classifier().fit(X, y).get_depth() == 2
    for given, message in [([0], "name of one.*position"), (["z"], "'z'"), ([True], "1 booleans")]:
        with pytest.raises(ValueError, match=f"categorical_features.*{message}"):
            C45Classifier(categorical_features=given).fit(X, y)


@pytest.mark.parametrize(
    ("X", "error", "message"),
    [
        (pd.DataFrame(np.eye(2), columns=["a", "a"]), ValueError, "'a' 2 times"),
        (pa.table([[1, 2], [1, 2]], ["a", "a"]), ValueError, "'a' 2 times"),
        (pd.DataFrame(np.eye(2), columns=["a", 0]), TypeError, "convert them all to strings"),
        (pd.Series([1, 2]), ValueError, r"X is 1D.*X.iloc\[\[i\]\]"),
        ([{"a": 1}, {"a": 2}], ValueError, "records go in a DataFrame"),
        ([[1, 2], [1]], ValueError, "rows of X must all have the same length"),
        (pl.LazyFrame({"x": [1, 2]}), TypeError, "collect"),
        (column([[1], [2]]), TypeError, r"'x' holds \[1\]"),
        (pl.DataFrame({"x": [[1], [2]]}), TypeError, "'x' holds lists"),
        (column([*Colour]), TypeError, "'x' holds <Colour.RED"),
        (column([1j, 2j]), ValueError, "Complex.*'x'"),
        (column([10**400, 1], object), ValueError, "'x' holds a number too large"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_refused_names_the_cause(X, error, message):
    with pytest.raises(error, match=message):
        C45Classifier().fit(X, [0, 1])


def test_numbers_wider_than_a_float_are_read_or_refused_by_name():
    X = np.array([[Decimal("sNaN")], [Fraction(1, 3)], [np.longdouble(2)], [Decimal(3)]] * 5)
    y, plain = [0, 0, 1, 1] * 5, np.array([[np.nan], [1 / 3], [2], [3]] * 5)
    expected = C45Classifier().fit(plain, y).predict_proba(plain)
    assert_array_equal(C45Classifier().fit(X, y).predict_proba(X), expected)
    for labels in ([Fraction(1, 3), 1] * 10, [10**400, 0.5] * 10):
        with pytest.raises(ValueError, match="Unknown label type"):
            C45Classifier().fit(X, labels)
    X[0] = Fraction(10**400)
    with pytest.raises(ValueError, match="infinity, in column 0"):
        C45Classifier().fit(X, y)
