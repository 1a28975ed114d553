"""Warnings for tables whose rows are not independent, and so validate themselves too kindly."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from csboost._costboost.sample import EncodedRows, Sample, dense
from csboost._data.schema import ColumnKind, Schema
from csboost._utils.typing import Floats
from csboost._utils.warnings import warn

HEAD_ROWS = 10_000
_LEAST_ROWS = 200
_MOST_COLUMNS = 32
_FINE_VALUES = 20  # a column with fewer cannot show that two rows are nearly one
_N_QUERIES, _N_PER_SIDE = 100, 2000


def warn_if_dependent(
    head: EncodedRows,
    sample: Sample,
    schema: Schema,
    names: list[Any],
    positive: int,
    n_rows: float,
) -> None:
    """`head` is the table's first `HEAD_ROWS` rows, in their order."""
    if len(sample.hashes) < _LEAST_ROWS:
        return
    numeric = [j for j, one in enumerate(schema.columns) if one.kind is ColumnKind.NUMERIC]
    if (j := _row_number(sample, numeric, positive, n_rows)) is not None:
        warn(
            f"Column {names[j]!r} looks like a row number, and it alone tells the classes apart, "
            "as in a table that was sorted by its label. It will say nothing about new rows: "
            "drop it."
        )
    if head.groups is not None or head.time is not None:
        return
    quantities = np.flatnonzero(schema.is_numeric)
    quantities = quantities[:: len(quantities) // _MOST_COLUMNS + 1]
    if _is_series(dense(head.X[:, quantities]), head.y == positive):
        warn(
            "The rows look like a series: each is much like the one before it, in its columns and "
            "its label. Validating on random rows then rewards learning them by heart. If the "
            "model is for later rows, pass time=... to fit; row numbers will do. If runs of rows "
            "belong to one entity, pass groups=..."
        )
    elif _has_near_copies(sample, quantities, positive):
        warn(
            "Many rows are near-copies of others with the same label, as when a person or a "
            "machine has several rows. Validating on random rows then rewards learning them by "
            "heart. If the model is for new entities, pass groups=... to fit, with each row's "
            "entity."
        )


def _row_number(sample: Sample, columns: list[int], positive: int, n_rows: float) -> int | None:
    """A column of distinct, closely spaced integers on which the positive rows lie together."""
    X, is_positive = sample.rows.X, sample.rows.y == positive
    few = dense(X[np.arange(0, len(is_positive), len(is_positive) // 64)])[:, columns]
    ordered = np.sort(few, axis=0)
    is_candidate = (few == np.floor(few)).all(axis=0) & (ordered[1:] > ordered[:-1]).all(axis=0)
    for j in np.compress(is_candidate, columns):
        values = dense(X[:, j : j + 1])[:, 0]
        own, others = values[is_positive], values[~is_positive]
        low, high = np.quantile(own, [0.02, 0.98], method="nearest")
        is_apart = len(own) >= 5 and ((low < others) & (others < high)).sum() <= len(own) // 50
        if is_apart and len(np.unique(values)) == len(values) and np.ptp(values) < 4 * n_rows:
            return int(j)
    return None


def _fine_ranks(X: NDArray[Any]) -> Floats:
    """The columns with many values, as ranks from 0 to 1. A missing value is in the middle."""
    found: list[Floats] = [np.empty((len(X), 0))]
    for column in X.T:
        known = ~np.isnan(column)
        _, inverse, counts = np.unique(column[known], return_inverse=True, return_counts=True)
        if len(counts) >= _FINE_VALUES and counts.max() + (~known).sum() < len(X) / 4:
            found.append(np.full(len(X), 0.5))
            found[-1][known] = ((np.cumsum(counts) - counts / 2) / len(inverse))[inverse]
    return np.column_stack(found)


def _is_series(X: NDArray[Any], is_positive: NDArray[np.bool_]) -> bool:
    """Whether the label and most columns follow the row before."""
    changes, n = np.count_nonzero(np.diff(is_positive)), len(X)
    if changes < 10:  # it is sorted by label
        return False
    if _autocorrelation(is_positive[:, np.newaxis] - is_positive.mean())[0] < max(4 / n**0.5, 0.05):
        return False
    ranks = _fine_ranks(X)
    # A table that is only sorted by a column is no series.
    steps = np.diff(ranks, axis=0)
    ranks = ranks[:, (steps > 0).any(axis=0) & (steps < 0).any(axis=0)]
    ranks -= ranks.mean(axis=0)
    n_following = np.count_nonzero(_autocorrelation(ranks) > 0.9)
    return bool(n_following >= max(2, ranks.shape[1] / 2))


def _autocorrelation(centred: Floats) -> Floats:
    return (centred[1:] * centred[:-1]).sum(axis=0) / (centred * centred).sum(axis=0)


def _has_near_copies(sample: Sample, columns: NDArray[np.intp], positive: int) -> bool:
    """Whether positive rows have a twin that shares their label more than other neighbours do.

    A twin is far closer, in most columns, than the neighbours just beyond.
    """
    is_positive = sample.rows.y == positive
    own, others = (
        rows[np.argsort(sample.hashes[rows])[:_N_PER_SIDE]]
        for rows in (np.flatnonzero(is_positive), np.flatnonzero(~is_positive))
    )
    rows = np.append(own, others)
    ranks = _fine_ranks(dense(sample.rows.X[rows][:, columns])).astype(np.float32)
    if ranks.shape[1] < 3 or len(own) < 30 or len(rows) < _LEAST_ROWS:
        return False
    has_twin, nearest = _twins(ranks, len(own))
    if has_twin.mean() < 0.5:
        return False
    agree, beyond = (
        (nearest[has_twin, 0] < len(own)).mean(),
        (nearest[has_twin, -10:] < len(own)).mean(),
    )
    if agree - beyond < max(0.65 * (1 - beyond), 0.15):
        return False
    # Columns of few values give twins by chance, even once they are shuffled apart.
    by_chance = _twins(np.random.default_rng(0).permuted(ranks, axis=0), len(own))[0]
    return bool(by_chance.mean() < 0.25)


def _twins(
    ranks: NDArray[np.float32], n_positive: int
) -> tuple[NDArray[np.bool_], NDArray[np.intp]]:
    """For the first positive rows: whether each has a twin, and its neighbours, nearest first."""
    queries = ranks[: min(n_positive, _N_QUERIES)]
    distances = np.zeros((len(queries), len(ranks)), np.float32)
    for a, b in zip(queries.T, np.ascontiguousarray(ranks.T), strict=True):
        # The root lets many equal columns outweigh one that differs.
        distances += np.sqrt(np.abs(a[:, np.newaxis] - b))
    np.fill_diagonal(distances, np.inf)
    nearest = np.argsort(distances, axis=1)[:, : min(n_positive // 2, 100)]
    near, far = (np.median(np.abs(queries - ranks[nearest[:, k]]), axis=1) for k in (0, -1))
    return near < 0.1 * far, nearest
