"""`min_frequency`: a category that fewer rows hold counts as one that no row holds."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

from .maths import sum_by
from .table import Cells, Column, Row


@dataclass(frozen=True)
class Frequency:
    min_frequency: int
    row_weights: list[float]  # that count as one row, for each class
    rare: set[tuple[int, Hashable]]  # (column, category)

    def against_the_rest(self, k: int) -> "Frequency":
        rest = min(weight for other, weight in enumerate(self.row_weights) if other != k)
        return replace(self, row_weights=[rest, self.row_weights[k]])

    def count(self, row: Row) -> float:
        return row.weight / self.row_weights[row.label]

    def is_enough(self, count: float) -> bool:
        return self.min_frequency == 1 or count >= self.min_frequency * (1 - 1e-4)

    def has_rare(self, x: Cells, columns: tuple[int, ...]) -> bool:
        return any((j, x[j]) in self.rare for j in columns)


def frequency_of(
    columns: list[Column], rows: list[Row], n_classes: int, min_frequency: int
) -> Frequency:
    """Weighting a class, or all rows alike, must not make one row pass for several."""
    least = [min(row.weight for row in rows if row.label == k) for k in range(n_classes)]
    frequency = Frequency(min_frequency, [max(weight, 1) for weight in least], set())
    for j, column in enumerate(columns):
        counts = sum_by((row.x[j], frequency.count(row)) for row in rows)
        for code in column.codes.values():
            if not frequency.is_enough(counts.get(code, 0)):
                frequency.rare.add((j, code))
    return frequency
