"""What some rows show of a column. The summaries of a table's partitions merge into its own."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from csboost._data.categories import Category, distinct_values, weigh_categories
from csboost._data.table import Column, Table
from csboost._utils.typing import Floats
from csboost._utils.warnings import warn

_EXACT = 2**53  # a float holds every integer up to this


@dataclass(frozen=True)
class ColumnSummary:
    has_numbers: bool = False
    # Each category's weight, and how many rows have one. None if the column is not categorical.
    weights: dict[Category, float] | None = None
    n_known: int = 0

    @classmethod
    def of_numbers(cls, table: Table, j: int, rows: NDArray[np.intp] | None, values: Any) -> Self:
        largest = max_magnitude(values)
        if largest >= _EXACT:
            _warn_if_rounded(table.column(j, rows, as_nominal=True))
        return cls(has_numbers=not np.isnan(largest))

    @classmethod
    def of_categories(
        cls, distinct: list[Category | None], inverse: NDArray[np.intp], weights: Floats
    ) -> Self:
        """From the result of `distinct_values`."""
        is_known = np.array([value is not None for value in distinct])
        return cls(
            False, weigh_categories(distinct, inverse, weights), int(is_known[inverse].sum())
        )

    @classmethod
    def merge(cls, each: list[Self]) -> Self:
        found = [one.weights for one in each if one.weights is not None]
        weights: Any = Counter()
        for own in found:
            weights.update(own)
        has_numbers = any(one.has_numbers for one in each)
        return cls(has_numbers, weights if found else None, sum(one.n_known for one in each))

    @property
    def is_mixed(self) -> bool:
        """Whether some partitions were read as numbers and others as categories."""
        return self.has_numbers and self.weights is not None


def may_be_rounded(numbers: NDArray[Any]) -> bool:
    return numbers.dtype.kind != "f" and max_magnitude(numbers) > _EXACT


def max_magnitude(numbers: NDArray[Any]) -> float:
    """NaN if all are missing."""
    return max(float(np.fmax.reduce(numbers, None)), -float(np.fmin.reduce(numbers, None)))


def _warn_if_rounded(column: Column) -> None:
    integers = {value for value in distinct_values(column)[0] if isinstance(value, int)}
    if len(set(map(float, integers))) < len(integers):
        warn(
            f"Column {column.name!r} holds integers above 2**53, some too close to tell apart as "
            "floats. Subtract their least; or, if they are codes, name the column in "
            "categorical_features."
        )
