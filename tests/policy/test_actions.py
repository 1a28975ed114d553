"""ActionPolicy, as a lender would use it."""

import pickle
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from csboost.reference import allocation as ref
from given_scores import FROZEN, FirstColumn, calibrated
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV

import csboost
from csboost import ActionPolicy, AdaC2Classifier, CostBoostClassifier, PolicyClassifier, column
from csboost._policy import queries
from csboost.export import onnx_inputs
from csboost.inspection import explain

AMOUNT = column("amount")
ACTIONS = {
    "approve": {0: 0, 1: 0.8 * AMOUNT},
    "text": {0: 1, 1: 0.4 * AMOUNT + 1},
    "review": 4,
    "decline": {0: 0.5 * AMOUNT, 1: 0},
}
CAPACITY = {"review": 5, "text": 12}


def loans(n_rows=1200, n_days=12, seed=0):
    rng, (p, y) = np.random.default_rng(seed + 100), calibrated(n_rows, seed)
    day = rng.integers(0, n_days, n_rows)
    columns = {"amount": rng.lognormal(3.5, 1, n_rows), "hours": rng.uniform(0.5, 3, n_rows)}
    columns |= {"day": day, "staff": 4.0 * (day % 3), "card": rng.integers(0, 40, n_rows)}
    return pd.DataFrame({"p": p[:, 0], **columns}), y


X, y = loans()
NEW, _ = loans(seed=1)


def lender(estimator=FROZEN, **arguments):
    return ActionPolicy(
        estimator, **{"actions": ACTIONS, "capacity": CAPACITY, "per": "day"} | arguments
    )


def total_cost(policy, rows, actions):
    return (policy.expected_cost(rows) * (actions[:, np.newaxis] == policy.actions_)).sum()


def test_with_no_capacity_each_row_gets_its_cheapest_action():
    policy = ActionPolicy(FirstColumn(), actions=ACTIONS).fit(X, y)
    expected = [
        ref.expected_costs([1 - p, p], [[0, 1, 4, 0.5 * a], [0.8 * a, 0.4 * a + 1, 4, 0]])
        for p, a in zip(NEW["p"], NEW["amount"], strict=True)
    ]
    assert_allclose(policy.expected_cost(NEW), expected)
    assert policy.actions_.tolist() == list(ACTIONS)
    assert_array_equal(policy.predict(NEW), policy.actions_[np.argmin(expected, axis=1)])
    assert_array_equal(policy.select(NEW), policy.predict(NEW))
    assert policy.prices_ == {}


def test_select_is_the_references_allocation():
    policy = lender(capacity={"review": column("staff"), "text": 6}, effort={"text": 2}).fit(X, y)
    batch, _ = loans(90, 3, seed=2)
    slots = {day: [np.inf, 2 if day == 1 else 3, max(4 * day - 1, 0), np.inf] for day in range(3)}
    expected = ref.allocate(policy.expected_cost(batch).tolist(), batch["day"].tolist(), slots)
    chosen = policy.select(batch, used={"review": 1, "text": {1: 2}, "approve": 70})
    assert_array_equal(chosen, policy.actions_[expected])
    assert len(set(chosen)) == 4


def test_predict_adds_the_price_of_the_effort():
    policy = lender(effort={"review": 2 * column("hours")}).fit(X, y)
    prices = [policy.prices_.get(action, 0) for action in ACTIONS]
    expected = [
        ref.best_at_prices(costs, [0, 1, 2 * hours, 0], prices, [np.inf, 12, 5, np.inf])
        for costs, hours in zip(policy.expected_cost(NEW), NEW["hours"], strict=True)
    ]
    assert_array_equal(policy.predict(NEW.drop(columns="day")), policy.actions_[expected])


@pytest.mark.parametrize("estimator", [FROZEN, FirstColumn()], ids=["frozen", "fitted"])
def test_predict_meets_each_capacity_on_average(estimator):
    policy = lender(estimator).fit(*loans(6000, 60))
    counts = Counter(policy.predict(loans(6000, 60, seed=1)[0]))
    for action, capacity in CAPACITY.items():
        assert counts[action] / 60 == pytest.approx(capacity, rel=0.2)


@pytest.mark.parametrize("unit", [None, "card"])
@pytest.mark.parametrize("action", CAPACITY)
def test_a_price_is_what_more_capacity_saves_in_a_period(action, unit):
    (rows, labels), capacity = loans(8000, 4), {"review": 100, "text": 200}
    rows["card"] = np.arange(8000) // 8
    policy = lender(capacity=capacity, unit=unit).fit(rows, labels)
    costs = []
    for step in (-5, 5):
        policy.set_params(capacity=capacity | {action: capacity[action] + step})
        costs.append(total_cost(policy, rows, policy.select(rows)))
    assert policy.prices_[action] == pytest.approx((costs[0] - costs[1]) / 10 / 4, rel=0.05)


