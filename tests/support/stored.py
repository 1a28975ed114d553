"""One small model of each kind that can be stored, and a test that two models are the same.

Nothing here needs pandas: the fixtures must open without it.
"""

import warnings
from functools import cache

import numpy as np
from sklearn.base import BaseEstimator, clone

import csboost
from csboost import C45Classifier, CostSearchCV, HPWRClassifier, survey
from csboost._base import tree_model_of
from csboost.inspection import explain

TREE = C45Classifier(max_depth=3)
RULES = HPWRClassifier(min_expected=8)
BOOSTERS = [
    "AdaBoost",
    "AdaC1",
    "AdaC2",
    "AdaC3",
    "AdaCost",
    "CSB1",
    "CSB2",
    "DataBoostIM",
    "RareBoost",
    "RealBoost",
    "SMOTEBoost",
]


def booster(name, base=TREE, **parameters):
    return getattr(csboost, f"{name}Classifier")(base, n_estimators=3, **parameters)


# A name that ends in "3" is fitted on three classes.
SAVED = {
    "C45": C45Classifier(),
    "C45-binned-3": C45Classifier(max_bins=16),
    "HPWR": RULES,
    "HPWR-3": RULES,
    **{name: booster(name) for name in BOOSTERS},
    "AdaC2-3": booster("AdaC2", cost={"ill": 1.5, "very ill": 2, "well": 1}),
    "AdaC2-HPWR": booster("AdaC2", RULES),
    "RealBoost-HPWR": booster("RealBoost", RULES),
    "SMOTEBoost-HPWR": booster("SMOTEBoost", RULES),
    "CostBoost": csboost.CostBoostClassifier(cost=3, n_estimators=2),
    "CostBoost-3": csboost.CostBoostClassifier(1 - np.eye(3), n_estimators=2),
    "CostSearchCV": CostSearchCV(booster("AdaC2"), costs=[1.1, 1.5], cv=2),
    "Policy": csboost.PolicyClassifier(
        csboost.CostBoostClassifier(n_estimators=2), fn_cost=3, fp_cost=1
    ),
    "Policy-promise-3": csboost.PolicyClassifier(
        TREE, min_recall=0.6, holdout=0.5, pos_label="very ill"
    ),
    "ActionPolicy": csboost.ActionPolicy(
        csboost.CostBoostClassifier(n_estimators=2),
        actions={"wait": {"ill": 9, "well": 0}, "test": 2, "treat": {"ill": 1, "well": 6}},
    ),
    "BiasedMinimax": survey.BiasedMinimaxClassifier(),
    "Costing": survey.CostingClassifier(TREE, n_estimators=2),
    "Costing-HPWR": survey.CostingClassifier(RULES, n_estimators=2, cost=1.5),
    # Some of its samples hold one class.
    "Costing-constant": survey.CostingClassifier(RULES, n_estimators=4, cost=100),
    "MetaCost": survey.MetaCostClassifier(TREE, n_estimators=2),
    "MixtureOfExperts": survey.MixtureOfExpertsClassifier(TREE, n_rates=1),
    "PartitionEnsemble": survey.PartitionEnsembleClassifier(TREE),
    "Shrink": survey.ShrinkClassifier(),
    "WeightedDistanceKNN": survey.WeightedDistanceKNNClassifier(),
}
PICKLED_ONLY = {
    "ClusterOverSampler": survey.ClusterOverSampler(2),
    "SignedFeatureSelector": survey.SignedFeatureSelector(2),
}
METHODS = ("predict", "predict_proba", "decision_function")


def table(n_rows=120, n_classes=2, seed=0):
    """Numbers, text, booleans and gaps, in an array of objects."""
    rng = np.random.RandomState(seed)
    dose, age = rng.normal(size=n_rows).round(2), rng.randint(20, 80, n_rows)
    ward, smokes = rng.choice(["north", "south", "süd"], n_rows), rng.rand(n_rows) < 0.4
    risk = dose + (age > 60) + (ward == "south") + smokes + rng.normal(0, 0.4, n_rows)
    y = np.where(risk > 1.7, "ill", np.where((risk < 0) & (n_classes > 2), "very ill", "well"))
    X = np.array([column.tolist() for column in (dose, age, ward, smokes)], dtype=object).T
    X[rng.rand(*X.shape) < 0.06] = None
    return X, y


def new_rows(n_rows=30):
    X, _ = table(n_rows, seed=1)
    X[0], X[1, 2] = None, "unseen"
    return X


def n_classes_of(name):
    return 3 if name.endswith("-3") else 2


def unfitted(name):
    model = clone((SAVED | PICKLED_ONLY)[name])
    seeds = [key for key in model.get_params() if key.endswith("random_state")]
    return model.set_params(**dict.fromkeys(seeds, 0))


def fit_quietly(model, *data, **arguments):
    """Advice on a model's quality is beside the point here."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        return model.fit(*data, **arguments)


@cache
def fitted(name):
    """Shared between tests, which must not change it."""
    return fit_quietly(unfitted(name), *table(n_classes=n_classes_of(name)))


def answers(model, X):
    """All that a model says of some rows and of itself."""
    found = {name: getattr(model, name)(X) for name in METHODS if hasattr(model, name)}
    for name in ("feature_importances_", "estimator_weights_", "sample_indices_", "scores_"):
        if hasattr(model, name):
            found[name] = getattr(model, name)
    if hasattr(model, "staged_predict_proba"):
        found["staged_predict_proba"] = np.array(list(model.staged_predict_proba(X)))
    if hasattr(model, "rules_"):
        found["rules_"] = np.array(list(map(str, model.rules_)))
    if hasattr(model, "get_support"):
        found["get_support"] = model.get_support()
    if tree_model_of(getattr(model, "best_estimator_", model)):
        found["explain"] = explain(model, X, method="path").contributions
    return {name: np.array(value) for name, value in found.items()}


def assert_same(found, expected, path="model"):
    """Alike in every type and bit, all the way down. Caches are left out."""
    assert type(found) is type(expected), path
    if isinstance(expected, np.ndarray):
        assert (found.dtype, found.shape) == (expected.dtype, expected.shape), path
        assert_same(found.tolist(), expected.tolist(), path)
    elif isinstance(expected, dict):
        assert_same(sorted(found, key=repr), sorted(expected, key=repr), f"the keys of {path}")
        for key in expected:
            assert_same(found[key], expected[key], f"{path}[{key!r}]")
    elif isinstance(expected, list | tuple):
        assert len(found) == len(expected), path
        for one, other in zip(found, expected, strict=True):
            assert_same(one, other, path)
    elif isinstance(expected, np.random.RandomState):
        assert_same(found.get_state(), expected.get_state(), path)
    elif isinstance(expected, BaseEstimator) or hasattr(expected, "get_n_splits"):
        assert_same(vars(found), vars(expected), path)
    elif hasattr(expected, "__dataclass_fields__"):
        for name in expected.__dataclass_fields__:
            assert_same(getattr(found, name), getattr(expected, name), f"{path}.{name}")
    else:
        assert repr(found) == repr(expected), path
