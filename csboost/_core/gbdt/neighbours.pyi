import numpy as np
from numpy.typing import NDArray

from ..thread_pool import ThreadPool

def gaps_of_nearest(
    columns: NDArray[np.float64],
    weights: NDArray[np.int32],
    n_queries: int,
    widest: int,
    pool: ThreadPool,
) -> NDArray[np.int32]: ...
