"""A row's place in time, and the level of later rows, whether or not `time` is given."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy.special import expit
from sklearn.metrics import log_loss

from csboost import CostBoostClassifier, DataWarning, load, save

START = pd.Timestamp("2023-01-01")


def rows(rng, log_odds):
    """Noise but for x0, which adds to the log odds."""
    X = pd.DataFrame(rng.normal(size=(len(log_odds), 3))).add_prefix("x")
    return X, rng.random(len(X)) < expit(X["x0"].to_numpy() + log_odds)


def dates(days):
    return START + pd.to_timedelta(np.round(days * 24), "h")


@pytest.mark.parametrize(
    "column",
    [np.arange(6000), 1_700_000_000 + np.arange(6000) ** 2 // 50 + np.arange(6000)],
    ids=["serial number", "timestamp"],
)
def test_runs_of_positives_along_a_serial_number_are_not_learnt(column):
    rng = np.random.default_rng(0)
    in_run = (rng.random(300) < 0.08).repeat(20)
    in_run[3980:4000] = True
    X, y = rows(rng, -3 + 5 * in_run)
    without, kept = (
        CostBoostClassifier().fit(table[:4000], y[:4000]).predict_proba(table[4000:])
        for table in (X, X.assign(number=column))
    )
    assert_array_equal(kept, without)


def test_later_rows_are_not_like_the_last_day():
    rng = np.random.default_rng(0)
    day = np.arange(9000) // 30
    X, y = rows(rng, -3.5 + day / 200 + 4 * (day == 199))
    X["date"] = dates(day)
    model = CostBoostClassifier().fit(X[:6000], y[:6000])
    assert model.predict_proba(X[6000:])[:, 1].mean() < 1.3 * y[6000:].mean()
    assert model.feature_importances_[-1] > 0.02  # the trend is still learnt


@pytest.mark.parametrize("positives_first", [False, True])
def test_the_row_number_of_a_table_sorted_by_its_label_is_passed_over(positives_first):
    X, y = rows(np.random.default_rng(0), np.full(2000, -1.7))
    order = np.argsort(y != positives_first, kind="stable")
    X, y = X.iloc[order].reset_index(drop=True), y[order]
    expected = CostBoostClassifier().fit(X, y).predict_proba(X)
    model = CostBoostClassifier().fit(X.assign(row=X.index), y)
    assert_array_equal(model.predict_proba(X.assign(row=X.index + 2000)), expected)
    assert_array_equal(model.predict_proba(X.assign(row=X.index)), expected)


@pytest.mark.parametrize("has_time", [False, True])
def test_a_date_of_birth_is_learnt_to_its_ends(has_time):
    rng = np.random.default_rng(0)
    age, day = rng.uniform(18, 80, 8000), np.sort(rng.uniform(0, 300, 8000))
    X, y = rows(rng, -3 + 3 * (age < 20))
    X = X.assign(born=dates(np.floor(day - 365 * age)), date=dates(day))
    model = CostBoostClassifier().fit(X[:6000], y[:6000], time="date" if has_time else None)
    proba = model.predict_proba(X[6000:])[:, 1]
    assert proba[age[6000:] < 20].mean() > 0.35
    assert proba[age[6000:] > 22].mean() < 0.09


def test_days_of_the_month_that_came_once_are_not_learnt():
    rng = np.random.default_rng(0)
    day = np.arange(9000) // 150
    X, y = rows(rng, -2 + rng.normal(size=60)[day])
    X["date"] = dates(day)
    model = CostBoostClassifier().fit(X[:4500], y[:4500])
    base = log_loss(y[4500:], np.full(4500, y[:4500].mean()))
    assert log_loss(y[4500:], model.predict_proba(X[4500:])) < 0.95 * base


@pytest.mark.parametrize("time", ["date", None])
def test_labels_that_come_late_are_named_and_not_followed(time):
    rng = np.random.default_rng(0)
    day = np.sort(rng.uniform(0, 400, 22_000))
    X, y = rows(rng, np.full(len(day), -3.55))
    X["date"], is_past = dates(day), day < 365
    is_known = y & (day + rng.uniform(30, 90, len(day)) < 365)
    with pytest.warns(DataWarning, match="falls from 4.*labels that arrive late"):
        model = CostBoostClassifier().fit(X[is_past], is_known[is_past], time=time)
    assert model.predict_proba(X[~is_past])[:, 1].mean() == pytest.approx(y.mean(), rel=0.2)


def level_after(shifts, n_rows, base=-3.0):
    """The mean probability, given a shift of the log odds in each of 20 periods."""
    X, y = rows(np.random.default_rng(0), base + np.repeat(shifts, n_rows // 20))
    model = CostBoostClassifier().fit(X, y, time=np.arange(n_rows))
    return model.predict_proba(X)[:, 1].mean(), y


@pytest.mark.parametrize("shift", [1, -0.7])
def test_a_shift_of_the_rate_that_has_lasted_is_followed(shift):
    level, y = level_after(shift * (np.arange(20) >= 10), 20_000)
    assert level == pytest.approx(y[10_000:].mean(), rel=0.15)


def test_a_shift_like_earlier_ones_that_passed_is_not_followed():
    level, y = level_after(1.5 * (np.arange(20) % 8 < 4), 20_000)
    assert level == pytest.approx(y.mean(), rel=0.1)


def test_a_few_late_positives_do_not_set_the_level():
    level, y = level_after(np.linspace(0.5, -1.5, 20), 1000)
    assert level > 0.7 * y.mean() > 1.5 * y[-200:].mean()


def test_prevalence_holds_where_the_rate_rose_late():
    X, y = rows(np.random.default_rng(0), -3.5 + 1.2 * (np.arange(20_000) > 12_000))
    model = CostBoostClassifier(prevalence=0.028).fit(X, y, time=np.arange(20_000))
    in_use = np.where(y, 0.028 / y.sum(), 0.972 / (~y).sum())
    assert in_use @ model.predict_proba(X)[:, 1] == pytest.approx(0.028, rel=0.08)


@pytest.mark.parametrize(("n_merchants", "n_last"), [(10, 2000), (300, 2000), (300, 400)])
def test_a_bad_merchant_that_came_lately_is_learnt(n_merchants, n_last, tmp_path):
    rng = np.random.default_rng(0)
    X, y = rows(rng, np.full(20_000, -3.5))
    merchant = np.char.add("m", rng.integers(0, n_merchants, 20_000).astype(str)).astype(object)
    own = rng.choice(np.arange(20_000 - n_last, 20_000), 100, replace=False)
    merchant[own], y[own] = "bad", np.arange(100) < 60
    model = CostBoostClassifier().fit(X.assign(merchant=merchant), y, time=np.arange(20_000))
    new = X[:500].assign(merchant="bad")
    assert 0.5 < model.predict_proba(new)[:, 1].mean() < 0.65
    assert model.predict_proba(new.assign(merchant="m0"))[:, 1].mean() < 0.08
    save(model, tmp_path / "model.json")
    assert_array_equal(load(tmp_path / "model.json").predict_proba(new), model.predict_proba(new))
