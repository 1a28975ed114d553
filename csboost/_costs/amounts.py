"""One amount for each row, from a number, an array or a sum of X's columns."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from csboost._costs.expressions import ColumnSum, is_number
from csboost._data.named import read_amounts
from csboost._data.selection import table_of
from csboost._data.targets import check_row_numbers
from csboost._utils.typing import Floats

_MAX_AMOUNT = 1e100  # so that a sum of costs times weights cannot overflow


def varies_by_row(given: Any) -> bool:
    """Whether this is an array or a sum of columns, whatever values it happens to hold."""
    return not (is_number(given) or np.isscalar(given) or getattr(given, "shape", None) == ())


def amounts(
    given: Any, X: Any, n_rows: int, argument: str, columns: Mapping[Any, Any] | None = None
) -> Floats:
    """Each row's value of the argument. A single number takes no memory: its stride is 0.

    `columns` has what `learn_column` found in `fit`, for those that may be written as text.
    """
    if not isinstance(given, ColumnSum):
        return check_amounts(given, n_rows, argument)
    if X is None:
        raise ValueError(
            f"{argument}={given!r} reads columns of X, and there is no X here. Pass one value for "
            "each row, such as the column itself."
        )
    table = table_of(X)
    total = np.full(n_rows, given.constant)
    for name, factor in given.terms:
        values = read_amounts(table, name, argument, None if columns is None else columns.get(name))
        with np.errstate(over="ignore", invalid="ignore"):
            total += factor * _checked(values, f"Column {name!r}, which {argument} reads,")
    return _checked(total, argument)


def check_amounts(given: Any, n_rows: int, name: str) -> Floats:
    """One finite number of any sign for each row, from that or from a single number."""
    if type(given) in (int, float) and abs(given) <= _MAX_AMOUNT:  # quick, for single records
        return np.broadcast_to(np.float64(given), n_rows)
    if varies_by_row(given):
        values = check_row_numbers(given, n_rows, name)
    else:
        values = check_row_numbers([given], 1, name)
    return np.broadcast_to(_checked(values, name), n_rows)


def _checked(values: Floats, name: str) -> Floats:
    is_sound = np.abs(values) <= _MAX_AMOUNT
    if not is_sound.all():
        row = is_sound.argmin()
        raise ValueError(
            f"{name} must be finite and at most {_MAX_AMOUNT:g} in size, but row {row} holds "
            f"{values[row]}."
        )
    return values
