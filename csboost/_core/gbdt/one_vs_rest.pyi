import numpy as np
from numpy.typing import NDArray

def reconcile(log_odds: NDArray[np.float64]) -> NDArray[np.float64]: ...
