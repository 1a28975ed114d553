from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from ..predict import Forest
from ..thread_pool import ThreadPool

_Floats = NDArray[np.float64]

@disjoint_base
class WeightedRows:
    @property
    def bins(self) -> NDArray[np.uint8]: ...
    @property
    def weights(self) -> Any: ...
    def __new__(
        cls,
        X: NDArray[Any],
        y: NDArray[Any],
        n_classes: int,
        edges: _Floats | None,
        pool: ThreadPool,
    ) -> Self: ...
    def reweigh(self, weights: _Floats, units: _Floats) -> NDArray[np.int64]: ...
    def tally(self, tree: Forest, positive: int) -> tuple[_Floats, _Floats]: ...
    def rescale(self, factors: _Floats) -> NDArray[np.int64]: ...
