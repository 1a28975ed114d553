"""CostBoost on new entities and on later rows."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_array_equal
from scipy.signal import lfilter
from scipy.special import expit
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import GroupKFold, cross_validate
from sklearn.pipeline import make_pipeline
from tables import numeric

from csboost import CostBoostClassifier


def customers(n, n_each, seed, jitter=0.0):
    """The label and all columns but the last are fixed by the customer."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 6))
    y = rng.random(n) < expit(1.2 * X[:, 0] - 2)
    groups = np.arange(n).repeat(n_each)
    X = X[groups] + rng.normal(0, jitter, (len(groups), 6))
    X[:, -1] = rng.normal(size=len(X))
    order = rng.permutation(len(X))
    return X[order], y[groups][order], groups[order]


def series(n, seed):
    """Slowly wandering columns, and a label that also follows one that is hidden."""
    rng = np.random.default_rng(seed)
    walks = lfilter([np.sqrt(1 - 0.98**2)], [1, -0.98], rng.normal(size=(n, 7)), axis=0)
    return walks[:, :6], rng.random(n) < expit(walks[:, 0] + 1.5 * walks[:, 6] - 2.5)


def loss(model, X, y):
    return log_loss(y, model.predict_proba(X))


def test_with_groups_ten_rows_each_are_as_good_as_one():
    new, truth, _ = customers(5000, 1, 99)
    excess = []
    for seed in range(4):
        X, y, groups = customers(300, 10, seed)
        first = np.unique(groups, return_index=True)[1]
        one_each = CostBoostClassifier().fit(X[first], y[first])
        excess.append(
            loss(CostBoostClassifier().fit(X, y, groups=groups), new, truth)
            - loss(one_each, new, truth)
        )
    assert np.mean(excess) < 0.01


@pytest.mark.parametrize("time", [np.arange(4000), None], ids=["with time", "without"])
def test_a_series_beats_the_base_rate(time):
    gains = []
    for seed in range(4):
        X, y = series(12_000, seed)
        model = CostBoostClassifier().fit(X[:4000], y[:4000], time=time)
        gains.append(
            log_loss(y[4000:], np.full(8000, y[:4000].mean())) - loss(model, X[4000:], y[4000:])
        )
    assert np.mean(gains) > 0.005


def test_running_out_of_the_default_rounds_draws_a_warning():
    with pytest.warns(UserWarning, match="all 2000 rounds.*groups=.*n_estimators"):
        CostBoostClassifier(learning_rate=1e-3, max_depth=1).fit(*numeric())


def test_the_final_model_learns_from_the_latest_rows():
    rng = np.random.default_rng(0)
    X = np.c_[rng.normal(size=6000), (np.arange(6000) >= 5500) & (rng.random(6000) < 0.3)]
    y = rng.random(6000) < np.where(X[:, 1], 0.9, expit(2 * X[:, 0] - 3))
    model = CostBoostClassifier().fit(X, y, time=np.arange(6000))
    assert model.predict_proba([[0, 1]])[0, 1] > 0.6


