"""Counts rows for `min_frequency`: what fewer rows hold leaves nothing in the model."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from csboost._costboost.binning import BinnedRows
from csboost._costboost.sources import RowSource
from csboost._data.schema import Schema
from csboost._utils.typing import Floats

_SLACK = 1e-4  # for the rounding of sums of weights


@dataclass(frozen=True, eq=False)
class Frequency:
    """A weight counts as so many rows, but in units of its class's least weight if that is over 1.

    So weighting a class, or all rows alike, does not make one row pass for several.
    """

    min_frequency: int
    row_weights: Floats  # that count as one row, for each class
    is_kept: dict[int, NDArray[np.bool_]]  # for each level of each categorical column

    @classmethod
    def of(
        cls,
        rows: RowSource[BinnedRows],
        schema: Schema,
        monotonic: NDArray[np.int8],
        min_frequency: int,
    ) -> Self:
        row_weights = np.min(rows.total(_least_weights), axis=0).clip(min=1)
        frequency = cls(min_frequency, row_weights, {})
        n_levels = {j: n + 1 for j, n in enumerate(schema.n_categories.tolist()) if n}
        counts = rows.total(_count_levels, n_levels, row_weights)
        for j, own in zip(n_levels, counts, strict=True):
            is_kept = frequency.is_enough(own)
            # A constraint must hold at every level, and the missing value is nobody's name.
            is_kept[:] |= bool(monotonic[j])
            is_kept[0] = True
            frequency.is_kept[j] = is_kept
        return frequency

    def is_enough(self, counts: Floats) -> NDArray[np.bool_]:
        least = 0 if self.min_frequency == 1 else self.min_frequency * (1 - _SLACK)
        return counts >= least

    def count(self, weights: Floats, positive: int) -> Floats:
        """Rows, from weights whose last axis is the rest and the `positive` class."""
        of_the_rest = np.delete(self.row_weights, positive).min()
        return weights[..., 0] / of_the_rest + weights[..., 1] / self.row_weights[positive]


def _least_weights(rows: BinnedRows) -> list[Floats]:
    """Of each class, in a list, since lists add up by joining."""
    if rows.weights is None:
        return [np.ones(rows.n_classes)]
    least = np.full(rows.n_classes, np.inf)
    np.minimum.at(least, rows.y, rows.weights)
    return [least]


def _count_levels(
    rows: BinnedRows, n_levels: dict[int, int], row_weights: Floats
) -> tuple[Floats, ...]:
    counts = None if rows.weights is None else rows.weights / row_weights[rows.y]
    return tuple(
        np.bincount(rows.levels[j], counts, n).astype(np.float64) for j, n in n_levels.items()
    )
