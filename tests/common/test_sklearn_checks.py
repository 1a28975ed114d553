"""scikit-learn's estimator checks."""

import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import csboost
from csboost import AdaC2Classifier, C45Classifier

NAMES = ["C45", "AdaBoost", "AdaC1", "AdaC2", "AdaC3", "AdaCost", "CSB1", "CSB2", "RareBoost"]
ESTIMATORS = [
    *(getattr(csboost, f"{name}Classifier")() for name in NAMES),
    C45Classifier(criterion="entropy", max_bins=16, max_features=0.9),
    AdaC2Classifier(C45Classifier(max_bins=255), cost_schedule="once"),
    csboost.RealBoostClassifier(),
    csboost.CostBoostClassifier(),
    csboost.HPWRClassifier(),
    csboost.SMOTEBoostClassifier(),
    csboost.DataBoostIMClassifier(),
]

# The checks' labels are noise, which rightly earns this advice.
pytestmark = pytest.mark.filterwarnings(
    "ignore:.*(same answer|stopped after one round):UserWarning"
)


@parametrize_with_checks(ESTIMATORS)
def test_estimator_check(estimator, check):
    check(estimator)
