"""The labels and weights of new rows, for a model that already has its classes."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from csboost._data.targets import check_raw_labels, check_row_values, class_positions, encode_labels
from csboost._utils.typing import Floats


def read_known_labels(
    y: ArrayLike, sample_weight: ArrayLike | None, classes: NDArray[Any], n_rows: int
) -> tuple[NDArray[np.intp], Floats]:
    """Each row's position in `classes`, and its weight as a count of rows."""
    seen, codes = encode_labels(check_raw_labels(y, n_rows))
    positions = class_positions(seen.tolist(), classes)
    if None in positions:
        unknown = [label for label, k in zip(seen.tolist(), positions, strict=True) if k is None]
        raise ValueError(
            f"y holds labels that the model was not fitted on, such as {unknown[:5]}; its classes "
            f"are {classes.tolist()}."
        )
    return np.array(positions, np.intp)[codes], read_row_counts(sample_weight, n_rows)


def read_row_counts(sample_weight: ArrayLike | None, n_rows: int) -> Floats:
    """As in `fit`, weights that sum to less than the number of non-zero rows are scaled up."""
    if sample_weight is None:
        return np.ones(n_rows)
    weights = check_row_values(sample_weight, n_rows, "sample_weight")
    n_kept = np.count_nonzero(weights)
    return weights / weights.sum() * n_kept if weights.sum() < n_kept else weights
