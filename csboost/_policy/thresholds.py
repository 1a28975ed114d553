"""Sets a policy's thresholds from rows that its estimator was not fitted on."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from csboost._policy.promises import Sample, just_above, just_below, kish_size, rows_needed
from csboost._policy.rule import Rule
from csboost._utils.typing import Floats


class Thresholds(NamedTuple):
    """The scores above which a row is flagged."""

    predict: float = 0.0
    select: float = 0.0  # and then only while there is capacity


class HeldOut(NamedTuple):
    scores: Floats
    loads: Floats  # effort times weight
    is_positive: NDArray[np.bool_]
    groups: NDArray[np.intp]
    n_periods: float  # a period counts by the share of its rows that are held out


class Promise(NamedTuple):
    name: str
    value: float
    is_of_positives: bool

    @property
    def rate(self) -> float:
        """Of mistakes on the rows of its class."""
        return 1 - self.value if self.is_of_positives else self.value

    def __str__(self) -> str:
        return f"{self.name}={self.value:g}"


def promises_of(rule: Rule) -> list[Promise]:
    names = (("min_recall", True), ("max_false_alarm_rate", False))
    given = [(name, getattr(rule, name), side) for name, side in names]
    return [Promise(name, float(value), side) for name, value, side in given if value is not None]


def check_promises(
    rule: Rule,
    is_positive: NDArray[np.bool_],
    weights: Floats,
    groups: NDArray[np.intp],
    is_held: NDArray[np.bool_],
) -> None:
    """Refuse, before any fitting, rows that cannot bear a promise."""
    for promise in promises_of(rule):
        own = is_positive == promise.is_of_positives
        if own.any() and np.ptp(weights[own]) > 1e-12 * weights[own].max():
            side = "positive" if promise.is_of_positives else "negative"
            raise ValueError(
                f"{promise.name} rests on a count of independent {side} rows, so their "
                "sample_weight must be equal (or 0). Leave it out, or fit the estimator with "
                "weights yourself and pass it as a FrozenEstimator with unweighted new rows."
            )
        size = int(kish_size(groups[own & is_held]) * (1 + 1e-9))
        _check_size(rule, promise, size, int((own & is_held).sum()), int(own.sum()))


def find_thresholds(rule: Rule, held: HeldOut) -> Thresholds:
    """As near to flagging every row that gains as the limits allow."""
    scores, samples = held.scores, {}
    recall_ceiling, alarm_floor = np.inf, -np.inf
    for promise in promises_of(rule):
        own = held.is_positive == promise.is_of_positives
        sign = 1 if promise.is_of_positives else -1
        sample = Sample(sign * scores[own], held.groups[own], float(rule.confidence))
        samples[promise.is_of_positives] = sample
        _check_size(rule, promise, sample.effective_size(promise.rate), int(own.sum()), None)
        if promise.is_of_positives:
            recall_ceiling = just_below(sample.bound(promise.rate), scores)
        else:
            alarm_floor = just_above(-sample.bound(promise.rate), scores)
    capacity_floor = -np.inf
    if rule.capacity is not None:
        budget = float(rule.capacity) * held.n_periods
        capacity_floor = just_above(capacity_threshold(scores, held.loads, budget), scores)
    floor = max(alarm_floor, capacity_floor)
    if (scores <= floor)[scores > recall_ceiling].any():
        raise _conflict(rule, held, samples, recall_ceiling, alarm_floor, capacity_floor)
    if not rule.has_costs and rule.capacity is None and rule.max_false_alarm_rate is None:
        return Thresholds(recall_ceiling, recall_ceiling)  # nothing says that more are wanted
    return Thresholds(*(min(max(low, 0.0), recall_ceiling) for low in (floor, alarm_floor)))


def capacity_threshold(scores: Floats, loads: Floats, budget: float) -> float:
    """The least score such that the rows above it fit the budget; minus infinity if all do."""
    order = np.argsort(-scores)
    n_fitting = np.searchsorted(np.cumsum(loads[order]), budget * (1 + 1e-9), side="right")
    return float(scores[order[n_fitting]]) if n_fitting < len(scores) else -np.inf


def _check_size(rule: Rule, promise: Promise, size: int, n_held: int, n_all: int | None) -> None:
    if size >= (needed := rows_needed(promise.rate, float(rule.confidence))):
        return
    side = "positive" if promise.is_of_positives else "negative"
    found = f"there are {n_held}"
    if size < n_held:
        found += f", which are worth {size} because they share groups"
    remedy = "Use more rows"
    if n_all is not None and n_held < n_all:
        found += f", of {n_all} in y"
        total = f" (about {-(-needed * n_all // size)} {side} ones in all)" if size else ""
        remedy += f"{total} or a larger holdout"
    raise ValueError(
        f"{promise} at confidence={float(rule.confidence):g} needs at least {needed} held-out "
        f"{side} rows, but {found}. {remedy}, or ask for less."
    )


def _conflict(
    rule: Rule,
    held: HeldOut,
    samples: dict[bool, Sample],
    ceiling: float,
    alarm_floor: float,
    capacity_floor: float,
) -> ValueError:
    limits: list[Any] = []
    needs = []
    if alarm_floor > ceiling:
        limits.append(promises_of(rule)[1])
        rate = samples[False].least_rate(-held.scores[held.scores > ceiling].min())
        needs.append(f"max_false_alarm_rate={rate:g}" if rate < 1 else "no limit on false alarms")
    if capacity_floor > ceiling:
        limits.append(f"capacity={float(rule.capacity):g}")
        load = held.loads[held.scores > ceiling].sum() / held.n_periods
        step = 10.0 ** (np.floor(np.log10(load)) - 2)
        needs.append(f"capacity={np.ceil(load / step) * step:g}")
    recall = 1 - samples[True].least_rate(max(alarm_floor, capacity_floor))
    offer = f"min_recall can be at most {recall:g}" if recall else "no recall can be promised"
    return ValueError(
        f"{promises_of(rule)[0]} conflicts with {' and '.join(map(str, limits))} on the held-out "
        f"rows. As it is, {offer}; the recall asked for needs {' and '.join(needs)}."
    )
