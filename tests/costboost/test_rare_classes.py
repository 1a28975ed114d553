"""CostBoost learns what a few dozen rows show, however many others there are."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax

from csboost import CostBoostClassifier


def noise(n_rows, n_columns=5, seed=0):
    return np.random.default_rng(seed).normal(size=(n_rows, n_columns))


@pytest.mark.parametrize(
    ("n_rows", "n_positive"),
    [
        (10_000, 20),
        (100_000, 50),
        (500_000, 200),
        pytest.param(2_000_000, 20, marks=pytest.mark.slow),
    ],
)
def test_a_column_equal_to_the_label(n_rows, n_positive):
    X, y = noise(n_rows, 3), np.arange(n_rows) % (n_rows // n_positive) == 0
    new, truth = noise(4000, 3, seed=1), np.arange(4000) < 200
    X[:, 0], new[:, 0] = y, truth
    flagged = CostBoostClassifier(cost=20).fit(X, y).predict(new)
    assert flagged[truth].mean() > 0.95
    assert not flagged[~truth].any()


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("where", [(-30, -20), (0.3, 0.3001)], ids=["in a tail", "in the middle"])
def test_bins_resolve_wherever_the_rare_class_sits(sign, where):
    def draw(n_rows, n_positive, seed):
        X, y = noise(n_rows, seed=seed), np.arange(n_rows) < n_positive
        X[y, 0] = np.random.default_rng(seed).uniform(*where, n_positive)
        return X * sign, y

    model = CostBoostClassifier(cost=20).fit(*draw(20_000, 20, 0))
    new, truth = draw(5000, 200, 1)
    assert model.predict(new)[truth].mean() > 0.85
    assert model.predict(new)[~truth].mean() < 0.002


@pytest.mark.filterwarnings("ignore:This batch is unlike")
def test_a_rare_marker_gets_a_bin_of_its_own():
    X, y = noise(20_000), np.random.default_rng(1).random(20_000) < 0.01
    X[:, 0] = np.exp(X[:, 0])
    X[:25, 0], y[:25] = -999, True
    model, new = CostBoostClassifier().fit(X, y), noise(200, seed=2)
    new[:100, 0], new[100:, 0] = -999, np.linspace(0.02, 0.1, 100)
    proba = model.predict_proba(new)[:, 1]
    assert proba[:100].mean() > 0.5
    assert proba[100:].mean() < 0.05


def test_how_far_out_an_outlier_lies_changes_nothing():
    X = noise(3000)
    y = X[:, 0] + noise(3000, seed=1)[:, 0] > 2
    found = []
    for outlier in (10, 1e12):
        X[0, 0] = outlier
        found.append(CostBoostClassifier().fit(X, y).predict_proba(X[1:]))
    assert_array_equal(*found)


@pytest.mark.filterwarnings("ignore:This batch is unlike")
def test_a_rare_class_beside_large_ones_is_learnt_as_it_is_alone():
    def draw(n_rows, n_rare, seed):
        X = noise(n_rows, seed=seed)
        y = (X[:, 1] + 2 * noise(n_rows, seed=seed + 9)[:, 0] > 0) * 1
        X[:n_rare, 0], y[:n_rare] = X[:n_rare, 0] + 8, 2
        return X, y

    (X, y), (new, truth) = draw(3008, 8, 0), draw(1000, 300, 1)
    model = CostBoostClassifier(cost=10, pos_label=2).fit(X, y)
    assert (model.predict(new)[truth == 2] == 2).mean() > 0.7
    alone, own = CostBoostClassifier(cost=10).fit(X, y == 2), new[truth == 2]
    assert (model.predict(own) == 2).mean() > alone.predict(own).mean() - 0.05
    assert model.predict_proba(own)[:, 2].mean() > 0.8 * alone.predict_proba(own)[:, 1].mean()


def test_a_large_table_gives_the_same_model_in_any_order():
    rng = np.random.default_rng(0)
    X = np.c_[noise(110_000, 3), rng.integers(0, 300, 110_000)]
    y = X[:, 0] + np.sin(X[:, 3]) * (X[:, 1] > 0) + rng.normal(size=len(X)) > 2.5
    model, order = (
        CostBoostClassifier(n_estimators=15, categorical_features=[3]),
        rng.permutation(len(y)),
    )
    expected = model.fit(X, y).predict_proba(X[:5000])
    assert_array_equal(model.fit(X[order], y[order]).predict_proba(X[:5000]), expected)


@pytest.mark.parametrize("n_rare", [5, 20, 60])
def test_the_rarest_of_three_classes_keeps_its_share(n_rare):
    def draw(n_rows, n_rare, seed):
        X = noise(n_rows, seed=seed)
        y = (5 * X[:, 0] + noise(n_rows, seed=seed + 9)[:, 0] > 0) * 1
        X[:n_rare, 1], y[:n_rare] = X[:n_rare, 1] + 3, 2
        return X, y

    # The two fits have different folds, so with a few rows one table would show mostly noise.
    ratios, (new, _) = [], draw(20_000, 5 * n_rare, 99)
    for X, y in (draw(4000, n_rare, seed) for seed in range(4)):
        among_three = CostBoostClassifier().fit(X, y).predict_proba(new)
        alone = CostBoostClassifier().fit(X, y == 2).predict_proba(new)
        assert_allclose(among_three.sum(axis=1), 1)
        ratios.append(among_three[:, 2].sum() / alone[:, 1].sum())
    assert np.mean(ratios) == pytest.approx(1, abs=0.08)


def test_a_constraint_leaves_the_other_classes_free():
    X, rng = noise(20_000, 2), np.random.default_rng(1)
    scores = np.outer(X[:, 0], [0, 1, 1.5]) + np.array([0, -1, -2])
    y = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    model = CostBoostClassifier(monotonic_cst=[1, 0], pos_label=2).fit(X, y)
    proba = model.predict_proba(np.c_[np.linspace(-3, 1.5, 200), np.zeros(200)])
    assert (np.diff(proba[:, 2]) >= 0).all()
    for is_end in (X[:, 0] < -1, X[:, 0] > 1):
        expected = softmax(scores[is_end], axis=1).mean(axis=0)
        assert_allclose(model.predict_proba(X[is_end]).mean(axis=0), expected, atol=0.03)
