"""Time ten boosted rounds of HPWR at order 3 on Sick, on one thread.

No other implementation of HPWR is known, so the yardstick is scikit-learn's AdaBoost on trees of
depth 2, whose leaves are also conditions on two columns. It is given a table already encoded.
"""

import argparse
from pathlib import Path
from statistics import median
from timeit import repeat
from typing import Any

from sklearn import ensemble, tree
from sklearn.preprocessing import OrdinalEncoder

from csboost import AdaBoostClassifier, AdaC2Classifier, HPWRClassifier
from csboost.datasets import fetch_sick_euthyroid

ROUNDS = 10


def seconds(model: Any, X: Any, y: Any, repeats: int) -> float:
    times = repeat(lambda: model.fit(X, y), number=1, repeat=repeats)
    if len(model.estimators_) < ROUNDS:
        raise RuntimeError(f"{model} stopped after {len(model.estimators_)} rounds.")
    return median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-home", type=Path, help="the folder that holds sick-euthyroid.data")
    parser.add_argument("--repeats", type=int, default=9)
    args = parser.parse_args()
    try:
        X, y = fetch_sick_euthyroid(args.data_home, False, return_X_y=True, as_frame=True)
    except OSError as error:
        parser.error(str(error))

    ranks = OrdinalEncoder(encoded_missing_value=-1).fit_transform(X)
    shallow = tree.DecisionTreeClassifier(criterion="entropy", max_depth=2)
    peer = ensemble.AdaBoostClassifier(shallow, n_estimators=ROUNDS, random_state=0)
    yardstick = seconds(peer, ranks, y, args.repeats)
    print(f"{'scikit-learn, depth 2':<22}{yardstick:7.3f} s")
    for booster in (AdaBoostClassifier, AdaC2Classifier):
        taken = seconds(booster(HPWRClassifier(3), n_estimators=ROUNDS), X, y, args.repeats)
        name = f"{booster.__name__.removesuffix('Classifier')} on HPWR"
        print(f"{name:<22}{taken:7.3f} s  {taken / yardstick:.2f} times the yardstick")


if __name__ == "__main__":
    main()
