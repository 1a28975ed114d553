"""A distribution whose weights stay with the binned rows, wherever those are."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from csboost._boosting.distribution import Costs, Distribution, Floats
from csboost._boosting.rules import RareBoostRule, Rule
from csboost._core.weights import LEAST_WEIGHT
from csboost._training import Counts, Learner, RowWeights, TrainingSet
from csboost._trees.c45 import TreeLearner
from csboost._trees.growing import new_units


class HeldRows(Protocol):
    """One Shard, or something that adds up the answers of many."""

    def tally(self, tree: Any, positive: int) -> tuple[Floats, Floats]: ...

    def rescale(self, factors: Floats) -> NDArray[np.int64]: ...


class HeldDistribution(Distribution):
    """For class costs and rules that only vote, under which all rows of a cell change alike.

    A class's unit of weight follows its most crowded cell, so only the rows in the other cells
    are rescaled and recounted. `start` is what the rows hold now, and `learner.voter()` must give
    their `tally` the last tree.
    """

    def __init__(
        self, rows: HeldRows, start: Counts, total: float, costs: Costs, positive: int
    ) -> None:
        self.total = total
        self.costs = costs
        self.n_classes = len(start.units)
        self.positive = positive
        self._rows = rows
        self._counts = start

    @property
    def weights(self) -> RowWeights:
        return RowWeights(np.empty(0), self.total, np.empty(0), self._counts)

    def test(self, learner: Any) -> None:
        units, self._crowds = self._rows.tally(learner.voter(), self.positive)
        self.cells = np.maximum(units * self._counts.units[:, None], LEAST_WEIGHT * (units > 0))
        self._group_by_cell()

    def _rescale_cells(self, factors: Floats) -> None:
        classes, old = np.arange(self.n_classes), self._counts.units
        totals = (self.cells * factors).sum(axis=1)
        followed = factors[classes, self._crowds.argmax(axis=1)]
        # Between these bounds counts are fine enough and cannot overflow.
        keeps = (totals * 2.0**-61 < old * followed) & (old * followed < totals * 2.0**-53)
        keeps &= totals > 1e-280
        units = np.where(keeps, old * followed, new_units(totals))
        divisors = np.where(keeps, followed, units / old)
        relative = np.divide(
            factors, divisors[:, None], out=np.ones_like(factors), where=self.cells > 0
        )
        self._counts = Counts(self._rows.rescale(relative), units)


def can_hold(learner: Learner, rule: Rule, costs: Costs) -> bool:
    is_binned = type(learner) is TreeLearner and learner.sees_only_histograms
    return is_binned and goes_by_cell(rule, costs)


def goes_by_cell(rule: Rule, costs: Costs) -> bool:
    return type(rule) in (Rule, RareBoostRule) and not costs.by_row


def hold(
    learner: Any, start: Floats, data: TrainingSet, costs: Costs, positive: int
) -> HeldDistribution:
    """Leave the weights `start`, which are overwritten, with the rows of a learner."""
    start /= start.sum()
    counts = learner.grower.count(start, np.bincount(data.y, start))
    return HeldDistribution(learner.grower.shard, counts, data.total, costs, positive)