def test_a_capacity_to_spare_is_worth_nothing():
    prices = lender(capacity={"review": 5, "text": 500}).fit(X, y).prices_
    assert prices["text"] == 0 < prices["review"]


def test_a_capacity_of_nothing_has_the_price_of_a_first_place():
    policy = lender(capacity={"review": 0, "text": 12}).fit(X, y)
    assert (
        policy.prices_["review"]
        > lender(capacity={"review": 1, "text": 12}).fit(X, y).prices_["review"]
    )
    assert "review" not in policy.predict(NEW)


def test_a_class_whose_rows_have_no_weight_needs_no_cost():
    policy = lender(FirstColumn()).fit(X, np.append(2, y[1:]), np.arange(len(X)) > 0)
    assert policy.prices_ == lender(FirstColumn()).fit(X[1:], y[1:]).prices_


def test_a_stream_of_records_never_passes_a_capacity():
    policy, day = lender().fit(X, y), loans(250, 1, seed=3)[0]
    used = Counter()
    for row in range(len(day)):
        used.update(policy.predict(day[row : row + 1], used=used))
    assert {action: used[action] for action in CAPACITY} == CAPACITY


def test_a_units_rows_take_one_place_together():
    chosen = lender(unit="card").fit(X, y).select(NEW)
    cases = NEW.assign(is_reviewed=chosen == "review").groupby(["day", "card"])["is_reviewed"]
    assert (cases.nunique() == 1).all()
    assert cases.any().groupby("day").sum().tolist() == [5] * 12


def test_policy_classifier_is_the_case_of_two_actions():
    shared = {"effort": column("hours"), "per": "day"}
    costs = {"fn_cost": 0.8 * AMOUNT, "fp_cost": 4, "tp_cost": 4}
    flags = PolicyClassifier(FROZEN, **costs, capacity=9, **shared).fit(X, y)
    actions = {"approve": ACTIONS["approve"], "review": 4}
    policy = ActionPolicy(FROZEN, actions=actions, capacity={"review": 9}, **shared).fit(X, y)
    assert_array_equal(policy.select(NEW) == "review", flags.select(NEW))
    assert_array_equal(policy.predict(NEW) == "review", flags.predict(NEW))
    assert policy.prices_["review"] == pytest.approx(flags.threshold_)


def test_tied_rows_are_an_error_for_predict_and_share_their_places_in_a_report():
    rows = X.assign(p=0.3, amount=100.0)
    policy = lender().fit(rows, y)
    with pytest.raises(ValueError, match="tied"):
        policy.predict(rows)
    shares = queries.decisions_of(policy, rows).shares
    sizes = rows.groupby("day")["day"].transform("size")
    assert_allclose(shares[:, 1:3], np.outer(1 / sizes, [12, 5]))
    assert_allclose(shares.sum(axis=1), 1)


def test_a_search_ranks_by_the_cost():
    search = GridSearchCV(lender(), {"capacity": [{"review": 1}, {"review": 20}]}, cv=2).fit(X, y)
    assert search.best_params_ == {"capacity": {"review": 20}}


THREE = np.where(y == 1, "bad", np.where(X["hours"] + X["p"] > 2.5, "late", "good"))
BY_NAME = {
    "approve": {"bad": 0.8 * AMOUNT, "good": -0.05 * AMOUNT, "late": 3},
    "text": {"bad": 0.4 * AMOUNT + 1, "good": 1 - 0.05 * AMOUNT, "late": 1},
    "review": 2,
    "decline": {"bad": 0, "good": 0.3 * AMOUNT, "late": 0.2 * AMOUNT},
}


@pytest.fixture(scope="module")
def policy():
    return lender(
        CostBoostClassifier(n_estimators=15),
        actions=BY_NAME,
        capacity={"review": column("staff"), "text": 12},
        effort={"review": column("hours")},
        ignore=["amount", "card"],
    ).fit(X, THREE, groups="card")


def test_it_is_saved_pickled_and_cloned(policy, tmp_path):
    csboost.save(policy, tmp_path / "policy.json")
    pickled = pickle.dumps(policy)
    assert b"_policy" not in pickled
    again = clone(policy).fit(X, THREE, groups="card")
    for copy in (csboost.load(tmp_path / "policy.json"), pickle.loads(pickled), again):
        assert (repr(copy), copy.prices_) == (repr(policy), policy.prices_)
        for method in ("predict", "select", "expected_cost"):
            assert_array_equal(getattr(copy, method)(NEW), getattr(policy, method)(NEW))


