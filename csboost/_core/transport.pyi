import numpy as np
from numpy.typing import NDArray

def transport(
    gains: NDArray[np.float64], starts: NDArray[np.intp], slots: NDArray[np.intp]
) -> NDArray[np.intp]: ...
