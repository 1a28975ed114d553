"""CostBoost on a cluster: the local fit, with its rows on the workers."""

import weakref
from collections.abc import Callable, Iterator
from functools import partial, reduce
from itertools import count
from operator import add
from typing import Any, Concatenate

import numpy as np
from dask import delayed

from csboost._core.thread_pool import ThreadPool
from csboost._costboost.binning import BinnedRows, Binner
from csboost._costboost.sample import EncodedRows, Sample, read_texts
from csboost._costboost.sources import Arguments, Next, Request, Result, RowSource, Stage
from csboost._costboost.validation import read_groups
from csboost._utils.warnings import collected
from csboost.dask._actor_pool import ActorPool
from csboost.dask._partitions import Place
from csboost.dask._summary import Summary
from csboost.dask._tasks import reduced
from csboost.dask._worker_state import BinnedPartition

_MOST_SHARDS, _LEAST_SHARD_ROWS = 4, 1 << 20


class ClusterTable:
    """CostBoost's `TableSource` on the workers."""

    def __init__(self, actors: ActorPool) -> None:
        self._actors, self._tasks, self._parts = actors, actors.tasks, actors.parts
        self._summary = delayed(actors.summary, traverse=False)

    def sample(self, n_classes: int) -> Sample:
        each = [delayed(_draw)(given, place, self._summary) for place, given in self._parts]
        return self._tasks.compute([reduced(partial(reduce, add), each)], "Sampling", each)[0]

    def bin(self, binner: Binner, n_classes: int) -> RowSource[BinnedRows]:
        self._actors.load(_bin, binner, _build)
        return ClusterRows[BinnedRows](self._actors, count())


class ClusterRows(RowSource[Stage]):
    """CostBoost's `RowSource` on the workers, where each `_Shard` holds the stage by its number."""

    def __init__(self, actors: ActorPool, numbers: Iterator[int]) -> None:
        self._actors, self._numbers = actors, numbers
        self._number = next(numbers)
        weakref.finalize(self, actors.tell, "drop", self._number)

    def total(
        self,
        function: Callable[Concatenate[Stage, Arguments], Result],
        *arguments: Arguments.args,
        **keywords: Arguments.kwargs,
    ) -> Result:
        call = self._number, function, arguments, keywords
        return self._actors.total("apply", *call, is_read_only=True)

    def update(
        self,
        function: Callable[Concatenate[Stage, Arguments], None],
        *arguments: Arguments.args,
        **keywords: Arguments.kwargs,
    ) -> None:
        self._actors.tell("apply", self._number, function, arguments, keywords)

    def advance(
        self, function: Callable[[Stage, Request], Result], request: Request, replay: Request
    ) -> Result:
        call = self._number, function, (request,), dict[str, Any]()
        cheaper = self._number, function, (replay,), dict[str, Any]()
        return self._actors.total("apply", *call, replay_with=cheaper)

    def derive(
        self,
        function: Callable[Concatenate[Stage, Arguments], Next],
        *arguments: Arguments.args,
        **keywords: Arguments.kwargs,
    ) -> RowSource[Next]:
        derived = ClusterRows[Next](self._actors, self._numbers)
        self._actors.tell("derive", derived._number, self._number, function, arguments, keywords)
        return derived


class _Shard:
    """Some of a worker's rows, at each stage that the fit still holds."""

    def __init__(self, rows: BinnedRows) -> None:
        self._stages: dict[int, Any] = {0: rows}

    def apply(self, stage: int, function: Any, arguments: Any, keywords: Any) -> Any:
        return function(self._stages[stage], *arguments, **keywords)

    def derive(self, new: int, stage: int, function: Any, arguments: Any, keywords: Any) -> None:
        self._stages[new] = self.apply(stage, function, arguments, keywords)

    def drop(self, stage: int) -> None:
        del self._stages[stage]


def _encode(given: dict[str, Any], place: Place, summary: Summary) -> EncodedRows:
    # The summary has given any warnings already.
    with collected(), place.read(given) as rows:
        kept = slice(None) if rows.kept is None else rows.kept
        return EncodedRows(
            summary.schema.encode(rows.table, rows.kept),
            rows.class_numbers(summary.classes),
            None if rows.weights is None else rows.weights * summary.weight_scale,
            read_groups(given["groups"], place.n_rows)[kept] if "groups" in given else None,
            summary.read_time(given["time"], place.n_rows)[kept] if "time" in given else None,
            read_texts(summary.schema, rows.table, rows.kept),
        )


def _draw(given: dict[str, Any], place: Place, summary: Summary) -> Sample:
    return Sample.draw(_encode(given, place, summary), len(summary.classes), ThreadPool())


def _bin(given: dict[str, Any], place: Place, summary: Summary, binner: Binner) -> BinnedPartition:
    n_classes = len(summary.classes)
    rows = binner.bin(_encode(given, place, summary), n_classes, ThreadPool())
    rows.pool = None  # the rows may yet move to another worker
    class_weights = np.bincount(rows.y, rows.weights, n_classes)
    return BinnedPartition(rows, (class_weights, int(rows.keys @ (rows.y + np.uint64(1)))))


def _build(parts: list[BinnedRows], pool: ThreadPool) -> list[_Shard]:
    """In a few shards, so that joining and sorting never copy all of a worker's rows at once."""
    size = max(sum(len(part.y) for part in parts) / _MOST_SHARDS, _LEAST_SHARD_ROWS)
    shards = []
    while parts:
        n_parts = np.searchsorted(np.cumsum([len(part.y) for part in parts]), size) + 1
        shards.append(_Shard(BinnedRows.join(parts[:n_parts], pool)))
        del parts[:n_parts]
    return shards
