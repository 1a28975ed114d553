"""Time fitting and prediction beside scikit-learn, LightGBM and XGBoost, from the raw table.

By default only boosted full C4.5 is timed. Contenders take turns, and each one's median counts.
Average precision comes from further fits, on four fifths of the rows, that are scored on the rest.
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from math import nan
from pathlib import Path
from statistics import median
from timeit import repeat, timeit
from typing import Any, NamedTuple

import contenders
import cost_sets
import pandas as pd
from sklearn.metrics import average_precision_score, make_scorer
from sklearn.model_selection import StratifiedKFold, cross_val_score
from workloads import rare

WORKS = ("exact", "stumps", "depth6", "row")
PATIENCE = 3  # seconds; a call that takes longer is steady enough to be timed once
MANY_ROWS = 100_000  # with fewer, one fifth has too few positives, so all five are scored


class Result(NamedTuple):
    work: str
    model: str
    seconds: float
    peer_ratio: float  # the time of the work's first model, its peer, over this one's
    rounds: int
    leaves: int
    average_precision: float


def in_turns(calls: dict[str, Callable[[], Any]], repeats: int) -> dict[str, float]:
    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(repeats):
        for name, call in calls.items():
            if max(times[name], default=0) < PATIENCE:
                times[name].append(timeit(call, number=1))
    return {name: median(taken) for name, taken in times.items()}


def held_out_precision(model: Any, X: Any, y: Any) -> float:
    folds = list(StratifiedKFold(5, shuffle=True, random_state=0).split(X, y))
    folds = folds if len(y) < MANY_ROWS else folds[:1]
    scorer = make_scorer(average_precision_score, response_method="predict_proba")
    return cross_val_score(model, X, y, cv=folds, scoring=scorer, error_score="raise").mean()


def race(
    work: str, models: dict[str, Any], X: Any, y: Any, args: argparse.Namespace
) -> Iterator[Result]:
    fits = {name: partial(model.fit, X, y) for name, model in models.items()}
    times = in_turns(dict(fits), args.repeats)
    peer = next(iter(times.values()))
    for name, model in models.items():
        size = contenders.rounds_and_leaves(model)
        precision = held_out_precision(model, X, y) if args.precision else nan
        yield Result(work, name, times[name], peer / times[name], *size, precision)


def exact(args: argparse.Namespace) -> Iterator[Result]:
    folder, n_jobs = args.data, args.threads
    tables: dict[str, Any] = {"rare(100_000)": rare(100_000)}
    if folder is not None:
        tables |= {
            name: cost_sets.load(name, folder)[:2] for name in ("satimage", "bank_marketing")
        }
    for name, (X, y) in tables.items():
        models = {
            "scikit-learn": contenders.scikit_learn(has_text=name == "bank_marketing"),
            "csboost, C4.5": contenders.full_trees(n_jobs),
            "csboost, entropy": contenders.full_trees(n_jobs, criterion="entropy", prune=False),
        }
        yield from race(f"full trees, {name}", models, X, y, args)


def shallow(depth: int, args: argparse.Namespace) -> Iterator[Result]:
    n_jobs = args.threads
    X, y = rare(1_000_000)
    models = {
        "LightGBM": contenders.lightgbm(depth, n_jobs),
        "XGBoost": contenders.xgboost(depth, n_jobs),
        "csboost": contenders.binned(depth, n_jobs),
    }
    fits = {}
    for result in race(f"depth {depth}, rare(1_000_000)", models, X, y, args):
        fits[result.model] = result
        yield result
    if depth > 1:
        calls = {name: partial(models[name].predict_proba, X) for name in ("XGBoost", "csboost")}
        times = in_turns(dict(calls), args.repeats)
        for name, taken in times.items():
            work, ratio = f"predict_proba, depth {depth}", times["XGBoost"] / taken
            yield fits[name]._replace(work=work, seconds=taken, peer_ratio=ratio)


def one_row(n_jobs: int) -> Iterator[Result]:
    X, y = rare(10_000)
    models = {
        "scikit-learn": contenders.scikit_learn(has_text=False),
        "csboost": contenders.full_trees(n_jobs),
    }
    times = {}
    for name, model in models.items():
        call = partial(model.fit(X, y).predict_proba, X[:1])
        times[name] = median(repeat(call, number=1, repeat=1000))
        size, precision = contenders.rounds_and_leaves(model), held_out_precision(model, X, y)
        ratio = times["scikit-learn"] / times[name]
        yield Result("predict_proba, one row", name, times[name], ratio, *size, precision)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="has satimage, bank_marketing and datasets.json")
    parser.add_argument("--only", nargs="+", choices=WORKS, default=WORKS[:1])
    parser.add_argument("--precision", action="store_true", help="also fit to measure it")
    parser.add_argument("--all", action="store_true", help="every work, with precision")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--csv", type=Path, help="where to keep the results")
    args = parser.parse_args()
    if args.all:
        args.only, args.precision = WORKS, True
    works = {
        "exact": exact(args),
        "stumps": shallow(1, args),
        "depth6": shallow(6, args),
        "row": one_row(args.threads),
    }
    print("| work | model | seconds | times the peer's speed | rounds | leaves | precision |")
    results = []
    for name in args.only:
        for result in works[name]:
            line = "| {} | {} | {:.3g} | {:.1f} | {} | {:,} | {:.3f} |"
            print(line.format(*result), flush=True)
            results.append(result)
    if args.csv:
        pd.DataFrame(results).to_csv(args.csv, index=False)


if __name__ == "__main__":
    main()
