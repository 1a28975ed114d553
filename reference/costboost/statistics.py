"""Target statistics (Micci-Barreca 2001) of a key, which is a category or a crossing's levels."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from functools import cache
from math import fsum

from .bins import Weighted, find_edges
from .features import Feature
from .frequency import Frequency
from .maths import single_precision, sum_by
from .slots import NEW_ROW, Slot, SlotOf
from .table import Cells, Row, Value, class_weights

SMOOTHING = 10  # rows at the overall rate, which are added to every key

KeyOf = Callable[[Cells], Hashable]
Statistic = Callable[[Hashable, Slot], Value]  # of a key, as the rows of a slot see it
NEW_KEY = object()  # any key that no training row has


def visible_sums(
    amounts: Iterable[tuple[Hashable, Slot, float]],
) -> Callable[[Hashable, Slot], float]:
    """For a key and a slot, the sum of that key's amounts in the slots that the slot sees."""
    by_key = defaultdict[Hashable, list[tuple[Slot, float]]](list)
    for (key, slot), total in sum_by(((key, slot), a) for key, slot, a in amounts).items():
        by_key[key].append((slot, total))

    @cache
    def visible(key: Hashable, slot: Slot) -> float:
        return fsum(total for other, total in by_key.get(key, []) if slot.sees(other))

    return visible


def target_statistics(
    rows: list[Row], columns: tuple[int, ...], key_of: KeyOf, slot_of: SlotOf, frequency: Frequency
) -> list[Statistic]:
    """A key's smoothed excess of positives, and its share of the rows. Both start at 0.

    A row's excess is over the rate in its own slot. The missing category, whose key is None, has no
    part in that rate, so a new category takes nothing from what missing values mean.
    """
    known = [row for row in rows if key_of(row.x) is not None]
    positives = sum_by((slot_of(row), row.weight * row.label) for row in known)
    totals = sum_by((slot_of(row), row.weight) for row in known)
    rates = {slot: positives[slot] / totals[slot] for slot in totals}

    placed = [(key_of(row.x), slot_of(row), row) for row in rows]
    weight = visible_sums((key, slot, row.weight) for key, slot, row in placed)
    all_weight = visible_sums((None, slot, row.weight) for _, slot, row in placed)
    excess = visible_sums(
        (key, slot, row.weight * (row.label - rates.get(slot, 0))) for key, slot, row in placed
    )

    count = visible_sums((key, slot, frequency.count(row)) for key, slot, row in placed)
    rare = {key for key, _, row in placed if frequency.has_rare(row.x, columns)}

    def is_hidden(key: Hashable, slot: Slot) -> bool:
        """A category alone must also be frequent among the rows that a slot sees."""
        is_few = len(columns) == 1 and slot != NEW_ROW and not frequency.is_enough(count(key, slot))
        return key in rare or is_few

    def mean_excess(key: Hashable, slot: Slot) -> float:
        if is_hidden(key, slot):
            return 0.0
        return single_precision(excess(key, slot) / (weight(key, slot) + SMOOTHING))

    def share(key: Hashable, slot: Slot) -> float:
        if is_hidden(key, slot):
            return 0.0
        return single_precision(weight(key, slot) / (all_weight(None, slot) or 1))

    return [mean_excess, share]


def feature_of(
    statistic: Statistic, rows: list[Row], columns: tuple[int, ...], key_of: KeyOf, slot_of: SlotOf
) -> Feature:
    """Its bins are those of the values that new rows get, so a frequent key's slots share one."""
    of_class = class_weights(rows, 2)
    weights = sum_by((key_of(row.x), row.weight) for row in rows)
    shares = sum_by((key_of(row.x), row.weight / of_class[row.label]) for row in rows)
    # The value of a new key gets a bin too, as if it were an average key's.
    weights[NEW_KEY] = fsum(weights.values()) / len(weights)
    shares[NEW_KEY] = fsum(shares.values()) / len(shares)
    values = [Weighted(statistic(key, NEW_ROW), weights[key], shares[key]) for key in weights]
    return Feature(
        columns,
        value=lambda x: statistic(key_of(x), NEW_ROW),
        edges=find_edges(values),
        training_value=lambda row: statistic(key_of(row.x), slot_of(row)),
    )


def statistic_features(
    rows: list[Row], columns: tuple[int, ...], key_of: KeyOf, slot_of: SlotOf, frequency: Frequency
) -> list[Feature]:
    statistics = target_statistics(rows, columns, key_of, slot_of, frequency)
    features = [feature_of(statistic, rows, columns, key_of, slot_of) for statistic in statistics]
    return [feature for feature in features if varies(feature, rows)]


def varies(feature: Feature, rows: list[Row]) -> bool:
    """An identifier's statistics do not, since none of its rows sees another."""
    return len({feature.training_bin(row) for row in rows}) > 1
