"""What the user has asked of a fit."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from tqdm.auto import tqdm


@dataclass(frozen=True)
class FitOptions:
    """The estimator's arguments, checked."""

    max_rounds: int
    max_depth: int | None
    learning_rate: float | None
    min_frequency: int
    monotonic: NDArray[np.int8]  # for each column, toward the positive class
    positive: int
    seed: int
    verbose: bool

    def seeds(self, n_rounds: int) -> Iterable[int]:
        """One for each round."""
        first = self.seed << 32
        seeds = (first + number for number in range(n_rounds))
        return tqdm(seeds, "CostBoostClassifier", unit="round") if self.verbose else seeds
