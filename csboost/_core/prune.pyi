from typing import Any, Self, final

import numpy as np
from numpy.typing import NDArray

from .nodes import Sapling
from .team import Team

def collapse(tree: Sapling) -> None: ...

@final
class Pruner:
    def __new__(cls, confidence: float, n_classes: int, team: Team) -> Self: ...
    def use_rows(
        self, X: NDArray[Any], y: NDArray[np.int32], has_gaps: NDArray[np.uint8]
    ) -> None: ...
    def added_error(self, n: float, e: float) -> float: ...
    def prune(
        self, tree: Sapling, weights: NDArray[np.float64] | None = None, scale: float = ...
    ) -> None: ...
