from typing import Self, final

@final
class HistogramBuilder:
    def __new__(cls, n_features: int, n_workers: int) -> Self: ...
