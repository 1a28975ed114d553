"""Numbers and dates that come as text, as a plain `read_csv` leaves them."""

import datetime as dt
import io
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow.csv
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import roc_auc_score

import csboost
from csboost import C45Classifier, CostBoostClassifier, DataWarning
from csboost._data import categories, named, summary
from csboost._data.schema import ColumnKind, learn_schema
from csboost._data.table import read_table
from csboost.inspection import explain

NAN = np.nan


def table(cells):
    return pd.DataFrame({"x": pd.Series(cells, dtype=object)})


def learn(cells, **arguments):
    schema, X = learn_schema(read_table(table(cells)), None, np.ones(len(cells)), **arguments)
    return schema, X[:, 0]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["$1,200.00", "-$5.10", "$-2", "($3.00)", "$ -", "7"], [1200, -5.1, -2, -3, 0, 7]),
        (["83.70%", "5 %", "0"], [83.7, 5, 0]),
        (["1,5", "2", "1,250"], [1.5, 2, 1.25]),
        (["1,250", "2", "12,000"], [1250, 2, 12000]),
        (["0,125", "1,250"], [0.125, 1.25]),
        (["1.200,50 €", "3.000 €"], [1200.5, 3000]),
        (["1.200.000", "3.000"], [1_200_000, 3000]),
        (["1\u202f200,5", "\u22123"], [1200.5, -3]),
        (["CHF 1'200.50", "CHF 3"], [1200.5, 3]),
        (["₹1,20,000", "₹5"], [120_000, 5]),
        (["1.250", "2.125", "?"], [1.25, 2.125, NAN]),
        (["72", " ", "N/A", "#DIV/0!", "8"], [72, NAN, NAN, NAN, 8]),
        ([" 36 months", "1 month"], [36, 1]),
        (["1e3", "-.5", "+2."], [1000, -0.5, 2]),
        (["\uff17\uff0e\uff15", "2.5"], [7.5, 2.5]),
        ([1.5, "?", "2", b"3", None], [1.5, NAN, 2, 3, NAN]),
    ],
    ids=ascii,
)
def test_numbers(cells, expected):
    schema, values = learn(cells)
    assert schema.columns[0].kind is ColumnKind.NUMERIC
    assert_array_equal(values, expected)
    for row, cell in enumerate(cells):
        assert_array_equal(schema.encode(read_table(table([cell])))[0], expected[row])


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (
            ["2024-12-31", "2024-01-02T03:04:05.5", "?"],
            ["2024-12-31", "2024-01-02 03:04:05.5", None],
        ),
        (["31/12/2024", "1/2/2024 9:30"], ["2024-12-31", "2024-02-01 09:30"]),
        (["12/31/24", "1/2/24 12:30 AM"], ["2024-12-31", "2024-01-02 00:30"]),
        (["31.12.2024", "01.02.2024", "2024-03-04"], ["2024-12-31", "2024-02-01", "2024-03-04"]),
        (["2024/1/2", "2024.03.04"], ["2024-01-02", "2024-03-04"]),
        (["05-Mar-2024 13:30:00", "5-Sep-24"], ["2024-03-05 13:30", "2024-09-05"]),
        (["Tuesday, March 5, 2024", "Sept 1, 2024"], ["2024-03-05", "2024-09-01"]),
        (["05MAR2024:13:30:00", "5 March 2024"], ["2024-03-05 13:30", "2024-03-05"]),
        (["Dec-2011", "2012-01"], ["2011-12-01", "2012-01-01"]),
        (["01/01/2020", "02/02/2021"], ["2020-01-01", "2021-02-02"]),
        ([dt.date(2024, 5, 1), "31/12/2024"], ["2024-05-01", "2024-12-31"]),
    ],
    ids=str,
)
def test_dates(cells, expected):
    schema, values = learn(cells)
    assert schema.columns[0].kind is ColumnKind.DATETIME
    assert_array_equal(values, learn(pd.to_datetime(expected, format="ISO8601"))[1])
    for row, cell in enumerate(cells):
        assert_array_equal(schema.encode(read_table(table([cell])))[0], values[row])


def test_times_of_day_and_durations():
    assert_array_equal(learn(["9:05", "13:30:01", "12:00 am"])[1], [32_700, 48_601, 0])
    assert_array_equal(learn(["1 days 01:00:00", "-1 days +23:00:00"])[1], [90_000, -3600])


