"""`backtest`: puts every model's decisions on the same terms, and adds them up by day."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from csboost._costs.table import CostTable
from csboost._data.alignment import check_aligned
from csboost._data.targets import check_labels
from csboost._utils.indexing import rows_of
from csboost._utils.params import draw_seeds
from csboost._utils.typing import Floats
from csboost.metrics._decisions import (
    Actions,
    class_actions,
    count_over_capacity,
    in_columns,
    is_rule,
    named_actions,
    read_decisions,
)
from csboost.model_selection._backtest.replay import Replay, batches, replay_estimators
from csboost.model_selection._backtest.results import Backtest
from csboost.model_selection._backtest.schedule import Schedule
from csboost.model_selection._backtest.sums import DailySums, Design
from csboost.model_selection._fitting import TrainingData, indexable_table
from csboost.model_selection._measures import Truth
from csboost.model_selection._methods import (
    BREAK_EVEN,
    agreed_positive,
    check_classifier,
    name_methods,
)


def backtest(
    models: Mapping[str, Any] | Iterable[Any],
    X: Any,
    y: ArrayLike,
    *,
    time: Any,
    every: Any = "month",
    start: Any = None,
    window: Any = None,
    label_delay: Any = None,
    groups: Any = None,
    cost: Any = None,
    fn_cost: Any = None,
    fp_cost: Any = None,
    tp_cost: Any = None,
    tn_cost: Any = None,
    pos_label: Any = None,
    n_jobs: int | None = None,
    random_state: Any = 0,
    verbose: int = 0,
) -> Backtest:
    """Refit period by period on what was known, and score each period as it would be decided.

    A policy decides by `select`, within its capacities. Any other classifier is judged as in
    `compare`: by its `predict`, or by the break-even of its probabilities if that saves more.

    Parameters
    ----------
    models : dict from name to model, or list of models
        An estimator is refitted for each period, and a `FrozenEstimator` is not. A function is a
        rule: it gets one period's rows, and returns each row's label or action, or True to flag it.
    X : array or DataFrame of shape (n_rows, n_features)
    y : array-like of shape (n_rows,)
    time : column name or array-like of shape (n_rows,)
        Dates or numbers, in any order. It also goes to each `fit` that takes it.
    every : {"day", "week", "month", "quarter", "year"} or length, default="month"
        How often to refit. A length is a `timedelta`, or a number if `time` holds numbers.
    start : date or number, default=None
        Where scoring begins. None scores about the later half of the rows.
    window : length, default=None
        How much history each model learns from. None is all of it.
    label_delay : length, default=None
        How long a label takes to arrive. A model learns only from rows that are at least this much
        older than its period.
    groups : column name or array-like of shape (n_rows,), default=None
        Each row's entity, for each `fit` that takes it.
    cost, fn_cost, fp_cost, tp_cost, tn_cost : default=None
        The true costs, as in `compare`. With none, the models' own are used, and must agree.
    pos_label : label, default=None
        None is the models' own, or else the rarer class.
    n_jobs : int, default=None
        The number of fits to run at once, through joblib.
    random_state : int, RandomState or None, default=0
        Seeds each estimator whose own `random_state` is None.
    verbose : int, default=0
        1 shows a progress bar.

    Returns
    -------
    Backtest
        Prints as a table; has `overall`, `difference`, `to_frame` and `to_html`.
    """
    models = name_methods(models, "models")
    estimators = {name: model for name, model in models.items() if not is_rule(model)}
    for name, estimator in estimators.items():
        check_classifier(estimator, f"models[{name!r}]")
    if time is None:
        raise ValueError("time must name a column, or give each row's date or number.")
    X, n_rows = indexable_table(X)
    labels = check_labels(y, n_rows)
    by_row = {"fn_cost": fn_cost, "fp_cost": fp_cost, "tp_cost": tp_cost, "tn_cost": tn_cost}
    check_aligned(X=X, y=y, time=time, groups=groups, **by_row)
    if pos_label is None:
        pos_label = agreed_positive(estimators.values(), np.unique(labels))
    truth = Truth.read(labels, None, pos_label, X, estimators.values(), cost=cost, **by_row)
    data = TrainingData.read(X, n_rows, truth.pos_label, groups, time)
    schedule = Schedule.read(data.row_arguments["time"], n_rows, every, start, window, label_delay)
    (seed,) = draw_seeds(random_state, 1)
    replays = replay_estimators(estimators, data, truth, schedule, seed, n_jobs, verbose)

    true = truth.codes[schedule.scored]
    actions, costs = _common_terms(replays, truth, schedule)
    sums = DailySums(schedule, true, truth.positive, actions, costs)
    limited = {name: one.capacities for name, one in replays.items() if one.capacities is not None}
    by_model, decided_by, over_capacity = {}, {}, {}
    for name, model in models.items():
        if name in replays:
            decided_by[name], shares = _best_decisions(name, replays[name], actions, costs, true)
            by_model[name] = sums.of_model(shares, replays[name].proba)
        else:
            decided_by[name], shares = "rule", _apply_rule(name, model, X, schedule, actions)
            by_model[name] = sums.of_model(shares, None)
        if limited and name not in limited:
            policy, capacities = next(iter(limited.items()))
            if n_over := count_over_capacity(capacities, replays[policy].actions, actions, shares):
                over_capacity[name] = policy, n_over, len(capacities.limits)
    design = Design(
        every=every,
        window=window,
        label_delay=label_delay,
        default_action=actions.names[actions.default],
        is_dated=schedule.periods.is_dated,
        over_capacity=over_capacity,
    )
    periods = schedule.periods.labels
    return Backtest(periods, truth.pos_label, decided_by, by_model, sums.period_of_day, design)


def _common_terms(
    replays: Mapping[str, Replay], truth: Truth, schedule: Schedule
) -> tuple[Actions, CostTable | None]:
    """The actions and their costs on the scored rows, by which every model is judged."""
    true = truth.codes[schedule.scored]
    of_actions = {name: one for name, one in replays.items() if not one.decides_classes}
    if not of_actions:
        actions = class_actions(truth.classes, np.bincount(truth.codes), truth.positive)
        if truth.costs is not None:
            return actions, truth.costs.take(schedule.scored)
        advice = "Pass the true costs, as cost or as fn_cost and fp_cost."
        return actions, _agreed_costs(replays, true, advice)
    if truth.costs is not None:
        raise ValueError(
            f"The costs are those of the actions of models[{next(iter(of_actions))!r}], so leave "
            "out cost, fn_cost, fp_cost, tp_cost and tn_cost."
        )
    by_size = dict(sorted(of_actions.items(), key=lambda item: -len(item[1].actions)))
    costs = _agreed_costs(by_size, true, "Give the same action the same costs in each.")
    assert costs is not None
    widest = next(iter(by_size.values()))
    return named_actions(widest.actions, costs, true, widest.capacities), costs


def _agreed_costs(
    replays: Mapping[str, Replay], true: NDArray[np.integer], advice: str
) -> CostTable | None:
    """Those of the first model that has any."""
    priced = [(name, one.actions.tolist(), one.costs) for name, one in replays.items() if one.costs]
    if not priced:
        return None
    first, known, costs = priced[0]
    incurred = costs.given(true)
    for name, actions, own in priced[1:]:
        is_same = set(actions) <= set(known) and np.allclose(
            own.given(true), incurred[:, [known.index(action) for action in actions]]
        )
        if not is_same:
            raise ValueError(
                f"models[{first!r}] and models[{name!r}] have different costs, so what they save "
                f"cannot be compared. {advice}"
            )
    return costs


def _best_decisions(
    name: str, replay: Replay, actions: Actions, costs: CostTable | None, true: NDArray[np.integer]
) -> tuple[str, Floats]:
    """The way of deciding that costs this model least, and its decisions."""
    ways = {}
    if set(replay.actions.tolist()) <= set(actions.names):
        ways[replay.rule] = in_columns(replay.shares, replay.actions, actions.names)
    if costs is None:
        return replay.rule, ways[replay.rule]
    if replay.may_break_even and replay.proba is not None:
        ways[BREAK_EVEN] = actions.shares(costs.cheapest(replay.proba))
    if not ways:
        raise ValueError(
            f"models[{name!r}] decides among {replay.actions.tolist()}, but the actions are "
            f"{actions.names}. Make it an ActionPolicy with those actions."
        )
    incurred = costs.given(true)
    best = min(ways, key=lambda rule: float((incurred * ways[rule]).sum()))
    return best, ways[best]


def _apply_rule(
    name: str, rule: Callable[[Any], Any], X: Any, schedule: Schedule, actions: Actions
) -> Floats:
    shares = np.zeros((len(schedule.scored), len(actions.names)))
    for rows in batches(schedule.period_of_scored, len(schedule.periods)):
        batch = rows_of(X, schedule.scored[rows])
        shares[rows] = read_decisions(rule(batch), actions, batch, len(rows), f"models[{name!r}]")
    return shares
