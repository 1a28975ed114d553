"""The prices at which `predict` meets the capacities on average, on rows that are yet to come.

The estimator has learnt from all rows, so its scores of them are not those of new rows. Models that
have not seen some rows show the difference, but each scores on a scale of its own. So their price
is kept only within the range where the estimator's own rows ask for as much as theirs did.
"""

from typing import NamedTuple

import numpy as np

from csboost._policy.demand import Demand, Supply
from csboost._policy.fitting import FittedEstimator, Fitter
from csboost._policy.rows import Mask, Rows
from csboost._policy.rule import PolicyRule
from csboost._splits import later_starts
from csboost._utils.typing import Floats
from csboost._utils.warnings import collected

_ENOUGH_CASES = 200  # held out and given an action, which fix its load to about 7%
_RANGE = 0.05  # of a load, either way
_MOST_MISSED = 0.3  # of a capacity, by which ties may keep `predict` from meeting it


class Prices(NamedTuple):
    values: Floats  # [limit]
    rate: float  # the share of new rows that are expected to get a limited action
    fault: str | None  # why they cannot serve `predict`


class _Fold(NamedTuple):
    """A model's prices on rows that it has not seen, and how its own rows differ at them."""

    prices: Floats
    extra_loads: Floats  # as shares of the budgets
    extra_rate: float
    n_cases: Floats  # [limit]: the unseen cases that get each action


def prices_on_new_rows(
    rule: PolicyRule, supply: Supply, proba: Floats, *, by_total: bool = False
) -> Prices:
    """From rows that the estimator has not seen."""
    demand = Demand.of(rule, supply, proba, by_total=by_total)
    values = demand.prices(supply.budgets)
    fault = tie_fault(rule, demand, values, supply.budgets, supply.budgets)
    return Prices(values, demand.rate(values), fault)


class TrainingScores:
    """The estimator's probabilities of its own rows, and those of models that held some out."""

    def __init__(
        self, rule: PolicyRule, supply: Supply, fitter: Fitter, model: FittedEstimator
    ) -> None:
        self._rule, self._all, self._learner = rule, supply, fitter
        self._is_recent = _recent(supply.rows, fitter.holdout)
        self._supply = supply.take(self._is_recent)
        self._proba = model.proba(self._supply.rows.X)
        self._folds: list[tuple[Mask, Floats]] = []
        self._fit_folds()

    def prices(self, *, by_total: bool = False) -> Prices:
        rule, supply = self._rule, self._supply
        if not self._folds:
            return prices_on_new_rows(rule, supply, self._proba, by_total=by_total)
        folds = [self._measure(is_held, proba, by_total) for is_held, proba in self._folds]
        prices, extra_loads, extra_rate, _ = (
            np.mean(one, axis=0) for one in zip(*folds, strict=True)
        )
        demand = Demand.of(rule, supply, self._proba, by_total=by_total)
        targets = supply.budgets * np.maximum(1 + extra_loads, 0)
        lowest, highest = (demand.prices(targets * share) for share in (1 + _RANGE, 1 - _RANGE))
        values = np.where(supply.budgets > 0, np.clip(prices, lowest, highest), highest)
        rate = float(np.clip(demand.rate(values) - extra_rate, 0, 1))
        return Prices(values, rate, tie_fault(rule, demand, values, targets, supply.budgets))

    def _fit_folds(self) -> None:
        rows = self._all.rows
        rarest = int(rows.class_rows.argmin())
        n_cases = np.zeros(len(self._rule.limits))
        for is_held in self._learner.holdouts(self._rule, rows, rarest, by_time=False):
            is_held_and_recent = is_held[self._is_recent]
            keeps_classes = np.bincount(rows.y[~is_held], minlength=len(rows.classes)).all()
            if not keeps_classes or is_held_and_recent.all() or not is_held_and_recent.any():
                continue
            with collected():  # the estimator's own fit has given these warnings
                proba = self._learner.fit(rows.take(~is_held)).proba(self._supply.rows.X)
            self._folds.append((is_held_and_recent, proba))
            fold = self._measure(is_held_and_recent, proba, by_total=False)
            n_cases += fold.n_cases
            if ((n_cases >= _ENOUGH_CASES) | (fold.prices == 0)).all():
                return

    def _measure(self, is_held: Mask, proba: Floats, by_total: bool) -> _Fold:
        unseen_supply, seen_supply = self._supply.take(is_held), self._supply.take(~is_held)
        unseen = Demand.of(self._rule, unseen_supply, proba[is_held], by_total=by_total)
        seen = Demand.of(self._rule, seen_supply, proba[~is_held], by_total=by_total)
        prices = unseen.prices(unseen_supply.budgets)
        seen_loads = _shares(seen.loads(prices), seen_supply.budgets)
        unseen_loads = _shares(unseen.loads(prices), unseen_supply.budgets)
        n_cases = (unseen.chosen(prices)[:, np.newaxis] == np.arange(len(prices))).sum(axis=0)
        extra_rate = seen.rate(prices) - unseen.rate(prices)
        return _Fold(prices, seen_loads - unseen_loads, extra_rate, n_cases)


def tie_fault(
    rule: PolicyRule, demand: Demand, prices: Floats, targets: Floats, budgets: Floats
) -> str | None:
    """A message, if so many cases tie that no price comes near the load that is aimed at."""
    misses = np.abs(targets - demand.loads(prices))
    for k, limit in enumerate(rule.limits):
        if prices[k] == 0 or misses[k] <= _MOST_MISSED * budgets[k]:
            continue
        if (n_tied := demand.tied_at(prices, k)) > 1:
            return (
                f"predict cannot meet capacity{limit.key}={limit.capacity!r}: {n_tied:,} of "
                f"{len(demand.counts):,} cases in fit are tied at the threshold, and it must take "
                "all of the ties or none. Use select, which takes as many as fit, or add columns "
                "that tell the rows apart."
            )
    return None


def _recent(rows: Rows, share: float) -> Mask:
    """With `time`, the latest rows, which are the most like those to come."""
    if rows.time is None:
        return np.ones(len(rows), bool)
    return rows.time >= later_starts(rows.time, np.array([share])).min(initial=rows.time.max())


def _shares(loads: Floats, budgets: Floats) -> Floats:
    return np.divide(loads, budgets, out=np.zeros(len(loads)), where=budgets > 0)
