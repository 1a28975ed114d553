"""A difference, ratio or product of two numeric columns, or the time between two dates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from csboost._core.gbdt.features import Transformer
from csboost._costboost.features.base import FeatureGraph, NumericEncoder
from csboost._costboost.features.numbers import check_column
from csboost._costboost.features.relation_search import Operation, find_relations
from csboost._costboost.features.training import TableTraining
from csboost._store.field_checks import check_keys, require
from csboost._utils.typing import Fields

_SIGNS = {Operation.DIFFERENCE: "-", Operation.RATIO: "/", Operation.PRODUCT: "*"}
_OPERATORS = {Operation.DIFFERENCE: "Sub", Operation.RATIO: "Div", Operation.PRODUCT: "Mul"}


@dataclass(frozen=True)
class Relation(NumericEncoder):
    """It is missing where either column is, and where it is not finite."""

    left: int
    right: int
    operation: Operation

    kind = "relation"

    @classmethod
    def fit(cls, training: TableTraining) -> list[Self]:
        return [cls(*found) for found in find_relations(training)]

    @property
    def columns(self) -> tuple[int, ...]:
        return self.left, self.right

    def moved(self, place: Mapping[int, int]) -> Self:
        return replace(self, left=place[self.left], right=place[self.right])

    def describe(self, names: Sequence[str]) -> str:
        return f"{names[self.left]} {_SIGNS[self.operation]} {names[self.right]}"

    def add_to(self, transformer: Transformer) -> None:
        transformer.add_relation(self.left, self.right, self.operation)

    def export(self, graph: FeatureGraph) -> str:
        op = graph.op
        value = op(_OPERATORS[self.operation], graph.column(self.left), graph.column(self.right))
        return op("Where", op("Less", op("Abs", value), np.inf), value, np.nan)

    def pack(self) -> Fields:
        return {"left": self.left, "right": self.right, "operation": self.operation.name.lower()}

    @classmethod
    def unpack(cls, packed: Fields) -> Self:
        return cls(packed["left"], packed["right"], Operation[packed["operation"].upper()])

    @classmethod
    def check(cls, packed: Fields, n_categories: NDArray[np.intp]) -> int:
        check_keys(packed, ["left", "right", "operation"], "a relation")
        check_column(packed["left"], n_categories)
        check_column(packed["right"], n_categories)
        names = [operation.name.lower() for operation in Operation]
        require(packed["operation"] in names, "a relation's operation is unknown")
        return 1
