"""What a worker holds during a fit, and how the workers add up their results."""

import asyncio
import pickle
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from operator import attrgetter
from time import monotonic, sleep
from typing import Any

import pyarrow
from dask.sizeof import sizeof
from numpy.typing import NDArray

from csboost._core.thread_pool import ThreadPool
from csboost.dask._internals import Address, ask, connect_from_worker, run_in_actor_thread

_FAN_IN = 4  # the most results that one actor receives for a call

# Turns binned partitions, which it takes out of the list, into the objects that get the calls.
Build = Callable[[list[Any], ThreadPool], list[Any]]


@dataclass(frozen=True, eq=False)
class BinnedPartition:
    rows: Any
    check: tuple[
        NDArray[Any], int
    ]  # the weight of each class, and a checksum that ignores the order


sizeof.register(BinnedPartition, lambda part: sizeof(vars(part.rows)))  # for Dask to spill them


class WorkerState:
    """An actor that holds some partitions."""

    def __init__(self, parts: list[BinnedPartition], build: Build, n_threads: int) -> None:
        pyarrow.default_memory_pool().release_unused()  # what reading Parquet left behind
        self._rows, self._parts = [part.rows for part in parts], weakref.WeakSet(parts)
        self._build, self._shards = build, list[Any]()
        self._number, self._result = -1, None
        self._pool = ThreadPool(n_threads).__enter__()
        # Dask drops an actor without a word, as when its client dies.
        weakref.finalize(self, self._pool.__exit__)

    async def serve(self, number: int, calls: bytes, others: list[Address]) -> Any:
        """Make some calls here and on the `others`, and add up the results of the last.

        It is a coroutine because a worker's actors share one thread, which must not wait.
        """
        own = run_in_actor_thread(self._call, number, calls)
        connect = connect_from_worker()
        branches = [others[i::_FAN_IN] for i in range(min(_FAN_IN, len(others)))]
        theirs = (ask(connect, first, number, calls, rest) for first, *rest in branches)
        return reduce(add, await asyncio.gather(own, *theirs))

    def _call(self, number: int, calls: bytes) -> Any:
        """Calls that are sent again, because another worker was lost, are not made again."""
        if not self._shards:
            # Dask has been told to free the partitions, and what is built needs their room.
            deadline = monotonic() + 2
            while self._parts and monotonic() < deadline:
                sleep(0.002)
            self._shards = self._build(self._rows, self._pool)
        if number > self._number:
            for method, arguments in map(pickle.loads, pickle.loads(calls)):
                self._result = None
                results = (attrgetter(method)(shard)(*arguments) for shard in self._shards)
                self._result = reduce(add, results)
            self._number = number
        return self._result


def add(one: Any, other: Any) -> Any:
    """`+`, but tuples add item by item, and calls with no result add up to none."""
    if isinstance(one, tuple):
        return tuple(map(add, one, other))
    return None if one is None else one + other
