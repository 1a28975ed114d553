from typing import Self, final

import numpy as np
from numpy.typing import NDArray

def simd_levels() -> list[str]: ...
def set_simd_level(level: str) -> None: ...

@final
class Router:
    def __new__(
        cls,
        feature: NDArray[np.int32],
        threshold: NDArray[np.float64],
        first_child: NDArray[np.int32],
        n_children: NDArray[np.int32],
        branch: NDArray[np.int32],
        share: NDArray[np.float64],
        known: int = 1,
        missing_to: NDArray[np.int32] | None = None,
    ) -> Self: ...
