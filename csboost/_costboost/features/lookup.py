"""Features that are looked up by a row's key: the base of categories, crossings and deviations."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from csboost._core.gbdt.features import Transformer
from csboost._costboost.features.base import FeatureGraph, FoldEncoder
from csboost._costboost.features.factors import Factor, check_factor, count_keys
from csboost._costboost.narrowing import either_array, narrowed
from csboost._store.field_checks import array, check_keys, require
from csboost._utils.typing import Fields


@dataclass(frozen=True, eq=False)
class Lookup(FoldEncoder):
    factors: tuple[Factor, ...]
    keys: NDArray[np.int64]  # in increasing order
    values: NDArray[np.float32]  # [key, feature], and a last row for every other key

    @property
    def columns(self) -> tuple[int, ...]:
        return tuple(factor.column for factor in self.factors)

    @property
    def width(self) -> int:
        return self.values.shape[1]

    def select(self, is_used: NDArray[np.bool_]) -> Self:
        return replace(self, values=self.values.compress(is_used, axis=1))

    def pruned(self, new_levels: Mapping[int, NDArray[np.intp]]) -> Self:
        """Without the keys that tell nothing, and for columns that have lost some categories.

        `new_levels` has, for such a column, what each level has become: -1 if it is gone. A column
        that has lost them all has one stand-in.
        """
        values, default = self.values[:-1], self.values[-1]
        is_kept = ~((values == default) | (np.isnan(values) & np.isnan(default))).all(axis=1)
        digits = np.unravel_index(self.keys, [factor.n_levels for factor in self.factors])
        factors, keys = [], np.zeros(len(self.keys), np.int64)
        for factor, levels in zip(self.factors, digits, strict=True):
            if (new := new_levels.get(factor.column)) is not None:
                factor, levels = Factor(factor.column, max(int(new.max()), 1) + 1), new[levels]
            is_kept &= levels >= 0
            keys = keys * factor.n_levels + levels
            factors.append(factor)
        values = self.values[np.append(is_kept, True)]
        return replace(self, factors=tuple(factors), keys=keys[is_kept], values=values)

    def add_to(self, transformer: Transformer) -> None:
        transformer.add_lookup(self.factors, self.keys, self.values)

    def export(self, graph: FeatureGraph) -> str:
        values = graph.op("Gather", self.values, self._export_rows(graph))
        return graph.cast(graph.reshape(values, -1, self.width), np.float64)

    def pack(self) -> Fields:
        return {
            "factors": [tuple(factor) for factor in self.factors],
            "keys": narrowed(self.keys, np.int32),
            "values": self.values,
        }

    @classmethod
    def unpack(cls, packed: Fields) -> Self:
        factors = tuple(Factor(*factor) for factor in packed["factors"])
        return cls(factors, packed["keys"].astype(np.int64), packed["values"])

    @classmethod
    def check(cls, packed: Fields, n_categories: NDArray[np.intp]) -> int:
        check_keys(packed, ["factors", "keys", "values"], "a look-up")
        require(type(packed["factors"]) is list and packed["factors"], "factors is wrong")
        n_keys = count_keys(tuple(check_factor(one, n_categories) for one in packed["factors"]))
        require(n_keys < 2**62, "a look-up has too many keys")
        keys = either_array(packed, "keys", np.int32, np.int64, None)
        is_sorted = (keys[1:] > keys[:-1]).all()
        require(is_sorted and ((keys >= 0) & (keys < n_keys)).all(), "a look-up's keys are wrong")
        values = array(packed, "values", np.float32, len(keys) + 1, None)
        require(values.shape[1] and not np.isinf(values).any(), "a look-up's values are wrong")
        return values.shape[1]

    def _export_rows(self, graph: FeatureGraph) -> str:
        """Each row's place among the keys; -1, which is the last row of values, if it has none."""
        op, unknown = graph.op, np.int64(-1)
        keys = least_level = self.factors[0].export(graph)
        for factor in self.factors[1:]:
            level = factor.export(graph)
            keys = op("Add", op("Mul", keys, np.int64(factor.n_levels)), level)
            least_level = op("Min", least_level, level)
        if len(self.factors) > 1:
            keys = op("Where", op("Less", least_level, np.int64(0)), unknown, keys)
        n_keys, n_possible = len(self.keys), count_keys(self.factors)
        if n_keys == n_possible:
            return keys
        if not n_keys:
            return op("Expand", unknown, op("Shape", keys))
        if n_possible <= 2 * n_keys:
            places = np.full(n_possible + 1, -1, np.int32)
            places[self.keys] = np.arange(n_keys)
            return op("Gather", places, keys)
        return graph.place_among(keys, self.keys)
