"""True and predicted labels, checked and put in one coding."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.exceptions import UndefinedMetricWarning

from csboost._costs.positive import choose_positive, doubt, is_close_call, is_label
from csboost._data.alignment import check_aligned
from csboost._data.targets import check_labels, check_row_values, encode_labels
from csboost._utils.warnings import warn


@dataclass(frozen=True)
class Outcomes:
    """Each row's true and predicted index in `classes`, and its weight."""

    classes: NDArray[Any]
    true: NDArray[np.intp]
    predicted: NDArray[np.intp]
    weights: NDArray[np.float64]

    def per_class(self, values: NDArray[np.float64]) -> NDArray[Any]:
        """Add up one value per row within each true class."""
        return np.bincount(self.true, values, minlength=len(self.classes))

    def recalls(self) -> NDArray[Any]:
        """Return the recall of each class that has weight."""
        totals = self.per_class(self.weights)
        right = self.per_class(self.weights * (self.true == self.predicted))
        return right[totals > 0] / totals[totals > 0]

    def confusion(self, positive: int) -> tuple[float, float, float, float]:
        """Return the weight on TP, FN, FP and TN, for one class against the rest."""
        cell = 2 * (self.true != positive) + (self.predicted != positive)
        tp, fn, fp, tn = np.bincount(cell, self.weights, minlength=4).tolist()
        return tp, fn, fp, tn

    def positive(self, pos_label: Any, used_by: Sequence[str] = ()) -> int:
        """Return the index of the positive class; see `positive_of_truth`."""
        return positive_of_truth(self.classes, self.true, self.weights, pos_label, used_by)


def read_outcomes(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    sample_weight: ArrayLike | None,
    *,
    labels: ArrayLike | None = None,
    pos_label: Any = None,
    **per_row: Any,
) -> Outcomes:
    """Check a metric's arguments. The classes are `labels`, else those seen, sorted."""
    true_classes, true, weights = read_truth(y_true, sample_weight)
    predicted_classes, predicted = encode_labels(check_labels(y_pred, len(true), name="y_pred"))
    check_aligned(y_true=y_true, y_pred=y_pred, sample_weight=sample_weight, **per_row)
    seen = true_classes.tolist(), predicted_classes.tolist()
    is_text = isinstance(seen[0][0], str)
    if isinstance(seen[1][0], str) != is_text:
        raise ValueError(f"y_true has the labels {seen[0]} but y_pred has {seen[1]}.")
    known = sorted({*seen[0], *seen[1]})
    if labels is not None:
        given = check_labels(labels, name="labels").tolist()
        if len(set(given)) < len(given) or not set(known) <= set(given):
            raise ValueError(f"labels must list each class once, {known} among them; got {given}.")
        known = given
    elif len(known) == 1 and is_label(pos_label) and isinstance(pos_label, str) == is_text:
        known = sorted({*known, pos_label})  # a fold may have no positive row at all
    index = {label: code for code, label in enumerate(known)}
    true_codes, predicted_codes = (np.array([index[label] for label in part]) for part in seen)
    return Outcomes(
        np.array(known, dtype=object), true_codes[true], predicted_codes[predicted], weights
    )


def read_truth(
    y_true: ArrayLike, sample_weight: ArrayLike | None, name: str = "y_true"
) -> tuple[NDArray[Any], NDArray[np.int32], NDArray[np.float64]]:
    """Return the sorted classes, and each row's class index and weight."""
    classes, codes = encode_labels(check_labels(y_true, name=name))
    if len(codes) == 0:
        raise ValueError(f"{name} has no rows.")
    if sample_weight is None:
        return classes, codes, np.ones(len(codes))
    return classes, codes, check_row_values(sample_weight, len(codes), "sample_weight")


def positive_of_truth(
    classes: NDArray[Any],
    codes: NDArray[Any],
    weights: NDArray[np.float64],
    pos_label: Any,
    used_by: Sequence[str] = (),
) -> int:
    """The positive class of a metric, which sees one fold at a time. `used_by` names its costs."""
    class_weights = np.bincount(codes, weights, len(classes))
    if pos_label is None and np.count_nonzero(class_weights) < 2:
        raise ValueError(
            f"y_true holds only the class {classes.tolist()[class_weights.argmax()]!r}, so the "
            "positive class cannot be inferred; pass pos_label."
        )
    class_rows = np.bincount(codes, weights > 0, len(classes))
    positive = choose_positive(
        classes, class_weights, pos_label, used_by=used_by, class_rows=class_rows
    )
    if pos_label is None and is_close_call(class_weights) and doubt(classes, class_weights):
        warn(
            f"No class is clearly the rarest in y_true. {classes.tolist()[positive]!r} is taken as "
            "positive, but another sample of these data may give another; pass pos_label."
        )
    return positive


def warn_undefined(measure: str, reason: str) -> None:
    """Say why a public metric returns NaN."""
    warnings.warn(
        f"{measure} is undefined, and set to NaN: {reason}.", UndefinedMetricWarning, stacklevel=3
    )
