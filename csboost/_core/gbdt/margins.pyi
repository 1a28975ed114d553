from typing import Any, Self, final

import numpy as np
from numpy.typing import NDArray

from ..thread_pool import ThreadPool

def row_keys(bins: NDArray[np.uint8]) -> NDArray[np.uint64]: ...

@final
class Margins:
    @property
    def held_out(self) -> NDArray[np.float64]: ...
    @property
    def odds(self) -> Any: ...
    def __new__(
        cls,
        bins: NDArray[np.uint8],
        y: NDArray[np.int32],
        weights: NDArray[np.float64],
        keys: NDArray[np.uint64],
        folds: NDArray[np.uint8],
        n_models: int,
        n_classes: int,
        prior: NDArray[np.float64],
        pool: ThreadPool,
    ) -> Self: ...
    def start(
        self,
        columns: NDArray[np.int32],
        starts: NDArray[np.int32],
        cells: NDArray[np.uint8],
        seed: int,
        rate: float,
        floor: float,
    ) -> NDArray[np.int64]: ...
    def descend(
        self,
        tested: NDArray[np.int32],
        routes: NDArray[np.uint8],
        splits: NDArray[np.int32],
        wanted: NDArray[np.int32],
    ) -> NDArray[np.int64]: ...
    def advance(
        self,
        tested: NDArray[np.int32],
        routes: NDArray[np.uint8],
        depths: NDArray[np.int32],
        steps: NDArray[np.float64],
    ) -> tuple[NDArray[np.int64], NDArray[np.int64]]: ...
