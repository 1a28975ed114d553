"""The estimators that every awkward-input test runs on. A new one joins by a line in ESTIMATORS.

A test asks for what it needs, as in `@every("cost")`. An estimator has a trait for each of its
methods, each argument of its constructor and `fit`, and all of PROMISES; `lacks` takes any away.
"""

from dataclasses import dataclass
from inspect import signature

import pytest
from sklearn.base import clone

import csboost
from csboost import survey

PROMISES = {
    "gaps",  # takes missing values
    "text",  # takes nominal columns
    "any_scale",  # depends only on the order of a column's values
    "foreign",  # takes any classifier as its `estimator`
    "no_draws",  # draws no synthetic rows, which change with the order of labels and columns
    "large",  # is worth the tests on 100,000 rows, and quick enough for them
}
LIKE_ADAC2 = ["large"]  # these read a table and grow their trees with the very same code
BINNED = csboost.C45Classifier(max_bins=255)


@dataclass(frozen=True)
class Maker:
    """Called with parameters, it gives a new, seeded estimator."""

    template: object
    name: str
    traits: frozenset

    def __call__(self, **parameters):
        return clone(self.template).set_params(**parameters)

    def has(self, *traits):
        return self.traits.issuperset(traits)


def entry(template, variant="", *, lacks=()):
    parameters = template.get_params(deep=False)
    traits = {*PROMISES, *parameters, *signature(template.fit).parameters, *dir(template)}
    assert traits.issuperset(lacks), f"{template} never had one of {lacks}"
    if "random_state" in parameters:
        template.set_params(random_state=0)
    if parameters.get("n_estimators") == 10:
        template.set_params(n_estimators=4)  # enough to reweight, in less than half the time
    name = "-".join(filter(None, [type(template).__name__.removesuffix("Classifier"), variant]))
    return Maker(template, name, frozenset(traits.difference(lacks)))


ESTIMATORS = [
    entry(csboost.C45Classifier()),
    entry(csboost.C45Classifier(max_bins=255), "binned"),
    entry(csboost.AdaBoostClassifier(), lacks=LIKE_ADAC2),
    entry(csboost.AdaC1Classifier(), lacks=LIKE_ADAC2),
    entry(csboost.AdaC2Classifier()),
    entry(csboost.AdaC2Classifier(BINNED), "binned", lacks=["foreign"]),
    entry(csboost.AdaC3Classifier(), lacks=LIKE_ADAC2),
    entry(csboost.AdaCostClassifier(), lacks=LIKE_ADAC2),
    entry(csboost.CSB1Classifier(), lacks=LIKE_ADAC2),
    entry(csboost.CSB2Classifier(), lacks=LIKE_ADAC2),
    entry(csboost.RareBoostClassifier(), lacks=LIKE_ADAC2),
    entry(csboost.RealBoostClassifier(), lacks=LIKE_ADAC2),
    entry(csboost.CostBoostClassifier(n_estimators=40), lacks=["any_scale"]),
    entry(csboost.HPWRClassifier()),
    entry(csboost.AdaC2Classifier(csboost.HPWRClassifier()), "HPWR", lacks=["foreign", "large"]),
    entry(csboost.SMOTEBoostClassifier(), lacks=["no_draws", "any_scale"]),
    entry(csboost.DataBoostIMClassifier(), lacks=["no_draws", "any_scale"]),
]
# With those that are neither a learner nor a booster of ours.
CLASSIFIERS = [
    *ESTIMATORS,
    entry(csboost.CostSearchCV(csboost.AdaC2Classifier(n_estimators=2), costs=[1, 2], cv=2)),
    entry(survey.BiasedMinimaxClassifier(), lacks=["any_scale"]),
    entry(survey.CostingClassifier()),
    entry(survey.MetaCostClassifier()),
    entry(survey.MixtureOfExpertsClassifier(n_rates=1)),
    entry(survey.PartitionEnsembleClassifier()),
    entry(survey.ShrinkClassifier()),
    entry(survey.WeightedDistanceKNNClassifier(), lacks=["any_scale", "large"]),
]
EVERY_PUBLIC = [
    *CLASSIFIERS,
    entry(csboost.AdaC3Classifier(csboost.C45Classifier()), "tree"),
    entry(csboost.RealBoostClassifier(BINNED), "binned"),
    entry(csboost.PolicyClassifier(csboost.CostBoostClassifier(n_estimators=5), fn_cost=3)),
    entry(
        csboost.ActionPolicy(
            csboost.CostBoostClassifier(n_estimators=5), actions={"wait": 1, "act": 2}
        )
    ),
    entry(survey.ClusterOverSampler()),
    entry(survey.SignedFeatureSelector()),
]


def every(*traits, among=ESTIMATORS):
    """Run a test once for each estimator that has these traits, passing its Maker as `make`."""
    makers = [maker for maker in among if maker.has(*traits)]
    assert makers, f"no estimator has {traits}"
    return pytest.mark.parametrize("make", makers, ids=lambda maker: maker.name)


def every_classifier(*traits):
    return every(*traits, among=CLASSIFIERS)


def scores_of(model, X):
    """The finest answer that a classifier has."""
    for method in ("predict_proba", "decision_function"):
        if hasattr(model, method):
            return getattr(model, method)(X)
    return (model.predict(X) == model.classes_[1]).astype(float)


def short(make, rounds, **parameters):
    wanted = {"n_estimators": rounds, **parameters}
    return make(**{name: value for name, value in wanted.items() if make.has(name)})
