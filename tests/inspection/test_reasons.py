"""Shapley values, adverse reasons and each row's own threshold."""

import pickle
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import narwhals as nw
import numpy as np
import pandas as pd
import pytest
from csboost.reference import shapley_values
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from stored import new_rows
from trees import as_ensemble, as_flat, random_ensemble

from csboost import (
    AdaC2Classifier,
    C45Classifier,
    CostBoostClassifier,
    PolicyClassifier,
    RealBoostClassifier,
    column,
    load,
)
from csboost._core.thread_pool import ThreadPool
from csboost._costboost.features.base import FeatureMap
from csboost._costboost.features.crossings import Crossing
from csboost._costboost.features.factors import Factor
from csboost._costboost.features.numbers import Number
from csboost._model import Link, Submodel, TreeModel
from csboost.inspection import explain, export_text
from csboost.inspection._contributions import METHODS, contributions_of


def loans(n_rows=500, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 3)).round(2), columns=["debt", "age", "noise"])
    X["shop"] = rng.choice([*"abcde"], n_rows, p=[0.4, 0.3, 0.2, 0.09, 0.01])
    signal = X["debt"] * (X["age"] > 0) + 2 * (X["shop"] == "b") + rng.normal(0, 0.4, n_rows)
    X = X.mask(rng.random(X.shape) < 0.1).assign(amount=rng.lognormal(1, 1, n_rows))
    return X, np.where(signal > 1.5, "bad", np.where(signal < 0, "best", "good"))


X, THREE = loans()
y = np.where(THREE == "bad", "bad", "good")
NEW = loans(40, seed=1)[0]
NEW.loc[0, "shop"] = "new"
SMALL = CostBoostClassifier(n_estimators=12)


@pytest.fixture(scope="module")
def model():
    return clone(SMALL).fit(X, y)


def worth(ensemble, x, players, coalition):
    """The mean score, if only the splits of a coalition's features follow the row."""

    def below(tree, table, node):
        j, first = tree.feature[node], tree.first_child[node]
        if j < 0:
            return table[node]
        children = np.arange(first, first + tree.n_children[node])
        if players[j] not in coalition:
            shares = tree.class_weights[children].sum(axis=1) / tree.class_weights[node].sum()
        elif np.isnan(x[j]):
            shares = tree.share[children]
        else:
            branch = x[j] if np.isnan(tree.threshold[node]) else x[j] > tree.threshold[node]
            shares = 1.0 * (tree.branch[children] == branch)
        parts = (s * below(tree, table, c) for s, c in zip(shares, children, strict=True) if s)
        return sum(parts) + (1 - shares.sum()) * table[node]

    return sum(below(*pair, 0) for pair in zip(ensemble.trees, ensemble.tables, strict=True))


def enumerated(trees, encoded):
    """[column, output] for one row. Each set of source columns is a player."""
    outputs = []
    for submodel in trees.submodels:
        with ThreadPool(1) as pool:
            (x,) = submodel.inputs(encoded, pool)
        features = submodel.features
        sources = [(j,) for j in range(len(x))] if features is None else features.sources
        sets = list(dict.fromkeys(map(frozenset, sources)))
        players = [sets.index(frozenset(one)) for one in sources]
        of_coalition = cache(partial(worth, as_ensemble(submodel.ensemble), x, players))
        for k in range(submodel.ensemble.n_outputs):
            values = shapley_values(lambda S, k=k, of=of_coalition: of(S)[k], len(sets))
            outputs.append(np.zeros(encoded.shape[1]))
            for columns, value in zip(sets, values, strict=True):
                outputs[-1][list(columns)] += value / len(columns)
    return np.transpose(outputs)


