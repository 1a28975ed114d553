"""`FeatureMap.transform` as a graph."""

from math import prod

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper

from csboost._tree.features import Encoding, Factor, FeatureMap, Part
from csboost.export._graph import Graph, Tensor, integers

_DAY = 86_400
_DAYS_IN_400_YEARS = 146_097
_DAYS_FROM_YEAR_0 = 719_468  # from its first of March to 1970


class Features:
    """The features of an encoded table. What several feature maps share is computed once."""

    def __init__(self, graph: Graph, X: Tensor) -> None:
        self._graph, self._X = graph, X
        self._levels: dict[tuple[int, int, bytes | None], Tensor] = {}
        self._parts: dict[tuple[int, int], Tensor] = {}

    def of(self, features: FeatureMap, used: NDArray[np.intp]) -> Tensor:
        """The features whose numbers are `used`, in increasing order, as [row, feature]."""
        graph, first = self._graph, len(features.numbers)
        pieces: list[Tensor | list[int]] = []  # a list is a run of columns, taken as they are
        for column, part in (features.numbers[j] for j in used[used < first]):
            if part != Part.VALUE:
                pieces.append(self._calendar_part(column, part))
            elif pieces and isinstance(pieces[-1], list):
                pieces[-1].append(column)
            else:
                pieces.append([column])
        for encoding in features.encodings:
            stop = first + encoding.values.shape[1]
            if len(own := used[(used >= first) & (used < stop)] - first):
                values = graph.op("Gather", encoding.values[:, own], self._rows_of(encoding))
                pieces.append(graph.cast(graph.reshape(values, -1, len(own)), np.float64))
                if (centred := encoding.centred) is not None:
                    level = graph.cast(self._level(centred), np.float64)
                    level = graph.op("Where", graph.op("Equal", level, 0.0), np.nan, level)
                    pieces[-1] = graph.op("Sub", level, pieces[-1])
            first = stop
        tensors = [self._columns(*one) if isinstance(one, list) else one for one in pieces]
        return graph.op("Concat", *tensors, axis=1)

    def _columns(self, *columns: int) -> Tensor:
        return self._graph.columns(self._X, integers(*columns))

    def _rows_of(self, encoding: Encoding) -> Tensor:
        """Each row's place among the keys; -1, which is the last row of values, if it has none."""
        op, factors = self._graph.op, encoding.factors
        keys = least = self._level(factors[0])
        for factor in factors[1:]:
            level = self._level(factor)
            keys = op("Add", op("Mul", keys, integers(factor.n_levels)), level)
            least = op("Min", least, level)
        if len(factors) > 1:
            keys = op("Where", op("Less", least, integers(0)), integers(-1), keys)
        n_keys, n_possible = len(encoding.keys), prod(factor.n_levels for factor in factors)
        if n_keys == n_possible:
            return keys
        if not n_keys:
            return op("Expand", integers(-1), op("Shape", keys))
        if n_possible <= 2 * n_keys:
            places = np.full(n_possible + 1, -1, np.int32)
            places[encoding.keys] = np.arange(n_keys)
            return op("Gather", places, keys)
        return op(
            "LabelEncoder",
            keys,
            domain="ai.onnx.ml",
            keys_tensor=_compact(encoding.keys),
            values_tensor=_compact(np.arange(n_keys)),
            default_tensor=_compact(integers(-1)),
        )

    def _level(self, factor: Factor) -> Tensor:
        """As [row, 1], with -1 for an unseen category."""
        graph, op = self._graph, self._graph.op
        column, n_levels, edges = factor
        key = column, n_levels, None if edges is None else edges.tobytes()
        if key not in self._levels:
            values = self._columns(column)
            if edges is None:
                is_seen = op("And", op("Greater", values, -0.5), op("Less", values, n_levels - 1.0))
                level = op("Where", is_seen, op("Add", values, 1.0), -1.0)
            else:
                above = graph.cast(op("Greater", values, np.append(-np.inf, edges)), np.float64)
                level = op("MatMul", above, np.ones((len(edges) + 1, 1)))
            self._levels[key] = graph.cast(op("Where", op("IsNaN", values), 0.0, level), np.int64)
        return self._levels[key]

    def _calendar_part(self, column: int, part: int) -> Tensor:
        if (column, part) not in self._parts:
            op, seconds = self._graph.op, self._columns(column)
            is_date = op("Less", op("Abs", seconds), 1e15)
            found = _calendar_part(self._graph, op("Where", is_date, seconds, 0.0), part)
            self._parts[column, part] = op("Where", is_date, found, np.nan)
        return self._parts[column, part]


def _calendar_part(graph: Graph, seconds: Tensor, part: int) -> Tensor:
    """As the kernel of that name, whose years start in March."""

    def whole(kind: str, left: Tensor, right: Tensor | int) -> Tensor:
        return graph.op(kind, left, integers(right) if isinstance(right, int) else right)

    midnight = graph.op("Floor", graph.op("Div", seconds, float(_DAY)))
    if part == Part.TIME_OF_DAY:
        return graph.op("Sub", seconds, graph.op("Mul", midnight, float(_DAY)))
    days = graph.cast(midnight, np.int64)
    if part == Part.WEEKDAY:
        return graph.cast(whole("Mod", whole("Add", days, 3), 7), np.float64)
    of_era = whole("Mod", whole("Add", days, _DAYS_FROM_YEAR_0), _DAYS_IN_400_YEARS)
    plain_days = of_era  # without the leap days
    for kind, period in (("Sub", 1460), ("Add", 36_524), ("Sub", 146_096)):
        plain_days = whole(kind, plain_days, whole("Div", of_era, period))
    year = whole("Div", plain_days, 365)
    leap_days = whole("Sub", whole("Div", year, 4), whole("Div", year, 100))
    of_year = whole("Sub", of_era, whole("Add", whole("Mul", year, 365), leap_days))
    leap_year = np.arange("2003-03-01", "2004-03-01", dtype="datetime64[D]")
    months = leap_year.astype("datetime64[M]")
    found = months.astype(np.int64) % 12 if part == Part.MONTH else leap_year - months
    return graph.op("Gather", found.astype(np.float64) + 1, of_year)


def _compact(values: NDArray[np.int64]) -> TensorProto:
    """With as many bytes for each number as it needs."""
    tensor = helper.make_tensor("", TensorProto.INT64, [0], [])
    tensor.dims[0] = len(values)
    tensor.int64_data.extend(values.tolist())
    return tensor
