from typing import final

import numpy as np
from numpy.typing import NDArray

@final
class ValueBins:
    @property
    def min_rows(self) -> int: ...

def bin_sorted(
    lists: NDArray[np.uint32], lengths: NDArray[np.int32], n_categories: NDArray[np.int32]
) -> ValueBins | None: ...
