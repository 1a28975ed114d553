"""The distribution D over the training rows, and how the last learner did on it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from csboost._core.rules import Update, log_slopes, moments, update_factors
from csboost._core.team import Team
from csboost._core.weights import LEAST_WEIGHT, rescale, tally
from csboost._training import Learner, RowWeights

Floats = NDArray[np.float64]

# The outcomes of a row, which with its class make up its cell.
RIGHT, WRONG, WRONGLY_POSITIVE = range(3)
_SIGNS = np.array([1.0, -1.0, -1.0])


class Costs(NamedTuple):
    """The paper's C: one for each class or one for each row."""

    values: Floats
    by_row: bool

    def map(self, function: Callable[[Floats], Floats]) -> "Costs":
        return Costs(function(self.values), self.by_row)

    def of_rows(self, y: NDArray[np.int32]) -> Floats:
        return self.values if self.by_row else self.values[y]


class Distribution:
    """D, which sums to 1. It takes `start`, which need not, for its own.

    Rows with one class, cost and outcome change alike, so with class costs the rules work on the
    cells of Table 2 (Sun et al. 2007) and the rows are only tallied and rescaled.
    """

    cells: Floats  # [class, outcome]: the weight in each, as of the last `observe`

    def __init__(
        self,
        start: Floats,
        total: float,
        y: NDArray[np.int32],
        costs: Costs,
        n_classes: int,
        positive: int,
        team: Team,
    ) -> None:
        self.D = start
        self.total = total  # the number of rows that D stands for
        self.y = y
        self.costs = costs
        self.n_classes = n_classes
        self.positive = positive
        self._team = team
        self._rescale_rows(np.full(n_classes, 1 / start.sum()), y)

    @property
    def weights(self) -> RowWeights:
        return RowWeights(self.D, self.total, self._class_totals)

    def test(self, learner: Learner) -> None:
        """Take note of how the last estimator of a learner does."""
        self.observe(learner.classify())

    def observe(self, predicted: NDArray[np.int32]) -> None:
        """Take note of a learner's classes, overwriting them."""
        self.cells = tally(self.D, self.y, predicted, self.n_classes, self.positive, self._team)
        self._cell_of_row = predicted
        if self.costs.by_row:
            self._groups = (self.D, self.costs.values, np.tile(_SIGNS, self.n_classes)[predicted])
        else:
            self._group_by_cell()

    def moments(self) -> Floats:
        return moments(*self._groups)

    def log_slopes(self, update: Update, alpha: float) -> Floats:
        return log_slopes(update, *self._groups, alpha)

    def reweight(self, update: Update, alpha: float | Floats) -> float:
        """Move to the next distribution, and return log Z. `alpha` may be [class, outcome]."""
        D, C, margins = self._groups
        if isinstance(alpha, np.ndarray):
            margins = margins * alpha.ravel()
            alpha = 1.0
        factors, log_z = update_factors(update, D, C, margins, alpha)
        if self.costs.by_row:
            self._rescale_rows(factors, None)
        else:
            self._rescale_cells(factors.reshape(-1, 3))
        return log_z

    def reweight_by_margins(self, margins: Floats, alpha: float) -> float:
        """AdaBoost's update where each row has a y h(x) of its own. Returns log Z."""
        ones = np.ones_like(margins)
        factors, log_z = update_factors(Update.ADABOOST, self.D, ones, margins, alpha)
        self._rescale_rows(factors, None)
        return log_z

    def _group_by_cell(self) -> None:
        signs = np.tile(_SIGNS, self.n_classes)
        self._groups = (self.cells.ravel(), np.repeat(self.costs.values, 3), signs)

    def _rescale_cells(self, factors: Floats) -> None:
        rescale(self.D, factors.ravel(), self._cell_of_row, self._team)
        self._class_totals = (self.cells * factors).sum(axis=1) + LEAST_WEIGHT

    def _rescale_rows(self, factors: Floats, groups: NDArray[np.int32] | None) -> None:
        rescale(self.D, factors, groups, self._team)
        cells = tally(self.D, self.y, self.y.copy(), self.n_classes, self.positive, self._team)
        self._class_totals = cells[:, RIGHT]


def confusion(cells: Floats, positive: int) -> dict[str, float]:
    """The error, and the weight in each cell of Table 1 for the positive class against the rest."""
    others = np.delete(cells, positive, axis=0)
    return {
        "error": cells[:, WRONG:].sum(),
        "TP": cells[positive, RIGHT],
        "FP": others[:, WRONGLY_POSITIVE].sum(),
        "TN": others[:, :WRONGLY_POSITIVE].sum(),
        "FN": cells[positive, WRONG],
    }
