"""How a PolicyClassifier scores rows, and which of them it flags."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from csboost._costs.decision import break_even, expected_gains
from csboost._costs.forms import OUTCOME_COSTS, OutcomeCosts, outcome_arguments
from csboost._costs.table import CostTable
from csboost._policy.allocation import LEAST_DIVISOR, fill, share_among_ties
from csboost._policy.capacities import ActionLimit, Units, check_amount, check_limit
from csboost._policy.periods import Codes
from csboost._policy.rule import PolicyRule
from csboost._utils.params import check_share
from csboost._utils.typing import Fields, Floats

PROMISES = ("min_recall", "max_false_alarm_rate", "min_precision")
FLAG_ARGUMENTS = (*OUTCOME_COSTS, "capacity", "effort", "per", "unit", *PROMISES, "confidence")


class Selection(NamedTuple):
    """Each has one value for each row."""

    is_flagged: NDArray[np.bool_]
    priority: Floats
    shares: Floats | None  # if asked for: the flags, but shared among rows that tie


@dataclass(frozen=True)
class FlagRule(PolicyRule):
    positive: int = 0
    estimator_costs: Floats | None = None  # [class, class]: the estimator's own `cost`

    def check(self) -> None:
        arguments = self.arguments
        for name, value in self.cost_amounts.items():
            check_amount(name, value)
        outcome_arguments(**self.cost_amounts)
        capacity = arguments["capacity"]
        check_limit(ActionLimit(0 if capacity is None else capacity, arguments["effort"]))
        for name, value in self.promises.items():
            check_share(name, value)
        check_share("confidence", arguments["confidence"])
        _ = self.capacity_rule

    @cached_property
    def limits(self) -> tuple[ActionLimit, ...]:
        capacity = self.arguments["capacity"]
        return () if capacity is None else (ActionLimit(capacity, self.arguments["effort"]),)

    @cached_property
    def cost_amounts(self) -> Fields:
        return self._given(*OUTCOME_COSTS)

    @cached_property
    def promises(self) -> Fields:
        return self._given(*PROMISES)

    @property
    def has_promise(self) -> bool:
        return bool(self.promises)

    @property
    def has_costs(self) -> bool:
        return bool(self.cost_amounts) or self.estimator_costs is not None

    @property
    def settings(self) -> list[str]:
        """The arguments that are set, and depend on the positive class."""
        return list(self._given(*OUTCOME_COSTS, "capacity", *PROMISES))

    @property
    def others(self) -> Codes:
        """The classes that a row which is not flagged may get."""
        return np.flatnonzero(np.arange(len(self.classes)) != self.positive)

    @property
    def outcome_amounts(self) -> Fields | None:
        """All four costs, or None where `matrix` serves instead."""
        if self.cost_amounts:
            return outcome_arguments(**self.cost_amounts)
        if self.has_limits and self.estimator_costs is None:
            return OUTCOME_COSTS | {"fp_cost": 0.0}  # so that a row's gain is its probability
        return None

    @property
    def matrix(self) -> Floats:
        if self.estimator_costs is None:
            return 1.0 - np.eye(len(self.classes))
        return self.estimator_costs

    @property
    def savings_by_class(self) -> Floats:
        """[true class, other class]: what a flag saves under `matrix`, against each other class."""
        return self.matrix[:, self.others] - self.matrix[:, [self.positive]]

    @property
    def divisor_weights(self) -> tuple[float, float] | None:
        """How much of a promise a flagged row takes or meets, if it is positive and if it is not.

        A row's score is its gain divided by the expectation of that, which is the best order by
        Lagrange's method. None where the divisor is the effort, or 1.
        """
        if self.limits or not (self.has_promise and self.has_costs):
            return None
        if "min_recall" in self.promises:
            return 1.0, 0.0
        if "max_false_alarm_rate" in self.promises:
            return 0.0, 1.0
        precision = float(self.promises["min_precision"])
        return precision - 1, precision

    def costs(self, X: Any, n_rows: int) -> CostTable | None:
        """The actions are the classes, and to give a row the positive one is to flag it."""
        return self._table(X, n_rows) if self.has_costs else None

    def gains(self, proba: Floats, X: Any) -> Floats:
        """[row, 1]: what a flag saves."""
        if self.outcome_amounts is None:
            return CostTable(self.savings_by_class).expected(proba).min(axis=1, keepdims=True)
        costs = OutcomeCosts.read(len(proba), X, self.named, **self.outcome_amounts)
        return expected_gains(proba[:, self.positive], costs)[:, np.newaxis]

    def unflagged(self, proba: Floats) -> Codes:
        """Each row's class if it is not flagged: the cheapest other, or else the likeliest."""
        others = self.others
        if len(others) == 1:
            return np.broadcast_to(others, len(proba))
        if self.outcome_amounts is None:
            return others[CostTable(self.savings_by_class).cheapest(proba)]
        return others[proba[:, others].argmax(axis=1)]

    def scores(self, proba: Floats, X: Any, used: Any = 0, *, must_fit: bool = True) -> Floats:
        """[row]: what `predict` compares with its threshold. Minus infinity if there is no room."""
        used_by_limit = [used] * len(self.limits)
        units, efforts, fits = self.capacity_rule.each_alone(X, len(proba), used_by_limit)
        scores = self._case_scores(proba, self.gains(proba, X)[:, 0], units, efforts)
        if self.limits and must_fit:
            scores = np.where(fits[:, 0], scores, -np.inf)
        return units.to_rows(scores)

    def select(
        self, proba: Floats, X: Any, threshold: float, used: Any = 0, *, with_shares: bool = False
    ) -> Selection:
        """The best cases that fit the capacity, of those that score above the threshold."""
        if not self.limits:
            scores = self.scores(proba, X)
            is_flagged = scores > threshold
            return Selection(is_flagged, scores, is_flagged.astype(float) if with_shares else None)
        workload, gains = self.capacity_rule.workload(X, len(proba)), self.gains(proba, X)
        units, cases = workload.units, workload.cases(gains)
        is_eligible = self._case_scores(proba, gains[:, 0], units, workload.efforts) > threshold
        is_flagged = fill(cases, self.capacity_rule.room(workload, [used]), is_eligible)
        shares = None
        if with_shares:
            shares = units.to_rows(share_among_ties(cases, np.where(is_flagged, 0, -1))[:, 0])
        return Selection(units.to_rows(is_flagged), units.to_rows(cases.gain_per_effort(0)), shares)

    def log_odds_at(self, threshold: float, X: Any, n_rows: int) -> Floats:
        """For each row of two classes, the log odds above which its score passes a threshold."""
        table, positive, other = self._table(X, n_rows), self.positive, 1 - self.positive
        zeros = np.zeros(n_rows)
        benefit = zeros + table.incurred(positive, other) - table.incurred(positive, positive)
        harm = zeros + table.incurred(other, positive) - table.incurred(other, other)
        if self.limits:
            _, efforts, fits = self.capacity_rule.each_alone(X, n_rows, [0])
            price = threshold * efforts[:, 0]
            return np.where(fits[:, 0], break_even(benefit - price, harm + price), np.inf)
        if_positive, if_negative = self.divisor_weights or (1.0, 1.0)
        log_odds = break_even(benefit - threshold * if_positive, harm + threshold * if_negative)
        if if_positive >= 0:
            return log_odds
        least_gain = threshold * LEAST_DIVISOR  # of a row that is likelier than min_precision
        return np.maximum(log_odds, break_even(benefit - least_gain, harm + least_gain))

    def _case_scores(self, proba: Floats, gains: Floats, units: Units, efforts: Floats) -> Floats:
        if self.limits:
            return units.strongest(gains, gains) / np.maximum(efforts[:, 0], LEAST_DIVISOR)
        if self.divisor_weights is None:
            return units.strongest(gains, gains)
        (if_positive, if_negative), p = self.divisor_weights, proba[:, self.positive]
        divisors = np.maximum(p * if_positive + (1 - p) * if_negative, LEAST_DIVISOR)
        return units.strongest(gains / divisors, gains)

    def _table(self, X: Any, n_rows: int) -> CostTable:
        if self.outcome_amounts is None:
            return CostTable(self.matrix)
        costs = OutcomeCosts.read(n_rows, X, self.named, **self.outcome_amounts)
        return costs.by_flag(len(self.classes), self.positive)

    def _given(self, *names: str) -> Fields:
        return {name: self.arguments[name] for name in names if self.arguments[name] is not None}
