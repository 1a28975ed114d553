"""The features of numbers and dates. They are binned once, for all classes."""

from collections.abc import Callable
from math import fsum, inf
from operator import itemgetter
from typing import NamedTuple

from . import timeline
from .bins import Weighted, find_edges
from .dates import CALENDAR_PARTS, calendar_part
from .features import Feature
from .relations import find_relations
from .sample import Sample
from .settings import Options
from .table import Cells, Column, Row, Value, class_weights
from .timeline import DAY, LEAST_ROWS, LIFETIME, YEAR

# Of the month and the day of the month. In less time they do not recur.
LEAST_SPANS = (0.95 * YEAR, 120 * DAY, 0, 0)
CLOCK_CORRELATION, DATE_CORRELATION = 0.8, 0.5
LAST_BIN_START = 0.9


class Numbers(NamedTuple):
    features: list[Feature]
    of_column: dict[int, Feature]  # those that are a column as it stands
    clocks: list[Feature]  # those that rise or fall with `time`


def numeric_features(
    columns: list[Column], sample: Sample, positive: int, options: Options
) -> Numbers:
    """Each numeric column, a date's calendar parts, and last any relations; but no constant."""
    rows, n_classes, n_distinct = sample.rows, len(sample.n_distinct), fsum(sample.n_distinct)
    row_weight = fsum(row.weight for row in rows) / n_distinct
    numbers, monotonic, dropped = Numbers([], {}, []), options.monotonic, set[int]()

    def correlation(value: Callable[[Cells], Value]) -> float:
        values = [value(row.x) for row in rows]
        return timeline.correlation_with_time(values, [row.time for row in rows])

    def add(
        made_from: tuple[int, ...], value: Callable[[Cells], Value], is_rising: bool, is_clock: bool
    ) -> Feature | None:
        feature = binned(made_from, value, rows, n_classes, is_rising)
        if feature:
            numbers.features.append(feature)
            if is_clock:
                numbers.clocks.append(feature)
        return feature

    def add_derived(made_from: tuple[int, ...], value: Callable[[Cells], Value]) -> None:
        trend = correlation(value)
        add(made_from, value, trend > CLOCK_CORRELATION, abs(trend) > CLOCK_CORRELATION)

    for j, column in enumerate(columns):
        if column.codes:
            continue
        placed = [(value, row) for row in rows if (value := row.x[j]) is not None]
        values = [value for value, _ in placed]
        # A constrained column is the user's to judge, and so is the only column.
        is_judged = len(values) >= LEAST_ROWS and len(columns) > 1 and not monotonic[j]
        is_date = is_judged and column.is_date
        span = timeline.span(values) if is_date else inf
        is_serial = is_judged and timeline.is_serial(values, n_distinct, column.is_date)

        trend = correlation(itemgetter(j))
        is_clock = abs(trend) > (DATE_CORRELATION if is_date else CLOCK_CORRELATION)
        is_rising = is_clock and trend > 0
        is_kept = not (is_serial and timeline.gives_away_label(placed, positive))
        if rows[0].time is None and (is_serial or span < LIFETIME):
            is_rising = True
            is_kept = is_kept and timeline.carries_over(placed, n_classes, positive, row_weight)
        if is_kept and (feature := add((j,), itemgetter(j), is_rising, is_clock)):
            numbers.of_column[j] = feature
        if not is_kept and not column.is_date:  # the time between two dates is no place in time
            dropped.add(j)

        if not column.is_date or monotonic[j]:  # its parts both rise and fall as it rises
            continue
        for part, least_span in zip(CALENDAR_PARTS, LEAST_SPANS, strict=True):
            if span < least_span:
                continue
            value_of = calendar_part(j, part)
            if part is CALENDAR_PARTS[0] and is_clock and span < 2 * YEAR:
                add((j,), value_of, is_rising=False, is_clock=True)  # not every month has recurred
            else:
                add_derived((j,), value_of)

    for relation in find_relations(columns, rows, n_classes, options):
        if dropped.isdisjoint(made_from := (relation.left, relation.right)):
            add_derived(made_from, relation.value)
    return numbers


def binned(
    made_from: tuple[int, ...],
    value: Callable[[Cells], Value],
    sample: list[Row],
    n_classes: int,
    is_rising: bool,
) -> Feature | None:
    values = [value(row.x) for row in sample]
    if is_rising:  # new rows are then like the latest tenth, and not like the last day
        ceiling = timeline.quantile([one for one in values if one is not None], LAST_BIN_START)
        values = [None if one is None else min(one, ceiling) for one in values]
    if len(set(values)) == 1:
        return None
    of_class = class_weights(sample, n_classes)
    weighted = [
        Weighted(own, row.weight, row.weight / of_class[row.label])
        for own, row in zip(values, sample, strict=True)
    ]
    return Feature(made_from, value, find_edges(weighted, may_be_marker=True))
