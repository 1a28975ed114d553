"""Which class is the positive one: `pos_label`, else the rarer, unless that is in doubt."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from csboost._costs.expressions import is_number
from csboost._data.training import ClassSummary
from csboost._store.state import parameters_of
from csboost._utils.wrappers import inside, nested, recodes_labels

_TIE = 1e-12  # totals this close differ only by the order of summation
# With the rarest class above this share of the two rarest, samples may disagree on which it is.
_CLOSE_SHARE = 0.45
_RARE_ZERO = 1 / 3  # a class 0 with up to this share is taken for a recoded "bad" or "fraud"
_SAME_ODDS = 1.25  # a prevalence within this factor of the rows' odds says that they are real
_MOST_LISTED = 10


def choose_positive(
    classes: NDArray[Any],
    class_weights: ArrayLike,
    pos_label: Any = None,
    *,
    used_by: Sequence[str] = (),
    class_rows: ArrayLike | None = None,
    estimator: Any = None,
) -> int:
    """The positive class's index. A choice in doubt is an error if a setting depends on it.

    `used_by` names those settings. `class_rows` counts each class's rows of non-zero weight.
    `estimator`, fitted or not, is asked for its own choice through any depth of wrappers.
    """
    if pos_label is None:
        pos_label = named_positive(estimator, classes)
    if pos_label is not None:
        return positive_index(classes, class_weights, pos_label)
    rarest = positive_index(classes, class_weights, None)
    fitted = _find(estimator, classes, "pos_label_")
    positive = rarest if fitted is None else positive_index(classes, class_weights, fitted)
    # A model that was fitted with such a setting has had its choice checked.
    if fitted is not None and nested_settings(estimator):
        return positive
    if fitted is None:
        for layer in nested(estimator):
            _check_own_settings(layer, classes, class_weights, class_rows)
    if not used_by:
        return positive
    why = doubt(classes, class_weights, class_rows)
    if fitted is not None and len(classes) == 2:
        is_clear = why is None and np.count_nonzero(class_weights) == 2
        why = None
        if is_clear and positive != rarest:
            why = f"the model took {fitted!r}, which is the larger class in these rows"
    if why is not None:
        raise doubt_error(used_by[0], why, classes, class_weights, class_rows)
    return positive


def positive_of_summary(estimator: Any, summary: ClassSummary) -> int:
    """`choose_positive` for one of our estimators' `fit`, by its own parameters."""
    class_rows = getattr(summary, "class_rows", None)
    return positive_for_fit(
        estimator, summary.classes, summary.class_weights, class_rows=class_rows
    )


def positive_for_fit(
    estimator: Any,
    classes: NDArray[Any],
    class_weights: NDArray[Any],
    used_by: str | None = None,
    *,
    class_rows: ArrayLike | None = None,
) -> int:
    """`choose_positive` for an estimator's `fit`, by its own parameters and `used_by`."""
    pos_label = getattr(estimator, "pos_label", None)
    if pos_label is None:
        _check_own_settings(estimator, classes, class_weights, class_rows)
    settings = [used_by] if used_by else []
    return choose_positive(
        classes, class_weights, pos_label, used_by=settings, class_rows=class_rows
    )


def positive_index(classes: NDArray[Any], class_weights: ArrayLike, pos_label: Any) -> int:
    """Return the index of `pos_label`, else of the lightest class (the later one on a tie).

    A class of no weight has had its rows deleted, so it is never the default.
    """
    if pos_label is not None:
        known = classes.tolist()
        if not is_label(pos_label) or pos_label not in known:
            raise ValueError(
                f"pos_label={pos_label!r} is not one of the labels {known}.{recoding_advice(known)}"
            )
        return known.index(pos_label)
    weights = np.asarray(class_weights, dtype=np.float64)
    weights = np.where(weights > 0, weights, np.inf)
    return int(np.flatnonzero(weights <= weights.min() * (1 + _TIE))[-1])


def named_positive(estimator: Any, classes: NDArray[Any]) -> Any:
    """The outermost `pos_label` that is set in an estimator or inside it, or None."""
    return _find(estimator, classes, "pos_label")


def cost_settings(cost: Any = None, **outcome_costs: Any) -> list[str]:
    """Those of the cost arguments that are given and depend on the positive class."""
    given = [name for name, value in outcome_costs.items() if value is not None]
    return [f"cost={cost}", *given] if is_number(cost) and cost != 1 else given


def nested_settings(estimator: Any) -> list[str]:
    """`settings_of` an estimator and those inside it, where they name no `pos_label` themselves."""
    unnamed = [layer for layer in nested(estimator) if vars(layer).get("pos_label") is None]
    return [setting for layer in unnamed for setting in settings_of(layer)]


def settings_of(estimator: Any) -> list[str]:
    """Those of an estimator's own parameters that are set and depend on the positive class."""
    own = vars(estimator)
    if "pos_label" not in own:
        return []
    settings = cost_settings(own.get("cost"))
    kind: type = type(estimator)
    if settings and own["cost"] == parameters_of(kind).get("cost"):
        settings = []
    return settings + [
        name for name in ("prevalence", "monotonic_cst") if own.get(name) is not None
    ]


