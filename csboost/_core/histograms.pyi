from typing import Any, Self, final

import numpy as np
from numpy.typing import NDArray

from .team import Team

@final
class Shard:
    @property
    def bins(self) -> NDArray[np.uint8]: ...
    def __new__(
        cls,
        X: NDArray[Any],
        y: NDArray[np.int32],
        n_classes: int,
        edges: NDArray[np.float64],
        team: Team,
    ) -> Self: ...
    def reweigh(
        self, weights: NDArray[np.float64], units: NDArray[np.float64]
    ) -> NDArray[np.int64]: ...
    def histograms(
        self, tests: tuple[Any, ...], wanted: NDArray[np.int32], parents: NDArray[np.int32]
    ) -> NDArray[np.int64]: ...
