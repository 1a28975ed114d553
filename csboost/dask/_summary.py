"""The first reading of the table: its classes, its categories and where its bins end.

Each partition is summed up on its worker, and the partial summaries are merged on the workers too.
"""

from dataclasses import dataclass, replace
from heapq import nlargest
from operator import itemgetter
from typing import Any

import numpy as np
from dask import delayed
from dask.distributed import Future
from numpy.typing import NDArray

from csboost._data.categories import distinct_values
from csboost._data.column import make_column
from csboost._data.deciding import Abilities, decide_type
from csboost._data.groups_and_time import read_time
from csboost._data.names import input_attributes
from csboost._data.schema import ColumnType, Schema
from csboost._data.series import Cells, objects
from csboost._data.summary import ColumnSummary, Declared
from csboost._data.table import Table, read_table, take_rows
from csboost._data.targets import check_raw_labels, class_positions, encode_labels, usual_labels
from csboost._data.training import ClassSummary, check_classes
from csboost._tree.binning import (
    MAX_BINS,
    SAMPLE_ROWS,
    find_bin_upper_bounds,
    running_weights,
    sample_rows,
    upper_bounds_of,
)
from csboost._utils.typing import Floats
from csboost._utils.warnings import collected, warn
from csboost.dask._partitions import Part, Partition, Place, concatenate
from csboost.dask._tasks import Tasks, reduced, release

# Bounds on what is kept for one column, so that a summary does not grow with the rows.
MOST_VALUES = 4096
MOST_CATEGORIES = 20_000  # for binned trees, which use only the commonest
CATEGORY_LIMIT = 2_000_000  # for CostBoost

# A column's distinct values with their weights; None if they are many.
_Values = tuple[NDArray[np.floating], Floats] | None


@dataclass(frozen=True)
class Request:
    categorical_features: Any
    max_bins: int | None  # None for CostBoost, which finds its own bins and keeps all categories
    some_deleted: bool  # whether any row has a weight of 0
    keep_levels: bool  # as in `learn_schema`
    text_features: Any = ()
    # Columns with text in some partitions and only numbers in others.
    mixed: frozenset[int] = frozenset()
    # Columns of categories, whose values some partitions took for numbers, dates or prose.
    whole: frozenset[int] = frozenset()

    def declared(self, names: list[Any]) -> list[Declared]:
        return Declared.of_columns(names, self.categorical_features, self.text_features)


@dataclass(frozen=True)
class Summary(ClassSummary):
    """All that the client learns of the table."""

    schema: Schema
    names: list[Any]
    bin_upper_bounds: Floats  # empty if the request has no `max_bins`
    weight_scale: float  # what makes the user's weights counts of rows
    # Of `sample_cost`: each class's mean, and the least above zero and the largest.
    class_costs: Floats
    cost_range: tuple[float, float]
    warnings: list[str]

    def read_time(self, time: Any, n_rows: int) -> Floats:
        """Of one partition. If it is a column of X, the whole column has settled its format."""
        types = dict(zip(self.names, self.schema.columns, strict=True))
        return read_time(time, n_rows, types.get(getattr(time, "name", None)))


@dataclass
class _PartialSummary:
    """Of some partitions."""

    classes: NDArray[Any]
    sums: Floats  # [class, (weight, weight times cost, rows)]
    cost_range: tuple[float, float]
    sample: Any  # in the user's own type
    sample_labels: NDArray[Any]
    sample_weights: Floats
    names: list[Any]
    columns: list[ColumnSummary]
    values: dict[int, _Values]  # of each numeric column
    warnings: list[str]


def summarise(tasks: Tasks, parts: list[Part], request: Request) -> tuple[Summary, Future]:
    """The summary, and a future of a sample of the rows: the one that a local fit would draw."""
    starts = np.cumsum([0, *(place.n_kept for place, _ in parts)])
    drawn = sample_rows(starts[-1])
    picks = np.split(drawn, np.searchsorted(drawn, starts[1:-1]))
    opaque = delayed(request, traverse=False)
    each = [
        delayed(_summarise_partition)(given, place, own - start, opaque, len(drawn) < starts[-1])
        for (place, given), own, start in zip(parts, picks, starts, strict=False)
    ]
    merged = reduced(_merge, each, opaque)
    futures = tasks.persist([delayed(_conclude)(merged, opaque), merged.sample], "Reading", each)
    found = futures[0].result()
    if isinstance(found, Summary):
        return found, futures[1]
    release(futures)
    return summarise(tasks, parts, found)


