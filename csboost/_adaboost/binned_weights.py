"""A distribution whose weights stay with the binned rows, wherever those are."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from csboost._adaboost.distribution import Costs, VoteDistribution
from csboost._adaboost.rules import RareBoostRule, Rule
from csboost._c45.classifier import TreeLearner
from csboost._c45.growing import new_units
from csboost._core.adaboost.rules import Update
from csboost._core.adaboost.weights import LEAST_WEIGHT
from csboost._core.c45.histograms import RoutedRows
from csboost._learner import Learner, RootHistogram, RowWeights
from csboost._tree.ensemble import voter
from csboost._tree.tree import Tree
from csboost._utils.typing import Floats


class BinnedWeights(Protocol):
    """One RoutedRows, or something that adds up the answers of many."""

    def tally(self, tree: Tree, positive: int) -> tuple[Floats, Floats]: ...

    def rescale(self, factors: Floats) -> NDArray[np.int64]: ...


class LocalWeights:
    """The weights of rows in this process."""

    def __init__(self, rows: RoutedRows) -> None:
        self._rows = rows

    def tally(self, tree: Tree, positive: int) -> tuple[Floats, Floats]:
        return self._rows.tally(voter(tree), positive)

    def rescale(self, factors: Floats) -> NDArray[np.int64]:
        return self._rows.rescale(factors)


class BinnedDistribution(VoteDistribution):
    """For class costs and rules that only vote, under which all rows of a cell change alike.

    A class's unit of weight follows its fullest cell, so only the rows in the other cells
    are rescaled and recounted. `start` is what the rows hold now.
    """

    def __init__(
        self, rows: BinnedWeights, start: RootHistogram, total: float, costs: Costs, positive: int
    ) -> None:
        super().__init__(total, positive)
        self.costs = costs
        self.n_classes = len(start.units)
        self._rows = rows
        self._counts = start

    @property
    def weights(self) -> RowWeights:
        return RowWeights(np.empty(0), self.total, np.empty(0), self._counts)

    def evaluate(self, learner: Learner) -> None:
        assert isinstance(learner, TreeLearner)
        units, self._n_rows = self._rows.tally(learner.grower.last, self.positive)
        self.cells = np.maximum(units * self._counts.units[:, None], LEAST_WEIGHT * (units > 0))
        self._group_by_cell(self.costs.values)

    def reweight(self, update: Update, alpha: float | Floats) -> float:
        factors, log_z = self._factors(update, alpha)
        factors = factors.reshape(-1, 3)
        classes, old = np.arange(self.n_classes), self._counts.units
        totals = (self.cells * factors).sum(axis=1)
        followed = factors[classes, self._n_rows.argmax(axis=1)]
        # Between these bounds counts are fine enough and cannot overflow.
        keeps = (totals * 2.0**-61 < old * followed) & (old * followed < totals * 2.0**-53)
        keeps &= totals > 1e-280
        units = np.where(keeps, old * followed, new_units(totals))
        divisors = np.where(keeps, followed, units / old)
        relative = np.divide(
            factors, divisors[:, None], out=np.ones_like(factors), where=self.cells > 0
        )
        self._counts = RootHistogram(self._rows.rescale(relative), units)
        return log_z


def goes_by_cell(rule: Rule, costs: Costs) -> bool:
    return type(rule) in (Rule, RareBoostRule) and not costs.by_row
