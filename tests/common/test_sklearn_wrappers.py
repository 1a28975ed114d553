"""scikit-learn's global settings, and its wrappers round our models."""

import numpy as np
import pandas as pd
import pytest
from estimators import every_classifier, scores_of
from numpy.testing import assert_array_equal
from sklearn import config_context
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import BaggingClassifier, StackingClassifier, VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from tables import mixed

from csboost import AdaC2Classifier, C45Classifier, CostBoostClassifier, CostSearchCV
from csboost.inspection import explain

COLUMNS, Y = mixed()
X = pd.DataFrame(COLUMNS)


@every_classifier()
@pytest.mark.parametrize("output", ["pandas", "polars"])
def test_transform_output_changes_nothing(make, output):
    expected = scores_of(make().fit(X, Y), X)
    with config_context(transform_output=output):
        assert_array_equal(scores_of(make().fit(X, Y), X), expected)


def test_a_frozen_model_is_explained_as_itself():
    search = CostSearchCV(AdaC2Classifier(n_estimators=2), costs=[1.5], cv=2).fit(X, Y)
    model = search.best_estimator_
    expected = explain(model, X).contributions
    piped = make_pipeline(FunctionTransformer(feature_names_out="one-to-one").fit(X), model)
    for inner in (model, search, piped):
        assert_array_equal(explain(FrozenEstimator(inner), X).contributions, expected)


# The table of docs/scikit-learn.md.
@pytest.mark.parametrize(
    ("wrap", "keeps_costboosts", "keeps_the_papers"),
    [
        (lambda model: BaggingClassifier(model, 2, random_state=0), False, True),
        (lambda model: VotingClassifier([("only", model)], voting="soft"), False, True),
        (lambda model: CalibratedClassifierCV(model, cv=2), False, False),
        (lambda model: StackingClassifier([("only", model)], cv=2), False, False),
        (lambda model: VotingClassifier([("only", model)]), True, True),
    ],
    ids=["Bagging", "soft", "calibrated", "Stacking", "hard"],
)
@pytest.mark.filterwarnings("ignore:.*(n_estimators|gives every training row)")
def test_which_wrappers_keep_a_cost(wrap, keeps_costboosts, keeps_the_papers):
    rng = np.random.default_rng(0)
    y = rng.random(400) < 0.25
    X = rng.normal(size=(400, 1)) + y[:, np.newaxis]
    for model, keeps in [
        (CostBoostClassifier(n_estimators=30), keeps_costboosts),
        (AdaC2Classifier(C45Classifier(max_depth=2), n_estimators=2), keeps_the_papers),
    ]:
        low, high = (wrap(model.set_params(cost=c)).fit(X, y).predict(X).mean() for c in (1, 4))
        assert (high > low + 0.15) == keeps
