"""The checked arguments of `fit`, and what passes between a base learner and the loop."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_random_state

from csboost._limits import CLASSES, ROWS
from csboost._schema import input_attributes
from csboost._table import Table, read_table, warn_if_misaligned
from csboost._targets import check_labels, check_row_values, encode_labels

_LEAST_SHARE = 1e-300  # of the total weight, so that no row's share of it underflows


@dataclass(frozen=True)
class TrainingSet:
    """A table's rows of non-zero weight. `y` and `weights` cover those rows only."""

    table: Table
    rows: NDArray[np.intp] | None  # None for all
    classes: NDArray[Any]
    y: NDArray[np.int32]
    weights: NDArray[np.float64]  # counts of rows
    class_weights: NDArray[np.float64]
    attributes: dict[str, Any]  # what every estimator fitted on it gets

    @property
    def total(self) -> float:
        return float(self.class_weights.sum())


class Counts(NamedTuple):
    """The histogram of all rows, in whole numbers of one unit of weight for each class."""

    root: NDArray[np.int64]
    units: NDArray[np.float64]


class RowWeights(NamedTuple):
    """Row i counts as `values[i] * scale` rows."""

    values: NDArray[np.float64]
    scale: float
    class_totals: NDArray[np.float64]  # of `values`
    counts: Counts | None = None  # in place of both arrays, where binned rows hold the weights


class Learner(Protocol):
    """A base estimator bound to one training set, which it has prepared once."""

    def fit(self, weights: RowWeights, seed: int) -> Any:
        """A new fitted estimator."""

    def classify(self) -> NDArray[np.int32]:
        """The class that the last one gives to each training row; the caller may overwrite it."""


def read_training_set(X: Any, y: Any, sample_weight: ArrayLike | None) -> TrainingSet:
    table = read_table(X)
    n_rows = table.shape[0]
    ROWS.check(n_rows, "X")
    labels = check_labels(y, n_rows)
    warn_if_misaligned(table, y, "y")
    rows = None
    if sample_weight is None:
        weights = np.broadcast_to(1.0, n_rows)
    else:
        weights = check_row_values(sample_weight, n_rows, "sample_weight")
        warn_if_misaligned(table, sample_weight, "sample_weight")
        if not weights.all():
            rows = np.flatnonzero(weights)
            labels, weights = labels[rows], weights[rows]
        if weights.sum() < len(weights):
            weights /= weights.sum()
            weights *= len(weights)
        np.maximum(weights, _LEAST_SHARE * weights.sum(), out=weights)
    classes, codes = encode_labels(labels)
    check_classes(classes, some_deleted=rows is not None)
    if sample_weight is None:
        class_weights = np.bincount(codes).astype(np.float64)
    else:
        class_weights = np.bincount(codes, weights).astype(np.float64)
    attributes = {**input_attributes(table), "classes_": classes}
    return TrainingSet(table, rows, classes, codes, weights, class_weights, attributes)


def check_classes(classes: NDArray[Any], *, some_deleted: bool) -> None:
    CLASSES.check(len(classes), "y")
    if len(classes) < 2:
        among = " among the rows of non-zero sample_weight" if some_deleted else ""
        raise ValueError(
            f"y holds only one class{among}, {classes.tolist()[0]!r}; at least two are needed."
        )


def given_weights(data: TrainingSet) -> RowWeights:
    """The user's own weights, for a learner that is not being boosted."""
    values = np.ascontiguousarray(data.weights)
    return RowWeights(values, 1.0, data.class_weights)


def set_fitted(estimator: Any, attributes: dict[str, Any]) -> None:
    """Replace the fitted state in one step, so that a fit that fails leaves the last one whole."""
    for name in [name for name in vars(estimator) if name.endswith("_") and name[0] != "_"]:
        delattr(estimator, name)
    vars(estimator).update(attributes)


def draw_seeds(random_state: Any, n: int) -> Iterator[int]:
    try:
        generator = check_random_state(random_state)
    except ValueError as error:
        raise ValueError(f"random_state: {error}") from None
    return (generator.randint(2**31 - 1) for _ in range(n))
