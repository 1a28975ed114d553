"""What each of CostBoost's settings earns: the scores with one taken out at a time.

python benchmarks/ablation.py --data FOLDER --loader FILE [--jobs 1]

FOLDER is as for costs.py and FILE as for tables.py, and the scores are theirs.
"""

import argparse
import runpy
import warnings
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from time import process_time
from typing import Any
from unittest.mock import patch

import cost_sets
import joblib
import numpy as np
import pandas as pd
import tables
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from table_methods import OURS

from csboost import CostBoostClassifier
from csboost._costboost import fitting
from csboost._costboost.features import crossing_search, relation_search
from csboost._costboost.hyperparameters import choose_hyperparameters
from csboost._costboost.linear import blend

WITHOUT: dict[str, dict[str, float]] = {
    "nothing": {},
    "random cuts": {"best_split_margin": 0},
    "the least z-score": {"min_split_z": 0},
    "feature sampling": {"feature_fraction": 1, "sees_fewer_features": False},
    "gradient-based sampling": {"sampling_threshold": 1e-9},
    "the rising learning rate": {"rate_increase": 0},
    "the gradient scale": {"max_gradient_scale": 1},
    "the rounds past the best": {"slack": 0},
}
# The stages that are taken out by a limit of 0: each one's module, and the name of its limit.
STAGES = {
    "crossings": (crossing_search, "MOST_PAIRS"),
    "relations": (relation_search, "MOST_RELATIONS"),
    "the linear term": (blend, "ROWS_PER_CLASS"),
}


def on_small_set(name: str, folder: Path) -> dict[str, float]:
    X, y, _ = cost_sets.load(name, folder)
    folds, started = StratifiedKFold(5, shuffle=True, random_state=0), process_time()
    model = CostBoostClassifier(n_jobs=1)
    proba = cross_val_predict(model, X, y, cv=folds, method="predict_proba")
    return tables.scores(proba, y, y) | {"fit": (process_time() - started) / 5}


def measure(setting: str, folder: Path, loader_file: str) -> pd.Series:
    def chosen(*arguments: Any) -> Any:
        changes: Any = WITHOUT.get(setting, {})
        return replace(choose_hyperparameters(*arguments), **changes)

    warnings.simplefilter("ignore")
    loader = runpy.run_path(loader_file)
    no_stage = patch.object(*STAGES[setting], 0) if setting in STAGES else nullcontext()
    with (
        patch.object(fitting, "choose_hyperparameters", chosen),
        no_stage,
    ):
        small = [
            on_small_set(name, folder) for name in cost_sets.FROM_FOLDER + cost_sets.FROM_PACKAGE
        ]
        raw = [tables.measure(OURS, *tables.load(loader, name, 0), 0) for name in loader["names"]()]
    means = {"small sets": pd.DataFrame(small), "raw tables": pd.DataFrame(raw)}
    return pd.concat(
        {
            name: found[["log loss", "cost"]]
            .mean()
            .reindex(["log loss", "cost", "fit"], fill_value=np.exp(np.log(found["fit"]).mean()))
            for name, found in means.items()
        }
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--loader", required=True)
    parser.add_argument("--jobs", type=int, default=1, help="processes; times are CPU seconds")
    given = parser.parse_args()
    settings = [*WITHOUT, *STAGES]
    runs = (joblib.delayed(measure)(setting, given.data, given.loader) for setting in settings)
    print(pd.DataFrame(joblib.Parallel(given.jobs)(runs), settings).round(4).to_string())


if __name__ == "__main__":
    main()
