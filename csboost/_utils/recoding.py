"""Finds out whether a scikit-learn wrapper has replaced the user's labels with 0, 1, ...

Voting, Stacking, Bagging and `cross_val_predict` do so without telling the estimator, so the only
evidence is in the calls that led to its `fit`. It serves messages alone, and never a result.
"""

import inspect
from collections.abc import Iterator
from types import FrameType
from typing import Any, NamedTuple

import numpy as np

_LIBRARIES = ("sklearn.", "imblearn.")
# All that a joblib worker can see of `cross_val_predict`, and of Voting or Stacking.
_WORKER_FUNCTIONS = ("_fit_and_predict", "_fit_single_estimator")

EXPLANATION = (
    "scikit-learn's Voting, Stacking and Bagging classifiers, and cross_val_predict for scores, "
    "recode the labels as 0, 1, ... in sorted order. Inside them, leave pos_label at None, which "
    "is the rarest class, and give cost as a number; or recode y yourself, and name the codes."
)


class Recoding(NamedTuple):
    labels: list[Any] | None  # the user's, in the order of their codes; None if out of sight


def find_recoding(classes: list[Any]) -> Recoding | None:
    """None if `classes` are, as far as can be seen, the user's own labels."""
    if not all(type(label) is int and label == code for code, label in enumerate(classes)):
        return None
    is_hidden, is_seen = False, False
    for frame in _library_frames():
        if frame.f_code.co_name in _WORKER_FUNCTIONS:
            is_hidden |= frame.f_locals.get("method") != "predict"
        for value in frame.f_locals.values():
            if not str(type(value).__module__).startswith(_LIBRARIES):
                continue
            labels = getattr(value, "__dict__", {}).get("classes_")
            if isinstance(labels, np.ndarray) and labels.shape == (len(classes),):
                if labels.tolist() != classes:
                    return Recoding(labels.tolist())
                is_seen = True
    return Recoding(None) if is_hidden and not is_seen else None


def _library_frames() -> Iterator[FrameType]:
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        if frame.f_globals.get("__name__", "").startswith(_LIBRARIES):
            yield frame
