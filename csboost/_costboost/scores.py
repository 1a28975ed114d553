"""A histogram of a class's held-out log odds, which the parts of a table can add up."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from csboost._utils.typing import Floats

_STEP, _LIMIT = 0.125, 12.0
N_BINS = round(2 * _LIMIT / _STEP)
BIN_CENTRES = (np.arange(N_BINS) + 0.5) * _STEP - _LIMIT


def count_scores(log_odds: Floats, is_class: NDArray[Any], weights: Floats) -> Floats:
    """[whether the row is of the class, bin]: the rows' weights."""
    bins = np.clip((log_odds + _LIMIT) / _STEP, 0, N_BINS - 1).astype(np.intp)
    totals = np.bincount(bins + N_BINS * (is_class != 0), weights, 2 * N_BINS)
    return totals.astype(np.float64).reshape(2, N_BINS)
