"""A table as the inputs of a policy's graph."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csboost._costs.amounts import amounts
from csboost._costs.expressions import column
from csboost._data.names import fitted_names
from csboost._policy.base import Policy
from csboost._policy.queries import dropped_columns_of, inputs_of, row_rule_of
from csboost._utils.wrappers import unwrap

Inputs = dict[str, NDArray[Any]]


def feed_policy(policy: Policy[Any], X: Any, feed: Callable[[Any, Any], Inputs]) -> Inputs:
    """Those that `feed` gives the estimator, and the columns that the policy's amounts read."""
    rule = row_rule_of(policy, "an ONNX graph")
    inputs = feed(policy.estimator_, inputs_of(policy, X))
    name, first = next(iter(inputs.items()))
    read = {
        key: amounts(column(key), X, len(first), argument, rule.named)
        for key, argument in rule.amount_columns.items()
    }
    if fitted_names(unwrap(policy.estimator_)[0]) is not None:
        # Where the estimator takes a column as categories, its placeholder would be no amount.
        return inputs | {str(key): values.reshape(-1, 1).copy() for key, values in read.items()}
    matrix = np.full(
        (len(first), policy.n_features_in_), "" if first.dtype == object else 0, first.dtype
    )
    matrix[:, np.delete(np.arange(matrix.shape[1]), list(dropped_columns_of(policy)))] = first
    for position, values in read.items():
        matrix[:, position] = values
    return {name: matrix}
