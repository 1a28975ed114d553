"""What a set of decisions costs, and how that compares with the best constant decision."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from csboost._data.costs import cost_matrix, has_row_costs, row_costs
from csboost.metrics._outcomes import Outcomes, read_outcomes, warn_undefined


def misclassification_cost(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    cost: Any = None,
    fn_cost: ArrayLike | None = None,
    fp_cost: ArrayLike | None = None,
    pos_label: Any = None,
    labels: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    normalize: bool = True,
) -> float:
    """Return the mean cost of a decision, in the units of the costs. Lower is better.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_rows,)
        True and predicted labels.
    cost : number, dict, "balanced" or matrix, default=None
        A number is the cost of misclassifying a positive row, with 1 for any other row. A dict
        maps each label to the cost of misclassifying it. "balanced" is inverse class weight.
        A matrix has true classes in rows. None is 1 for every mistake.
    fn_cost, fp_cost : number or array-like of shape (n_rows,), default=None
        In place of `cost`: what a mistake on each row costs if the row is positive (`fn_cost`)
        or is not (`fp_cost`). If only one is given the other is 1.
    pos_label : label, default=None
        The positive class, for a number `cost` and for per-row costs. None is the class of
        least weight in `y_true`. Give it in a scorer, which sees one fold at a time.
    labels : array-like, default=None
        All the classes, in the order of a cost matrix. None is those seen, sorted.
    sample_weight : array-like of shape (n_rows,), default=None
        How many rows each row counts for.
    normalize : bool, default=True
        If False, return the total in place of the mean.
    """
    outcomes = read_outcomes(
        y_true,
        y_pred,
        sample_weight,
        labels=labels,
        pos_label=pos_label,
        fn_cost=fn_cost,
        fp_cost=fp_cost,
    )
    spent, _ = totals(*_price(outcomes, cost, fn_cost, fp_cost, pos_label))
    return spent / float(outcomes.weights.sum()) if normalize else spent


def savings_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    cost: Any = None,
    fn_cost: ArrayLike | None = None,
    fp_cost: ArrayLike | None = None,
    pos_label: Any = None,
    labels: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return the share of the best constant decision's cost that the predictions save.

    1 is no cost at all, 0 is no better than giving every row the same answer, and below 0 is
    worse. NaN, with a warning, if a constant decision costs nothing. The parameters are those of
    `misclassification_cost`.
    """
    outcomes = read_outcomes(
        y_true,
        y_pred,
        sample_weight,
        labels=labels,
        pos_label=pos_label,
        fn_cost=fn_cost,
        fp_cost=fp_cost,
    )
    spent, constant = totals(*_price(outcomes, cost, fn_cost, fp_cost, pos_label))
    if constant == 0:
        warn_undefined("The savings score", "a constant answer costs nothing on these rows")
        return np.nan
    return 1 - spent / constant


def totals(
    outcomes: Outcomes, matrix: NDArray[np.float64], row_cost: NDArray[np.float64] | float
) -> tuple[float, float]:
    """Return the total cost of the predictions, and that of the best constant decision."""
    stakes = outcomes.weights * row_cost
    spent = stakes @ matrix[outcomes.true, outcomes.predicted]
    return float(spent), float((outcomes.per_class(stakes) @ matrix).min())


def _price(
    outcomes: Outcomes,
    cost: Any,
    fn_cost: ArrayLike | None,
    fp_cost: ArrayLike | None,
    pos_label: Any,
) -> tuple[Outcomes, NDArray[np.float64], NDArray[np.float64] | float]:
    """Return the arguments of `totals`."""
    known = outcomes.classes.tolist()
    if isinstance(cost, Mapping) and all(label in cost for label in known):
        # A fold may lack a class that has a cost.
        known += [label for label in cost if label not in known]
        outcomes = replace(outcomes, classes=np.array(known, dtype=object))
    by_row = has_row_costs(cost, fn_cost, fp_cost)
    is_ratio = np.isscalar(cost) and not isinstance(cost, str)
    positive = outcomes.positive(pos_label) if by_row or is_ratio or pos_label is not None else 0
    matrix = cost_matrix(cost, outcomes.classes, outcomes.per_class(outcomes.weights), positive)
    row_cost = row_costs(outcomes.true == positive, fn_cost, fp_cost) if by_row else 1.0
    return outcomes, matrix, row_cost
