from collections.abc import Callable
from typing import Any, Self, final

import numpy as np
from numpy.typing import NDArray

from .nodes import Sapling
from .splits import Splitter
from .team import Team

@final
class BinnedGrower:
    def __new__(cls, tops: NDArray[np.float64], splitter: Splitter, team: Team) -> Self: ...
    def grow(
        self,
        root_histogram: NDArray[np.int64],
        histograms: Callable[
            [tuple[Any, ...], NDArray[np.int32], NDArray[np.int32]], NDArray[np.int64]
        ],
        units: NDArray[np.float64],
        seed: int,
    ) -> Sapling: ...
