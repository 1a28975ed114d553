"""SMOTEBoost and DataBoost-IM: what their learners are given, and how they vote."""

import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import recall_score, roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from csboost import (
    AdaBoostClassifier,
    C45Classifier,
    DataBoostIMClassifier,
    HPWRClassifier,
    SMOTEBoostClassifier,
)
from csboost._adaboost.synthesis.databoost import choose_seeds
from csboost.datasets import load_breast_cancer_ljubljana, load_hepatitis

both = pytest.mark.parametrize("Booster", [SMOTEBoostClassifier, DataBoostIMClassifier])


class Spy(ClassifierMixin, BaseEstimator):
    """A shallow tree that keeps what it was given."""

    def fit(self, X, y, sample_weight):
        self.X_, self.y_, self.weights_ = X, np.asarray(y), sample_weight
        self.tree_ = C45Classifier(max_depth=2, prune=False).fit(X, y, sample_weight)
        self.classes_ = self.tree_.classes_
        return self

    def predict(self, X):
        return self.tree_.predict(X)

    def predict_proba(self, X):
        return self.tree_.predict_proba(X)


def overlapping(n=240, seed=0):
    y = (np.arange(n) % 6 == 0).astype(int)
    return np.random.default_rng(seed).normal(size=(n, 3)) + y[:, None], y


def mixed():
    X, y = overlapping()
    frame = pd.DataFrame(
        {
            "dose": np.where(np.arange(240) % 5 == 0, np.nan, X[:, 0]),
            "age": (40 + 10 * X[:, 1]).astype(int),
            "ward": pd.Categorical(np.where(X[:, 2] > 1, "a", np.where(X[:, 2] > 0, "b", None))),
            "flag": X[:, 0] > 1,
            "fixed": 0.1,
        }
    )
    return frame.set_axis(np.arange(240)[::-1]), y


def test_smoteboost_is_adaboost_m2_on_the_original_rows():
    X, y = overlapping()
    model = SMOTEBoostClassifier(Spy(), n_estimators=5, oversampling=2, random_state=0).fit(X, y)
    assert len(model.estimators_) == 5
    D, votes = np.full(240, 1 / 240), np.zeros((240, 2))
    for spy, alpha in zip(model.estimators_, model.estimator_weights_, strict=True):
        assert_array_equal(spy.X_[:240], X)
        assert_array_equal(spy.y_, [*y, *[1] * 80])
        assert_allclose(spy.weights_, [*240 * D, *[1] * 80])
        p = spy.predict_proba(X)[np.arange(240), y]
        error = D @ (1 - p)
        beta = error / (1 - error)
        assert alpha == pytest.approx(np.log(1 / beta) / 2)
        D = D * beta**p / (D @ beta**p)
        votes += alpha * spy.predict_proba(X)
    assert_allclose(model.decision_function(X), votes[:, 1] - votes[:, 0], atol=1e-12)
    assert len({spy.X_[240:].tobytes() for spy in model.estimators_}) == 5


def test_smote_rows_lie_between_a_positive_row_and_its_nearest_in_any_units():
    X, y = overlapping()
    X = X[:, :2] * [1e-9, 1e300]
    spy = SMOTEBoostClassifier(Spy(), k_neighbors=1, random_state=0).fit(X, y).estimators_[0]
    span = np.ptp(X[y == 1], axis=0)
    own, new = X[y == 1] / span, spy.X_[240:] / span
    nearest = own[np.linalg.norm(own[:, None] - own, axis=2).argsort(axis=1)[:, 1]]
    way = sum(np.linalg.norm(new[:, None] - end, axis=2) for end in (own, nearest))
    assert_allclose((way - np.linalg.norm(own - nearest, axis=1)).min(axis=1), 0, atol=1e-12)


def test_smote_does_not_round_a_value_that_both_parents_share():
    rng = np.random.default_rng(0)
    X, y = rng.choice([0.1, 0.7, 1.3], size=(600, 1)), rng.random(600) < 0.3
    spy = SMOTEBoostClassifier(Spy(), n_estimators=1, random_state=0).fit(X, y).estimators_[0]
    assert set(spy.X_[600:, 0]) == {0.1, 0.7, 1.3}


@pytest.mark.parametrize("weights", [None, np.full(240, 7.0)])
def test_balanced_oversampling_levels_the_classes(weights):
    X, y = overlapping()
    model = SMOTEBoostClassifier(Spy(), oversampling="balanced").fit(X, y, weights)
    spy = model.estimators_[0]
    assert len(spy.y_) == 400
    assert spy.weights_[spy.y_ == 1].sum() == pytest.approx(spy.weights_[spy.y_ == 0].sum())


