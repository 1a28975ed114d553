"""RealBoost against the reference, round by round."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from trees import categories_of, quietly, reference_tree, seeded, tables

from csboost import C45Classifier, RealBoostClassifier, reference


def leaf_of(tree, row):
    node = 0
    while tree.feature[node] >= 0:
        value, first = row[tree.feature[node]], tree.first_child[node]
        if np.isnan(tree.threshold[node]):
            node = first + tree.branch[first:].tolist().index(value)
        else:
            node = first + (value > tree.threshold[node])
    return node


@pytest.mark.parametrize("schedule", ["every_round", "once", "spread"])
@seeded(30)
@given(data=st.data())
def test_whole_fit_agrees_round_by_round(schedule, data):
    X, y, weights = data.draw(tables(max_rows=80, max_classes=2))
    for column in X.T:  # the reference's rows are each in one leaf
        known = [value for value in column if value is not None]
        column[np.equal(column, None)] = known[0] if known else 0.0
    X, y, weights = X[weights > 0], y[weights > 0], weights[weights > 0]
    prune, rate = data.draw(st.booleans()), data.draw(st.sampled_from([1, 0.5]))
    base = C45Classifier(max_depth=3, prune=prune, max_bins=data.draw(st.sampled_from([None, 255])))
    C, by_row = np.where(y == 1, 2.0, 1), {}
    if data.draw(st.booleans()):
        C = by_row["sample_cost"] = C * np.random.default_rng(0).uniform(2, 3, len(y))
    model = RealBoostClassifier(
        base, n_estimators=4, cost=2, cost_schedule=schedule, pos_label=1, learning_rate=rate
    )
    quietly(model.fit, X, y, weights, **by_row)

    n, signs, C = max(weights.sum(), len(y)), 2 * y - 1, C / C.max()
    D = weights * (C if schedule == "once" else 1)
    D, C = D / D.sum(), C ** {"every_round": 1, "once": 0, "spread": 1 / 4}[schedule]
    f = np.zeros(len(y))
    for t, actual in enumerate(model.staged_decision_function(X)):
        member = model.estimators_[t]
        leaves = [
            leaf_of(member._tree, row) for row in member._model.schema.encode(member._read(X))
        ]
        if prune:
            costed = (n * C * D / (C @ D)).tolist()
            twin = reference_tree(X, y, costed, categories_of(X, weights), max_depth=3)
            assert member.predict(X).tolist() == [reference.predict(twin, row) for row in X]
        values = reference.realboost_leaf_values(D, C, signs, leaves, n)
        h = rate * np.array([values[leaf] for leaf in leaves])
        f += h
        assert actual == pytest.approx(f, rel=1e-7, abs=1e-9)
        following, Z = reference.realboost_update(D, C, signs, h)
        said = h > 1e-9
        expected = {
            "Z": Z,
            "error": D[said != y].sum(),
            "TP": D[said & (y == 1)].sum(),
            "FP": D[said & (y == 0)].sum(),
            "TN": D[~said & (y == 0)].sum(),
            "FN": D[~said & (y == 1)].sum(),
        }
        assert {key: model.history_[key][t] for key in expected} == pytest.approx(
            expected, rel=1e-7
        )
        D = np.array(following)
