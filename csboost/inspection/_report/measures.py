"""Works out each measure and its interval, for any subset of the rows."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from csboost._costs.table import CostTable
from csboost._utils.intervals import Estimate, IntervalEstimator, PossibleValues
from csboost._utils.typing import Floats
from csboost.inspection._report.findings import Figures
from csboost.inspection._report.scored import ScoredRows

Rows = NDArray[np.intp]


class Savings(NamedTuple):
    """What each row saves over another way of deciding, and what it would have in each class."""

    values: Floats
    outcomes: PossibleValues | None  # None if the two never differ, so nothing shows by how much

    def total(self, everything: IntervalEstimator, rows: Rows, factors: Any = 1.0) -> Estimate:
        """`factors`, one for each of `rows`, scale the savings without counting as more rows."""
        if self.outcomes is None:
            return Estimate(0.0, np.nan, np.nan)
        values, probabilities = (one[rows] for one in self.outcomes)
        outcomes = PossibleValues(values * np.reshape(factors, (-1, 1)), probabilities)
        return everything.take(rows).total(self.values[rows] * factors, outcomes)


def savings_over(scored: ScoredRows, other: Floats) -> Savings:
    """`other` has each row's shares of the actions, under the other way of deciding."""
    costs, shares = scored.costs, scored.shares
    assert costs is not None
    values = np.einsum("ia,ia->i", costs.given(scored.true), other - shares)
    # Where the two agree, they might not on a like row in another sample.
    next_best = np.where(other > 0, np.inf, costs.expected(scored.proba)).argmin(axis=1)
    do_agree = (shares == other).all(axis=1, keepdims=True)
    changes = other - np.where(do_agree, scored.always(next_best), shares)
    if do_agree.all() and scored.flagged.any():
        return Savings(values, None)
    return Savings(values, PossibleValues(_by_class(costs, changes), scored.proba))


def cheapest_constant(scored: ScoredRows) -> int:
    """Of the actions that no capacity limits, the one that costs least if taken on every row."""
    if scored.costs is None:
        return scored.actions.default
    totals = scored.costs.of_constants(scored.true, scored.weights)
    if scored.capacities is not None:
        totals[scored.capacities.actions] = np.inf
    return (
        scored.actions.default
        if totals[scored.actions.default] == totals.min()
        else int(totals.argmin())
    )


def standard_rivals(scored: ScoredRows) -> dict[str, Floats]:
    """The ways of deciding without a model, by the measure of what is saved over each."""
    rivals = {"money_saved": scored.always(scored.actions.default)}
    if scored.kind == "flag" and len(scored.classes) == 2 and scored.capacities is None:
        rivals["money_saved_over_flagging_all"] = scored.always(1 - scored.actions.default)
    elif (cheapest := cheapest_constant(scored)) != scored.actions.default:
        rivals["money_saved_over_cheapest_constant"] = scored.always(cheapest)
    return rivals


