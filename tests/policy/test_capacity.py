"""Costs read from columns, and flagging within a capacity."""

import datetime as dt
from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from given_scores import FROZEN, FirstColumn, calibrated
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import RandomForestClassifier

from csboost import PolicyClassifier, column
from csboost import reference as ref


def cases(n_rows=400, n_days=4, seed=0):
    rng, (p, y) = np.random.default_rng(seed + 100), calibrated(n_rows, seed)
    when = np.datetime64("2024-03-01T00") + rng.integers(0, 24 * n_days, n_rows)
    columns = {"amount": rng.lognormal(3, 1, n_rows), "hours": rng.uniform(0.5, 3, n_rows)}
    return pd.DataFrame({"p": p[:, 0], **columns, "when": when.astype("M8[s]")}), y


X, y = cases()
COSTS = {"fn_cost": 0.75 * column("amount") + 5, "fp_cost": 4, "tp_cost": 4, "pos_label": 1}


def test_sums_of_columns():
    total = 2 - np.float64(2) * (column("a") + 3 * column("b") - column("a") / 2)
    assert repr(total) == "-column('a') - 6 * column('b') + 2"
    for other in (column("b"), "2", [1, 2], np.ones(2)):
        with pytest.raises(TypeError, match="sums of columns times numbers"):
            column("a") * other
    with pytest.raises(ValueError, match="finite"):
        column("a") + np.nan


def test_with_costs_alone_every_row_that_gains_is_flagged():
    policy = PolicyClassifier(FirstColumn(), **COSTS, tn_cost=-column("hours")).fit(X, y)
    gains = [
        ref.expected_gain(row.p, 0.75 * row.amount + 5, 4, 4, -row.hours) for row in X.itertuples()
    ]
    assert_allclose(policy.expected_gain(X), gains)
    assert_array_equal(policy.predict(X), np.array(gains) > 0)
    assert_array_equal(policy.select(X), np.array(gains) > 0)
    assert len(policy.estimator_.X_) == len(X)


@pytest.mark.parametrize("effort", [1, column("hours")], ids=["cases", "hours"])
@pytest.mark.parametrize("seed", range(12))
def test_selection_against_the_reference_and_brute_force(effort, seed):
    policy = PolicyClassifier(FROZEN, **COSTS, capacity=3, effort=effort, per="when").fit(X, y)
    batch, _ = cases(20, 2, seed)
    gains, days = policy.expected_gain(batch), batch["when"].dt.day.to_numpy()
    efforts = np.ones(20) if effort == 1 else batch["hours"].to_numpy()
    chosen = policy.select(batch)
    assert chosen.tolist() == ref.fill_capacity(gains, efforts, days.tolist(), 3)
    assert (gains[chosen] > 0).all()
    for day in set(days):
        own = days == day
        subsets = np.array(list(product([0, 1], repeat=own.sum())))
        best = (subsets @ gains[own])[subsets @ efforts[own] <= 3].max()
        slack = 0 if effort == 1 else max(gains[own].max(), 0)
        assert efforts[own & chosen].sum() <= 3
        assert gains[own & chosen].sum() >= best - slack - 1e-9


def test_with_no_costs_the_likeliest_rows_are_taken_and_ties_go_to_the_earlier():
    policy = PolicyClassifier(FROZEN, capacity=2).fit(*calibrated(100))
    assert policy.select(np.c_[[0.1, 0.2, 0.1, 0.01]]).tolist() == [True, True, False, False]


@pytest.mark.parametrize(("effort", "capacity", "n"), [(0.1, 0.3, 3), (0.07, 70, 1000), (1, 0, 0)])
def test_rounding_neither_wastes_nor_exceeds_a_budget(effort, capacity, n):
    rows = calibrated(2000)
    policy = PolicyClassifier(FROZEN, capacity=capacity, effort=effort).fit(*rows)
    assert policy.select(rows[0]).sum() == n


def test_a_row_that_takes_no_effort_is_free():
    rows = np.array([[0.9, 1], [0.8, 1], [0.1, 0]])
    policy = PolicyClassifier(FROZEN, capacity=1, effort=column(1), pos_label=1)
    assert policy.fit(rows, [1, 0, 0]).select(rows).tolist() == [True, False, True]


def test_the_threshold_is_the_references():
    policy = PolicyClassifier(FROZEN, **COSTS, capacity=9, effort=column("hours"), per="when")
    scores = policy.fit(X, y).expected_gain(X) / X["hours"]
    assert_array_equal(policy.predict(X), scores > ref.capacity_threshold(scores, X["hours"], 36))


