"""What the trees split on. Every kind of column becomes one or more such numbers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from .bins import Bin, bin_of
from .table import Cells, Row, Value


@dataclass(frozen=True, eq=False)
class Feature:
    columns: tuple[int, ...]  # those that it is made from
    value: Callable[[Cells], Value]  # for a new row
    edges: list[float]
    # For a training row, if that differs: a statistic must not draw on the row's own label.
    training_value: Callable[[Row], Value] | None = None
    first_bin_is_missing: bool = False  # whether that bin stands for the missing category
    is_code: bool = False  # whether its values only number a few categories

    @property
    def n_bins(self) -> int:
        return len(self.edges) + 1

    def bin(self, x: Cells) -> Bin:
        return bin_of(self.value(x), self.edges)

    def training_bin(self, row: Row) -> Bin:
        if self.training_value is None:
            return self.bin(row.x)
        return bin_of(self.training_value(row), self.edges)


def by_column(features: Sequence[Feature], amounts: Sequence[float], n_columns: int) -> list[float]:
    """Credit each feature's amount to its columns, in equal parts."""
    totals = [0.0] * n_columns
    for feature, amount in zip(features, amounts, strict=True):
        for j in feature.columns:
            totals[j] += amount / len(feature.columns)
    return totals
