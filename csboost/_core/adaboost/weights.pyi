import numpy as np
from numpy.typing import NDArray

from ..thread_pool import ThreadPool

LEAST_WEIGHT: float

def tally(
    D: NDArray[np.float64],
    y: NDArray[np.int32],
    predicted: NDArray[np.int32],
    n_classes: int,
    positive: int,
    pool: ThreadPool,
) -> NDArray[np.float64]: ...
def rescale(
    D: NDArray[np.float64],
    factors: NDArray[np.float64],
    cells: NDArray[np.int32] | None,
    pool: ThreadPool,
) -> None: ...
