"""A column of numbers, dates, times or durations, as it stands."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from csboost._core.gbdt.features import Transformer
from csboost._costboost.features.base import FeatureGraph, NumericEncoder
from csboost._costboost.features.training import TableTraining
from csboost._store.field_checks import check_keys, require
from csboost._utils.typing import Fields


@dataclass(frozen=True)
class Number(NumericEncoder):
    column: int

    kind = "number"

    @classmethod
    def fit(cls, training: TableTraining) -> list[Self]:
        return [cls(j) for j, is_numeric in enumerate(training.schema.is_numeric) if is_numeric]

    @property
    def columns(self) -> tuple[int, ...]:
        return (self.column,)

    def moved(self, place: Mapping[int, int]) -> Self:
        return type(self)(place[self.column])

    def direction(self, monotonic: NDArray[np.int8]) -> int:
        return int(monotonic[self.column])

    def add_to(self, transformer: Transformer) -> None:
        transformer.add_number(self.column)

    def export(self, graph: FeatureGraph) -> str:
        return graph.column(self.column)

    def pack(self) -> Fields:
        return {"column": self.column}

    @classmethod
    def unpack(cls, packed: Fields) -> Self:
        return cls(packed["column"])

    @classmethod
    def check(cls, packed: Fields, n_categories: NDArray[np.intp]) -> int:
        check_keys(packed, ["column"], "a number")
        check_column(packed["column"], n_categories)
        return 1


def check_column(column: Any, n_categories: NDArray[np.intp]) -> None:
    require(type(column) is int and 0 <= column < len(n_categories), "a feature has no column")
