import numpy as np
from numpy.typing import NDArray

from csboost._core.thread_pool import ThreadPool

def add_evidence(
    items: NDArray[np.int32],
    columns: NDArray[np.int32],
    conditions: NDArray[np.int32],
    evidence: NDArray[np.float64],
    scores: NDArray[np.float64],
    weights: NDArray[np.float64] | None,
    pool: ThreadPool,
) -> NDArray[np.float64]: ...
