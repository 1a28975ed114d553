"""Fits every method on every split, and keeps going when one fails."""

import threading
import warnings
from collections.abc import Mapping
from contextlib import ExitStack
from itertools import chain
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import NDArray
from sklearn.exceptions import FitFailedWarning
from sklearn.pipeline import Pipeline
from sklearn.utils.parallel import Parallel, delayed
from tqdm import tqdm

from csboost._costs.forms import OUTCOME_COSTS
from csboost._utils.indexing import rows_of
from csboost._utils.typing import Fields
from csboost._utils.warnings import collected, warn
from csboost._utils.wiring import (
    arguments_for,
    fit_keyword,
    resamples,
    seed_unseeded,
    takes_weights,
    with_pos_label,
)
from csboost.model_selection._measures import Truth
from csboost.model_selection._splits import Rows, Split, split_table


class _Fit(NamedTuple):
    scores: dict[str, float]
    warnings: list[str]
    error: str | None


class Run(NamedTuple):
    """Scores by measure, of shape (n_methods, n_splits), and messages by method."""

    scores: dict[str, NDArray[np.float64]]
    errors: dict[str, str]
    warnings: dict[str, list[str]]


def run(
    methods: Mapping[str, Any],
    X: Any,
    truth: Truth,
    splits: list[Split],
    seeds: list[int],
    row_arguments: Fields,
    n_jobs: int | None,
    verbose: int,
) -> Run:
    """Fit and score everything. `row_arguments` go to `fit`, cut to the training rows."""
    if "sample_cost" in row_arguments and not any(
        fit_keyword(method, "sample_cost") for method in methods.values()
    ):
        raise ValueError("sample_cost was given, but none of the estimators' fit takes it.")
    tasks = [
        delayed(_fit_and_score)(method, X, truth, split, seed, row_arguments)
        for method in methods.values()
        for split, seed in zip(splits, seeds, strict=True)
    ]
    fits = _with_progress(tasks, n_jobs) if verbose else Parallel(n_jobs=n_jobs)(tasks)

    result = Run({}, {}, {})
    for measure in truth.measures:
        values = [fit.scores.get(measure, np.nan) for fit in fits]
        result.scores[measure] = np.reshape(values, (len(methods), len(splits)))
    for row, name in enumerate(methods):
        own = fits[row * len(splits) : (row + 1) * len(splits)]
        if errors := [fit.error for fit in own if fit.error]:
            result.errors[name] = f"failed on {len(errors)} of {len(splits)} splits: {errors[0]}"
        if messages := [message for fit in own for message in fit.warnings]:
            result.warnings[name] = list(dict.fromkeys(messages))
    report = "\n".join(f"{name!r} {error}" for name, error in result.errors.items())
    if all(fit.error for fit in fits):
        raise ValueError(f"Every fit failed.\n{report}")
    if report:
        warnings.warn(report, FitFailedWarning, stacklevel=3)
    return result


def _with_progress(tasks: list[Any], n_jobs: int | None) -> list[_Fit]:
    try:
        parallel = Parallel(n_jobs=n_jobs, return_as="generator")
    except ValueError:  # this backend returns results only all at once, so it gets a few at a time
        size = 2 * effective_n_jobs(n_jobs)
        with Parallel(n_jobs=n_jobs) as parallel:
            batches = (parallel(tasks[at : at + size]) for at in range(0, len(tasks), size))
            return list(tqdm(chain.from_iterable(batches), total=len(tasks), unit="fit"))
    return list(tqdm(parallel(tasks), total=len(tasks), unit="fit"))


def _fit_and_score(
    method: Any,
    X: Any,
    truth: Truth,
    split: Split,
    seed: int,
    row_arguments: Fields,
) -> _Fit:
    train, test = split
    caught: list[warnings.WarningMessage] = []
    ours: list[str] = []
    with ExitStack() as stack:
        # A sweep's extreme costs warn on every split. Recording is not thread-safe.
        if threading.current_thread() is threading.main_thread():
            caught = stack.enter_context(warnings.catch_warnings(record=True))
            warnings.simplefilter("always", UserWarning)
        else:  # as on a Dask worker
            ours = stack.enter_context(collected())
        try:
            model = seed_unseeded(with_pos_label(method, truth.pos_label), seed)
            arguments = _fit_arguments(model, row_arguments, train)
            X_train, X_test = split_table(model, X, split)
            start = perf_counter()
            model.fit(X_train, truth.labels(train), **arguments)
            seconds = perf_counter() - start
            predicted = model.predict(X_test, **_cost_arguments(model, truth, test))
            scores = truth.score(model, X_test, test, predicted) | {"fit_time": seconds}
            error = None
        except Exception as failure:
            scores, error = {}, f"{type(failure).__name__}: {failure}"
    messages = [f"{item.category.__name__}: {item.message}" for item in caught]
    return _Fit(scores, messages + [f"UserWarning: {message}" for message in ours], error)


def _fit_arguments(model: Any, row_arguments: Fields, rows: Rows) -> Fields:
    # A method may have no use for costs, groups or time, but must count rows.
    if "sample_weight" in row_arguments and not takes_weights(model):
        raise TypeError("its fit takes no sample_weight")
    arguments = arguments_for(model, "fit", row_arguments)
    if arguments and resamples(model):
        name = next(iter(arguments)).rpartition("__")[2]
        raise TypeError(f"its sampler changes the rows, which {name} cannot follow")
    return {name: rows_of(values, rows) for name, values in arguments.items()}


def _cost_arguments(model: Any, truth: Truth, rows: Rows) -> Fields:
    """The true costs of these rows, for a `predict` that takes them and has no cost of its own."""
    if truth.costs is None or truth.costs.by_row is None:
        return {}
    final = model
    while isinstance(final, Pipeline):
        final = final.steps[-1][1]
    # A search has chosen a cost, and that choice is what is being compared.
    if getattr(final, "cost", None) is not None or hasattr(final, "best_params_"):
        return {}
    by_row = dict(zip(OUTCOME_COSTS, truth.costs.by_row.take(rows), strict=True))
    arguments = arguments_for(model, "predict", by_row)
    if arguments and (own := getattr(final, "pos_label_", truth.pos_label)) != truth.pos_label:
        warn(f"predict does not get the costs, as its positive class is {own!r}.")
        return {}
    return arguments
