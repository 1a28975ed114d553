"""`prevalence`, `recalibrate` and `predict_log_proba`."""

import copy
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, logit, softmax
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import csboost
from csboost import CostBoostClassifier
from csboost.inspection import explain


def draw(n_classes, n_rows=1500, seed=0, slope=1.5, shift=0.0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 3))
    logits = slope * X[:, :n_classes] + np.array([shift - 0.7, 0, 0])[:n_classes]
    return X, np.array([*"abc"])[(logits + rng.gumbel(size=logits.shape)).argmax(axis=1)]


@pytest.fixture(scope="module", params=[2, 3])
def fitted(request):
    return CostBoostClassifier(n_estimators=40, pos_label="a").fit(*draw(request.param))


@pytest.fixture
def model(fitted):
    return copy.deepcopy(fitted)


def test_prevalence_is_bayes_rule_and_needs_no_refit(model):
    X, y = draw(len(model.classes_))
    before, balanced, share = (
        model.predict_proba(X),
        model.predict(X, cost="balanced"),
        np.mean(y == "a"),
    )
    model.set_params(prevalence=0.02)
    expected = before * np.where(model.classes_ == "a", 0.02 / share, 0.98 / (1 - share))
    assert_allclose(model.predict_proba(X), expected / expected.sum(axis=1, keepdims=True))
    assert_array_equal(model.predict(X), model.classes_[expected.argmax(axis=1)])
    assert_array_equal(model.predict(X, cost="balanced"), balanced)
    assert_array_equal(model.set_params(prevalence=None).predict_proba(X), before)


@pytest.mark.parametrize("prevalence", [0, 1, 5, "1%", np.nan])
def test_a_bad_prevalence_is_named(model, prevalence):
    with pytest.raises(ValueError, match="prevalence must be"):
        model.set_params(prevalence=prevalence).predict(np.zeros((1, 3)))


def test_recalibrating_follows_drift(model):
    drift = {"n_classes": len(model.classes_), "n_rows": 4000, "slope": 0.6, "shift": -1.5}
    X, y = draw(**drift, seed=2)
    before = log_loss(y, model.predict_proba(X))
    assert model.recalibrate(*draw(**drift, seed=1)) is model
    truth = softmax(0.6 * X[:, : drift["n_classes"]] - 2.2 * (model.classes_ == "a"), axis=1)
    assert log_loss(y, model.predict_proba(X)) < log_loss(y, truth) + 0.02 < before - 0.1


def test_two_classes_get_platts_line():
    model, (X, y) = CostBoostClassifier(n_estimators=20).fit(*draw(2)), draw(2, 5000, 1, 0.6, -1)
    log_odds = logit(model.predict_proba(X)[:, 1:])
    line = LogisticRegression(C=1e9, tol=1e-10).fit(log_odds, y)
    assert_allclose(
        model.recalibrate(X, y).predict_proba(X), line.predict_proba(log_odds), atol=2e-3
    )


def test_rows_that_contradict_or_separate_leave_the_ranking(model):
    X, _ = draw(len(model.classes_))
    scores = model._model.scores(X)[:, 0]
    for labels in (model.predict(-X), model.predict(X)):
        after = copy.deepcopy(model).recalibrate(X, labels)._model.scores(X)[:, 0]
        assert np.corrcoef(scores, after)[0, 1] == pytest.approx(1)


def test_prevalence_starts_from_the_rows_last_calibrated_on(model):
    X, y = draw(len(model.classes_), seed=1, shift=-2)
    counts = np.arange(len(y)) % 3
    repeated = copy.deepcopy(model).recalibrate(X.repeat(counts, axis=0), y.repeat(counts))
    model.set_params(prevalence=np.average(y == "a", weights=counts)).recalibrate(X, y, counts)
    assert_allclose(model.predict_proba(X), repeated.predict_proba(X), rtol=1e-5)


def test_recalibrating_supersedes_an_earlier_prevalence(model):
    X, y = draw(len(model.classes_), seed=1, shift=-2)
    model.set_params(prevalence=0.03).recalibrate(X, y)
    assert model.predict_proba(X)[:, 0].mean() == pytest.approx((y == "a").mean(), rel=1e-4)
    model.set_params(prevalence=0.03)
    assert model.predict_proba(X)[:, 0].mean() < 0.7 * (y == "a").mean()


def test_a_class_that_the_rows_lack_keeps_its_level():
    model = CostBoostClassifier(n_estimators=40).fit(*draw(3, shift=-4))
    X, y = draw(3, seed=1, shift=-4)
    before = model.predict_proba(X)[:, 0].mean()
    is_kept = (y == "b") | ((y == "c") & (np.arange(len(y)) % 2 == 0))
    after = model.recalibrate(X[is_kept], y[is_kept]).predict_proba(X).mean(axis=0)
    assert after[0] == pytest.approx(before, rel=0.2)
    assert after[1] > after[2] + 0.1


def test_bad_rows_leave_the_model_as_it_was(model):
    X, y = draw(len(model.classes_))
    before = model.predict_proba(X)
    with pytest.raises(ValueError, match=r"at least two classes.*none of \['a'"):
        model.recalibrate(X, y, y == "b")
    with pytest.raises(ValueError, match=r"not fitted on, such as \['z'\]"):
        model.recalibrate(X, np.where(y == "a", "z", y))
    assert_array_equal(model.predict_proba(X), before)


def test_an_adjusted_model_saves_explains_and_exports(model, tmp_path):
    X, y = draw(len(model.classes_), seed=1, slope=0.6)
    plain = explain(model.recalibrate(X, y), X, label="a")
    model.set_params(prevalence=0.1)
    csboost.save(model, tmp_path / "model.json")
    assert_array_equal(
        csboost.load(tmp_path / "model.json").predict_proba(X), model.predict_proba(X)
    )
    why = explain(model, X, label="a")
    assert_allclose(why.baseline + why.contributions.sum(axis=1), why.scores, atol=1e-12)
    assert_allclose(why.scores - plain.scores, logit(0.1) - logit(np.mean(y == "a")))
    assert_allclose(expit(why.scores), model.predict_proba(X)[:, 0])
    pytest.importorskip("onnxruntime")
    from serving import assert_serves_alike

    assert_serves_alike(model, X)


def test_log_probabilities_stay_finite(model):
    X, _ = draw(len(model.classes_))
    assert_allclose(np.exp(model.predict_log_proba(X)), model.predict_proba(X))
    model._model = replace(model._model, intercept=-1000.0 * np.eye(len(model._model.submodels))[0])
    assert np.isfinite(model.predict_log_proba(X)).all()
    assert not model.predict_proba(X).all()
