"""Other classifiers inside our boosters, and our boosters inside pipelines and searches."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from estimators import every
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.tree import DecisionTreeClassifier
from tables import FRAMES, N, mixed, numeric

from csboost import AdaBoostClassifier, AdaC2Classifier, C45Classifier

STUMP = DecisionTreeClassifier(max_depth=1)


class ForeignC45(C45Classifier):
    def fit(self, X, y, sample_weight=None):
        super().fit(X, y, sample_weight)
        self.was_called_ = True
        return self


class Recorder(NearestCentroid):
    """Takes no weights."""

    def fit(self, X, y):
        self.rows_ = X
        return super().fit(X, y)


def test_adaboost_on_stumps_is_scikit_learns():
    X, y = numeric()
    ours = AdaBoostClassifier(STUMP, n_estimators=8).fit(X, y)
    theirs = ensemble.AdaBoostClassifier(STUMP, n_estimators=8).fit(X, y)
    assert_allclose(2 * ours.estimator_weights_, theirs.estimator_weights_)
    assert_array_equal(ours.predict(X), theirs.predict(X))


@every("estimator", "foreign")
def test_a_learner_with_weights_or_without(make):
    X, y = numeric()
    labels = np.where(y, "sick", "well")
    for base in (STUMP, KNeighborsClassifier(15)):
        first, again = (make(estimator=base, n_estimators=3).fit(X, labels) for _ in range(2))
        assert type(first.estimators_[0]) is type(base)
        assert not hasattr(base, "classes_")
        assert first.score(X, labels) > np.mean(y == 0)
        assert_array_equal(first.predict_proba(X), again.predict_proba(X))


def test_our_tree_gives_the_same_model_through_its_ordinary_fit():
    columns, y = mixed()
    weights = np.arange(N) % 3
    for frame in FRAMES.values():
        X = frame(columns)
        ours, foreign = (
            AdaC2Classifier(tree, n_estimators=3).fit(X, y, sample_weight=weights)
            for tree in (C45Classifier(), ForeignC45())
        )
        assert all(tree.was_called_ for tree in foreign.estimators_)
        assert_allclose(foreign.decision_function(X), ours.decision_function(X))


def test_a_resample_follows_the_weights_and_keeps_every_class():
    X = np.arange(1000.0)[:, np.newaxis]
    weights = np.select([X[:, 0] < 100, X[:, 0] < 200, X[:, 0] < 999], [0, 72, 1], 1e-9)
    model = AdaBoostClassifier(Recorder(), n_estimators=1, random_state=0)
    drawn = model.fit(X, X[:, 0] == 999, sample_weight=weights).estimators_[0].rows_[:, 0]
    assert drawn.min() >= 100
    assert np.mean(drawn < 200) == pytest.approx(0.9, abs=0.04)  # four standard deviations
    assert drawn.max() == 999


def test_a_pipeline_as_the_learner_sees_the_users_frame():
    columns, y = mixed()
    X = pd.DataFrame(columns).dropna()
    encode = make_column_transformer((OneHotEncoder(), ["ward"]), remainder="passthrough")
    base = make_pipeline(encode, LogisticRegression())
    model = AdaC2Classifier(base, n_estimators=2, random_state=0).fit(X, y[X.index])
    assert model.score(X, y[X.index]) > 0.85


def test_a_seeded_learner_gives_a_repeatable_booster():
    X, y = numeric()
    base = DecisionTreeClassifier(max_depth=2, splitter="random", random_state=0)
    first, again = (AdaBoostClassifier(base, n_estimators=4).fit(X, y) for _ in range(2))
    assert_array_equal(first.decision_function(X), again.decision_function(X))


@pytest.mark.parametrize("base", [LinearRegression(), DecisionTreeClassifier, "tree"], ids=repr)
def test_what_is_not_a_classifier_is_refused(base):
    with pytest.raises(ValueError, match="estimator must be a scikit-learn classifier"):
        AdaBoostClassifier(base).fit(*numeric())


def search(make, grid):
    steps = [("pass", FunctionTransformer()), ("model", make(n_estimators=3))]
    return GridSearchCV(Pipeline(steps), grid, cv=StratifiedKFold(2), error_score="raise")


def assert_like_direct_fits(found, candidate, fit, X, y):
    for k, (train, test) in enumerate(found.cv.split(X, y)):
        score = found.cv_results_[f"split{k}_test_score"][candidate]
        assert score == fit(train).score(X[test], y[test])
    if candidate == found.best_index_:
        assert_array_equal(found.predict_proba(X), fit(slice(None)).predict_proba(X))


@every("cost")
def test_class_costs_in_a_search_over_a_pipeline(make):
    X, y = numeric()
    y = np.where(y, "sick", "well")
    costs = [1.1, {"sick": 3, "well": 2}]
    found = search(make, {"model__cost": costs}).fit(X, y)
    for k, cost in enumerate(costs):
        model = make(n_estimators=3, cost=cost)
        assert_like_direct_fits(found, k, lambda rows, m=model: m.fit(X[rows], y[rows]), X, y)


@every("sample_cost")
@pytest.mark.parametrize("routing", [False, True], ids=["by prefix", "routed"])
def test_row_costs_in_a_search_over_a_pipeline(make, routing):
    X, y = numeric()
    costs = np.random.default_rng(0).uniform(1, 1.3, N) + y / 2
    with sklearn.config_context(enable_metadata_routing=routing):
        name = "sample_cost" if routing else "model__sample_cost"
        found = search(make, {"model__n_estimators": [3]}).fit(X, y, **{name: costs})

    def fit(rows):
        return make(n_estimators=3).fit(X[rows], y[rows], sample_cost=costs[rows])

    assert_like_direct_fits(found, 0, fit, X, y)
    assert (found.predict_proba(X) != make(n_estimators=3).fit(X, y).predict_proba(X)).any()
