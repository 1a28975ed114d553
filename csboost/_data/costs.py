"""Turns the forms of the cost arguments into a cost for each class or row, or a cost matrix."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import ArrayLike, NDArray

from csboost._data.table import as_float
from csboost._data.targets import check_row_values


def class_costs(
    cost: Any, classes: NDArray[Any], class_weights: ArrayLike, positive: int
) -> NDArray[np.float64]:
    """Return the cost of misclassifying each class, in the user's units.

    A number is the cost of the positive class, with 1 for every other. A dict maps each label
    to its cost. "balanced" is total / (K * class weight), and 0 for a class of no weight.
    """
    if isinstance(cost, Mapping):
        return _from_mapping(cost, classes.tolist())
    if isinstance(cost, str) and cost == "balanced":
        weights = np.asarray(class_weights, dtype=np.float64)
        present = weights > 0
        costs = np.zeros(len(classes))
        with np.errstate(over="ignore"):
            costs[present] = weights.sum() / present.sum() / weights[present]
        return _checked(costs, cost)
    if not _is_number(cost):
        raise ValueError(
            f"cost must be a number, a dict from label to cost, or 'balanced'; got {cost!r}."
        )
    if not 0 < as_float(cost) < np.inf:
        raise ValueError(f"cost must be a positive, finite ratio C_P / C_N; got {cost!r}.")
    costs = np.ones(len(classes))
    costs[positive] = cost
    return costs


def cost_matrix(
    cost: Any, classes: NDArray[Any], class_weights: ArrayLike, positive: int
) -> NDArray[np.float64]:
    """Return the K x K costs, with true classes in rows and predicted classes in columns.

    Takes what `class_costs` takes, None for unit costs, or a matrix in the order of `classes`.
    """
    size = len(classes)
    errors = 1.0 - np.eye(size)
    if cost is None:
        return errors
    if isinstance(cost, Mapping) or np.isscalar(cost):
        return class_costs(cost, classes, class_weights, positive)[:, np.newaxis] * errors
    known = classes.tolist()
    expected = (
        f"cost must be a number, a dict, 'balanced' or a {size} x {size} matrix of numbers "
        f"with the true classes {known} in rows"
    )
    try:
        matrix = np.array(_in_class_order(cost, known), dtype=np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{expected}: {error}") from None
    if matrix.shape != (size, size):
        raise ValueError(f"{expected}; got shape {matrix.shape}.")
    return _checked(matrix, cost)


def row_costs(
    is_positive: NDArray[np.bool_], fn_cost: ArrayLike | None, fp_cost: ArrayLike | None
) -> NDArray[np.float64]:
    """Return what a mistake on each row costs."""
    n_rows = len(is_positive)
    checked = []
    for name, given in (("fn_cost", fn_cost), ("fp_cost", fp_cost)):
        values = 1.0 if given is None else given
        values = np.full(n_rows, values) if np.isscalar(values) else values
        checked.append(check_row_values(values, n_rows, name, allow_all_zero=True))
    if not np.any(checked):
        raise ValueError("fn_cost and fp_cost are zero in every row.")
    return np.where(is_positive, *checked)


def has_row_costs(cost: Any, fn_cost: ArrayLike | None, fp_cost: ArrayLike | None) -> bool:
    """Tell whether costs are given by row, which excludes giving them by class."""
    by_row = fn_cost is not None or fp_cost is not None
    if by_row and cost is not None:
        raise ValueError("Give either cost, or fn_cost and fp_cost, not both.")
    return by_row


def _in_class_order(matrix: Any, known: list[Any]) -> Any:
    """Read a pandas matrix by its labels, on each axis that has the classes for labels."""
    if nw.dependencies.is_pandas_dataframe(matrix):
        for axis, labels in enumerate(matrix.axes):
            if set(labels) == set(known):
                matrix = matrix.reindex(known, axis=axis)
    return matrix


def _from_mapping(cost: Mapping[Any, Any], known: list[Any]) -> NDArray[np.float64]:
    faults = []
    if unknown := [label for label in cost if label not in known]:
        faults.append(f"has the unknown labels {unknown}")
    if absent := [label for label in known if label not in cost]:
        faults.append(f"has no entry for {absent}")
    if faults:
        raise ValueError(f"cost {' and '.join(faults)}; the known labels are {known}.")
    for label in known:
        if not _is_number(cost[label]):
            raise ValueError(f"cost[{label!r}] must be a number; got {cost[label]!r}.")
    return _checked(np.array([as_float(cost[label]) for label in known]), cost)


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _checked(costs: NDArray[np.float64], cost: Any) -> NDArray[np.float64]:
    if not np.isfinite(costs).all() or (costs < 0).any():
        raise ValueError(f"cost must be finite and not negative; {cost!r} is not.")
    if not costs.any():
        raise ValueError("cost is zero everywhere; at least one value must be positive.")
    return costs
