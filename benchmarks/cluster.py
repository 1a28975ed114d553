"""csboost.dask on two workers of one thread each. Linux only.

python benchmarks/cluster.py write FOLDER    # 2.3 GB of Parquet, made in 4 GB of memory
python benchmarks/cluster.py peer FOLDER [--cap 0.99] [--models AdaC2 CostBoost LightGBM]
python benchmarks/cluster.py local FOLDER [--models stumps AdaC2 CostBoost]
python benchmarks/cluster.py traffic FOLDER [--models AdaC2 CostBoost] [--workers 2 4 8]
"""

import argparse
import pickle
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from importlib import import_module
from itertools import product
from pathlib import Path
from time import perf_counter
from typing import Any
from unittest.mock import patch

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.distributed import Client, LocalCluster
from sklearn.metrics import average_precision_score
from workloads import rare

import csboost.dask
from csboost import AdaC2Classifier, C45Classifier, CostBoostClassifier
from csboost.dask._actor_pool import ActorPool

FILE_ROWS = 250_000
DRAWN, HELD_OUT = 4_000_000, 200_000
COLUMNS = [f"x{j}" for j in range(30)]


def write(folder: Path, n_rows: int) -> None:
    """`rare` needs all its rows in memory, so later files repeat the first with fresh noise."""
    X, y = rare((drawn := min(n_rows, DRAWN)) + HELD_OUT)
    folder.mkdir(parents=True, exist_ok=True)
    frame = pd.DataFrame(X, columns=COLUMNS, copy=False).assign(y=y.astype(np.int8))
    frame[drawn:].to_parquet(folder / "held_out.parquet")
    rng = np.random.default_rng(0)
    for number, start in enumerate(range(0, n_rows, FILE_ROWS)):
        part = frame[start % drawn :][:FILE_ROWS].reset_index(drop=True)
        if start >= drawn:
            part[COLUMNS] += 0.1 * rng.standard_normal((len(part), 30), np.float32)
        part.to_parquet(folder / f"{number}.parquet", use_dictionary=False)


