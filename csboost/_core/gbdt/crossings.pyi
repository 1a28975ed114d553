import numpy as np
from numpy.typing import NDArray

from csboost._core.thread_pool import ThreadPool

def crossing_gains(
    first: NDArray[np.int32],
    levels: NDArray[np.int32],
    factors: NDArray[np.int32],
    n_levels: NDArray[np.int32],
    slots: NDArray[np.uint8],
    sees: NDArray[np.uint8],
    derivatives: NDArray[np.float64],
    l2: float,
    pool: ThreadPool,
) -> NDArray[np.float64]: ...
