"""`compare` and `cost_sweep`: the protocol of Sun et al. (2007, section 6)."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import indexable

from csboost._data.alignment import warn_if_misaligned
from csboost._data.targets import check_labels, check_row_values
from csboost._utils.params import draw_seeds
from csboost._utils.wiring import cost_parameter
from csboost.model_selection._measures import Truth
from csboost.model_selection._results import Comparison, CostSweep, check_measure
from csboost.model_selection._runner import run
from csboost.model_selection._splits import check_metadata, make_splits

_PAPER_COSTS = tuple(10 / tenths for tenths in range(1, 10))  # C_P = 1, C_N = 0.1 to 0.9


def compare(
    estimators: Mapping[str, Any] | Iterable[Any],
    X: Any,
    y: ArrayLike,
    *,
    base: str | None = None,
    measure: str = "f_measure",
    corrected: bool = True,
    cv: Any = None,
    groups: ArrayLike | None = None,
    time: ArrayLike | None = None,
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
    measure : str, default="f_measure"
        The measure to test and rank by: "f_measure", "recall", "precision", "fpr", "npv",
        "g_mean", "accuracy", "balanced_accuracy", "roc_auc", "average_precision", "log_loss",
        "brier_score", "cost", "savings" or "fit_time".
    corrected : bool, default=True
        Correct the paired t-test for overlapping training sets (Nadeau and Bengio 2003).
        False is the paper's plain test, which finds significance too easily.
    cv : int, splitter or iterable of (train, test), default=None
        None is ten stratified 80/20 splits; otherwise as in scikit-learn.
    groups, time : array-like of shape (n_rows,), default=None
        The entity that each row belongs to, and when it happened. They go to the splitter and to
        each `fit` that takes them. With `cv` None or an int, no group is split, and with `time`
        the later half of the rows is scored in five (or `cv`) periods, each from the rows before.
    pos_label : label, default=None
        The positive class; None is the class of least weight in the whole of `y`. It is also
        given to each estimator whose own `pos_label` is None.
    cost, fn_cost, fp_cost, tp_cost, tn_cost : default=None
        The true costs, as in `csboost.metrics.misclassification_cost`. They add the measures
        "cost" and "savings", and no `fit` gets them. The last four go to each `predict` that takes
        them, unless the estimator has a `cost` of its own.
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
    methods = _named(estimators)
    if base is None:
        base = next(iter(methods))
    elif base not in methods:
        raise ValueError(f"base must be one of the names {list(methods)}; got {base!r}.")
    if not hasattr(X, "shape") and not hasattr(X, "__len__"):
        raise ValueError(f"X must be an array or a DataFrame in memory; got {type(X).__name__}.")
    (X,) = indexable(X)
    n_rows = X.shape[0] if hasattr(X, "shape") else len(X)
    labels = check_labels(y, n_rows)
    by_row = {"fn_cost": fn_cost, "fp_cost": fp_cost, "tp_cost": tp_cost, "tn_cost": tn_cost}
    truth = Truth.read(labels, sample_weight, pos_label, cost, **by_row)
    check_measure(measure, truth.measures)
    row_arguments = check_metadata(n_rows, groups=groups, time=time) | {
        name: check_row_values(values, n_rows, name)
        for name, values in (("sample_weight", sample_weight), ("sample_cost", sample_cost))
        if values is not None
    }
    warn_if_misaligned(X=X, y=y, groups=groups, time=time, **by_row)
    warn_if_misaligned(X=X, sample_weight=sample_weight, sample_cost=sample_cost)
    splits = make_splits(cv, X, labels, row_arguments, random_state)
    seeds = list(draw_seeds(random_state, len(splits)))
    scores, errors, warned = run(methods, X, truth, splits, seeds, row_arguments, n_jobs, verbose)
    return Comparison(
        list(methods), scores, splits, errors, warned, truth.pos_label, base, measure, corrected
    )


def cost_sweep(
    estimator: Any,
    X: Any,
    y: ArrayLike,
    *,
    costs: Iterable[Any] | None = None,
    param_name: str | None = None,
    base: Any = None,
    measure: str = "f_measure",
    corrected: bool = True,
    cv: Any = None,
    groups: ArrayLike | None = None,
    time: ArrayLike | None = None,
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

    The parameters not listed here are those of `compare`. There is no `sample_cost`, which
    would replace the very cost that is being swept.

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
    _check_classifier(estimator, "estimator")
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


def _named(estimators: Mapping[str, Any] | Iterable[Any]) -> dict[str, Any]:
    is_single = hasattr(estimators, "fit") or isinstance(estimators, str)
    if is_single or not isinstance(estimators, Iterable):
        raise ValueError("estimators must be a list of classifiers, or a dict of them by name.")
    methods: dict[str, Any] = {}
    for item in estimators.items() if isinstance(estimators, Mapping) else estimators:
        if isinstance(item, tuple):
            name, method = str(item[0]), item[1]
            if name in methods:
                raise ValueError(f"estimators has the name {name!r} twice.")
        else:
            name, method = _class_names(item), item
            if name in methods:
                name += f" #{len(methods) + 1}"
        _check_classifier(method, f"estimators[{name!r}]")
        is_step = hasattr(method, "fit_resample") or hasattr(method, "get_support")
        if is_step and not hasattr(method, "predict"):
            raise ValueError(
                f"estimators[{name!r}] does not classify. Put a classifier after it, with "
                "imblearn.pipeline.make_pipeline."
            )
        methods[name] = method
    if not methods:
        raise ValueError("estimators is empty.")
    return methods


def _class_names(method: Any) -> str:
    if isinstance(method, Pipeline):
        return "+".join(_class_names(step) for _, step in method.steps if hasattr(step, "fit"))
    return type(method).__name__.removesuffix("Classifier")


def _check_classifier(method: Any, name: str) -> None:
    if isinstance(method, type) or not (hasattr(method, "fit") and hasattr(method, "get_params")):
        raise ValueError(f"{name} must be an instance of a classifier; got {method!r}.")