def _summarise_partition(
    given: dict[str, Any], place: Place, picks: NDArray[np.intp], request: Request, is_sample: bool
) -> _PartialSummary:
    with collected() as warnings, place.read(given) as rows:
        weights = np.ones(place.n_kept) if rows.weights is None else rows.weights
        costs = np.ones(1) if rows.costs is None else rows.costs
        classes, y = encode_labels(rows.labels)
        sums = [np.bincount(y, own) for own in (rows.weights, weights * costs, None)]
        partial = _PartialSummary(
            classes,
            np.column_stack(sums).astype(np.float64),
            (costs.min(initial=np.inf, where=costs > 0), costs.max()),
            take_rows(rows.table, picks if rows.kept is None else rows.kept[picks]),
            rows.labels[picks],
            weights[picks],
            rows.table.names,
            [],
            {},
            warnings,
        )
        _summarise_columns(partial, rows, weights, picks if is_sample else picks[:0], request)
    return partial


def _summarise_columns(
    partial: _PartialSummary, rows: Partition, weights: Floats, picks: Any, request: Request
) -> None:
    table = rows.table
    for j, declared in enumerate(request.declared(table.names)):
        column = table.column(j, rows.kept, as_nominal=declared.is_nominal or j in request.mixed)
        if column.is_nominal:
            found = ColumnSummary.of_categories(
                table, j, column, distinct_values(column), weights, 0.0, declared
            )
            partial.columns.append(_bounded(found, j, table.names[j], request))
            continue
        numbers = column.values
        partial.columns.append(ColumnSummary.of_numbers(table, j, rows.kept, column))
        partial.values[j] = None
        if request.max_bins is None:
            continue
        if column.time is not None and column.time.zone is not None:
            continue  # the zone of its clock is known only once all partitions are read
        # The sample settles the bins of a column unless it shows few values.
        if _count(numbers[picks]) <= request.max_bins and (
            _count(numbers[: 2 * MOST_VALUES]) <= MOST_VALUES
        ):
            values, up_to = running_weights(_floats(numbers), rows.weights)
            if len(values) <= MOST_VALUES:
                partial.values[j] = values, np.diff(up_to, prepend=0)


def _merge(each: list[_PartialSummary], request: Request) -> _PartialSummary:
    labels = [one.classes for one in each]
    if len({own.dtype.kind in "UO" for own in labels}) > 1:
        labels = [own.astype(object) for own in labels]  # for the mixture to be refused
    classes, codes = encode_labels(check_raw_labels(np.concatenate(labels)))
    sums = np.zeros((len(classes), 3))
    np.add.at(sums, codes, np.concatenate([one.sums for one in each]))
    values: dict[int, list[Any]] = {}
    for one in each:
        for j, found in one.values.items():
            values.setdefault(j, []).append(found)
    return _PartialSummary(
        classes,
        sums,
        (min(one.cost_range[0] for one in each), max(one.cost_range[1] for one in each)),
        concatenate([one.sample for one in each]),
        np.concatenate([one.sample_labels for one in each]),
        np.concatenate([one.sample_weights for one in each]),
        each[0].names,
        [
            _bounded(ColumnSummary.merge([one.columns[j] for one in each]), j, name, request)
            for j, name in enumerate(each[0].names)
        ],
        {j: _merge_values(found) for j, found in values.items()},
        list(dict.fromkeys(message for one in each for message in one.warnings)),
    )


def _merge_values(each: list[Any]) -> _Values:
    if any(found is None for found in each):
        return None
    values, up_to = running_weights(*np.concatenate(each, axis=1))
    return (values, np.diff(up_to, prepend=0)) if len(values) <= MOST_VALUES else None


def _conclude(partial: _PartialSummary, request: Request) -> Summary | Request:
    """The summary, or a request to read some columns again in another way."""
    if mixed := frozenset(j for j, column in enumerate(partial.columns) if column.is_mixed):
        return replace(request, mixed=request.mixed | mixed)
    partial = _with_usual_labels(partial)
    weights, costs, n_rows = partial.sums.T
    check_classes(partial.classes, some_deleted=request.some_deleted)
    table, scale = read_table(partial.sample), max(n_rows.sum() / weights.sum(), 1.0)
    with collected() as warnings:
        types = _decide_types(partial, table, request, scale)
    if undecided := frozenset(j for j, one in enumerate(types) if one is None):
        return replace(request, whole=request.whole | undecided)
    schema = Schema(tuple(types))
    return Summary(
        partial.classes,
        weights * scale,
        {**input_attributes(table), "classes_": partial.classes},
        schema,
        table.names,
        _bins(partial, table, schema, request.max_bins),
        scale,
        costs / weights,
        partial.cost_range,
        partial.warnings + warnings,
    )


