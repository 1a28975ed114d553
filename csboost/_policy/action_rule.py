"""How an ActionPolicy chooses among its actions."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from csboost._costs.expressions import is_number
from csboost._costs.forms import read_action_costs
from csboost._costs.table import CostTable
from csboost._policy.allocation import UNALLOCATED, allocate, best_at_prices, share_among_ties
from csboost._policy.capacities import ActionLimit, check_amount, check_limit
from csboost._policy.periods import Codes
from csboost._policy.rule import PolicyRule
from csboost._utils.typing import Fields, Floats

ACTION_ARGUMENTS = ("actions", "capacity", "effort", "per", "unit")


class Allocation(NamedTuple):
    chosen: Codes  # [row]
    shares: Floats | None  # [row, action], if asked for: rows that tie share their places


@dataclass(frozen=True)
class ActionRule(PolicyRule):
    def check(self) -> None:
        actions, capacity, effort = (self.arguments[name] for name in ACTION_ARGUMENTS[:3])
        if not isinstance(actions, Mapping) or len(actions) < 2:
            raise ValueError(
                "actions must be a dict from each of two or more actions to its cost, such as "
                f"{{'approve': {{'bad': 500, 'good': 0}}, 'review': 20}}; got {actions!r:.60}."
            )
        if not any(all(isinstance(name, kind) for name in actions) for kind in (str, Integral)):
            raise ValueError(
                f"The names in actions must be all text or all integers; got {self.names!r:.100}."
            )
        for name, value in self.cost_amounts.items():
            check_amount(name, value)
        if capacity is not None:
            _check_by_action("capacity", capacity, self.names)
        if len(self.limited) == len(actions):
            raise ValueError(
                "capacity limits every action, so some rows might get none. Leave at least one "
                "action out of it."
            )
        if isinstance(effort, Mapping):
            _check_by_action("effort", effort, self.limited_names)
        for limit in self.limits:
            check_limit(limit)
        _ = self.capacity_rule

    @property
    def names(self) -> list[Any]:
        return list(self.arguments["actions"])

    @cached_property
    def limited_names(self) -> list[Any]:
        capacity = self.arguments["capacity"] or {}
        return [name for name in self.names if capacity.get(name) is not None]

    @cached_property
    def limited(self) -> Codes:
        """The positions of the actions that have a capacity."""
        return np.array([self.names.index(name) for name in self.limited_names], np.intp)

    @cached_property
    def unlimited(self) -> Codes:
        return np.delete(np.arange(len(self.names)), self.limited)

    @cached_property
    def limits(self) -> tuple[ActionLimit, ...]:
        capacity, effort = self.arguments["capacity"], self.arguments["effort"]
        if not isinstance(effort, Mapping):
            effort = dict.fromkeys(self.names, effort)
        return tuple(
            ActionLimit(capacity[name], effort.get(name, 1), f"[{name!r}]")
            for name in self.limited_names
        )

    @property
    def cost_amounts(self) -> Fields:
        found: Fields = {}
        for action, cost in self.arguments["actions"].items():
            if isinstance(cost, Mapping):
                found |= {f"actions[{action!r}][{label!r}]": cost[label] for label in cost}
            else:
                found[f"actions[{action!r}]"] = cost
        return found

    def costs_by_class(self, name: Any) -> list[Any]:
        cost = self.arguments["actions"][name]
        is_by_class = isinstance(cost, Mapping)
        return [cost[label] if is_by_class else cost for label in self.classes.tolist()]

    def costs(self, X: Any, n_rows: int) -> CostTable:
        return read_action_costs(self.arguments["actions"], self.classes, n_rows, X, self.named)

    def gains(self, proba: Floats, X: Any) -> Floats:
        return self._gains_and_fallbacks(proba, X)[0]

    def predict(self, proba: Floats, X: Any, prices: Floats, used: Any) -> Codes:
        """Each row's action of least cost plus price, of those that it has room for."""
        gains, fallbacks = self._gains_and_fallbacks(proba, X)
        used_by_limit = self._used_by_limit(used)
        if not self.limits:
            return fallbacks
        units, efforts, fits = self.capacity_rule.each_alone(X, len(proba), used_by_limit)
        gains = np.where(fits, units.strongest(gains, gains), 0.0)
        return self._actions(units.to_rows(best_at_prices(gains, efforts, prices)), fallbacks)

    def select(
        self, proba: Floats, X: Any, used: Any = None, *, with_shares: bool = False
    ) -> Allocation:
        """The actions of least expected cost in all, within every capacity."""
        gains, fallbacks = self._gains_and_fallbacks(proba, X)
        used_by_limit = self._used_by_limit(used)
        shares = np.eye(len(self.names))[fallbacks] if with_shares else None
        if not self.limits:
            return Allocation(fallbacks, shares)
        workload = self.capacity_rule.workload(X, len(proba))
        cases = workload.cases(gains)
        allocated = allocate(cases, self.capacity_rule.room(workload, used_by_limit))
        if shares is not None:
            limited_shares = workload.units.to_rows(share_among_ties(cases, allocated))
            shares *= 1 - limited_shares.sum(axis=1, keepdims=True)
            shares[:, self.limited] = limited_shares
        return Allocation(self._actions(workload.units.to_rows(allocated), fallbacks), shares)

    def _gains_and_fallbacks(self, proba: Floats, X: Any) -> tuple[Floats, Codes]:
        """A row's fallback is its cheapest action of those with no capacity; the first on a tie."""
        expected = self.costs(X, len(proba)).expected(proba)
        first, *others = self.unlimited
        least, fallbacks = expected[:, first], np.full(len(proba), first)
        for action in others:
            fallbacks[expected[:, action] < least] = action
            least = np.minimum(least, expected[:, action])
        return least[:, np.newaxis] - expected[:, self.limited], fallbacks

    def _actions(self, allocated: NDArray[Any], fallbacks: Codes) -> Codes:
        return np.where(allocated == UNALLOCATED, fallbacks, self.limited[allocated])

    def _used_by_limit(self, used: Any) -> list[Any]:
        """An action with no capacity may be counted too, as `Counter(decisions)` does."""
        if used is None or (is_number(used) and used == 0):
            used = {}
        _check_by_action("used", used, self.names)
        return [used.get(name, 0) for name in self.limited_names]


def _check_by_action(argument: str, given: Any, names: list[Any]) -> None:
    if not hasattr(given, "items"):
        raise ValueError(
            f"{argument} must be a dict by action, such as {{{names[-1]!r}: 10}}; got "
            f"{given!r:.60}."
        )
    if unknown := [name for name, _ in given.items() if name not in names]:
        which = "actions that have a capacity" if argument == "effort" else "actions"
        raise ValueError(f"{argument} names {unknown[0]!r}, but the {which} are {names}.")
