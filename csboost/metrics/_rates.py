"""Measures of the confusion matrix (Sun et al. 2007, section 2.3)."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from csboost._utils.params import check_option
from csboost.metrics._outcomes import read_outcomes, warn_undefined


def confusion_rates(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    pos_label: Any = None,
    sample_weight: ArrayLike | None = None,
    zero_division: float = np.nan,
    rate: str | None = None,
) -> Any:
    """Return the six rates of the confusion matrix, for the positive class against the rest.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_rows,)
        True and predicted labels.
    pos_label : label, default=None
        The positive class. None is the class of least weight in `y_true`.
    sample_weight : array-like of shape (n_rows,), default=None
        How many rows each row counts for.
    zero_division : float, default=nan
        The value of a rate whose denominator is zero.
    rate : str, default=None
        Return only this one, as a number, which is what `make_scorer` needs.

    Returns
    -------
    dict, or float
        "tpr" (recall), "tnr" (specificity), "fpr", "fnr", "ppv" (precision) and "npv".
    """
    if not isinstance(zero_division, Real):
        raise ValueError(f"zero_division must be a number or NaN; got {zero_division!r}.")
    outcomes = read_outcomes(y_true, y_pred, sample_weight, pos_label=pos_label)
    found = rates(*outcomes.confusion(outcomes.positive(pos_label)), zero_division)
    return found if rate is None else found[check_option("rate", rate, tuple(found))]


def g_mean_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    pos_label: Any = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return the geometric mean of the classes' recalls (Sun et al. 2007, Eq. 2.6).

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_rows,)
        True and predicted labels.
    pos_label : label, default=None
        With more than two classes, score this one against all the others together. With two
        it makes no difference.
    sample_weight : array-like of shape (n_rows,), default=None
        How many rows each row counts for.

    Returns
    -------
    float
        From 0 to 1; NaN, with a warning, if `y_true` holds one class.
    """
    outcomes = read_outcomes(y_true, y_pred, sample_weight, pos_label=pos_label)
    if pos_label is None:
        recalls = outcomes.recalls()
    else:
        found = rates(*outcomes.confusion(outcomes.positive(pos_label)), np.nan)
        recalls = np.array([found["tpr"], found["tnr"]])
    score = g_mean(recalls)
    if np.isnan(score):
        warn_undefined("G-mean", "y_true needs both positive and negative rows")
    return score


def rates(tp: float, fn: float, fp: float, tn: float, zero_division: float) -> dict[str, float]:
    """Return the rates of section 2.3, whose printed FN rate and PP value are misprints."""
    parts = {
        "tpr": (tp, fn),
        "tnr": (tn, fp),
        "fpr": (fp, tn),
        "fnr": (fn, tp),
        "ppv": (tp, fp),
        "npv": (tn, fn),
    }
    return {name: a / (a + b) if a + b else zero_division for name, (a, b) in parts.items()}


def g_mean(recalls: NDArray[Any]) -> float:
    """Return the geometric mean of two or more recalls, else NaN."""
    return float(np.prod(recalls ** (1 / len(recalls)))) if len(recalls) > 1 else np.nan
