"""A number's bin less its category's mean bin: a price that is odd for its product."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from csboost._core.gbdt.features import Transformer
from csboost._core.gbdt.statistics import category_sums, visible_sums
from csboost._costboost.binning import MISSING_BIN
from csboost._costboost.features.base import BinnedFeature, FeatureGraph
from csboost._costboost.features.crossings import Crossing
from csboost._costboost.features.factors import BinnedFactor, Factor, check_factor
from csboost._costboost.features.lookup import Lookup
from csboost._costboost.features.numbers import Number
from csboost._costboost.features.statistics import KeyedRows
from csboost._costboost.features.training import ClassTraining
from csboost._store.field_checks import require
from csboost._utils.typing import Fields

MOST_DEVIATIONS = 4
_LAST_BIN = MISSING_BIN - 1
# Between whole numbers of bins: each one near zero, and every fourth beyond.
_EDGES = np.r_[-252:-80:4, -80:80, 80:256:4] + 0.5


@dataclass(frozen=True, eq=False)
class Deviation(Lookup):
    """The values are each category's mean level of `centred`, which has a level for each bin."""

    centred: Factor

    kind = "deviation"

    @classmethod
    def fit(cls, training: ClassTraining) -> None:
        """For the first few crossings of a category and a number."""
        crossings = [one for one in training.features.encoders if isinstance(one, Crossing)]
        pairs = {
            (one.factors[0], one.factors[1].column): None
            for one in crossings
            if len(one.factors) == 2 and one.factors[1].edges is not None
        }
        for category, column in list(pairs)[:MOST_DEVIATIONS]:
            cls._fit_pair(training, category, column)

    @classmethod
    def _fit_pair(cls, training: ClassTraining, category: Factor, column: int) -> None:
        number = training.binner.numbers.index(Number(column))
        slots, n_folds = training.segments.slots()
        rows = training.rows.derive(KeyedRows, (BinnedFactor(category),), slots)
        # A smaller unit leaves room to multiply a weight by a bin.
        sums = rows.total(_sum_bins, number, training.booster.unit / 256)
        weights, totals = sums.astype(np.float64)
        with np.errstate(invalid="ignore", divide="ignore"):
            by_slot = np.floor(visible_sums(totals, n_folds) / visible_sums(weights, n_folds) + 0.5)
            final = np.floor(totals.sum(axis=1) / weights.sum(axis=1) + 0.5)
        is_rare = ~training.frequency.is_kept[category.column]
        by_slot[is_rare], final[is_rare] = np.nan, np.nan
        by_slot = np.where(np.isfinite(by_slot), by_slot.clip(-1, _LAST_BIN), -1)
        rows.update(_add_deviation, number, by_slot.astype(np.int16))

        edges, keys = training.binner.edges[number], np.arange(category.n_levels, dtype=np.int64)
        levels = np.append(final.clip(0, _LAST_BIN) + 1, np.nan).astype(np.float32)
        centred = Factor(column, len(edges) + 2, edges)
        encoder = cls((category,), keys, levels[:, np.newaxis], centred)
        training.features.add(encoder, [BinnedFeature(_EDGES)])

    @property
    def columns(self) -> tuple[int, ...]:
        return (*super().columns, self.centred.column)

    def describe(self, names: Sequence[str]) -> str:
        return f"{names[self.centred.column]} within {names[self.factors[0].column]}"

    def add_to(self, transformer: Transformer) -> None:
        transformer.add_lookup(self.factors, self.keys, self.values, self.centred)

    def export(self, graph: FeatureGraph) -> str:
        level = graph.cast(self.centred.export(graph), np.float64)
        level = graph.op("Where", graph.op("Equal", level, 0.0), np.nan, level)
        return graph.op("Sub", level, super().export(graph))

    def pack(self) -> Fields:
        return super().pack() | {"centred": tuple(self.centred)}

    @classmethod
    def unpack(cls, packed: Fields) -> Self:
        factors = tuple(Factor(*factor) for factor in packed["factors"])
        keys = packed["keys"].astype(np.int64)
        return cls(factors, keys, packed["values"], Factor(*packed["centred"]))

    @classmethod
    def check(cls, packed: Fields, n_categories: NDArray[np.intp]) -> int:
        others = dict(packed)
        centred = check_factor(others.pop("centred"), n_categories)
        require(centred.edges is not None, "centred is not a number")
        return super().check(others, n_categories)


def _sum_bins(keyed: KeyedRows, number: int, unit: float) -> NDArray[np.int64]:
    """[(weight, weight times bin), level, slot], over the rows that have the number."""
    bins, n_cells = keyed.rows.folded.bins[number], len(keyed.keys) * keyed.n_slots
    weights, one_class = keyed.rows.folded.weights_of() * (bins != MISSING_BIN), np.zeros_like(bins)
    sums = [
        category_sums(keyed.cells, one_class, amounts, unit, n_cells)[:, 0]
        for amounts in (weights, weights * bins)
    ]
    return np.reshape(sums, (2, -1, keyed.n_slots))


def _add_deviation(keyed: KeyedRows, number: int, centres: NDArray[np.int16]) -> None:
    """`centres` is [level, slot], and negative where it is unknown."""
    bins, centre = keyed.rows.folded.bins[number], centres.take(keyed.cells)
    bin_of_difference = np.searchsorted(_EDGES, np.arange(-255, 257)).astype(np.uint8)
    binned = bin_of_difference[bins - centre + 255]
    binned[(bins == MISSING_BIN) | (centre < 0)] = MISSING_BIN
    keyed.rows.features.append(binned)