@pytest.mark.parametrize("lean", [0, 1], ids=["bushy", "deep"])
def test_the_kernel_against_enumeration_with_crossed_columns(lean):
    rng = np.random.default_rng(0)
    halves = [Factor(j, 3, np.zeros(1)) for j in range(5)]
    encodings = [
        Crossing(factors, np.arange(n), rng.normal(size=(n + 1, 2)).astype(np.float32))
        for factors, n in (((halves[0],), 3), (tuple(halves[1:3]), 9), (tuple(halves[2:]), 27))
    ]
    features = FeatureMap((*map(Number, range(5)), *encodings))
    ensemble = random_ensemble(rng, [[-0.5, 0, 0.5, np.inf]] * 11, [0, 1, 30], lean)
    rows = np.where(rng.random((70, 5)) < 0.2, np.nan, rng.normal(size=(70, 5)))
    schema = C45Classifier().fit(rows, np.arange(70) % 2)._model.schema
    trees = TreeModel(schema, (Submodel(as_flat(ensemble), features),), Link.LOGIT, 0.3)
    for method in METHODS.values():
        with ThreadPool(2) as pool:
            found, baseline = contributions_of(trees, rows, pool, method)
        assert_allclose(baseline + found.sum(axis=1), trees.scores(rows), atol=1e-12)
    for i in (0, 31, 32, 69):
        assert_allclose(found[i], enumerated(trees, rows[[i]]), atol=1e-12)


@pytest.mark.parametrize(
    ("estimator", "labels"),
    [
        (CostBoostClassifier(n_estimators=2), y),
        (CostBoostClassifier(n_estimators=1), THREE),
        (C45Classifier(prune=False, max_depth=4), THREE),
        (RealBoostClassifier(C45Classifier(max_depth=3), n_estimators=2), y),
    ],
    ids=["CostBoost", "three classes", "shared rows and many-way splits", "RealBoost"],
)
def test_fitted_models_against_enumeration(estimator, labels):
    model = clone(estimator).fit(X, labels)
    rows = pd.concat([NEW[:2], X[X["shop"] == "e"][:1], X[X["debt"].isna()][:1]])
    assert_as_enumerated(model, rows)


@pytest.mark.parametrize("name", ["CostBoost", "CostBoost-3"])
def test_a_model_of_the_first_format_against_enumeration(name):
    assert_as_enumerated(
        load(Path(__file__).parents[1] / f"store/fixtures/v1/{name}.json"), new_rows(6)
    )


def assert_as_enumerated(model, rows):
    found = explain(model, rows, method="shapley")
    assert_allclose(found.baseline + found.contributions.sum(axis=1), found.scores, atol=1e-12)
    encoded = model._model.encode(model._read(rows))
    expected = np.array([enumerated(model._model, encoded[[i]]) for i in range(len(rows))])
    if found.contributions.ndim == 2:
        expected = expected[:, :, -1]
    assert_allclose(found.contributions, expected, atol=1e-12)


def test_threads_and_the_other_rows_change_no_value(model):
    alone = explain(model, X[37:38], method="shapley").contributions[0]
    threaded = pickle.loads(pickle.dumps(model)).set_params(n_jobs=2)
    assert_array_equal(explain(threaded, X, method="shapley").contributions[37], alone)


def test_what_cannot_be_done_is_refused(model):
    booster = AdaC2Classifier(n_estimators=2).fit(X, y)
    with pytest.raises(ValueError, match="whole votes"):
        explain(booster, X, method="shapley")
    with pytest.raises(ValueError, match="costs only for CostBoost"):
        explain(booster, X, fn_cost=2)
    with pytest.raises(ValueError, match="method must be"):
        explain(model, X, method="shap")


@pytest.mark.parametrize("backend", ["pandas", "polars", "pyarrow"])
def test_adverse_reasons_only_raise_the_positive_class(model, backend):
    rows = NEW.set_axis(NEW.index + 100)
    why = explain(model, rows, method="shapley")
    assert why.label == "good"
    table = why.adverse_reasons(3, backend)
    if backend == "pandas":
        assert table.index.equals(rows.index)
    table, n_short = nw.from_native(table), 0
    for i, row in enumerate(table.rows()):
        expected = [pair for pair in why.toward("bad").reasons(i) if pair[1] > 0][:3]
        assert [
            pair for pair in zip(row[::2], row[1::2], strict=True) if isinstance(pair[0], str)
        ] == expected
        n_short += len(expected) < 3
    assert table["reason_3"].null_count() == table["contribution_3"].null_count() == n_short > 0
    favourable = why.toward("good").adverse_reasons(1)["contribution_1"].dropna()
    assert_allclose(favourable, why.contributions.max(axis=1)[favourable.index - 100])


