from typing import Any, Self, final

from numpy.typing import NDArray

from ..thread_pool import ThreadPool
from .splits import Splitter
from .value_bins import ValueBins

@final
class UpperGrower:
    def __new__(
        cls, X: NDArray[Any], bins: ValueBins, splitter: Splitter, pool: ThreadPool
    ) -> Self: ...
