"""Random tables for the tree tests, and one form in which any two trees can be compared."""

import warnings

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st

from csboost import reference
from csboost._tree.binary import BinaryTrees, sum_upwards
from csboost._tree.ensemble import Ensemble
from csboost._tree.tree import Tree


def seeded(examples):
    return settings(max_examples=examples, derandomize=True, deadline=None, database=None)


@st.composite
def tables(draw, max_rows=120, max_classes=3):
    """(X, y, weights): ties, gaps, categories, zero and tiny weights, and a signal to find."""
    n, n_classes = draw(st.integers(6, max_rows)), draw(st.integers(2, max_classes))
    kinds = draw(st.lists(st.sampled_from(["real", "ties", "few", "many"]), min_size=1, max_size=5))
    gaps = draw(st.sampled_from([0, 0, 0.1, 0.4]))
    spread = draw(st.sampled_from([0, 1, 4]))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    X, signal = np.empty((n, len(kinds)), dtype=object), rng.normal(size=n)
    for j, kind in enumerate(kinds):
        if kind in ("real", "ties"):
            values = rng.normal(size=n).round(6 if kind == "real" else 0)
            X[:, j], signal = values.tolist(), signal + rng.normal() * np.sin(2 * values)
        else:
            size = 3 if kind == "few" else 12
            codes = rng.integers(size, size=n)
            X[:, j], signal = (
                [f"c{code:02}" for code in codes],
                signal + rng.normal(size=size)[codes],
            )
        X[rng.random(n) < gaps * rng.integers(2), j] = None
    y = np.searchsorted(np.quantile(signal, [0.7, 0.85][: n_classes - 1]), signal)
    weights = rng.lognormal(0, spread, n) * (rng.random(n) > draw(st.sampled_from([0, 0.2])))
    y[:n_classes], weights[:n_classes] = range(n_classes), 1
    return X, y, weights


def categories_of(X, weights):
    """As the reference takes them: each text column's values among the rows that have weight."""
    found = [{value for value in column if isinstance(value, str)} for column in X[weights > 0].T]
    return [sorted(values) or None for values in found]


def reference_tree(X, y, weights, categories, **options):
    return reference.fit_tree(
        X.tolist(), list(y), weights, n_classes=max(y) + 1, categories=categories, **options
    )


def quietly(method, *args, **kwargs):
    """Call without the advice that random tables and random costs earn."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        return method(*args, **kwargs)


def nodes_of(model):
    """A fitted C45Classifier as {path: (column, threshold, class weights)}, less empty leaves."""
    tree, paths = model._tree, [()]
    for parent, branch in zip(tree.parent[1:], tree.branch[1:], strict=True):
        paths.append((*paths[parent], int(branch)))
    return {
        path: (None if j < 0 else int(j), None if np.isnan(t) else t, weights.tolist())
        for path, j, t, weights in zip(
            paths, tree.feature, tree.threshold, tree.class_weights, strict=True
        )
    }


def nodes_of_reference(node, path=()):
    if node.empty:
        return {}
    split = node.split
    nodes = {path: (split and split.column, split and split.threshold, node.class_weights)}
    for branch, child in enumerate(node.children):
        nodes |= nodes_of_reference(child, (*path, branch))
    return nodes


def assert_same_nodes(actual, expected):
    assert {path: node[:2] for path, node in actual.items()} == {
        path: node[:2] for path, node in expected.items()
    }
    for path, node in expected.items():
        assert actual[path][2] == pytest.approx(node[2], rel=1e-9, abs=1e-9), path


def random_tree(rng, thresholds, n_splits, lean=0.5):
    """Of two-way splits on each feature's `thresholds`. `lean` favours the newest leaves."""
    children, leaves = {}, [0]
    for k in range(n_splits):
        newest = len(leaves) - 1 - rng.integers(min(2, len(leaves)))
        node = leaves.pop(newest if rng.random() < lean else rng.integers(len(leaves)))
        children[node] = [2 * k + 1, 2 * k + 2]
        leaves += children[node]
    order = [0]
    for node in order:
        order += children.get(node, [])
    is_split = np.array([node in children for node in order])
    feature = np.where(is_split, rng.integers(len(thresholds), size=len(order)), -1)
    threshold = [
        thresholds[j][rng.integers(len(thresholds[j]))] if j >= 0 else np.nan for j in feature
    ]
    left = 2 * np.cumsum(is_split) - 1
    weight = np.ones(len(order))
    for node in np.flatnonzero(is_split):
        weight[left[node] : left[node] + 2] = weight[node] / 2
    return Tree(
        feature.astype(np.int32),
        np.array(threshold),
        (2 * is_split).astype(np.int32),
        np.append(0, np.arange(len(order) - 1) % 2).astype(np.int32),
        np.column_stack([weight, weight]),
        np.where(is_split, left + rng.integers(2, size=len(order)), -1).astype(np.int32),
    )


def random_ensemble(rng, thresholds, splits, lean=0.5):
    trees = [random_tree(rng, thresholds, n, lean) for n in splits]
    return Ensemble(trees, [rng.normal(size=(len(tree.feature), 1)) for tree in trees], False)


def walked_scores(ensemble, X):
    """The trees' values, added in their order."""
    scores, rows = np.zeros((len(X), 1)), np.arange(len(X))
    for tree, table in zip(ensemble.trees, ensemble.tables, strict=True):
        at = np.zeros(len(X), int)
        for _ in range(tree.depth):
            x = X[rows, tree.feature[at]].astype(float)
            child = np.where(
                np.isnan(x), tree.missing_to[at], tree.first_child[at] + (x > tree.threshold[at])
            )
            at = np.where(tree.feature[at] < 0, at, child)
        scores += table[at]
    return scores


def as_flat(ensemble):
    """Two-way trees in the form that CostBoost keeps them in."""
    feature, threshold, missing_to, class_weights = (
        np.concatenate([getattr(tree, name) for tree in ensemble.trees])
        for name in ("feature", "threshold", "missing_to", "class_weights")
    )
    is_split = feature >= 0
    return BinaryTrees(
        np.array([len(tree.feature) for tree in ensemble.trees], np.intp),
        feature,
        threshold[is_split],
        missing_to[is_split] % 2 == 1,
        np.concatenate(ensemble.tables)[~is_split, 0],
        class_weights[~is_split],
    )


def as_ensemble(flat):
    """The inverse of `as_flat`, for tests that walk a tree."""
    if isinstance(flat, Ensemble):
        return flat
    is_split, n = flat.is_split, len(flat.feature)
    threshold, goes_right = np.full(n, np.nan), np.zeros(n, int)
    values, weights = np.zeros((n, 1)), np.zeros((n, 2))
    threshold[is_split], goes_right[is_split] = flat.threshold, ~flat.missing_left
    values[~is_split, 0], weights[~is_split] = flat.value, flat.class_weights
    weights = sum_upwards(flat.sizes, is_split, weights)
    parts, trees = np.split(np.arange(n), np.cumsum(flat.sizes)[:-1]), []
    for own in parts:
        taker = np.where(is_split[own], 2 * np.cumsum(is_split[own]) - 1 + goes_right[own], -1)
        branch = np.append(0, np.arange(len(own) - 1) % 2)
        n_children, branch, taker = (a.astype(np.int32) for a in (2 * is_split[own], branch, taker))
        trees.append(
            Tree(flat.feature[own], threshold[own], n_children, branch, weights[own], taker)
        )
    return Ensemble(trees, [values[own] for own in parts], False)
