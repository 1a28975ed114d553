from typing import Any

import numpy as np
from numpy.typing import NDArray

from .thread_pool import ThreadPool

def bin_values(
    X: NDArray[Any],
    edges: NDArray[np.float64],
    pool: ThreadPool,
    by_row: NDArray[np.uint8] | None = None,
) -> NDArray[np.uint8]: ...
def aligned_bytes(shape: tuple[int, int]) -> NDArray[np.uint8]: ...
