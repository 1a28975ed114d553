"""imbalanced-learn's samplers in front of the tree (Guo et al. 2008, section 3.1).

Use imbalanced-learn's `make_pipeline`: it resamples in `fit` only, so test rows stay as they are.
Any of our boosters can take the tree's place. Samplers that measure distances need numbers.
"""

from typing import Any

import numpy as np
from imblearn import FunctionSampler
from imblearn.combine import SMOTEENN, SMOTETomek
from imblearn.over_sampling import SMOTE, BorderlineSMOTE, RandomOverSampler
from imblearn.pipeline import make_pipeline
from imblearn.under_sampling import (
    CondensedNearestNeighbour,
    EditedNearestNeighbours,
    NeighbourhoodCleaningRule,
    OneSidedSelection,
    RandomUnderSampler,
    TomekLinks,
)
from recipe_kit import Numeric, demonstrate
from sklearn.base import BaseEstimator, clone
from sklearn.utils import _safe_indexing

from csboost import C45Classifier
from csboost.survey import ClusterOverSampler, budget_sensitive_sampling


class NumberedLabels(BaseEstimator):
    """Gives a sampler class numbers: in imbalanced-learn 0.14, ENN's mode and NCL fail on text."""

    def __init__(self, sampler: Any) -> None:
        self.sampler = sampler

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        classes, numbers = np.unique(y, return_inverse=True)
        X, numbers = clone(self.sampler).fit_resample(X, numbers)
        return X, classes[numbers]


def buy_a_third(X: Any, y: Any) -> tuple[Any, Any]:
    rows = budget_sensitive_sampling(X, y, len(y) // 3, random_state=0).indices
    return _safe_indexing(X, rows), np.asarray(y)[rows]


def on_numbers(sampler: Any) -> Any:
    return make_pipeline(Numeric(), sampler, C45Classifier())


METHODS = {
    "Random under-sampling": make_pipeline(RandomUnderSampler(), C45Classifier()),
    "CNN": on_numbers(CondensedNearestNeighbour()),
    "One-sided selection": on_numbers(OneSidedSelection()),
    # The survey's rule: a row of either class goes if two of its three neighbours disagree.
    "ENN": on_numbers(
        NumberedLabels(EditedNearestNeighbours(kind_sel="mode", sampling_strategy="all"))
    ),
    "NCL": on_numbers(NumberedLabels(NeighbourhoodCleaningRule())),
    # sampling_strategy="all" would remove both ends of a link.
    "Tomek links": on_numbers(TomekLinks()),
    "Random over-sampling": make_pipeline(RandomOverSampler(), C45Classifier()),
    "SMOTE": on_numbers(SMOTE()),
    "Borderline-SMOTE": on_numbers(BorderlineSMOTE()),
    "SMOTE and Tomek links": on_numbers(SMOTETomek()),
    "SMOTE and ENN": on_numbers(SMOTEENN()),
    "Cluster-based over-sampling": make_pipeline(ClusterOverSampler(), C45Classifier()),
    "Budget-sensitive sampling": make_pipeline(
        FunctionSampler(func=buy_a_third, validate=False), C45Classifier()
    ),
}

if __name__ == "__main__":
    demonstrate(METHODS)
