"""Takes some rows of whatever holds them."""

from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray
from sklearn.utils import _safe_indexing  # documented as public, despite the underscore


def rows_of(values: Any, rows: NDArray[np.intp]) -> Any:
    """Those rows of a table, a column, a list or a sparse matrix, in its own type."""
    # scikit-learn indexes only some of Arrow's types, and none before 1.7.
    arrow = nw.dependencies.get_pyarrow()
    if arrow and isinstance(
        values, arrow.Table | arrow.RecordBatch | arrow.Array | arrow.ChunkedArray
    ):
        return values.take(rows)
    return _safe_indexing(values, rows)