def test_smote_spreads_many_categories_and_invents_none():
    y = np.arange(900) % 3 == 0
    X = np.array([[f"{label}{i // 3 % 60}", "ab"[i % 2]] for i, label in enumerate(y)])
    for table in (X, pd.DataFrame(X).assign(z=np.arange(900.0)).rename(columns=str)):
        model = SMOTEBoostClassifier(Spy(), n_estimators=1, oversampling=5, random_state=0)
        new = set(np.asarray(model.fit(table, y).estimators_[0].X_)[900:, 0])
        assert new <= set(X[y, 0])
        assert len(new) > 20


def test_databoost_seeds():
    hardness = np.array([9, 8, 7, 6, 5, 4, 3, 2, 1, 0.5])
    is_few = np.array([1, 0, 1, 0, 1, 0, 1, 1, 1, 1], bool)
    rng = np.random.default_rng(0)
    assert choose_seeds(hardness, is_few, 9, 2.4, rng).tolist() == [1, 3, 0, 2, 4, 6]
    assert choose_seeds(hardness, is_few, 3, 2.4, rng).tolist() == [1, 0, 2]
    assert choose_seeds(hardness, is_few, 1, 2.4, rng).tolist() == []


def test_databoost_round_two():
    X, y = overlapping(600)
    model = DataBoostIMClassifier(Spy(), n_estimators=2, random_state=0).fit(X, y)
    first, second = model.estimators_
    assert_allclose(first.weights_, np.ones(600))
    wrong = first.predict(X) != y
    n_negative = min(5, (wrong & (y == 0)).sum())
    n_positive = min(5 * n_negative, (wrong & (y == 1)).sum())
    assert n_negative > 0
    assert np.bincount(second.y_[600:]).tolist() == [500 * n_negative, 100 * n_positive]
    assert_allclose(np.bincount(second.y_, second.weights_), [300, 300])
    for k, size in enumerate([500, 100]):
        is_new = second.y_[600:] == k
        seed_weight = second.weights_[:600][wrong & (y == k)][0]
        assert_allclose(second.weights_[600:][is_new], seed_weight / size)
        new = second.X_[600:][is_new]
        assert_allclose(new.mean(axis=0), X[y == k].mean(axis=0), atol=0.15)
        assert_allclose(new.std(axis=0), X[y == k].std(axis=0), rtol=0.15)
    D = np.where(wrong, 0.5 / wrong.sum(), 0.5 / (~wrong).sum())
    error = D @ (second.predict(X) != y)
    assert model.estimator_weights_[1] == pytest.approx(np.log((1 - error) / error) / 2)


def test_databoost_cap_keeps_the_weight_of_the_spawn():
    X, y = overlapping(600)
    spies = [
        DataBoostIMClassifier(Spy(), n_estimators=2, max_synthetic=cap, random_state=0)
        .fit(X, y)
        .estimators_[1]
        for cap in (100_000, 500)
    ]
    assert 495 < len(spies[1].y_) - 600 <= 500 < len(spies[0].y_) - 600
    assert_allclose(*(np.bincount(spy.y_[600:], spy.weights_[600:]) for spy in spies))


def test_databoost_shuffles_nominal_columns_and_gaps():
    X, y = mixed()
    spies = DataBoostIMClassifier(Spy(), n_estimators=3, random_state=0).fit(X, y).estimators_
    # The first tree calls no negative row positive, so round 2 has no seeds.
    assert not spies[0].predict(X[y == 0]).any()
    assert len(spies[1].y_) == 240
    spy = spies[2]
    new, old = spy.X_[240:][spy.y_[240:] == 1], X[y == 1]
    assert new["dose"].isna().mean() == pytest.approx(old["dose"].isna().mean())
    shares = [t["ward"].value_counts(normalize=True, dropna=False).sort_index() for t in (new, old)]
    assert_allclose(*shares)


