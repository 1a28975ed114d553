"""What the rules of the two policies share."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from numpy.typing import NDArray

from csboost._costs.table import CostTable
from csboost._data.named import learn_column
from csboost._policy.capacities import ActionLimit, CapacityRule, column_names, columns_read
from csboost._policy.periods import learn_period_column
from csboost._utils.typing import Fields, Floats


@dataclass(frozen=True)
class PolicyRule(ABC):
    """A policy's arguments, with what `fit` found out, which decide from probabilities."""

    arguments: Fields  # those of the constructor that say how to decide
    classes: NDArray[Any]
    named: Mapping[Any, Fields]  # what `learn_column` found in each column that they name

    @abstractmethod
    def check(self) -> None:
        """Refuse a bad argument, as far as that can be told without rows."""

    @property
    @abstractmethod
    def limits(self) -> tuple[ActionLimit, ...]: ...

    @property
    @abstractmethod
    def cost_amounts(self) -> Fields:
        """Each cost, under its name in messages."""

    @abstractmethod
    def costs(self, X: Any, n_rows: int) -> CostTable | None: ...

    @abstractmethod
    def gains(self, proba: Floats, X: Any) -> Floats:
        """[row, limit]: what each limited action saves, against the best one that has no limit."""

    @property
    def has_costs(self) -> bool:
        return True

    @property
    def has_promise(self) -> bool:
        return False

    @property
    def has_limits(self) -> bool:
        """Whether `predict` needs a threshold or prices, which `fit` must set."""
        return self.has_promise or bool(self.limits)

    @cached_property
    def capacity_rule(self) -> CapacityRule:
        units = column_names("unit", self.arguments["unit"], several=False)
        per = column_names("per", self.arguments["per"])
        return CapacityRule(self.limits, per, units[0] if units else None, self.named)

    @property
    def amount_columns(self) -> dict[Any, str]:
        """The columns that costs, efforts and capacities read, each with an argument that does."""
        return self._capacity_columns | self._row_columns

    @property
    def period_columns(self) -> list[Any]:
        """Those that describe a period and not a row, and so are not features."""
        capacities = [name for name in self._capacity_columns if name not in self._row_columns]
        return [*self.capacity_rule.per, *capacities]

    def learn_columns(self, X: Any) -> dict[Any, Fields]:
        """What `named` is to be."""
        arguments, unit = self.amount_columns, self.capacity_rule.unit
        if unit is not None:
            arguments[unit] = "unit"
        learnt = {name: learn_column(X, name, argument) for name, argument in arguments.items()}
        return learnt | {name: learn_period_column(X, name) for name in self.capacity_rule.per}

    @property
    def _row_columns(self) -> dict[Any, str]:
        efforts = {f"effort{limit.key}": limit.effort for limit in self.limits}
        return columns_read(self.cost_amounts | efforts)

    @property
    def _capacity_columns(self) -> dict[Any, str]:
        return columns_read({f"capacity{limit.key}": limit.capacity for limit in self.limits})
