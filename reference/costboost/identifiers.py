"""Categorical columns that all but decide the label, a few rows to a category.

Such a column may name a customer, whom new rows will not have, or a diagnosis, which they will. So
that the model learns both cases, most training rows see its statistics as if they were new.
"""

from collections import Counter
from collections.abc import Callable
from math import fsum

from .maths import sum_by
from .sample import Sample
from .slots import Slot
from .table import Cells, Column, Row

N_SLOTS, FIRST_HIDDEN_SLOT = 8, 2
LEAST_CATEGORIES, MOST_ROWS = 17, 200  # the second is of one category
LEAST_PAIRS, LEAST_CORRELATION = 20, 0.6
MOST_ENTITIES = 1.005  # to a category, on average


def identifier_slot(row: Row) -> Slot:
    """By the row's hash, since a fold may hold a whole entity. A frequent pattern has no hash."""
    number = row.key % N_SLOTS if row.key else row.fold
    return Slot(None, number, is_hidden=number >= FIRST_HIDDEN_SLOT)


def find_identifiers(
    columns: list[Column], sample: Sample, positive: int, entity_of: Callable[[Cells], int] | None
) -> list[int]:
    """Where there are entities, these are the columns that tell them apart."""
    n_sampled = Counter(row.label for row in sample.rows)
    found = []
    for j, column in enumerate(columns):
        known = [row for row in sample.rows if row.x[j] is not None]
        is_many = len(column.codes) >= LEAST_CATEGORIES and column.ranks is None
        if not is_many or 2 * len(known) < len(sample.rows):
            continue
        if entity_of:
            n_pairs = len({(row.x[j], entity_of(row.x)) for row in known})
            is_identifier = n_pairs <= MOST_ENTITIES * len({row.x[j] for row in known})
        else:
            # Each stands for some of the table's distinct rows.
            counted = [
                row._replace(weight=sample.n_distinct[row.label] / n_sampled[row.label])
                for row in known
            ]
            is_identifier = decides_label(j, counted, positive)
        if is_identifier:
            found.append(j)
    return found


def decides_label(j: int, rows: list[Row], positive: int) -> bool:
    """By the intraclass correlation: how often a positive row's fellows are positive too."""
    size = sum_by((row.x[j], row.weight) for row in rows)
    small = [row for row in rows if size[row.x[j]] <= MOST_ROWS]
    positives = [row for row in small if row.label == positive]
    n_positive = sum_by((row.x[j], row.weight) for row in positives)
    n_small = fsum(row.weight for row in small)
    fellows = fsum(size[row.x[j]] - row.weight for row in positives)
    if 2 * n_small < fsum(size.values()) or fellows < LEAST_PAIRS:
        return False
    agreement = fsum(n_positive[row.x[j]] - row.weight for row in positives) / fellows
    rate = fsum(n_positive.values()) / n_small
    return agreement - rate > LEAST_CORRELATION * (1 - rate)
