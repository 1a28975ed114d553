"""The compiled tree against the reference, and the binned tree against the exact one."""

from importlib.machinery import EXTENSION_SUFFIXES

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from trees import (
    assert_same_nodes,
    categories_of,
    nodes_of,
    nodes_of_reference,
    quietly,
    reference_tree,
    seeded,
    tables,
)

from csboost import C45Classifier, reference
from csboost._core.c45 import exact, prune
from csboost._core.thread_pool import ThreadPool

OPTIONS = st.fixed_dictionaries(
    {
        "criterion": st.sampled_from(["gain_ratio", "entropy"]),
        "max_depth": st.sampled_from([None, None, None, 1, 3]),
        "min_weight_leaf": st.sampled_from([2, 2, 0.5, 5]),
        "prune": st.sampled_from([True, True, False]),
        "confidence": st.sampled_from([0.25, 0.5, 0.05]),
        "subtree_raising": st.sampled_from([True, True, False]),
    }
)


def test_the_kernel_is_compiled():
    assert exact.__file__.endswith(tuple(EXTENSION_SUFFIXES))


@seeded(600)
@given(tables(), OPTIONS)
def test_tree_agrees_with_the_reference(table, options):
    X, y, weights = table
    model = quietly(C45Classifier(**options).fit, X, y, weights)
    counts = reference.as_counts(weights.tolist())
    twin = reference_tree(X, y, counts, categories_of(X, weights), **options)
    assert_same_nodes(nodes_of(model), nodes_of_reference(twin))

    # Columns shuffled apart make rows that reach empty leaves and meet gaps anywhere.
    fresh = np.random.default_rng(0).permuted(X, axis=0)
    expected = np.array([reference.predict_proba(twin, row) for row in fresh])
    assert model.predict_proba(fresh) == pytest.approx(expected, abs=1e-9)
    assert model.predict(fresh).tolist() == [reference.predict(twin, row) for row in fresh]


@pytest.mark.parametrize("criterion", ["gain_ratio", "entropy"])
@pytest.mark.parametrize("seed", range(8))
def test_cut_agrees_where_gain_creeps_by_less_than_the_tolerance(criterion, seed):
    """Light rows move the gain by under 1e-6, so the rule's cut need not be the highest."""
    rng = np.random.default_rng(seed)
    x = np.sort(rng.normal(size=1200))
    y = (rng.random(1200) < 0.02 + 0.1 * (x > 0.5)).astype(int)
    weights = np.where(y, 60, rng.choice([0.002, 0.02, 40], 1200, p=[0.6, 0.37, 0.03]))
    options = {"criterion": criterion, "max_depth": 2, "prune": False}
    model = C45Classifier(**options).fit(x[:, None], y, weights)
    twin = reference_tree(x[:, None], y, weights.tolist(), [None], **options)
    assert_same_nodes(nodes_of(model), nodes_of_reference(twin))


@seeded(300)
@given(tables(max_rows=250), OPTIONS, st.sampled_from([None, 1, 2]))
def test_binned_tree_is_the_exact_one_when_each_value_has_a_bin(table, options, max_features):
    options = options | {"max_features": max_features, "random_state": 0}
    binned = quietly(C45Classifier(max_bins=255, **options).fit, *table)
    unbinned = quietly(C45Classifier(**options).fit, *table)
    assert_same_nodes(nodes_of(binned), nodes_of(unbinned))


@pytest.mark.parametrize("gaps", [0, 0.05])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_large_binned_tree_is_the_exact_one(gaps, n_classes):
    """Too many nodes for a sweep or for one pass, and several blocks of rows."""
    rng = np.random.default_rng(0)
    X = rng.integers(60, size=(20_000, 19)).astype(float)
    y = ((X[:, :4].sum(axis=1) + rng.normal(0, 25, len(X))) // 40 % n_classes).astype(int)
    X[:, 5] %= 7
    X[rng.random(X.shape) < gaps] = np.nan
    options = {"criterion": "entropy", "categorical_features": [5], "n_jobs": 2}
    options["min_weight_leaf"] = 8
    binned = C45Classifier(max_bins=255, **options).fit(X, y)
    assert binned.get_n_leaves() > 300
    assert_same_nodes(nodes_of(binned), nodes_of(C45Classifier(**options).fit(X, y)))


@seeded(200)
@given(st.floats(1e-5, 1e6), st.floats(0, 0.9), st.floats(0.001, 0.5))
def test_added_error_agrees(n, error_rate, confidence):
    actual = prune.Pruner(confidence, 2, ThreadPool()).added_error(n, n * error_rate)
    expected = reference.added_error(n, n * error_rate, confidence)
    assert actual == pytest.approx(expected, rel=1e-9, abs=1e-9)


def test_two_heavy_rows_can_be_split():
    """Rule 4.2 counts weight, where J48 counts rows."""
    assert C45Classifier().fit([[0], [1]], [0, 1], [10, 10]).get_n_leaves() == 2


@pytest.mark.parametrize(("weight", "n_leaves"), [(2, 1), (5, 4)])
def test_many_valued_column_is_left_out_of_the_average(weight, n_leaves):
    """Rule 6.1, by weight: with nothing else to average, the node stays a leaf."""
    X = [["a", 0], ["b", 0], ["c", 0], ["d", 0]]
    model = C45Classifier(prune=False).fit(X, [0, 1, 0, 1], [weight] * 4)
    assert model.get_n_leaves() == n_leaves
