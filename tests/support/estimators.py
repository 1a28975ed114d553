"""The estimators that every awkward-input test runs on. A new one joins by a line in ESTIMATORS.

A test asks for what it needs, as in `@every("cost")`. An estimator has a trait for each argument
of its constructor and of its `fit`, and all of PROMISES; `lacks` takes any of them away.
"""

from dataclasses import dataclass
from inspect import signature

import pytest
from sklearn.base import clone

import csboost

PROMISES = {
    "gaps",  # takes missing values
    "text",  # takes nominal columns
    "any_scale",  # depends only on the order of a column's values
    "large",  # is quick enough for the tests on 100,000 rows
}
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
    traits = {*PROMISES, *parameters, *signature(template.fit).parameters}
    assert traits.issuperset(lacks), f"{template} never had one of {lacks}"
    if "random_state" in parameters:
        template.set_params(random_state=0)
    name = "-".join(filter(None, [type(template).__name__.removesuffix("Classifier"), variant]))
    return Maker(template, name, frozenset(traits.difference(lacks)))


ESTIMATORS = [
    entry(csboost.C45Classifier()),
    entry(csboost.C45Classifier(max_bins=255), "binned"),
    entry(csboost.AdaBoostClassifier()),
    entry(csboost.AdaC1Classifier()),
    entry(csboost.AdaC2Classifier()),
    entry(csboost.AdaC2Classifier(BINNED), "binned"),
    entry(csboost.AdaC3Classifier()),
    entry(csboost.AdaCostClassifier()),
    entry(csboost.CSB1Classifier()),
    entry(csboost.CSB2Classifier()),
    entry(csboost.RareBoostClassifier()),
    entry(csboost.RealBoostClassifier()),
    entry(csboost.CostBoostClassifier()),
    entry(csboost.HPWRClassifier()),
    entry(csboost.AdaC2Classifier(csboost.HPWRClassifier()), "HPWR"),
    entry(csboost.SMOTEBoostClassifier()),
    entry(csboost.DataBoostIMClassifier()),
]


def every(*traits):
    """Run a test once for each estimator that has these traits, passing its Maker as `make`."""
    makers = [maker for maker in ESTIMATORS if maker.has(*traits)]
    assert makers, f"no estimator has {traits}"
    return pytest.mark.parametrize("make", makers, ids=lambda maker: maker.name)
