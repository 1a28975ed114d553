"""CostBoost on a cluster: `fit_rows`, on the sum of one Shard for each worker."""

from typing import Any

import numpy as np

from csboost._base import set_fitted
from csboost._core.thread_pool import ThreadPool
from csboost._costboost.classifier import CostBoostClassifier
from csboost._costboost.columns import Columns
from csboost._costboost.fitting import fit_rows
from csboost._costboost.shard import Shard
from csboost.dask._actor_pool import ActorPool
from csboost.dask._partitions import Part
from csboost.dask._summary import Summary
from csboost.dask._worker_state import Binned, load_workers

_NEED_NO_ANSWER = ("settle", "keep")


def fit_costboost(
    model: CostBoostClassifier, actors: ActorPool, parts: list[Part], summary: Summary
) -> None:
    """`CostBoostClassifier.fit`, for rows that are elsewhere."""
    label = model._check_arguments(summary.classes, summary.class_weights)
    bin_upper_bounds, n_categories = summary.bin_upper_bounds, summary.schema.n_categories
    edges = Columns(
        bin_upper_bounds, n_categories, np.ones(len(bin_upper_bounds), bool)
    ).edges  # missing values do not move them
    columns = Columns(
        bin_upper_bounds, n_categories, load_workers(actors, parts, summary, edges, model.n_jobs)
    )
    actors.tell("build", _shard, columns.usable, len(summary.classes))
    fitted = fit_rows(
        _Shards(actors),
        summary.schema,
        columns,
        model.n_estimators,
        model.random_state,
        model.verbose,
    )
    set_fitted(model, summary.attributes | fitted | {"pos_label_": label})


def advise_on_costboost(model: CostBoostClassifier, sample: Any) -> None:
    model._warn_if_constant(model._encode(sample))


class _Shards:
    """Passes each call of `Rows` to every worker's Shard, and adds up the answers."""

    def __init__(self, actors: ActorPool) -> None:
        self._actors = actors

    def __getattr__(self, method: str) -> Any:
        call = self._actors.tell if method in _NEED_NO_ANSWER else self._actors.total
        return lambda *arguments: call(f"built.{method}", *arguments)


def _shard(rows: Binned, pool: ThreadPool, number: int, usable: Any, n_classes: int) -> Shard:
    bins = np.empty((len(rows.y), len(usable)), np.uint8)
    for start in range(0, len(bins), step := 1 << 13):
        bins[start : start + step] = rows.bins[start : start + step, usable]
    weights = np.broadcast_to(1.0, len(bins)) if rows.weights is None else rows.weights
    return Shard(bins, rows.y.astype(np.int32), weights, n_classes, pool)
