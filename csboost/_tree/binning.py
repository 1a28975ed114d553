"""Where the bins of each column end."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csboost._core.bins import bin_values
from csboost._core.thread_pool import ThreadPool
from csboost._tree.tree import Tree
from csboost._utils.typing import Floats, Matrix

MAX_BINS = 255  # one more value of a byte stands for a missing one
SAMPLE_ROWS = 100_000


def find_bin_upper_bounds(
    X: Matrix,
    weights: NDArray[np.float64],
    n_categories: NDArray[np.int32],
    max_bins: int,
    y: NDArray[np.integer],
) -> NDArray[np.float64]:
    """The largest value of each bin, as [column, bin], padded with infinity.

    A column with at most `max_bins` values gets a bin for each. Others get those of
    `last_of_each_bin`, judged on a sample if there are many rows.
    """
    sample, sample_weights, is_sample = X, weights, len(X) > SAMPLE_ROWS
    even = weights.min() == weights.max()
    if is_sample:
        rows = sample_rows(len(X))
        sample, sample_weights = X[rows], weights[rows]
    labels = y[rows] if is_sample else y
    class_weights = np.bincount(labels, sample_weights)
    # What balancing adds to the rows of the lighter classes, which are few.
    extra = sample_weights * (class_weights.max() / class_weights[labels] - 1)
    lighter = np.flatnonzero(extra)
    bin_upper_bounds = np.full((X.shape[1], MAX_BINS + 1), np.inf)
    for j, count in enumerate(n_categories):
        if count:
            bin_upper_bounds[j, :count] = np.arange(count)
            continue
        values, up_to = running_weights(sample[:, j], None if even else sample_weights)
        added = None
        if len(values) > max_bins:
            places = np.searchsorted(values, sample[lighter, j])  # a missing value comes last
            added = np.bincount(places, extra[lighter], len(values) + 1)[:-1]
        elif is_sample:  # it may lack rare values
            values, up_to = running_weights(X[:, j], None if even else weights)
        found = upper_bounds_of(values, up_to, max_bins, added)
        bin_upper_bounds[j, : len(found)] = found
    return bin_upper_bounds


def sample_rows(n_rows: int) -> NDArray[np.int64]:
    """The rows that place the bins, in order."""
    # A fixed seed: the bins are no part of what `random_state` decides.
    return np.sort(np.random.default_rng(0).choice(n_rows, min(n_rows, SAMPLE_ROWS), replace=False))


def running_weights(
    column: NDArray[np.floating], weights: NDArray[np.float64] | None
) -> tuple[NDArray[np.floating], NDArray[np.float64]]:
    """The distinct known values in order, and the weight up to and including each."""
    if weights is None:
        ordered = np.sort(column)
    else:
        order = np.argsort(column, kind="stable")
        ordered, weights = column[order], weights[order]
    ordered = ordered[: np.searchsorted(ordered, ordered.dtype.type(np.nan))]
    ends = np.flatnonzero(np.append(ordered[1:] != ordered[:-1], True)[: len(ordered)])
    running = ends + 1 if weights is None else np.cumsum(weights)[ends]
    return ordered[ends], running.astype(np.float64, copy=False)


def upper_bounds_of(
    values: NDArray[np.floating], up_to: Floats, max_bins: int, added: NDArray[Any] | None = None
) -> Floats:
    """`added` is the weight that each value gains once all classes weigh the same."""
    weights = np.diff(up_to, prepend=0).clip(1e-300)
    totals = np.array([weights, weights if added is None else weights + added])
    lasts = np.unique(last_of_each_bin(totals, max_bins))
    return values[lasts].astype(np.float64) + 0.0  # -0 becomes 0


def edges_of(bin_upper_bounds: NDArray[np.float64]) -> NDArray[np.float64]:
    """The bounds, with each column's last bin left open for values that the sample lacked."""
    edges = bin_upper_bounds.copy()
    edges[:, :-1][np.isinf(bin_upper_bounds[:, 1:])] = np.inf
    return edges


