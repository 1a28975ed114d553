"""One fit's work on the cluster: it never waits for a worker that is gone, and leaves nothing."""

import asyncio
import pickle
from collections.abc import Collection, Mapping
from time import monotonic, sleep
from typing import Any, Self

from dask.distributed import Client, Future

_POLL = 0.25  # seconds between looks at the workers, while waiting for them
_PATIENCE = 20.0  # seconds for which the workers that a task needs may be paused or absent


class ActorPool:
    """Tasks while the table is read, and then one actor on each worker that holds rows.

    Dask repeats the tasks of a worker that dies. An actor's state cannot be had again.
    """

    def __init__(self, client: Client) -> None:
        self.client = client
        self._futures: list[Future] = []
        self._actors: list[Any] = []
        self._posts: dict[str, Future] = {}  # each actor's own future, by its worker
        self._calls: list[tuple[str, tuple[Any, ...]]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: Any) -> None:
        # Dropping them is not enough: a traceback would keep them alive.
        if self.client.status == "running":
            self.dismiss()
            self.release(self._futures)

    def start(self, tasks: list[Any], **options: Any) -> list[Future]:
        futures = self.client.compute(tasks, **options)
        self._futures += futures
        return futures

    def compute(self, tasks: list[Any]) -> list[Any]:
        futures = self.start(tasks)
        self.finish(futures)
        results = self.client.gather(futures)
        self.release(futures)
        return results

    def release(self, futures: list[Future]) -> None:
        """Not `cancel`: it also ends what was made of these, and twice it ends the connection."""
        for future in futures:
            future.release()

    def finish(self, futures: list[Future], pinned: Collection[str] = ()) -> None:
        """Wait for tasks, and raise the first error among them. `pinned` are their workers."""
        last_able, has_had_workers = monotonic(), bool(self.client.nthreads())
        while not _finish_soon(futures):
            workers = self.client.scheduler_info(n_workers=-1)["workers"]
            if gone := set(pinned) - set(workers):
                raise _lost(gone.pop())
            running = {name for name, info in workers.items() if info["status"] == "running"}
            has_had_workers |= bool(workers)  # a cluster may take minutes to get its first
            if (running and running >= set(pinned)) or not has_had_workers:
                last_able = monotonic()
            elif monotonic() - last_able > _PATIENCE:
                raise _stuck(set(pinned or workers) - running)

    def post(self, actor: type, arguments: Mapping[str, tuple[Any, ...]]) -> None:
        """Make an actor on each of these workers."""
        for worker, own in arguments.items():
            self._posts[worker] = self.client.submit(
                actor, *own, actor=True, workers=[worker], pure=False
            )
        futures = list(self._posts.values())
        self.finish(futures, self._posts)
        with self.client.as_current():
            self._actors = self._watched(self.client.gather, futures)

    def dismiss(self) -> None:
        """End the actors, whose handles would keep them through a `release`."""
        posts, self._posts = list(self._posts.values()), {}
        if posts:
            self.client.cancel(posts)

    def tell(self, method: str, *arguments: Any) -> None:
        """A call that needs no answer, and so can travel with the next that does."""
        self._calls.append((method, arguments))

    def ask(self, method: str, *arguments: Any) -> list[Any]:
        """Every actor's answer."""
        # As bytes: Dask takes longer to look through nested arguments than to send them.
        calls = pickle.dumps([*self._calls, (method, arguments)])
        self._calls = []

        async def answers(asynchronous: bool) -> list[Any]:
            asked = [actor.serve(calls) for actor in self._actors]
            return [await answer for answer in asked]

        return self._watched(answers)

    def total(self, method: str, *arguments: Any) -> Any:
        """The sum of the answers, which are arrays or tuples of them."""
        first, *others = self.ask(method, *arguments)
        if isinstance(first, tuple):
            return tuple(sum(rest, one) for one, *rest in zip(first, *others, strict=True))
        return sum(others, first)

    def _watched(self, function: Any, *arguments: Any) -> Any:
        """Dask itself may wait for ever on an actor whose worker has died."""

        async def watch() -> Any:
            task = asyncio.ensure_future(function(*arguments, asynchronous=True))
            try:
                while not (await asyncio.wait([task], timeout=_POLL))[0]:
                    for worker, future in self._posts.items():
                        if future.status != "finished":
                            raise _lost(worker)
                return task.result()
            except OSError as error:
                raise _lost("that held rows") from error
            finally:
                task.cancel()

        return self.client.sync(watch)


def _finish_soon(futures: list[Future]) -> bool:
    # Dask's `wait` times out by an exception, whose cycle of frames would keep the user's data.
    deadline = monotonic() + _POLL
    while futures := [future for future in futures if future.status != "finished"]:
        for future in futures:
            if future.cancelled():
                raise RuntimeError(
                    "Dask cancelled the reading of the table, as it does when a worker is lost "
                    "with data that was scattered to it. No model was made."
                )
            if future.status == "error":
                future.result()
        if monotonic() > deadline:
            return False
        sleep(0.002 + 1e-4 * len(futures))
    return True


def _lost(worker: str) -> RuntimeError:
    return RuntimeError(
        f"The Dask worker {worker} was lost in mid-fit, and its rows' weights with it. No model "
        "was made; call fit again. If the worker ran out of memory, add workers or memory."
    )


def _stuck(paused: set[str]) -> Exception:
    if not paused:
        return RuntimeError("The Dask cluster has lost all its workers. No model was made.")
    return MemoryError(
        f"Dask has paused the workers {sorted(paused)[:5]} for lack of memory. No model was made; "
        "add workers or memory, or use smaller partitions."
    )
