from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from .rows import WeightedRows

@final
class RoutedRows(WeightedRows):
    def histograms(
        self, splits: tuple[Any, ...], wanted: NDArray[np.int32], parents: NDArray[np.int32]
    ) -> NDArray[np.int64]: ...
