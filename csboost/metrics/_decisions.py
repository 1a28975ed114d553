"""Puts the decisions of models and of users' rules on common terms, to be measured.

Decisions are held as shares by [row, action], as in `_policy.queries.Decisions`.
"""

from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from csboost._costs.table import CostTable
from csboost._data.alignment import check_aligned
from csboost._data.selection import select_columns
from csboost._data.targets import check_labels, encode_labels
from csboost._policy.queries import (
    Capacities,
    decides_classes,
    has_capacity,
    is_policy,
    promises_of,
)
from csboost._utils.typing import Floats


class Actions(NamedTuple):
    """What may be decided of a row: its class, or one of an ActionPolicy's actions."""

    names: list[Any]
    default: int  # what happens to a row that is not flagged
    flag: int | None  # the positive class; None if every action but the default is a flag

    @property
    def is_flag(self) -> NDArray[np.bool_]:
        numbers = np.arange(len(self.names))
        return numbers != self.default if self.flag is None else numbers == self.flag

    def shares(self, chosen: Any) -> Floats:
        return np.eye(len(self.names))[chosen]


def class_actions(classes: NDArray[Any], class_weights: NDArray[Any], positive: int) -> Actions:
    """By default a row is taken for the commonest class but the positive one."""
    others = np.where(np.arange(len(classes)) == positive, -1, class_weights)
    return Actions(classes.tolist(), int(others.argmax()), positive)


def named_actions(
    names: NDArray[Any], costs: CostTable, true: NDArray[Any], capacities: Capacities | None
) -> Actions:
    """The default is the action without a capacity that suits the commonest class best."""
    totals = costs.of_constants(true, 1.0 * (true == np.bincount(true).argmax()))
    if capacities is not None:
        totals[capacities.actions] = np.inf
    return Actions(names.tolist(), int(totals.argmin()), None)


def count_over_capacity(
    capacities: Capacities, own_actions: NDArray[Any], actions: Actions, shares: Floats
) -> int:
    """In how many periods these decisions exceed the capacities of a policy with `own_actions`."""
    is_over = np.zeros(len(capacities.limits), bool)
    for limit, action in enumerate(own_actions[capacities.actions].tolist()):
        efforts = shares[:, actions.names.index(action)] * capacities.efforts[:, limit]
        loads = np.bincount(capacities.periods, efforts, len(is_over))
        is_over |= loads > capacities.limits[:, limit] * (1 + 1e-9)
    return int(is_over.sum())


def is_rule(model: Any) -> bool:
    return callable(model) and not hasattr(model, "fit")


def may_break_even(model: Any) -> bool:
    """Whether it is free to decide by its probabilities alone, as a policy with terms is not."""
    is_bound = has_capacity(model) or bool(promises_of(model)) or not decides_classes(model)
    return hasattr(model, "predict_proba") and not is_bound


def proba_by_class(model: Any, X: Any, classes: NDArray[Any]) -> Floats | None:
    """A column for each of all the classes, some of which the training rows may have lacked."""
    if not (hasattr(model, "predict_proba") and hasattr(model, "classes_")):
        return None
    return in_columns(np.asarray(model.predict_proba(X)), model.classes_, classes)


def in_columns(values: Floats, own: Any, known: Any) -> Floats:
    """`values` has a column for each of `own`. The result has one for each of `known`."""
    own, known = np.asarray(own).tolist(), np.asarray(known).tolist()
    if unknown := [label for label in own if label not in known]:
        raise ValueError(f"it decides among {own}, and {unknown} are not among {known}")
    spread = np.zeros((len(values), len(known)))
    spread[:, [known.index(label) for label in own]] = values
    return spread


def known_columns(model: Any, X: Any) -> Any:
    """X for a fitted model, without the columns that are there only for costs, time or a rule."""
    names = getattr(model, "feature_names_in_", None)
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    if names is None or is_policy(model) or not isinstance(frame, nw.DataFrame):
        return X
    return select_columns(X, names, "The model") if set(names) < set(frame.columns) else X


def read_decisions(decided: Any, actions: Actions, X: Any, n_rows: int, argument: str) -> Floats:
    """Shares, from each row's action, or from whether it is flagged."""
    check_aligned(X=X, **{argument: decided})
    labels, codes = encode_labels(check_labels(decided, n_rows, name=argument))
    seen = labels.tolist()
    are_booleans = isinstance(seen[0], bool) and not isinstance(actions.names[0], bool)
    if not are_booleans and all(label in actions.names for label in seen):
        return actions.shares(np.array([actions.names.index(label) for label in seen])[codes])
    flags = np.flatnonzero(actions.is_flag)
    if len(flags) == 1 and set(seen) <= {0, 1}:
        return actions.shares(np.where(labels[codes] == 1, flags[0], actions.default))
    as_flags = ", or True for a row that is flagged" if len(flags) == 1 else ""
    raise ValueError(
        f"{argument} must give each row one of {actions.names}{as_flags}; got {seen[:5]}."
    )
