"""The weight that stands for one observation, where every row weighs more than 1."""

from collections import Counter
from math import isclose

from .maths import sum_by
from .sample import content_hash
from .table import Table

MANY_ROWS, MANY_VALUES = 20, 32
MOST_MIXED = 0.05  # of the rarest class's distinct rows


def find_weight_unit(table: Table) -> float:
    """The least weight of a distinct row, unless the weights may count true observations.

    They may in a table of totals, whose rows are coarse, or come in several classes.
    """
    weight_of = sum_by(((content_hash(row), row.label), row.weight) for row in table.rows)
    least = min(weight_of.values())
    if least <= 1:
        return 1.0
    if sum(isclose(weight, least) for weight in weight_of.values()) >= MANY_ROWS:
        return least
    n_mixed = len(weight_of) - len({content for content, _ in weight_of})
    if n_mixed > MOST_MIXED * min(Counter(label for _, label in weight_of).values()):
        return 1.0
    numeric = [j for j, column in enumerate(table.columns) if not column.codes]
    is_fine = any(len({row.x[j] for row in table.rows}) > MANY_VALUES for j in numeric)
    return least if is_fine else 1.0