@both
@pytest.mark.parametrize("kind", [pd.DataFrame, pl.from_pandas, pa.table, np.asarray])
def test_another_learner_gets_the_users_kind_of_table(Booster, kind):
    frame, y = mixed()
    X = kind(frame.reset_index(drop=True)) if kind is pa.table else kind(frame)
    model = Booster(Spy(), n_estimators=3, random_state=0).fit(X, y)
    given = model.estimators_[2].X_
    assert type(given) is type(X)
    given = pd.DataFrame(given.to_pandas() if hasattr(given, "to_pandas") else given)
    dose, _, ward, flag, fixed = (given.iloc[240:, j] for j in range(5))
    assert 0 < len(dose) > dose.isna().sum()
    assert set(ward.dropna()) <= {"a", "b"}
    assert set(map(type, flag.tolist())) == {bool}
    assert set(fixed) == {0.1}
    ours = Booster(C45Classifier(max_depth=2, prune=False), n_estimators=3, random_state=0)
    assert_allclose(ours.fit(X, y).decision_function(X), model.decision_function(X), atol=1e-12)


@both
@pytest.mark.parametrize(
    "base", [SVC(), KNeighborsClassifier(), HPWRClassifier(), C45Classifier(max_bins=16)], ids=repr
)
def test_any_base_learner(Booster, base):
    (X, y), (fresh, truth) = overlapping(), overlapping(seed=1)
    model = Booster(base, n_estimators=3, random_state=0).fit(X, y)
    assert roc_auc_score(truth, model.decision_function(fresh)) > 0.6
    if Booster is SMOTEBoostClassifier and hasattr(base, "predict_proba"):
        margins = [one.predict_proba(fresh) @ [-1, 1] for one in model.estimators_]
    else:
        margins = [2 * one.predict(fresh) - 1 for one in model.estimators_]
    assert_allclose(model.decision_function(fresh), model.estimator_weights_ @ margins, atol=1e-12)
    assert_allclose([*model.staged_decision_function(fresh)][-1], model.decision_function(fresh))


@both
def test_columns_that_the_base_declares_nominal_are_not_interpolated(Booster):
    X, y = overlapping()
    X[:, 0] = np.digitize(X[:, 0], [0, 1])
    base = HistGradientBoostingClassifier(max_iter=3, categorical_features=[0])
    assert Booster(base, n_estimators=2, random_state=0).fit(X, y).score(X, y) > 0.7


@both
@pytest.mark.parametrize("load", [load_hepatitis, load_breast_cancer_ljubljana])
def test_our_trees_share_one_schema_and_score_together(Booster, load):
    X, y = load(return_X_y=True, as_frame=True)
    model = Booster(random_state=0).fit(X, y)
    assert len(model._model.ensemble.trees) == len(model.estimators_) > 1
    assert len({id(tree._model.schema) for tree in model.estimators_}) == 1
    if Booster is SMOTEBoostClassifier:
        margins = [tree.predict_proba(X) @ [-1, 1] for tree in model.estimators_]
    else:
        margins = [2 * (tree.predict(X) == model.classes_[1]) - 1 for tree in model.estimators_]
    assert_allclose(model.decision_function(X), model.estimator_weights_ @ margins, atol=1e-12)


@both
@pytest.mark.parametrize("n_positive", [1, 2, 4])
@pytest.mark.parametrize("columns", [["age"], ["ward", "flag"], ["dose", "ward", "fixed"]], ids=str)
def test_fewer_positives_than_neighbours(Booster, n_positive, columns):
    X, y = mixed()[0][columns], np.arange(240) < n_positive
    model = Booster(n_estimators=3, random_state=0).fit(X, y)
    assert np.isfinite(model.decision_function(X)).all()


@both
def test_recall_rises_over_adaboost(Booster):
    (X, y), (fresh, truth) = overlapping(600), overlapping(6000, seed=1)
    plain, model = (
        recall_score(truth, B(C45Classifier(max_depth=2), random_state=0).fit(X, y).predict(fresh))
        for B in (AdaBoostClassifier, Booster)
    )
    assert model > plain


def test_a_missing_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "imblearn", None)
    with pytest.raises(ImportError, match=r'pip install "csboost\[resample\]"'):
        SMOTEBoostClassifier().fit(*overlapping())
    DataBoostIMClassifier().fit(*overlapping())


@pytest.mark.parametrize(
    ("Booster", "name", "value"),
    [
        (SMOTEBoostClassifier, "oversampling", -1),
        (SMOTEBoostClassifier, "oversampling", "auto"),
        (SMOTEBoostClassifier, "k_neighbors", 0),
        (DataBoostIMClassifier, "max_synthetic", 0.5),
    ],
)
def test_a_bad_argument_is_named(Booster, name, value):
    with pytest.raises(ValueError, match=name):
        Booster(**{name: value}).fit(*overlapping())