def doubt(
    classes: NDArray[Any],
    class_weights: ArrayLike,
    class_rows: ArrayLike | None = None,
    *,
    prevalence: float | None = None,
    is_constrained: bool = False,
) -> str | None:
    """Why the rarer class may not be the one that the user means, or None if it surely is."""
    weights = np.asarray(class_weights, dtype=np.float64)
    present = np.flatnonzero(weights > 0)
    if len(present) != 2:
        return "there is only one class" if len(present) < 2 else "there are more than two classes"
    labels, (first, second) = classes[present].tolist(), weights[present].tolist()
    is_second_rarer = second <= first * (1 + _TIE)
    share = min(first, second) / (first + second)
    if class_rows is not None:
        rows = np.asarray(class_rows)[present]
        if rows[0] != rows[1] and (rows[1] < rows[0]) != is_second_rarer:
            return "the rows and their weights disagree on which class is the rarer"
    if labels in ([0, 1], [-1, 1]):  # which False and True equal
        if not is_second_rarer and (share > _RARE_ZERO or prevalence is not None or is_constrained):
            return f"{labels[1]!r} is positive by custom, yet {labels[0]!r} is the rarer"
        return None
    if share > _CLOSE_SHARE:
        return "neither class is clearly the rarer, as after a sampler has balanced them"
    if prevalence is not None:
        odds_ratio = prevalence / (1 - prevalence) * (1 - share) / share
        if not 1 / _SAME_ODDS <= odds_ratio <= _SAME_ODDS:
            return "prevalence says that the classes' shares of these rows are not the real ones"
    return None


def doubt_error(
    setting: str,
    why: str,
    classes: NDArray[Any],
    class_weights: ArrayLike,
    class_rows: ArrayLike | None = None,
    advice: str = "Pass pos_label to say which class you mean",
) -> ValueError:
    """The error for a `doubt`. It lists the classes, so that a mistyped label shows."""
    weights = np.asarray(class_weights, dtype=np.float64)
    rows = weights if class_rows is None else np.asarray(class_rows)
    labels, listed = classes.tolist(), []
    for k in np.argsort(-rows, kind="stable")[:_MOST_LISTED]:
        count = f"{rows[k]:,.0f} row{'' if rows[k] == 1 else 's'}"
        weight = "" if rows[k] == weights[k] else f" of weight {weights[k]:,.6g}"
        listed.append(f"{labels[k]!r} ({count}{weight})")
    if len(labels) > _MOST_LISTED:
        listed.append(f"{len(labels) - _MOST_LISTED:,} more")
    typo = ", or correct a label that is mistyped" if len(labels) > 2 else ""
    return ValueError(
        f"The positive class, which matters for {setting}, is in doubt: {why}. The classes are "
        f"{', '.join(listed)}. {advice}{typo}."
    )


def check_prevalence(prevalence: Any) -> float | None:
    if prevalence is None:
        return None
    if not is_number(prevalence) or not 0 < float(prevalence) < 1:
        raise ValueError(
            "prevalence must be None, or the positive class's share of the rows, above 0 and "
            f"below 1; got {prevalence!r}."
        )
    return float(prevalence)


def is_label(value: Any) -> bool:
    """Whether this is one value, such as a number, a string or a member of a `StrEnum`."""
    return isinstance(value, str) or np.isscalar(value)


def is_close_call(class_weights: NDArray[Any]) -> bool:
    """Whether another sample of these data could well have another rarest class."""
    rarest, second = np.sort(class_weights[class_weights > 0])[:2]
    return bool(rarest > _CLOSE_SHARE * (rarest + second))


def recoding_advice(known: list[Any]) -> str:
    """For an error about an unknown label, where the known ones may be a wrapper's codes."""
    if not all(type(label) is int and label == code for code, label in enumerate(known)):
        return ""
    return (
        " If y has other labels, a wrapper has recoded them: scikit-learn's Voting, Stacking and "
        "Bagging classifiers, and cross_val_predict for scores, pass on 0, 1, ... for the sorted "
        "labels. Inside those, name a class by its code."
    )


def _check_own_settings(
    estimator: Any, classes: NDArray[Any], class_weights: ArrayLike, class_rows: ArrayLike | None
) -> None:
    if not (settings := settings_of(estimator)):
        return
    why = doubt(
        classes,
        class_weights,
        class_rows,
        prevalence=check_prevalence(getattr(estimator, "prevalence", None)),
        is_constrained="monotonic_cst" in settings,
    )
    if why is not None:
        raise doubt_error(" and ".join(settings), why, classes, class_weights, class_rows)


def _find(estimator: Any, classes: NDArray[Any], attribute: str) -> Any:
    if not hasattr(estimator, "get_params"):
        return None
    if (label := vars(estimator).get(attribute)) is not None:
        return label
    is_recoded = recodes_labels(estimator)
    for inner in inside(estimator):
        if (label := _find(inner, classes, attribute)) is not None:
            is_code = is_recoded and label in range(len(classes))
            return classes.tolist()[int(label)] if is_code else label
    return None
