"""Type aliases that every layer uses."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
# An encoded table, of float32 or float64. A categorical cell holds its code; NaN is missing.
Matrix = NDArray[Any]
# Named values, as an estimator stores them.
Fields = dict[str, Any]
