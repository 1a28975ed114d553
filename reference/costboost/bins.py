"""Where a feature is cut into bins."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate
from math import fsum
from typing import NamedTuple

from .maths import shares_of, sum_by
from .table import Value

MAX_BINS = 255
GRID_CELLS = 33  # a tree tries every edge of a feature that has no more bins
PROMINENT_SHARE = 0.07
WIDEST = 16  # the most bins that one value may claim

Bin = int | None  # None for a missing value


class Weighted(NamedTuple):
    value: Value
    weight: float
    share_of_class: float  # its weight over that of its class


def bin_of(x: Value, edges: Sequence[float]) -> Bin:
    return None if x is None else bisect_left(edges, x)


def find_edges(weighted: Sequence[Weighted], may_be_marker: bool = False) -> list[float]:
    """Halfway between values. An edge is repeated for each empty bin that lies there.

    If a prominent value `may_be_marker`, as -1 is for "never", it has some even among few values.
    """
    weight_of = sum_by((x, weight) for x, weight, _ in weighted if x is not None)
    share_of = sum_by((x, share) for x, _, share in weighted if x is not None)
    values = sorted(weight_of)
    weights = weight_of.values()
    is_crowded = len(values) > GRID_CELLS and max(weights) > PROMINENT_SHARE * fsum(weights)
    if len(values) <= MAX_BINS and not (may_be_marker and is_crowded):
        bins = list(range(len(values)))
    else:
        bins = share_out_bins([weight_of[x] for x in values], [share_of[x] for x in values])
    edges = []
    for i in range(len(values) - 1):
        low, high = values[i], values[i + 1]
        # The slack keeps a value that is the midpoint in decimals on one side at any scale.
        middle = (low + high) / 2 + (high - low) / 2**20
        edge = middle if middle < high else low  # no float lies between two neighbouring ones
        edges += [edge] * (bins[i + 1] - bins[i])
    return edges


def share_out_bins(weights: list[float], shares_of_class: list[float]) -> list[int]:
    """A value's claim on the bins is its weight, its weight within its class, and its extremity.

    A value with a large claim has empty bins beside it, so every tree's grid can cut it off.
    """
    total = fsum(weights)
    extremities = [
        weight / min(below, total - below)
        for weight, below in zip(weights, middles(weights), strict=True)
    ]
    parts = zip(shares_of(weights), shares_of(shares_of_class), shares_of(extremities), strict=True)
    claims = [2 * overall + in_class + in_tail for overall, in_class, in_tail in parts]
    limit = WIDEST * fsum(claims) / MAX_BINS
    for _ in range(20):  # cutting claims down to the limit lowers their sum, and so the limit
        limit = WIDEST * fsum(min(claim, limit) for claim in claims) / MAX_BINS
    shares = shares_of([min(claim, limit) for claim in claims])
    return [int(middle * MAX_BINS * (1 - 1e-9)) for middle in middles(shares)]


def middles(lengths: list[float]) -> list[float]:
    """The middle of each length, when they are laid end to end."""
    return [end - length / 2 for end, length in zip(accumulate(lengths), lengths, strict=True)]
