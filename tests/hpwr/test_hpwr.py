"""HPWRClassifier as a user meets it."""

import math
import pickle
from itertools import product

import numpy as np
import pandas as pd
import pytest
from interrupting import interrupt
from numpy.testing import assert_allclose, assert_array_equal

from csboost import AdaBoostClassifier, AdaC2Classifier, HPWRClassifier
from csboost._data.schema import Schema
from csboost._hpwr import items
from csboost.datasets import load_german_credit, load_pima


def flags(n_rows, n_columns, seed=0):
    return np.random.default_rng(seed).integers(2, size=(n_rows, n_columns))


@pytest.mark.parametrize("kind", [int, bool, str])
def test_finds_xor(kind):
    X = flags(400, 2)
    y = X[:, 0] ^ X[:, 1]
    X = X.astype(kind)
    assert HPWRClassifier().fit(X, y).score(X, y) == 1
    assert HPWRClassifier(max_order=2).fit(X, y).score(X, y) < 0.8


def test_finds_parity_of_three_among_noise_at_order_four():
    X = flags(2000, 8)
    y = X[:, 1] ^ X[:, 4] ^ X[:, 6]
    model = HPWRClassifier(max_order=4).fit(X[:1000], y[:1000])
    assert model.score(X[1000:], y[1000:]) == 1
    assert set(model.rules_[0].condition) == {1, 4, 6}
    assert model.feature_importances_[[1, 4, 6]].sum() > 0.95


def test_quantile_bins_find_xor_of_continuous_columns():
    X = np.random.default_rng(0).normal(size=(1000, 2))
    y = X[:, 0] * X[:, 1] > 0
    assert HPWRClassifier(discretizer="quantile", n_bins=4).fit(X, y).score(X, y) > 0.93


@pytest.mark.parametrize(("size", "n_columns"), [(1, 500), (2, 30)])
def test_independent_columns_give_the_patterns_that_the_level_predicts(size, n_columns):
    rng, n_tables, residuals = np.random.default_rng(0), 16, []
    for _ in range(n_tables):
        X = rng.choice(3, size=(1000, n_columns), p=[0.5, 0.3, 0.2])
        y = rng.random(1000) < 0.3
        model = HPWRClassifier(size + 1, significance=0.2, categorical_features=range(n_columns))
        residuals += [p.residual for p in model.fit(X, y).rules_ if len(p.condition) == size]
    tested = n_tables * math.comb(n_columns, size) * 3**size * 2
    assert len(residuals) / tested == pytest.approx(0.2, rel=0.1)
    for level, critical in ((0.05, 1.96), (0.01, 2.576)):
        assert (np.abs(residuals) > critical).sum() / tested == pytest.approx(level, rel=0.3)


def test_a_worked_rule():
    X = pd.DataFrame({"smoker": ["yes"] * 40 + ["no"] * 60})
    y = ["ill"] * 30 + ["well"] * 10 + ["ill"] * 10 + ["well"] * 50
    model = HPWRClassifier().fit(X, y)
    (rule,) = [p for p in model.rules_ if p.condition == {"smoker": "yes"} and p.label == "ill"]
    evidence = math.log((30.4 / 40) / (10.6 / 60))
    assert rule.observed == 30
    assert rule.residual == pytest.approx((30 - 16) / math.sqrt(16 * 0.6 * 0.6))
    assert rule.weight_of_evidence == pytest.approx(evidence)
    said = [str(p).partition(" (")[0] for p in model.rules_ if p.condition == rule.condition]
    assert said == ["smoker = 'yes' -> 'ill'", "smoker = 'yes' -> not 'well'"]
    odds = 40 / 60 * math.exp(evidence)
    assert_allclose(model.predict_proba(X[:1]), [[odds / (1 + odds), 1 / (1 + odds)]])


def test_rules_select_in_the_users_table_the_rows_that_they_count():
    X, y = load_german_credit(return_X_y=True, as_frame=True)
    X = X.assign(duration=X["duration"].where(X.index % 5 > 0))
    rules = HPWRClassifier().fit(X, y).rules_
    with_gap = [rule for rule in rules if None in rule.condition.values()]
    assert with_gap
    for rule in rules[::25] + with_gap[:5]:
        rows = y == rule.label
        for name, value in rule.condition.items():
            if value is None:
                rows &= X[name].isna()
            elif isinstance(value, tuple):
                rows &= X[name].between(value.low, value.high, inclusive="right")
            else:
                rows &= X[name] == value
        assert rows.sum() == rule.observed
    assert pd.DataFrame(rules).shape == (len(rules), 5)


