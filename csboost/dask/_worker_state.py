"""What a worker holds during a fit: its rows as bins, with their weights."""

import pickle
import weakref
from dataclasses import dataclass
from operator import attrgetter
from time import monotonic, sleep
from typing import Any

import numpy as np
import pyarrow
from dask import delayed
from dask.distributed import Future
from dask.sizeof import sizeof
from numpy.typing import NDArray

from csboost._core.bins import aligned_bytes, bin_values
from csboost._core.thread_pool import ThreadPool
from csboost._data.targets import encode_labels
from csboost._utils.limits import ROWS
from csboost._utils.typing import Floats
from csboost._utils.warnings import collected
from csboost.dask._actor_pool import ActorPool
from csboost.dask._partitions import Part, Place, changed
from csboost.dask._summary import Summary

_ROWS = ROWS._replace(advice="Add workers.")


@dataclass(frozen=True, eq=False)
class Binned:
    bins: NDArray[np.uint8]
    y: NDArray[np.unsignedinteger]
    weights: Floats | None  # counts of rows; None for 1 each
    costs: Floats | None  # over the largest of all


sizeof.register(Binned, lambda rows: sizeof(vars(rows)))  # so that Dask knows what to spill


class WorkerState:
    """An actor that joins a worker's partitions, and passes calls to what is `built` of them."""

    def __init__(self, number: int, parts: list[Any], n_threads: int) -> None:
        self._number = number
        self._parts = weakref.WeakSet(parts)
        self._pool = ThreadPool(n_threads).__enter__()
        # Dask drops an actor without a word, as when its client dies.
        weakref.finalize(self, self._pool.__exit__)
        if not isinstance(parts[0], Binned):
            self._rows = type(parts[0]).join(parts)
            return
        pyarrow.default_memory_pool().release_unused()  # what reading Parquet left behind
        shape = (parts[0].bins.shape[1], sum(len(part.y) for part in parts))
        self._rows = Binned(
            np.concatenate([part.bins for part in parts], out=aligned_bytes(shape).T),
            np.concatenate([part.y for part in parts]),
            _joined([part.weights for part in parts]),
            _joined([part.costs for part in parts]),
        )

    def serve(self, calls: bytes) -> Any:
        """Make some calls, each by its dotted name, and give the answer to the last."""
        *earlier, (method, arguments) = pickle.loads(calls)
        for name, theirs in earlier:
            attrgetter(name)(self)(*theirs)
        return attrgetter(method)(self)(*arguments)

    def class_totals(self, n_classes: int) -> Floats:
        y, weights = self._rows.y, self._rows.weights
        sums = [
            np.sum(y == k) if weights is None else weights[y == k].sum() for k in range(n_classes)
        ]
        return np.array(sums, np.float64)

    def build(self, maker: Any, *arguments: Any) -> None:
        # Dask has been told to free the partitions, and what is built needs their room.
        deadline = monotonic() + 2
        while self._parts and monotonic() < deadline:
            sleep(0.002)
        self.built = maker(vars(self).pop("_rows"), self._pool, self._number, *arguments)


def load_workers(
    actors: ActorPool,
    parts: list[Part],
    summary: Summary,
    edges: Any,
    n_jobs: int | None,
    read: Any = None,
) -> None:
    """Leave the table binned with the workers."""
    plan = delayed((summary, edges), traverse=False)
    futures = actors.start([delayed(read or _bin)(given, place, plan) for place, given in parts])
    sizes = [place.n_kept for place, _ in parts]
    while True:
        actors.finish(futures)
        holders, threads = actors.client.who_has(futures), actors.client.nthreads()
        homes = [next(iter(holders[future.key]), None) for future in futures]
        if threads.keys() >= set(homes):  # or a worker has just died, and Dask is making good
            break
    size_of = dict(zip(futures, sizes, strict=True))
    assigned: dict[str, list[Future]] = {}
    for future, worker in zip(futures, assign_workers(sizes, homes, threads), strict=True):
        assigned.setdefault(worker, []).append(future)
    arguments = {
        worker: (number, own, _count_threads(n_jobs, threads[worker]))
        for number, (worker, own) in enumerate(assigned.items())
    }
    for own in assigned.values():
        _ROWS.check(sum(size_of[future] for future in own), "A worker's share of X")
    actors.post(WorkerState, arguments)
    actors.release(futures)
    class_weights = actors.total("class_totals", len(summary.classes))
    if not np.allclose(class_weights, summary.class_weights, rtol=1e-8, atol=0):
        raise changed()


def assign_workers(sizes: list[int], homes: list[Any], threads: dict[str, int]) -> list[str]:
    """A worker for each partition: the one it is on, unless all rounds would wait for that one."""
    per_thread = sum(sizes) / sum(threads.values())
    room = {worker: per_thread * count for worker, count in threads.items()}
    workers, moving = list(homes), []
    for i in np.argsort(sizes, kind="stable")[::-1]:
        if room[homes[i]] >= sizes[i] * 0.9:
            room[homes[i]] -= sizes[i]
        else:
            moving.append(i)
    for i in moving:
        workers[i] = max(homes[i], *room, key=room.__getitem__)
        room[workers[i]] -= sizes[i]
    return workers


def _count_threads(n_jobs: int | None, available: int) -> int:
    """None is all the threads that Dask gave the worker, and a negative counts back from them."""
    if n_jobs is None:
        return available
    return min(n_jobs, available) if n_jobs > 0 else max(available + 1 + n_jobs, 1)


def _bin(given: dict[str, Any], place: Place, plan: tuple[Summary, Floats]) -> Binned:
    summary, edges = plan
    # The summary has given any warnings already.
    with collected(), place.read(given) as rows:
        bins = bin_values(summary.schema.encode(rows.table, rows.kept), edges, ThreadPool())
        present, y = encode_labels(rows.labels)
        if not np.isin(present, summary.classes).all():
            raise changed()
    numbers = np.searchsorted(summary.classes, present)
    return Binned(
        bins,
        numbers.astype(np.min_scalar_type(len(summary.classes)))[y],
        None if rows.weights is None else rows.weights * summary.weight_scale,
        None if rows.costs is None else rows.costs / summary.cost_range[1],
    )


def _joined(arrays: list[Any]) -> Floats | None:
    return None if arrays[0] is None else np.concatenate(arrays)
