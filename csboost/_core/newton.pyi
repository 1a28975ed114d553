from typing import Any

import numpy as np
from numpy.typing import NDArray

class NewtonGrower:
    def __init__(
        self,
        n_bins: NDArray[np.int32],
        nominal: NDArray[np.bool_],
        gaps: NDArray[np.bool_],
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
    ) -> None: ...
    def grow(
        self, rows: Any, seed: int, rate: float, floor: float, trust: float = 1
    ) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.float64], tuple[Any, ...]]: ...
