"""What passes between a base learner and the loop that boosts it."""

from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray


class RootHistogram(NamedTuple):
    """The histogram of all rows, in whole numbers of one unit of weight for each class."""

    root: NDArray[np.int64]
    units: NDArray[np.float64]


class RowWeights(NamedTuple):
    """Row i counts as `values[i] * scale` rows."""

    values: NDArray[np.float64]
    scale: float
    class_totals: NDArray[np.float64]  # of `values`
    counts: RootHistogram | None = (
        None  # in place of both arrays, where binned rows hold the weights
    )


class Learner(Protocol):
    """A base estimator bound to one training set, which it has prepared once."""

    def fit(self, weights: RowWeights, seed: int) -> Any:
        """A new fitted estimator."""

    def classify(self) -> NDArray[np.int32]:
        """The class that the last one gives to each training row; the caller may overwrite it."""


def as_row_weights(
    weights: NDArray[np.float64], y: NDArray[np.int32], n_classes: int
) -> RowWeights:
    """Weights that count rows as they stand."""
    totals = np.bincount(y, weights, n_classes).astype(np.float64)
    return RowWeights(np.ascontiguousarray(weights), 1.0, totals)