def test_it_is_exported(policy):
    pytest.importorskip("onnxruntime")
    from serving import open_session

    rows = pd.concat([X, NEW])
    labels, proba = open_session(policy).run(None, onnx_inputs(policy, rows))
    assert_array_equal(labels, policy.predict(rows))
    assert_allclose(proba, policy.predict_proba(rows), rtol=1e-12)
    assert set(labels) == set(BY_NAME)


def test_it_scores_lazily_on_dask(policy):
    dd = pytest.importorskip("dask.dataframe")
    from csboost.dask import predict

    lazy = predict(policy, dd.from_pandas(NEW, npartitions=3))
    assert_array_equal(lazy.compute(scheduler="sync"), policy.predict(NEW))
    by_card = lender(unit="card").fit(X, y)
    with pytest.raises(ValueError, match="unit='card' decides the rows of a unit together"):
        predict(by_card, dd.from_pandas(NEW, npartitions=3))


def test_its_probabilities_are_explained_by_its_features(policy):
    found = explain(policy, NEW[:5])
    assert list(found.feature_names) == ["p", "hours"]
    assert_allclose(
        found.contributions, explain(policy.estimator_, NEW[["p", "hours"]][:5]).contributions
    )
    assert_array_equal(policy.feature_importances_ > 0, X.columns.isin(["p", "hours"]))


def test_recalibrating_moves_the_probabilities_and_the_prices(policy):
    worse = np.where(np.arange(len(X)) % 4 == 0, "bad", THREE)
    frozen = lender(FrozenEstimator(policy.estimator_), actions=BY_NAME).fit(X, THREE)
    before, prices = policy.predict_proba(X), frozen.prices_
    frozen.recalibrate(X, worse)
    assert frozen.predict_proba(X)[:, 0].mean() == pytest.approx((worse == "bad").mean(), abs=0.02)
    assert frozen.prices_["review"] > prices["review"]
    assert Counter(frozen.predict(X))["review"] == pytest.approx(60, abs=2)
    assert_array_equal(policy.predict_proba(X), before)


def test_a_changed_argument_acts_at_once_or_is_refused():
    policy = lender().fit(X, y).set_params(capacity={"review": 2})
    assert Counter(policy.select(NEW))["review"] == 24
    with pytest.raises(ValueError, match="capacity has changed since fit"):
        policy.predict(NEW)
    with pytest.raises(ValueError, match="actions no longer names"):
        policy.set_params(actions={"review": 1, "wait": 2}).select(NEW)
    with pytest.raises(ValueError, match=r"Use select.*per"):
        lender(per=None).fit(X, y).predict(NEW)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"actions": ACTIONS | {"text": {0: 1}}}, r"actions\['text'\] has no entry for \[1\]"),
        ({"actions": ACTIONS | {"text": {0: 1, 1: 1, 2: 1}}}, r"unknown labels \[2\]"),
        ({"actions": ACTIONS | {"text": X["amount"]}}, r"actions\['text'\] must be a number"),
        ({"actions": ACTIONS | {"text": column("fee")}}, "names the column 'fee'"),
        ({"actions": ACTIONS | {"text": np.nan}}, r"actions\['text'\]"),
        ({"actions": ACTIONS | {3: 0}}, "all text or all integers"),
        ({"actions": {"approve": 0}}, "two or more actions"),
        ({"capacity": dict.fromkeys(ACTIONS, 9)}, "capacity limits every action"),
        ({"capacity": 9}, "capacity must be a dict by action"),
        ({"capacity": {"reveiw": 9}}, "capacity names 'reveiw'"),
        ({"capacity": {"review": -1}}, r"capacity\['review'\] must not be negative"),
        ({"capacity": {"review": column("hours")}}, "must be constant within a period"),
        ({"effort": {"decline": 2}}, "effort names 'decline'"),
        ({"effort": {"text": 1 - column("hours")}}, r"effort\['text'\] must not be negative"),
        ({"per": "amount"}, "No period can reach the capacity"),
        ({"ignore": ["name"]}, "ignore names the column 'name'"),
        ({"estimator": AdaC2Classifier()}, "scores, not probabilities"),
    ],
)
def test_a_bad_argument_is_named_at_fit(arguments, message):
    with pytest.raises(ValueError, match=message):
        lender(**arguments).fit(X, y)


@pytest.mark.parametrize("used", [3, {"reveiw": 3}, {"review": -1}, {"review": {"Monday": 1}}])
def test_a_bad_used_is_named(used):
    with pytest.raises(ValueError, match="used"):
        lender().fit(X, y).select(NEW, used=used)
