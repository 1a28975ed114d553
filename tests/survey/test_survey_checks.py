"""scikit-learn's and imbalanced-learn's checks, and what importing the package may load."""

import subprocess
import sys

import pytest
from sklearn.utils import estimator_checks

from csboost import survey

# Fewer members than the defaults, for speed.
DRAW_ROWS = [
    survey.MetaCostClassifier(n_estimators=3),
    survey.CostingClassifier(n_estimators=3),
    survey.PartitionEnsembleClassifier(),
    survey.MixtureOfExpertsClassifier(n_rates=1),
]
ESTIMATORS = [
    *DRAW_ROWS,
    survey.ShrinkClassifier(),
    survey.BiasedMinimaxClassifier(),
    survey.WeightedDistanceKNNClassifier(),
    survey.SignedFeatureSelector(),
]

# The checks' labels are noise, which rightly earns this advice.
pytestmark = pytest.mark.filterwarnings("ignore:.*(same answer|overlap too much):UserWarning")


def expected_failures(estimator):
    if not hasattr(estimator, "random_state"):
        return {}
    return {"check_sample_weight_equivalence_on_dense_data": "draws rows at random"}


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda e: type(e).__name__)
def test_scikit_learn_checks(estimator):
    estimator_checks.check_estimator(
        estimator, expected_failed_checks=expected_failures(estimator), on_skip=None
    )


@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_set_output_transform_pandas,
    ],
)
@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
def test_selector_output(check):
    check("SignedFeatureSelector", survey.SignedFeatureSelector())


def test_imbalanced_learn_checks():
    sampler_checks = pytest.importorskip("imblearn.utils.estimator_checks")
    checks = list(
        sampler_checks.estimator_checks_generator(survey.ClusterOverSampler(random_state=0))
    )
    assert len(checks) > 10
    for sampler, check in checks:
        check(sampler)


def test_importing_loads_neither_the_survey_nor_an_extra():
    program = "import sys, csboost, csboost.model_selection; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "csboost.model_selection._compare" in loaded
    assert {"csboost.survey", "csboost.plot", "imblearn", "matplotlib"}.isdisjoint(loaded)


def test_the_extra_is_optional():
    program = """
import sys
sys.modules["imblearn"] = None
from csboost.survey import *
ClusterOverSampler().fit_resample([[0], [1], [2]], [0, 0, 1])
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    last = result.stderr.splitlines()[-1]
    assert last.startswith("ImportError")
    assert 'pip install "csboost[resample]"' in last
