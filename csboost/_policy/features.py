"""Which columns of X a policy's estimator gets."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from narwhals.dependencies import get_pandas
from sklearn.frozen import FrozenEstimator

from csboost._base import TableClassifier
from csboost._data.records import is_records
from csboost._data.selection import drop_columns, position_of, select_columns, table_of
from csboost._policy.rule import PolicyRule
from csboost._utils.typing import Floats
from csboost._utils.wrappers import unwrap


def not_features(
    rule: PolicyRule, template: Any, X: Any, ignored: tuple[Any, ...], groups: tuple[Any, ...]
) -> tuple[Any, ...]:
    """The columns to drop. An estimator that is already fitted gets those that it was fitted on."""
    for name in ignored:
        position_of(table_of(X), name, "ignore")
    dropped = tuple(dict.fromkeys([*rule.period_columns, *ignored, *groups]))
    if not isinstance(template, FrozenEstimator):
        return dropped
    read = tuple(dict.fromkeys([*dropped, *rule.named]))
    fitted = [str(name) for name in getattr(template, "feature_names_in_", ())]
    if fitted and set(fitted) <= set(table_of(X).names):
        if used := [name for name in ignored if name in fitted]:
            raise ValueError(
                f"ignore names {used[0]!r}, but the frozen estimator was fitted on that column. "
                "Fit it without the column, or leave that out of ignore."
            )
        return tuple(name for name in table_of(X).names if name not in fitted)
    if not read:
        return ()
    n_extra = table_of(X).shape[1] - getattr(template, "n_features_in_", 0)
    if n_extra == 0 and not ignored:
        return ()
    return read if n_extra == len(read) else dropped


def features_for(
    estimator: Any, X: Any, dropped: tuple[Any, ...], names: Sequence[str] | None
) -> Any:
    """X as the estimator had it in fit. `names` are those that X then had, if any.

    Other libraries take no records, so they get them as a data frame.
    """
    if names is None:
        return drop_columns(X, dropped)
    table = table_of(X)
    if not table.has_names:
        if dropped:
            raise ValueError(
                f"X must be a data frame, as in fit, for {list(dropped)} to be told from the "
                "features."
            )
        return X
    kept = _feature_names(estimator, dropped, names)
    if is_records(X) and not isinstance(estimator, TableClassifier) and (pandas := get_pandas()):
        return pandas.DataFrame(select_columns(X, kept, "The fitted policy"))
    return X if table.names == kept else select_columns(X, kept, "The fitted policy")


def importances_by_column(
    policy_estimator: Any, dropped: tuple[Any, ...], names: list[Any]
) -> Floats:
    """The estimator's `feature_importances_` for each column of X, with 0 for a dropped one."""
    estimator, transformers = unwrap(policy_estimator)
    if transformers:
        raise AttributeError(
            "The estimator's pipeline transforms the columns, so only its last step has "
            "feature_importances_."
        )
    kept = _feature_names(estimator, dropped, names)
    by_name = dict(zip(kept, estimator.feature_importances_, strict=True))
    return np.array([by_name.get(name, 0.0) for name in names], np.float64)


def _feature_names(estimator: Any, dropped: tuple[Any, ...], names: Sequence[Any]) -> list[Any]:
    is_dropped = set(dropped).__contains__
    kept = [name for name in names if not is_dropped(name)]
    # A frozen estimator may have had them in another order, and LightGBM respells them.
    own = list(getattr(estimator, "feature_names_in_", ()))
    return own if set(own) == set(kept) else kept
