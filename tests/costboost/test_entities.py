"""CostBoost where several rows belong to one entity, and no `groups` say so."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy.special import expit
from sklearn.metrics import homogeneity_completeness_v_measure, log_loss

from csboost import CostBoostClassifier
from csboost._costboost.found_groups import find_groups

KINDS = [
    "integers",
    "floats",
    "noisy floats",
    "identifier",
    "identifier and floats",
    "identifier of digits",
]


def customers(kind, n, n_each, seed):
    """Each has one label. Only the amount varies freely among a customer's rows."""
    rng = np.random.default_rng(seed)
    customer = np.arange(n).repeat(n_each)
    traits = rng.normal(size=(n, 4))
    y = (rng.random(n) < expit(1.2 * traits[:, 0] - 1.7))[customer]
    jitter = {"noisy floats": 0.08, "identifier": 2, "identifier of digits": 2}.get(kind, 0.01)
    if kind == "integers":
        X = pd.DataFrame((12 * traits[customer, :3]).round()).add_prefix("x")
        X["postcode"] = np.char.add("p", rng.integers(0, 300, n).astype(str))[customer]
    else:
        X = pd.DataFrame(rng.normal(traits[customer], jitter)).add_prefix("x")
    if "identifier" in kind:
        X["id"] = np.char.add(
            f"{seed + 1}0" if "digits" in kind else f"c{seed}-", customer.astype(str)
        )
    return X.assign(amount=rng.normal(size=len(y))), y, customer


@pytest.mark.parametrize("kind", KINDS)
def test_new_customers_are_scored_as_well_as_with_groups(kind):
    X, y, customer = customers(kind, 400, 10, 0)
    new, truth, _ = customers(kind, 4000, 1, 1)
    unaided, told = (
        log_loss(truth, CostBoostClassifier().fit(X, y, groups=groups).predict_proba(new))
        for groups in (None, customer)
    )
    assert unaided < 1.1 * told


@pytest.mark.parametrize("kind", KINDS)
def test_the_groups_that_are_found_are_the_customers(kind):
    X, y, customer = customers(kind, 400, 10, 0)
    unmixed, unsplit, _ = homogeneity_completeness_v_measure(customer, find_groups(X, y))
    assert unsplit > 0.97
    assert unmixed > 0.8  # to hold out two customers together does little harm


@pytest.mark.parametrize("noise", [0, 1])
def test_independent_rows_have_no_groups(noise):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(3000, 3))).add_prefix("x")
    X["shop"] = np.char.add("s", rng.integers(0, 100, 3000).astype(str))
    X["twice"], X["rounded"] = 2 * X["x0"], X["x1"].round(1)
    assert find_groups(X, X["x0"] * X["x1"] + noise * rng.normal(size=3000) > 0.5) is None


@pytest.mark.parametrize("n_codes", [20, 400])
@pytest.mark.parametrize("has_description", [False, True])
def test_a_code_that_decides_the_label_is_learnt(n_codes, has_description):
    rng = np.random.default_rng(0)
    code = rng.integers(0, n_codes, 6000)
    y = (rng.random(n_codes) < 0.3)[code]
    X = pd.DataFrame(rng.normal(size=(6000, 2))).add_prefix("x")
    X["code"] = np.char.add("d", code.astype(str))
    if has_description:
        X["description"] = X["code"] + " in words"
    model = CostBoostClassifier().fit(X[:4000], y[:4000])
    assert log_loss(y[4000:], model.predict_proba(X[4000:])) < 0.1


def test_the_order_of_the_rows_does_not_matter():
    X, y, _ = customers("identifier and floats", 100, 6, 0)
    order, model = np.random.default_rng(0).permutation(len(y)), CostBoostClassifier()
    expected = model.fit(X, y).predict_proba(X)
    assert_array_equal(model.fit(X.iloc[order], y[order]).predict_proba(X), expected)
