"""CostBoost's kernels against the reference, round by round and with every heuristic on."""

import numpy as np
import pytest
from csboost.reference.costboost import reconcile as reference_reconcile
from csboost.reference.costboost_columns import (
    Slot,
    bin_of,
    calendar_parts,
    deviation,
    target_statistics,
)
from csboost.reference.costboost_columns import crossing_gain as reference_crossing_gain
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

from csboost import CostBoostClassifier
from csboost import reference as ref
from csboost._core.gbdt.one_vs_rest import reconcile
from csboost._core.gbdt.statistics import crossing_gain
from csboost._core.thread_pool import ThreadPool
from csboost._costboost import rows as training_rows
from csboost._costboost.encoding import Encoder
from csboost._costboost.rows import CategorySums
from csboost._costboost.validation import Segments
from csboost._tree.features import FeatureMap, Number, Part
from csboost._utils.params import draw_seeds


def table(seed, n=120, noise=1.0, decimals=9, missing=0.0, weighted=False, spike=False, width=3):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, width)).round(decimals)
    y = (X[:, 0] + noise * (X[:, 1] * (X[:, 2] > 0) + rng.logistic(size=n)) > 0.4 + noise).astype(
        int
    )
    X[rng.random(X.shape) < missing] = np.nan
    if spike:
        X[np.flatnonzero(y)[::2]] = 0
    return X, y, rng.integers(1, 4, n) if weighted else np.ones(n, int)


# The table, the most rounds, and any monotonic constraints.
CASES = {
    "until it stops": ({"n": 80, "noise": 1.5}, 99, None),
    "missing values": ({"missing": 0.15}, 8, None),
    "weights": ({"weighted": True, "decimals": 1}, 8, None),
    "clean labels": ({"n": 150, "noise": 0}, 22, None),
    "more values than bins": ({"n": 400, "spike": True}, 3, None),
    "frequent patterns": ({"n": 300, "decimals": 0}, 5, None),
    "some of the columns": ({"width": 7}, 4, None),
    "constraints": ({"missing": 0.1}, 8, [1, -1, 0]),
    "deeper trees": ({"n": 4500, "decimals": 1, "noise": 0.5}, 1, None),
}


def cells(X):
    return np.where(np.isnan(X), None, X).tolist()


SLOW = ("until it stops", "deeper trees")


@pytest.mark.parametrize(
    ("options", "max_rounds", "monotonic"),
    [
        pytest.param(*case, id=name, marks=[pytest.mark.slow] * (name in SLOW))
        for name, case in CASES.items()
    ],
)
def test_a_whole_fit(options, max_rounds, monotonic):
    seed = 0
    X, y, weights = table(seed, **options)
    model = CostBoostClassifier(
        n_estimators=max_rounds, monotonic_cst=monotonic, pos_label=1, random_state=seed
    )
    model.fit(X, y, weights)
    own_seed = int(next(draw_seeds(seed, 1)))
    twin = ref.fit_costboost(
        cells(X), y.tolist(), weights.tolist(), own_seed, max_rounds, monotonic
    )
    assert_allclose(model.validation_loss_, twin.losses, rtol=1e-5)
    assert model.n_rounds_ == len(twin.rounds)
    assert (model.stop_reason_ == "no_gain") == (max_rounds == 99)
    new = table(9, 60, missing=0.1, width=X.shape[1])[0]
    assert_allclose(
        model.predict_proba(new)[:, 1], list(map(twin.probability, cells(new))), atol=2e-5
    )
    assert_array_equal(model.predict(new, cost=3), [twin.decide(x, 3, 1) for x in cells(new)])


