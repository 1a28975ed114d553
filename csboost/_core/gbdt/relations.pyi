import numpy as np
from numpy.typing import NDArray

from csboost._core.thread_pool import ThreadPool

def relation_cells(
    columns: NDArray[np.float64], left: int, right: int, operation: int
) -> NDArray[np.uint8]: ...
def relation_gains(
    columns: NDArray[np.float64],
    candidates: NDArray[np.int32],
    slots: NDArray[np.uint8],
    sees: NDArray[np.uint8],
    derivatives: NDArray[np.float64],
    l2: float,
    pool: ThreadPool,
) -> NDArray[np.float64]: ...
