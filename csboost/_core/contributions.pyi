from typing import Any

import numpy as np
from numpy.typing import NDArray

from csboost._core.router import Router
from csboost._core.thread_pool import ThreadPool

def add_contributions(
    router: Router,
    weights: NDArray[np.float64],
    values: NDArray[np.float64],
    X: NDArray[Any],
    given: NDArray[np.float64] | None,
    contributions: NDArray[np.float64],
    pool: ThreadPool,
) -> NDArray[np.float64]: ...
