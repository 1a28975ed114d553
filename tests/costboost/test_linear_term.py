"""The linear term beside the trees."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from csboost import CostBoostClassifier


def linear(n, seed, draw="normal"):
    rng = np.random.default_rng(seed)
    X = getattr(rng, draw)(size=(n, 12))
    signal = (X - X.mean()) / X.std() @ np.linspace(-1, 1, 12)
    return X, rng.logistic(size=n) < signal - 3


@pytest.mark.parametrize("draw", ["normal", "uniform", "exponential"])
@pytest.mark.parametrize("n", [600, 4000])
def test_a_linear_signal_is_learnt_about_as_well_as_by_logistic_regression(n, draw):
    tables, (new, truth) = [linear(n, seed, draw) for seed in range(4)], linear(10_000, 9, draw)
    ours, theirs = (
        sum(log_loss(truth, model.fit(X, y).predict_proba(new)) for X, y in tables)
        for model in (CostBoostClassifier(), LogisticRegression(C=10))
    )
    assert ours < 1.02 * theirs


def test_a_signal_that_no_line_follows_gets_no_linear_term():
    X = np.random.default_rng(0).normal(size=(3000, 4))
    model = CostBoostClassifier(n_estimators=30).fit(X, np.abs(X[:, 0]) > 1.5)
    assert len(model._model.submodels[0].ensemble.sizes) == 5 * model.n_rounds_


def test_stumps_stay_additive():
    X, y = linear(1000, 0)
    model = CostBoostClassifier(max_depth=1).fit(X, y)
    a, b, is_first = X[:100], X[100:200], np.arange(12) < 6

    def log_odds(rows):
        return logit(model.predict_proba(rows)[:, 1])

    swapped = log_odds(np.where(is_first, a, b)) + log_odds(np.where(is_first, b, a))
    assert_allclose(swapped, log_odds(a) + log_odds(b), atol=1e-9)


def test_a_constraint_holds_against_the_signal():
    X, y = linear(1000, 0)
    signs = [1] + [0] * 10 + [1]  # the first column in truth lowers the probability
    model = CostBoostClassifier(monotonic_cst=signs, pos_label=True).fit(X, y)
    for j in (0, 11):
        rows = np.tile(X[0], (200, 1))
        rows[:, j] = np.linspace(-4, 4, 200)
        assert (np.diff(model.predict_proba(rows)[:, 1]) >= 0).all()