class Measures:
    """Of one set of decisions. `rivals` are as from `standard_rivals`."""

    def __init__(
        self, scored: ScoredRows, everything: IntervalEstimator, rivals: dict[str, Floats]
    ) -> None:
        self._scored, self._everything = scored, everything
        self._flagged, self._is_positive = scored.flagged, scored.is_positive
        self._savings = {}
        if scored.costs is not None:
            self._savings = {name: savings_over(scored, one) for name, one in rivals.items()}

    def of_rows(self, name: str, rows: Rows) -> Figures:
        sample, is_positive = self._everything.take(rows), self._is_positive[rows]
        flagged = self._flagged[rows]
        estimates = {key: one.total(self._everything, rows) for key, one in self._savings.items()}
        # A capacity fixes how many of all the rows are flagged, but not how many of a subgroup.
        has_capacity = self._scored.kind == "flag" and self._scored.capacities is not None
        is_fixed = has_capacity and len(rows) == len(self._flagged)
        variances = self._variances_at_capacity() if is_fixed else (0.0, 0.0)
        estimates |= {
            "flagged": exact(round(float(sample.weights @ flagged), 6)),
            "flag_rate": exact(sample.share(flagged).value) if is_fixed else sample.share(flagged),
            **_rates(sample, is_positive, flagged, *variances),
            "calibration": sample.ratio(is_positive, self._scored.probability[rows]),
        }
        return Figures(name, sample.size, float(sample.weights @ is_positive), estimates)

    def at_prevalence(self, name: str, rows: Rows, prevalence: float) -> Figures:
        """For as many rows, had their classes come in those shares."""
        found, sample = self.of_rows(name, rows), self._everything.take(rows)
        is_positive, rate = self._is_positive[rows], found.n_positives / found.n_rows
        of_positive, of_other = prevalence / rate, (1 - prevalence) / (1 - rate)
        factors = np.where(is_positive, of_positive, of_other)
        estimates = dict(found.estimates)
        for key, savings in self._savings.items():
            estimates[key] = savings.total(self._everything, rows, factors)
        flags = sample.total(self._flagged[rows] * factors)
        precision = np.array(found["precision"])
        precision *= of_positive / (precision * of_positive + (1 - precision) * of_other)
        expected = self._scored.probability[rows] * factors / of_positive
        estimates |= {
            "flagged": exact(flags.value),
            "flag_rate": Estimate(*np.clip(flags.times(1 / found.n_rows), 0, 1).tolist()),
            "precision": Estimate(*precision.tolist()),
            "calibration": sample.ratio(is_positive, expected),
        }
        return Figures(name, found.n_rows, prevalence * found.n_rows, estimates)

    def of_classes(self, rows: Rows) -> list[Figures]:
        """Each class against the rest, where the actions are the classes."""
        scored, sample, found = self._scored, self._everything.take(rows), []
        for k, label in enumerate(scored.classes):
            is_own, predicted = scored.true[rows] == k, scored.shares[rows, k]
            estimates = {
                "flagged": exact(float(sample.weights @ predicted)),
                **_rates(sample, is_own, predicted),
                "calibration": sample.ratio(is_own, scored.proba[rows, k]),
            }
            size = float(sample.weights @ is_own)
            found.append(Figures(str(label), sample.size, size, estimates))
        return found

    def of_actions(self, rows: Rows) -> list[Figures]:
        """The rows that get each action. Their costs and their savings add up to the whole's."""
        scored, sample, found = self._scored, self._everything.take(rows), []
        costs, default = scored.costs, scored.always(scored.actions.default)
        assert costs is not None
        incurred = costs.given(scored.true)
        for a, action in enumerate(scored.actions.names):
            share, own = scored.shares[:, a], scored.always(a)
            # Any row might have got this action, but those that did are the better guide.
            chances = scored.proba * (share[:, np.newaxis] if share.any() else 1)
            savings = Savings(
                share * (incurred[:, scored.actions.default] - incurred[:, a]),
                PossibleValues(_by_class(costs, default - own), chances),
            )
            taken = sample.take(share[rows] > 0, share[rows][share[rows] > 0])
            is_positive = self._is_positive[rows][share[rows] > 0]
            estimates = {
                "cost": exact(float(sample.weights @ (share * incurred[:, a])[rows])),
                "money_saved": savings.total(self._everything, rows),
                "precision": taken.share(is_positive),
            }
            n_positives = float(taken.weights @ is_positive)
            found.append(Figures(str(action), round(taken.size, 6), n_positives, estimates))
        return found

    def _variances_at_capacity(self) -> tuple[float, float]:
        """Of recall and of precision. A row that takes a place pushes a marginal one out."""
        scored, flagged, is_positive = self._scored, self._flagged, self._is_positive
        if scored.capacities is None or scored.priority is None or not is_positive.any():
            return 0.0, 0.0
        periods, efforts = scored.capacities.periods, scored.capacities.efforts[:, 0]
        room = scored.capacities.limits[:, 0] - np.bincount(periods, flagged * efforts)
        is_full = room[periods] < efforts
        chosen = np.flatnonzero(is_full & (flagged > 0))
        if not len(chosen):
            return 0.0, 0.0
        last = chosen[scored.priority[chosen] <= np.quantile(scored.priority[chosen], 0.2)]
        displaced = self._scored.probability[last].mean() * is_full * flagged
        caught = flagged * is_positive - displaced
        recall = flagged @ is_positive / is_positive.sum()
        return (
            len(caught) * float(np.var(caught - recall * is_positive) / is_positive.sum() ** 2),
            len(caught) * float(np.var(caught) / flagged.sum() ** 2),
        )


def exact(value: float) -> Estimate:
    """A figure that is counted, not estimated."""
    return Estimate(value, value, value)


def _rates(
    sample: IntervalEstimator,
    is_positive: NDArray[np.bool_],
    flagged: Floats,
    recall_variance: float = 0,
    precision_variance: float = 0,
) -> dict[str, Estimate]:
    is_flagged = flagged > 0
    flags = sample.take(is_flagged, flagged[is_flagged])
    return {
        "recall": sample.take(is_positive).share(flagged[is_positive], recall_variance),
        "precision": flags.share(is_positive[is_flagged], precision_variance),
        "false_alarm_rate": sample.take(~is_positive).share(flagged[~is_positive]),
    }


def _by_class(costs: CostTable, shares: Floats) -> Floats:
    """[row, class]: what these shares of the actions would cost, were the row of that class."""
    columns = [
        np.einsum("ia,ia->i", costs.given(np.full(len(shares), k)), shares)
        for k in range(len(costs.matrix))
    ]
    return np.column_stack(columns)