@pytest.mark.parametrize(
    "cells",
    [
        ["02134", "10001", "?"],
        ["1", "2", "3"],
        ["1", "2", "3+"],
        ["A12", "A13"],
        ["500", "1.2k", "3k"],
        ["5 mg", "10 ml"],
        ["10.0.1.1", "10.0.2.1"],
        ["1-5", "6-10"],
        ["2011-12", "2012-13"],
        ["May", "June"],
        ["?", "none"],
        ["12345678901234567890", "?"],
    ],
    ids=str,
)
def test_what_stays_categories(cells):
    assert learn(cells)[0].columns[0].categories == tuple(sorted(cells))


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/02/2024", "03/04/2024"], "'01/02/2024'.*which number is the day"),
        (["24-05-13", "24-06-20"], "'24-05-13'.*which number is the day"),
        (["13/02/2024", "02/13/2024"], "two formats.*'13/02/2024' and '02/13/2024'"),
        (["1,200.50", "7", "1.200,50"], "two formats.*'1,200.50' and '1.200,50'"),
        (["1.200 €", "3.400 €"], "'1.200 €'.*decimals or thousands"),
        (["950", "1.200"], "'1.200'.*decimals or thousands"),
        (["$5", "€6"], "several currencies"),
    ],
    ids=str,
)
def test_text_with_two_readings_is_refused_unless_it_is_declared(cells, message):
    with pytest.raises(ValueError, match=f"'x'.*{message}.*categorical_features"):
        learn(cells)
    assert learn(cells, categorical_features=["x"])[0].columns[0].categories == tuple(sorted(cells))


@pytest.mark.parametrize("repeats", [1, 60])
@pytest.mark.parametrize(
    ("fitted", "given", "expected"),
    [
        (["31/12/2024"], ["01/02/2024"], [dt.date(2024, 2, 1)]),
        (["31/12/2024"], ["12/31/2024"], "day first.*'12/31/2024'"),
        ([dt.date(2024, 1, 1)], ["1/2/2024", "13/2/2024"], [dt.date(2024, 2, d) for d in (1, 13)]),
        ([dt.date(2024, 1, 1)], ["1/2/2024"], "which number is the day"),
        (["1,5"], ["1,200", "1.200"], [1.2, 1200]),
        (["1,5"], ["1.25"], [1.25]),
        (["1,5"], ["1,200.50"], "decimal mark ','.*'1,200.50'"),
        ([1.5], ["1.250", "3"], [1.25, 3]),
        ([1.5], ["$1,200", "?"], [1200, NAN]),
        ([1.5], ["12k"], "'12k'"),
        ([1.5], ["12%"], "'12%'"),
        ([1.5], ["1e999"], "infinity"),
        (["$5"], ["€5"], "unit '\\$'.*'€5'"),
        (["5%"], [0.05], "unit '%'.*the number 0.05"),
        (["5 kg"], [5, "6"], [5, 6]),
    ],
    ids=str,
)
def test_prediction_keeps_the_format_of_fit(fitted, given, expected, repeats):
    schema, batch = learn(fitted)[0], read_table(table(given * repeats))
    if isinstance(expected, str):
        with pytest.raises(ValueError, match=expected):
            schema.encode(batch)
    else:
        assert_array_equal(schema.encode(batch)[:, 0], learn(expected * repeats)[1])


def test_a_named_column_keeps_the_format_of_fit():
    X = pd.DataFrame(
        {"day": ["31/01/2024", "01/02/2024"], "sum": ["1,5", "1,250"], "n": ["1", "20"]}
    )
    fitted = {name: named.learn_column(X, name, "per") for name in X}
    for one in fitted.values():
        named.check_learnt(one)
    record = X.to_dict("records")[1]
    assert named.read_moments(record, "day", "per", fitted["day"]) == 1_706_745_600
    assert named.read_amounts(record, "sum", "fn_cost", fitted["sum"]) == 1.25
    assert named.read_amounts(record, "n", "fn_cost", fitted["n"]) == 20


def swapped(text):
    return text.translate(str.maketrans(",.", ".,"))


AMOUNTS = [
    "${:,.2f}".format,
    "{:.2f}%".format,
    lambda amount: swapped(f"{amount:,.2f} €"),
    lambda amount: swapped(f"{amount:.2f}"),
    lambda amount: f"({-amount:,.2f})" if amount < 0 else f"{amount:,.2f}",
    lambda amount: f"{amount:,.2f} kg".replace(",", " "),
]
DATES = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d-%b-%Y", "%B %d, %Y", "%Y/%m/%d"]
CLOCKS = [" %H:%M", " %H:%M:%S", " %I:%M %p"]
READERS = [pd.read_csv, pl.read_csv, pyarrow.csv.read_csv]


def claims(seed, n=400):
    """A typed table, the same as the text of a file, and labels."""
    rng = np.random.default_rng(seed)
    minutes, kinds = rng.integers(0, 500_000, n), rng.choice(["car", "home", "café"], n)
    typed = pd.DataFrame(
        {
            "amount": (rng.lognormal(6, 1, n) - 200).round(2),
            "age": rng.integers(18, 90, n).astype(float),
            "filed": pd.Timestamp("2023-06-01") + pd.to_timedelta(minutes, "min"),
        }
    ).mask(rng.random((n, 3)) < 0.1)
    risk = typed.rank(pct=True).fillna(0.5).sum(axis=1) + (kinds == "car") / 2
    text = pd.DataFrame(
        {
            "amount": typed["amount"].map(AMOUNTS[seed % len(AMOUNTS)], "ignore"),
            "age": typed["age"].map("{:.0f}".format, "ignore"),
            "filed": typed["filed"].dt.strftime(DATES[seed % len(DATES)] + rng.choice(CLOCKS)),
        }
    ).fillna(str(rng.choice(["?", " ", "-", "missing"])))
    typed["kind"], text["kind"] = kinds, [*(f"{kind.upper()} " for kind in kinds[:2]), *kinds[2:]]
    return typed, text.to_csv(index=False).encode(), risk + rng.normal(size=n) / 4 > 2


