"""Rerun section 6 of Sun, Kamel, Wong and Wang (2007): Table 4, the same by G-mean, Figs. 2 to 5.

The figures need matplotlib: pip install "csboost[plot]". docs/paper.md discusses the results.
"""

import argparse
import csv
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed
from scipy import stats
from sklearn.model_selection import ShuffleSplit
from sklearn.preprocessing import OrdinalEncoder
from sklearn.utils import Bunch
from tqdm import tqdm

import csboost
from csboost import datasets
from csboost.model_selection import CostSearchCV, compare, cost_sweep
from csboost.plot import CostSweepDisplay

MAX_ORDER = {"Cancer": 6, "Hepatitis": 3, "Pima": 4, "Sick": 3}  # Table 4's "Od"
LEARNERS = ("C4.5", "HPWR")
COST_SENSITIVE = ("AdaC1", "AdaC2", "AdaC3", "AdaCost", "CSB2")
METHODS = ("Base", "AdaBoost", *COST_SENSITIVE)
INNER_FOLDS = 3
INNER_COSTS = [10 / tenths for tenths in range(9, 0, -1)]  # given, so each is tried on every fold
TEST_SHARE = 0.2


class Job(NamedTuple):
    data: str
    learner: str
    method: str
    variant: str = ""  # or "inner", or "exact"


@dataclass
class Cell:
    """A method at its best cost, with its scores on each split."""

    cost: str
    scores: dict[str, np.ndarray]

    def percent(self, measure: str) -> float:
        return 100 * float(np.nanmean(self.scores[measure]))


def load(names: Iterable[str], data_home: Path | None, download: bool) -> dict[str, Bunch]:
    loaders = {
        "Cancer": datasets.load_breast_cancer_ljubljana,
        "Hepatitis": datasets.load_hepatitis,
        "Pima": datasets.load_pima,
        "Sick": lambda: datasets.fetch_sick_euthyroid(data_home, download),
    }
    sets = {}
    for name in names:
        try:
            sets[name] = loaders[name]()
        except FileNotFoundError:
            print(f"{name} is left out: it is not in the data home. --download fetches it.")
        except OSError as error:
            sys.exit(str(error))
    # The estimators take text as it is, but numbering it once saves reading it in every fit.
    for bunch in sets.values():
        if nominal := bunch.categorical_features:
            cells = bunch.data[:, nominal]
            codes = OrdinalEncoder().fit_transform(cells)
            bunch.data[:, nominal] = np.where(cells.astype(bool), codes, np.nan)  # None is missing
        bunch.data = bunch.data.astype(float)
    return sets


def run(job: Job, data: Bunch, n_splits: int, seed: int) -> tuple[Job, Any]:
    """One method on the paper's splits: at each of the nine costs, if it has a cost."""
    model: Any = csboost.C45Classifier()
    if job.learner == "HPWR":
        model = csboost.HPWRClassifier(MAX_ORDER[job.data])
    model.set_params(categorical_features=data.categorical_features)
    if job.method != "Base":
        model = getattr(csboost, f"{job.method}Classifier")(model, n_estimators=10)
    if job.variant == "exact":
        model.set_params(alpha_rule="exact")
    cv = ShuffleSplit(n_splits, test_size=TEST_SHARE, random_state=seed)
    if job.variant == "inner":
        model = CostSearchCV(model, costs=INNER_COSTS, cv=INNER_FOLDS)
    elif job.method in COST_SENSITIVE:
        return job, cost_sweep(model, data.data, data.target, cv=cv)
    return job, compare([model], data.data, data.target, cv=cv)


def best_cell(result: Any, measure: str) -> Cell:
    row = result.names.index(result.best(measure))
    cost = f"1:{1 / result.best_cost(measure):.1f}" if hasattr(result, "costs") else ""
    return Cell(cost, {name: scores[row] for name, scores in result.scores.items()})


def beats(cell: Cell, base: Cell, measure: str, corrected: bool = False) -> bool:
    """Whether a paired t-test puts the cell above the base at the 5% level.

    The paper's test is the plain one. The corrected one allows for the overlap of the training
    sets (Nadeau and Bengio 2003).
    """
    gains = cell.scores[measure] - base.scores[measure]
    gains = gains[~np.isnan(gains)]
    if len(gains) < 2:
        return False
    overlap = TEST_SHARE / (1 - TEST_SHARE) if corrected else 0
    error = np.sqrt(gains.var(ddof=1) * (1 / len(gains) + overlap))
    return bool(gains.mean() > stats.t.ppf(0.975, len(gains) - 1) * error)


