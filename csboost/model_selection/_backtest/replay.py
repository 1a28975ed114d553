"""Fits each model for each period, and records what it decides."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, islice, repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.frozen import FrozenEstimator
from sklearn.utils.parallel import delayed

from csboost._costs.table import CostTable
from csboost._policy import queries
from csboost._utils.indexing import rows_of
from csboost._utils.typing import Fields, Floats
from csboost.metrics._decisions import in_columns, known_columns, may_break_even, proba_by_class
from csboost.model_selection._backtest.schedule import Schedule
from csboost.model_selection._fitting import TrainingData
from csboost.model_selection._measures import Truth
from csboost.model_selection._methods import own_rule
from csboost.model_selection._parallel import run_fits


@dataclass(frozen=True, eq=False)
class Replay:
    """What an estimator decided of the scored rows."""

    actions: NDArray[Any]
    decides_classes: bool
    shares: Floats  # [row, action]
    proba: Floats | None  # [row, class]
    rule: str
    may_break_even: bool
    costs: CostTable | None  # its own
    capacities: queries.Capacities | None


def replay_estimators(
    estimators: Mapping[str, Any],
    data: TrainingData,
    truth: Truth,
    schedule: Schedule,
    seed: int,
    n_jobs: int | None,
    verbose: int,
) -> dict[str, Replay]:
    refitted = {k: one for k, one in estimators.items() if not isinstance(one, FrozenEstimator)}
    n_periods = len(schedule.periods)
    for period in range(n_periods if refitted else 0):
        _check_training_rows(truth, schedule, period)
    tasks = (
        _fit_task(data.new_model(estimator, seed), data, truth, schedule, period)
        for name, estimator in refitted.items()
        for period in range(n_periods)
    )
    fits = run_fits(tasks, len(refitted) * n_periods, n_jobs, verbose if refitted else 0)
    replays = {}
    for name, estimator in estimators.items():
        models = islice(fits, n_periods) if name in refitted else repeat(estimator, n_periods)
        table = _table_for(estimator, data, name in refitted)
        try:
            replays[name] = _replay(models, table, truth, schedule)
        except Exception as error:
            error.add_note(f"This came from models[{name!r}] in the backtest.")
            raise
    next(fits, None)  # which ends the progress bar
    return replays


def batches(period_of_scored: NDArray[np.intp], n_periods: int) -> list[NDArray[np.intp]]:
    """For each period, its positions among the scored rows."""
    order = np.argsort(period_of_scored, kind="stable")
    return np.split(order, np.bincount(period_of_scored, minlength=n_periods).cumsum()[:-1])


def _table_for(estimator: Any, data: TrainingData, is_refitted: bool) -> Any:
    if is_refitted:
        return data.table_for(estimator)
    return known_columns(estimator, data.table)


def _check_training_rows(truth: Truth, schedule: Schedule, period: int) -> None:
    rows = schedule.training_rows(period)
    codes = truth.codes[rows]
    if truth.positive not in codes or (codes == truth.positive).all():
        raise ValueError(
            f"The model for the period from {schedule.periods.labels[period]} has {len(rows):,} "
            f"rows to learn from, and needs both {truth.pos_label!r} and another class among them. "
            "Make start later, window longer or label_delay shorter."
        )


def _fit_task(model: Any, data: TrainingData, truth: Truth, schedule: Schedule, period: int) -> Any:
    """Only the training rows travel, so no fit can see a later label."""
    rows = schedule.training_rows(period)
    X, arguments = rows_of(data.table_for(model), rows), data.fit_arguments(model, rows)
    return delayed(_fit)(model, X, truth.labels(rows), arguments)


def _fit(model: Any, X: Any, y: NDArray[Any], arguments: Fields) -> Any:
    model.fit(X, y, **arguments)
    return model


def _replay(models: Iterable[Any], table: Any, truth: Truth, schedule: Schedule) -> Replay:
    n_rows, X = len(schedule.scored), rows_of(table, schedule.scored)
    first, models = _peek(iter(models))
    capacities = queries.capacities_of(first, X, n_rows)
    decides_classes = queries.decides_classes(first)
    actions = truth.classes if decides_classes else queries.actions_of(first)
    shares, costs = np.zeros((n_rows, len(actions))), None
    proba = np.zeros((n_rows, len(truth.classes))) if hasattr(first, "predict_proba") else None
    deciding = schedule.deciding_periods(None if capacities is None else capacities.periods)
    for model, rows in zip(models, batches(deciding, len(schedule.periods)), strict=True):
        has_all_classes = len(model.classes_) == len(truth.classes)
        if costs is None and has_all_classes:
            costs = queries.costs_of(model, X, n_rows)
        if not len(rows):
            continue
        batch = rows_of(X, rows)
        if proba is not None:
            proba[rows] = proba_by_class(model, batch, truth.classes)
        at_hand = proba[rows] if proba is not None and has_all_classes else None
        decided = queries.decisions_of(model, batch, at_hand).shares
        shares[rows] = in_columns(decided, queries.actions_of(model), actions)
    return Replay(
        actions=actions,
        decides_classes=decides_classes,
        shares=shares,
        proba=proba,
        rule=own_rule(first),
        may_break_even=may_break_even(first),
        costs=costs,
        capacities=capacities,
    )


def _peek(models: Iterator[Any]) -> tuple[Any, Iterator[Any]]:
    first = next(models)
    return first, chain([first], models)
