from typing import Any

import numpy as np
from numpy.typing import NDArray

from csboost._core.router import Router
from csboost._core.thread_pool import ThreadPool

def add_shapley_values(
    router: Router,
    weights: NDArray[np.float64],
    scores: NDArray[np.float64],
    players: NDArray[np.int32],
    X: NDArray[Any],
    contributions: NDArray[np.float64],
    pool: ThreadPool,
) -> float: ...