def test_bursts_in_time_are_not_carried_forward():
    rng = np.random.default_rng(0)
    day, x = np.arange(9000) // 20, rng.normal(size=9000)
    is_burst = (
        (day // 10 % 7 == 2) & (day < 300) | (day >= 295) & (day < 300) | (day >= 235) & (day < 240)
    )
    y = rng.random(9000) < expit(x - 3 + 3 * is_burst)
    X = pd.DataFrame({"x": x, "day": day})
    model = CostBoostClassifier().fit(X[:6000], y[:6000], time=day[:6000])
    assert model.predict_proba(X[6000:])[:, 1].mean() < 2 * y[:6000].mean()


def test_a_step_in_time_that_lasts_is_used():
    rng = np.random.default_rng(0)
    day, x = np.arange(9000) // 20, rng.normal(size=(9000, 2))
    y = rng.random(9000) < expit(2 * np.where(day < 150, x[:, 0], x[:, 1]) - 2)
    X = np.c_[x, day]
    proba = CostBoostClassifier().fit(X[:6000], y[:6000], time=day[:6000]).predict_proba(X[6000:])
    assert roc_auc_score(y[6000:], proba[:, 1]) > roc_auc_score(y[6000:], x[6000:, 1]) - 0.02


N = 1500
AWKWARD = {
    "two groups": {"groups": np.arange(N) % 2},
    "three groups": {"groups": np.array(["a", "b", "c"])[np.arange(N) % 3]},
    "one huge group": {"groups": np.maximum(np.arange(N), 1400)},
    "two times": {"time": np.arange(N) // 1000},
    "dates": {"time": pd.date_range("2020-01-01", periods=N, freq="h", tz="Asia/Tokyo")},
    "both": {"groups": np.arange(N) % 100, "time": np.arange(N)},
    "groups that follow one another": {"groups": np.arange(N) // 500, "time": np.arange(N)},
}


@pytest.mark.parametrize("arguments", AWKWARD.values(), ids=AWKWARD)
def test_awkward_groups_and_times_still_learn(arguments):
    X, y, _ = customers(N, 1, 0)
    new, truth, _ = customers(3000, 1, 1)
    model = CostBoostClassifier().fit(X, y, **arguments)
    assert loss(model, new, truth) < log_loss(truth, np.full(len(truth), y.mean())) - 0.035


@pytest.mark.parametrize("last_positive", [1000, 200])
def test_a_last_period_without_positives(last_positive):
    X, y, _ = customers(N, 1, 0)
    y[last_positive:] = False
    X[y, 0] += 3
    proba = CostBoostClassifier().fit(X, y, time=np.arange(N)).predict_proba(X)[:, 1]
    assert roc_auc_score(y, proba) > 0.95
    assert proba[y].mean() > 0.3


def test_one_time_for_all_rows_is_said_to_be_of_no_use():
    X, y = numeric()
    with pytest.warns(UserWarning, match="time is the same in every row"):
        CostBoostClassifier(n_estimators=2).fit(X, y, time=np.ones(len(y)))


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("groups", lambda v: v[:-1], "groups must hold one value per row"),
        ("groups", lambda v: v * 0, "only one group"),
        ("groups", lambda v: np.where(v == 3, np.nan, v), "groups holds a missing.*row 3"),
        ("time", lambda v: np.where(v == 3, np.inf, v), "time"),
        ("time", lambda v: ["soon"] * len(v), "time"),
    ],
)
def test_bad_values_are_named(name, change, message):
    X, y = numeric()
    with pytest.raises(ValueError, match=message):
        CostBoostClassifier().fit(X, y, **{name: change(np.arange(len(y)))})


def test_neither_order_nor_container_nor_deleted_rows_matter():
    X, y, groups = customers(200, 4, 0)
    time, order = np.arange(800) // 7, np.random.default_rng(0).permutation(800)
    expected = CostBoostClassifier().fit(X, y, groups=groups, time=time).predict_proba(X)
    rows = np.append(order, [0, 1])
    found = CostBoostClassifier().fit(
        X[rows],
        y[rows],
        np.arange(802) < 800,
        groups=groups[rows].astype(float).tolist(),
        time=pd.Series(time[rows]),
    )
    assert_array_equal(found.predict_proba(X), expected)


def test_a_pipeline_and_cross_validate_hand_both_on():
    X, y, groups = customers(200, 4, 0)
    given, folds = {"groups": groups, "time": np.arange(800)}, GroupKFold(2)
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(CostBoostClassifier())
        found = cross_validate(pipeline, X, y, cv=folds, params=given, return_estimator=True)
    rows, _ = next(folds.split(X, y, groups))
    expected = CostBoostClassifier().fit(X[rows], y[rows], **{k: v[rows] for k, v in given.items()})
    assert_array_equal(found["estimator"][0].predict_proba(X), expected.predict_proba(X))


@pytest.mark.parametrize(
    ("name", "message"), [("groups", "one of the groups"), ("time", "no later rows")]
)
def test_positives_that_leave_nothing_to_validate_on_draw_a_warning(name, message):
    X, _ = numeric()
    place = np.arange(len(X)) * 4 // len(X)
    with pytest.warns(UserWarning, match=message):
        CostBoostClassifier(n_estimators=2).fit(X, (place == 1) & (X[:, 0] > 0), **{name: place})


@pytest.mark.parametrize("has_groups", [False, True])
@pytest.mark.parametrize("shares", [[0.5, 0.5], [0.03, 0.8, 0.17]])
def test_many_categories_are_learnt_from_a_few_distinct_times(shares, has_groups):
    rng, ratios = np.random.default_rng(0), []
    for _ in range(3):
        shop = rng.integers(0, 200, 14_000)
        y = rng.random(14_000) < expit(rng.normal(-3, 1.3, 200))[shop]
        X = pd.DataFrame(rng.normal(size=(14_000, 3)), columns=[*"abc"]).assign(
            shop=shop.astype(str)
        )
        groups = np.arange(8000) // 2 if has_groups else None
        dated, plain = (
            loss(
                CostBoostClassifier().fit(X[:8000], y[:8000], time=time, groups=groups),
                X[8000:],
                y[8000:],
            )
            for time in (rng.choice(len(shares), 8000, p=shares), None)
        )
        ratios.append(dated / plain)
    assert np.mean(ratios) < 1.03
