from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from .thread_pool import ThreadPool

@final
class BinaryForest:
    def scores(self, X: NDArray[Any], pool: ThreadPool) -> NDArray[np.float64]: ...

def compile_binary(
    sizes: NDArray[np.intp],
    feature: NDArray[np.int32],
    threshold: NDArray[np.float64],
    missing_left: NDArray[np.bool_],
    value: NDArray[np.float64],
) -> BinaryForest | None: ...
