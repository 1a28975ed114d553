from typing import Any

import numpy as np
from numpy.typing import NDArray

from csboost._core.thread_pool import ThreadPool

def add_hashes(
    X: NDArray[Any], first_column: int, keys: NDArray[np.uint64], pool: ThreadPool
) -> None: ...
def mix(keys: NDArray[np.uint64]) -> None: ...
def category_sums(
    cells: NDArray[np.intp],
    y: NDArray[np.uint8],
    weights: NDArray[np.float64],
    unit: float,
    n_cells: int,
) -> NDArray[np.int64]: ...
def visible_sums(own: NDArray[np.float64], n_folds: int) -> NDArray[np.float64]: ...
