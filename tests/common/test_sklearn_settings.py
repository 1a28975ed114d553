"""scikit-learn's global settings and its `FrozenEstimator`."""

import pandas as pd
import pytest
from estimators import every_classifier, scores_of
from numpy.testing import assert_array_equal
from sklearn import config_context
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from tables import mixed

from csboost import AdaC2Classifier, CostSearchCV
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
