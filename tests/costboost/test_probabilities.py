"""What CostBoost learns, on tables whose true risks are known."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax
from sklearn.metrics import roc_auc_score
from tables import numeric

from csboost import CostBoostClassifier


def risk_of(X, y, new, **arguments):
    return CostBoostClassifier().fit(X, y, **arguments).predict_proba(new)[:, 1]


def drawn(n, seed):
    """Six columns, of which three matter, with about 6% positives and their true risks."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 6))
    truth = expit(1.5 * X[:, 0] + 1.5 * (X[:, 1] > 0) * (X[:, 2] > 0) - 4.2)
    return X, (rng.random(n) < truth).astype(int), truth


@pytest.mark.parametrize("n", [2500, 20_000])
def test_risks_are_calibrated_and_decisions_cost_little_more_than_the_best(n):
    X, y, _ = drawn(n, 0)
    new, _, truth = drawn(10_000, 1)
    model = CostBoostClassifier().fit(X, y)
    risk = model.predict_proba(new)[:, 1]
    for band in (risk < 0.03, (risk >= 0.03) & (risk < 0.15), risk >= 0.15):
        # Three standard errors of a rate that is estimated from the band's training rows.
        error = np.sqrt(truth[band].mean() / (n * band.mean()))
        assert risk[band].mean() == pytest.approx(truth[band].mean(), abs=3 * error)
    for cost in (5, 20):
        spent = np.where(model.predict(new, cost=cost), 1 - truth, cost * truth).mean()
        assert spent < 1.12 * np.minimum(1 - truth, cost * truth).mean()
    assert model.stop_reason_ == "no_gain"
    assert set(model.feature_importances_.argsort()[3:]) == {0, 1, 2}


def test_the_risks_of_three_classes_are_learnt():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 3))
    truth = softmax(X[:, :2] @ [[0, 1.5, 0], [0, 0, 2]] - [0, 2, 4], axis=1)
    y = (truth.cumsum(axis=1) < rng.random((len(X), 1))).sum(axis=1)
    risks = CostBoostClassifier().fit(X[:4000], y[:4000]).predict_proba(X[4000:])
    assert np.abs(risks - truth[4000:]).mean() < np.abs(truth - truth.mean(axis=0)).mean() / 4


def test_noise_is_not_learnt():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(1200, 10)), np.arange(600) < 60
    risk = risk_of(X[:600], y, X[600:])
    assert risk.mean() == pytest.approx(0.1, abs=0.01)
    assert risk.std() < 0.03


@pytest.mark.parametrize("n", [50, 500, 5000])
def test_five_positives_are_enough(n):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(n + 2000, 5)), np.r_[np.arange(n) < 5, np.arange(2000) < 200]
    X[y, :2] += 3
    risk = risk_of(X[:n], y[:n], X[n:])
    assert roc_auc_score(y[n:], risk) > 0.97
    flagged = risk > 5 / n
    assert flagged[y[n:]].mean() > 0.8
    assert flagged[~y[n:]].mean() < 0.1


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_class_of_one_row_keeps_a_small_risk(n_classes):
    X, y = numeric()
    y = y * (n_classes - 2)
    y[0] = n_classes - 1
    risks = CostBoostClassifier().fit(X, y).predict_proba(numeric(seed=1)[0])
    assert 0.25 / len(y) < risks[:, -1].mean() < 4 / len(y)


def test_a_table_of_a_few_common_rows_gets_their_rates():
    rows, rates = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0.02, 0.3, 0.5, 0.0])
    y = (np.arange(500) < 500 * rates[:, np.newaxis]).ravel()
    assert_allclose(risk_of(rows.repeat(500, axis=0), y, rows), rates, atol=0.015)


def test_an_exact_exclusive_or_is_learnt():
    rows = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    assert_allclose(
        risk_of(np.tile(rows, (50, 1)), [0, 1, 1, 0] * 50, rows), [0, 1, 1, 0], atol=0.01
    )


def test_clean_labels_with_sharp_edges_take_few_rounds():
    X = np.random.default_rng(0).random((6000, 8))
    y = (X[:, 0] > 0.95) & (X[:, 1] < 0.6) | (X[:, 2] < 0.02)
    model = CostBoostClassifier().fit(X[:4000], y[:4000])
    assert model.score(X[4000:], y[4000:]) > 0.995  # an edge is known to a bin, 1/255 of a column
    assert model.n_rounds_ < 200


@pytest.mark.parametrize("spike", [np.nan, 0.0])
@pytest.mark.parametrize("share", [1, 0.5])
def test_many_equal_rows_among_measurements_are_learnt(spike, share):
    X, y = numeric()
    X[np.flatnonzero(y)[: int(share * y.sum())]] = spike
    assert risk_of(X, y, np.full((1, 3), spike)) > 0.9


@pytest.mark.parametrize("copies", [(4, 4), (1, 30)], ids=["of all", "of the positives"])
def test_no_row_is_validated_by_its_own_copy(copies):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(300, 5)), (np.arange(300) < 30).astype(int)
    risk = risk_of(X, y, X, sample_weight=np.take(copies, y))
    assert risk[y == 1].mean() - risk[y == 0].mean() < 0.35  # by heart, it would be near 1


def test_categories_and_gaps_carry_risk():
    rng = np.random.default_rng(0)
    shop, amount = rng.integers(0, 40, 6000), rng.normal(size=6000)
    amount[rng.random(6000) < 0.1] = np.nan
    truth = expit(2 * (shop % 3 == 0) + 2 * np.isnan(amount) - 3.5)
    X = pd.DataFrame({"shop": np.char.add("s", shop.astype(str)), "amount": amount})
    risk = risk_of(X, rng.random(6000) < truth, X)
    assert np.abs(risk - truth).mean() < np.abs(truth - truth.mean()).mean() / 3


def test_weights_count_rows_in_any_order():
    X, y = numeric()
    rng = np.random.default_rng(0)
    weights = rng.integers(0, 4, len(y))
    rows = rng.permutation(np.arange(len(y)).repeat(weights))
    assert_allclose(risk_of(X, y, X, sample_weight=weights), risk_of(X[rows], y[rows], X))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_model_is_the_same_at_every_n_jobs(n_classes):
    X, y, _ = drawn(18_000, 0)  # enough for blocks of rows and panels of columns
    X = np.c_[X, X**2]
    X[::7, 0] = np.nan
    y += (n_classes - 2) * 2 * (y == 0) * (X[:, 3] > 1)
    risks = [
        CostBoostClassifier(n_estimators=6, n_jobs=n_jobs, random_state=seed)
        .fit(X, y, 1 + X[:, 7])
        .predict_proba(X[:5000])
        for n_jobs, seed in [(1, 1), (1, 0), (2, 0), (3, 0), (8, 0)]
    ]
    assert (risks[0] != risks[1]).any()
    for other in risks[2:]:
        assert_array_equal(other, risks[1])


def test_a_table_with_no_signal_still_waits_for_an_interaction():
    rng = np.random.default_rng(0)
    model = CostBoostClassifier().fit(rng.normal(size=(1000, 5)), rng.random(1000) < 0.3)
    assert len(model.validation_loss_) == 32


def test_n_estimators_is_a_limit():
    model = CostBoostClassifier(n_estimators=4).fit(*numeric())
    assert (model.n_rounds_, model.stop_reason_) == (4, "n_estimators")
    assert np.diff(model.validation_loss_).max() < 0
    assert len(model.validation_loss_) == 4
