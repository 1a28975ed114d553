import numpy as np
from numpy.typing import NDArray

def sum_by_few_values(
    column: NDArray[np.float64], amounts: NDArray[np.float64]
) -> tuple[NDArray[np.float64], NDArray[np.float64]] | None: ...