def read(folder: Path, n_rows: int) -> tuple[Any, Any]:
    table = dd.read_parquet([str(folder / f"{i}.parquet") for i in range(n_rows // FILE_ROWS)])
    return table[COLUMNS], table["y"]


def model_for(name: str, rounds: int) -> Any:
    if name == "LightGBM":
        # Imported only here, so that it takes none of the other models' memory.
        return import_module("lightgbm").DaskLGBMClassifier(
            n_estimators=rounds, max_depth=6, num_leaves=64, max_bin=255, verbose=-1
        )
    if name == "CostBoost":
        return CostBoostClassifier(n_estimators=rounds, n_jobs=2)
    depth = 1 if name == "stumps" else 6
    tree = C45Classifier(criterion="entropy", max_depth=depth, max_bins=255, prune=False)
    return AdaC2Classifier(
        tree, n_estimators=rounds, cost="balanced", cost_schedule="once", n_jobs=2
    )


def fit(model: Any, X: Any, y: Any) -> Any:
    if not hasattr(model, "to_local"):
        return csboost.dask.fit(model, X, y)
    # Or Dask would merge the partitions of y, and LightGBM needs them to match those of X.
    with dask.config.set({"optimization.tune.active": False}):
        return model.fit(X, y).to_local()


def describe(model: Any, folder: Path) -> str:
    """Rounds, leaves and held-out average precision."""
    if hasattr(model, "booster_"):
        leaves = [tree["num_leaves"] for tree in model.booster_.dump_model()["tree_info"]]
        rounds = len(leaves)
    else:
        trees = model._model.submodels[0].ensemble
        leaves = [(one.feature < 0).sum() for one in getattr(trees, "trees", [trees])]
        rounds = len(getattr(model, "validation_loss_", leaves))
    test = pd.read_parquet(folder / "held_out.parquet")
    precision = average_precision_score(test["y"], model.predict_proba(test[COLUMNS])[:, 1])
    return f"{rounds} | {sum(leaves)} | {precision:.3f}"


@contextmanager
def cluster(memory: float | None = None, n_workers: int = 2, **options: Any) -> Iterator[Client]:
    """`memory` is that of all workers together, in bytes."""
    with (
        LocalCluster(
            n_workers=n_workers,
            threads_per_worker=1,
            memory_limit=memory and int(memory / n_workers),
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # for its health checks
            silence_logs=50,
            **options,
        ) as workers,
        Client(workers, direct_to_workers=True) as client,
    ):
        yield client


def peak_memory() -> int:
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def peer(folder: Path, n_rows: int, options: argparse.Namespace) -> None:
    """From the files to a model. Each gets fresh workers, so that their peak memory is its own."""
    raw = n_rows * len(COLUMNS) * 4
    print(f"The raw table is {raw / 1e9:.2f} GB.")
    print("| model | seconds | workers' peak (GB) | rounds | leaves | average precision |")
    for name in options.models or ("AdaC2", "CostBoost", "LightGBM"):
        model = model_for(name, options.rounds)
        with ThreadPoolExecutor(1) as pool, cluster(options.cap and options.cap * raw) as client:
            client.run(exec, f"import {type(model).__module__}, csboost.dask")
            workers, started = client.nthreads().keys(), perf_counter()
            fitting = pool.submit(fit, model, *read(folder, n_rows))
            # LightGBM may wait for ever for a worker that Dask has killed.
            while not wait([fitting], 0.5).done and client.nthreads().keys() == workers:
                pass
            seconds = perf_counter() - started
            if not fitting.done() or fitting.exception():
                why = repr(fitting.exception())[:90] if fitting.done() else "lost a worker"
                print(f"| {name} | failed after {seconds:.0f} s: {why} |", flush=True)
                continue
            peak = sum(client.run(peak_memory).values()) / 1e9
        found = describe(fitting.result(), folder)
        print(f"| {name} | {seconds:.1f} | {peak:.2f} | {found} |", flush=True)


def local(folder: Path, n_rows: int, options: argparse.Namespace) -> None:
    """Both start from a DataFrame in memory; the best of some turns counts."""
    print("| model | local (s) | workers (s) | ratio | rounds | leaves | average precision |")
    with cluster() as client:
        X, y = dask.persist(*read(folder, n_rows))
        whole = dask.compute(X, y)
        client.run(exec, "import csboost.dask")
        for name in options.models or ("stumps", "AdaC2", "CostBoost"):
            model, times = model_for(name, options.rounds), []
            for _ in range(options.repeats):
                started = perf_counter()
                model.fit(*whole)
                between = perf_counter()
                fitted = fit(model, X, y)
                times.append((between - started, perf_counter() - between))
            here, there = np.min(times, axis=0)
            found = describe(fitted, folder)
            assert found == describe(model, folder)
            print(
                f"| {name} | {here:.2f} | {there:.2f} | {there / here:.2f} | {found} |", flush=True
            )


def traffic(folder: Path, n_rows: int, options: argparse.Namespace) -> None:
    """The client's calls and bytes. They do not depend on speed, so the workers are threads."""
    send, sizes = ActorPool._send, list[tuple[int, int]]()

    def counted(actors: ActorPool, groups: Any, number: int, calls: list[bytes]) -> list[Any]:
        results = send(actors, groups, number, calls)
        assert len(actors._members) == n_workers
        sizes.append((sum(map(len, calls)), len(pickle.dumps(results))))
        return results

    print("| model | rows | workers | calls a round | MB sent a round | MB received a round |")
    for name, n_workers in product(options.models or ("AdaC2", "CostBoost"), options.workers):
        sizes.clear()
        with (
            cluster(None, n_workers, processes=False, protocol="tcp"),
            patch.object(ActorPool, "_send", counted),
        ):
            fit(model_for(name, options.rounds), *read(folder, n_rows))
        sent, received = np.sum(sizes, axis=0) / options.rounds / 1e6
        found = f"{len(sizes) / options.rounds:.1f} | {sent:.3f} | {received:.2f}"
        print(f"| {name} | {n_rows:,} | {n_workers} | {found} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=["write", "peer", "local", "traffic"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, help="20 million, or 4 million for local and traffic")
    parser.add_argument("--rounds", type=int, default=100)
    parser.add_argument("--models", nargs="+", choices=["stumps", "AdaC2", "CostBoost", "LightGBM"])
    parser.add_argument("--cap", type=float, help="the workers' memory over the raw table's size")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--workers", type=int, nargs="+", default=[2, 4, 8], help="for traffic")
    options = parser.parse_args()
    n_rows = options.rows or (DRAWN if options.step in ("local", "traffic") else 20_000_000)
    if options.step == "write":
        write(options.folder, n_rows)
    else:
        steps = {"peer": peer, "local": local, "traffic": traffic}
        steps[options.step](options.folder, n_rows, options)


if __name__ == "__main__":
    main()