def test_rules_in_words_stay_on_one_line():
    X = pd.DataFrame({"dose\n": [1, 2, 3, None] * 30, "ward": ["a\x1b", "b", "b", "c"] * 30})
    model = HPWRClassifier(2).fit(X, ["low", "mid", "high", "none"] * 30)
    assert {str(rule).partition(" -> ")[0] for rule in model.rules_} == {
        r"'dose\n' <= 1.5",
        r"1.5 < 'dose\n' <= 2.5",
        r"'dose\n' > 2.5",
        r"'dose\n' is missing",
        r"ward = 'a\x1b'",
        "ward = 'b'",
        "ward = 'c'",
    }


def test_without_rules_it_predicts_the_prior():
    model = HPWRClassifier().fit([[0], [1], [2], [3]], [0, 1, 0, 0])
    assert model.rules_ == []
    assert_allclose(model.predict_proba([[1]]), [[0.75, 0.25]])


def test_a_booster_discretises_once_and_encodes_once(monkeypatch):
    X, y = load_pima(return_X_y=True)
    calls = []
    for owner, name in ((items, "find_cuts"), (Schema, "encode")):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a, f=real, n=name: calls.append(n) or f(*a))
    model = AdaBoostClassifier(HPWRClassifier()).fit(X, y)
    scores = model.decision_function(X)
    assert len(model.estimators_) > 2
    assert calls == ["find_cuts"] * 8 + ["encode"]
    signs = [np.where(one.predict(X) == model.classes_[1], 1, -1) for one in model.estimators_]
    assert_allclose(scores, model.estimator_weights_ @ signs, atol=1e-12)


def test_a_class_whose_cost_is_zero_leaves_finite_rules():
    X, y = load_pima(return_X_y=True)
    booster = AdaC2Classifier(HPWRClassifier())
    with pytest.warns(UserWarning, match="same answer"):
        booster.fit(X, y, sample_cost=y == "tested_positive")
    assert np.isfinite(booster.estimators_[-1].decision_function(X)).all()


def test_threads_do_not_change_the_model():
    X, weights = flags(5000, 12), np.random.default_rng(1).lognormal(size=5000)
    y = X[:, :4].sum(axis=1) % 3
    one, many = (HPWRClassifier(4, n_jobs=n).fit(X, y, weights) for n in (1, 3))
    assert one.rules_ == many.rules_
    assert_array_equal(one.feature_importances_, many.feature_importances_)
    assert_array_equal(one.predict_proba(X), pickle.loads(pickle.dumps(many)).predict_proba(X))


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_the_limit_on_the_search_is_exact(n_jobs):
    X = np.array(list(product([0, 1], repeat=6)) * 4)
    n_conditions = 6 * 2 + math.comb(6, 2) * 4 + math.comb(6, 3) * 8
    HPWRClassifier(4, max_conditions=n_conditions, n_jobs=n_jobs).fit(X, X[:, 0])
    with pytest.raises(ValueError, match=r"Lower max_order \(now 4\)"):
        HPWRClassifier(4, max_conditions=n_conditions - 1, n_jobs=n_jobs).fit(X, X[:, 0])


def test_a_search_that_would_explode_stops():
    X = flags(1000, 200)
    with pytest.raises(ValueError, match="max_conditions=2000000"):
        HPWRClassifier(max_order=7).fit(X, X[:, 0])


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_stops_the_search(n_jobs):
    X = flags(5000, 100)
    model = HPWRClassifier(8, significance=1e-300, max_conditions=10**9, n_jobs=n_jobs)
    interrupt(lambda: model.fit(X, flags(5000, 1, seed=1)[:, 0]), 0.3)
    assert not hasattr(model, "classes_")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("max_order", 1),
        ("max_order", 17),
        ("significance", 0),
        ("significance", 5),
        ("min_expected", -1),
        ("discretizer", "mdl"),
        ("n_bins", 1),
        ("prior", "yes"),
        ("max_conditions", 0),
    ],
)
def test_a_bad_argument_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        HPWRClassifier(**{name: value}).fit([[0], [1]], [0, 1])
