"""How much sooner CostBoost fits with its default threads than with one.

python benchmarks/threads.py [--loader FILE --tables ...]

FILE is as for tables.py.
"""

import argparse
import runpy
import warnings
from functools import partial
from timeit import timeit
from typing import Any

from workloads import rare

from csboost import CostBoostClassifier


def speed_up(X: Any, y: Any, repeats: int, **fit_params: Any) -> float:
    """The two take turns, and each is judged by its least time."""
    fits = [partial(CostBoostClassifier(n_jobs=n).fit, X, y, **fit_params) for n in (1, None)]
    times = [[timeit(fit, number=1) for fit in fits] for _ in range(repeats)]
    one, default = map(min, zip(*times, strict=True))
    return one / default


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--loader")
    parser.add_argument("--tables", nargs="+", default=[])
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    for n_rows, repeats in ((1000, 30), (100_000, 5), (1_000_000, 3)):
        print(f"rare({n_rows:_}): {speed_up(*rare(n_rows), repeats):.2f}", flush=True)
    for name in given.tables:
        train, _ = runpy.run_path(given.loader)["load"](name, 0)
        ratio = speed_up(train.X, train.y, 3, groups=train.groups, time=train.time)
        print(f"{name}: {ratio:.2f}", flush=True)


if __name__ == "__main__":
    main()
