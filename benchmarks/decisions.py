"""Times `select` beside `predict_proba`, and Shapley values beside LightGBM's, on one thread."""

import argparse
from collections.abc import Callable
from time import process_time
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.frozen import FrozenEstimator

from csboost import CostBoostClassifier, PolicyClassifier, column
from csboost.inspection import explain


def transactions(n_rows: int, seed: int) -> tuple[pd.DataFrame, Any]:
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(n_rows, 20))
    signal = values[:, :5].sum(axis=1) / 2 + values[:, 5] * values[:, 6] + np.sin(2 * values[:, 7])
    X = pd.DataFrame(values).add_prefix("x").assign(amount=rng.lognormal(4, 1, n_rows))
    X["when"] = np.datetime64("2024-01-01T00:00:00") + rng.integers(365 * 86_400, size=n_rows)
    return X, rng.random(n_rows) < expit(signal - 3.5)


def seconds(work: Callable[..., Any], *arguments: Any, **keywords: Any) -> float:
    times = []
    for _ in range(3):
        start = process_time()
        work(*arguments, **keywords)
        times.append(process_time() - start)
    return min(times)


def time_select(model: CostBoostClassifier, n_rows: int) -> None:
    X, y = transactions(n_rows, 1)
    base = seconds(model.predict_proba, X.drop(columns="when"))
    print(f"predict_proba on {n_rows:,} rows: {base:.2f} s")
    costs = {"fn_cost": column("amount"), "fp_cost": 5, "tp_cost": 5}
    jobs: dict[str, dict[str, Any]] = {
        "ten a day, with costs": costs | {"capacity": 10, "per": "when"},
        "ten a day, with no costs": {"capacity": 10, "per": "when"},
        "a daily budget": costs | {"capacity": 5000, "effort": column("amount"), "per": "when"},
    }
    for name, arguments in jobs.items():
        policy = PolicyClassifier(FrozenEstimator(model), **arguments).fit(X[:9999], y[:9999])
        print(f"select, {name}: {seconds(policy.select, X) / base:.2f} times that")


def time_shapley(model: CostBoostClassifier, X: pd.DataFrame, y: Any) -> None:
    from lightgbm import LGBMClassifier

    trees = model._model.ensemble.trees
    n_leaves = round(np.mean([(tree.feature < 0).sum() for tree in trees]))
    peer = LGBMClassifier(n_estimators=len(trees), num_leaves=n_leaves, n_jobs=1, verbose=-1)
    peer.set_params(learning_rate=0.02, max_depth=max(tree.depth for tree in trees)).fit(X, y)
    ours = seconds(explain, model, X[:500], method="shapley")
    theirs = seconds(peer.predict, X[:500], pred_contrib=True)
    print(
        f"Shapley values of {len(trees)} trees of {n_leaves} leaves: {2 * ours:.2f} ms a row, "
        f"{ours / theirs:.2f} of LightGBM's time on as many"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    X, y = transactions(50_000, 0)
    X = X.drop(columns="when")
    n_rows = parser.parse_args().rows
    model = CostBoostClassifier().fit(X, y)
    time_select(model, n_rows)
    time_shapley(model, X, y)


if __name__ == "__main__":
    main()
