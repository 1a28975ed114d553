"""Fits every method on every split, and keeps going when one fails."""

import threading
import warnings
from collections.abc import Mapping
from contextlib import ExitStack
from numbers import Integral
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import (
    GroupShuffleSplit,
    StratifiedGroupKFold,
    StratifiedShuffleSplit,
    check_cv,
)
from sklearn.utils import _safe_indexing  # documented as public, despite the underscore
from sklearn.utils.parallel import Parallel, delayed
from tqdm import tqdm

from csboost._utils.warnings import collected
from csboost.model_selection._measures import Truth
from csboost.model_selection._wiring import fit_keyword, resamples, seed_unseeded, with_pos_label

Split = tuple[NDArray[np.intp], NDArray[np.intp]]


class _Fit(NamedTuple):
    scores: dict[str, float]
    warnings: list[str]
    error: str | None


class Run(NamedTuple):
    """Scores by measure, of shape (n_methods, n_splits), and messages by method."""

    scores: dict[str, NDArray[np.float64]]
    errors: dict[str, str]
    warnings: dict[str, list[str]]


def make_splits(
    cv: Any, X: Any, y: NDArray[Any], groups: ArrayLike | None, random_state: Any
) -> list[Split]:
    """Draw the splits once, so that an unseeded splitter gives every method the same."""
    if cv is None:
        splitter = StratifiedShuffleSplit if groups is None else GroupShuffleSplit
        cv = splitter(10, test_size=0.2, random_state=random_state)
    elif isinstance(cv, Integral) and groups is not None:
        cv = StratifiedGroupKFold(cv)
    rows = np.arange(len(y))  # indexing it turns masks and lists into row numbers
    splits = check_cv(cv, y, classifier=True).split(X, y, groups)
    drawn = [(rows[train], rows[test]) for train, test in splits]
    if not drawn:
        raise ValueError("cv gave no splits; a generator can be used only once.")
    return drawn


def run(
    methods: Mapping[str, Any],
    X: Any,
    truth: Truth,
    splits: list[Split],
    seeds: list[int],
    row_arguments: Mapping[str, NDArray[np.float64]],
    n_jobs: int | None,
    verbose: int,
) -> Run:
    """Fit and score everything. `row_arguments` go to `fit`, cut to the training rows."""
    if "sample_cost" in row_arguments and not any(
        fit_keyword(method, "sample_cost") for method in methods.values()
    ):
        raise ValueError("sample_cost was given, but none of the estimators' fit takes it.")
    # Only the bar needs a generator, which not every joblib backend can give.
    parallel = Parallel(n_jobs=n_jobs, return_as="generator" if verbose else "list")
    done = parallel(
        delayed(_fit_and_score)(method, X, truth, split, seed, row_arguments)
        for method in methods.values()
        for split, seed in zip(splits, seeds, strict=True)
    )
    fits = list(tqdm(done, total=len(methods) * len(splits), unit="fit") if verbose else done)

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


def _fit_and_score(
    method: Any,
    X: Any,
    truth: Truth,
    split: Split,
    seed: int,
    row_arguments: Mapping[str, NDArray[np.float64]],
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
            model, arguments = seed_unseeded(with_pos_label(method, truth.pos_label), seed), {}
            for name, values in row_arguments.items():
                if keyword := fit_keyword(model, name):
                    if resamples(model):
                        raise TypeError(f"its sampler changes the rows, which {name} cannot follow")
                    arguments[keyword] = values[train]
                elif name == "sample_weight":  # a method may have no costs, but must count rows
                    raise TypeError("its fit takes no sample_weight")
            X_train, y_train = _safe_indexing(X, train), truth.labels(train)
            start = perf_counter()
            model.fit(X_train, y_train, **arguments)
            seconds = perf_counter() - start
            scores = truth.score(model, _safe_indexing(X, test), test) | {"fit_time": seconds}
            error = None
        except Exception as failure:
            scores, error = {}, f"{type(failure).__name__}: {failure}"
    messages = [f"{item.category.__name__}: {item.message}" for item in caught]
    return _Fit(scores, messages + [f"UserWarning: {message}" for message in ours], error)
