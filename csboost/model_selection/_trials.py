"""Fits and scores one estimator at several costs on one fold."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from csboost._adaboost import cost_path
from csboost._costboost.classifier import CostBoostClassifier
from csboost._utils.indexing import rows_of
from csboost._utils.warnings import Advice, collected, warn
from csboost.model_selection._scoring import MeasureScorer
from csboost.model_selection._splits import Split, split_table


@dataclass(frozen=True)
class Trials:
    """What is the same for every fold and cost. The arguments cover all the rows."""

    estimator: Any
    param_name: str
    scorer: Callable[..., float]
    fit_arguments: dict[str, Any]
    score_arguments: dict[str, Any]

    @property
    def only_decides(self) -> bool:
        """Whether the cost is CostBoost's price, which needs no refit."""
        final, prefix = self.estimator, ""
        while isinstance(final, Pipeline):
            name, final = final.steps[-1]
            prefix += f"{name}__"
        return type(final) is CostBoostClassifier and self.param_name == f"{prefix}cost"

    @property
    def prepares_once(self) -> bool:
        """Whether the boosters of one fold can share a learner."""
        return (
            cost_path.has_cost_path(self.estimator)
            and self.param_name == "cost"
            and set(self.fit_arguments) <= {"sample_weight"}
        )

    def run(self, X: Any, y: NDArray[Any], split: Split, costs: list[Any]) -> NDArray[np.float64]:
        """Return the score, the seconds to fit and the seconds to score, for each cost."""
        train, test = split
        started = perf_counter()
        X_train, X_test = split_table(self.estimator, X, split)
        fit_arguments = _of_rows(self.fit_arguments, train, len(y))
        score_arguments = _of_rows(self.score_arguments, test, len(y))
        score_of = self._scoring(X_test, y[test], score_arguments)
        results = []
        with _without_advice(), self._fitter(X_train, y[train], fit_arguments) as fit:
            for cost in costs:
                model = fit(cost)
                fitted = perf_counter()
                score = score_of(model)
                scored = perf_counter()
                results.append((score, fitted - started, scored - fitted))
                started = scored
        return np.array(results, dtype=np.float64)

    def fit(self, X: Any, y: Any, arguments: dict[str, Any], cost: Any) -> Any:
        """Return a new model, by the estimator's ordinary `fit`."""
        model = clone(self.estimator).set_params(**{self.param_name: clone(cost, safe=False)})
        model.fit(X, y, **arguments)
        return model

    def _scoring(
        self, X: Any, y: NDArray[Any], arguments: dict[str, Any]
    ) -> Callable[[Any], float]:
        scorer = self.scorer
        if not (isinstance(scorer, MeasureScorer) and self.prepares_once):
            return lambda model: scorer(model, X, y, **arguments)
        predict = cost_path.predictor(self.estimator, X)
        return lambda model: scorer.of_labels(y, predict(model), **arguments)

    @contextmanager
    def _fitter(
        self, X: Any, y: NDArray[Any], arguments: dict[str, Any]
    ) -> Iterator[Callable[[Any], Any]]:
        if self.only_decides:
            fitted = self.fit(X, y, arguments, None)
            yield lambda cost: fitted.set_params(**{self.param_name: cost})
            return
        if not self.prepares_once:
            yield partial(self.fit, X, y, arguments)
            return
        with cost_path.fitter(self.estimator, X, y, arguments.get("sample_weight")) as fit:
            yield fit


@contextmanager
def _without_advice() -> Iterator[None]:
    """Most of the costs tried are bound to be poor, so advice on them is noise."""
    with collected() as messages:
        yield
    for message in dict.fromkeys(messages):
        if not isinstance(message, Advice):
            warn(message)


def _of_rows(arguments: dict[str, Any], rows: NDArray[np.intp], n_rows: int) -> dict[str, Any]:
    """Cut down the arguments that have a value for each row."""
    return {
        name: rows_of(value, rows) if _length(value) == n_rows else value
        for name, value in arguments.items()
    }


def _length(value: Any) -> int | None:
    if hasattr(value, "shape"):
        return value.shape[0] if value.shape else None
    is_sequence = hasattr(value, "__len__") and not isinstance(value, str | Mapping)
    return len(value) if is_sequence else None
