from collections.abc import Sequence
from typing import Any, Self, final

import numpy as np
from numpy.typing import NDArray

from ..thread_pool import ThreadPool

@final
class Gradients:
    odds: NDArray[np.float32]
    def __new__(
        cls,
        features: Sequence[NDArray[np.uint8]],
        n_bins: NDArray[np.int32],
        y: NDArray[np.uint8],
        weights: NDArray[np.float64] | None,
        keys: NDArray[np.uint32],
        bounds: NDArray[np.intp],
        roles: NDArray[np.uint8],
        prior: float,
        unit: float,
        pool: ThreadPool,
    ) -> Self: ...
    def step(
        self,
        trees: tuple[NDArray[Any], NDArray[np.int32]] | None,
        learning_rate: float,
        plan: tuple[NDArray[Any], ...] | None,
        threshold: float,
    ) -> tuple[NDArray[np.int64], list[NDArray[np.uint8]]]: ...
