"""A dict, or a list of them, at prediction."""

import collections
import datetime as dt
import enum
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from estimators import every_classifier, scores_of
from numpy.testing import assert_array_equal
from sklearn.tree import DecisionTreeClassifier
from tables import mixed, numeric

from csboost import AdaC2Classifier, C45Classifier
from csboost._data.records import read_records
from csboost._data.schema import learn_schema
from csboost._data.table import read_table
from csboost.survey import CostingClassifier


@every_classifier("gaps", "text")
def test_records_are_matched_by_name(make):
    columns, y = mixed()
    X = pd.DataFrame(columns)
    model = make().fit(X, y)
    records = X[X.columns[::-1]].to_dict("records")
    assert_array_equal(scores_of(model, records), scores_of(model, X))
    assert_array_equal(scores_of(model, records[:9]), scores_of(model, X[:9]))
    assert_array_equal(model.predict(records[3]), model.predict(X[3:4]))


@pytest.mark.parametrize("kind", [AdaC2Classifier, CostingClassifier])
@pytest.mark.parametrize("names", ["abc", [2021, 2022, 2023]])
def test_another_librarys_estimator_gets_a_frame(kind, names):
    X, y = numeric()
    X = pd.DataFrame(X, columns=list(names))
    model = kind(DecisionTreeClassifier(max_depth=2)).fit(X, y)
    assert_array_equal(scores_of(model, X.to_dict("records")), scores_of(model, X))


def test_what_is_refused_names_the_cause():
    model = C45Classifier().fit(pd.DataFrame({"age": [1, 2], "ward": ["a", "b"]}), [0, 1])
    row, forgiving = {"age": 1, "ward": "a"}, collections.defaultdict(int, age=1, wart="a")
    for X, error, message in [
        ({"age": 1}, ValueError, "(?s)The record.*None for a missing.*missing:\n- ward"),
        ([row, {"age": 5}], ValueError, "(?s)Record 1.*missing:\n- ward"),
        (forgiving, ValueError, "- wart"),
        ([row, [1, "a"]], TypeError, "Record 1 of X is a list"),
        (row | {"age": "old"}, ValueError, "'age'.*'old'"),
        (row | {"age": np.inf}, ValueError, "infinity, in column 'age'"),
        (row | {"ward": -np.inf}, ValueError, "infinity, in column 'ward'"),
        (row | {"age": 10**400}, ValueError, "'age' holds a number too large"),
        (row | {"age": [1]}, TypeError, r"'age' holds \[1\]"),
    ]:
        with pytest.raises(error, match=message):
            model.predict(X)
    assert "ward" not in forgiving
    with pytest.raises(ValueError, match="fitted without column names"):
        model.fit([[1], [2]], [0, 1]).predict(row)


Ward = enum.StrEnum("Ward", "a")
NOON = dt.datetime(2024, 7, 1, 12, tzinfo=dt.UTC)
# A column in fit, and cells at prediction.
CASES = [
    ([0.5, 2.0], [1, True, 0.1, np.float32(0.1), np.int8(3), Decimal("0.1"), 2**62 + 1]),
    ([0.5, 2.0], ["1.5", " 2e3 ", "$1,200.50", "1,5", "?", "NaN"]),
    (["5%", "7.5%"], ["1.5%", "0", 0, "n/a"]),
    (["1,5", "1.200"], ["1.200", "2,25", "1.25", 1.2]),
    (["31/01/2024"] * 2, ["01/02/2024", "2024-02-01", NOON.date(), "-"]),
    (["2024-01-01T10:00-05:00"] * 2, [NOON, "2024-07-01T10:00-04:00"]),
    ([dt.timedelta(1)] * 2, ["2 days", "0 days 01:30:00", pd.Timedelta(1500)]),
    (np.float32([0.5, 2.0]), [0.1, 1e300, np.float32(0.1), 2**24 + 1]),
    (
        ["a", "07", "True", "0.1"],
        ["a", "A ", " ", "new", b"a", Ward.a, 7, 7.0, True, 8, np.float32(0.1)],
    ),
    (pd.Categorical([1, 2, 0.1]), [1, "2.0", np.int64(2), 3, np.float32(0.1), Decimal(2)]),
    ([True, False], [True, 0, "TRUE", np.False_]),
    (pd.to_datetime([NOON] * 2).tz_convert("Asia/Tokyo"), [NOON, "2024-01-01T00:00:00.5Z"]),
    ([NOON.date()] * 2, [np.datetime64("2020-01"), pd.Timestamp(10**18 + 999), "2024-01-01"]),
    ([dt.time(1)] * 2, [dt.time(2, 30), "13:30"]),
    ([None, None], ["text", 1, NOON]),
]


@pytest.mark.parametrize(("fitted", "cells"), CASES)
def test_one_row_is_encoded_as_it_is_in_a_large_batch(fitted, cells):
    table = read_table(pd.DataFrame({"x": fitted}))
    schema, _ = learn_schema(table, None, np.ones(len(fitted)), ["x"] * ("a" in list(fitted)))
    for cell in [*cells, None, np.nan, pd.NA, pd.NaT, ""]:
        expected = schema.encode(read_records([{"x": cell}] * 300, ["x"]), unseen=-1)[:1]
        tables = [read_records({"x": cell}, ["x"]), read_table(pd.DataFrame({"x": [cell]}))]
        if type(cell) in (int, float, str, bool, np.float32, dt.datetime):
            tables.append(read_table(pl.DataFrame({"x": [cell]})))
        for one in tables:
            assert_array_equal(schema.encode(one, unseen=-1), expected, repr(cell))


@pytest.mark.parametrize("has_text", [False, True])
def test_a_few_pandas_rows_are_encoded_as_they_are_in_a_large_frame(has_text):
    big, tenths = [2**62, 2**62 + 1, None], [0.1, 0.7, None]
    columns = [
        pd.Categorical(big, big[:2]),
        *(pd.array(big, dtype) for dtype in ("Int64", "int64[pyarrow]")),
        *(pd.array(tenths, dtype) for dtype in ("float32", "Float32", "float[pyarrow]")),
        pd.Categorical(np.float32([0.1, 0.7, np.nan])),
        pd.array([True, False, None]),
        np.int8([1, 2, 3]),
        pd.to_datetime([10**18 + 999, 0, None]),
        pd.to_timedelta([1500, -1, None]),
        pd.PeriodIndex(["2024-01", "2024-03", None], freq="M"),
    ]
    for values in columns:
        X = pd.DataFrame({"x": values, "z": list("abc") if has_text else 0.5}).iloc[[0, 1, 2] * 99]
        is_big = X["x"].tolist()[0] == big[0]
        wide = X.astype({"x": float}) if X["x"].dtype.kind == "f" else X
        for fitted in (X, wide):
            schema, _ = learn_schema(read_table(fitted), None, np.ones(len(X)), ["x"] * int(is_big))
            expected = schema.encode(read_table(X))
            for n in (1, 3, 9):
                assert_array_equal(schema.encode(read_table(X[:n])), expected[:n], repr(values))
