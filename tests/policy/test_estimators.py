"""What a policy takes from its estimator: the positive class, costs and probabilities."""

import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
import sklearn
from given_scores import FirstColumn
from numpy.testing import assert_array_equal
from scipy.special import expit
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, HalvingGridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import csboost
from csboost import AdaC2Classifier, CostBoostClassifier, CostSearchCV, PolicyClassifier, column
from csboost._policy import queries
from csboost.export import onnx_inputs


def small(**options):
    return CostBoostClassifier(n_estimators=15, **options)


def loans(n_rows=700, seed=0, shift=-1.5):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"risk": rng.normal(size=n_rows), "amount": rng.lognormal(3, 1, n_rows)})
    return X, np.where(rng.random(n_rows) < expit(1.5 * X["risk"] + shift), "bad", "good")


X, y = loans()
THREE = np.where((y == "good") & (X["amount"] > 30), "late", y)


@pytest.mark.parametrize(
    "setting",
    [{"fn_cost": 5}, {"capacity": 50}, {"min_recall": 0.5}, {"min_precision": 0.5}],
    ids=str,
)
def test_a_positive_class_in_doubt_is_an_error(setting):
    policy, mistyped = PolicyClassifier(small(), **setting), np.append("good.", y[1:])
    with pytest.raises(
        ValueError, match=r"'good' \(\d+ rows\), 'bad'.*'good\.' \(1 row\).*pos_label"
    ):
        policy.fit(X, mistyped)
    with pytest.raises(ValueError, match=r"rows and their weights disagree.*pos_label"):
        policy.fit(X, y, np.where(y == "bad", 30, 1))
    with pytest.raises(ValueError, match="in doubt"):
        PolicyClassifier(small()).fit(X, THREE).set_params(**setting).select(X)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: CostSearchCV(model, costs=[1], cv=2),
        lambda model: CalibratedClassifierCV(model, cv=2),
        lambda model: FrozenEstimator(CalibratedClassifierCV(make_pipeline(model), cv=2).fit(X, y)),
    ],
    ids=["search", "calibration", "frozen"],
)
def test_pos_label_is_found_inside_wrappers(wrap):
    policy = PolicyClassifier(wrap(small(pos_label="good")), capacity=50).fit(X, y)
    assert policy.pos_label_ == "good"
    assert (y[policy.select(X)] == "good").mean() > 0.9


@pytest.mark.parametrize(
    "costs",
    [{"fn_cost": 0.5 * column("amount")}, {"tp_cost": -1.32, "fp_cost": 0.68}],
    ids=["by row", "a profit"],
)
def test_money_needs_the_cost_of_both_mistakes(costs):
    with pytest.raises(ValueError, match=r"costs are money, and f[np]_cost must be given too"):
        PolicyClassifier(small(), **costs).fit(X, y)
    with pytest.raises(ValueError, match="costs are money"):
        small().fit(X, y).predict(X, **costs)


def test_a_decimal_is_a_number(tmp_path):
    def fit(kind):
        costs = {"fn_cost": kind("1.5") * column("amount"), "fp_cost": kind("20.00")}
        return PolicyClassifier(small(), **costs, capacity=kind(9), effort=kind("0.5")).fit(X, y)

    csboost.save(fit(Decimal), tmp_path / "policy.json")
    assert_array_equal(csboost.load(tmp_path / "policy.json").select(X), fit(float).select(X))
    model = small().fit(X, y)
    assert_array_equal(model.predict(X, cost=Decimal(5)), model.predict(X, fn_cost=Decimal(5)))


@pytest.mark.parametrize(
    ("cost", "labels"),
    [(5, y), ("balanced", y), ([[0, 9, 2], [1, 0, 1], [1, 4, -1]], THREE)],
    ids=["ratio", "balanced", "matrix"],
)
def test_a_policy_with_no_costs_takes_the_estimators(cost, labels, tmp_path):
    policy = PolicyClassifier(small(cost=cost)).fit(X, labels)
    expected = small(cost=cost).fit(X, labels).predict(X)
    csboost.save(policy, tmp_path / "policy.json")
    assert_array_equal(csboost.load(tmp_path / "policy.json").predict(X), expected)
    assert queries.settings_of(policy) == {"cost": cost}
    pytest.importorskip("onnxruntime")
    from serving import open_session

    assert_array_equal(open_session(policy).run(None, onnx_inputs(policy, X))[0], expected)


def test_its_own_costs_come_first_and_a_capacity_keeps_the_estimators():
    own = PolicyClassifier(small(cost=5), fn_cost=2).fit(X, y)
    assert_array_equal(own.predict(X), own.estimator_.predict(X, cost=2))
    roomy = PolicyClassifier(small(cost=5), capacity=699).fit(X, y)
    assert_array_equal(roomy.select(X), roomy.estimator_.predict(X) == "bad")