def starred(cell: Cell, base: Cell, measure: str) -> str:
    return f"{cell.percent(measure):.1f}{'*' if beats(cell, base, measure) else ''}"


def published() -> dict[tuple[str, ...], list[str]]:
    """Table 4 as the paper prints it."""
    with Path(__file__).with_name("table4_published.csv").open(newline="") as file:
        return {tuple(row[:3]): row[3:] for row in csv.reader(file)}


def print_row(title: str, texts: Iterable[str], width: int = 16) -> None:
    print(f"{title:<{width}}" + "".join(f"{text:>15}" for text in texts))


def print_table(results: dict[Job, Any], sets: Iterable[str], measure: str) -> None:
    letter = {"f_measure": "F", "g_mean": "G"}[measure]
    paper = published() if measure == "f_measure" else {}
    for name, learner in product(sets, LEARNERS):
        cells = [best_cell(results[Job(name, learner, method)], measure) for method in METHODS]
        rows = {
            "Cost": [cell.cost for cell in cells],
            letter: [starred(cell, cells[0], measure) for cell in cells],
            "R": [f"{cell.percent('recall'):.1f}" for cell in cells],
            "P": [f"{cell.percent('precision'):.1f}" for cell in cells],
        }
        print()
        print_row(f"{name}, {learner}", METHODS)
        for title, ours in rows.items():
            theirs = paper.get((name, learner, title), [""] * len(ours))
            print_row(
                f"  {title}", (f"{a} ({b})" if b else a for a, b in zip(ours, theirs, strict=True))
            )
        for variant in ("inner", "exact") if measure == "f_measure" else ():
            others = [results.get(Job(name, learner, method, variant)) for method in METHODS]
            if any(others):
                texts = (
                    starred(best_cell(r, measure), cells[0], measure) if r else "" for r in others
                )
                print_row(f"  F, {variant}", texts)


def tally(results: dict[Job, Any], sets: Iterable[str], method: str) -> dict[str, str]:
    """The figures behind the claims of section 6.3, over all the rows of Table 4."""
    rows = list(product(sets, LEARNERS))

    def cells(method: str, variant: str = "") -> list[Cell]:
        return [best_cell(results[Job(*row, method, variant)], "f_measure") for row in rows]

    def f(method: str, variant: str = "") -> np.ndarray:
        return np.array([cell.percent("f_measure") for cell in cells(method, variant)])

    def curves(measure: str, variant: str = "") -> np.ndarray:
        """In percent, as [row, cost]."""
        sweeps = [results[Job(*row, method, variant)] for row in rows]
        return 100 * np.array([list(sweep.mean(measure).values()) for sweep in sweeps])

    found = {}
    for variant in ("", "inner", "exact"):
        if Job(*rows[0], method, variant) in results:
            suffix = variant and f", {variant}"
            pairs = list(zip(cells(method, variant), cells("Base"), strict=True))
            plain, corrected = (
                sum(beats(*pair, "f_measure", flag) for pair in pairs) for flag in (False, True)
            )
            found[f"Mean gain in F{suffix}"] = f"{np.mean(f(method, variant) - f('Base')):+.1f}"
            found[f"Significant (corrected){suffix}"] = f"{plain} ({corrected})"
    found["Best of its row"] = str(np.sum(f(method) == np.max([f(m) for m in METHODS], axis=0)))
    if method in COST_SENSITIVE:
        recall, precision = curves("recall"), curves("precision")
        found["Mean R at all costs"] = f"{recall.mean():.1f}"
        found["Range of R over the costs"] = f"{np.ptp(recall, axis=1).mean():.1f}"
        found["Points with R above P"] = f"{np.sum(recall > precision)} of {recall.size}"
        for variant in ("", "exact"):
            if Job(*rows[0], method, variant) in results:
                title = f"Mean F at all costs{variant and ', exact'}"
                found[title] = f"{curves('f_measure', variant).mean():.1f}"
    return found


