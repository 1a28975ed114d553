"""What every kind of feature provides, and a model's features together."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from csboost._core.gbdt.features import Transformer
from csboost._core.thread_pool import ThreadPool
from csboost._utils.typing import Fields, Floats, Matrix

if TYPE_CHECKING:
    from csboost._costboost.features.training import ClassTraining, TableTraining


class FeatureGraph(Protocol):
    """The ONNX graph that an encoder writes to. A tensor goes by its name."""

    def column(self, position: int) -> str:
        """One column of the encoded table, as doubles of shape [row, 1]."""

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """An operator's output. Any input that is not text is a constant."""

    def cast(self, values: str, dtype: type) -> str: ...

    def reshape(self, values: str, *shape: int) -> str: ...

    def place_among(self, keys: str, known: NDArray[np.int64]) -> str:
        """Each key's position among the `known` ones, or -1."""


class FeatureEncoder(ABC):
    """Makes one or a few features from some of the user's columns.

    It is fitted as a `NumericEncoder`, as a `FoldEncoder`, or between the two as a `WordScore`.
    """

    kind: ClassVar[str]  # its name in a saved model, which never changes

    @property
    @abstractmethod
    def columns(self) -> tuple[int, ...]:
        """The user's columns that its features are credited to, in equal shares."""

    @property
    def width(self) -> int:
        return 1

    def select(self, is_used: NDArray[np.bool_]) -> Self:
        """With only some of its features, at least one."""
        return self

    def describe(self, names: Sequence[str]) -> str | None:
        """For the user, if it combines columns."""
        return None

    @abstractmethod
    def add_to(self, transformer: Transformer) -> None:
        """Have the kernel make its features for new rows."""

    @abstractmethod
    def export(self, graph: FeatureGraph) -> str:
        """The same features, as doubles of shape [row, feature]."""

    @abstractmethod
    def pack(self) -> Fields:
        """As plain data (docs/model-format.md)."""

    @classmethod
    @abstractmethod
    def unpack(cls, packed: Fields) -> Self: ...

    @classmethod
    @abstractmethod
    def check(cls, packed: Fields, n_categories: NDArray[np.intp]) -> int:
        """Refuse what no fit wrote, and return the width. A numeric column has -1 categories."""


class NumericEncoder(FeatureEncoder):
    """One feature that is a function of a row's own numbers, and so the same in every fold.

    It is chosen on the sample, and binned with the table, once for all classes.
    """

    @classmethod
    @abstractmethod
    def fit(cls, training: "TableTraining") -> list[Self]: ...

    @abstractmethod
    def moved(self, place: Mapping[int, int]) -> Self:
        """For a table that has column j at `place[j]`."""

    def direction(self, monotonic: NDArray[np.int8]) -> int:
        """The constraint on its feature, given those on the columns."""
        return 0


class FoldEncoder(FeatureEncoder):
    """Features that are learnt from other rows, so that a training row gets them out of fold."""

    @classmethod
    @abstractmethod
    def fit(cls, training: "ClassTraining") -> None:
        """Add any encoders of this kind to `training.features`, and their bins to its rows."""


@dataclass(frozen=True, eq=False)
class FeatureMap:
    """The features of each encoder in turn."""

    encoders: tuple[FeatureEncoder, ...]

    def __getstate__(self) -> Fields:
        return {"encoders": self.encoders}

    def transform(self, X: Matrix, pool: ThreadPool) -> Floats:
        """[row, feature], for a table that is encoded with `UNSEEN`."""
        return self.transformer.transform(X, pool)

    @cached_property
    def sources(self) -> list[tuple[int, ...]]:
        """The columns behind each feature."""
        return [one.columns for one in self.encoders for _ in range(one.width)]

    def to_columns(self, by_feature: Floats, n_columns: int) -> Floats:
        """Add up amounts on the last axis by column."""
        by_column = np.zeros((*by_feature.shape[:-1], n_columns))
        for feature, columns in enumerate(self.sources):
            for column in columns:
                by_column[..., column] += by_feature[..., feature] / len(columns)
        return by_column

    def select(self, used: NDArray[np.integer]) -> "FeatureMap":
        """The map that gives only these features, which are in increasing order."""
        is_used = np.zeros(len(self.sources), bool)
        is_used[used] = True
        encoders, start = [], 0
        for encoder in self.encoders:
            own = is_used[start : start + encoder.width]
            if own.any():
                encoders.append(encoder.select(own))
            start += encoder.width
        return FeatureMap(tuple(encoders))

    @cached_property
    def transformer(self) -> Transformer:
        transformer = Transformer()
        for encoder in self.encoders:
            encoder.add_to(transformer)
        return transformer


class BinnedFeature(NamedTuple):
    """What the trees need to know of a feature."""

    edges: Floats  # a value's bin is the count of the edges below it
    monotonic: int = 0
    is_first_missing: bool = False  # whether its first bin stands for a missing category
    is_code: bool = False  # whether its values only number a few categories


@dataclass
class FeatureSet:
    """The features of one class's model while it is fitted, in the order of the rows' bins."""

    encoders: list[FeatureEncoder] = field(default_factory=list)
    binned: list[BinnedFeature] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.binned)

    def add(self, encoder: FeatureEncoder, binned: list[BinnedFeature]) -> None:
        self.encoders.append(encoder)
        self.binned += binned

    @property
    def all(self) -> NDArray[np.int32]:
        return np.arange(len(self), dtype=np.int32)

    @property
    def n_bins(self) -> NDArray[np.int32]:
        return np.array([len(one.edges) + 1 for one in self.binned], np.int32)

    @property
    def monotonic(self) -> NDArray[np.int8]:
        return np.array([one.monotonic for one in self.binned], np.int8)

    @property
    def first_known(self) -> NDArray[np.int8]:
        """Each feature's first bin that holds known values."""
        return np.array([one.is_first_missing for one in self.binned], np.int8)

    def thresholds(self, features: NDArray[np.integer], cuts: NDArray[np.integer]) -> Floats:
        """Of splits after these bins. One after the last parts the known from the missing."""
        edges = [np.append(one.edges, np.inf) for one in self.binned]
        starts = np.cumsum([0, *map(len, edges)])
        return np.concatenate([[], *edges])[starts[features] + cuts]

    def feature_map(self, used: NDArray[np.integer]) -> FeatureMap:
        return FeatureMap(tuple(self.encoders)).select(used)
