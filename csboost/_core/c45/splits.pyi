from typing import final

from numpy.typing import ArrayLike

@final
class Splitter:
    @property
    def n_classes(self) -> int: ...
    @property
    def n_features(self) -> int: ...
    def __init__(
        self,
        n_categories: ArrayLike,
        n_classes: int,
        total_weight: float,
        *,
        by_ratio: bool = True,
        min_weight: float = 2,
        max_depth: int | None = None,
        max_features: int | None = None,
    ) -> None: ...
