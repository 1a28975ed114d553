from typing import Any, Self, final

import numpy as np
from numpy.typing import NDArray

from ..thread_pool import ThreadPool

NODE: np.dtype[Any]

@final
class GradientGrower:
    def __new__(
        cls,
        n_bins: NDArray[np.int32],
        usable: NDArray[np.int32],
        monotonic: NDArray[np.int8],
        first_known: NDArray[np.int8],
        n_models: int,
        settings: Any,
        pool: ThreadPool,
    ) -> Self: ...
    def plan(self, seed: int) -> tuple[NDArray[Any], ...]: ...
    def grow(
        self, plan: tuple[NDArray[Any], ...], drawn: list[NDArray[np.uint8]], unit: float
    ) -> tuple[NDArray[Any], NDArray[np.int32]]: ...
