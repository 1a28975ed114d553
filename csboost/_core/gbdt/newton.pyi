from typing import Any, Self, final

import numpy as np
from numpy.typing import NDArray

@final
class NewtonGrower:
    def __new__(
        cls,
        n_bins: NDArray[np.int32],
        nominal: NDArray[np.bool_],
        has_missing: NDArray[np.bool_],
        n_models: int,
        n_outputs: int,
        unit: float,
        *,
        max_depth: int,
        column_share: float,
        n_cuts: int,
        shrinkage: float,
        least_curvature: float,
        max_step: float,
        noise: float,
        handicap: float,
        toll: float,
    ) -> Self: ...
    def trimmed(self, *arrays: NDArray[Any]) -> list[NDArray[Any]]: ...
    def grow(
        self, rows: Any, seed: int, rate: float, floor: float, trust: float = 1.0
    ) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.float64], tuple[Any, ...]]: ...
