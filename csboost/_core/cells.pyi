from collections.abc import Sequence
from enum import IntEnum
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

class CellKind(IntEnum):
    NUMBER = 0
    CATEGORY = 1
    OTHER = 2

@final
class CellEncoder:
    def __init__(
        self,
        sources: NDArray[np.intp],
        targets: NDArray[np.intp],
        kinds: NDArray[np.int8],
        codes: list[Any],
        width: int,
    ) -> None: ...
    def encode(
        self, rows: Sequence[Sequence[Any]]
    ) -> tuple[NDArray[np.float64], list[tuple[int, int]]]: ...
