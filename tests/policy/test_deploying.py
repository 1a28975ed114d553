"""A policy among scikit-learn's tools, in files and in ONNX."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from given_scores import FirstColumn, calibrated
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import csboost
from csboost import ActionPolicy, C45Classifier, CostBoostClassifier, PolicyClassifier, column
from csboost._utils.warnings import warn
from csboost.export import onnx_inputs

SMALL = CostBoostClassifier(n_estimators=15)


def claims(n_rows=600, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"day": rng.integers(0, 5, n_rows), "speed": rng.normal(size=n_rows).round(1)})
    X = X.assign(shop=rng.choice([*"abc"], n_rows), amount=rng.lognormal(3, 1, n_rows))
    signal = X["speed"] + (X["shop"] == "a") + rng.normal(0, 0.7, n_rows)
    return X, np.where(signal > 1.2, "fraud", np.where(signal < -0.2, "refund", "ok"))


X, THREE = claims()
y, NEW = np.where(THREE == "fraud", "fraud", "ok"), claims(seed=1)[0]
AMOUNT = column("amount")
FITTED = FrozenEstimator(clone(SMALL).fit(X[["speed", "shop"]], y))
POLICIES = {
    "costs": PolicyClassifier(SMALL, fn_cost=AMOUNT / 2 + 1, fp_cost=9, tp_cost=-0.1 * AMOUNT),
    "budget": PolicyClassifier(
        SMALL, fn_cost=AMOUNT, fp_cost=1, capacity=99, effort=AMOUNT + 2, per="day"
    ),
    "recall": PolicyClassifier(SMALL, min_recall=0.8, fn_cost=1, fp_cost=AMOUNT),
    "tied": PolicyClassifier(C45Classifier(max_depth=3, prune=False), min_recall=0.3),
    "alarms": PolicyClassifier(SMALL, max_false_alarm_rate=0.1, fn_cost=AMOUNT, fp_cost=1),
    "precision": PolicyClassifier(SMALL, min_precision=0.35, fn_cost=AMOUNT, fp_cost=2),
    "staff": PolicyClassifier(SMALL, capacity=9 * column("day"), per="day", ignore="amount"),
    "frozen": PolicyClassifier(FITTED, fn_cost=AMOUNT, fp_cost=9, capacity=9, per="day"),
}


@pytest.fixture(scope="module", params=POLICIES)
def policy(request):
    return clone(POLICIES[request.param]).fit(X, y)


def run_onnx(policy, rows):
    pytest.importorskip("onnxruntime")
    from serving import open_session

    return open_session(policy).run(None, onnx_inputs(policy, rows))


def test_saved_and_pickled(policy, tmp_path):
    csboost.save(policy, tmp_path / "policy.json")
    pickled = pickle.dumps(policy)
    assert b"_policy" not in pickled
    assert b"expressions" not in pickled
    for copy in (csboost.load(tmp_path / "policy.json"), pickle.loads(pickled)):
        assert repr(copy) == repr(policy)
        for method in ("predict", "select", "expected_gain", "predict_proba"):
            assert_array_equal(getattr(copy, method)(NEW), getattr(policy, method)(NEW))


def test_exported(policy):
    rows = pd.concat([X, NEW])  # the former has the very rows that set the threshold
    labels, proba = run_onnx(policy, rows)
    assert_array_equal(labels, policy.predict(rows))
    assert_allclose(proba, policy.predict_proba(rows), rtol=1e-12)
    assert set(labels) == {"fraud", "ok"}


def test_the_exported_graph_refuses_a_missing_cost():
    pytest.importorskip("onnxruntime")
    from serving import open_session

    policy = clone(POLICIES["costs"]).fit(X, y)
    inputs = onnx_inputs(policy, NEW[:1]) | {"amount": np.array([[np.nan]])}
    with pytest.raises(Exception, match="A cost or an effort is missing"):
        open_session(policy).run(None, inputs)


def test_a_warning_is_given_once_however_many_fits_there_are():
    class Wary(FirstColumn):
        def fit(self, X, y):
            warn("Look at these rows.")
            return super().fit(X, y)

    rows, labels = calibrated(600)
    with pytest.warns(csboost.DataWarning) as caught:
        PolicyClassifier(Wary(), capacity=5, per=1).fit(np.c_[rows, X["day"]], labels)
    assert len(caught) == 1


def test_the_columns_of_an_array_go_by_position():
    rows = X.drop(columns="shop").to_numpy()
    policy = PolicyClassifier(SMALL, fn_cost=column(2), fp_cost=9, capacity=9, per=0).fit(rows, y)
    assert (policy.n_features_in_, policy.estimator_.n_features_in_) == (3, 2)
    assert np.bincount(X["day"], policy.select(rows)).tolist() == [9] * 5
    assert_array_equal(run_onnx(policy, rows)[0], policy.predict(rows))
    with pytest.raises(ValueError, match="expecting 3 features"):
        policy.predict(rows[:, 1:])


def test_of_many_classes_an_unflagged_row_gets_the_likeliest_other():
    policy = PolicyClassifier(SMALL, fn_cost=4, pos_label="fraud").fit(X, THREE)
    fraud, ok, refund = policy.predict_proba(NEW).T
    expected = np.where(fraud > 0.2, "fraud", np.where(refund > ok, "refund", "ok"))
    assert_array_equal(policy.predict(NEW), expected)
    assert_array_equal(run_onnx(policy, NEW)[0], expected)
    likeliest = policy.set_params(fn_cost=None).estimator_.predict(NEW)
    assert_array_equal(policy.predict(NEW), likeliest)
    assert_array_equal(run_onnx(policy, NEW)[0], likeliest)


def test_a_record_is_decided_as_its_row(policy):
    records = NEW[:40].to_dict("records")
    assert_array_equal(policy.select(records), policy.select(NEW[:40]))
    assert policy.predict(records[0]) == policy.predict(NEW[:1])


def test_the_positive_class_is_shared_with_the_estimator():
    assert PolicyClassifier(SMALL, pos_label="ok").fit(X, y).estimator_.pos_label_ == "ok"
    assert PolicyClassifier(clone(SMALL).set_params(pos_label="ok")).fit(X, y).pos_label_ == "ok"


def test_the_estimator_may_take_what_is_no_table():
    texts = (X["shop"] * 2 + np.where(X["speed"] > 1, " fast", "")).tolist()
    pipeline = make_pipeline(CountVectorizer(), LogisticRegression())
    policy = PolicyClassifier(pipeline, capacity=20).fit(texts, y, np.ones(len(y)))
    assert (y[policy.select(texts)] == "fraud").sum() > 15


def test_groups_and_time_are_routed_with_no_request():
    (rows, labels), groups = calibrated(600), np.arange(600) % 50
    with sklearn.config_context(enable_metadata_routing=True):
        estimator = make_pipeline(FirstColumn().set_fit_request(groups=True, time=True))
        found = cross_validate(
            make_pipeline(PolicyClassifier(estimator)),
            rows,
            labels,
            cv=GroupKFold(2),
            params={"groups": groups, "time": np.arange(600)},
            return_estimator=True,
        )
    inner = found["estimator"][0][-1].estimator_[-1]
    assert (len(set(inner.groups_)), len(inner.time_)) == (25, 300)


@parametrize_with_checks(
    [
        PolicyClassifier(SMALL),
        PolicyClassifier(LogisticRegression()),
        ActionPolicy(SMALL, actions={0: 1, 1: 2}),
    ]
)
def test_estimator_check(estimator, check):
    check(estimator)
