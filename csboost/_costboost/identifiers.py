"""Finds the categorical columns that all but decide the label, a few rows to a category.

Such a column may name a customer, whom new rows will not have, or a diagnosis, which they will.
The table cannot tell which, so the model learns both cases: most training rows have the column's
statistics hidden, as if their category were new.
"""

import numpy as np
from numpy.typing import NDArray

from csboost._costboost.entities import Entities, second_commonest
from csboost._costboost.sample import Sample, dense
from csboost._data.schema import Schema
from csboost._utils.typing import Floats

N_SLOTS, FIRST_HIDDEN_SLOT = 8, 2  # the rows of the later slots see no statistics
_LEAST_CATEGORIES, _MOST_ROWS = 17, 200  # the second is of one category
_LEAST_PAIRS, _LEAST_CORRELATION = 20, 0.6
_MOST_ENTITIES = 1.005  # to a category, on average


def find_identifiers(
    sample: Sample, schema: Schema, class_weights: Floats, entities: Entities | None
) -> list[int]:
    """Where there are `entities`, these are the columns that tell them apart."""
    y = sample.rows.y
    is_positive = y == second_commonest(class_weights)
    # How many of the table's distinct rows each one stands for.
    counts = (sample.distinct_by_class() / np.bincount(y))[y]
    entity = None if entities is None else entities.of(sample.rows.X)
    found = []
    for j in np.flatnonzero(schema.n_categories >= _LEAST_CATEGORIES).tolist():
        column = dense(sample.rows.X[:, j : j + 1])[:, 0]
        known = np.flatnonzero(column >= 0)
        codes = column[known].astype(np.intp)
        if schema.encoded_columns[j].ranks is not None or 2 * len(known) < len(column):
            continue
        if entity is None:
            is_identifier = _decides_label(codes, is_positive[known], counts[known])
        else:
            is_identifier = _is_nested(codes, entity[known])
        if is_identifier:
            found.append(j)
    return found


def identifier_slots(keys: NDArray[np.uint32], folds: NDArray[np.uint8]) -> NDArray[np.uint32]:
    """By each row's hash, since a fold may hold a whole entity. A frequent pattern has no hash."""
    return np.where(keys == 0, folds, keys % np.uint32(N_SLOTS))


def _decides_label(codes: NDArray[np.intp], is_positive: NDArray[np.bool_], counts: Floats) -> bool:
    """By the intraclass correlation: how often a positive row's fellows are positive too."""
    sizes, positives = np.bincount(codes, counts), np.bincount(codes, counts * is_positive)
    is_small = sizes[codes] <= _MOST_ROWS
    rows = is_small & is_positive
    fellows = (sizes[codes[rows]] - counts[rows]).sum()
    if 2 * counts[is_small].sum() < counts.sum() or fellows < _LEAST_PAIRS:
        return False
    agreement = (positives[codes[rows]] - counts[rows]).sum() / fellows
    rate = counts[rows].sum() / counts[is_small].sum()
    return bool(agreement - rate > _LEAST_CORRELATION * (1 - rate))


def _is_nested(codes: NDArray[np.intp], entity: NDArray[np.intp]) -> bool:
    n_pairs = len(np.unique(codes * (entity.max() + 1) + entity))
    return n_pairs <= _MOST_ENTITIES * len(np.unique(codes))
