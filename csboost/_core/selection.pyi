import numpy as np
from numpy.typing import NDArray

def fill_capacity(
    order: NDArray[np.intp],
    efforts: NDArray[np.float64],
    periods: NDArray[np.intp],
    capacities: NDArray[np.float64],
) -> NDArray[np.bool_]: ...
