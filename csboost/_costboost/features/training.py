"""What encoders are fitted from."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csboost._core.thread_pool import ThreadPool
from csboost._costboost.binning import Binner
from csboost._costboost.boosting import GradientBooster
from csboost._costboost.features.base import BinnedFeature, FeatureSet
from csboost._costboost.features.frequency import Frequency
from csboost._costboost.rows import ClassRows
from csboost._costboost.sample import Sample
from csboost._costboost.sources import RowSource
from csboost._costboost.validation import Segments
from csboost._data.schema import Schema
from csboost._utils.typing import Floats


@dataclass(frozen=True, eq=False)
class TableTraining:
    """What is known before the table is binned."""

    sample: Sample
    schema: Schema
    names: list[Any]  # of the schema's encoded columns
    class_weights: Floats
    monotonic: NDArray[np.int8]  # for each column
    identifiers: list[int]  # the columns of `find_identifiers`
    max_depth: int | None
    pool: ThreadPool


@dataclass(eq=False)
class ClassTraining:
    """The fit of one class against the rest. Its features begin as the binner's numbers."""

    table: TableTraining
    binner: Binner
    frequency: Frequency
    booster: GradientBooster
    monotonic: NDArray[np.int8]  # for each column, toward this class
    seed: int
    words: FeatureSet  # the scores of words, which follow the numbers
    features: FeatureSet = field(default_factory=FeatureSet)

    def __post_init__(self) -> None:
        for number, edges in zip(self.binner.numbers, self.binner.edges, strict=True):
            self.features.add(number, [BinnedFeature(edges, number.direction(self.monotonic))])
        self.features.encoders += self.words.encoders
        self.features.binned += self.words.binned

    @property
    def rows(self) -> RowSource[ClassRows]:
        return self.booster.rows

    @property
    def segments(self) -> Segments:
        return self.booster.segments

    @property
    def schema(self) -> Schema:
        return self.table.schema
