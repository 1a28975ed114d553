from typing import Any, Self, final

import numpy as np
from numpy.typing import NDArray

from .nodes import Sapling
from .splits import Splitter
from .team import Team

@final
class ExactGrower:
    def __new__(
        cls,
        X: NDArray[Any],
        y: NDArray[np.int32],
        lists: NDArray[np.uint32],
        lengths: NDArray[np.int32],
        splitter: Splitter,
        team: Team,
    ) -> Self: ...
    def grow(self, weights: NDArray[np.float64], scale: float, seed: int) -> Sapling: ...
