"""CostBoost, CatBoost and early-stopped LightGBM on raw tables, each on one thread.

python benchmarks/tables.py --loader FILE [--tables ...] [--methods ...] [--seeds 0]

FILE is a module with `names()` and `load(name, seed)`, which gives a training and a test part,
each with `X`, `y`, `groups` and `time`. CatBoost takes a quarter of an hour. A log loss is a share
of the base rates', and a cost of the best constant decision's.
"""

import argparse
import runpy
import warnings
from collections.abc import Callable
from time import process_time
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.metrics import log_loss
from threadpoolctl import threadpool_limits

from csboost import CostBoostClassifier

OURS = "CostBoost"
PATIENCE = 100
Predict = Callable[[pd.DataFrame], NDArray[np.float64]]


def costboost(train: Any, seed: int) -> Predict:
    model = CostBoostClassifier(random_state=seed)
    return model.fit(train.X, train.y, groups=train.groups, time=train.time).predict_proba


def held_out(train: Any, seed: int) -> NDArray[np.bool_]:
    """A fifth of the rows: the latest, whole groups, or any."""
    rng = np.random.RandomState(seed)
    if train.time is not None:
        return pd.Series(train.time).rank(method="min", pct=True).to_numpy() > 0.8
    codes = np.arange(len(train.y)) if train.groups is None else pd.factorize(train.groups)[0]
    return rng.rand(codes.max() + 1)[codes] > 0.8


def dates_as_numbers(X: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """The table, and the names of its categorical columns."""
    dates = X.select_dtypes("datetime").columns
    X = X.assign(**{name: (X[name] - pd.Timestamp(0)).dt.total_seconds() for name in dates})
    return X, list(X.select_dtypes(exclude=["number", "bool"]).columns)


def lightgbm(train: Any, seed: int) -> Predict:
    """With the tuned defaults of Holzmueller et al. (2024)."""
    from lightgbm import LGBMClassifier, early_stopping

    def prepared(X: pd.DataFrame) -> pd.DataFrame:
        X, names = dates_as_numbers(X)
        return X.astype(dict.fromkeys(names, "category"))

    X, y, held = prepared(train.X), train.y, held_out(train, seed)
    model = LGBMClassifier(
        n_estimators=1000,
        learning_rate=0.04,
        num_leaves=50,
        subsample=0.75,
        subsample_freq=1,
        min_child_samples=40,
        random_state=seed,
        n_jobs=1,
        verbose=-1,
    )
    stop = early_stopping(PATIENCE, verbose=False)
    model.fit(X[~held], y[~held], eval_set=[(X[held], y[held])], callbacks=[stop])
    return lambda new: np.asarray(model.predict_proba(prepared(new)))


def catboost(train: Any, seed: int) -> Predict:
    from catboost import CatBoostClassifier

    names = dates_as_numbers(train.X)[1]

    def prepared(X: pd.DataFrame) -> pd.DataFrame:
        texts = {name: X[name].astype(object).fillna("").astype(str) for name in names}
        return dates_as_numbers(X)[0].assign(**texts)

    X, y, held = prepared(train.X), train.y, held_out(train, seed)
    model = CatBoostClassifier(
        random_seed=seed, thread_count=1, verbose=False, allow_writing_files=False
    )
    model.fit(
        X[~held], y[~held], names, eval_set=(X[held], y[held]), early_stopping_rounds=PATIENCE
    )
    return lambda new: model.predict_proba(prepared(new), thread_count=1)


METHODS = {OURS: costboost, "CatBoost": catboost, "LightGBM": lightgbm}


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
    if name == "kdd99_attacks":  # thinned for CatBoost's sake
        rows = np.sort(np.random.RandomState(seed).permutation(len(train.y))[:60_000])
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
    print("Mean cost:", table["cost"].mean().round(4).to_dict())
    for work in ("fit", "predict"):
        ratios = np.exp(np.log(table[work].div(table[work].iloc[:, 0], axis=0)).mean())
        print(f"Time to {work}, as a geometric mean of ratios:", ratios.round(2).to_dict())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--loader", required=True)
    parser.add_argument("--tables", nargs="+")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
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
