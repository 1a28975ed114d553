"""Decides what becomes of the numbers that give a row's place in time.

New rows lie beyond the training range of such a number, where a tree can only repeat its last leaf.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from csboost._costboost.binning import PlannedNumber, columns_of, quantile
from csboost._costboost.entities import second_commonest
from csboost._costboost.features.base import NumericEncoder
from csboost._costboost.features.dates import CalendarPart, DatePart
from csboost._costboost.features.numbers import Number
from csboost._costboost.features.training import TableTraining
from csboost._costboost.folds import class_weights_by
from csboost._costboost.level import count_collapsed, is_persistent, warn_of_collapse
from csboost._costboost.sample import dense
from csboost._costboost.validation import period_edges
from csboost._data.kinds import ColumnKind
from csboost._utils.typing import Floats

_DAY = 86_400.0
_YEAR = 365 * _DAY
# In less time than this a calendar part does not recur, and only says when a row was.
_LEAST_SPAN = {CalendarPart.MONTH: 0.95 * _YEAR, CalendarPart.DAY_OF_MONTH: 120 * _DAY}
_LIFETIME = 15 * _YEAR  # dates that are spread wider are like dates of birth
_LEAST_ROWS = 200
_TREND_CORRELATION, _DATE_CORRELATION, _TREND_ROWS = 0.8, 0.5, 2000


class _Column(NamedTuple):
    """A date or a serial number, in the sample's rows that have it."""

    values: Floats
    rows: NDArray[np.intp]
    span: float  # without the extremes
    is_serial: bool
    is_date: bool


def review_numbers(
    training: TableTraining, numbers: Sequence[NumericEncoder]
) -> list[PlannedNumber]:
    """With `time`, those that follow it are marked for a trial on the later rows.

    Without, a date or serial number stays only if its effect carries over from period to period.
    """
    columns, has_time = _dates_and_serials(training), training.sample.rows.time is not None
    places = {j for j, one in columns.items() if one.is_serial or one.span < _LIFETIME}
    dropped = {j for j in places if _gives_away_label(training, columns[j])}
    trends = _trends(training, numbers, columns) if has_time else {}
    if has_time:
        rising = {number for number, correlation in trends.items() if correlation > 0}
    else:
        dropped |= {j for j in places - dropped if not _carries_over(training, j, columns[j])}
        rising = {Number(j) for j in places}

    # The number of a code that is made of digits would give away what an identifier hides.
    hidden = {k for k, j in enumerate(training.schema.sources) if j in training.identifiers}

    found = []
    for number in numbers:
        if isinstance(number, DatePart):
            column = columns.get(number.column)
            is_dropped = column is not None and column.span < _LEAST_SPAN.get(number.part, 0)
        elif isinstance(number, Number):
            is_dropped = number.column in dropped
        else:  # the time between two dates is no place in time
            is_dropped = any(j in dropped and not columns[j].is_date for j in number.columns)
        if not is_dropped and hidden.isdisjoint(number.columns):
            found.append(PlannedNumber(number, number in rising, number in trends))
    return found


def _dates_and_serials(training: TableTraining) -> dict[int, _Column]:
    """A constrained column is the user's to judge, and so is the only column."""
    X, kinds = training.sample.rows.X, [one.kind for one in training.schema.encoded_columns]
    if X.shape[0] < _LEAST_ROWS or X.shape[1] == 1:
        return {}
    is_date = np.array([kind is ColumnKind.DATETIME for kind in kinds])
    is_numeric = np.array([kind is ColumnKind.NUMERIC for kind in kinds])
    first = dense(X[:4])  # enough to rule out most columns
    may_be_serial = is_numeric & ~(first > np.floor(first)).any(axis=0)
    may_be_serial &= (np.diff(np.sort(first, axis=0), axis=0) != 0).all(axis=0)
    n_rows, found = training.sample.count_distinct(), {}
    for j in np.flatnonzero((is_date | may_be_serial) & (training.monotonic == 0)).tolist():
        column = dense(X[:, j : j + 1])[:, 0].astype(np.float64)
        rows = np.flatnonzero(~np.isnan(column))
        values = column[rows]
        if len(rows) < _LEAST_ROWS:
            continue
        is_serial = _is_serial(values, n_rows, bool(is_date[j]))
        if is_date[j]:
            span = quantile(values, 0.99) - quantile(values, 0.01)
            found[j] = _Column(values, rows, span, is_serial, is_date=True)
        elif is_serial:
            found[j] = _Column(values, rows, 0.0, is_serial, is_date=False)
    return found


