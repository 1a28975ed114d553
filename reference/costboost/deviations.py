"""A number's bin less the mean bin of its category: a price that is odd for its product."""

from math import floor

from .features import Feature
from .frequency import Frequency
from .slots import NEW_ROW, Slot, SlotOf
from .statistics import visible_sums
from .table import Cells, Row, Value

# Between whole numbers of bins: each one near zero, and every fourth beyond.
EDGES = [k + 0.5 for k in (*range(-252, -80, 4), *range(-80, 80), *range(80, 256, 4))]


def deviation(
    j: int, number: Feature, rows: list[Row], slot_of: SlotOf, frequency: Frequency
) -> Feature:
    """`j` is the categorical column."""
    known = [(row, own) for row in rows if (own := number.bin(row.x)) is not None]
    weight = visible_sums((row.x[j], slot_of(row), row.weight) for row, _ in known)
    total = visible_sums((row.x[j], slot_of(row), row.weight * own) for row, own in known)

    def value(x: Cells, slot: Slot) -> Value:
        own = number.bin(x)
        if own is None or weight(x[j], slot) == 0 or frequency.has_rare(x, (j,)):
            return None
        return own - floor(total(x[j], slot) / weight(x[j], slot) + 0.5)

    return Feature(
        (j, *number.columns),
        value=lambda x: value(x, NEW_ROW),
        edges=EDGES,
        training_value=lambda row: value(row.x, slot_of(row)),
    )
