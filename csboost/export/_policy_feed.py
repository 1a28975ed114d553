"""A table as the inputs of a PolicyClassifier's graph."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csboost._costs.expressions import column
from csboost._data.names import fitted_names
from csboost._policy.classifier import PolicyClassifier
from csboost._policy.columns import amounts
from csboost._utils.wrappers import unwrap

Inputs = dict[str, NDArray[Any]]


def feed_policy(policy: PolicyClassifier, X: Any, feed: Callable[[Any, Any], Inputs]) -> Inputs:
    """Those that `feed` gives the estimator, and the columns that the costs or the effort read."""
    inputs = feed(policy.estimator_, policy._features(X))
    name, first = next(iter(inputs.items()))
    read = {key: amounts(column(key), X, len(first), "a cost") for key in policy._rule().columns}
    if fitted_names(unwrap(policy.estimator_)[0]) is not None:
        # Where the estimator takes a column as categories, its placeholder would be no amount.
        return inputs | {str(key): values.reshape(-1, 1).copy() for key, values in read.items()}
    matrix = np.full(
        (len(first), policy.n_features_in_), "" if first.dtype == object else 0, first.dtype
    )
    matrix[:, np.delete(np.arange(matrix.shape[1]), list(policy._dropped))] = first
    for position, values in read.items():
        matrix[:, position] = values
    return {name: matrix}
