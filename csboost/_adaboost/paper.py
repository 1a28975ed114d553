"""The reweighting boosters of Sun, Kamel, Wong and Wang 2007. Equation numbers are theirs."""

from typing import Any

import numpy as np
from sklearn.utils import Tags

from csboost._adaboost import storage
from csboost._adaboost.base import Booster, CostSensitiveBooster
from csboost._adaboost.docstrings import COST, START, with_parameters
from csboost._adaboost.rules import RareBoostRule, Rule, from_least, scheduled
from csboost._core.adaboost import rules
from csboost._core.adaboost.rules import Update
from csboost._store.checks import Stored
from csboost._utils.params import check_option
from csboost._utils.typing import Floats

_BOUND = """alpha_rule : {"bound", "exact"}, default="bound"
    The paper's alpha, which minimises the bound on Z in inequality 4.9, or the one that
    minimises Z itself."""

SCHEDULE = """cost_schedule : {"every_round", "once", "spread"}, default="every_round"
    Multiply the weights by C in every round (Eq. 4.2), so that it compounds; or only at the
    start (the loss of Eq. 4.22); or by C ** (1 / n_estimators) in every round."""

_FAN = """alpha_rule : {"adaboost", "fan"}, default="adaboost"
    AdaBoost's alpha, which reproduces the paper's Table 4, or that of Eqs. 4.32 and 4.33, which
    is often negative in the first round."""

_VOTE = """vote : {"plain", "expected_cost"}, default="plain"
    Ting's "expected_cost" multiplies the votes for each class by its mean cost."""


@with_parameters()
class AdaBoostClassifier(Booster):
    """AdaBoost (Fig. 1), which has no costs. With more than two classes it is AdaBoost.M1."""

    def _rule(self) -> Rule:
        return Rule()


@with_parameters()
class RareBoostClassifier(Booster):
    """RareBoost (Eqs. 4.36 and 4.37): one alpha for each predicted class, of two.

    `estimator_weights_` has a column for each of `classes_`. In `history_`, `alpha` is that of
    positive predictions and `alpha_negative` the other.
    """

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _rule(self) -> Rule:
        return RareBoostRule()

    @classmethod
    def _check_stored(cls, stored: Stored) -> None:
        storage.check(stored, False, (2,), "")


class _CostInExponent(CostSensitiveBooster):
    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 10,
        cost: Any = 1.25,
        alpha_rule: str = "bound",
        pos_label: Any = None,
        learning_rate: float = 1.0,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        verbose: int = 0,
    ) -> None:
        super().__init__(
            estimator,
            n_estimators=n_estimators,
            pos_label=pos_label,
            learning_rate=learning_rate,
            n_jobs=n_jobs,
            random_state=random_state,
            verbose=verbose,
        )
        self.cost = cost
        self.alpha_rule = alpha_rule

    def _is_exact(self) -> bool:
        return check_option("alpha_rule", self.alpha_rule, ("bound", "exact")) == "exact"


@with_parameters(COST, _BOUND)
class AdaC1Classifier(_CostInExponent):
    """AdaC1 (Eqs. 4.1 and 4.10): the cost sits inside the exponent of the update."""

    def _rule(self) -> Rule:
        return Rule(Update.ADAC1, None if self._is_exact() else rules.adac1_alpha)


@with_parameters(COST, SCHEDULE)
class AdaC2Classifier(CostSensitiveBooster):
    """AdaC2 (Eqs. 4.2 and 4.16): the cost multiplies the weights.

    It does so in every round, so 5:1 becomes 5**10:1 in ten. With more than two classes it is
    AdaC2.M1 (Sun, Kamel and Wang 2006).
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 10,
        cost: Any = 1.25,
        cost_schedule: str = "every_round",
        pos_label: Any = None,
        learning_rate: float = 1.0,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        verbose: int = 0,
    ) -> None:
        super().__init__(
            estimator,
            n_estimators=n_estimators,
            pos_label=pos_label,
            learning_rate=learning_rate,
            n_jobs=n_jobs,
            random_state=random_state,
            verbose=verbose,
        )
        self.cost = cost
        self.cost_schedule = cost_schedule

    def _rule(self) -> Rule:
        schedule = scheduled(self.cost_schedule, self.n_estimators)
        return Rule(Update.ADAC2, rules.adac2_alpha, **schedule)


@with_parameters(COST, _BOUND)
class AdaC3Classifier(_CostInExponent):
    """AdaC3 (Eqs. 4.3 and 4.20): the cost sits both inside and outside the exponent."""

    def _rule(self) -> Rule:
        return Rule(Update.ADAC3, None if self._is_exact() else rules.adac3_alpha)


@with_parameters(COST, _FAN, START)
class AdaCostClassifier(CostSensitiveBooster):
    """AdaCost (Fan et al. 1999; Eq. 4.31): costly rows gain weight faster and lose it slower."""

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 10,
        cost: Any = 1.25,
        alpha_rule: str = "adaboost",
        start: str = "uniform",
        pos_label: Any = None,
        learning_rate: float = 1.0,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        verbose: int = 0,
    ) -> None:
        super().__init__(
            estimator,
            n_estimators=n_estimators,
            pos_label=pos_label,
            learning_rate=learning_rate,
            n_jobs=n_jobs,
            random_state=random_state,
            verbose=verbose,
        )
        self.cost = cost
        self.alpha_rule = alpha_rule
        self.start = start

    def _rule(self) -> Rule:
        is_fan = check_option("alpha_rule", self.alpha_rule, ("adaboost", "fan")) == "fan"
        alpha = rules.adacost_alpha if is_fan else rules.adaboost_alpha
        return Rule(Update.ADACOST, alpha, _starts_from_costs(self.start))


class _CSB(CostSensitiveBooster):
    _update: Update

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 10,
        cost: Any = 1.25,
        start: str = "uniform",
        vote: str = "plain",
        pos_label: Any = None,
        learning_rate: float = 1.0,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        verbose: int = 0,
    ) -> None:
        super().__init__(
            estimator,
            n_estimators=n_estimators,
            pos_label=pos_label,
            learning_rate=learning_rate,
            n_jobs=n_jobs,
            random_state=random_state,
            verbose=verbose,
        )
        self.cost = cost
        self.start = start
        self.vote = vote

    def _rule(self) -> Rule:
        check_option("vote", self.vote, ("plain", "expected_cost"))
        return Rule(self._update, rules.adaboost_alpha, _starts_from_costs(self.start), from_least)

    def _class_scale(self, mean_costs: Floats) -> Floats:
        return super()._class_scale(mean_costs) if self.vote == "plain" else mean_costs


@with_parameters(COST, START, _VOTE)
class CSB1Classifier(_CSB):
    """CSB1 (Ting 2000; Eq. 4.34): a wrong row is multiplied by its cost, and alpha only votes."""

    _update = Update.CSB1


@with_parameters(COST, START, _VOTE)
class CSB2Classifier(_CSB):
    """CSB2 (Ting 2000; Eq. 4.35): AdaBoost, with each wrong row also multiplied by its cost."""

    _update = Update.CSB2


def _starts_from_costs(start: str) -> bool:
    return check_option("start", start, ("uniform", "cost")) == "cost"
