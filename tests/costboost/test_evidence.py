"""CostBoost is as sure as its rows allow: no more for their weights, and no less for a marker."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.metrics import log_loss

from csboost import CostBoostClassifier
from csboost.inspection import explain


def share_of_base_loss(model, X, y, rate):
    return log_loss(y, model.predict_proba(X)) / log_loss(y, np.full(len(y), rate))


@pytest.mark.parametrize("n_rows", [30, 60, 200])
@pytest.mark.parametrize("n_positive", [2, 3])
@pytest.mark.parametrize("shift", [0, 1])
def test_two_or_three_positives_are_not_trusted(n_rows, n_positive, shift):
    def draw(rng, times):
        y = np.arange(times * n_rows) < times * n_positive
        return rng.normal(size=(len(y), 2)) + np.outer(y, [shift, 0]), y

    for rng in map(np.random.default_rng, range(10)):
        model = CostBoostClassifier().fit(*draw(rng, 1))
        assert share_of_base_loss(model, *draw(rng, 60), n_positive / n_rows) < 1.1


def test_one_weight_for_every_row_changes_nothing():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(600, 3))).add_prefix("x")
    shop = rng.integers(0, 40, 600)
    y = rng.random(600) < expit(X["x0"] * X["x1"] + np.sin(shop) - 1.5)
    X["shop"] = np.char.add("s", shop.astype(str))
    plain, heavy = (CostBoostClassifier().fit(X, y, w) for w in (None, np.full(600, 1000)))
    assert_allclose(heavy.predict_proba(X), plain.predict_proba(X), rtol=1e-9)


def test_the_weights_of_a_table_of_totals_count_in_full():
    age, rate = np.arange(20, 80), np.where(np.arange(60) % 20 < 10, 0.05, 0.1)
    totals = np.random.default_rng(0).integers(4000, 6000, 60)
    X, y = np.tile(age, 2)[:, np.newaxis], np.repeat([0, 1], 60)
    model = CostBoostClassifier().fit(X, y, np.append(1 - rate, rate) * np.tile(totals, 2))
    assert_allclose(model.predict_proba(X[:60])[:, 1], rate, atol=0.01)


def test_a_value_beside_a_marker_keeps_its_own_rate():
    """Months since a payment was late: -7 for never, and -9 for no file."""
    found = []
    for rng in map(np.random.default_rng, range(3)):
        kind = rng.choice(3, 10_000, p=[0.4, 0.08, 0.52])
        months = np.choose(kind, [-7, -9, rng.integers(0, 84, 10_000)])
        y = rng.random(10_000) < np.choose(kind, [0.02, 0.35, 0.05 + 0.22 * np.exp(-months / 20)])
        noise = rng.normal(size=(10_000, 4))
        model = CostBoostClassifier().fit(np.c_[months, noise], y)
        found.append(model.predict_proba(np.c_[np.zeros(10_000), noise])[:, 1].mean())
    assert np.mean(found) > 0.2


def with_noise_categories(rng, n_rows, sizes):
    X = pd.DataFrame(rng.normal(size=(n_rows, 2)), columns=["a", "b"])
    y = rng.random(n_rows) < expit(1.2 * X["a"] - 1.6 * X["b"].clip(0) - 2)
    for j, size in enumerate(sizes):
        X[f"noise{j}"] = np.char.add("c", rng.integers(0, size, n_rows).astype(str))
    return X, y.to_numpy().copy()


@pytest.mark.parametrize("sizes", [[5] * 6, [3, 8, 12, 30, 100, 500], [50] * 6])
def test_noise_categories_stay_out_of_the_explanations(sizes):
    shares = []
    for rng in map(np.random.default_rng, range(4)):
        X, y = with_noise_categories(rng, 4000, sizes)
        size = explain(CostBoostClassifier().fit(X, y), X[:100]).to_frame()[X.columns].abs().sum()
        shares.append(size.filter(like="noise").sum() / size.sum())
    assert np.mean(shares) < 0.1


@pytest.mark.parametrize("bad", ["c0", "c1", "c2", "c3"])
def test_a_category_that_turned_bad_in_the_latest_rows_is_not_taken_for_noise(bad):
    X, y = with_noise_categories(np.random.default_rng(0), 4000, [8] * 6)
    y[3500:] |= (X["noise0"] == bad).to_numpy()[3500:]
    model = CostBoostClassifier().fit(X, y, time=np.arange(4000))
    own, other = (model.predict_proba(X[:99].assign(noise0=c))[:, 1] for c in (bad, "c7"))
    assert own.mean() > other.mean() + 0.01
