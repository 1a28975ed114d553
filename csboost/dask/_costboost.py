"""CostBoost on a cluster: the local fit, with its rows on the workers."""

from functools import partial, reduce
from operator import add
from typing import Any

import numpy as np
from dask import delayed

from csboost._core.thread_pool import ThreadPool
from csboost._costboost.binning import BinnedRows, Binner
from csboost._costboost.rows import TrainingRows
from csboost._costboost.sample import EncodedRows, Sample
from csboost._costboost.validation import read_groups
from csboost._data.groups_and_time import read_time
from csboost._utils.warnings import collected
from csboost.dask._actor_pool import ActorPool
from csboost.dask._partitions import Place, join_fields
from csboost.dask._summary import Summary
from csboost.dask._tasks import reduced
from csboost.dask._worker_state import BinnedPartition

_MOST_SHARDS, _LEAST_SHARD_ROWS = 4, 1 << 20


class CostBoostRows:
    """CostBoost's `RowSource` on the workers."""

    def __init__(self, actors: ActorPool) -> None:
        self._actors, self._tasks, self._parts = actors, actors.tasks, actors.parts
        self._summary = delayed(actors.summary, traverse=False)
        self.tell = actors.tell

    def head(self, n_rows: int) -> EncodedRows:
        each = []
        for place, given in self._parts:
            if n_rows > 0:
                each.append(delayed(_encode)(given, place, self._summary).take(slice(n_rows)))
            n_rows -= place.n_kept
        return EncodedRows(*join_fields(self._tasks.compute(each)))

    def sample(self, n_classes: int) -> Sample:
        each = [delayed(_draw)(given, place, self._summary) for place, given in self._parts]
        return self._tasks.compute([reduced(partial(reduce, add), each)], "Sampling", each)[0]

    def load(self, binner: Binner, n_classes: int) -> None:
        self._actors.load(_bin, binner, partial(_build, n_classes))

    def total(self, method: str, *arguments: Any) -> Any:
        # With no plan, a step adds its trees and draws no sample.
        cheaper = (*arguments[:2], None, *arguments[3:]) if method == "step" else None
        return self._actors.total(method, *arguments, replay_with=cheaper)


def _encode(given: dict[str, Any], place: Place, summary: Summary) -> EncodedRows:
    # The summary has given any warnings already.
    with collected(), place.read(given) as rows:
        kept = slice(None) if rows.kept is None else rows.kept
        return EncodedRows(
            summary.schema.encode(rows.table, rows.kept),
            rows.class_numbers(summary.classes),
            None if rows.weights is None else rows.weights * summary.weight_scale,
            read_groups(given["groups"], place.n_rows)[kept] if "groups" in given else None,
            read_time(given["time"], place.n_rows)[kept] if "time" in given else None,
        )


def _draw(given: dict[str, Any], place: Place, summary: Summary) -> Sample:
    return Sample.draw(_encode(given, place, summary), len(summary.classes))


def _bin(given: dict[str, Any], place: Place, summary: Summary, binner: Binner) -> BinnedPartition:
    rows = binner.bin(_encode(given, place, summary), ThreadPool())
    class_weights = np.bincount(rows.y, rows.weights, len(summary.classes))
    return BinnedPartition(rows, (class_weights, int(rows.keys @ (rows.y + np.uint64(1)))))


def _build(n_classes: int, parts: list[BinnedRows], pool: ThreadPool) -> list[TrainingRows]:
    """In a few shards, so that joining and sorting never copy all of a worker's rows at once."""
    size = max(sum(len(part.y) for part in parts) / _MOST_SHARDS, _LEAST_SHARD_ROWS)
    shards = []
    while parts:
        n_parts = np.searchsorted(np.cumsum([len(part.y) for part in parts]), size) + 1
        shards.append(TrainingRows(BinnedRows.join(parts[:n_parts]), n_classes, pool))
        del parts[:n_parts]
    return shards