@pytest.mark.parametrize("n_periods", [1, 4])
@pytest.mark.parametrize("has_groups", [False, True])
def test_target_statistics(n_periods, has_groups):
    rng = np.random.default_rng(0)
    level, y, weights = rng.integers(0, 7, 150), rng.integers(0, 2, 150), rng.integers(1, 4, 150)
    period, fold = rng.integers(0, n_periods, 150), rng.integers(0, 5, 150)
    segments = Segments(np.ones((n_periods, 5, 2)), has_groups)
    place = segments.slots()[0][period * 5 + fold]
    sums = np.zeros((7, segments.slots()[0].max() + 1, 2), np.int64)
    np.add.at(sums, (level, place, y), weights)
    found = Encoder(None, segments, None, 1.0)._statistics(
        CategorySums(np.arange(7), sums), slice(1, None)
    )

    by_fold = has_groups or n_periods == 1
    # The first period is so large that its folds take turns.
    slots = [
        Slot(p if n_periods > 1 else None, f if by_fold else None)
        for p, f in zip(np.where(period == 0, fold, period + 4), fold, strict=True)
    ]
    keys = [one or None for one in level.tolist()]
    twin = target_statistics(keys, y.tolist(), weights.tolist(), slots)
    training, final = (
        list(map(twin, keys, slots)),
        [twin(key or None, Slot(None, None)) for key in range(8)],
    )
    assert_allclose(
        np.transpose([one.training[level, place] for one in found]), training, atol=1e-7
    )
    assert_allclose(np.transpose([one.final for one in found]), final, atol=1e-7)


def test_the_gain_of_a_crossing():
    rng = np.random.default_rng(0)
    first, second = np.sort(rng.integers(0, 6, 200, np.int32)), rng.integers(0, 4, 200, np.int32)
    p, folds = expit(rng.normal(size=200)), rng.integers(0, 5, 200, np.uint8)
    g, h = ((first + second) % 2) - p, p * (1 - p)
    expected = reference_crossing_gain(
        list(zip(first, second, strict=True)), g, h, [Slot(None, f) for f in folds], 2
    )
    assert crossing_gain(
        first, second, 4, folds, 1 - np.eye(5, dtype=np.uint8), g, h, 2
    ) == pytest.approx(expected)


def test_a_number_less_the_mean_of_its_category():
    rng = np.random.default_rng(0)
    product = rng.integers(0, 60, 4000)
    oddness = rng.normal(size=4000)
    X = np.c_[product, np.where(rng.random(4000) < 0.05, np.nan, 3 * np.sin(product) + oddness)]
    model = CostBoostClassifier(categorical_features=[0], n_estimators=5).fit(X, oddness > 1)._model
    features = model.submodels[0].features
    edges = features.encodings[-1].centred.edges.tolist()
    bins = [bin_of(x, edges) for x in cells(X[:, 1])]
    expected = [
        deviation(bins[i], [(bins[k], 1) for k in np.flatnonzero(product == product[i])])
        for i in range(100)
    ]
    assert cells(features.transform(X[:100], ThreadPool())[:, -1]) == expected


@pytest.mark.parametrize("n_classes", [3, 7, 300])
def test_one_offset_makes_the_classes_probabilities_sum_to_one(n_classes):
    rng = np.random.default_rng(0)
    spreads = np.repeat([0, 0.1, 1, 4, 300, 3000], 20)[:, np.newaxis]
    log_odds = rng.normal(-3, 3, (120, 1)) + spreads * rng.normal(size=(120, n_classes))
    found = reconcile(log_odds)
    assert_allclose(expit(found).sum(axis=1), 1, rtol=1e-12)
    assert_allclose(found[:80], list(map(reference_reconcile, log_odds[:80].tolist())), atol=1e-6)


def test_calendar_parts():
    seconds = np.append(
        np.random.default_rng(0).integers(-(10**10), 10**11, 3000), [-1, 0, 951782400]
    )
    features = FeatureMap(tuple(Number(0, part) for part in list(Part)[1:]), ())
    found = features.transform(seconds[:, np.newaxis].astype(float), ThreadPool())
    assert_array_equal(found, list(map(calendar_parts, seconds.tolist())))


def test_every_instruction_set_gives_the_same_model(monkeypatch):
    X, y, weights = table(0, 9000, missing=0.1, weighted=True)
    expected = CostBoostClassifier(n_estimators=10).fit(X, y, weights)
    monkeypatch.setattr(training_rows, "USES_AVX2", False)
    found = CostBoostClassifier(n_estimators=10).fit(X, y, weights)
    assert_array_equal(found.validation_loss_, expected.validation_loss_)
    assert_array_equal(found.predict_proba(X), expected.predict_proba(X))
