"""The features that CostBoost's trees split on, and how they are made from the user's columns."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from csboost._core.gbdt.features import Transformer
from csboost._core.thread_pool import ThreadPool
from csboost._utils.typing import Fields, Floats, Matrix

UNSEEN = -1.0  # the code of a category that was not seen in fit


class Part(IntEnum):
    """What is taken of a number. All but the first read it as seconds since 1970."""

    VALUE = 0
    MONTH = 1  # 1 to 12
    DAY_OF_MONTH = 2  # 1 to 31
    WEEKDAY = 3  # 0 is Monday
    TIME_OF_DAY = 4  # in seconds


class Number(NamedTuple):
    column: int
    part: int = Part.VALUE


class Factor(NamedTuple):
    """A column as levels. Level 0 is the missing value.

    A category's level is its code plus 1, and an unseen category has none. A number's is 1 plus
    the count of the `edges` below it.
    """

    column: int
    n_levels: int
    edges: Floats | None = None  # None for a categorical column


class Encoding(NamedTuple):
    """Features that are looked up by the levels of one column, or of a crossing of several.

    A row's key has its levels for digits: `level[0] * n_levels[1] + level[1]`, and so on.
    """

    factors: tuple[Factor, ...]
    keys: NDArray[np.int64]  # in increasing order
    values: NDArray[np.float32]  # [key, feature], and a last row for every other key
    # If given, the features are this number's level less the values; NaN where it is missing.
    centred: Factor | None = None


@dataclass(frozen=True, eq=False)
class FeatureMap:
    """The features are the `numbers`, and then those of each encoding."""

    numbers: tuple[Number, ...]
    encodings: tuple[Encoding, ...]

    def __getstate__(self) -> Fields:
        return {"numbers": self.numbers, "encodings": self.encodings}

    def transform(self, X: Matrix, pool: ThreadPool) -> Floats:
        """[row, feature], for a table that is encoded with `UNSEEN`."""
        return self._transformer.transform(X, pool)

    @cached_property
    def sources(self) -> list[tuple[int, ...]]:
        """The columns behind each feature."""
        found: list[Any] = [(number.column,) for number in self.numbers]
        for factors, _, values, centred in self.encodings:
            found += [tuple(one.column for one in (*factors, centred) if one)] * values.shape[1]
        return found

    def to_columns(self, by_feature: Floats, n_columns: int) -> Floats:
        """Add up amounts on the last axis by column. Crossed columns share theirs equally."""
        by_column = np.zeros((*by_feature.shape[:-1], n_columns))
        for feature, columns in enumerate(self.sources):
            for column in columns:
                by_column[..., column] += by_feature[..., feature] / len(columns)
        return by_column

    @cached_property
    def _transformer(self) -> Transformer:
        return Transformer(self.numbers, self.encodings)
