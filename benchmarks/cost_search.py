"""CostSearchCV against GridSearchCV, on the paper's nine costs and the same five folds.

python benchmarks/cost_search.py [--data FOLDER] [--jobs 1 2] [--repeats 3] [--every-cost]

A search's best F is optimistic, and the more so the more it tries. The last column is the fairer
one: the F of the cost that each chose, on five other folds.
"""

import argparse
import warnings
from collections.abc import Iterator
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from workloads import rare

from csboost import AdaC2Classifier, CostSearchCV, datasets

NINE = [10 / tenths for tenths in range(9, 0, -1)]


def tables(folder: Path | None) -> Iterator[tuple[str, Any, Any]]:
    for name in ("hepatitis", "breast_cancer_ljubljana", "pima", "german_credit"):
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True)
        yield name, X, y
    if folder is not None:
        for name in ("sick_euthyroid", "satimage"):
            frame = pd.read_csv(folder / f"{name}.csv", keep_default_na=False, na_values=[""])
            yield name, frame.drop(columns="class"), frame["class"]
        frame = pd.read_csv(folder / "bank_marketing.csv.gz").sample(6000, random_state=0)
        yield "bank_marketing", frame.drop(columns=["class", "cost_fp", "cost_fn"]), frame["class"]
    for n_rows in (5_000, 20_000):
        yield f"rare({n_rows:_})", *rare(n_rows)


def seconds(search: Any, X: Any, y: Any) -> float:
    started = perf_counter()
    search.fit(X, y)
    return perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="has sick_euthyroid, satimage and bank_marketing")
    parser.add_argument("--jobs", type=int, nargs="+", default=[1])
    parser.add_argument("--repeats", type=int, default=3, help="the best time counts")
    parser.add_argument("--only", nargs="+", help="the starts of the names of the tables to run")
    parser.add_argument("--every-cost", action="store_true", help="drop no cost early")
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", ".*(same answer|stopped after one round)")
    cv, other = (StratifiedKFold(5, shuffle=True, random_state=seed) for seed in (0, 1))
    print("| table | rows | n_jobs | grid (s) | ours (s) | ratio | best F | F on other folds |")
    costs = NINE if arguments.every_cost else None
    for n_jobs in arguments.jobs:
        is_warm = False
        for name, X, y in tables(arguments.data):
            if arguments.only and not name.startswith(tuple(arguments.only)):
                continue
            labels, counts = np.unique(y, return_counts=True)
            scorer = make_scorer(f1_score, pos_label=labels[counts.argmin()])
            booster = AdaC2Classifier()
            grid = GridSearchCV(booster, {"cost": NINE}, scoring=scorer, cv=cv, n_jobs=n_jobs)
            ours = CostSearchCV(booster, costs=costs, cv=cv, n_jobs=n_jobs)
            if not is_warm:  # neither pays for starting the workers
                ours.fit(X, y)
                is_warm = True
            times = [[seconds(s, X, y) for s in (grid, ours)] for _ in range(arguments.repeats)]
            slow, fast = np.min(times, axis=0)
            theirs, own = (
                cross_val_score(search.best_estimator_, X, y, scoring=scorer, cv=other).mean()
                for search in (grid, ours)
            )
            print(
                f"| {name} | {len(y)} | {n_jobs} | {slow:.2f} | {fast:.2f} | {slow / fast:.1f} "
                f"| {grid.best_score_:.3f}, {ours.best_score_:.3f} | {theirs:.3f}, {own:.3f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
