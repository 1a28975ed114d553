"""Fits one booster at several costs, sharing all the work that no cost changes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csboost._adaboost.base import Booster, CostSensitiveBooster
from csboost._adaboost.local import LocalBoosterRows, prepare
from csboost._data.table import read_table
from csboost._data.training import read_training_set
from csboost._learner import Learner, RowWeights


def has_cost_path(estimator: Any) -> bool:
    """Whether it is a booster with a cost, and with no fit of its own."""
    kind = type(estimator)
    return kind.fit is CostSensitiveBooster.fit and kind._fit is Booster._fit


@contextmanager
def fitter(
    booster: Booster, X: Any, y: NDArray[Any], sample_weight: Any
) -> Iterator[Callable[[Any], Booster]]:
    """A function from a cost to a new, fitted booster. The table is read and sorted once."""
    data = read_training_set(X, y, sample_weight)
    with prepare(booster, data) as (learner, pool):
        first_round = _FirstRound()
        is_plain = type(booster)._learner is Booster._learner

        def fit(cost: Any) -> Booster:
            model = deepcopy(booster).set_params(cost=cost)  # a RandomState must start afresh
            used = _SharingLearner(learner, first_round) if is_plain else learner
            model._fit_source(LocalBoosterRows(data, prepared=(used, pool)))
            return model

        yield fit


def predictor(booster: Booster, X: Any) -> Callable[[Booster], NDArray[Any]]:
    """`predict` on X for the models of one `fitter`, which share an encoding of it."""
    if type(booster).predict is not Booster.predict:
        return lambda model: model.predict(X)
    table = read_table(X)  # its columns are the training rows' own, and need no check
    encode = cache(lambda schema: schema.encode(table))

    def predict(model: Booster) -> NDArray[Any]:
        if (trees := model._model) is None:
            return model._labels(model._scores(table))
        return model._labels(trees.scores(encode(trees.schema), model._n_threads()))

    return predict


class _FirstRound:
    weights: NDArray[np.float64] | None = None
    model: Any
    classes: NDArray[np.int32]


class _SharingLearner:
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
