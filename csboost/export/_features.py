"""`FeatureMap.transform` as a graph. Each encoder writes its own part."""

from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper

from csboost._costboost.features.base import FeatureMap
from csboost._costboost.features.numbers import Number
from csboost.export._graph import Graph, Tensor, integers


class FeatureWriter:
    """The encoders' `FeatureGraph`, for an encoded table `X`."""

    def __init__(self, graph: Graph, X: Tensor) -> None:
        self._graph, self._X = graph, X
        self.cast, self.reshape = graph.cast, graph.reshape
        self._columns: dict[int, Tensor] = {}

    def write(self, features: FeatureMap) -> Tensor:
        """[row, feature]."""
        pieces = []
        for is_number, run in groupby(features.encoders, lambda one: isinstance(one, Number)):
            if is_number:  # a wide table has many, which take one operator together
                columns = [j for number in run for j in number.columns]
                pieces.append(self._graph.columns(self._X, integers(*columns)))
            else:
                pieces += [encoder.export(self) for encoder in run]
        return self.op("Concat", *pieces, axis=1)

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> Tensor:
        return self._graph.op(kind, *inputs, **attributes)

    def column(self, position: int) -> Tensor:
        if position not in self._columns:
            self._columns[position] = self._graph.columns(self._X, integers(position))
        return self._columns[position]

    def place_among(self, keys: Tensor, known: NDArray[np.int64]) -> Tensor:
        return self.op(
            "LabelEncoder",
            keys,
            domain="ai.onnx.ml",
            keys_tensor=_compact(known),
            values_tensor=_compact(np.arange(len(known))),
            default_tensor=_compact(integers(-1)),
        )


def _compact(values: NDArray[np.int64]) -> TensorProto:
    """With as many bytes for each number as it needs."""
    tensor = helper.make_tensor("", TensorProto.INT64, [0], [])
    tensor.dims[0] = len(values)
    tensor.int64_data.extend(values.tolist())
    return tensor