def test_a_column_that_only_raises_another_class_is_no_adverse_reason():
    three = clone(SMALL).fit(X, THREE)
    with ThreadPool(1) as pool:
        own, _ = contributions_of(three._model, three._encode(X), pool, METHODS["shapley"])
    reasons = explain(three, X, label="bad").adverse_reasons(5).filter(like="reason_")
    for j, name in enumerate(X.columns):
        is_listed = reasons.map(lambda text, name=name: str(text).startswith(name)).any(axis=1)
        assert (own[is_listed, j, 0] > 0).all()
    assert reasons["reason_1"].notna().any()


def test_shapley_values_are_the_default_where_a_model_has_them(model):
    default, shapley, path = (
        explain(model, NEW, **options).contributions
        for options in ({}, {"method": "shapley"}, {"method": "path"})
    )
    assert_array_equal(default, shapley)
    assert not np.allclose(default, path)
    voting = AdaC2Classifier().fit(X, y)
    assert_array_equal(
        explain(voting, NEW).contributions, explain(voting, NEW, method="path").contributions
    )


def test_related_columns_count_as_one_reason(model):
    why = explain(model, NEW[:2], label="bad")
    why = replace(why, contributions=np.array([[2.0, 2, 0, 3, 0], [2.0, -3, 0, 1, 0]]))
    reasons = why.adverse_reasons(2, feature_groups={"Debt for age": ["debt", "age"]})
    assert reasons["reason_1"].tolist() == ["Debt for age", why.reasons(1)[2][0]]
    assert reasons["contribution_1"].tolist() == [4, 1]
    assert reasons["reason_2"].isna().tolist() == [False, True]
    for groups, message in [({"a": ["dept"]}, "dept"), ({"a": "age", "b": ["age"]}, "more than")]:
        with pytest.raises(ValueError, match=message):
            why.adverse_reasons(feature_groups=groups)


def test_a_reason_tells_an_unseen_category_from_a_missing_one(model):
    rows = NEW[:3].assign(shop=["new\n", None, "b"])
    why = explain(model, rows, label="bad")
    why = replace(why, contributions=np.tile([0.0, 0, 0, 1, 0], (3, 1)))
    expected = ["shop = new\\n (unseen category)", "shop is missing", "shop = b"]
    assert [why.reasons(i)[0][0] for i in (0, 1, -1)] == expected
    assert why.adverse_reasons()["reason_1"].tolist() == expected


def test_dates_and_nested_names_are_shown_as_written():
    when = pd.date_range("2024-05-01 13:30", periods=40, freq="D", tz="Europe/Paris")
    rows = pd.DataFrame({("loan", "start"): when})
    tree = C45Classifier().fit(rows, np.arange(40) < 10)
    assert (
        explain(tree, rows).reasons(0)[0][0]
        == "('loan', 'start') = 2024-05-01 13:30:00 Europe/Paris"
    )
    assert "<= 2024-05-10 13:30:00 Europe/Paris" in export_text(tree)


def test_each_row_has_its_own_break_even(model):
    costs = {"fn_cost": X["amount"], "fp_cost": 2, "tp_cost": 1}
    why = explain(model, X, label="bad", **costs)
    assert_array_equal(why.scores > why.threshold, model.predict(X, **costs) == "bad")
    assert_array_equal(np.isposinf(why.threshold), X["amount"] <= 1)
    assert explain(model, X, label="bad", cost=4).threshold == pytest.approx(-np.log(4))


@pytest.mark.parametrize(
    "limit",
    [
        {},
        {"capacity": 90, "effort": column("amount")},
        {"min_recall": 0.85},
        {"max_false_alarm_rate": 0.03},
    ],
    ids=["costs", "capacity", "recall", "false alarms"],
)
@pytest.mark.parametrize("estimator", [SMALL, C45Classifier()], ids=["CostBoost", "tree"])
def test_the_threshold_of_a_policy_is_where_it_flags(estimator, limit):
    rows = X.assign(week=np.arange(len(X)) % 2)
    policy = PolicyClassifier(
        estimator, fn_cost=column("amount"), fp_cost=1, per="week", **limit
    ).fit(rows, y)
    why = explain(policy, rows, label="bad")
    assert why.feature_names == X.columns.tolist()
    assert_array_equal(why.scores > why.threshold, policy.predict(rows) == "bad")
