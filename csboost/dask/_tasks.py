"""One fit's Dask tasks. It never waits for a worker that cannot work, and it leaves nothing."""

from collections.abc import Callable, Collection
from time import monotonic, sleep
from typing import Any, Self

from dask import delayed
from dask.distributed import Client, Future, KilledWorker
from tqdm.auto import tqdm

from csboost.dask._internals import run_until_released

POLL = 0.25  # seconds between looks at the workers, while waiting for them
PAUSE_TIMEOUT = 3.0  # seconds after which work is taken from a paused worker
_TIMEOUT = 30.0  # seconds for which no worker may be able to do it
_FAN_IN = 8
_ADD_MEMORY = "No model was made; add workers or memory, or use smaller partitions."


class Tasks:
    """Dask itself repeats the tasks of a worker that dies, but not those of one that pauses."""

    def __init__(self, client: Client, verbose: bool) -> None:
        self.client, self._verbose = client, verbose
        self._futures: list[Future] = []
        self._has_had_workers = False  # a cluster may take minutes to get its first

    def __enter__(self) -> Self:
        self.keep_alive()
        return self

    def __exit__(self, *_: Any) -> None:
        # Dropping them is not enough: a traceback would keep them alive.
        release(self._futures)

    def keep_alive(self, worker: str | None = None) -> Future:
        """Keep a worker, or any one, from looking idle. Calls to an actor do not."""
        self._futures.append(self.client.submit(run_until_released, workers=worker, pure=False))
        return self._futures[-1]

    def workers(self) -> dict[str, Any]:
        found = self.client.scheduler_info(n_workers=-1)["workers"]
        self._has_had_workers |= bool(found)
        return found

    def persist(self, tasks: list[Any], label: str = "", steps: Collection[Any] = ()) -> list[Any]:
        """Finished futures. A progress bar counts the `steps`, which are tasks on the way."""
        marks = [delayed(_nothing)(step) for step in steps if self._verbose]
        for timeout in (PAUSE_TIMEOUT, PAUSE_TIMEOUT, _TIMEOUT):
            self._futures += (futures := self.client.compute([*tasks, *marks]))
            own, counted = futures[: len(tasks)], futures[len(tasks) :]
            with tqdm(desc=label, total=len(marks), unit="partition", disable=not marks) as bar:
                is_done = self.wait(futures, timeout, progress=_counter(bar, counted))
            release(counted if is_done else futures)
            if is_done:
                return own
            sleep(POLL)  # for the scheduler to forget where it had sent them
        if workers := self.workers():
            raise _paused(workers.keys() - running(workers))
        raise RuntimeError("The Dask cluster has lost all its workers. No model was made.")

    def compute(self, tasks: list[Any], label: str = "", steps: Collection[Any] = ()) -> list[Any]:
        futures = self.persist(tasks, label, steps)
        results = self.client.gather(futures)
        release(futures)
        return results

    def wait(
        self,
        futures: list[Future],
        timeout: float,
        pinned: Collection[str] = (),
        progress: Callable[[], Any] = lambda: None,
    ) -> bool:
        """False if no worker could go on for `timeout` seconds, or `pinned` work is lost."""
        last_able = monotonic()
        while not _finish_soon(futures):
            progress()
            workers = self.workers()
            failed = [future for future in futures if future.status in ("error", "cancelled")]
            if pinned and (failed or not workers.keys() >= set(pinned)):
                return False
            if failed:
                raise self._cause(failed[0])
            if not self._is_stalled(workers):
                last_able = monotonic()
            elif monotonic() - last_able > timeout:
                return False
        progress()
        return True

    def recurring_fault(self, lost: Collection[str]) -> Exception:
        """The error for work that has been lost with each of these workers in turn."""
        events = self.client.get_events("worker-restart-memory")
        if sizes := [event["rss"] for _, event in events if event["worker"] in lost]:
            return MemoryError(
                f"Dask keeps killing workers for passing their memory limit, the last at "
                f"{sizes[-1] / 1e9:.2f} GB. {_ADD_MEMORY}"
            )
        if paused := self.workers().keys() & lost:
            return _paused(paused)
        return RuntimeError(
            f"Dask workers keep dying with the same rows, most recently {list(lost)[-1]}. No model "
            "was made. Dask did not kill them for their memory, so they crashed or were stopped "
            "from outside, as by the system's or a job queue's own limits: see their logs."
        )

    def _is_stalled(self, workers: dict[str, Any]) -> bool:
        active = running(workers)
        if not active:
            return self._has_had_workers
        if len(active) == len(workers):
            return False
        keys = (key for own in self.client.processing(list(active)).values() for key in own)
        return all(str(key).startswith(run_until_released.__name__) for key in keys)

    def _cause(self, future: Future) -> BaseException:
        if future.cancelled():
            return RuntimeError(
                "Dask cancelled the reading of the table, as it does when the scheduler closes, or "
                "a worker is lost with data that was scattered to it. No model was made."
            )
        if isinstance(error := future.exception(), KilledWorker):
            return self.recurring_fault([error.last_worker.address])
        return error.with_traceback(future.traceback())


def running(workers: dict[str, Any]) -> dict[str, int]:
    """The threads of each worker that takes tasks."""
    return {name: one["nthreads"] for name, one in workers.items() if one["status"] == "running"}


def release(futures: list[Future]) -> None:
    """Not `cancel`: it also ends what was made of these, and twice it ends the connection."""
    for future in futures:
        future.release()


def reduced(merge: Callable[..., Any], tasks: list[Any], *arguments: Any) -> Any:
    """A task that merges the results of these in their order, a few at a time."""
    while len(tasks) > 1:
        starts = range(0, len(tasks), _FAN_IN)
        tasks = [delayed(merge)(tasks[i : i + _FAN_IN], *arguments) for i in starts]
    return tasks[0]


def _finish_soon(futures: list[Future]) -> bool:
    # Dask's `wait` times out by an exception, whose cycle of frames would keep the user's data.
    deadline = monotonic() + POLL
    while futures := [future for future in futures if future.status != "finished"]:
        if monotonic() > deadline:
            return False
        sleep(0.002 + 1e-4 * len(futures))
    return True


def _paused(workers: set[str]) -> MemoryError:
    return MemoryError(
        f"Dask has paused the workers {sorted(workers)[:5]} for lack of memory. {_ADD_MEMORY}"
    )


def _nothing(_: Any) -> None:
    pass


def _counter(bar: Any, futures: list[Future]) -> Callable[[], Any]:
    return lambda: bar.update(sum(future.done() for future in futures) - bar.n)
