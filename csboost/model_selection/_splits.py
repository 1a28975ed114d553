"""Which rows a method is fitted on, and which it is scored on."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import (
    GroupShuffleSplit,
    StratifiedGroupKFold,
    StratifiedShuffleSplit,
    check_cv,
)
from sklearn.utils import get_tags

from csboost._base import is_estimator
from csboost._data.groups_and_time import group_codes, read_time
from csboost._splits import Split, later_splits
from csboost._utils.arguments import arguments_for
from csboost._utils.indexing import rows_of
from csboost._utils.params import check_integer
from csboost._utils.typing import Fields

Rows = NDArray[np.intp]

N_FOLDS = 5


def make_splits(
    cv: Any, X: Any, y: NDArray[Any], metadata: Fields, random_state: Any = None
) -> list[Split]:
    """Draw the splits once, so that an unseeded splitter gives every method the same."""
    groups, time = metadata.get("groups"), metadata.get("time")
    if time is not None and (cv is None or isinstance(cv, Integral)):
        return _later_splits(N_FOLDS if cv is None else check_integer("cv", cv, 2), y, groups, time)
    if cv is None:
        splitter = StratifiedShuffleSplit if groups is None else GroupShuffleSplit
        cv = splitter(10, test_size=0.2, random_state=random_state)
    elif isinstance(cv, Integral) and groups is not None:
        cv = StratifiedGroupKFold(cv)
    cv = check_cv(cv, y, classifier=True)
    arguments = arguments_for(cv, "split", metadata)
    splits = cv.split(X, y, arguments.pop("groups", groups), **arguments)
    rows = np.arange(len(y))  # indexing it turns masks and lists into row numbers
    drawn = [(rows[train], rows[test]) for train, test in splits]
    if not drawn:
        raise ValueError("cv gave no splits; a generator can be used only once.")
    return drawn


def check_metadata(n_rows: int, **given: Any) -> Fields:
    """Those of `groups` and `time` that were given, each in its own type."""
    found = {name: values for name, values in given.items() if values is not None}
    for name, values in found.items():
        if (shape := np.shape(values))[:1] != (n_rows,):
            raise ValueError(
                f"{name} must hold one value per row, shape ({n_rows},); got shape {shape}."
            )
    return found


def split_table(estimator: Any, X: Any, split: Split) -> tuple[Any, Any]:
    """The training and the test rows; of a precomputed kernel, the training rows' columns."""
    train, test = (rows_of(X, rows) for rows in split)
    if not (is_estimator(estimator) and get_tags(estimator).input_tags.pairwise):
        return train, test
    if len(shape := np.shape(X)) != 2 or shape[0] != shape[1]:
        raise ValueError(f"A precomputed kernel or distance must be square; X has shape {shape}.")
    train, test = (part if hasattr(part, "tocsr") else np.asarray(part) for part in (train, test))
    return train[:, split[0]], test[:, split[0]]


def _later_splits(n_folds: int, y: NDArray[Any], groups: Any, time: Any) -> list[Split]:
    codes = None if groups is None else group_codes(groups, len(y))
    drawn = later_splits(read_time(time, len(y)), codes, n_folds)
    splits = [
        (train, test) for train, test in drawn if len(test) and (y[train] != y[train[:1]]).any()
    ]
    if not splits:
        apart = "" if groups is None else ", and rows of other groups"
        raise ValueError(
            "time leaves no split: one needs earlier rows of two classes to fit on, and later rows"
            f"{apart} to score. Pass a splitter as cv."
        )
    return splits