def _with_usual_labels(partial: _PartialSummary) -> _PartialSummary:
    """Only all partitions together show which spellings of a label are rare."""
    spellings = partial.classes.tolist()
    if not (usual := usual_labels(dict(zip(spellings, partial.sums[:, 2], strict=True)))):
        return partial
    classes = partial.classes[[label not in usual for label in spellings]]
    positions = np.array(class_positions(spellings, classes))
    sums = np.zeros((len(classes), 3))
    np.add.at(sums, positions, partial.sums)
    labels = classes[positions[np.searchsorted(partial.classes, partial.sample_labels)]]
    return replace(partial, classes=classes, sums=sums, sample_labels=labels)


def _bins(partial: _PartialSummary, table: Table, schema: Schema, max_bins: int | None) -> Floats:
    if max_bins is None:
        return np.empty((0, 0))
    X, y = schema.encode(table), encode_labels(partial.sample_labels)[1]
    bounds = find_bin_upper_bounds(X, partial.sample_weights, schema.n_categories, max_bins, y)
    if partial.sums[:, 2].sum() <= SAMPLE_ROWS:
        return bounds
    for j, column in enumerate(schema.columns):
        is_text = column.format is not None
        found = _values_of_text(partial.columns[j], column) if is_text else partial.values.get(j)
        # As in `find_bin_upper_bounds`, since the sample may lack rare values.
        if found is not None and not schema.n_categories[j] and _count(X[:, j]) <= max_bins:
            own = upper_bounds_of(found[0], np.cumsum(found[1]), max_bins)
            bounds[j], bounds[j, : len(own)] = np.inf, own
    return bounds


def _values_of_text(summary: ColumnSummary, column: ColumnType) -> _Values:
    if summary.weights is None or len(summary.weights) > MOST_VALUES:
        return None
    numbers = column.quantities(make_column("", Cells(objects(list(summary.weights))), None, False))
    values, up_to = running_weights(numbers, np.array(list(summary.weights.values())))
    return values, np.diff(up_to, prepend=0)


def _decide_types(
    partial: _PartialSummary, table: Table, request: Request, scale: float
) -> list[Any]:
    """Each column's `ColumnType`, or None as from `decide_type`."""
    declared = request.declared(table.names)
    if table.is_numeric_array and not any(one.is_nominal for one in declared):
        return list(Schema.numeric(table.native.dtype, len(declared)).columns)
    limit, types = request.max_bins and MAX_BINS, []
    abilities = Abilities(limit, request.keep_levels, with_quantities=request.max_bins is None)
    for name, column, own in zip(table.names, partial.columns, declared, strict=True):
        with collected() as warnings:
            types.append(decide_type(column.scaled(scale), name, own, abilities))
        if warnings and len(column.weights or ()) == MOST_CATEGORIES:
            warnings = [
                f"Column {name!r} has at least {MOST_CATEGORIES} categories. Binned trees use the "
                f"{limit} commonest, and treat the others as missing. If it is an identifier, "
                "drop it."
            ]
        for message in warnings:
            warn(message)
    return types


def _bounded(column: ColumnSummary, j: int, name: Any, request: Request) -> ColumnSummary:
    if j not in request.whole:
        column = column.slimmed()
    if request.max_bins is not None:
        return _commonest(column, MOST_CATEGORIES)
    if len(column.weights or ()) > CATEGORY_LIMIT:
        raise ValueError(
            f"Column {name!r} has more than {CATEGORY_LIMIT:,} categories, the most that CostBoost "
            "takes on a cluster. If it is an identifier, drop it; otherwise merge its rare values."
        )
    return column


def _commonest(column: ColumnSummary, most: int) -> ColumnSummary:
    if column.weights is None or len(column.weights) <= most:
        return column
    return replace(column, weights=dict(nlargest(most, column.weights.items(), key=itemgetter(1))))


def _count(numbers: NDArray[Any]) -> int:
    return len(running_weights(_floats(numbers), None)[0])


def _floats(numbers: NDArray[Any]) -> NDArray[np.floating]:
    return numbers if numbers.dtype.kind == "f" else numbers.astype(np.float64)
