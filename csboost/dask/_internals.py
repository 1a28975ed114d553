"""Every use of Dask's private interfaces, so that a new release of Dask is checked in one place."""

from collections.abc import Awaitable, Callable
from functools import partial
from time import sleep
from typing import Any

import dask.dataframe as dd
from dask.distributed import Client, Status, get_worker, secede
from distributed.actor import ProxyRPC
from distributed.protocol import to_serialize
from distributed.worker import thread_state

Address = tuple[str, Any]  # an actor's worker and key
Connect = Callable[[str], Any]  # from a worker's address to a connection


def connect_from_client(client: Client) -> Connect:
    return client.rpc if client.direct_to_workers else partial(ProxyRPC, client.scheduler)


def connect_from_worker() -> Connect:
    return get_worker().rpc


async def ask(connect: Connect, actor: Address, *arguments: Any) -> Any:
    """Call an actor's `serve`. An `Actor` handle would wait for ever if the call failed."""
    worker, key = actor
    reply = await connect(worker).actor_execute(
        function="serve", actor=key, args=list(map(to_serialize, arguments))
    )
    if reply["status"] != "OK":
        raise reply["exception"]
    return reply["result"]


def run_in_actor_thread(function: Callable[..., Any], *arguments: Any) -> Awaitable[Any]:
    worker = get_worker()
    return worker.loop.run_in_executor(worker.executors["actor"], function, *arguments)


def run_until_released() -> None:
    """A task that takes none of the worker's threads, and ends when no client wants it."""
    worker = get_worker()
    task = worker.state.tasks[thread_state.key]
    secede()
    while task.state != "cancelled" and worker.status not in (Status.closing, Status.closed):
        sleep(0.05)


class _LabelledFrame(dd.DataFrame):
    def to_parquet(self, path: Any, **options: Any) -> Any:
        return self.rename(columns=str).to_parquet(path, **options)


def with_text_names_in_parquet(frame: dd.DataFrame) -> dd.DataFrame:
    """Our columns are class labels of any type, and Parquet's must be text."""
    return _LabelledFrame(frame.expr)
