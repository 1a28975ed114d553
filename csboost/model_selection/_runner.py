"""Fits every method on every split, and keeps going when one fails."""

import threading
import warnings
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import FitFailedWarning
from sklearn.utils.parallel import delayed

from csboost._policy.queries import actions_of, decides_classes, decisions_of, is_policy
from csboost._utils.arguments import fit_keyword
from csboost._utils.warnings import collected
from csboost.metrics._decisions import (
    class_actions,
    in_columns,
    may_break_even,
    proba_by_class,
    read_decisions,
)
from csboost.model_selection._fitting import TrainingData
from csboost.model_selection._measures import Truth
from csboost.model_selection._methods import (
    BREAK_EVEN,
    PREDICT,
    own_rule,
)
from csboost.model_selection._parallel import run_fits
from csboost.model_selection._splits import Rows, Split, split_table

Scores = dict[str, float]


class _Fit(NamedTuple):
    scores: dict[str, Scores]  # by the rule that decided; the model's own comes first
    warnings: list[str]
    error: str | None


class Run(NamedTuple):
    """Scores by measure, of shape (n_methods, n_splits), and the rest by method."""

    scores: dict[str, NDArray[np.float64]]
    decided_by: dict[str, str]
    errors: dict[str, str]
    warnings: dict[str, list[str]]


@dataclass(frozen=True)
class Runner:
    data: TrainingData
    truth: Truth
    tries_break_even: bool

    def run(
        self,
        methods: Mapping[str, Any],
        splits: list[Split],
        seeds: list[int],
        n_jobs: int | None,
        verbose: int,
    ) -> Run:
        """Fit and score everything."""
        if "sample_cost" in self.data.row_arguments and not any(
            fit_keyword(method, "sample_cost") for method in methods.values()
        ):
            raise ValueError("sample_cost was given, but none of the estimators' fit takes it.")
        tasks = [
            delayed(self._fit_and_score)(method, split, seed)
            for method in methods.values()
            for split, seed in zip(splits, seeds, strict=True)
        ]
        fits = list(run_fits(tasks, len(tasks), n_jobs, verbose))

        shape = len(methods), len(splits)
        scores = {measure: np.full(shape, np.nan) for measure in self.truth.measures}
        result = Run(scores, decided_by={}, errors={}, warnings={})
        for row, name in enumerate(methods):
            own = fits[row * len(splits) : (row + 1) * len(splits)]
            rule = result.decided_by[name] = _best_rule([fit.scores for fit in own if fit.scores])
            for column, fit in enumerate(own):
                for measure, value in fit.scores.get(rule, {}).items():
                    result.scores[measure][row, column] = value
            if errors := [fit.error for fit in own if fit.error]:
                count = f"{len(errors)} of {len(splits)}"
                result.errors[name] = f"failed on {count} splits: {errors[0]}"
            if messages := [message for fit in own for message in fit.warnings]:
                result.warnings[name] = list(dict.fromkeys(messages))
        report = "\n".join(f"{name!r} {error}" for name, error in result.errors.items())
        if all(fit.error for fit in fits):
            raise ValueError(f"Every fit failed.\n{report}")
        if report:
            warnings.warn(report, FitFailedWarning, stacklevel=3)
        return result

    def _fit_and_score(self, method: Any, split: Split, seed: int) -> _Fit:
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
                model = self.data.new_model(method, seed)
                arguments = self.data.fit_arguments(model, train)
                X_train, X_test = split_table(model, self.data.table_for(model), split)
                start = perf_counter()
                model.fit(X_train, self.truth.labels(train), **arguments)
                scores, error = self._score(model, X_test, test, perf_counter() - start), None
            except Exception as failure:
                scores, error = {}, f"{type(failure).__name__}: {failure}"
        messages = [f"{item.category.__name__}: {item.message}" for item in caught]
        return _Fit(scores, messages + [f"DataWarning: {message}" for message in ours], error)

    def _score(self, model: Any, X: Any, rows: Rows, fit_time: float) -> dict[str, Scores]:
        truth = self.truth
        actions = class_actions(truth.classes, np.bincount(truth.codes), truth.positive)
        proba = proba_by_class(model, X, truth.classes)
        if not is_policy(model):
            own = read_decisions(model.predict(X), actions, None, len(rows), "predict")
        elif decides_classes(model):
            own = in_columns(decisions_of(model, X).shares, actions_of(model), truth.classes)
        else:
            raise TypeError("its actions are not classes; compare such policies with backtest")
        shares = {own_rule(model): own}
        may_try = self.tries_break_even and may_break_even(model)
        if may_try and truth.costs is not None and proba is not None:
            shares[BREAK_EVEN] = actions.shares(truth.costs.take(rows).cheapest(proba))
        common = truth.score_probabilities(model, X, rows, proba) | {"fit_time": fit_time}
        return {rule: truth.score_decisions(rows, one) | common for rule, one in shares.items()}


def _best_rule(fits: list[dict[str, Scores]]) -> str:
    """The rule that saves most over all the splits; the model's own on a tie."""
    if not fits:
        return PREDICT
    rules = [rule for rule in fits[0] if all(rule in fit for fit in fits)]
    if len(rules) == 1:
        return rules[0]

    def merit(rule: str) -> tuple[float, float]:
        saved = np.nansum([fit[rule]["savings"] for fit in fits])
        return float(saved), -sum(fit[rule]["cost"] for fit in fits)

    return max(rules, key=merit)
