"""Differences, ratios and products of numbers."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.metrics import log_loss

import csboost
from csboost import CostBoostClassifier
from csboost.inspection import explain


def loans(name, n=3000, seed=0):
    """The columns, labels and true probabilities. Neither of `a` and `b` says much alone."""
    rng = np.random.default_rng(seed)
    z, wide = rng.normal(size=n), rng.lognormal(sigma=2, size=n)
    day = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.uniform(0, 900, n), "D")
    a, b = {
        "a / b": (wide * np.exp(z / 5), wide),
        "a * b": (np.exp(z / 5) / wide, wide),
        "a - b": ((shift := 30 * rng.normal(size=n)) + z, shift),
        "dates": (day + pd.to_timedelta(z, "D"), day),
    }[name]
    X = pd.DataFrame({"a": a, "b": b, "c": rng.normal(size=n), "d": rng.normal(size=n)})
    p = expit(2 * z + X["c"] - 3)
    return X, rng.random(n) < p, p


@pytest.mark.parametrize("name", ["a / b", "a * b", "a - b", "dates"])
def test_a_relation_is_found_listed_and_credited_to_its_columns(name):
    model = CostBoostClassifier().fit(*loans(name)[:2])
    X, y, p = loans(name, seed=1)
    assert name.replace("dates", "a - b") in model.interactions_
    assert log_loss(y, model.predict_proba(X)) < 1.06 * log_loss(y, p)
    why = explain(model, X[:50])
    assert_allclose(why.baseline + why.contributions.sum(axis=1), why.scores, atol=1e-12)
    assert model.feature_importances_[:2].min() > 0.3


def test_noise_has_no_relation():
    rng = np.random.default_rng(0)
    X = rng.lognormal(size=(3000, 20))
    assert CostBoostClassifier().fit(X, rng.random(3000) < 0.2).interactions_ == []


@pytest.mark.parametrize("params", [{"max_depth": 1}, {"monotonic_cst": {"a": 1}}], ids=str)
def test_an_additive_model_and_a_constrained_column_have_none(params):
    model = CostBoostClassifier(n_estimators=30, **params).fit(*loans("a / b")[:2])
    assert not any("a" in one for one in model.interactions_)


@pytest.mark.filterwarnings("ignore::csboost.DataWarning")
@pytest.mark.parametrize("name", ["a / b", "a * b", "a - b"])
def test_zeros_gaps_and_overflow_are_harmless_in_every_form(name, tmp_path):
    X, y, _ = loans(name)
    X.loc[::50, "b"], X.loc[::70, "a"] = 0, np.nan
    model = CostBoostClassifier(n_estimators=20).fit(X, y)
    assert name in model.interactions_
    odd = [0, 1, np.nan, 1e308, -1e308, 1e-320]
    new = pd.DataFrame([(a, b, 0.0, 0.0) for a in odd for b in odd], columns=X.columns)
    expected = model.predict_proba(new)
    assert np.isfinite(expected).all()
    csboost.save(model, tmp_path / "model.json")
    assert_array_equal(csboost.load(tmp_path / "model.json").predict_proba(new), expected)
    pytest.importorskip("onnxruntime")
    from serving import assert_serves_alike

    assert_serves_alike(model, pd.concat([new, X[:100]]))
