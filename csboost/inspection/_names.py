"""The user's names for a model's columns, and numbers as the user wrote them."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csboost._data.categories import distinct_values
from csboost._data.clock import time_text, wall_clock
from csboost._data.column import Column
from csboost._data.names import fitted_names

_WRITTEN_DIGITS = 12


def column_names(model: Any, transformers: list[Any], given: Iterable[Any] | None) -> list[str]:
    """Return those given, else those seen in fit, else the pipeline's, else x0, x1 and so on."""
    size = model.n_features_in_
    if given is not None:
        names = [given] if isinstance(given, str) else list(given)
        if len(names) != size:
            raise ValueError(f"feature_names has {len(names)} names for {size} columns.")
        return list(map(str, names))
    labels = fitted_names(model)
    if labels is not None and labels != tuple(map(str, range(size))):
        return list(labels)
    found = None
    for step in transformers:
        has_names = hasattr(step, "get_feature_names_out")
        found = step.get_feature_names_out(found) if has_names else None
    return [f"x{j}" for j in range(size)] if found is None else list(map(str, found))


def cell_texts(column: Column) -> tuple[list[str | None], NDArray[np.intp]]:
    """The distinct values as the user would write them, or None, and each row's among them."""
    if column.time is None:
        distinct, inverse = distinct_values(column)
        return [
            number_text(v) if isinstance(v, float) else v if v is None else str(v) for v in distinct
        ], inverse
    kind, zone = column.time
    seconds, inverse = np.unique(column.values, return_inverse=True)
    shown, suffix = (seconds, "") if zone is None else (wall_clock(seconds, zone), f" {zone}")
    return [None if np.isnan(s) else time_text(s, kind) + suffix for s in shown.tolist()], inverse


def number_text(value: float) -> str:
    """Every digit that counts: a rounded threshold would send some rows the wrong way."""
    value = float(value)
    text = repr(value)
    # A float32 such as 0.1 gains nine digits of noise as a float64.
    is_long = len(text) > _WRITTEN_DIGITS + 1 and not value.is_integer()
    if is_long and abs(value) > 1e-37 and float(np.float32(value)) == value:
        text = str(np.float32(value))
    return text.removesuffix(".0")