@pytest.mark.parametrize("seed", range(14))
def test_a_table_that_is_written_out_and_read_back_plainly_gives_the_same_model(seed, tmp_path):
    typed, file, y = claims(seed)
    for model in (C45Classifier(), CostBoostClassifier(n_estimators=15)):
        expected = model.fit(typed, y).predict_proba(typed)
        assert expected[:, 1].std() > 0.05
        for read in READERS:
            X = read(io.BytesIO(file))
            assert_array_equal(model.fit(X, y).predict_proba(X), expected)
        csboost.save(model, tmp_path / "model.json")
        for copy in (csboost.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
            assert_array_equal(copy.predict_proba(X.to_pylist()[0]), expected[:1])


def digit_codes(n=6000):
    """Whole amounts, whose order matters, and postcodes, whose order does not."""
    rng = np.random.default_rng(0)
    amount, place = rng.lognormal(7, 1, n).astype(int), rng.integers(0, 150, n)
    log_odds = 1.5 * (np.log(amount + 1) - 7) + 1.5 * rng.normal(size=150)[place] - 2
    X = pd.DataFrame({"amount": amount, "postcode": rng.integers(1000, 99999, 150)[place]})
    return X, rng.random(n) < 1 / (1 + np.exp(-log_odds))


def test_costboost_uses_digits_both_as_codes_and_as_numbers(tmp_path):
    X, y = digit_codes()
    text, train, test = X.astype(str), slice(4000), slice(4000, None)
    best = CostBoostClassifier(categorical_features=["postcode"]).fit(X[train], y[train])
    model = CostBoostClassifier().fit(text[train], y[train])
    proba = model.predict_proba(text[test])
    target = roc_auc_score(y[test], best.predict_proba(X[test])[:, 1])
    assert roc_auc_score(y[test], proba[:, 1]) > target - 0.005
    assert_array_equal(model.predict_proba(X[test]), proba)
    assert_array_equal(model.predict_proba(text[test][:20].to_dict("records")), proba[:20])
    assert model.feature_importances_.shape == (2,)
    assert model.feature_importances_.min() > 0.2
    explained = explain(model, text[test][:20])
    assert_allclose(
        explained.contributions.sum(axis=1) + explained.baseline,
        np.log(proba[:20, 1] / proba[:20, 0]),
    )
    csboost.save(model, tmp_path / "model.json")
    assert_array_equal(csboost.load(tmp_path / "model.json").predict_proba(text[test]), proba)


def test_costboost_still_uses_the_numbers_of_a_column_with_a_stray_word():
    X, y = digit_codes(2000)
    text = pd.DataFrame({"amount": X["amount"].map("${:,.2f}".format)})
    text.loc[7, "amount"] = "pending"
    with pytest.warns(DataWarning, match="'amount' holds numbers except.*'pending'"):
        model = CostBoostClassifier().fit(text[:1000], y[:1000])
    target = roc_auc_score(y[1000:], X["amount"][1000:])
    assert roc_auc_score(y[1000:], model.predict_proba(text[1000:])[:, 1]) > target - 0.02


def test_long_cells_are_read_in_one_pass():
    """A pattern that backtracks would take hours on these."""
    for run in (" ", "1", ",000", "/1"):
        cells = [f"{k}.5" for k in range(15)] + [f"1{run * 1_000_000}x"]
        assert learn(cells)[0].columns[0].kind is ColumnKind.CATEGORICAL
        with pytest.raises(ValueError, match="holds the text '1"):
            learn([1.5])[0].encode(read_table(table(cells)))


def test_only_categories_are_limited_in_number(monkeypatch):
    limit = summary.CATEGORIES._replace(most=300)
    monkeypatch.setattr(summary, "CATEGORIES", limit)
    monkeypatch.setattr(categories, "CATEGORIES", limit)
    assert_array_equal(learn([f"${k}" for k in range(301)])[1], np.arange(301))
    monkeypatch.delattr(summary, "weigh_categories")  # as the refusal must come before any work
    for prefix in ("", "id"):
        with pytest.raises(ValueError, match="'x' has 301 categories"):
            learn([f"{prefix}{k}" for k in range(301)])


def test_the_empty_columns_of_a_sparse_table_are_passed_over():
    rows = np.arange(40)
    X = scipy.sparse.csr_array((rows % 2 + 1.0, (rows, rows % 2 * 4999)))
    model = CostBoostClassifier(n_estimators=5).fit(X, rows % 2)
    assert sum(model._model.schema.is_numeric) == 2
    assert_array_equal(model.predict(X), rows % 2)
