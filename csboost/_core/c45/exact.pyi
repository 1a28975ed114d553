from typing import Any, Self, final

import numpy as np
from numpy.typing import NDArray

from ..thread_pool import ThreadPool
from .nodes import GrowingTree
from .splits import Splitter
from .upper import UpperGrower

@final
class ExactGrower:
    def __new__(
        cls,
        X: NDArray[Any],
        y: NDArray[np.int32],
        lists: NDArray[np.uint32],
        lengths: NDArray[np.int32],
        splitter: Splitter,
        pool: ThreadPool,
        upper: UpperGrower | None = None,
    ) -> Self: ...
    def grow(self, weights: NDArray[np.float64], scale: float, seed: int) -> GrowingTree: ...
