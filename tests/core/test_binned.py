"""Binned growth and prediction, on enough rows to fill their blocks and queues."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from csboost import (
    AdaBoostClassifier,
    AdaC2Classifier,
    AdaC3Classifier,
    C45Classifier,
    RareBoostClassifier,
)
from csboost._core.bins import bin_values
from csboost._core.router import set_simd_level, simd_levels
from csboost._core.thread_pool import ThreadPool


def table(n_rows=20_000, n_columns=19, n_classes=2, gaps=0.0):
    """Columns of few enough values for each to have a bin. The first is meant as nominal."""
    rng = np.random.default_rng(0)
    X = np.round(rng.normal(size=(n_rows, n_columns)) * 20).clip(-100, 100)
    X[:, 0] = rng.integers(6, size=n_rows)
    signal = X[:, 1] * X[:, 2] / 400 + X[:, -1] / 20 + X[:, 0] % 2 + rng.normal(size=n_rows)
    y = np.digitize(signal, [3, 4][: n_classes - 1])
    X[:, ::2][rng.random(X[:, ::2].shape) < gaps] = np.nan
    return X, y


def tree(**settings):
    return C45Classifier(**{"prune": False, "categorical_features": [0], **settings})


def assert_same_trees(first, second):
    for one, other in zip(first.estimators_, second.estimators_, strict=True):
        assert_array_equal(one._tree.feature, other._tree.feature)
        assert_array_equal(one._tree.threshold, other._tree.threshold)
        assert_allclose(one._tree.class_weights, other._tree.class_weights, rtol=1e-8, atol=1e-9)


@pytest.mark.parametrize(
    ("booster", "settings", "data"),
    [
        (AdaC2Classifier(cost="balanced", cost_schedule="once"), {"max_depth": 1}, {}),
        (AdaC2Classifier(), {"max_depth": 5, "criterion": "entropy"}, {}),
        (AdaC3Classifier(), {"max_depth": 4, "criterion": "entropy"}, {"gaps": 0.1}),
        (AdaBoostClassifier(), {"max_depth": 4, "criterion": "entropy"}, {"n_classes": 3}),
        (RareBoostClassifier(), {"max_depth": 4, "criterion": "entropy", "prune": True}, {}),
        (AdaBoostClassifier(n_estimators=2), {"criterion": "entropy"}, {"n_columns": 70}),
    ],
)
def test_a_bin_for_each_value_gives_the_exact_model(booster, settings, data):
    X, y = table(**data)
    exact = booster.set_params(estimator=tree(**settings)).fit(X, y)
    binned = type(booster)(**{**booster.get_params(deep=False), "n_jobs": 2})
    binned.set_params(estimator=tree(max_bins=255, **settings)).fit(X, y)
    assert len(exact.estimators_) > exact.n_estimators / 2
    assert_same_trees(binned, exact)
    for name, values in exact.history_.items():
        assert_allclose(binned.history_[name], values, rtol=1e-9, err_msg=name)


def test_weights_stay_right_while_a_class_outgrows_its_unit_many_times():
    X, y = table(n_rows=2000, n_columns=4)
    models = [
        AdaC2Classifier(tree(max_depth=3, max_bins=bins), n_estimators=60, cost=1.1).fit(X, y)
        for bins in (255, None)
    ]
    assert len(models[1].estimators_) > 30
    assert_allclose(models[0].estimator_weights_, models[1].estimator_weights_, rtol=1e-7)


@pytest.mark.parametrize("bins", [None, 63])
@pytest.mark.parametrize("gaps", [0, 0.05])
def test_threads_and_instruction_sets_change_no_bit(bins, gaps):
    X, y = table(gaps=gaps)
    base = tree(max_depth=7, max_bins=bins, criterion="entropy", prune=bins is None)
    results = []
    try:
        for level, n_jobs in zip(simd_levels() * 3, (1, 2, 5), strict=False):
            set_simd_level(level)
            model = AdaC2Classifier(base, n_estimators=5, n_jobs=n_jobs).fit(X, y)
            weights = [one._tree.class_weights.ravel() for one in model.estimators_]
            results.append(np.concatenate([model.decision_function(X), *weights]))
    finally:
        set_simd_level(simd_levels()[-1])
    assert_array_equal(results[0], results[1])
    assert_array_equal(results[0], results[2])


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("gaps", [0, 0.2])
def test_many_rows_score_as_they_do_a_few_at_a_time(n_classes, gaps):
    X, y = table(n_rows=6000, n_classes=n_classes, gaps=gaps)
    model = AdaBoostClassifier(tree(max_depth=5, criterion="entropy")).fit(X, y)
    X[:, 1:] += 0.3
    X[::50, 0] = 17  # a category that fit did not see
    few = [model.decision_function(part) for part in np.split(X, 12)]
    assert_array_equal(model.decision_function(X), np.concatenate(few))


floats = st.floats(allow_nan=False, allow_infinity=False)


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(
    st.lists(floats | st.floats(-1, 1), max_size=254, unique=True)
    | st.lists(st.integers(0, 400), unique=True).map(lambda steps: [1.1**k for k in steps[:254]]),
    st.lists(floats, max_size=20),
)
def test_a_bin_counts_the_edges_below_the_value(found, others):
    edges = np.full((1, 256), np.inf)
    edges[0, : len(found)] = np.sort(found)
    values = np.array([*found, *others, 0.0])
    with np.errstate(over="ignore"):
        values = np.concatenate([values, np.nextafter(values, 1e308), np.nextafter(values, -1e308)])
    bins = bin_values(np.append(values, np.nan)[:, None], edges, ThreadPool())
    assert bins[:, 0].tolist() == [*np.searchsorted(edges[0], values), 255]
