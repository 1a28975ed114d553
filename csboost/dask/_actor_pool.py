"""The binned table on the workers, as one object that outlives any of them."""

import asyncio
import pickle
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from time import monotonic, sleep
from typing import Any, Self

import dask
import numpy as np
from dask import delayed
from dask.distributed import Future

from csboost._core.thread_pool import ThreadPool
from csboost._utils.limits import ROWS
from csboost._utils.params import count_threads
from csboost.dask._internals import ask, connect_from_client
from csboost.dask._partitions import Part, changed
from csboost.dask._summary import Summary
from csboost.dask._tasks import PAUSE_TIMEOUT, POLL, Tasks, release, running
from csboost.dask._worker_state import BinnedPartition, Build, WorkerState

_ROWS = ROWS._replace(advice="Add workers.")
_MOST_CLIENT_THREADS = 4  # to choose splits, while the workers wait
_NOTICE_TIMEOUT = 2.0  # seconds for the scheduler to notice the death that broke a call
_RESTART_TIMEOUT = 10.0  # seconds for a lost worker to come back, before others take its rows
_CALLS_TO_FORGET = 100  # after so many with no fault, the earlier faults no longer count


@dataclass(eq=False)
class _Member:
    worker: str
    parts: list[int]
    actor: Future
    keep_alive: Future
    is_behind: bool = True  # whether it has yet to replay the log


