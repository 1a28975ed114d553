"""`compare` and `cost_sweep`: the protocol of Sun et al. (2007, section 6)."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from csboost._data.alignment import check_aligned
from csboost._data.targets import check_labels
from csboost._utils.nested_params import cost_parameter
from csboost._utils.params import check_option, draw_seeds
from csboost.model_selection._fitting import TrainingData, indexable_table
from csboost.model_selection._measures import Truth
from csboost.model_selection._methods import check_classifier, name_methods
from csboost.model_selection._results import Comparison, CostSweep, check_measure
from csboost.model_selection._runner import Runner
from csboost.model_selection._splits import make_splits

_PAPER_COSTS = tuple(10 / tenths for tenths in range(1, 10))  # C_P = 1, C_N = 0.1 to 0.9


def compare(
    estimators: Mapping[str, Any] | Iterable[Any],
    X: Any,
    y: ArrayLike,
    *,
    base: str | None = None,
    measure: str | None = None,
    decide: str = "best",
    corrected: bool = True,
    cv: Any = None,
    groups: Any = None,
    time: Any = None,
    pos_label: Any = None,
    cost: Any = None,
    fn_cost: ArrayLike | None = None,
    fp_cost: ArrayLike | None = None,
    tp_cost: ArrayLike | None = None,
    tn_cost: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    sample_cost: ArrayLike | None = None,
    n_jobs: int | None = None,
    random_state: Any = 0,
    verbose: int = 0,
) -> Comparison:
    """Score several classifiers on the same splits, and test each against a base.

    A method that fails gives a `FitFailedWarning` and an entry in the result's `errors`; the
    others keep their results.

    Parameters
    ----------
    estimators : dict from name to classifier, or list of classifiers or (name, classifier)
        Each is cloned for each split. A sampler in a pipeline sees training rows only.
    X : array-like, sparse matrix or DataFrame (pandas, polars, Arrow)
        The estimators get its rows in the form given.
    y : array-like of shape (n_rows,)
        Labels. With more than two classes, F, recall, precision, AUC and average precision are
        those of the positive class against the rest.
    base : str, default=None
        The name of the method to test the others against. None is the first.
    measure : str, default=None
        The measure to test and rank by: "f_measure", "recall", "precision", "fpr", "npv",
        "g_mean", "accuracy", "balanced_accuracy", "roc_auc", "average_precision", "log_loss",
        "brier_score", "cost", "savings" or "fit_time". None is "savings" if costs are given, and
        otherwise "f_measure".
    decide : {"best", "predict"}, default="best"
        With costs, "best" judges each method by its own `predict` or by the decision of least
        expected cost under its `predict_proba`, whichever saves it more over all the splits.
        "predict" uses only the first. A policy with a capacity or a promise always keeps to it.
    corrected : bool, default=True
        Correct the paired t-test for overlapping training sets (Nadeau and Bengio 2003).
        False is the paper's plain test, which finds significance too easily.
    cv : int, splitter or iterable of (train, test), default=None
        None is ten stratified 80/20 splits; otherwise as in scikit-learn.
    groups, time : column name or array-like of shape (n_rows,), default=None
        The entity that each row belongs to, and when it happened. They go to the splitter and to
        each `fit` that takes them. A column of groups is not a feature.
        With `cv` None or an int, no group is split, and with `time` the later half of the rows is
        scored in five (or `cv`) periods, each from the rows before.
    pos_label : label, default=None
        The positive class; None is the class of least weight in the whole of `y`. It is also
        given to each estimator whose own `pos_label` is None.
    cost, fn_cost, fp_cost, tp_cost, tn_cost : default=None
        The true costs, as in `csboost.metrics.misclassification_cost`, or sums of
        `csboost.column`. They add the measures "cost" and "savings". No estimator is given them.
    sample_weight : array-like of shape (n_rows,), default=None
        How many rows each row counts for, in `fit` and in the measures.
    sample_cost : array-like of shape (n_rows,), default=None
        Passed to the `fit` of each estimator that takes it.
    n_jobs : int, default=None
        The number of fits to run at once, through joblib.
    random_state : int, RandomState or None, default=0
        Seeds the default splits, so that separate calls share them, and each estimator or sampler
        whose own `random_state` is None.
    verbose : int, default=0
        1 shows a progress bar.

    Returns
    -------
    Comparison
        Prints as a table; has `scores`, `mean`, `std`, `best`, `p_values` and `to_frame`.
    """
    check_option("decide", decide, ("best", "predict"))
    methods = name_methods(estimators, "estimators")
    for name, method in methods.items():
        check_classifier(method, f"estimators[{name!r}]")
    if base is None:
        base = next(iter(methods))
    elif base not in methods:
        raise ValueError(f"base must be one of the names {list(methods)}; got {base!r}.")
    X, n_rows = indexable_table(X)
    labels = check_labels(y, n_rows)
    by_row = {"fn_cost": fn_cost, "fp_cost": fp_cost, "tp_cost": tp_cost, "tn_cost": tn_cost}
    to_fit = {
        "groups": groups,
        "time": time,
        "sample_weight": sample_weight,
        "sample_cost": sample_cost,
    }
    check_aligned(X=X, y=y, **by_row, **to_fit)
    truth = Truth.read(labels, sample_weight, pos_label, X, methods.values(), cost=cost, **by_row)
    if measure is None:
        measure = "f_measure" if truth.costs is None else "savings"
    check_measure(measure, truth.measures)
    data = TrainingData.read(X, n_rows, truth.pos_label, **to_fit)
    splits = make_splits(cv, data.features, labels, data.row_arguments, random_state)
    seeds = list(draw_seeds(random_state, len(splits)))
    found = Runner(data, truth, decide == "best").run(methods, splits, seeds, n_jobs, verbose)
    return Comparison(
        names=list(methods),
        scores=found.scores,
        splits=splits,
        errors=found.errors,
        warnings=found.warnings,
        pos_label=truth.pos_label,
        base=base,
        measure=measure,
        corrected=corrected,
        decided_by=found.decided_by,
    )


def cost_sweep(
    estimator: Any,
    X: Any,
    y: ArrayLike,
    *,
    costs: Iterable[Any] | None = None,
    param_name: str | None = None,
    base: Any = None,
    measure: str | None = None,
    corrected: bool = True,
    cv: Any = None,
    groups: Any = None,
    time: Any = None,
    pos_label: Any = None,
    cost: Any = None,
    fn_cost: ArrayLike | None = None,
    fp_cost: ArrayLike | None = None,
    tp_cost: ArrayLike | None = None,
    tn_cost: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    n_jobs: int | None = None,
    random_state: Any = 0,
    verbose: int = 0,
) -> CostSweep:
    """Score one classifier at each of several costs (Sun et al. 2007, Figs. 2 to 5).

    The parameters not listed here are those of `compare`. Each cost is judged by its own
    `predict`, and there is no `sample_cost`, which would replace the cost that is being swept.

    Parameters
    ----------
    estimator : classifier
        With a `cost` parameter, its own or that of an estimator inside it.
    costs : iterable, default=None
        The values to try. None is the paper's nine, 1 / C_N for C_N = 0.1, 0.2, ..., 0.9.
    param_name : str, default=None
        The parameter to set, as `set_params` names it. None finds `cost`.
    base : classifier, default=None
        Scored on the same splits in a first row, "base", and tested against at each cost.

    Returns
    -------
    CostSweep
        The result of `compare`, with `costs` and `best_cost(measure)` besides.
    """
    check_classifier(estimator, "estimator")
    if isinstance(costs, str | Mapping) or not isinstance(costs, Iterable | None):
        raise ValueError(f"costs must be a list of the values to try; got {costs!r}.")
    values = list(_PAPER_COSTS if costs is None else costs)
    if not values:
        raise ValueError("costs is empty.")
    param_name = param_name or cost_parameter(estimator)
    short_name = param_name.rpartition("__")[2]
    methods = [] if base is None else [("base", base)]
    for value, text in zip(values, _texts(values), strict=True):
        methods.append((f"{short_name}={text}", clone(estimator).set_params(**{param_name: value})))
    result = compare(
        methods,
        X,
        y,
        measure=measure,
        decide="predict",
        corrected=corrected,
        cv=cv,
        groups=groups,
        time=time,
        pos_label=pos_label,
        cost=cost,
        fn_cost=fn_cost,
        fp_cost=fp_cost,
        tp_cost=tp_cost,
        tn_cost=tn_cost,
        sample_weight=sample_weight,
        n_jobs=n_jobs,
        random_state=random_state,
        verbose=verbose,
    )
    sweep = CostSweep(**vars(result), costs=values)
    return replace(sweep, base=None) if base is None else sweep


def _texts(values: list[Any]) -> list[str]:
    """Return the costs as text, rounded unless that makes two alike."""
    exact = [str(value.tolist() if isinstance(value, np.ndarray) else value) for value in values]
    if len(set(exact)) < len(exact):
        raise ValueError(f"costs holds a value twice: {', '.join(exact)}.")
    short = [f"{v:.4g}" if isinstance(v, float) else t for v, t in zip(values, exact, strict=True)]
    return short if len(set(short)) == len(short) else exact