@pytest.mark.parametrize("by_time", [False, True])
def test_predict_meets_the_capacity_on_average_even_if_the_estimator_overfits(by_time):
    (old, labels), (new, _) = cases(4000, 40), cases(4000, 40, seed=1)
    forest = RandomForestClassifier(30, min_samples_leaf=2, random_state=0)
    policy = PolicyClassifier(forest, capacity=15, per="when")
    policy.fit(old, labels, time=old["when"] if by_time else None)
    assert policy.predict(new).sum() / 40 == pytest.approx(15, rel=0.2)
    assert policy.estimator_.feature_names_in_.tolist() == ["p", "amount", "hours"]
    assert_array_equal(policy.predict(new.drop(columns="when")), policy.predict(new))
    assert_array_equal(policy.predict(new[:7]), policy.predict(new)[:7])


def test_a_weight_counts_rows_against_the_capacity():
    counts = np.random.default_rng(0).integers(0, 4, len(X))
    policy = PolicyClassifier(FROZEN, **COSTS, capacity=20, per="when")
    weighted = policy.fit(X, y, counts).predict(X)
    assert_array_equal(
        weighted, policy.fit(X.loc[X.index.repeat(counts)], y.repeat(counts)).predict(X)
    )


PERIODS = {
    "polars": pl.from_pandas,
    "arrow": pa.table,
    "zone": lambda X: X.assign(when=X["when"].dt.tz_localize("Asia/Tokyo")),
    "dates": lambda X: X.assign(when=X["when"].dt.date),
    "objects": lambda X: X.assign(when=X["when"].astype(object)),
    "text": lambda X: X.assign(when=X["when"].astype(str)),
    "day or month first": lambda X: X.assign(when=X["when"].dt.strftime("%d/%m/%Y %H:%M")),
    "numbers": lambda X: X.assign(when=X["when"].dt.day * 1e9),
    "categories": lambda X: X.assign(when=X["when"].dt.day_name().astype("category")),
    "centuries": lambda X: X.assign(when=[dt.date(t.day * 500, 1, 1) for t in X["when"]]),
}


@pytest.mark.parametrize("convert", PERIODS.values(), ids=PERIODS)
def test_a_day_is_a_period_however_it_is_held(convert):
    policy = PolicyClassifier(FirstColumn(), **COSTS, capacity=5, per="when")
    expected = policy.fit(X, y).select(X)
    assert X["when"][expected].dt.day.value_counts().tolist() == [5] * 4
    assert_array_equal(policy.fit(convert(X), y).select(convert(X)), expected)


def test_a_changed_argument_acts_at_once_or_is_refused():
    policy = PolicyClassifier(FROZEN, **COSTS, capacity=5).fit(X, y).set_params(capacity=8)
    assert policy.select(X).sum() == 8
    with pytest.raises(ValueError, match="capacity has changed since fit"):
        policy.predict(X)
    policy = PolicyClassifier(FROZEN).fit(X, y).set_params(fn_cost=9)
    assert_array_equal(policy.predict(X), X["p"] > 0.1)


@pytest.mark.parametrize(
    ("arguments", "rows", "message"),
    [
        ({"fn_cost": column("amout")}, X, "fn_cost names the column 'amout'"),
        ({"fn_cost": X["amount"]}, X, r"fn_cost must be a number, or.*column\("),
        ({"fp_cost": np.nan}, X, "fp_cost"),
        ({"fn_cost": column("when")}, X, "'when', which fn_cost reads, holds dates"),
        ({"fn_cost": column("t")}, X.assign(t="dear"), "'t'"),
        ({"fn_cost": column("amount")}, X.assign(amount=X["amount"].shift()), "'amount'.*row 0"),
        ({"capacity": -1}, X, "capacity"),
        ({"capacity": 1, "effort": 1 - column("hours")}, X, "effort must not be negative"),
        ({"capacity": 1, "per": "when"}, X.assign(when=X["when"].shift()), "'when'.*missing"),
        ({"capacity": 1, "per": X["when"]}, X, "per must be the name"),
        ({"per": "when"}, X[["p"]].to_numpy(), "go by their positions"),
        ({"min_recall": 90}, X, "min_recall"),
        ({"holdout": 1}, X, "holdout"),
        ({"estimator": FirstColumn}, X, "predict_proba"),
    ],
)
def test_a_bad_argument_is_named(arguments, rows, message):
    with pytest.raises(ValueError, match=message):
        PolicyClassifier(FirstColumn(), fp_cost=1).set_params(**arguments).fit(rows, y)
