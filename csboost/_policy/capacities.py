"""A policy's capacities: its checked arguments, and what they come to on the rows of a table.

A limit is the capacity of one action, with the effort that a case takes of it. A case is a row, or
all the rows of one `unit` in one period.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from types import EllipsisType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from csboost._costs.amounts import amounts, check_amounts
from csboost._costs.expressions import ColumnSum, is_number
from csboost._data.named import read_keys
from csboost._policy.allocation import Cases, room_left
from csboost._policy.periods import Codes, RowPeriods, check_used, is_by_period, read_periods
from csboost._utils.typing import Fields, Floats


class ActionLimit(NamedTuple):
    capacity: Any
    effort: Any
    key: str = ""  # what follows an argument's name in a message, such as "['review']"


@dataclass(frozen=True)
class Units:
    """Which rows are one case. Cases are numbered in the order of their first rows."""

    cases: Codes | None = None  # [row]; None where each row is its own case
    first_rows: Codes | EllipsisType = ...

    def total(self, values: Floats) -> Floats:
        """From [row, ...] to [case, ...], as are `largest` and `smallest`."""
        return self._reduce(np.add, values, 0.0)

    def largest(self, values: Floats) -> Floats:
        return self._reduce(np.maximum, values, -np.inf)

    def smallest(self, values: Floats) -> Floats:
        return self._reduce(np.minimum, values, np.inf)

    def strongest(self, scores: Floats, gains: Floats) -> Floats:
        """What `predict` judges a case by: its best row, provided that the whole case gains.

        So a stream of single records flags as many units as a whole table of them would.
        """
        if self.cases is None:
            return scores
        return np.where(self.total(gains) > 0, self.largest(scores), self.smallest(scores))

    def to_rows(self, values: NDArray[Any]) -> NDArray[Any]:
        return values if self.cases is None else values[self.cases]

    def _reduce(self, operation: np.ufunc, values: Floats, start: float) -> Floats:
        if self.cases is None:
            return values
        reduced = np.full((self.cases.max() + 1, *values.shape[1:]), start)
        operation.at(reduced, self.cases, values)
        return reduced


@dataclass(frozen=True)
class Workload:
    """The capacities and efforts of one table."""

    periods: RowPeriods
    units: Units
    capacities: Floats  # [period, limit]
    efforts: Floats  # [case, limit]

    @property
    def case_periods(self) -> Codes:
        return self.periods.codes[self.units.first_rows]

    def cases(self, gains: Floats) -> Cases:
        """From the gains by [row, limit]."""
        return Cases(self.units.total(gains), self.efforts, self.case_periods)

    def fits(self, room: Floats) -> NDArray[np.bool_]:
        """[case, limit]: whether the case, by itself, fits in the room of its period."""
        return self.efforts <= room[self.case_periods]


@dataclass(frozen=True)
class CapacityRule:
    """The arguments capacity, effort, per and unit."""

    limits: tuple[ActionLimit, ...]
    per: tuple[Any, ...]
    unit: Any
    named: Mapping[Any, Fields]  # what `learn_column` found in fit

    def workload(self, X: Any, n_rows: int) -> Workload:
        periods = read_periods(X, self.per, n_rows, self.named)
        by_row = self._amounts("capacity", X, n_rows)
        capacities = by_row[periods.examples]
        for k, limit in enumerate(self.limits):
            if isinstance(limit.capacity, ColumnSum):
                _check_constant(by_row[:, k], periods, limit)
        units = self._units(X, periods)
        return Workload(
            periods, units, capacities, units.largest(self._amounts("effort", X, n_rows))
        )

    def room(self, workload: Workload, used: Sequence[Any]) -> Floats:
        """[period, limit]: what is left, given what has been `used` of each limit."""
        spent = np.zeros(workload.capacities.shape)
        for k, limit in enumerate(self.limits):
            spent[:, k] = workload.periods.spent(used[k], f"used{limit.key}")
        return room_left(workload.capacities, spent)

    def each_alone(
        self, X: Any, n_rows: int, used: Sequence[Any]
    ) -> tuple[Units, Floats, NDArray[np.bool_]]:
        """For `predict`: the cases, and by [case, limit] their efforts and whether each fits.

        It reads the periods only where it must, so that a record need not have them.
        """
        if self.unit is not None or any(map(is_by_period, used)):
            workload = self.workload(X, n_rows)
            return workload.units, workload.efforts, workload.fits(self.room(workload, used))
        pairs = zip(used, self.limits, strict=True)
        spent = np.array([check_used(effort, f"used{limit.key}") for effort, limit in pairs])
        efforts = self._amounts("effort", X, n_rows)
        return Units(), efforts, efforts <= room_left(self._amounts("capacity", X, n_rows), spent)

    def _amounts(self, argument: str, X: Any, n_rows: int) -> Floats:
        """[row, limit]: the capacities or the efforts. Plain numbers take no memory."""
        given = [getattr(limit, argument) for limit in self.limits]
        if not any(isinstance(one, ColumnSum) for one in given):
            return np.broadcast_to(np.array(given, np.float64), (n_rows, len(given)))
        found = np.empty((n_rows, len(given)))
        for k, limit in enumerate(self.limits):
            name = f"{argument}{limit.key}"
            found[:, k] = amounts(given[k], X, n_rows, name, self.named)
            row = found[:, k].argmin()
            if found[row, k] < 0:
                raise ValueError(
                    f"{name} must not be negative, but in row {row} it is {found[row, k]}."
                )
        return found

    def _units(self, X: Any, periods: RowPeriods) -> Units:
        if self.unit is None:
            return Units()
        values, codes = read_keys(X, self.unit, "unit", self.named.get(self.unit))
        keys = periods.codes * len(values) + codes
        if None in values:  # a row with no unit shares its review with no other
            alone = np.flatnonzero(codes == values.index(None))
            keys[alone] = -1 - alone
        _, first_rows, cases = np.unique(keys, return_index=True, return_inverse=True)
        order = np.argsort(first_rows)
        return Units(np.argsort(order)[cases], first_rows[order])


def check_limit(limit: ActionLimit) -> ActionLimit:
    for name, value in (("capacity", limit.capacity), ("effort", limit.effort)):
        check_amount(f"{name}{limit.key}", value)
        if is_number(value) and value < 0:
            raise ValueError(f"{name}{limit.key} must not be negative; got {value!r}.")
    return limit


def check_amount(name: str, value: Any) -> None:
    """A policy's amounts are part of the estimator, so none may be an array."""
    if isinstance(value, ColumnSum):
        return
    if not is_number(value):
        raise ValueError(
            f"{name} must be a number, or be read from X as in csboost.column('amount'); got "
            f"{value!r:.60}."
        )
    check_amounts(value, 1, name)


