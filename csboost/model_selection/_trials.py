"""Fits and scores one estimator at several costs on one fold."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from functools import cache, partial
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from csboost._adaboost.base import Booster, CostSensitiveBooster
from csboost._adaboost.local import LocalRows, prepare
from csboost._costboost.classifier import CostBoostClassifier
from csboost._data.table import read_table
from csboost._data.training import read_training_set
from csboost._learner import Learner, RowWeights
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
            type(self.estimator).fit is CostSensitiveBooster.fit
            and type(self.estimator)._fit is Booster._fit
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
        scorer, has_our_predict = self.scorer, type(self.estimator).predict is Booster.predict
        if not (isinstance(scorer, MeasureScorer) and self.prepares_once and has_our_predict):
            return lambda model: scorer(model, X, y, **arguments)
        table = read_table(X)  # its columns are the training rows' own, and need no check
        encode = cache(lambda schema: schema.encode(table))  # the fold's models share one

        def score(model: Booster) -> float:
            if (trees := model._model) is None:
                scores = model._scores(table)
            else:
                scores = trees.scores(encode(trees.schema), model._n_threads())
            return scorer.of_labels(y, model._labels(scores), **arguments)

        return score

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
        data = read_training_set(X, y, arguments.get("sample_weight"))
        with prepare(self.estimator, data) as (learner, pool):
            first_round = _FirstRound()
            is_plain = type(self.estimator)._learner is Booster._learner

            def fit(cost: Any) -> Any:
                model = deepcopy(self.estimator)  # a RandomState must start afresh
                model.cost = cost
                used = _Replay(learner, first_round) if is_plain else learner
                model._fit_source(LocalRows(data, prepared=(used, pool)))
                return model

            yield fit


class _FirstRound:
    weights: NDArray[np.float64] | None = None
    model: Any
    classes: NDArray[np.int32]


class _Replay:
    """One booster's learner, which takes over the last one's first round if it starts alike."""

    def __init__(self, learner: Learner, first: _FirstRound) -> None:
        self._learner, self._first, self._n_rounds = learner, first, 0

    def fit(self, weights: RowWeights, seed: int) -> Any:
        self._n_rounds += 1
        if self._n_rounds > 1:
            return self._learner.fit(weights, seed)
        first = self._first
        if first.weights is None or not np.array_equal(first.weights, weights.values):
            first.weights = weights.values.copy()
            first.model = self._learner.fit(weights, seed)
            first.classes = self._learner.classify().copy()
        return first.model

    def classify(self) -> NDArray[np.int32]:
        return self._learner.classify() if self._n_rounds > 1 else self._first.classes.copy()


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