def test_costs_refuse_scores_and_a_promise_takes_them():
    booster = AdaC2Classifier(n_estimators=3)
    with pytest.raises(ValueError, match=r"AdaC2Classifier gives scores.*CalibratedClassifierCV"):
        PolicyClassifier(make_pipeline(booster), fn_cost=5).fit(X, y)
    PolicyClassifier(CalibratedClassifierCV(booster, cv=2), fn_cost=5).fit(X, y)
    policy = PolicyClassifier(booster, capacity=20).fit(X, y)
    with pytest.raises(ValueError, match="gives scores"):
        policy.set_params(fn_cost=5).select(X)
    PolicyClassifier(booster, min_recall=0.5).fit(X, y).recalibrate(*loans(seed=1))


@pytest.mark.parametrize("search", [GridSearchCV, HalvingGridSearchCV])
def test_groups_reach_an_estimator_in_a_search_or_the_error_says_how(search):
    groups = np.arange(len(X)) % 70
    with pytest.raises(ValueError, match="Turn metadata routing on"):
        PolicyClassifier(search(small(), {"max_depth": [1]}, cv=2)).fit(X, y, groups=groups)
    with sklearn.config_context(enable_metadata_routing=True):
        inner = search(FirstColumn().set_fit_request(groups=True), {}, cv=2)
        policy = PolicyClassifier(inner).fit(expit(X), (y == "bad") * 1, groups=groups)
    assert_array_equal(policy.estimator_.best_estimator_.groups_, groups)


@pytest.mark.parametrize(
    "estimator",
    [small(), make_pipeline(StandardScaler(), small()), LogisticRegression()],
    ids=["CostBoost", "pipeline", "another library's"],
)
def test_recalibrate_moves_the_probabilities_and_the_threshold(estimator):
    policy = PolicyClassifier(estimator, min_recall=0.8).fit(X, y)
    (later, labels), (new, truth) = (loans(4000, seed, shift=-3.5) for seed in (1, 2))
    for _ in range(2):
        policy.recalibrate(later, labels)
        assert policy.predict_proba(new)[:, 0].mean() == pytest.approx(
            (truth == "bad").mean(), rel=0.15
        )
        assert 0.8 < (policy.predict(later)[labels == "bad"] == "bad").mean() < 0.88
    assert (policy.predict(new) == "bad").mean() == pytest.approx(
        policy.expected_flag_rate_, abs=0.03
    )


def test_a_recalibration_that_fails_changes_nothing():
    policy = PolicyClassifier(small(), min_recall=0.8).fit(X, y)
    before = pickle.dumps(policy)
    with pytest.raises(ValueError, match="needs at least 14"):
        policy.recalibrate(X[:30], y[:30])
    assert pickle.dumps(policy) == before


@pytest.mark.parametrize(
    "change",
    [
        lambda model: model.recalibrate(*loans(seed=1, shift=-3)),
        lambda model: model.set_params(prevalence=0.01),
        lambda model: model.fit(*loans(seed=1)),
    ],
    ids=["recalibrate", "prevalence", "fit"],
)
def test_a_stale_threshold_is_an_error(change, tmp_path):
    policy = PolicyClassifier(small(), min_recall=0.8).fit(X, y)
    by_costs = PolicyClassifier(FrozenEstimator(policy.estimator_), fn_cost=5).fit(X, y)
    change(policy.estimator_)
    for method in (policy.predict, policy.select, pickle.loads(pickle.dumps(policy)).predict):
        with pytest.raises(ValueError, match="the policy's own recalibrate"):
            method(X)
    with pytest.raises(ValueError, match="the policy's own recalibrate"):
        csboost.save(policy, tmp_path / "policy.json")
    assert_array_equal(by_costs.predict(X), policy.estimator_.predict(X, cost=5))
    assert (policy.recalibrate(X, y).predict(X)[y == "bad"] == "bad").mean() > 0.8


def test_a_frozen_estimator_gets_its_own_columns_in_its_own_order():
    frozen = FrozenEstimator(LogisticRegression().fit(X, y))
    policy = PolicyClassifier(frozen, fn_cost=5).fit(X.iloc[:, ::-1].assign(name="Ann"), y)
    assert_array_equal(policy.predict_proba(X), frozen.predict_proba(X))
    assert_array_equal(policy.predict(X[:9].to_dict("records")), policy.predict(X[:9]))
    with pytest.raises(ValueError, match="frozen estimator was fitted on that column"):
        clone(policy).set_params(ignore="amount").fit(X, y)


def test_a_column_of_string_views():
    pa = pytest.importorskip("pyarrow")
    days = pd.Series([f"day {k % 7}" for k in range(len(X))], dtype=pd.ArrowDtype(pa.string_view()))
    rows, plain = X.assign(day=days, shop=days), X.assign(day=days.tolist(), shop=days.tolist())
    policy = PolicyClassifier(small(), capacity=5, per="day")
    expected = clone(policy).fit(plain, y).select(plain)
    assert_array_equal(policy.fit(rows, y).select(rows), expected)
    assert policy.predict(rows.iloc[:1]) == policy.predict(plain)[0]
