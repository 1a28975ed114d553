"""Reads the cost arguments: by class, as a matrix, by outcome or by action."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import narwhals as nw
import numpy as np
from numpy.typing import ArrayLike, NDArray

from csboost._costs.amounts import amounts, varies_by_row
from csboost._costs.expressions import is_number
from csboost._costs.positive import recoding_advice
from csboost._costs.table import CostTable
from csboost._data.table import as_float
from csboost._utils.typing import Fields, Floats

# The arguments that give the outcomes' costs, and the cost of one that is left out.
OUTCOME_COSTS = {"fn_cost": 1.0, "fp_cost": 1.0, "tp_cost": 0.0, "tn_cost": 0.0}


class OutcomeCosts(NamedTuple):
    """What each outcome costs in each row. A negative cost is a gain."""

    fn: Floats
    fp: Floats
    tp: Floats
    tn: Floats

    @classmethod
    def read(cls, n_rows: int, X: Any = None, columns: Any = None, **given: Any) -> Self:
        """From arguments named as in `OUTCOME_COSTS`. X and `columns` are as in `amounts`."""
        arguments = outcome_arguments(**given)
        return cls(*(amounts(value, X, n_rows, name, columns) for name, value in arguments.items()))

    def by_class(self, n_classes: int, positive: int) -> CostTable:
        """The actions are the classes. Any mistake on a row that is not positive costs `fp`."""
        is_positive = (np.arange(n_classes) == positive)[:, np.newaxis]
        return self._table(is_positive, np.eye(n_classes, dtype=bool))

    def by_flag(self, n_classes: int, positive: int) -> CostTable:
        """As `by_class`, but to take one class that is not positive for another is no mistake."""
        is_positive = (np.arange(n_classes) == positive)[:, np.newaxis]
        return self._table(is_positive, is_positive == is_positive.T)

    def _table(self, is_positive: NDArray[np.bool_], is_right: NDArray[np.bool_]) -> CostTable:
        cells = [
            is_positive & ~is_right,
            ~is_positive & ~is_right,
            is_positive & is_right,
            ~is_positive & is_right,
        ]
        return CostTable.from_cells(is_right.shape, zip(self, cells, strict=True))

    def take(self, rows: Any) -> Self:
        return type(self)(*(values[rows] for values in self))

    def wrong(self, is_positive: Any) -> Floats:
        """What a mistake costs in each row."""
        return np.where(is_positive, self.fn, self.fp)

    def right(self, is_positive: Any) -> Floats:
        """What the right decision costs in each row."""
        return np.where(is_positive, self.tp, self.tn)


def read_costs(
    classes: NDArray[Any],
    class_weights: ArrayLike,
    positive: int,
    n_rows: int,
    X: Any = None,
    cost: Any = None,
    **outcome_costs: Any,
) -> CostTable:
    """From `cost`, or else the arguments named in `OUTCOME_COSTS`. The actions are the classes."""
    if has_row_costs(cost, *outcome_costs.values()):
        return OutcomeCosts.read(n_rows, X, **outcome_costs).by_class(len(classes), positive)
    return CostTable(cost_matrix(cost, classes, class_weights, positive))


def read_action_costs(
    actions: Mapping[Any, Any],
    classes: NDArray[Any],
    n_rows: int,
    X: Any = None,
    columns: Any = None,
) -> CostTable:
    """From a dict of each action's cost: one whatever the class, or a dict by class."""
    known, shape = classes.tolist(), (len(classes), len(actions))
    parts = []
    for a, (action, given) in enumerate(actions.items()):
        name = f"actions[{action!r}]"
        if isinstance(given, Mapping):
            _check_keys(name, given, known)
            entries = [(k, given[label], f"{name}[{label!r}]") for k, label in enumerate(known)]
        else:
            entries = [(slice(None), given, name)]  # type: ignore[list-item]
        for true_classes, value, argument in entries:
            cells = np.zeros(shape, dtype=bool)
            cells[true_classes, a] = True
            parts.append((amounts(value, X, n_rows, argument, columns), cells))
    return CostTable.from_cells(shape, parts)


