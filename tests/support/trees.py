"""Models of two-way numeric splits, built at random, and a plain walk to check them by."""

import numpy as np

from csboost._tree.ensemble import Ensemble
from csboost._tree.tree import Tree


def random_tree(rng, thresholds, n_splits, lean=0.5):
    """`thresholds` lists each feature's. `lean` is the chance that the newest leaf splits next."""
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
