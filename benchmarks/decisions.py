"""Times `select` beside `predict_proba`, and Shapley values beside LightGBM's, on one thread."""

import argparse
from collections.abc import Callable
from functools import partial
from time import process_time
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.frozen import FrozenEstimator

from csboost import ActionPolicy, CostBoostClassifier, PolicyClassifier, column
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


def policies(model: CostBoostClassifier, n_rows: int) -> dict[str, Any]:
    """Each capacity grows with the rows, and binds."""
    frozen, amount = FrozenEstimator(model), column("amount")
    flags = partial(PolicyClassifier, frozen, per="when")
    costs: dict[str, Any] = {"fn_cost": amount, "fp_cost": 5, "tp_cost": 5}
    actions = {
        "pass": {False: 0, True: amount},
        "text": {False: 1, True: 1 + 0.5 * amount},
        "phone": 5,
        "block": {False: 0.3 * amount, True: 0},
    }
    choices = partial(ActionPolicy, frozen, actions=actions)
    in_all = {"text": 0.05 * n_rows, "phone": 0.02 * n_rows}
    daily = {action: capacity / 365 for action, capacity in in_all.items()}
    effort = {"phone": 0.5 + 0.005 * amount}
    return {
        "flags, with costs": flags(**costs, capacity=daily["phone"]),
        "flags, with no costs": flags(capacity=daily["phone"]),
        "flags, under a budget": flags(**costs, capacity=250 * daily["phone"], effort=amount),
        "four actions, 365 days": choices(capacity=daily, per="when"),
        "four actions, one period": choices(capacity=in_all),
        "four actions, unequal efforts, 365 days": choices(
            capacity=daily, effort=effort, per="when"
        ),
        "four actions, unequal efforts, one period": choices(capacity=in_all, effort=effort),
    }


def time_select(model: CostBoostClassifier, n_rows: int) -> None:
    X, y = transactions(n_rows, 1)
    base = seconds(model.predict_proba, X)
    print(f"predict_proba on {n_rows:,} rows: {base:.2f} s. select, which includes it:")
    for name, policy in policies(model, n_rows).items():
        taken = seconds(policy.fit(X, y).select, X)
        print(f"  {name}: {taken:.2f} s, {taken / base:.2f} times that")


def time_shapley(model: CostBoostClassifier, X: pd.DataFrame, y: Any) -> None:
    from lightgbm import LGBMClassifier

    sizes = model._model.submodels[0].ensemble.sizes  # the nodes of each tree
    n_leaves = round((sizes.mean() + 1) / 2)
    peer = LGBMClassifier(n_estimators=len(sizes), num_leaves=n_leaves, n_jobs=1, verbose=-1)
    peer.set_params(learning_rate=0.02, max_depth=round(np.log2(n_leaves)) + 1).fit(X, y)
    ours = seconds(explain, model, X[:500], method="shapley")
    theirs = seconds(peer.predict, X[:500], pred_contrib=True)
    print(
        f"Shapley values of {len(sizes)} trees of {n_leaves} leaves: {2 * ours:.2f} ms a row, "
        f"{ours / theirs:.2f} of LightGBM's time on as many"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[250_000, 1_000_000])
    X, y = transactions(50_000, 0)
    X = X.drop(columns="when")
    sizes = parser.parse_args().rows
    model = CostBoostClassifier(n_jobs=1).fit(X, y)
    for n_rows in sizes:
        time_select(model, n_rows)
    time_shapley(model, X, y)


if __name__ == "__main__":
    main()
