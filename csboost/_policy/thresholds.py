"""Sets the thresholds that keep a policy's promises, from rows that its estimator has not seen."""

from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from csboost._policy.demand import Demand, Supply
from csboost._policy.fitting import clusters_of
from csboost._policy.flag_rule import FlagRule
from csboost._policy.periods import Codes
from csboost._policy.precision import proven_counts
from csboost._policy.prices import tie_fault
from csboost._policy.promises import ClassScores, just_above, just_below, kish_size, rows_needed
from csboost._policy.rows import Mask, Rows
from csboost._utils.typing import Floats


class Thresholds(NamedTuple):
    """The scores above which a row is flagged."""

    predict: float = 0.0
    select: float = 0.0  # and then only while there is capacity
    flag_rate: float = np.nan  # the share of new rows that `predict` is expected to flag
    fault: str | None = None  # why `predict` cannot be used


class _Promise(NamedTuple):
    name: str
    value: float

    @property
    def is_of_positives(self) -> bool:
        return self.name != "max_false_alarm_rate"

    @property
    def side(self) -> str:
        return "positive" if self.is_of_positives else "negative"

    @property
    def rate(self) -> float:
        """Of mistakes."""
        return 1 - self.value if self.is_of_positives else self.value

    def __str__(self) -> str:
        return f"{self.name}={self.value:g}"


def check_promises(rule: FlagRule, rows: Rows, is_held: Mask) -> None:
    """Refuse, before any fitting, rows that cannot bear a promise."""
    is_positive, groups = rows.y == rule.positive, _groups(rule, rows)
    for promise in _promises(rule).values():
        own = is_positive == promise.is_of_positives
        _check_equal_weights(promise, promise.side, rows.weights[own])
        size = int(kish_size(groups[own & is_held]) * (1 + 1e-9))
        if promise.name != "min_precision":
            _check_size(rule, promise, size, int((own & is_held).sum()), int(own.sum()))
        else:
            _check_equal_weights(promise, "negative", rows.weights[~own])


def has_enough_rows(rule: FlagRule, rows: Rows, is_held: Mask) -> bool:
    """Whether the held-out rows are enough for every promise, if their scores allow it at all."""
    is_positive, groups = rows.y == rule.positive, _groups(rule, rows)
    confidence = float(rule.arguments["confidence"])
    return all(
        kish_size(groups[is_held & (is_positive == promise.is_of_positives)])
        >= rows_needed(promise.rate, confidence)
        for promise in _promises(rule).values()
    )


def promised_thresholds(rule: FlagRule, supply: Supply, proba: Floats) -> Thresholds:
    """As near to flagging every row that gains as the promises and the capacity allow."""
    return _HeldOut(rule, supply, proba).thresholds()


