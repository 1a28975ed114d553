"""CostBoost beside XGBoost on a million rows: time, log loss and memory.

python benchmarks/million.py [--rows 1000000] [--threads 2]
"""

import argparse
import tracemalloc
from time import perf_counter
from typing import Any

import pandas as pd
from sklearn.metrics import log_loss
from workloads import rare
from xgboost import XGBClassifier

from csboost import CostBoostClassifier


def fit_xgboost(X: Any, y: Any, n_threads: int) -> Any:
    """Stopped after 30 rounds with no gain on a tenth of the rows."""
    model = XGBClassifier(
        n_estimators=2000, learning_rate=0.2, early_stopping_rounds=30, n_jobs=n_threads
    )
    n = len(y) * 9 // 10
    return model.fit(X[:n], y[:n], eval_set=[(X[n:], y[n:])], verbose=False)


def fit_costboost(X: Any, y: Any, n_threads: int) -> Any:
    return CostBoostClassifier(n_jobs=n_threads).fit(X, y)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--threads", type=int, default=2)
    given = parser.parse_args()
    n, found = given.rows, {}
    X, y = rare(n + n // 4)
    for name, fit in {"CostBoost": fit_costboost, "XGBoost": fit_xgboost}.items():
        started = perf_counter()
        model = fit(X[:n], y[:n], given.threads)
        fitting, predicting = perf_counter() - started, []
        for _ in range(3):
            started = perf_counter()
            proba = model.predict_proba(X[n:])
            predicting.append(perf_counter() - started)
        found[name] = {
            "fit": fitting,
            "predict": min(predicting),
            "log loss": log_loss(y[n:], proba),
        }
    table = pd.DataFrame(found)
    print(table.assign(ratio=table["CostBoost"] / table["XGBoost"]).round(5).to_string())
    tracemalloc.start()
    fit_costboost(X[:n], y[:n], given.threads)
    peak = tracemalloc.get_traced_memory()[1] / X[:n].nbytes
    print(f"Peak memory above the input: {peak:.2f} of it")


if __name__ == "__main__":
    main()
