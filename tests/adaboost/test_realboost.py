"""What RealBoost adds to the other boosters: confidences, from any learner."""

import numpy as np
import pytest
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from csboost import C45Classifier, HPWRClassifier, RealBoostClassifier, reference
from csboost.datasets import load_hepatitis, load_pima

STUMP = C45Classifier(max_depth=1, prune=False)


@pytest.fixture(scope="module")
def pima():
    X, labels = load_pima(return_X_y=True)
    return np.asarray(X, dtype=float), np.asarray(labels == "tested_positive", dtype=int)


def test_a_split_that_changes_no_class_still_gives_confidences():
    X, y = np.repeat([[0], [1]], 20, axis=0), np.repeat([0, 1, 0, 1], [19, 1, 12, 8])
    assert C45Classifier(prune=False).fit(X, y).get_n_leaves() == 1
    model = RealBoostClassifier(STUMP, n_estimators=1, cost=1).fit(X, y)
    h = 0.5 * np.log([1.5 / 19.5, 8.5 / 12.5])
    assert model.decision_function([[0], [1], [np.nan]]) == pytest.approx([*h, h.mean()])


def test_another_learner_is_fitted_on_costed_weights_and_gives_half_its_log_odds(pima):
    X, y = pima
    base = LogisticRegression(solver="newton-cholesky", tol=1e-10)
    model = RealBoostClassifier(base, n_estimators=3, cost=2).fit(X, y)
    D, C, f = np.full(len(y), 1 / len(y)), np.where(y, 1, 0.5), 0
    for actual, Z in zip(model.staged_decision_function(X), model.history_.Z, strict=True):
        h = logit(base.fit(X, y, len(y) * C * D / (C @ D)).predict_proba(X)[:, 1]) / 2
        h = h.clip(-np.log(2 * len(y) + 1) / 2, np.log(2 * len(y) + 1) / 2)
        D, expected_Z = reference.realboost_update(D, C, 2 * y - 1, h)
        D, f = np.array(D), f + h
        assert actual == pytest.approx(f, abs=1e-6)
        assert expected_Z == pytest.approx(Z)


def test_a_certain_learner_gets_a_finite_confidence(pima):
    X, y = pima
    model = RealBoostClassifier(DecisionTreeClassifier(), random_state=0).fit(X, y)
    assert model.stop_reason_ == "perfect"
    assert model.decision_function(X) == pytest.approx((y - 0.5) * np.log(2 * len(y) + 1))


@pytest.mark.parametrize("base", [STUMP, HPWRClassifier(), KNeighborsClassifier(25)], ids=repr)
def test_the_product_of_the_normalisers_is_the_costed_exponential_loss(pima, base):
    X, y = pima
    model = RealBoostClassifier(base, n_estimators=3, cost=1.25, random_state=0).fit(X, y)
    losses = np.where(y, 1, 0.8) ** 3 * np.exp((1 - 2 * y) * model.decision_function(X))
    assert model.history_.Z.prod() == pytest.approx(losses.mean())
    assert (model.predict_proba(X).argmax(axis=1) == model.predict(X)).all()


def test_rows_with_gaps_are_reweighted_by_the_confidence_that_they_are_scored_with():
    X, y = load_hepatitis(return_X_y=True)
    model = RealBoostClassifier(C45Classifier(max_depth=3, prune=False), cost=1).fit(X, y)
    margins = np.where(y == model.classes_[1], 1, -1) * model.decision_function(X)
    assert model.history_.Z.prod() == pytest.approx(np.exp(-margins).mean())


def test_a_learner_without_probabilities_is_refused(pima):
    with pytest.raises(ValueError, match="estimator must have predict_proba"):
        RealBoostClassifier(LinearSVC()).fit(*pima)