def _is_serial(values: Floats, n_rows: float, is_date: bool) -> bool:
    """Distinct whole numbers, that are closely spaced or far from 0 as timestamps are."""
    distinct = np.unique(values)
    if len(distinct) < 0.99 * len(values) or (distinct != np.floor(distinct)).any():
        return False
    extent = distinct[-1] - distinct[0]
    if extent < 4 * n_rows * np.diff(distinct).min():
        return True
    return bool(not is_date and extent < distinct[0] / 4)


def _gives_away_label(training: TableTraining, column: _Column) -> bool:
    """Whether it is the row number of a table that was sorted by its label."""
    is_positive = training.sample.rows.y[column.rows] == second_commonest(training.class_weights)
    own, others = column.values[is_positive], column.values[~is_positive]
    if not column.is_serial or len(own) < 5:
        return False
    is_among = (quantile(own, 0.02) < others) & (others < quantile(own, 0.98))
    return bool(is_among.sum() <= len(own) // 50)


def _carries_over(training: TableTraining, j: int, column: _Column) -> bool:
    class_weights, y = training.class_weights, training.sample.rows.y[column.rows]
    weights = training.sample.table_weights(class_weights)[column.rows]
    edges = period_edges(column.values, weights)
    periods = np.searchsorted(edges, column.values)
    sums = class_weights_by(periods, len(edges) + 1, y, len(class_weights), weights)
    sums *= training.sample.count_distinct() / class_weights.sum()
    totals, positives = sums.sum(axis=1), sums[:, second_commonest(class_weights)]
    if len(class_weights) == 2 and (n_collapsed := count_collapsed(positives, totals)):
        warn_of_collapse(positives, totals, n_collapsed, f"column {training.names[j]!r}")
        return False
    return any(is_persistent(own, totals) for own in sums.T)


def _trends(
    training: TableTraining, numbers: Sequence[NumericEncoder], columns: dict[int, _Column]
) -> dict[NumericEncoder, float]:
    """Those that rise or fall with `time`, each with its correlation.

    The month of such a date is among them, with 0, unless each month recurs.
    """
    rows = training.sample.rows
    assert rows.time is not None
    some = np.arange(0, len(rows.time), len(rows.time) // _TREND_ROWS + 1)
    found: dict[NumericEncoder, float] = {}
    some = some[np.argsort(rows.time[some])]  # which makes the times quick to rank
    for number, values in zip(numbers, columns_of(rows.X[some], numbers), strict=True):
        correlation = _rank_correlation(values, rows.time[some])
        column = columns.get(number.column) if isinstance(number, Number) else None
        if column is not None and column.is_date and abs(correlation) > _DATE_CORRELATION:
            found[number] = correlation
            if column.span < 2 * _YEAR:
                found[DatePart(number.columns[0], CalendarPart.MONTH)] = 0.0
        elif abs(correlation) > _TREND_CORRELATION:
            found.setdefault(number, correlation)
    return found


def _rank_correlation(values: Floats, time: Floats) -> float:
    """Spearman's."""
    is_known = ~np.isnan(values)
    a, b = _centred_ranks(values[is_known]), _centred_ranks(time[is_known])
    return float(a @ b / np.sqrt((a @ a) * (b @ b)).clip(1e-300))


def _centred_ranks(values: Floats) -> Floats:
    """Equal values share their mean rank. SciPy's `rankdata` takes several times as long."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - (counts + len(values)) / 2)[places]
