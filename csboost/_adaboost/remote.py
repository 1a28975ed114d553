"""What a fit on rows that are elsewhere, such as on a cluster, asks of a booster."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from csboost._adaboost.base import Booster, BoosterRows
from csboost._adaboost.distribution import Costs, Distribution
from csboost._adaboost.rules import Rule
from csboost._core.thread_pool import ThreadPool
from csboost._data.table import read_table
from csboost._data.training import ClassSummary
from csboost._utils.typing import Floats


def checked_rule(booster: Booster) -> Rule:
    """Its rule, once the parameters have been checked as far as they can be without the rows."""
    return booster._checked_rule(2)


def fit_source(booster: Booster, source: BoosterRows) -> bool:
    """Returns whether the rows' costs differ."""
    return booster._fit_source(source)


def start_distribution(
    booster: Booster,
    start: Floats,
    summary: ClassSummary,
    y: NDArray[np.int32],
    costs: Costs,
    positive: int,
    pool: ThreadPool,
) -> Distribution:
    """The weights of one worker's share of the rows."""
    return booster._distribution(start, summary, y, costs, positive, pool)


def warn_if_constant(booster: Booster, rows: Any) -> None:
    booster._warn_if_constant(read_table(rows), None)
