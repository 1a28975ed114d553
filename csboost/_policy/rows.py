"""The rows that a policy is fitted or recalibrated on."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from csboost._costs.estimators import own_prevalence, prevalence_factors
from csboost._costs.positive import choose_positive
from csboost._data.alignment import check_aligned
from csboost._data.groups_and_time import group_codes, read_time, resolve_groups_and_time
from csboost._data.known_labels import read_known_labels, read_row_counts
from csboost._data.selection import table_of
from csboost._data.targets import check_labels, encode_labels
from csboost._data.training import check_classes
from csboost._policy.periods import Codes
from csboost._utils.indexing import rows_of
from csboost._utils.limits import ROWS
from csboost._utils.typing import Floats

Mask = NDArray[np.bool_]

_CHANCE = 3  # standard errors, within which the rows' rate may differ from a prevalence by luck


@dataclass(frozen=True)
class Rows:
    """The checked arguments of `fit`."""

    X: Any
    classes: NDArray[Any]
    y: Codes
    weights: Floats
    is_weighted: bool
    groups: Codes | None
    time: Floats | None
    positions: Codes  # in the table that the user gave
    found_groups: Codes | None = None  # in place of `groups`, but not for the estimator

    def __len__(self) -> int:
        return len(self.y)

    @property
    def class_weights(self) -> Floats:
        return np.bincount(self.y, self.weights, len(self.classes)).astype(np.float64)

    @property
    def class_rows(self) -> Codes:
        return np.bincount(self.y[self.weights > 0], minlength=len(self.classes))

    def take(self, mask: Mask) -> Self:
        if mask.all():
            return self
        return replace(
            self,
            X=_take(self.X, np.flatnonzero(mask)),
            y=self.y[mask],
            weights=self.weights[mask],
            groups=None if self.groups is None else self.groups[mask],
            time=None if self.time is None else self.time[mask],
            found_groups=None if self.found_groups is None else self.found_groups[mask],
            positions=self.positions[mask],
        )

    def class_volumes(self, estimator: Any) -> Floats:
        """How many real rows one row of each class stands for.

        An estimator's `prevalence` says that some classes were down-sampled, and by how much.
        """
        prevalence, weights = own_prevalence(estimator), self.class_weights
        if prevalence is None:
            return np.ones(len(weights))
        positive = choose_positive(self.classes, weights, estimator=estimator)
        error = np.sqrt(prevalence * (1 - prevalence) / len(self))
        rate = weights[positive] / weights.sum()
        if abs(rate - prevalence) <= _CHANCE * error or rate in (0, 1):
            return np.ones(len(weights))
        factors = prevalence_factors(prevalence, weights, positive)
        return factors / factors.min()


def read_rows(
    X: Any, y: Any, sample_weight: Any, groups: Any, time: Any, classes: NDArray[Any] | None
) -> Rows:
    """`classes` are those of an estimator that is already fitted, or None."""
    n_rows = _count_rows(X)
    ROWS.check(n_rows, "X")
    labels = check_labels(y, n_rows)
    _, groups, time = resolve_groups_and_time(X, groups, time)
    check_aligned(X=X, y=y, sample_weight=sample_weight, groups=groups, time=time)
    codes: NDArray[Any]
    if classes is None:
        classes, codes = encode_labels(labels)
        weights = read_row_counts(sample_weight, n_rows)
        is_kept = np.bincount(codes, weights) > 0
        # The rows of a class that is dropped have no weight, so any code will do for them.
        classes, codes = classes[is_kept], (np.cumsum(is_kept) - 1).clip(0)[codes]
        check_classes(classes, some_deleted=not weights.all())
    else:
        codes, weights = read_known_labels(labels, sample_weight, classes, n_rows)
    return Rows(
        X,
        classes,
        codes.astype(np.intp),
        weights,
        sample_weight is not None,
        None if groups is None else group_codes(groups, n_rows),
        None if time is None else read_time(time, n_rows),
        np.arange(n_rows),
    )


def _count_rows(X: Any) -> int:
    """X need not be a table, as long as the estimator takes it."""
    is_sequence = isinstance(X, list | tuple) or getattr(X, "ndim", 0) not in (0, 2)
    return len(X) if is_sequence and len(X) else table_of(X).shape[0]


def _take(X: Any, rows: Codes) -> Any:
    if issparse(X):
        return X.tocsr()[rows]
    return rows_of(X if hasattr(X, "__getitem__") else np.asarray(X), rows)
