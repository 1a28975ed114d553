from typing import Any, Self, final

import numpy as np
from numpy.typing import NDArray

from ..thread_pool import ThreadPool
from .nodes import GrowingTree

def collapse(tree: GrowingTree) -> None: ...

@final
class Pruner:
    def __new__(cls, confidence: float, n_classes: int, pool: ThreadPool) -> Self: ...
    def use_rows(
        self, X: NDArray[Any], y: NDArray[np.int32], has_missing: NDArray[np.uint8]
    ) -> None: ...
    def added_error(self, n: float, e: float) -> float: ...
    def prune(
        self, tree: GrowingTree, weights: NDArray[np.float64] | None = None, scale: float = ...
    ) -> None: ...
