"""The property that defines each method that stands alone."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from scipy.spatial.distance import cdist
from sklearn.metrics import mutual_info_score
from sklearn.neighbors import KNeighborsClassifier

from csboost import C45Classifier
from csboost.datasets import load_hepatitis
from csboost.metrics import g_mean_score
from csboost.survey import (
    BiasedMinimaxClassifier,
    ClusterOverSampler,
    ShrinkClassifier,
    SignedFeatureSelector,
    WeightedDistanceKNNClassifier,
)

MEANS = np.array([3.0, 1.0]), np.zeros(2)
COVARIANCES = np.array([[2.0, -0.9], [-0.9, 1.0]]), np.array([[1.0, 0.5], [0.5, 1.5]])


def gaussians(n_rare, n_common, seed=0):
    rng, sizes = np.random.default_rng(seed), (n_rare, n_common)
    X = np.vstack(list(map(rng.multivariate_normal, MEANS, COVARIANCES, sizes)))
    return X, np.repeat(["ill", "well"], sizes)


@pytest.mark.parametrize("bound", [0.3, 0.5, 0.8])
def test_the_minimax_bound_holds_and_is_the_best(bound):
    X, y = gaussians(3000, 9000)
    model = BiasedMinimaxClassifier(bound).fit(X, y)
    new_X, new_y = gaussians(5000, 5000, seed=1)
    right = model.predict(new_X) == new_y
    for share, promised in (
        (right[:5000].mean(), model.positive_bound_),
        (right[5000:].mean(), bound),
    ):
        assert share >= promised
        # A Gaussian has this much within the worst case's number of standard deviations.
        assert share == pytest.approx(stats.norm.cdf(np.sqrt(promised / (1 - promised))), abs=0.025)

    angles = np.linspace(0, 2 * np.pi, 4000)
    w = np.array([np.cos(angles), np.sin(angles)])
    (mean_p, sd_p), (mean_n, sd_n) = (
        (part.mean(axis=0) @ w, np.sqrt((w * (np.cov(part.T, bias=True) @ w)).sum(axis=0)))
        for part in (X[:3000], X[3000:])
    )
    k = ((mean_p - mean_n - np.sqrt(bound / (1 - bound)) * sd_n) / sd_p).max()
    assert model.positive_bound_ == pytest.approx(k**2 / (1 + k**2), abs=1e-4)


def test_a_minimax_bound_that_cannot_be_met():
    X, y = gaussians(100, 300)
    with pytest.warns(UserWarning, match="Lower negative_bound") as caught:
        model = BiasedMinimaxClassifier(0.99).fit(X, y)
    assert model.positive_bound_ == 0
    assert (model.predict(X[100:]) == "well").mean() >= 0.99
    most = float(str(caught[0].message).split()[-1].rstrip("."))
    assert 0 < BiasedMinimaxClassifier(most - 0.002).fit(X, y).positive_bound_ < 0.01


def test_knn_weights_distances_by_class():
    X, y = gaussians(20, 180)
    queries, _ = gaussians(100, 100, seed=1)
    nearest = np.argsort(cdist(queries, X) * np.where(y == "ill", 0.1, 0.9) ** (1 / 2))[:, :5]
    model = WeightedDistanceKNNClassifier(standardize=False).fit(X, y)
    assert_allclose(model.predict_proba(queries)[:, 0], (y[nearest] == "ill").mean(axis=1))


def test_knn_on_equal_classes_is_the_plain_one(monkeypatch):
    monkeypatch.setattr("csboost.survey._knn._CELLS_AT_A_TIME", 500)
    X, _ = gaussians(45, 45)
    y, units = np.arange(90) % 3, X.std(axis=0)
    expected = KNeighborsClassifier(7).fit(X / units, y).predict_proba((X + 0.1) / units)
    assert_allclose(WeightedDistanceKNNClassifier(7).fit(X, y).predict_proba(X + 0.1), expected)


def test_knn_fills_its_neighbourhood_with_light_rows():
    X, y = np.array([[0, 1, 2, 3, 4, 50, 60.0]]).T, list("aaaabbb")
    model = WeightedDistanceKNNClassifier(2).fit(X, y, [0.25, 0.25, 0.25, 0.25, 5, 5, 5])
    assert_allclose(model.predict_proba([[0]]), [[0.5, 0.5]])


@pytest.mark.parametrize("kind", [WeightedDistanceKNNClassifier, BiasedMinimaxClassifier])
@pytest.mark.parametrize("unit", [1e-9, 1e300])
def test_units_and_idle_columns_do_not_matter(kind, unit):
    X, y = gaussians(30, 90)
    odd = np.column_stack([X * [unit, 1], np.full(120, 7.0), np.full(120, np.nan)])
    assert_array_equal(kind().fit(odd, y).predict(odd), kind().fit(X, y).predict(X))


def test_an_identifier_does_not_widen_the_points():
    X, y = gaussians(300, 900)
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "id": [f"row {i}" for i in range(1200)]})
    with pytest.warns(UserWarning, match="'id'.*identifier"):
        model = BiasedMinimaxClassifier().fit(frame, y)
    assert len(model._normal) == 102


def test_shrink_by_hand():
    X = pd.DataFrame(
        {
            "x": [1, 5, 6, 7, 2, 3, 4, 6.5, 8, 9],
            "colour": list("rrrgggbbbr"),
            "noise": [1, 1, 1, 1, 1, 1, 1, 1, 1, 2],
        }
    )
    model = ShrinkClassifier().fit(X, ["ill"] * 4 + ["well"] * 6)
    assert (model.intervals_, model.categories_) == ({"x": (5, 7)}, {"colour": ["r"]})
    g = np.sqrt(3 / 4 * 5 / 6)
    vote = np.log(g / (1 - g))
    assert_allclose(model.feature_weights_, [vote, vote, 0])
    new = pd.DataFrame({"x": [5, 7.1, None, 7], "colour": ["r", "new", "r", "b"], "noise": 1})
    assert_allclose(-model.decision_function(new), vote * np.array([2, -1, 1, 0]), atol=1e-12)
    assert model.predict(new).tolist() == ["ill", "well", "ill", "well"]
    assert model.set_params(threshold=1.5 * vote).predict(new).tolist() == ["ill"] + ["well"] * 3


@pytest.mark.parametrize("seed", range(3))
def test_shrink_follows_the_greedy_path(seed):
    X, y = gaussians(15, 60, seed)
    x, ill = X[:, 1], y == "ill"

    def g(inside):
        return g_mean_score(ill, (inside[0] <= x) & (x <= inside[-1]))

    path = [np.sort(x[ill])]
    while len(path[-1]) > 1:
        path.append(max(path[-1][1:], path[-1][:-1], key=g))
    best = max(path, key=g)
    assert ShrinkClassifier().fit(X, y).intervals_[1] == (best[0], best[-1])


def words():
    """Columns 0 to 3 point to the rare class, strongly, and 4 and 5 away from it, weakly."""
    rng, y = np.random.default_rng(0), np.arange(600) < 90
    chances = np.where(y[:, None], [0.7] * 4 + [0.05] * 2 + [0.3] * 3, [0.05] * 4 + [0.3] * 5)
    return (rng.random(chances.shape) < chances).astype(float), y


@pytest.mark.parametrize("criterion", ["chi2", "information_gain", "odds_ratio"])
def test_signed_scores(criterion):
    X, y = words()
    X[:, 8] = 1 - X[:, 8]  # most rows have it
    expected = []
    for column in X.T:
        (d, c), (b, a) = table = stats.contingency.crosstab(column, y).count
        size = {
            "chi2": stats.chi2_contingency(table, correction=False).statistic,
            "information_gain": mutual_info_score(column, y) / np.log(2),
            "odds_ratio": abs(np.log((a + 0.5) * (d + 0.5) / (b + 0.5) / (c + 0.5))),
        }[criterion]
        expected.append(np.sign(a * d - b * c) * size)
    for form in X, sparse.csr_array(X), X.astype(bool), np.where(X, "yes", "no"):
        assert_allclose(SignedFeatureSelector(criterion=criterion).fit(form, y).scores_, expected)


@pytest.mark.parametrize(("share", "n_highest"), [(1, 4), (0.75, 3), (0.5, 2)])
def test_signed_selection_takes_from_both_ends(share, n_highest):
    X, y = words()
    X = sparse.csr_array(np.column_stack([X, np.zeros(600)]))
    selector = SignedFeatureSelector(4, positive_share=share).fit(X, y)
    chosen = selector.get_support()
    assert (chosen[:4].sum(), chosen[4:6].sum()) == (n_highest, 4 - n_highest)
    assert sparse.issparse(selector.transform(X))
    assert not SignedFeatureSelector(9, positive_share=share).fit(X, y).get_support()[9]


def test_cluster_sampler_evens_out_classes_and_clusters():
    centres = np.repeat([0, 10, 20, 100, 110, 120], [50, 20, 5, 9, 3, 1])
    X = centres[:, None] + np.random.default_rng(0).normal(scale=0.1, size=(88, 1))
    y = np.where(centres < 100, "well", "ill")
    sampler = ClusterOverSampler(random_state=0)
    new_X, new_y = sampler.fit_resample(X, y)
    rows = sampler.sample_indices_
    assert_array_equal(np.unique(centres[rows], return_counts=True)[1], [50] * 6)
    assert_array_equal(rows[:88], np.arange(88))
    assert_array_equal(new_X, X[rows])
    assert_array_equal(new_y, y[rows])
    assert sampler.sampling_strategy_ == {"well": 75, "ill": 137}


def test_cluster_sampler_with_few_distinct_rows():
    X, y = [["a"]] * 6 + [["b"]] * 3 + [["c"]] * 2, [0] * 9 + [1] * 2
    new_X, _ = ClusterOverSampler().fit_resample(X, y)
    assert sorted(new_X) == [["a"]] * 6 + [["b"]] * 6 + [["c"]] * 12


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.table])
@pytest.mark.parametrize("step", [SignedFeatureSelector(), ClusterOverSampler(random_state=0)])
def test_raw_tables_pass_through_a_pipeline(convert, step):
    make_pipeline = pytest.importorskip("imblearn.pipeline").make_pipeline
    X, y = load_hepatitis(return_X_y=True, as_frame=True)
    cells = X.astype(object).to_numpy()
    expected = make_pipeline(step, C45Classifier()).fit(cells, y).predict_proba(cells)
    table = convert(X)
    assert_allclose(
        make_pipeline(step, C45Classifier()).fit(table, y).predict_proba(table), expected
    )
    out = step.transform(table) if hasattr(step, "transform") else step.fit_resample(table, y)[0]
    assert type(out) is type(table)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (ShrinkClassifier(np.nan), "threshold"),
        (BiasedMinimaxClassifier(1), "negative_bound"),
        (BiasedMinimaxClassifier(ridge=-1), "ridge"),
        (WeightedDistanceKNNClassifier(0), "n_neighbors"),
        (SignedFeatureSelector(0), "k must"),
        (SignedFeatureSelector(criterion="gini"), "criterion"),
        (ClusterOverSampler(0), "n_clusters"),
    ],
)
def test_bad_arguments(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*gaussians(10, 30))
