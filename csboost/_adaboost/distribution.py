"""The distribution D over the training rows, and how the last learner did on it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from csboost._core.adaboost.rules import Update, log_slopes, moments, update_factors
from csboost._core.adaboost.weights import LEAST_WEIGHT, rescale, tally
from csboost._core.thread_pool import ThreadPool
from csboost._data.training import ClassSummary
from csboost._learner import Learner, RowWeights
from csboost._utils.typing import Floats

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


class Distribution(ABC):
    """D, which sums to 1 and stands for `total` rows."""

    cells: Floats  # [class, outcome]: the weight in each, under the learner last evaluated

    def __init__(self, total: float, positive: int) -> None:
        self.total = total
        self.positive = positive

    @property
    @abstractmethod
    def weights(self) -> RowWeights:
        """What the next learner is fitted on."""

    @abstractmethod
    def evaluate(self, learner: Learner) -> None:
        """Take note of how the learner's last estimator does."""

    @abstractmethod
    def reweight(self, update: Update, alpha: float | Floats) -> float:
        """Move to the next distribution, and return log Z. `alpha` may be [class, outcome]."""


class VoteDistribution(Distribution):
    """For learners that vote for one class.

    Rows with one class, cost and outcome change alike, so with class costs the rules work on the
    cells of Table 2 (Sun et al. 2007) and the rows are only tallied and rescaled.
    """

    _groups: tuple[Floats, Floats, Floats]  # D, C and y h(x) of each cell or row

    def moments(self) -> Floats:
        return moments(*self._groups)

    def log_slopes(self, update: Update, alpha: float) -> Floats:
        return log_slopes(update, *self._groups, alpha)

    def _group_by_cell(self, class_costs: Floats) -> None:
        signs = np.tile(_SIGNS, len(class_costs))
        self._groups = (self.cells.ravel(), np.repeat(class_costs, 3), signs)

    def _factors(self, update: Update, alpha: float | Floats) -> tuple[Floats, float]:
        """What each group's weight is multiplied by, and log Z."""
        D, C, margins = self._groups
        if isinstance(alpha, np.ndarray):
            return update_factors(update, D, C, margins * alpha.ravel(), 1.0)
        return update_factors(update, D, C, margins, alpha)


class RowDistribution(VoteDistribution):
    """One weight for each row. It takes `start`, which need not sum to 1, for its own."""

    def __init__(
        self,
        start: Floats,
        summary: ClassSummary,
        y: NDArray[np.int32],
        costs: Costs,
        positive: int,
        pool: ThreadPool,
    ) -> None:
        super().__init__(summary.total, positive)
        self.D = start
        self.y = y
        self.costs = costs
        self.n_classes = len(summary.classes)
        self._pool = pool
        self._rescale_rows(np.full(self.n_classes, 1 / start.sum()), y)

    @property
    def weights(self) -> RowWeights:
        return RowWeights(self.D, self.total, self._class_totals)

    def evaluate(self, learner: Learner) -> None:
        self.observe(learner.classify())

    def observe(self, predicted: NDArray[np.int32]) -> None:
        """Take note of a learner's classes, overwriting them."""
        self.cells = tally(self.D, self.y, predicted, self.n_classes, self.positive, self._pool)
        self._cell_of_row = predicted
        if self.costs.by_row:
            self._groups = (self.D, self.costs.values, np.tile(_SIGNS, self.n_classes)[predicted])
        else:
            self._group_by_cell(self.costs.values)

    def reweight(self, update: Update, alpha: float | Floats) -> float:
        factors, log_z = self._factors(update, alpha)
        if self.costs.by_row:
            self._rescale_rows(factors, None)
        else:
            rescale(self.D, factors, self._cell_of_row, self._pool)
            self._class_totals = (self.cells * factors.reshape(-1, 3)).sum(axis=1) + LEAST_WEIGHT
        return log_z

    def reweight_by_margins(self, margins: Floats, alpha: float) -> float:
        """AdaBoost's update where each row has a y h(x) of its own. Returns log Z."""
        ones = np.ones_like(margins)
        factors, log_z = update_factors(Update.ADABOOST, self.D, ones, margins, alpha)
        self._rescale_rows(factors, None)
        return log_z

    def _rescale_rows(self, factors: Floats, groups: NDArray[np.int32] | None) -> None:
        rescale(self.D, factors, groups, self._pool)
        cells = tally(self.D, self.y, self.y.copy(), self.n_classes, self.positive, self._pool)
        self._class_totals = cells[:, RIGHT]


class ConfidenceDistribution(Distribution):
    """For two classes and learners with a real-valued h."""

    max_confidence: float  # the largest size of h over the rows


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
