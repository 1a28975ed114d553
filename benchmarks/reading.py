"""How long it takes to read and encode a table, beside a whole prediction.

python benchmarks/reading.py
"""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from csboost import CostBoostClassifier


def table(n_rows: int, seed: int) -> pd.DataFrame:
    """30 columns, of which 10 are text with from 4 to 2,048 categories."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 20))).add_prefix("x")
    for j in range(10):
        X[f"code{j}"] = [f"c{code}" for code in rng.integers(0, 4 << j, n_rows)]
    return X


def cpu_seconds(call: Callable[[], Any], times: int) -> float:
    """The least of five means."""
    means = []
    for _ in range(5):
        start = time.process_time()
        for _ in range(times):
            call()
        means.append((time.process_time() - start) / times)
    return min(means)


def main() -> None:
    X = table(20_000, 0)
    codes = X.columns[20:]
    effects = sum(X[name].str[-1].astype(int) - 4.5 for name in codes) / 8
    y = X["x0"] + X["x1"] * X["x2"] + effects + np.random.default_rng(1).normal(size=len(X)) > 1
    model = CostBoostClassifier(random_state=0, n_jobs=1).fit(X, y)
    known = table(50_000, 2)
    unseen = known.assign(**{name: known[name].str.replace("c", "c9999") for name in codes})
    cases = {
        "one row, dict": (known.iloc[0].to_dict(), 500),
        "one row, dict, unseen categories": (unseen.iloc[0].to_dict(), 500),
        "one row, pandas": (known.iloc[[0]], 100),
        "one row, polars": (pl.from_pandas(known.iloc[[0]]), 100),
        "1,000 dicts": (known.iloc[:1000].to_dict("records"), 5),
        "50,000 rows, pandas": (known, 1),
        "50,000 rows, unseen categories": (unseen, 1),
        "50,000 rows, 30% missing": (
            known.mask(np.random.default_rng(3).random(known.shape) < 0.3),
            1,
        ),
        "50,000 rows, polars": (pl.from_pandas(known), 1),
    }

    def encode(given: Any) -> None:
        model._model.encode(model._read(given))

    print(f"{'CPU µs':34}{'encoding':>12}{'predict_proba':>16}")
    for name, (given, times) in cases.items():
        part, whole = (cpu_seconds(partial(f, given), times) for f in (encode, model.predict_proba))
        print(f"{name:34}{part * 1e6:12,.1f}{whole * 1e6:16,.1f}")


if __name__ == "__main__":
    main()
