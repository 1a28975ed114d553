"""How fit time grows with rows and columns and falls with threads, and the memory a fit takes.

By default only boosted full C4.5 is measured. Memory is read from /proc, so that part needs Linux.
"""

import argparse
import os
import re
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import contenders
import numpy as np
from speed import in_turns
from workloads import rare

# Each model, given its threads, and the rows of its large workload.
MODELS: dict[str, tuple[Callable[[int], Any], int]] = {
    "stumps": (partial(contenders.binned, 1), 1_000_000),
    "depth 6": (partial(contenders.binned, 6), 1_000_000),
    "full, C4.5": (contenders.full_trees, 100_000),
    "full, entropy": (partial(contenders.full_trees, criterion="entropy", prune=False), 100_000),
}


def compare(name: str, fits: dict[str, tuple[Any, Any, Any]], repeats: int) -> None:
    calls = {case: partial(model.fit, X, y) for case, (model, X, y) in fits.items()}
    times = in_turns(dict(calls), repeats)
    first = next(iter(times.values()))
    for case, taken in times.items():
        trees = fits[case][0].estimators_
        leaves, depth = np.mean([(one.get_n_leaves(), one.get_depth()) for one in trees], axis=0)
        size = f"{leaves:.0f} leaves, depth {depth:.0f}"
        print(f"| {name} | {case} | {taken:.3g} s | {taken / first:.3g} | {size} |", flush=True)


def rows(name: str, repeats: int) -> None:
    make, n = MODELS[name]
    X, y = rare(n)
    compare(name, {f"{k:,} rows": (make(2), X[:k], y[:k]) for k in (n // 10, n)}, repeats)


def columns(name: str, repeats: int) -> None:
    """The added columns are noise, like half of the first thirty."""
    make, n = MODELS[name]
    X, y = rare(n // 5)
    wide = np.hstack([X, np.random.default_rng(0).standard_normal((len(X), 270), np.float32)])
    compare(name, {f"{Z.shape[1]} columns": (make(2), Z, y) for Z in (X, wide)}, repeats)


def threads(name: str, repeats: int) -> None:
    make, n = MODELS[name]
    X, y = rare(n)
    counts = [k for k in (16, 8, 4, 2, 1) if k <= (os.cpu_count() or 1)]
    compare(name, {f"n_jobs={k}": (make(k), X, y) for k in counts}, repeats)


def memory(name: str, repeats: int) -> None:
    """A new process has no freed memory that a fit could use unseen."""
    X, y = rare(MODELS[name][1])
    with TemporaryDirectory() as folder, ProcessPoolExecutor(1, get_context("spawn")) as pool:
        path = Path(folder, "table.npz")
        np.savez(path, X=X, y=y)
        peak = pool.submit(peak_of_fit, name, path).result()
    print(f"| {name} | peak above the input | {peak / 1e6:.0f} MB | {peak / X.nbytes:.2f} |")


def peak_of_fit(name: str, path: Path) -> int:
    with np.load(path) as table:
        X, y = table["X"], table["y"]
    model = MODELS[name][0](2)
    Path("/proc/self/clear_refs").write_text("5")  # the peak starts again from here
    before = peak_so_far()
    model.fit(X, y)
    return peak_so_far() - before


def peak_so_far() -> int:
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def main() -> None:
    parts = {part.__name__: part for part in (rows, columns, threads, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--all", action="store_true", help="every model")
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()
    print("| model | case | measured | ratio to the first case, or to the input | mean tree |")
    for part in args.only:
        for name in MODELS if args.all else ["full, C4.5"]:
            parts[part](name, args.repeats)


if __name__ == "__main__":
    main()
