from collections.abc import Sequence
from typing import Any, Self, final

import numpy as np
from numpy.typing import NDArray

from ..thread_pool import ThreadPool
from .features import Transformer

@final
class FeatureBinner:
    def __new__(
        cls, transformer: Transformer, edges: Sequence[NDArray[np.float64]], first: int
    ) -> Self: ...
    def bin(
        self,
        X: NDArray[Any],
        columns: Sequence[NDArray[np.uint8]],
        keys: NDArray[np.uint64],
        pool: ThreadPool,
    ) -> None: ...
