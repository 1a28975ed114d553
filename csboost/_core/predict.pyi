from typing import Any, Self, final

import numpy as np
from numpy.typing import NDArray

from .router import Router
from .thread_pool import ThreadPool

_Floats = NDArray[np.float64]

def most_likely(proba: _Floats) -> NDArray[np.int32]: ...

@final
class Forest:
    @property
    def n_members(self) -> int: ...
    @property
    def n_outputs(self) -> int: ...
    def __new__(cls, members: list[tuple[Router, _Floats, _Floats, bool]]) -> Self: ...
    def add_scores(
        self, X: NDArray[Any], scores: _Floats, first: int, stop: int, pool: ThreadPool
    ) -> None: ...
    def classify(self, X: NDArray[Any], classes: NDArray[np.int32], pool: ThreadPool) -> None: ...
