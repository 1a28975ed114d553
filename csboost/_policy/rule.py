"""A policy's arguments, checked, and the score by which they rank rows."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from csboost._core.selection import fill_capacity
from csboost._costs.decision import break_even, expected_gains
from csboost._costs.expressions import ColumnSum
from csboost._costs.forms import OUTCOME_COSTS, OutcomeCosts, check_amounts
from csboost._policy.allocation import room_left
from csboost._policy.columns import amounts
from csboost._utils.params import check_real
from csboost._utils.typing import Fields, Floats

LEAST_DIVISOR = 1e-100  # in place of 0, so that a row that takes no effort still has a rank


class Ranking(NamedTuple):
    scores: Floats
    efforts: Floats


@dataclass(frozen=True)
class Rule:
    """The arguments of PolicyClassifier that say which rows to flag."""

    fn_cost: Any
    fp_cost: Any
    tp_cost: Any
    tn_cost: Any
    capacity: Any
    effort: Any
    per: Any
    min_recall: Any
    max_false_alarm_rate: Any
    confidence: Any

    @classmethod
    def of(cls, arguments: Mapping[str, Any]) -> Self:
        return cls(**{field.name: arguments[field.name] for field in fields(cls)})

    def __post_init__(self) -> None:
        for name in OUTCOME_COSTS:
            if getattr(self, name) is not None:
                _check_amount(name, getattr(self, name))
        _check_amount("effort", self.effort)
        if not isinstance(self.effort, ColumnSum):
            check_real("effort", self.effort, allow_zero=True)
        if self.capacity is not None:
            check_real("capacity", self.capacity, allow_zero=True)
        if isinstance(self.per, bool) or not isinstance(self.per, str | Integral | None):
            raise ValueError(f"per must be the name of a column of X; got {self.per!r:.60}.")
        for name in ("min_recall", "max_false_alarm_rate"):
            if getattr(self, name) is not None:
                check_share(name, getattr(self, name))
        check_share("confidence", self.confidence)

    @property
    def has_costs(self) -> bool:
        return any(getattr(self, name) is not None for name in OUTCOME_COSTS)

    @property
    def has_promise(self) -> bool:
        return self.min_recall is not None or self.max_false_alarm_rate is not None

    @property
    def has_limits(self) -> bool:
        return self.has_promise or self.capacity is not None

    @property
    def is_empty(self) -> bool:
        return not (self.has_costs or self.has_limits)

    @property
    def cost_arguments(self) -> Fields:
        """Under a limit with no costs, each positive that is flagged gains 1 and none loses."""
        defaults = OUTCOME_COSTS
        if self.has_limits and not self.has_costs:
            defaults = defaults | {"fp_cost": 0.0}
        given = {name: getattr(self, name) for name in defaults}
        return defaults | {name: value for name, value in given.items() if value is not None}

    @property
    def divisor(self) -> str | None:
        """What a row's gain is divided by for its score: how much of the limit it uses or meets."""
        if self.capacity is not None:
            return "effort"
        if not (self.has_promise and self.has_costs):
            return None
        return "negative" if self.min_recall is None else "positive"

    @property
    def columns(self) -> list[Any]:
        """Those that the costs and the effort read."""
        sums = [value for value in vars(self).values() if isinstance(value, ColumnSum)]
        return list(dict.fromkeys(name for one in sums for name, _ in one.terms))

    def costs(self, X: Any, n_rows: int) -> OutcomeCosts:
        arguments = self.cost_arguments.items()
        return OutcomeCosts(*(amounts(given, X, n_rows, name) for name, given in arguments))

    def efforts(self, X: Any, n_rows: int) -> Floats:
        if self.capacity is None:
            return np.broadcast_to(1.0, n_rows)
        efforts = amounts(self.effort, X, n_rows, "effort")
        if efforts.min() < 0:
            row = efforts.argmin()
            raise ValueError(f"effort must not be negative, but in row {row} it is {efforts[row]}.")
        return efforts

    def rank(self, probability: Floats, X: Any) -> Ranking:
        """From each row's probability of being positive. A score has the sign of the gain."""
        gains = expected_gains(probability, self.costs(X, len(probability)))
        efforts = self.efforts(X, len(probability))
        if self.divisor is None:
            return Ranking(gains, efforts)
        divisors = {"effort": efforts, "positive": probability, "negative": 1 - probability}
        return Ranking(gains / np.maximum(divisors[self.divisor], LEAST_DIVISOR), efforts)

    def log_odds_at(self, threshold: float, X: Any, n_rows: int) -> Floats:
        """For each row, the log odds of being positive above which its score passes a threshold."""
        costs, used = self.costs(X, n_rows), threshold * self.efforts(X, n_rows)
        benefit = costs.fn - costs.tp - (0 if self.divisor == "negative" else used)
        return break_even(
            benefit, costs.fp - costs.tn + (0 if self.divisor == "positive" else used)
        )


def select_rows(
    ranking: Ranking, threshold: float, periods: NDArray[np.intp], capacity: float
) -> NDArray[np.bool_]:
    """In each period, take the rows that score over `threshold` and still fit, best first."""
    candidates = np.flatnonzero(ranking.scores > threshold)
    order = candidates[np.argsort(-ranking.scores[candidates], kind="stable")]
    room = room_left(np.full(periods.max() + 1, capacity), 0.0)
    return fill_capacity(order, ranking.efforts, periods, room)


def check_share(name: str, value: Any) -> float:
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise ValueError(f"{name} must be a number above 0 and below 1; got {value!r}.")
    return float(value)


def _check_amount(name: str, value: Any) -> None:
    if isinstance(value, ColumnSum):
        return
    if isinstance(value, bool) or not isinstance(value, Real):
        raise ValueError(
            f"{name} must be a number, or be read from X as in csboost.column('amount'); got "
            f"{value!r:.60}."
        )
    check_amounts(value, 1, name)