def outcome_arguments(**given: Any) -> Fields:
    """All four costs, by name. Only a ratio may leave out what a mistake costs."""
    given = {name: value for name, value in given.items() if value is not None}
    lacking = [name for name in ("fn_cost", "fp_cost") if name not in given]
    signs_of_money = [
        f"{name} varies by row" if name in ("fn_cost", "fp_cost") else f"{name} is given"
        for name, value in given.items()
        if name in ("tp_cost", "tn_cost") or varies_by_row(value)
    ]
    if lacking and signs_of_money:
        meanings = {"fn_cost": "a missed positive", "fp_cost": "a false alarm"}
        raise ValueError(
            f"{signs_of_money[0]}, so the costs are money, and {' and '.join(lacking)} must be "
            f"given too: what {' and '.join(meanings[name] for name in lacking)} would cost in "
            "the same units, or 0 if nothing."
        )
    return OUTCOME_COSTS | given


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
    if not is_number(cost):
        raise ValueError(
            f"cost must be a number, a dict from label to cost, or 'balanced'; got {cost!r}."
        )
    if not 0 < as_float(cost) < np.inf:
        raise ValueError(f"cost must be a positive, finite ratio C_P / C_N; got {cost!r}.")
    costs = np.ones(len(classes))
    costs[positive] = as_float(cost)
    return costs


def cost_matrix(
    cost: Any, classes: NDArray[Any], class_weights: ArrayLike, positive: int
) -> NDArray[np.float64]:
    """Return the K x K costs, with true classes in rows and predicted classes in columns.

    Takes what `class_costs` takes, None for unit costs, or a matrix in the order of `classes`.
    Only a matrix may hold negative costs.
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
    if not np.isfinite(matrix).all():
        raise ValueError(f"cost must be finite; {cost!r} is not.")
    if not matrix.any():
        raise ValueError("cost is zero everywhere; at least one value must not be.")
    return matrix


def has_row_costs(cost: Any, *outcome_costs: Any) -> bool:
    """Tell whether costs are given by outcome, which excludes giving them by class."""
    by_row = any(given is not None for given in outcome_costs)
    if by_row and cost is not None:
        raise ValueError("Give either cost, or fn_cost, fp_cost, tp_cost and tn_cost, not both.")
    return by_row


def _in_class_order(matrix: Any, known: list[Any]) -> Any:
    """Read a data frame by its labels, on each axis that has the classes for labels."""
    positions: list[Any] = list(range(len(known)))
    if nw.dependencies.is_pandas_dataframe(matrix):
        axes = [list(labels) for labels in matrix.axes]
        classes, default = [known, known], [positions, positions]
    elif nw.dependencies.is_into_dataframe(matrix):
        matrix = nw.from_native(matrix, eager_only=True)
        axes = [positions, matrix.columns]
        classes, default = (
            [[], list(map(str, known))],
            [positions, [f"column_{k}" for k in positions]],
        )
    else:
        return matrix
    values = matrix.to_numpy()
    if values.shape != (len(known), len(known)):
        return values
    for axis, labels in enumerate(axes):
        if set(labels) == set(classes[axis]):
            values = values.take([labels.index(label) for label in classes[axis]], axis)
        elif labels != default[axis]:
            raise ValueError(
                f"its {('rows', 'columns')[axis]} are labelled {labels}. Label them with the "
                "classes, or pass cost.to_numpy() if they are in that order."
            )
    return values


def _check_keys(name: str, by_label: Mapping[Any, Any], known: list[Any]) -> None:
    faults = []
    if unknown := [label for label in by_label if label not in known]:
        faults.append(f"has the unknown labels {unknown}")
    if absent := [label for label in known if label not in by_label]:
        faults.append(f"has no entry for {absent}")
    if faults:
        advice = recoding_advice(known) if unknown else ""
        raise ValueError(f"{name} {' and '.join(faults)}; the known labels are {known}.{advice}")


def _from_mapping(cost: Mapping[Any, Any], known: list[Any]) -> NDArray[np.float64]:
    _check_keys("cost", cost, known)
    for label in known:
        if not is_number(cost[label]):
            raise ValueError(f"cost[{label!r}] must be a number; got {cost[label]!r}.")
    return _checked(np.array([as_float(cost[label]) for label in known]), cost)


def _checked(costs: NDArray[np.float64], cost: Any) -> NDArray[np.float64]:
    if not np.isfinite(costs).all() or (costs < 0).any():
        raise ValueError(f"cost must be finite and not negative; {cost!r} is not.")
    if not costs.any():
        raise ValueError("cost is zero everywhere; at least one value must be positive.")
    return costs
