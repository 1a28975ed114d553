"""Costs by row, true class and action: what every form of cost becomes."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from csboost._utils.typing import Floats


@dataclass(frozen=True, eq=False)
class CostTable:
    """What each action costs on each row, for each class that the row may have. A gain is negative.

    It is `matrix` plus, for each term, a row's amount in the cells that the term marks. So the
    memory needed does not grow with rows times classes times actions.
    """

    matrix: Floats  # [class, action]: the part that is the same in every row
    terms: tuple[tuple[Floats, NDArray[np.bool_]], ...] = ()  # [row], and [class, action]

    @classmethod
    def from_cells(
        cls, shape: tuple[int, ...], parts: Iterable[tuple[Floats, NDArray[np.bool_]]]
    ) -> Self:
        """From amounts, each with the cells in which it is due."""
        matrix, terms = np.zeros(shape), []
        for amounts, cells in parts:
            if len(amounts) > 1 and amounts.strides == (0,):  # one number, broadcast
                matrix[cells] += amounts[0]
            else:
                terms.append((amounts, cells))
        return cls(matrix, tuple(terms))

    @property
    def n_actions(self) -> int:
        return self.matrix.shape[1]

    @property
    def varies_by_row(self) -> bool:
        return bool(self.terms)

    def take(self, rows: Any) -> Self:
        return type(self)(self.matrix, tuple((values[rows], cells) for values, cells in self.terms))

    def expected(self, proba: Floats) -> Floats:
        """[row, action]: the expected cost, from the probabilities by [row, class] (Elkan 2001)."""
        costs = _times(proba, self.matrix)
        for amounts, cells in self.terms:
            costs += _times(proba, cells) * amounts[:, np.newaxis]
        return costs

    def cheapest(self, proba: Floats) -> NDArray[np.intp]:
        """Each row's action of least expected cost; the first on a tie."""
        return self.expected(proba).argmin(axis=1)

    def given(self, true: NDArray[np.integer]) -> Floats:
        """[row, action]: what each action costs, given each row's class number."""
        costs = self.matrix[true]
        for amounts, cells in self.terms:
            costs += cells[true] * amounts[:, np.newaxis]
        return costs

    def incurred(self, true: Any, actions: Any) -> Floats:
        """[row]: what the actions cost. Each argument is one number, or one for each row.

        It is a single number if both are, and no cost varies by row.
        """
        costs = self.matrix[true, actions]
        for amounts, cells in self.terms:
            costs = costs + cells[true, actions] * amounts
        return costs

    def of_constants(self, true: NDArray[np.integer], weights: Floats) -> Floats:
        """For each action, the total cost of taking it on every row."""
        n_classes = len(self.matrix)
        totals = np.bincount(true, weights, n_classes) @ self.matrix
        for amounts, cells in self.terms:
            totals += np.bincount(true, weights * amounts, n_classes) @ cells
        return totals


def _times(proba: Floats, matrix: NDArray[Any]) -> Floats:
    # einsum gives a row the same sum whatever rows come with it, which BLAS does not.
    return np.einsum("ik,kj->ij", proba, matrix.astype(np.float64, copy=False))
