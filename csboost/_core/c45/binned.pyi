from collections.abc import Callable
from typing import Any, Self, final

import numpy as np
from numpy.typing import NDArray

from ..thread_pool import ThreadPool
from .nodes import GrowingTree
from .splits import Splitter

@final
class BinnedGrower:
    def __new__(
        cls, bin_upper_bounds: NDArray[np.float64], splitter: Splitter, pool: ThreadPool
    ) -> Self: ...
    def grow(
        self,
        root_histogram: NDArray[np.int64],
        histograms: Callable[
            [tuple[Any, ...], NDArray[np.int32], NDArray[np.int32]], NDArray[np.int64]
        ],
        units: NDArray[np.float64],
        seed: int,
    ) -> GrowingTree: ...
