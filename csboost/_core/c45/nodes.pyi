from typing import Self

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

_Ints = NDArray[np.int32]
_Floats = NDArray[np.float64]

@disjoint_base
class GrowingTree:
    @property
    def n_classes(self) -> int: ...
    def __new__(cls, n_classes: int, seed: int) -> Self: ...
    def flatten(self) -> tuple[_Ints, _Floats, _Ints, _Ints, _Floats]: ...
