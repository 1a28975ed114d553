from collections.abc import Sequence
from typing import Any, Self, final

import numpy as np
from numpy.typing import NDArray

from ..thread_pool import ThreadPool

@final
class Transformer:
    width: int
    def __new__(cls, numbers: Sequence[tuple[int, int]], encodings: Sequence[Any]) -> Self: ...
    def transform(self, X: NDArray[Any], pool: ThreadPool) -> NDArray[np.float64]: ...
