"""How long `monitor` takes beside `predict_proba`, and how often sound data raises an alert.

python benchmarks/monitoring.py speed [--rows 1000000]
python benchmarks/monitoring.py quiet [--runs 200]
"""

import argparse
import time
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from csboost import CostBoostClassifier, DataWarning, PolicyClassifier, column
from csboost.inspection import monitor

# Training rows, monitored rows, columns of noise, and periods.
SIZES = [(500, 100, 2, 1), (500, 20_000, 2, 12), (3000, 3000, 40, 100), (20_000, 50_000, 10, 24)]


def payments(
    n_rows: int, n_noise: int, rng: np.random.Generator
) -> tuple[pd.DataFrame, np.ndarray]:
    """About one in twelve is fraud. A merchant's risk is the same in every table."""
    amount, age = rng.lognormal(4, 1, n_rows).round(2), rng.integers(18, 90, n_rows)
    merchant, channel = rng.zipf(1.3, n_rows) % 2000, rng.choice(3, n_rows, p=[0.6, 0.3, 0.1])
    score = np.where(rng.random(n_rows) < 0.05, np.nan, rng.normal(size=n_rows))
    log_odds = 0.6 * np.log(amount) - age / 50 + np.sin(merchant) / 2 + 0.6 * channel - 5
    log_odds += np.nan_to_num(score, nan=1.5)
    X = pd.DataFrame(
        {
            "day": pd.Timestamp("2024")
            + pd.to_timedelta(np.sort(rng.integers(0, 364, n_rows)), "D"),
            "amount": amount,
            "age": age,
            "score": score,
            "merchant": pd.Series(merchant).map("m{}".format),
            "channel": np.array(["shop", "web", "phone"])[channel],
            **{f"noise {j}": rng.normal(size=n_rows) for j in range(n_noise)},
        }
    )
    return X, rng.random(n_rows) < 1 / (1 + np.exp(-log_odds))


def policy(n_rows: int) -> PolicyClassifier:
    return PolicyClassifier(
        CostBoostClassifier(n_jobs=1),
        fn_cost=column("amount"),
        fp_cost=10,
        tp_cost=10,
        capacity=max(n_rows // 7000, 1),
        per="day",
    )


def cpu_seconds(call: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return min(times)


def speed(n_rows: int) -> None:
    rng = np.random.default_rng(0)
    (X, y), (new, labels) = payments(50_000, 14, rng), payments(n_rows, 14, rng)
    labels = np.where(np.arange(n_rows) < 0.8 * n_rows, labels, np.nan)
    print("| model | `predict_proba` | `monitor` | with labels, by month |\n|---|---|---|---|")
    for model in (CostBoostClassifier(cost=5, n_jobs=1), policy(50_000)):
        model.fit(X, y)
        base = cpu_seconds(partial(model.predict_proba, new))
        plain = cpu_seconds(partial(monitor, model, new))
        full = cpu_seconds(partial(monitor, model, new, labels, time="day", every="month"))
        name = type(model).__name__
        print(f"| `{name}` | {base:.2f} s | {plain / base:.1f} times | {full / base:.1f} times |")


def quiet(n_runs: int) -> None:
    """Each run fits a model of its own, so that its errors are drawn anew too."""
    print("| training rows | rows | columns | periods | runs with an alert | savings covered |")
    print("|---|---|---|---|---|---|")
    for n_train, n_rows, n_noise, n_periods in SIZES:
        n_alerted = n_covered = 0
        for seed in range(n_runs):
            rng = np.random.default_rng([seed, n_train, n_rows])
            model = CostBoostClassifier(cost=8, n_jobs=1).fit(*payments(n_train, n_noise, rng))
            X, y = payments(n_rows, n_noise, rng)
            found = monitor(model, X, y, time=np.arange(n_rows), every=n_rows / n_periods)
            _, low, high = found.overall["expected_savings"]
            n_alerted += bool(found.alerts)
            n_covered += low <= found.overall["savings"].value <= high
        print(
            f"| {n_train:,} | {n_rows:,} | {n_noise + 6} | {n_periods} | {n_alerted} of {n_runs} "
            f"| {n_covered / n_runs:.0%} |",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["speed", "quiet"])
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=200)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", DataWarning)
    if arguments.what == "speed":
        speed(arguments.rows)
    else:
        quiet(arguments.runs)