class _HeldOut:
    def __init__(self, rule: FlagRule, supply: Supply, proba: Floats) -> None:
        self.rule, self.supply, self.promises = rule, supply, _promises(rule)
        self.confidence = float(rule.arguments["confidence"])
        self.scores = rule.scores(proba, supply.rows.X)
        self.is_positive = supply.rows.y == rule.positive
        self.groups = _groups(rule, supply.rows)
        self.demand = Demand.of(rule, supply, proba) if rule.limits else None

    def thresholds(self) -> Thresholds:
        ceiling, alarm_floor, capacity_floor = np.inf, -np.inf, -np.inf
        if recall := self.promises.get("min_recall"):
            ceiling = just_below(self._bound(recall), self.scores)
        if alarms := self.promises.get("max_false_alarm_rate"):
            alarm_floor = just_above(-self._bound(alarms), self.scores)
        if self.demand is not None:
            capacity_floor = self.demand.threshold(self.supply.budgets[0])
        floor = max(alarm_floor, capacity_floor)
        if ceiling == -np.inf or (self.scores[self.scores > ceiling] <= floor).any():
            raise self._conflict(ceiling, alarm_floor, capacity_floor)

        predict, select = (min(max(low, 0.0), ceiling) for low in (floor, alarm_floor))
        if self.promises.keys() == {"min_recall"} and not (self.rule.has_costs or self.rule.limits):
            predict = select = ceiling  # nothing says that more flags are wanted
        if precision := self.promises.get("min_precision"):
            predict = self._nearest_precise(precision, predict, floor, ceiling)
            select = self._nearest_precise(precision, select, alarm_floor, ceiling)
        fault = None
        if self.demand is not None and predict == capacity_floor:
            budgets = self.supply.budgets
            fault = tie_fault(self.rule, self.demand, np.array([predict]), budgets, budgets)
        flag_rate = np.average(self.scores > predict, weights=self.supply.volumes)
        return Thresholds(float(predict), float(select), float(flag_rate), fault)

    def _class_scores(self, promise: _Promise) -> ClassScores:
        own = self.is_positive == promise.is_of_positives
        sign = 1 if promise.is_of_positives else -1
        return ClassScores(sign * self.scores[own], self.groups[own], self.confidence)

    def _bound(self, promise: _Promise) -> float:
        own = self._class_scores(promise)
        _check_size(self.rule, promise, own.effective_size(promise.rate), len(own.scores), None)
        return own.bound(promise.rate)

    def _nearest_precise(
        self, promise: _Promise, wanted: float, floor: float, ceiling: float
    ) -> float:
        """Of the thresholds in a range that keep the promise, the next at or above `wanted`."""
        counts = self._precise_counts(promise.value, floor, ceiling)
        if not len(counts):
            raise self._imprecise(promise, floor, ceiling)
        n_wanted = np.count_nonzero(self.scores > wanted)
        if n_wanted in counts:
            return wanted
        count = counts[counts < n_wanted].max(initial=counts[0])
        falling = np.sort(self.scores)[::-1]
        if count == len(falling) or falling[count] == -np.inf:
            return just_below(float(falling[count - 1]), self.scores)
        return just_above(float(falling[count]), self.scores)

    def _precise_counts(self, precision: float, floor: float, ceiling: float) -> Codes:
        """How many of these rows a threshold in the range may flag, and keep this precision."""
        order = np.argsort(-self.scores)
        falling = np.append(self.scores[order], -np.inf)
        counts = np.flatnonzero(falling[:-1] > falling[1:]) + 1  # ties stay together
        # Where a row of one class stands for more rows, the rows themselves must do better.
        odds = precision / (1 - precision)
        if self.is_positive.any() and not self.is_positive.all():
            volumes = self.supply.volumes
            odds *= volumes[~self.is_positive][0] / volumes[self.is_positive][0]
        proven = proven_counts(
            self.is_positive[order], self.groups[order], counts, odds / (1 + odds), self.confidence
        )
        fewest, most = (np.count_nonzero(self.scores > bound) for bound in (ceiling, floor))
        return proven[(fewest <= proven) & (proven <= most)]

    def _imprecise(self, promise: _Promise, floor: float, ceiling: float) -> ValueError:
        def fails(hundredths: int) -> bool:
            return not len(self._precise_counts(hundredths / 100, floor, ceiling))

        best = bisect_left(range(1, int(np.ceil(100 * promise.value))), True, key=fails) / 100
        offer = f"min_precision={best:g} could be" if best else "No precision can be"
        others = [str(other) for other in self.promises.values() if other is not promise]
        others += [f"capacity={limit.capacity!r}" for limit in self.rule.limits]
        beside = f" together with {' and '.join(others)}" if others else ""
        return ValueError(
            f"No threshold shows {promise}{beside} at confidence={self.confidence:g}, on the "
            f"{len(self.scores):,} held-out rows, of which {self.is_positive.sum():,} are "
            f"positive. {offer} promised. Use more rows or a larger holdout, or ask for less."
        )

    def _conflict(self, ceiling: float, alarm_floor: float, capacity_floor: float) -> ValueError:
        recall, is_needed = self.promises["min_recall"], self.scores > ceiling
        limits, needs = [], []
        if alarm_floor > ceiling:
            alarms = self.promises["max_false_alarm_rate"]
            limits.append(str(alarms))
            rate = self._class_scores(alarms).least_rate(-self.scores[is_needed].min())
            needs.append(f"{alarms.name}={rate:g}" if rate < 1 else "no limit on false alarms")
        if self.demand is not None and capacity_floor >= ceiling:
            limits.append(f"capacity={self.rule.limits[0].capacity!r}")
            needs.append(self._capacity_needed(self.demand, ceiling))
        most = 1 - self._class_scores(recall).least_rate(max(alarm_floor, capacity_floor))
        offer = f"min_recall can be at most {most:g}" if most else "no recall can be promised"
        return ValueError(
            f"{recall} conflicts with {' and '.join(limits)} on the held-out rows. As it is, "
            f"{offer}; the recall asked for needs {' and '.join(needs)}."
        )

    def _capacity_needed(self, demand: Demand, threshold: float) -> str:
        if threshold == -np.inf:
            return "a capacity that is above the effort of single rows"
        load = demand.loads(np.array([threshold]))[0] / self.supply.period_shares.sum()
        step = 10.0 ** (np.floor(np.log10(load)) - 2)  # so as to round up to three digits
        return f"capacity={np.ceil(load / step) * step:g}"


def _promises(rule: FlagRule) -> dict[str, _Promise]:
    return {name: _Promise(name, float(value)) for name, value in rule.promises.items()}


def _groups(rule: FlagRule, rows: Rows) -> Codes:
    clusters = clusters_of(rule, rows)
    return np.arange(len(rows)) if clusters is None else clusters


def _check_equal_weights(promise: _Promise, side: str, weights: Floats) -> None:
    if len(weights) and np.ptp(weights) > 1e-12 * weights.max():
        raise ValueError(
            f"{promise.name} rests on a count of independent {side} rows, so their "
            "sample_weight must be equal (or 0). Leave it out, or fit the estimator with "
            "weights yourself and pass it as a FrozenEstimator with unweighted new rows."
        )


def _check_size(
    rule: FlagRule, promise: _Promise, size: int, n_held: int, n_all: int | None
) -> None:
    confidence = float(rule.arguments["confidence"])
    if size >= (needed := rows_needed(promise.rate, confidence)):
        return
    found = f"there are {n_held}"
    if size < n_held:
        found += f", which are worth {size} because they share groups"
    remedy = "Use more rows"
    if n_all is not None and n_held < n_all:
        found += f", of {n_all} in y"
        total = f" (about {-(-needed * n_all // size)} {promise.side} ones in all)" if size else ""
        remedy += f"{total} or a larger holdout"
    raise ValueError(
        f"{promise} at confidence={confidence:g} needs at least {needed} held-out "
        f"{promise.side} rows, but {found}. {remedy}, or ask for less."
    )
