"""CostBoost and its peers on raw tables, each on one thread.

python benchmarks/tables.py --loader FILE [--tables ...] [--methods ...] [--seeds 0 1 2]

FILE is a module with `names()` and `load(name, seed)`, which gives a training and a test part,
each with `X`, `y`, `groups` and `time`; r_tables.py is one. The method "unaided" is CostBoost with
no `groups` or `time`. A log loss is a share of the base rates', and a cost of the best constant
decision's.
"""

import argparse
import runpy
import warnings
from time import process_time
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.metrics import log_loss
from table_methods import METHODS, OURS
from threadpoolctl import threadpool_limits

# The training rows that are kept of the largest tables, for the slow peers' sake.
THINNED = {"kdd99_attacks": 60_000, "documentaries": 40_000, "no_shows": 40_000}


def scores(proba: NDArray[np.float64], y_train: Any, y: Any) -> dict[str, float]:
    """The cost is of the rarest class, at its base rate and at three times that (0.5 at most)."""
    classes, counts = np.unique(y_train, return_counts=True)
    rates, rarest = counts / counts.sum(), counts.argmin()
    base = log_loss(y, np.tile(rates, (len(y), 1)), labels=classes)
    is_positive, costs = y == classes[rarest], []
    for cut in (rates[rarest], min(3 * rates[rarest], 0.5)):
        stakes = np.where(is_positive, 1 - cut, cut)
        spent = stakes[(proba[:, rarest] > cut) != is_positive].sum()
        costs.append(spent / min(stakes[is_positive].sum(), stakes[~is_positive].sum()))
    return {"log loss": log_loss(y, proba, labels=classes) / base, "cost": float(np.mean(costs))}


def load(loader: dict[str, Any], name: str, seed: int) -> tuple[Any, Any]:
    train, test = loader["load"](name, seed)
    if name in THINNED:
        rows = np.sort(np.random.RandomState(0).permutation(len(train.y))[: THINNED[name]])
        train = train._make(None if v is None else v.take(rows, axis=0) for v in train)
    return train, test


def measure(method: str, train: Any, test: Any, seed: int) -> dict[str, float]:
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        started = process_time()
        predict = METHODS[method](train, seed)
        fitted = process_time()
        proba = predict(test.X)
        seconds = {"fit": fitted - started, "predict": process_time() - fitted}
    return scores(proba, train.y, test.y) | seconds


def report(results: pd.DataFrame) -> None:
    table = results.groupby(["table", "method"], sort=False).mean().unstack()
    print(table.round(4).to_string())
    loss = table["log loss"]
    print("\nLowest log loss:", loss.idxmin(axis=1).value_counts().to_dict())
    print("Mean log loss:", loss.mean().round(4).to_dict())
    print("Mean cost:", table["cost"].mean().round(4).to_dict())
    for work in ("fit", "predict"):
        ratios = np.exp(np.log(table[work].div(table[work].iloc[:, 0], axis=0)).mean())
        print(f"Time to {work}, as a geometric mean of ratios:", ratios.round(2).to_dict())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--loader", required=True)
    parser.add_argument("--tables", nargs="+")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=[OURS, "LightGBM"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    arguments = parser.parse_args()
    loader, rows = runpy.run_path(arguments.loader), []
    for name in arguments.tables or loader["names"]():
        for seed in arguments.seeds:
            train, test = load(loader, name, seed)
            for method in arguments.methods:
                found = measure(method, train, test, seed)
                rows.append({"table": name, "method": method, **found})
    report(pd.DataFrame(rows))


if __name__ == "__main__":
    main()
