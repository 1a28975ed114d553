"""`monitor`: puts the checks of the inputs, the decisions and the outcomes together."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from csboost._costboost.scores import BIN_CENTRES, count_scores
from csboost._data.alignment import check_aligned
from csboost._data.groups_and_time import read_local_time, resolve_groups_and_time
from csboost._periods import divide_time
from csboost._policy import queries
from csboost._utils.warnings import collected
from csboost.inspection._monitor import sentences
from csboost.inspection._monitor.baselines import Baseline, baseline_of, check_comparable, draw_rows
from csboost.inspection._monitor.decisions import UNLABELLED, DecidedRows, cost_columns, decide_rows
from csboost.inspection._monitor.figures import RowGroups, expectations, observations, workload
from csboost.inspection._monitor.findings import Alert, PeriodFigures, ScoreShares
from csboost.inspection._monitor.inputs import BrokenInput, InputCheck
from csboost.inspection._monitor.outcomes import Discrepancy, check_outcomes
from csboost.inspection._monitor.results import Monitoring
from csboost.metrics._decisions import known_columns

# The inputs are judged on a sample, which shows any change that is large enough to matter.
_ROWS_OVERALL, _ROWS_OF_PERIODS, _LEAST_OF_A_PERIOD = 30_000, 100_000, 2000
_CALENDAR_DAYS = {"day": 1, "week": 7, "month": 31, "quarter": 92, "year": np.inf}
_PERIODS_BY_DEFAULT = 26  # at most


def monitor(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    time: Any = None,
    every: Any = None,
    reference: Any = None,
    pos_label: Any = None,
) -> Monitoring:
    """Check a model on the rows that it is now deciding, before and after their labels arrive.

    On sound data, at most one run in twenty raises any alert.

    Parameters
    ----------
    model : fitted classifier or policy
        It needs `predict_proba`. Its own costs and capacities are used.
    X : array or DataFrame of shape (n_rows, n_features)
        Rows that the model did not learn from.
    y : array-like of shape (n_rows,), default=None
        The labels, with None or NaN where one is not yet known.
    time : column name or array-like of shape (n_rows,), default=None
        When each row happened, for figures and alerts by period.
    every : "day", "week", "month", "quarter", "year" or a length, default=None
        A length is a `timedelta`, or a number where `time` holds numbers. None chooses one that
        gives at most about 26 periods.
    reference : table like X, default=None
        The training rows, or others that are known to be sound. None is the profile that a
        `CostBoostClassifier` keeps, so any other model needs this.
    pos_label : label, default=None
        None is the model's own, or else the class that it expects least often.

    Returns
    -------
    Monitoring

    Examples
    --------
    >>> from csboost import CostBoostClassifier
    >>> from csboost.datasets import load_german_credit
    >>> X, y = load_german_credit(return_X_y=True, as_frame=True)
    >>> model = CostBoostClassifier(cost=5).fit(X[:700], y[:700])
    >>> monitor(model, X[700:], y[700:]).action
    'carry on'
    >>> [alert.column for alert in monitor(model, X[700:].assign(checking_status=None)).alerts]
    ['checking_status']
    """
    if time is None and every is not None:
        raise ValueError("every divides the rows by their time, so give time too.")
    check_comparable(model, reference)
    check_aligned(X=X, y=y, time=time)
    # The alerts say all that a warning about the batch would.
    with collected():
        rows = known_columns(model, X)
        decided = decide_rows(model, rows, y, pos_label)
        n_rows = len(decided.true)
        periods, labels = _read_periods(resolve_groups_and_time(X, None, time)[2], every, n_rows)
        drawn, drawn_groups = _draw(periods, len(labels), n_rows)
        baseline = baseline_of(model, rows, decided, drawn, reference, time)
        inputs = InputCheck(baseline, decided, drawn, drawn_groups, cost_columns(model)).run()

    groups, labels = RowGroups(periods, len(labels)), [None, *labels]
    outcomes = check_outcomes(decided, groups, baseline)
    measures = workload(decided, groups) | expectations(decided, groups, baseline.n_positives)
    measures |= observations(decided, groups) | outcomes.measures
    sizes, n_labelled = groups.totals(np.ones(n_rows)), groups.totals(decided.true != UNLABELLED)
    doubtful = _doubtful_groups(inputs.broken, len(groups))
    overall, *by_period = (
        PeriodFigures(
            period=label,
            n_rows=int(sizes[group]),
            n_labelled=int(n_labelled[group]),
            is_doubtful=group in doubtful,
            estimates={name: each[group] for name, each in measures.items()},
        )
        for group, label in enumerate(labels)
    )
    alerts = _input_alerts(inputs.broken, labels, baseline.title)
    alerts += _outcome_alerts(outcomes.deviations, [overall, *by_period])
    return Monitoring(
        alerts=alerts,
        overall=overall,
        periods=by_period,
        columns=inputs.columns,
        pos_label=decided.classes.tolist()[decided.positive],
        _model_name=type(queries.decider_of(model)).__name__,
        _compared_with=baseline.title,
        _traces=inputs.traces,
        _scores=_score_shares(decided, drawn[drawn_groups[0]], baseline),
    )


def _read_periods(time: Any, every: Any, n_rows: int) -> tuple[NDArray[np.intp] | None, list[Any]]:
    """Each row's period, and each period's start."""
    if time is None:
        return None, []
    moments, is_dated = read_local_time(time, n_rows)
    if every is None:
        every = _default_every(float(np.ptp(moments)), is_dated)
    periods = divide_time(moments, is_dated, every)
    return periods.of(moments), periods.labels


def _default_every(span: float, is_dated: bool) -> Any:
    if is_dated:
        n_days = span / 86_400 / _PERIODS_BY_DEFAULT
        return next(name for name, length in _CALENDAR_DAYS.items() if n_days <= length)
    least = (span or _PERIODS_BY_DEFAULT) / _PERIODS_BY_DEFAULT
    power = 10 ** np.floor(np.log10(least))
    return float(next(step * power for step in (1, 2, 5, 10, 20) if step * power >= least))


def _draw(
    periods: NDArray[np.intp] | None, n_periods: int, n_rows: int
) -> tuple[NDArray[np.intp], list[NDArray[np.intp]]]:
    """The rows whose inputs are looked at, and the positions among them of each group's."""
    groups = [draw_rows(np.arange(n_rows), _ROWS_OVERALL)]
    if periods is not None:
        most = max(_ROWS_OF_PERIODS // n_periods, _LEAST_OF_A_PERIOD)
        in_order = np.argsort(periods.astype(np.uint16), kind="stable")
        by_period = np.split(in_order, np.cumsum(np.bincount(periods))[:-1])
        groups += [draw_rows(rows, most) for rows in by_period]
    is_drawn = np.zeros(n_rows, bool)
    is_drawn[np.concatenate(groups)] = True
    positions = np.cumsum(is_drawn) - 1
    return np.flatnonzero(is_drawn), [positions[rows] for rows in groups]


def _doubtful_groups(broken: list[BrokenInput], n_groups: int) -> set[int]:
    """A column that has broken overall, but in no period by itself, puts them all in doubt."""
    if any(one.group == 0 for one in _without_repeats(broken, "column")):
        return set(range(n_groups))
    return {0, *(one.group for one in broken)} if broken else set()


def _without_repeats(findings: list[Any], subject: str) -> list[Any]:
    """What is found in a period is not said again of all the rows."""
    in_periods = {getattr(one, subject) for one in findings if one.group}
    return [one for one in findings if one.group or getattr(one, subject) not in in_periods]


def _input_alerts(broken: list[BrokenInput], labels: list[Any], title: str) -> list[Alert]:
    """The column that moves the decisions most comes first, with its periods in order."""
    broken = _without_repeats(broken, "column")
    impacts: dict[Any, float] = {}
    for one in broken:
        impacts[one.column] = max(impacts.get(one.column, 0.0), one.impact)
    broken.sort(key=lambda one: (-impacts[one.column], str(one.column), one.group))
    return [sentences.input_alert(one, labels[one.group], title) for one in broken]


def _outcome_alerts(deviations: list[Discrepancy], groups: list[PeriodFigures]) -> list[Alert]:
    alerts = []
    for one in _without_repeats(deviations, "measure"):
        own = groups[one.group]
        is_partial = own.n_labelled < own.n_rows
        alerts.append(sentences.outcome_alert(one, own.period, is_partial, own.is_doubtful))
    return alerts


def _score_shares(
    decided: DecidedRows, rows: NDArray[np.intp], baseline: Baseline
) -> ScoreShares | None:
    if baseline.usual_scores is None:
        return None
    counts = count_scores(decided.log_odds[rows], np.zeros(len(rows)), np.ones(len(rows)))[0]
    return ScoreShares(BIN_CENTRES, counts / len(rows), baseline.usual_scores)
