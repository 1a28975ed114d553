"""The checked arguments of `fit`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from csboost._data.alignment import check_aligned
from csboost._data.names import input_attributes
from csboost._data.table import Table, read_table
from csboost._data.targets import check_labels, check_row_values, encode_labels
from csboost._utils.limits import CLASSES, ROWS
from csboost._utils.warnings import warn

_MANY_CLASSES = 20
_LEAST_SHARE = 1e-300  # of the total weight, so that no row's share of it underflows


@dataclass(frozen=True)
class ClassSummary:
    """What a fit knows of its rows without holding them."""

    classes: NDArray[Any]
    class_weights: NDArray[np.float64]  # counts of rows
    attributes: dict[str, Any]  # what every estimator fitted on them gets

    @property
    def total(self) -> float:
        return float(self.class_weights.sum())


@dataclass(frozen=True)
class TrainingSet(ClassSummary):
    """A table's rows of non-zero weight. `y` and `weights` cover those rows only."""

    table: Table
    rows: NDArray[np.intp] | None  # None for all
    y: NDArray[np.int32]
    weights: NDArray[np.float64]  # counts of rows


def read_training_set(
    X: Any, y: Any, sample_weight: ArrayLike | None, *, allow_sparse: bool = False
) -> TrainingSet:
    table = read_table(X, allow_sparse=allow_sparse)
    n_rows = table.shape[0]
    ROWS.check(n_rows, "X")
    labels = check_labels(y, n_rows)
    check_aligned(X=table.native, y=y)
    rows = None
    if sample_weight is None:
        weights = np.broadcast_to(1.0, n_rows)
    else:
        weights = check_row_values(sample_weight, n_rows, "sample_weight")
        check_aligned(X=table.native, sample_weight=sample_weight)
        if not weights.all():
            rows = np.flatnonzero(weights)
            labels, weights = labels[rows], weights[rows]
        if weights.sum() < len(weights):
            weights /= weights.sum()
            weights *= len(weights)
        np.maximum(weights, _LEAST_SHARE * weights.sum(), out=weights)
    classes, codes = encode_labels(labels)
    check_classes(classes, some_deleted=rows is not None)
    if len(classes) > max(_MANY_CLASSES, len(codes) / 4):
        warn(
            f"y has {len(classes):,} classes in {len(codes):,} rows. If it is an amount or an "
            "identifier, and not a class label, group its values or use a regressor."
        )
    if sample_weight is None:
        class_weights = np.bincount(codes).astype(np.float64)
    else:
        class_weights = np.bincount(codes, weights).astype(np.float64)
    attributes = {**input_attributes(table), "classes_": classes}
    return TrainingSet(classes, class_weights, attributes, table, rows, codes, weights)


def check_classes(classes: NDArray[Any], *, some_deleted: bool) -> None:
    CLASSES.check(len(classes), "y")
    if len(classes) < 2:
        among = " among the rows of non-zero sample_weight" if some_deleted else ""
        raise ValueError(
            f"y holds only one class{among}, {classes.tolist()[0]!r}; at least two are needed."
        )
