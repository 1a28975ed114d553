"""Takes some rows of whatever holds them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import _safe_indexing  # documented as public, despite the underscore

from csboost._utils.frames import with_plain_types


def rows_of(values: Any, rows: NDArray[np.intp]) -> Any:
    """Those rows of a table, a column, a list or a sparse matrix, in its own type."""
    # scikit-learn cannot index all of these libraries' types, nor any of Arrow's before 1.7.
    if type(values).__module__.partition(".")[0] in ("pandas", "pyarrow"):
        return with_plain_types(values).take(rows)
    return _safe_indexing(values, rows)