class ActorPool:
    """Actors that hold the partitions, and get the same calls.

    Every call is deterministic and none depends on which rows an actor has. So a lost actor's
    partitions are read again, shared among the workers, and brought up to date by a log of calls.
    """

    def __init__(self, tasks: Tasks, parts: list[Part], summary: Summary, n_jobs: Any) -> None:
        self.tasks, self.parts, self.summary, self._n_jobs = tasks, parts, summary, n_jobs
        self._members: list[_Member] = []
        self._checks: dict[int, Any] = {}  # of each partition, when it was first binned
        self._told: list[bytes] = []
        self._log: list[bytes] = []
        self._number = self._last_fault = 0
        self._faults: Counter[int | None] = Counter()  # by partition; None for the network
        self._lost: list[str] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: Any) -> None:
        self._dismiss(self._members)

    def client_threads(self) -> ThreadPool:
        return ThreadPool(min(count_threads(self._n_jobs or -1), _MOST_CLIENT_THREADS))

    def load(self, read: Callable[..., BinnedPartition], binning: Any, build: Build) -> None:
        """Have `read(given, place, summary, binning)` bin each partition, before the first call."""
        self._read, self._binning, self._build = read, binning, build

    def tell(self, method: str, *arguments: Any) -> None:
        """A call that has no result, and so can travel with the next that has."""
        self._told.append(pickle.dumps((method, arguments)))

    def total(
        self, method: str, *arguments: Any, replay_with: Any = None, is_read_only: bool = False
    ) -> Any:
        """The sum of the actors' results.

        For the log: `replay_with` are cheaper arguments that leave the same state, and a read-only
        call leaves none that later results depend on.
        """
        told, self._told = self._told, []
        call = pickle.dumps((method, arguments))
        result = self._call([*told, call])
        self._number += 1
        self._log += told
        if not is_read_only:
            self._log.append(pickle.dumps((method, replay_with)) if replay_with else call)
        return result

    def _call(self, calls: list[bytes]) -> Any:
        while True:
            if self._drop_lost() or not self._members:
                self._place()
                continue
            try:
                if self._log and (behind := [[one] for one in self._members if one.is_behind]):
                    self._send(behind, self._number - 1, self._log)
                for member in self._members:
                    member.is_behind = False
                return self._send([self._members], self._number, calls)[0]
            except Exception as error:
                if _within(_NOTICE_TIMEOUT, self._dead):
                    continue
                if not isinstance(error, OSError):
                    raise
                if self._is_recurring([None]):
                    raise ConnectionError(
                        f"Calls to the Dask workers keep failing, though none has died: {error}. "
                        "No model was made. The workers must be able to reach one another, and "
                        "with direct_to_workers=True the client must reach them too."
                    ) from error

    def _send(self, groups: list[list[_Member]], number: int, calls: list[bytes]) -> list[Any]:
        """Each group's sum, from its first member, which passes the calls on to the others."""
        # As bytes: Dask takes longer to look through nested arguments than to send them.
        client, message = self.tasks.client, pickle.dumps(calls)
        connect = connect_from_client(client)
        addresses = [[(one.worker, one.actor.key) for one in group] for group in groups]

        async def sums() -> list[Any]:
            asked = (ask(connect, first, number, message, others) for first, *others in addresses)
            return await asyncio.gather(*asked)

        async def watch() -> list[Any]:
            task = asyncio.ensure_future(sums())
            try:
                while not (await asyncio.wait([task], timeout=POLL))[0]:
                    if self._dead():  # a machine that is switched off closes no connection
                        raise ConnectionError("A worker was lost.")
                return task.result()
            finally:
                task.cancel()

        return client.sync(watch)

    def _dead(self) -> list[_Member]:
        return [one for one in self._members if one.actor.status != "finished"]

    def _drop_lost(self) -> bool:
        if not (dead := self._dead()):
            return False
        if self.tasks.client.status != "running":
            raise ConnectionError("The Dask client has lost its scheduler. No model was made.")
        self._dismiss(dead)
        self._lost += [one.worker for one in dead]
        if self._is_recurring([i for one in dead for i in one.parts]):
            raise self.tasks.recurring_fault(self._lost)
        # A nanny restarts its worker in seconds, and the others may have no room for more rows.
        _within(_RESTART_TIMEOUT, lambda: len(running(self.tasks.workers())) >= self._n_workers)
        return True

    def _is_recurring(self, parts: list[Any]) -> bool:
        if self._number - self._last_fault > _CALLS_TO_FORGET:
            self._faults.clear()
        self._last_fault = self._number
        self._faults.update(parts)
        allowed = dask.config.get("distributed.scheduler.allowed-failures")
        return any(self._faults[part] > allowed for part in parts)

    def _dismiss(self, members: list[_Member]) -> None:
        self._members = [one for one in self._members if one not in members]
        release([future for one in members for future in (one.actor, one.keep_alive)])

    def _place(self) -> None:
        """Bin the partitions that no actor holds, and give them to new actors."""
        client, sizes = self.tasks.client, [place.n_kept for place, _ in self.parts]
        held: Counter[str] = Counter()
        for member in self._members:
            held[member.worker] += sum(sizes[i] for i in member.parts)
        placed = {i for member in self._members for i in member.parts}
        futures = self._bin([i for i in range(len(sizes)) if i not in placed])
        holders, workers = client.who_has(list(futures.values())), self.tasks.workers()
        # If all are paused they may yet resume; if all are gone, the actor counts as lost.
        threads = running(workers) or dict.fromkeys(workers or ["nowhere"], 1)
        self._n_workers = len(threads)
        homes = [next(iter(holders[future.key]), None) for future in futures.values()]
        chosen = assign_workers([sizes[i] for i in futures], homes, threads, held)
        for worker in dict.fromkeys(chosen):
            own = [i for i, one in zip(futures, chosen, strict=True) if one == worker]
            _ROWS.check(held[worker] + sum(sizes[i] for i in own), "A worker's share of X")
            keep_alive = self.tasks.keep_alive(worker)
            given = [futures[i] for i in own], self._build, _threads(self._n_jobs, threads[worker])
            actor = client.submit(WorkerState, *given, actor=True, workers=[worker], pure=False)
            self._members.append(_Member(worker, own, actor, keep_alive))
        # An actor that is not made counts as lost.
        self.tasks.wait([one.actor for one in self._members], PAUSE_TIMEOUT, set(chosen))
        release(list(futures.values()))

    def _bin(self, numbers: list[int]) -> dict[int, Future]:
        shared = [delayed(one, traverse=False) for one in (self.summary, self._binning)]
        binned = [delayed(self._read)(self.parts[i][1], self.parts[i][0], *shared) for i in numbers]
        checks = delayed(list)([one.check for one in binned])
        *futures, found = self.tasks.persist([*binned, checks], "Binning", binned)
        for i, (weights, checksum) in zip(numbers, found.result(), strict=True):
            if self._checks.setdefault(i, (weights, checksum))[1] != checksum:
                raise changed()
        found.release()
        class_weights = sum(weights for weights, _ in self._checks.values())
        if not np.allclose(class_weights, self.summary.class_weights, rtol=1e-8, atol=0):
            raise changed()
        return dict(zip(numbers, futures, strict=True))


def assign_workers(
    sizes: list[int], homes: list[Any], threads: dict[str, int], held: Mapping[str, int]
) -> list[str]:
    """A worker for each partition: the one it is on, unless all rounds would wait for that one."""
    per_thread = (sum(sizes) + sum(held.get(one, 0) for one in threads)) / sum(threads.values())
    room = {worker: per_thread * n - held.get(worker, 0) for worker, n in threads.items()}
    workers, moving = list(homes), []
    for i in np.argsort(sizes, kind="stable")[::-1]:
        if room.get(homes[i], 0) >= sizes[i] * 0.9:
            room[homes[i]] -= sizes[i]
        else:
            moving.append(i)
    for i in moving:
        workers[i] = max([*room.keys() & {homes[i]}, *room], key=room.__getitem__)
        room[workers[i]] -= sizes[i]
    return workers


def _threads(n_jobs: int | None, available: int) -> int:
    """None is all the threads that Dask gave the worker, and a negative counts back from them."""
    if n_jobs is None:
        return available
    return min(n_jobs, available) if n_jobs > 0 else max(available + 1 + n_jobs, 1)


def _within(seconds: float, condition: Callable[[], Any]) -> bool:
    deadline = monotonic() + seconds
    while not (is_met := bool(condition())) and monotonic() < deadline:
        sleep(0.05)
    return is_met
