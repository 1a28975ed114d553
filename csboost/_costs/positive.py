"""Which class is the positive one."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from csboost._store.state import parameters_of
from csboost._utils.recoding import EXPLANATION, find_recoding
from csboost._utils.warnings import warn

_TIE = 1e-12  # totals this close differ only by the order of summation
# With the rarest class above this share of the two rarest, samples may disagree on which it is.
_CLOSE_SHARE = 0.45


def positive_index(classes: NDArray[Any], class_weights: ArrayLike, pos_label: Any) -> int:
    """Return the index of `pos_label`, else of the lightest class (the later one on a tie).

    A class of no weight has had its rows deleted, so it is never the default.
    """
    if pos_label is not None:
        known = classes.tolist()
        if not is_label(pos_label) or pos_label not in known:
            raise ValueError(f"pos_label={pos_label!r} is not one of the labels {known}.")
        return known.index(pos_label)
    weights = np.asarray(class_weights, dtype=np.float64)
    weights = np.where(weights > 0, weights, np.inf)
    return int(np.flatnonzero(weights <= weights.min() * (1 + _TIE))[-1])


def is_label(value: Any) -> bool:
    """Whether this is one value, such as a number, a string or a member of a `StrEnum`."""
    return isinstance(value, str) or np.isscalar(value)


def is_close_call(class_weights: NDArray[Any]) -> bool:
    """Whether another sample of these data could well have another rarest class."""
    rarest, second = np.sort(class_weights[class_weights > 0])[:2]
    return bool(rarest > _CLOSE_SHARE * (rarest + second))


def positive_for_fit(
    estimator: Any, classes: NDArray[Any], class_weights: NDArray[Any], used_by: str | None = None
) -> int:
    """`positive_index` for an estimator's `fit`, which objects if the user may mean another class.

    `used_by` names an argument other than `cost` that was given and applies to the positive class.
    """
    known = classes.tolist()
    pos_label, cost = (getattr(estimator, name, None) for name in ("pos_label", "cost"))
    if isinstance(cost, Mapping):
        _refuse_recoded("cost", list(cost), known)
    if is_label(pos_label):
        _refuse_recoded("pos_label", [pos_label], known)
    positive = positive_index(classes, class_weights, pos_label)
    kind: type = type(estimator)
    if isinstance(cost, Real) and cost not in (1, parameters_of(kind).get("cost")):
        used_by = f"cost={cost}"
    if pos_label is not None:
        _warn_if_moved(known, class_weights, positive)
    elif used_by:
        _warn_if_doubtful(known, class_weights, positive, used_by)
    return positive


def _refuse_recoded(name: str, labels: list[Any], known: list[Any]) -> None:
    unknown = [label for label in labels if label not in known]
    if unknown and find_recoding(known):
        raise ValueError(f"{name} names {unknown}, but fit got the labels {known}. {EXPLANATION}")


def _warn_if_moved(known: list[Any], class_weights: NDArray[Any], positive: int) -> None:
    """A `pos_label` that is both one of the user's labels and the code of another."""
    if (recoding := find_recoding(known)) is None:
        return
    if recoding.labels is None:
        if class_weights[positive] > class_weights.min() and not is_close_call(class_weights):
            warn(f"pos_label={positive} is not the rarest class here. {EXPLANATION}")
    elif positive in recoding.labels and recoding.labels[positive] != positive:
        meant = recoding.labels[positive]
        warn(f"pos_label={positive} now stands for your label {meant!r}. {EXPLANATION}")


def _warn_if_doubtful(
    known: list[Any], class_weights: NDArray[Any], positive: int, used_by: str
) -> None:
    recoding = find_recoding(known)
    labels = known if recoding is None or recoding.labels is None else recoding.labels
    # Of these labels, False and True among them, 1 is positive by custom.
    is_customary = labels in ([0, 1], [-1, 1])
    if is_customary and positive == 1:
        return
    if is_close_call(class_weights):
        why = "although no class is clearly the rarest, as after a sampler has balanced them"
    elif is_customary and recoding is None:
        why = f"because it is rarer than {labels[1]!r}"
    else:
        return
    warn(
        f"{used_by} applies to the class {labels[positive]!r}, which is taken as positive {why}. "
        "Pass pos_label to say which class you mean."
    )
