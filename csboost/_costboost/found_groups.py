"""The groups that CostBoost finds for itself, for others that must hold out rows as it does."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from csboost._core.thread_pool import ThreadPool
from csboost._costboost.entities import find_entities
from csboost._costboost.identifiers import find_identifiers
from csboost._costboost.sample import EncodedRows, Sample, dense
from csboost._data.schema import learn_schema
from csboost._data.training import read_training_set


def find_groups(
    X: Any, y: ArrayLike, categorical_features: Any = "from_dtype"
) -> NDArray[np.intp] | None:
    """Each row's entity, numbered from 0, or None if the table shows no entities."""
    data = read_training_set(X, y, None, allow_sparse=True)
    schema, matrix = learn_schema(data.table, None, data.weights, categorical_features)
    rows = EncodedRows(matrix, data.y, None, None, None)
    sample = Sample.draw(rows, len(data.classes), ThreadPool())
    entities = find_entities(sample, schema, data.class_weights, ThreadPool())
    if entities is not None:
        return np.unique(entities.of(matrix), return_inverse=True)[1]
    identifiers = find_identifiers(sample, schema, data.class_weights, None)
    if not identifiers:
        return None
    j = max(identifiers, key=lambda j: schema.n_categories[j])
    codes = dense(matrix[:, j : j + 1])[:, 0]
    return np.unique(codes, return_inverse=True, equal_nan=False)[1]
