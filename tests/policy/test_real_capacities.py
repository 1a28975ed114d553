"""Capacities that vary, that several files share, and that one review of a unit takes."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest
from csboost.reference.allocation import merge_units
from given_scores import FROZEN, FirstColumn, calibrated
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

from csboost import CostBoostClassifier, PolicyClassifier, column
from csboost import reference as ref
from csboost._policy import queries
from csboost.export import to_onnx

SMALL = CostBoostClassifier(n_estimators=20)


def payments(n_rows=900, n_days=3, seed=0):
    rng, (p, y) = np.random.default_rng(seed + 100), calibrated(n_rows, seed)
    when = np.datetime64("2024-03-01T00:00:00") + rng.integers(0, 86400 * n_days, n_rows)
    X = pd.DataFrame({"p": p[:, 0], "when": when, "site": rng.choice(["north", "south"], n_rows)})
    X = X.assign(card=rng.integers(0, 60, n_rows), hours=rng.uniform(0.5, 3, n_rows))
    return X.assign(staff=X["when"].dt.day % 3 * 4 + 3 * (X["site"] == "south")), y


X, y = payments()
DAY = X["when"].dt.day


def test_a_capacity_varies_by_day_and_site():
    policy = PolicyClassifier(
        FirstColumn(), capacity=column("staff"), effort=column("hours"), per=["when", "site"]
    ).fit(X, y)
    periods = list(zip(DAY, X["site"], strict=True))
    capacities = dict(zip(periods, X["staff"], strict=True))
    expected = ref.fill_capacity(X["p"], X["hours"], periods, capacities, {(2, "south"): 5})
    assert policy.select(X, used={("2024-03-02", "South "): 5}).tolist() == expected
    assert policy.estimator_.X_.columns.tolist() == ["p", "card", "hours"]
    assert not policy.predict(X)[X["staff"] == 0].any()
    found = queries.capacities_of(policy, X, len(X))
    assert found.period_labels[found.periods[0]] == (X["when"][0].date(), X["site"][0])
    assert_array_equal(found.limits[found.periods, 0], X["staff"])
    with pytest.raises(ValueError, match=r"constant within a period.*2024-03-0"):
        policy.set_params(per="when").fit(X, y)


KEYS = [
    dt.date(2024, 3, 2),
    dt.datetime(2024, 3, 2, 13),
    pd.Timestamp("2024-03-02"),
    np.datetime64("2024-03-02"),
    "2024-03-02",
    "2024-03-02 08:30",
    pd.Period("2024-03-02"),
]


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
@pytest.mark.parametrize("key", KEYS, ids=repr)
def test_used_names_a_day_in_any_usual_way(key, zone):
    rows = X.assign(when=X["when"].dt.tz_localize(zone))
    policy = PolicyClassifier(FROZEN, capacity=10, per="when").fit(rows, y)
    chosen = policy.select(rows, used={key: 7, dt.date(2023, 1, 1): 10})
    assert DAY[chosen].value_counts().to_dict() == {1: 10, 2: 3, 3: 10}
    assert_array_equal(policy.predict(rows, used={key: 10}), policy.predict(rows) * (DAY != 2))


def test_a_second_file_takes_only_what_is_left():
    policy = PolicyClassifier(FROZEN, capacity=10, per="when").fit(X, y)
    first, second = X[:20], X[20:]
    used = first["when"][policy.select(first)].dt.date.value_counts()
    later = second["when"][policy.select(second, used=used)].dt.date.value_counts()
    assert used.add(later, fill_value=0).tolist() == [10] * 3
    assert [policy.select(X[DAY == 1], used=n).sum() for n in (4, 10, 12)] == [6, 0, 0]


def test_a_stream_of_records_never_passes_the_capacity():
    policy = PolicyClassifier(FROZEN, capacity=2.5, effort=column("hours"), per="when").fit(X, y)
    record, used = X[:1].assign(p=1.0), 0.0
    for hours in (2.6, 0.9, 0.9, 0.9, 0.6, 0.5):
        used += hours * policy.predict(record.assign(p=hours, hours=hours), used=used)[0]
    assert used == pytest.approx(2.4)


@pytest.mark.parametrize("used", [-1, np.nan, "3", {20240302: 1}, {"2024-03-02": None}])
def test_a_bad_used_is_named(used):
    policy = PolicyClassifier(FROZEN, capacity=10, per="when").fit(X, y)
    for method in (policy.select, policy.predict):
        with pytest.raises(ValueError, match="used"):
            method(X, used=used)


def test_one_review_covers_a_cards_rows_of_the_day():
    costs = {"fn_cost": 10, "fp_cost": 2, "effort": column("hours")}
    policy = PolicyClassifier(FROZEN, **costs, capacity=20, per="when", unit="card").fit(X, y)
    cases = merge_units(policy.expected_gain(X), X["hours"], DAY, X["card"])
    gains, efforts = zip(*cases.values(), strict=True)
    taken = dict(
        zip(cases, ref.fill_capacity(gains, efforts, [d for d, _ in cases], 20), strict=True)
    )
    assert policy.select(X).tolist() == [taken[case] for case in zip(DAY, X["card"], strict=True)]
    shared = queries.capacities_of(policy, X, len(X)).efforts[:, 0]
    assert shared @ policy.select(X) == pytest.approx(np.dot(efforts, list(taken.values())))


def test_predict_flags_as_many_units_in_a_table_as_in_a_stream():
    policy = PolicyClassifier(FirstColumn(), capacity=10, per="when", unit="card")
    policy.fit(*payments(6000, 20))
    new, _ = payments(6000, 20, seed=1)
    cases = [new["when"].dt.date, new["card"]]
    together = pd.Series(policy.predict(new)).groupby(cases)
    alone = pd.Series(policy.predict(new.assign(card=None))).groupby(cases)
    assert (together.nunique() == 1).all()
    assert together.max().equals(alone.max())
    assert together.max().sum() / 20 == pytest.approx(10, rel=0.2)


def test_predict_and_onnx_need_per_under_a_capacity():
    policy = PolicyClassifier(SMALL, capacity=50).fit(X, y)
    assert policy.select(X[:200]).sum() == 50
    with pytest.raises(ValueError, match=r"select.*per"):
        policy.predict(X)
    pytest.importorskip("onnx")
    with pytest.raises(ValueError, match=r"select.*per"):
        to_onnx(policy)


def test_text_counts_by_day_and_a_capacity_out_of_reach_is_an_error():
    policy = PolicyClassifier(FROZEN, capacity=3, per="when")
    rows = X.assign(when=X["when"].dt.strftime("%d-%b-%Y %H:%M:%S"))
    assert DAY[policy.fit(rows, y).select(rows)].value_counts().tolist() == [3] * 3
    assert policy.select(rows, used={"02-Mar-2024 00:00:00": 2}).sum() == 7
    with pytest.raises(ValueError, match="No period can reach the capacity: per='when'"):
        policy.fit(X.assign(when=X["when"].astype("M8[s]").astype(np.int64)), y)


def test_days_are_those_of_the_zone_in_fit():
    rows = X.assign(when=X["when"].dt.tz_localize("America/New_York"))
    policy = PolicyClassifier(FROZEN, capacity=3, per="when").fit(rows, y)
    in_utc = rows["when"].dt.tz_convert("UTC")
    for when in (in_utc, in_utc.dt.strftime("%Y-%m-%dT%H:%M:%S.000Z")):
        assert_array_equal(policy.select(rows.assign(when=when)), policy.select(rows))


def noisy(n_rows, n_days, strength, intercept, seed):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(rng.normal(size=(n_rows, 5))).add_prefix("x")
    labels = (rng.random(n_rows) < expit(strength * rows["x0"] + intercept)).to_numpy(int)
    return rows.assign(day=rng.integers(0, n_days, n_rows)), labels


def test_prevalence_restores_the_volume_of_down_sampled_rows():
    rows, labels = noisy(30_000, 30, 1.5, -4.5, 0)
    kept = (labels == 1) | (np.arange(len(labels)) % 10 == 0)
    model = CostBoostClassifier(prevalence=labels.mean())
    policy = PolicyClassifier(model, capacity=20, per="day").fit(rows[kept], labels[kept])
    flags = policy.predict(noisy(30_000, 30, 1.5, -4.5, 1)[0])
    assert flags.sum() / 30 == pytest.approx(20, rel=0.3)
    assert policy.expected_flag_rate_ == pytest.approx(0.02, rel=0.3)


@pytest.mark.parametrize("seed", range(4))
def test_predict_meets_the_capacity_on_a_very_weak_signal(seed):
    policy = PolicyClassifier(capacity=5, per="day").fit(*noisy(6000, 60, 0.15, -3, seed))
    assert policy.predict(noisy(20_000, 200, 0.15, -3, 9)[0]).sum() / 200 == pytest.approx(
        5, rel=0.3
    )


@pytest.mark.parametrize("capacity", [4, 12, 25])
def test_predict_meets_the_capacity_round_a_forest_that_separates_its_rows(capacity):
    policy = PolicyClassifier(
        RandomForestClassifier(30, random_state=0), capacity=capacity, per="day"
    )
    policy.fit(*noisy(2000, 20, 1.5, -2.7, 0))
    flags = policy.predict(noisy(5000, 50, 1.5, -2.7, 1)[0])
    assert flags.sum() / 50 == pytest.approx(capacity, rel=0.3)


def test_with_time_the_estimator_learns_from_all_rows_and_the_latest_set_the_threshold():
    rows, labels = payments(8000, 80)
    is_late = rows["when"] >= rows["when"].quantile(0.6)
    rows["p"] *= np.where(is_late, 1, 0.5)
    policy = PolicyClassifier(FirstColumn(), capacity=10, per="when").fit(rows, labels, time="when")
    assert len(policy.estimator_.X_) == len(policy.estimator_.time_) == 8000
    assert policy.predict(payments(8000, 80, 1)[0]).sum() / 80 == pytest.approx(10, rel=0.2)


def test_ties_are_an_error_for_predict_and_share_the_credit():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.random((4000, 2)) < 0.5, columns=["a", "b"])
    labels = np.sort(rng.random(4000) < 0.1)[::-1]
    rows = rows.assign(a=rows["a"] | labels, day=np.arange(4000) % 20)
    policy = PolicyClassifier(SMALL, capacity=10, per="day").fit(rows, labels)
    with pytest.raises(ValueError, match=r"[\d,]+ of 4,000 cases in fit are tied.*select"):
        policy.predict(rows)
    assert labels[policy.select(rows)].mean() > 0.6  # only because the file is sorted
    shares = queries.decisions_of(policy, rows).shares[:, 1]
    assert shares.sum() == pytest.approx(200)
    assert np.average(labels, weights=shares) == pytest.approx(labels[rows["a"]].mean(), abs=0.03)


@pytest.mark.parametrize("limit", [{"capacity": 20}, {"min_recall": 0.6}], ids=str)
def test_a_precomputed_distance_matrix(limit):
    rows, labels = noisy(400, 1, 3, -1.5, 0)
    distances = np.abs(np.subtract.outer(*[rows["x0"].to_numpy()] * 2))
    policy = PolicyClassifier(KNeighborsClassifier(15, metric="precomputed"), **limit)
    plain = PolicyClassifier(KNeighborsClassifier(15), **limit).fit(rows[["x0"]], labels)
    chosen = policy.fit(distances, labels).select(distances[:100])
    assert_array_equal(chosen, plain.select(rows[["x0"]][:100]))


def test_columns_that_are_not_features():
    rows = X.drop(columns="site").assign(name="Ann", moment=np.arange(len(X)))
    arguments = {"fn_cost": column("hours"), "fp_cost": 1, "capacity": 9, "per": "when"}
    policy = PolicyClassifier(LogisticRegression(), **arguments, ignore=["name", "hours"])
    policy.fit(rows, y, groups="card", time="moment")
    assert policy.estimator_.feature_names_in_.tolist() == ["p", "staff", "moment"]
    later = rows.drop(columns=["name", "card"]).iloc[:, ::-1].assign(extra="x")
    assert_array_equal(policy.select(later), policy.select(rows))
    with pytest.raises(ValueError, match="'staff'"):
        policy.select(rows.drop(columns="staff"))
    policy.set_params(estimator=SMALL).fit(rows, y, groups="card")
    importances = pd.Series(policy.feature_importances_, policy.feature_names_in_)
    assert_allclose(importances[["p", "staff", "moment"]], policy.estimator_.feature_importances_)
    assert not importances[["when", "card", "hours", "name"]].any()
