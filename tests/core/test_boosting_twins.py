"""The compiled alphas, updates and whole fits against the reference."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from trees import categories_of, quietly, reference_tree, seeded, tables

import csboost
from csboost import C45Classifier, reference
from csboost._core.adaboost import rules
from csboost._core.adaboost.rules import Update


@st.composite
def rounds(draw):
    """(D, C, y, h), with at least one row right and one wrong."""
    n = draw(st.integers(2, 30))

    def column(elements):
        return np.array(draw(st.lists(elements, min_size=n, max_size=n)), dtype=float)

    D, C = column(st.floats(1e-6, 1)), column(st.floats(0.01, 1))
    y, h = column(st.sampled_from([-1, 1])), column(st.sampled_from([-1, 1]))
    h[:2] = y[0], -y[1]
    return D / D.sum(), C, y, h


@seeded(200)
@given(rounds())
def test_alphas_agree(one):
    D, C, y, h = one
    sums = rules.moments(D, C, y * h)
    close = {"rel": 1e-8, "abs": 1e-9}
    assert rules.adaboost_alpha(sums) == pytest.approx(reference.adaboost_alpha(D, y, h), **close)
    for name in ("adac1_alpha", "adac2_alpha", "adac3_alpha", "adacost_alpha"):
        assert getattr(rules, name)(sums) == pytest.approx(getattr(reference, name)(*one), **close)
    cells = [D[(y == a) & (h == b)].sum() for a, b in [(1, 1), (-1, 1), (-1, -1), (1, -1)]]
    assert rules.rareboost_alphas(*cells, 0.01) == pytest.approx(
        reference.rareboost_alphas(D, y, h, 0.01), **close
    )


@seeded(200)
@given(rounds(), st.sampled_from([Update.ADAC1, Update.ADAC3]))
def test_exact_alphas_agree(one, update):
    D, C, y, h = one
    C = 0.1 + 0.9 * C  # the reference's plain exp overflows on the alphas of tiny costs
    actual = rules.exact_alpha(lambda alpha: rules.log_slopes(update, D, C, y * h, alpha))
    expected = reference.exact_alpha(D, C, y, h, cost_outside=update == Update.ADAC3)
    assert actual == pytest.approx(expected, rel=1e-9, abs=1e-9)


@seeded(300)
@given(rounds(), st.sampled_from(list(Update)), st.floats(-3, 20))
def test_updates_agree(one, update, alpha):
    D, C, y, h = one
    arguments = {Update.ADABOOST: (D, y, h, alpha), Update.CSB1: one}.get(update, (*one, alpha))
    expected, Z = getattr(reference, f"{update.name.lower()}_update")(*arguments)
    factors, log_z = rules.update_factors(update, D, C, y * h, alpha)
    assert D * factors == pytest.approx(expected, rel=1e-10, abs=0)
    assert math.exp(log_z) == pytest.approx(Z, rel=1e-10)


@pytest.mark.parametrize("update", list(Update))
def test_update_survives_an_alpha_that_overflows_exp(update):
    D, C, yh = np.array([1.0, 1e-300, 0.0]), np.array([0.5, 1, 1]), np.array([1.0, -1, -1])
    factors, log_z = rules.update_factors(update, D, C, yh, 5000.0)
    assert math.isfinite(log_z)
    assert (D * factors).sum() == pytest.approx(1)


# One round worked in 30-digit arithmetic: alpha, Z, the exact alpha and the next distribution.
WORKED = {
    Update.ADABOOST: (0.549306144334, 0.866025403784, None, [0.06666666667, 0.3, 0.1333333333]),
    Update.ADAC1: (0.228916546813, 0.959953591829, 0.504826717155, [0.08285764184, 0.196452796]),
    Update.ADAC2: (0.376885901188, 0.583095189485, None, [0.1176470588, 0.375, 0.1176470588]),
    Update.ADAC3: (0.140925576070, 0.616094256883, 0.250991322450, [0.1409774464, 0.2803156201]),
}


@pytest.mark.parametrize("update", WORKED)
def test_worked_round(update):
    D = np.array([0.10, 0.15, 0.20, 0.25, 0.20, 0.10])
    C, yh = np.array([1, 1, 0.5, 0.5, 0.5, 0.5]), np.array([1.0, -1, 1, 1, 1, -1])
    alpha, Z, exact, following = WORKED[update]
    actual = getattr(rules, f"{update.name.lower()}_alpha")(rules.moments(D, C, yh))
    factors, log_z = rules.update_factors(update, D, C, yh, actual)
    assert (actual, math.exp(log_z)) == pytest.approx((alpha, Z), abs=1e-11)
    assert (D * factors)[: len(following)] == pytest.approx(following, abs=1e-9)
    if exact:
        found = rules.exact_alpha(lambda at: rules.log_slopes(update, D, C, yh, at))
        assert found == pytest.approx(exact, abs=1e-11)


BOOSTERS = [
    ("AdaBoost", {}),
    ("AdaC1", {}),
    ("AdaC1", {"alpha_rule": "exact"}),
    ("AdaC2", {}),
    ("AdaC2", {"cost_schedule": "once"}),
    ("AdaC2", {"cost_schedule": "spread"}),
    ("AdaC3", {}),
    ("AdaC3", {"alpha_rule": "exact"}),
    ("AdaCost", {}),
    ("AdaCost", {"alpha_rule": "fan", "start": "cost"}),
    ("CSB1", {}),
    ("CSB2", {}),
    ("CSB2", {"start": "cost", "vote": "expected_cost"}),
    ("RareBoost", {}),
]


@pytest.mark.parametrize(("name", "options"), BOOSTERS)
@seeded(30)
@given(data=st.data())
def test_whole_fit_agrees_round_by_round(name, options, data):
    X, y, weights = data.draw(tables(max_rows=80, max_classes=2 if name == "RareBoost" else 3))
    depth, rate = data.draw(st.sampled_from([2, None])), data.draw(st.sampled_from([1, 0.5]))
    base = C45Classifier(max_depth=depth, max_bins=data.draw(st.sampled_from([None, 255])))
    model = getattr(csboost, f"{name}Classifier")(
        base, n_estimators=5, learning_rate=rate, pos_label=1, **options
    )
    C, given_costs = None, {}
    if hasattr(model, "cost"):
        C = np.where(y == 1, model.cost, 1)
        if data.draw(st.booleans()):
            C = given_costs["sample_cost"] = C * np.random.default_rng(0).uniform(2, 3, len(y))
    quietly(model.fit, X, y, weights, **given_costs)

    def learner(_, labels, row_weights):
        tree = reference_tree(X, labels, row_weights, categories_of(X, weights), max_depth=depth)
        return lambda row: reference.predict(tree, row)

    twin = reference.boost(
        learner,
        X.tolist(),
        y.tolist(),
        name.lower(),
        C=None if C is None else C.tolist(),
        sample_weight=weights.tolist(),
        T=5,
        learning_rate=rate,
        **options,
    )
    assert (model.stop_reason_, len(model.estimators_)) == (twin.stop_reason, len(twin.rounds))
    for t, one in enumerate(twin.rounds):
        D, h = np.array(one.D), np.array(one.h)
        assert model.estimators_[t].predict(X).tolist() == one.h
        assert model.estimator_weights_[t] == pytest.approx(np.flip(one.alpha), rel=1e-7, abs=1e-9)
        expected = {
            "Z": one.Z,
            "error": one.error,
            "TP": D[(y == 1) & (h == 1)].sum(),
            "FP": D[(y != 1) & (h == 1)].sum(),
            "TN": D[(y != 1) & (h != 1)].sum(),
            "FN": D[(y == 1) & (h != 1)].sum(),
        }
        assert {key: model.history_[key][t] for key in expected} == pytest.approx(
            expected, rel=1e-7
        )
    assert model.predict(X).tolist() == [twin.predict(row) for row in X.tolist()]