def column_names(argument: str, given: Any, *, several: bool = True) -> tuple[Any, ...]:
    """From None, a name, a position in an array or, if `several`, a list of those."""
    if given is None:
        return ()
    is_list = several and (isinstance(given, list | tuple | set) or type(given).__name__ == "Index")
    names = list(given) if is_list else [given]
    if any(isinstance(name, bool) or not isinstance(name, str | Integral) for name in names):
        forms = "the name of a column of X" + (", or a list of names" if several else "")
        raise ValueError(f"{argument} must be {forms}; got {given!r:.60}.")
    return tuple(dict.fromkeys(str(name) if isinstance(name, str) else int(name) for name in names))


def columns_read(amounts_by_argument: Mapping[str, Any]) -> dict[Any, str]:
    """The columns that some amounts read, each with the first argument that reads it."""
    found: dict[Any, str] = {}
    for argument, amount in amounts_by_argument.items():
        if isinstance(amount, ColumnSum):
            for name, _ in amount.terms:
                found.setdefault(name, argument)
    return found


def _check_constant(capacities: Floats, periods: RowPeriods, limit: ActionLimit) -> None:
    usual = capacities[periods.examples][periods.codes]
    if (capacities == usual).all():
        return
    row = (capacities != usual).argmax()
    where = "the table, which is one period as per is not set"
    if periods.columns:
        where = f"the period {periods.label(periods.codes[row])}"
    raise ValueError(
        f"capacity{limit.key}={limit.capacity!r} must be constant within a period, but is both "
        f"{capacities[row]:g} and {usual[row]:g} in {where}. Add the column by which it varies "
        "to per."
    )