def in_values(tree: Tree, bin_upper_bounds: NDArray[np.float64]) -> Tree:
    """A tree whose thresholds are bin numbers, with values in their place."""
    threshold = tree.threshold.copy()
    numeric = ~np.isnan(threshold)
    threshold[numeric] = bin_upper_bounds[tree.feature[numeric], threshold[numeric].astype(np.intp)]
    return replace(tree, threshold=threshold)


def in_bins(trees: list[Tree], n_features: int) -> tuple[list[Tree], NDArray[np.float64]] | None:
    """The same trees for bins that end at their own thresholds, and those edges, if bytes do."""
    feature = np.concatenate([tree.feature for tree in trees])
    threshold = np.concatenate([tree.threshold for tree in trees])
    if max(tree.branch.max() for tree in trees) >= MAX_BINS - 1:
        return None
    edges = np.full((n_features, MAX_BINS + 1), np.inf)
    for j in np.unique(feature[feature >= 0]):
        tests = np.flatnonzero(feature == j)
        if np.isnan(threshold[tests[0]]):
            edges[j, : MAX_BINS - 1] = np.arange(MAX_BINS - 1)
            continue
        values, threshold[tests] = np.unique(threshold[tests], return_inverse=True)
        if len(values) >= MAX_BINS:
            return None
        edges[j, : len(values)] = values
    parts = np.split(threshold, np.cumsum([len(tree.feature) for tree in trees[:-1]], dtype=int))
    return [replace(tree, threshold=part) for tree, part in zip(trees, parts, strict=True)], edges


def bins_of(values: Floats | NDArray[np.float32], edges: Floats) -> NDArray[np.uint8]:
    """The count of up to 254 edges below each value, or 255 for NaN."""
    padded = np.full((1, MAX_BINS + 1), np.inf)
    padded[0, : len(edges)] = edges
    return bin_values(values[:, np.newaxis], padded, ThreadPool())[:, 0]


def last_of_each_bin(totals: Floats, max_bins: int) -> NDArray[np.intp]:
    """Which of the distinct values end a bin: all of them, if there are bins enough."""
    if totals.shape[1] <= max_bins:
        return np.arange(totals.shape[1])
    return share_out_bins(totals, max_bins, widest=2)


def share_out_bins(totals: Floats, max_bins: int, widest: int) -> NDArray[np.intp]:
    """Which of the distinct values end a bin. Reversing the values reverses the bins.

    `totals` has their weights, and their weights once all classes weigh the same. A value's claim
    on the bins is its share of each, and its nearness to either end. A claim of two bins gives it a
    bin to itself; more, up to `widest`, leaves empty bins beside it, which repeat an end.
    """
    weights, balanced = totals
    below = np.cumsum(weights) - weights / 2
    above = np.cumsum(weights[::-1])[::-1] - weights / 2
    tails = weights / np.minimum(below, above)
    claims = 2 * weights / weights.sum() + balanced / balanced.sum() + tails / tails.sum()
    most = widest * claims.sum() / max_bins
    large = claims[claims > most / 16]  # the only ones that a lower limit is likely to touch
    rest = claims.sum() - large.sum()
    for _ in range(20):
        last, most = most, widest * (rest + np.minimum(large, most).sum()) / max_bins
        if most == last:
            break
    claims = np.minimum(claims, most)
    # The slack keeps rounding from deciding for a value that lies exactly on a boundary.
    bins = ((np.cumsum(claims) - claims / 2) * (max_bins / claims.sum() * (1 - 1e-9))).astype(int)
    return np.searchsorted(bins, np.arange(bins[0], bins[-1] + 1), "right") - 1


def edges_between(values: Floats, lasts: NDArray[np.intp]) -> Floats:
    """Halfway from the end of each bin to the start of the next, which leaves a margin."""
    low, high = values[lasts[:-1]], values[lasts[:-1] + 1]
    # The slack keeps a value that is the midpoint in decimals on one side at any scale.
    middle = low / 2 + high / 2 + (high / 2**20 - low / 2**20)
    return np.where(middle < high, middle, low)
