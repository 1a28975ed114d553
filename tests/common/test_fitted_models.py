"""What every fitted model offers: history, stages, pickles, and one result at any n_jobs."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest
from estimators import every
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from tables import N, mixed, numeric

from csboost import AdaBoostClassifier, AdaC2Classifier, C45Classifier


@every("verbose")
def test_verbose_shows_a_bar_and_is_otherwise_silent(make, capsys):
    X, y = numeric()
    quiet = make(n_estimators=2).fit(X, y)
    assert capsys.readouterr() == ("", "")
    loud = make(n_estimators=2, verbose=1).fit(X, y)
    assert re.search("2/2|2round", capsys.readouterr().err)
    assert_array_equal(loud.predict_proba(X), quiet.predict_proba(X))


@every("staged_predict")
def test_history_has_an_entry_for_each_round(make):
    model = make(n_estimators=5).fit(*numeric())
    history = pd.DataFrame(model.history_)
    assert len(history) == len(model.estimators_) == len(model.estimator_weights_)
    assert_allclose(history.TP + history.FP + history.TN + history.FN, 1)
    assert_allclose(history.FP + history.FN, history.error)


def test_history_is_that_of_the_papers_equations():
    X, y = numeric()
    y = 1 - y  # so that the positive class is not the later one
    model = AdaC2Classifier(C45Classifier(max_depth=2), cost=1.25, n_estimators=4).fit(X, y)
    D, C, positive = np.full(N, 1 / N), np.where(y == 0, 1, 0.8), y == 0
    assert len(model.estimators_) == 4
    for t, tree in enumerate(model.estimators_):
        right = tree.predict(X) == y
        alpha = np.log((C * D)[right].sum() / (C * D)[~right].sum()) / 2  # Eq. 4.16
        updated = C * D * np.exp(np.where(right, -alpha, alpha))  # Eq. 4.2
        expected = {
            "alpha": alpha,
            "Z": updated.sum(),
            "error": D[~right].sum(),
            "TP": D[positive & right].sum(),
            "FP": D[~positive & ~right].sum(),
            "TN": D[~positive & right].sum(),
            "FN": D[positive & ~right].sum(),
        }
        assert {key: values[t] for key, values in model.history_.items()} == pytest.approx(expected)
        D = updated / updated.sum()
    assert_array_equal(model.estimator_weights_, model.history_.alpha)


@every("staged_predict")
def test_each_stage_is_the_model_of_that_many_rounds(make):
    X, y = numeric()
    model, shorter = (make(n_estimators=n).fit(X, y) for n in (4, 2))
    for method in ("decision_function", "predict", "predict_proba", "score"):
        arguments = (X, y) if method == "score" else (X,)
        stages = list(getattr(model, f"staged_{method}")(*arguments))
        assert len(stages) == len(model.estimators_)
        assert_allclose(stages[1], getattr(shorter, method)(*arguments), rtol=1e-12)
        assert_array_equal(stages[-1], getattr(model, method)(*arguments))


@every("gaps", "text")
def test_a_pickle_scores_the_same_and_holds_no_rows(make):
    columns, y = mixed()
    X = pd.DataFrame(columns)
    model = make().fit(X, y)
    expected = model.predict_proba(X)
    stored = pickle.dumps(model)
    assert_array_equal(pickle.loads(stored).predict_proba(X), expected)
    assert b"pandas" not in stored
    assert b"csboost._core" not in stored


@every("n_jobs", "gaps", "text")
def test_the_model_does_not_depend_on_n_jobs(make):
    X, y = numeric(9000)
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(X).assign(kind=np.where(X[:, 1] > 0, "a", rng.choice(["b", "c"], len(y))))
    frame = frame.rename(columns=str).mask(rng.random((len(y), 4)) < 0.02)
    rounds = {"n_estimators": 3} if make.has("n_estimators") else {}
    one, three = (make(n_jobs=n, **rounds).fit(frame, y) for n in (1, 3))
    assert_array_equal(three.predict_proba(frame), one.predict_proba(frame))
    assert_array_equal(three.feature_importances_, one.feature_importances_)


@every()
def test_a_failed_fit_leaves_the_last_model_whole(make):
    X, y = numeric()
    model = make()
    with pytest.raises(NotFittedError):
        model.predict(X)
    expected = model.fit(X, y).predict_proba(X)
    with pytest.raises(ValueError, match="infinity"):
        model.fit(pd.DataFrame({"x": [np.inf, 1]}), ["a", "b"])
    assert_array_equal(model.predict_proba(X), expected)


@every()
def test_a_nonsensical_parameter_is_named(make):
    X, y = numeric()
    for name in make().get_params(deep=False):
        with pytest.raises(ValueError, match=name):
            make(**{name: "nonsense"}).fit(X, y)


def test_random_state_decides_the_columns_drawn():
    X, y = numeric()

    def scores(seed, tree_seed=None):
        tree = C45Classifier(max_features=1, random_state=tree_seed)
        return AdaBoostClassifier(tree, random_state=seed).fit(X, y).decision_function(X)

    assert_array_equal(scores(0), scores(0))
    assert_array_equal(scores(None, tree_seed=0), scores(0))
    assert (scores(0) != scores(1)).any()
