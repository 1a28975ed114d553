"""The features of numbers and dates. They are binned once, for all classes."""

from collections.abc import Callable
from operator import itemgetter
from typing import NamedTuple

from .bins import Weighted, find_edges
from .dates import CALENDAR_PARTS, calendar_part
from .features import Feature
from .periods import is_clock
from .relations import find_relations
from .settings import Options
from .table import Cells, Column, Row, Value, class_weights


class Numbers(NamedTuple):
    features: list[Feature]
    of_column: dict[int, Feature]  # those that are a column as it stands
    clocks: list[Feature]  # those that rise or fall with `time`


def numeric_features(
    columns: list[Column], sample: list[Row], n_classes: int, options: Options
) -> Numbers:
    """Each numeric column, a date's calendar parts, and last any relations; but no constant."""
    of_class = class_weights(sample, n_classes)
    numbers = Numbers([], {}, [])

    def add(made_from: tuple[int, ...], value: Callable[[Cells], Value]) -> Feature | None:
        values = [value(row.x) for row in sample]
        if len(set(values)) == 1:
            return None
        weighted = [
            Weighted(own, row.weight, row.weight / of_class[row.label])
            for own, row in zip(values, sample, strict=True)
        ]
        feature = Feature(made_from, value, find_edges(weighted))
        numbers.features.append(feature)
        if is_clock(values, [row.time for row in sample]):
            numbers.clocks.append(feature)
        return feature

    for j, column in enumerate(columns):
        if column.codes:
            continue
        if feature := add((j,), itemgetter(j)):
            numbers.of_column[j] = feature
        if column.is_date and not options.monotonic[j]:  # its parts both rise and fall as it rises
            for part in CALENDAR_PARTS:
                add((j,), calendar_part(j, part))
    for relation in find_relations(columns, sample, n_classes, options):
        add((relation.left, relation.right), relation.value)
    return numbers
