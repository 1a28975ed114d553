"""How much of each capacity some rows ask for, at given prices, when each is decided alone."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from csboost._policy.allocation import LEAST_DIVISOR, UNALLOCATED, best_at_prices, room_left
from csboost._policy.periods import Codes
from csboost._policy.promises import just_above
from csboost._policy.relaxation import solve_relaxation
from csboost._policy.rows import Mask, Rows
from csboost._policy.rule import PolicyRule
from csboost._utils.typing import Floats

_MARGIN = 1e-9  # relative, so that rounding decides no case
_SLIGHT = 1e-6  # relative, and well above the margin


@dataclass(frozen=True)
class Supply:
    """The capacities of the rows in fit, shared out among them so that any subset has its part."""

    rows: Rows
    class_volumes: Floats  # how many real rows one row of each class stands for
    period_shares: Floats  # [row]: its share of its period
    capacities: Floats  # [row, limit]: those of its period

    @classmethod
    def of(cls, rule: PolicyRule, rows: Rows, class_volumes: Floats) -> Self:
        workload = rule.capacity_rule.workload(rows.X, len(rows))
        periods, volumes = workload.periods.codes, rows.weights * class_volumes[rows.y]
        shares = volumes / np.bincount(periods, volumes)[periods]
        return cls(rows, class_volumes, shares, workload.capacities[periods])

    def take(self, mask: Mask) -> Self:
        rows, shares = self.rows.take(mask), self.period_shares[mask]
        return type(self)(rows, self.class_volumes, shares, self.capacities[mask])

    @property
    def volumes(self) -> Floats:
        return self.rows.weights * self.class_volumes[self.rows.y]

    @property
    def budgets(self) -> Floats:
        """[limit]: the effort that these rows may take in all."""
        return self.period_shares @ self.capacities


@dataclass(frozen=True)
class Demand:
    gains: Floats  # [case, limit]; minus infinity where the case could never fit
    efforts: Floats  # [case, limit]
    counts: Floats  # [case]: how many real cases it stands for
    volumes: Floats  # [case]: how many real rows it stands for

    @classmethod
    def of(cls, rule: PolicyRule, supply: Supply, proba: Floats, *, by_total: bool = False) -> Self:
        """A unit gains what `predict` judges it by or, if `by_total`, what `select` does."""
        rows = supply.rows
        workload, by_row = rule.capacity_rule.workload(rows.X, len(rows)), rule.gains(proba, rows.X)
        units = workload.units
        gains = units.total(by_row) if by_total else units.strongest(by_row, by_row)
        # A capacity of 0 keeps its cases, so that its price is what a first place would be worth.
        fits = workload.fits(room_left(workload.capacities, 0.0)) | ~workload.capacities.any(axis=0)
        gains = np.where(fits, gains, -np.inf)
        counts, volumes = units.smallest(supply.volumes), units.total(supply.volumes)
        return cls(gains, workload.efforts, counts, volumes)

    def chosen(self, prices: Floats) -> Codes:
        return best_at_prices(self.gains, self.efforts, prices)

    def loads(self, prices: Floats) -> Floats:
        """[limit]: the effort that is taken."""
        is_chosen = self.chosen(prices)[:, np.newaxis] == np.arange(len(prices))
        return self.counts @ (is_chosen * self.efforts)

    def rate(self, prices: Floats) -> float:
        """The share of the rows that get a limited action."""
        return float(np.average(self.chosen(prices) != UNALLOCATED, weights=self.volumes))

    def prices(self, budgets: Floats) -> Floats:
        """[limit]: the least prices at which the loads fit the budgets."""
        if len(budgets) == 1:
            return np.array([max(self.threshold(budgets[0]), 0.0)])
        is_useful = (self.gains > 0).any(axis=1)
        pairs = np.hstack([self.gains.clip(0), self.efforts])[is_useful]
        # Cases that are alike are one to the solver, which many ties would slow.
        distinct, kinds = np.unique(pairs, axis=0, return_inverse=True)
        counts = np.bincount(kinds.ravel(), self.counts[is_useful], len(distinct))
        gains, efforts = np.hsplit(distinct * counts[:, np.newaxis], 2)
        # With a little to spare, the price is what the next case gains and not the last one.
        spare = _SLIGHT * (self.counts @ self.efforts) / self.counts.sum()
        return solve_relaxation(gains, efforts, budgets + spare)[1] * (1 + _MARGIN)

    def threshold(self, budget: float) -> float:
        """For one limit: the least gain per effort, of any sign, above which the cases fit."""
        scores = self.gains[:, 0] / np.maximum(self.efforts[:, 0], LEAST_DIVISOR)
        order = np.argsort(-scores)
        loads = np.cumsum((self.counts * self.efforts[:, 0])[order])
        n_fitting = np.searchsorted(loads, budget * (1 + _MARGIN), side="right")
        if n_fitting == len(scores):
            return -np.inf
        return just_above(float(scores[order[n_fitting]]), scores)

    def tied_at(self, prices: Floats, limit: int) -> int:
        """How many cases the slightest fall in one price would draw, all at once."""
        lowered = prices.copy()
        lowered[limit] *= 1 - _SLIGHT
        return int(((self.chosen(lowered) == limit) & (self.chosen(prices) != limit)).sum())


def check_reachable(rule: PolicyRule, supply: Supply) -> None:
    """Periods that never fill a capacity are not the ones that the user has in mind."""
    capacity_rule, rows = rule.capacity_rule, supply.rows
    if not (rule.limits and capacity_rule.per):
        return
    workload = capacity_rule.workload(rows.X, len(rows))
    counts, periods = workload.units.smallest(supply.volumes), workload.case_periods
    most = 0.0
    for limit in range(len(rule.limits)):
        loads = np.bincount(periods, counts * workload.efforts[:, limit])
        if (loads > workload.capacities[:, limit]).any():
            return
        most = max(most, loads.max())
    raise ValueError(
        f"No period can reach the capacity: per={rule.arguments['per']!r} divides the "
        f"{len(rows):,} rows into {len(workload.periods):,} periods, and the fullest takes an "
        f"effort of {most:g}. Give per a column of dates, which count by day, or of other whole "
        "periods. Seconds since 1970 must be converted to dates first."
    )
