from collections.abc import Sequence
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from ..thread_pool import ThreadPool

@final
class Transformer:
    width: int
    def add_number(self, column: int) -> None: ...
    def add_date_part(self, column: int, part: int) -> None: ...
    def add_relation(self, left: int, right: int, operation: int) -> None: ...
    def add_lookup(
        self,
        factors: Sequence[Any],
        keys: NDArray[np.int64],
        values: NDArray[np.float32],
        centred: Any = None,
    ) -> None: ...
    def transform(self, X: NDArray[Any], pool: ThreadPool) -> NDArray[np.float64]: ...
