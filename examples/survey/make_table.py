"""Print the table of docs/survey.md: the survey's methods on the data of Sun et al. (2007)."""

import argparse
import sys
from pathlib import Path
from typing import Any

import boundary_alignment
import brute
import classifiers
import ensembles
import genetic
import ospc
import ripper
import samplers
from joblib import Memory
from recipe_kit import Numeric, splits
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.svm import SVC
from tqdm import tqdm

import csboost
from csboost import datasets, survey
from csboost.model_selection import compare

COST = 5
LONGEST_CALL = 130

RECIPES = samplers, classifiers, ensembles, ripper, ospc, boundary_alignment, brute, genetic
SECTIONS: dict[str, dict[str, Any]] = {
    "No remedy": {
        "C4.5": csboost.C45Classifier(),
        "C4.5 on numbers": make_pipeline(Numeric(), csboost.C45Classifier()),
        "SVM": make_pipeline(Numeric(), SVC()),
        "AdaBoost": csboost.AdaBoostClassifier(),
    },
    "Sampling": samplers.METHODS | ospc.METHODS,
    "Features": {
        "Signed feature selection": make_pipeline(
            survey.SignedFeatureSelector(), csboost.C45Classifier()
        ),
        **genetic.METHODS,
    },
    "Classifiers": {
        "Weighted-distance kNN": survey.WeightedDistanceKNNClassifier(),
        "Biased minimax machine": survey.BiasedMinimaxClassifier(),
        "SHRINK": survey.ShrinkClassifier(),
        **classifiers.METHODS,
        **boundary_alignment.METHODS,
        **brute.METHODS,
        **ripper.METHODS,
    },
    "Ensembles": {
        "MetaCost": survey.MetaCostClassifier(cost=COST),
        "Costing": survey.CostingClassifier(cost=COST),
        "Partition ensemble": survey.PartitionEnsembleClassifier(),
        "Mixture of experts": survey.MixtureOfExpertsClassifier(),
        **ensembles.METHODS,
    },
    "Boosting": {
        "AdaC1": csboost.AdaC1Classifier(),
        "AdaC2": csboost.AdaC2Classifier(),
        "AdaC3": csboost.AdaC3Classifier(),
        "AdaCost": csboost.AdaCostClassifier(),
        "CSB1": csboost.CSB1Classifier(),
        "CSB2": csboost.CSB2Classifier(),
        "RareBoost": csboost.RareBoostClassifier(),
        "SMOTEBoost": csboost.SMOTEBoostClassifier(),
        "DataBoost-IM": csboost.DataBoostIMClassifier(),
        "RealBoost": csboost.RealBoostClassifier(),
        "CostBoost": csboost.CostBoostClassifier(cost=COST),
    },
}


def call(estimator: Any) -> str:
    if isinstance(estimator, Pipeline):
        return " → ".join(call(step) for _, step in estimator.steps)
    text = " ".join(repr(estimator).split())
    is_plain = len(text) <= LONGEST_CALL and " at 0x" not in text
    return text if is_plain else f"{type(estimator).__name__}(…)"


def row_start(name: str, estimator: Any) -> str:
    """The method's name, linked to its recipe if it has one, and its call."""
    for recipe in RECIPES:
        if name in recipe.METHODS:
            name = f"[{name}](../examples/survey/{recipe.__name__}.py)"
    return f"| {name} | `{call(estimator)}` |"


def measure(name: str, estimator: Any, X: Any, y: Any, n_splits: int) -> list[float]:
    """Every call has the same splits, as their seed is fixed."""
    result = compare({name: estimator}, X, y, cv=splits(n_splits), cost=COST, decide="predict")
    return [result.mean(which)[name] for which in ("f_measure", "g_mean", "cost")]


def load(data_home: Path | None, download: bool) -> dict[str, tuple[Any, Any]]:
    form = {"return_X_y": True, "as_frame": True}
    found = {
        "Cancer": datasets.load_breast_cancer_ljubljana(**form),
        "Hepatitis": datasets.load_hepatitis(**form),
        "Pima": datasets.load_pima(**form),
    }
    try:
        found["Sick"] = datasets.fetch_sick_euthyroid(data_home, download, **form)
    except FileNotFoundError:
        print("Sick is left out: give --data-home, or --download.", file=sys.stderr)
    except OSError as error:
        sys.exit(str(error))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--splits", type=int, default=10, help="the number of 80/20 splits")
    parser.add_argument("--data-home", type=Path, help="the folder with sick-euthyroid.data")
    parser.add_argument("--download", action="store_true", help="fetch Sick if it is absent")
    parser.add_argument("--cache", help="a folder for finished cells, so that a run can resume")
    parser.add_argument("--methods", nargs="+", metavar="NAME", help="only these rows")
    options = parser.parse_args()
    known = [name for methods in SECTIONS.values() for name in methods]
    wanted = set(options.methods or known)
    if unknown := wanted.difference(known):
        parser.error(f"no method is called {sorted(unknown)}; the names are {known}")
    data = load(options.data_home, options.download)
    scores = Memory(options.cache, verbose=0).cache(measure)

    lines = [f"| method | call | {' | '.join(data)} |", "|---|---|" + "---|" * len(data)]
    with tqdm(total=len(wanted), unit="method") as bar:
        for title, methods in SECTIONS.items():
            chosen = {name: estimator for name, estimator in methods.items() if name in wanted}
            if chosen:
                lines.append(f"| **{title}** | |" + " |" * len(data))
            for name, estimator in chosen.items():
                line = row_start(name, estimator)
                for X, y in data.values():
                    f, g, cost = scores(name, estimator, X, y, options.splits)
                    line += f" {100 * f:.0f} / {100 * g:.0f} / {100 * cost:.1f} |"
                lines.append(line)
                bar.update()
    print("\n".join(lines))


if __name__ == "__main__":
    main()
