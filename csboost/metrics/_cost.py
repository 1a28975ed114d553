"""What a set of decisions costs, and how that compares with the best constant decision."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from csboost._costs.amounts import varies_by_row
from csboost._costs.forms import read_costs
from csboost._costs.positive import cost_settings
from csboost._costs.table import CostTable
from csboost._utils.typing import Fields
from csboost.metrics._outcomes import Outcomes, read_outcomes, warn_undefined


def misclassification_cost(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    cost: Any = None,
    fn_cost: ArrayLike | None = None,
    fp_cost: ArrayLike | None = None,
    tp_cost: ArrayLike | None = None,
    tn_cost: ArrayLike | None = None,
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
        A matrix has true classes in rows, and may hold gains as negative costs. None is 1 for
        every mistake.
    fn_cost, fp_cost : number or array-like of shape (n_rows,), default=None
        In place of `cost`: what a mistake on each row costs if the row is positive (`fn_cost`)
        or is not (`fp_cost`). One of them alone, as a number, is a ratio to 1. Otherwise both
        are needed.
    tp_cost, tn_cost : number or array-like of shape (n_rows,), default=None
        Likewise, what the right decision costs. One that is left out is 0. Any of the four may be
        negative, which is a gain.
    pos_label : label, default=None
        The positive class, for a number `cost` and for per-row costs. None is the rarer class
        of `y_true`, or an error if that is in doubt. Give it in a scorer, which sees one fold at
        a time.
    labels : array-like, default=None
        All the classes, in the order of a cost matrix. None is those seen, sorted.
    sample_weight : array-like of shape (n_rows,), default=None
        How many rows each row counts for.
    normalize : bool, default=True
        If False, return the total in place of the mean.
    """
    by_row = {"fn_cost": fn_cost, "fp_cost": fp_cost, "tp_cost": tp_cost, "tn_cost": tn_cost}
    outcomes = read_outcomes(
        y_true, y_pred, sample_weight, labels=labels, pos_label=pos_label, **by_row
    )
    spent, _ = total_costs(*_read_costs(outcomes, cost, by_row, pos_label))
    return spent / float(outcomes.weights.sum()) if normalize else spent


def savings_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    cost: Any = None,
    fn_cost: ArrayLike | None = None,
    fp_cost: ArrayLike | None = None,
    tp_cost: ArrayLike | None = None,
    tn_cost: ArrayLike | None = None,
    pos_label: Any = None,
    labels: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return the share of the best constant decision's cost that the predictions save.

    1 is no cost at all, 0 is no better than giving every row the same decision, and below 0 is
    worse. Gains can take it above 1. Where the best constant decision makes a profit, it is the
    share by which that profit grows. NaN, with a warning, if that decision costs exactly nothing.
    The parameters are those of `misclassification_cost`.
    """
    by_row = {"fn_cost": fn_cost, "fp_cost": fp_cost, "tp_cost": tp_cost, "tn_cost": tn_cost}
    outcomes = read_outcomes(
        y_true, y_pred, sample_weight, labels=labels, pos_label=pos_label, **by_row
    )
    spent, constant = total_costs(*_read_costs(outcomes, cost, by_row, pos_label))
    if constant == 0:
        warn_undefined("The savings score", "a constant decision costs nothing on these rows")
    return savings(spent, constant)


def savings(spent: float, constant: float) -> float:
    """Return the savings score, from the results of `total_costs`."""
    if constant == 0:
        return np.nan
    return 1 - spent / constant if constant > 0 else spent / constant - 1


def total_costs(outcomes: Outcomes, costs: CostTable) -> tuple[float, float]:
    """Return the total cost of the predictions, and that of the best constant decision."""
    spent = outcomes.weights @ costs.incurred(outcomes.true, outcomes.predicted)
    return float(spent), float(costs.of_constants(outcomes.true, outcomes.weights).min())


def _read_costs(
    outcomes: Outcomes, cost: Any, by_row: Fields, pos_label: Any
) -> tuple[Outcomes, CostTable]:
    """Return the arguments of `total_costs`."""
    known = outcomes.classes.tolist()
    if isinstance(cost, Mapping) and all(label in cost for label in known):
        # A fold may lack a class that has a cost.
        known += [label for label in cost if label not in known]
        outcomes = replace(outcomes, classes=np.array(known, dtype=object))
    used_by = cost_settings(cost, **by_row)
    positive = outcomes.positive(pos_label, used_by) if used_by or pos_label is not None else 0
    class_weights, n_rows = outcomes.per_class(outcomes.weights), len(outcomes.true)
    costs = read_costs(outcomes.classes, class_weights, positive, n_rows, cost=cost, **by_row)
    # Costs by row may happen to be zero in a small batch; as constants that is a mistake.
    given = [value for value in by_row.values() if value is not None]
    is_zero = [not varies_by_row(value) and value == 0 for value in given]
    if by_row["fn_cost"] is not None and by_row["fp_cost"] is not None and all(is_zero):
        raise ValueError("fn_cost and fp_cost are zero in every row.")
    return outcomes, costs