def print_tally(results: dict[Job, Any], sets: Iterable[str]) -> None:
    columns = {method: tally(results, sets, method) for method in METHODS[1:]}
    titles = columns["AdaC1"]  # which has every variant
    width = max(map(len, titles)) + 1
    print_row("", columns, width)
    for title in titles:
        print_row(title, (column.get(title, "") for column in columns.values()), width)


def draw(results: dict[Job, Any], name: str, folder: Path) -> Path:
    """One of Figs. 2 to 5: C4.5 on the left and HPWR on the right."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 10))
    axes = figure.subplots(len(COST_SENSITIVE), len(LEARNERS), sharex=True, sharey=True)
    for ax, (method, learner) in zip(axes.flat, product(COST_SENSITIVE, LEARNERS), strict=True):
        CostSweepDisplay.from_sweep(results[Job(name, learner, method)], ax=ax, legend=False)
        base = results[Job(name, learner, "Base")].scores["f_measure"]
        ax.axhline(np.nanmean(base), color="grey", ls="--", lw=1, label="F-measure of the base")
        ax.set(title=f"{method} on {learner}", xlabel="", ylabel="", ylim=(0, 1.05))
    figure.subplots_adjust(left=0.07, right=0.98, bottom=0.06, top=0.9, wspace=0.06, hspace=0.3)
    figure.suptitle(name)
    figure.supxlabel("Cost of the negative class, with 1 for the positive", fontsize="medium")
    figure.legend(
        *ax.get_legend_handles_labels(), loc="center", bbox_to_anchor=(0.5, 0.945), ncols=4
    )
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"fig{list(MAX_ORDER).index(name) + 2}_{name.lower()}.png"
    figure.savefig(path, dpi=90)
    return path


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--download", action="store_true", help="fetch Sick from UCI if it is not in the data home")
    add("--data-home", type=Path, help="where Sick is kept (default: scikit-learn's data folder)")
    add("--figures", type=Path, default=Path("paper_figures"), help="folder for the figures")
    add("--inner", action="store_true", help="also choose each cost on inner folds (slow)")
    add("--exact", action="store_true", help="also run AdaC1 and AdaC3 with alpha_rule='exact'")
    add("--sets", nargs="+", choices=list(MAX_ORDER), default=list(MAX_ORDER))
    add("--splits", type=int, default=10, help="random 80/20 splits (default: 10)")
    add("--seed", type=int, default=0, help="of the splits (default: 0)")
    add("--jobs", type=int, default=-1, help="processes (default: one for each core)")
    args = parser.parse_args(argv)
    if args.splits < 1:
        parser.error("--splits must be at least 1")

    sets = load(args.sets, args.data_home, args.download)
    if not sets:
        sys.exit("There is no data to run on.")
    variants = {
        "inner": COST_SENSITIVE if args.inner else (),
        "exact": ("AdaC1", "AdaC3") if args.exact else (),
        "": METHODS,
    }
    # The largest set goes first, so that no core is left with a long job at the end.
    jobs = [
        Job(name, learner, method, variant)
        for name in sorted(sets, key=lambda name: -sets[name].data.size)
        for variant, methods in variants.items()
        for learner, method in product(LEARNERS, methods)
    ]
    done = Parallel(args.jobs, return_as="generator_unordered", batch_size=1)(
        delayed(run)(job, sets[job.data], args.splits, args.seed) for job in jobs
    )
    results = dict(tqdm(done, total=len(jobs), unit="method", smoothing=0))

    print(f"Table 4: means of {args.splits} splits in percent, with the paper's in brackets.")
    print("Cost is C_P:C_N, the best of nine on the test rows. * beats the base (t-test, 5%).")
    if args.inner:
        print(f"inner: the cost is chosen on {INNER_FOLDS} folds of each split's training rows.")
    if args.exact:
        print("exact: alpha minimises Z itself, and not the paper's bound on it.")
    print_table(results, sets, "f_measure")
    print("\nOver all those rows. Gains and tests are against the base.\n")
    print_tally(results, sets)
    print("\nTable 4 by G-mean, for which the paper gives no figures.")
    print_table(results, sets, "g_mean")
    if find_spec("matplotlib"):
        print("\nFigures:", *(draw(results, name, args.figures) for name in sets))
    else:
        print('\nThe figures are left out: they need pip install "csboost[plot]".')


if __name__ == "__main__":
    main()
