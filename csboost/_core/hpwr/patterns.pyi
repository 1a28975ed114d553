import numpy as np
from numpy.typing import NDArray

from csboost._core.thread_pool import ThreadPool

MAX_ORDER: int

def find_rules(
    items: NDArray[np.int32],
    starts: NDArray[np.int32],
    y: NDArray[np.int32],
    weights: NDArray[np.float64],
    class_weights: NDArray[np.float64],
    max_order: int,
    min_expected: float,
    critical: float,
    limit: int,
    pool: ThreadPool,
) -> tuple[NDArray[np.int32], NDArray[np.float64], NDArray[np.float64]] | None: ...
