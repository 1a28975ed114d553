"""A short first model of some of the sample's rows, before the table is binned."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from csboost._core.bins import bin_values
from csboost._core.thread_pool import ThreadPool
from csboost._costboost.boosted_rows import HeldOutRows
from csboost._costboost.boosting import GradientBooster
from csboost._costboost.features.base import BinnedFeature, FeatureSet
from csboost._costboost.features.categories import FEW_CATEGORIES
from csboost._costboost.features.numbers import Number
from csboost._costboost.features.training import TableTraining
from csboost._costboost.hyperparameters import choose_hyperparameters
from csboost._costboost.rows import ClassRows, FoldedRows
from csboost._costboost.sample import dense
from csboost._costboost.sources import LocalRows
from csboost._costboost.trees import count_splits
from csboost._costboost.validation import N_FOLDS, Segments
from csboost._tree.binning import MAX_BINS
from csboost._utils.typing import Floats, Matrix

ROWS_PER_CLASS = 4000
ROUNDS, RATE, DEPTH = 25, 0.3, 2
EDGE_ROWS = 128  # whose values are the edges of the bins
_ODD_NUMBER = np.uint32(0x9E3779B1)  # times which the least keys are spread over the whole range


class PilotRows(NamedTuple):
    """Of one class and the rest, in the order of their hashes, which is as good as random."""

    X: Matrix
    y: NDArray[np.uint8]
    weights: Floats  # which add up, in each class, to the independent rows that they amount to
    keys: NDArray[np.uint32]
    slots: NDArray[np.uint8]
    sees: NDArray[np.uint8]  # [slot, slot]


class Pilot(NamedTuple):
    log_odds: Floats  # of each row
    n_splits: NDArray[np.intp]  # on each column
    n_values: NDArray[np.intp]  # that each column has, up to `EDGE_ROWS`


def draw_pilot_rows(training: TableTraining, positive: int) -> PilotRows:
    sample = training.sample
    y = (sample.rows.y == positive).view(np.uint8)
    # The hashes' high halves are small in a class that the sample has thinned.
    keys = sample.hashes.astype(np.uint32)
    by_key = np.argsort(keys, kind="stable")
    drawn = np.concatenate([by_key[y[by_key] == label][:ROWS_PER_CLASS] for label in (0, 1)])
    drawn = drawn[np.argsort(keys[drawn] * _ODD_NUMBER, kind="stable")]
    rows, y, keys = sample.rows.take(drawn), y[drawn], keys[drawn]
    weights = sample.table_weights(training.class_weights)[drawn]
    weights = (weights / weights.max()).clip(1e-100)
    weights *= (np.bincount(y, weights) / np.bincount(y, weights**2))[y]  # Kish (1965)
    sees = 1 - np.eye(N_FOLDS, dtype=np.uint8)
    if rows.time is not None and np.ptp(rows.time):
        slots = np.searchsorted(np.sort(rows.time), rows.time) * N_FOLDS // len(y)
        sees = np.tril(sees)
    else:
        slots = ((keys if rows.groups is None else rows.groups) % N_FOLDS).astype(np.intp)
    return PilotRows(dense(rows.X), y, weights, keys * _ODD_NUMBER, slots.astype(np.uint8), sees)


def fit_pilot(rows: PilotRows, training: TableTraining) -> Pilot:
    """On the numbers, and on the codes of the columns that have few categories."""
    schema, n_columns = training.schema, rows.X.shape[1]
    edges, features = np.full((n_columns, MAX_BINS + 1), np.inf), FeatureSet()
    for j, values in enumerate(rows.X[:EDGE_ROWS].T):
        own = np.unique(values[~np.isnan(values)])
        edges[j, : len(own)] = own
        features.add(Number(j), [BinnedFeature(own)])
    is_few = (schema.n_categories > 0) & (schema.n_categories <= FEW_CATEGORIES)
    usable = np.flatnonzero(is_few | schema.is_numeric).astype(np.int32)
    pool, n_rows = ThreadPool(), len(rows.y)
    folded = FoldedRows(
        bins=list(bin_values(rows.X, edges, pool).T),
        levels={},
        texts=None,
        y=rows.y,
        weights=rows.weights,
        keys=rows.keys,
        segments=np.zeros(n_rows, np.uint8),
        bounds=np.array([0, n_rows]),
        shape=(1, 1, 2),
        pool=pool,
    )
    segments = Segments(folded.segment_weights(), False)
    params = choose_hyperparameters(segments.class_weights(1), 1, 1, DEPTH, RATE)
    booster = GradientBooster(LocalRows(ClassRows(folded, 1)), segments, 1, params, 1.0, pool)
    roles = segments.all_rows(1)
    boosted = booster.boost(features, usable, roles, range(ROUNDS), scored=np.ones((1, 1), bool))
    ((_, scores),) = boosted.held_out.total(HeldOutRows.scores)
    n_splits = count_splits(boosted.trees, n_columns)
    return Pilot(boosted.prior + scores, n_splits, np.isfinite(edges).sum(axis=1))
