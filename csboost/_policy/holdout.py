"""Chooses the rows that a policy's estimator does not see, and on which its thresholds are set."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csboost._utils.typing import Floats

_MAX_HOLDOUTS = 4


def holdouts(
    is_positive: NDArray[np.bool_],
    y: NDArray[Any],
    groups: NDArray[np.intp] | None,
    time: Floats | None,
    share: float,
    seed: int,
) -> Iterator[NDArray[np.bool_]]:
    """Disjoint masks of about `share` of the rows each. By time there is only one."""
    if time is not None:
        yield _latest(time if groups is None else _first_times(time, groups), share)
        return
    if groups is None:
        places = _shuffled_within(y, seed)
    else:
        places = _shuffled_within((np.bincount(groups, is_positive) > 0).astype(np.intp), seed)
        places = places[groups]
    for k in range(min(int(1 / share + 1e-9), _MAX_HOLDOUTS)):
        yield (k * share <= places) & (places < (k + 1) * share)


def _shuffled_within(strata: NDArray[Any], seed: int) -> Floats:
    """Random places between 0 and 1, evenly spread within each stratum."""
    shuffled = np.random.RandomState(seed).permutation(len(strata))
    order = shuffled[np.argsort(strata[shuffled], kind="stable")]
    sizes, sorted_strata = np.bincount(strata), strata[order]
    ranks = np.arange(len(strata)) - (np.cumsum(sizes) - sizes)[sorted_strata]
    places = np.empty(len(strata))
    places[order] = (ranks + 0.5) / sizes[sorted_strata]
    return places


def _first_times(time: Floats, groups: NDArray[np.intp]) -> Floats:
    first = np.full(groups.max() + 1, np.inf)
    np.minimum.at(first, groups, time)
    return first[groups]


def _latest(time: Floats, share: float) -> NDArray[np.bool_]:
    """Rows of the same moment stay together."""
    moments, counts = np.unique(time, return_counts=True)
    if len(moments) < 2:
        raise ValueError(
            "No rows can be held out as the latest: time is the same for all of them, or all "
            "groups start at the same time. Pass only one of time and groups, or neither."
        )
    n_later = len(time) - np.cumsum(counts[:-1])
    return time > moments[np.abs(n_later - share * len(time)).argmin()]
