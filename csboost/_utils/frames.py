"""Mends the frames whose own library cannot take rows of them."""

from typing import Any

import narwhals as nw
import numpy as np

_ARROW_VIEWS = {"string_view": "large_string", "binary_view": "large_binary"}


def with_plain_types(X: Any) -> Any:
    """X with the same values, copied only if it must be. An Arrow batch becomes a table."""
    if nw.dependencies.is_pandas_dataframe(X):
        types = ((name, one) for name, one in X.dtypes.items() if isinstance(one, np.dtype))
        swapped = {name: one.newbyteorder() for name, one in types if not one.isnative}
        return X.astype(swapped) if swapped else X
    pyarrow = nw.dependencies.get_pyarrow()
    if pyarrow is None or not isinstance(X, pyarrow.Table | pyarrow.RecordBatch):
        return X
    table = X if isinstance(X, pyarrow.Table) else pyarrow.Table.from_batches([X])
    for j, field in enumerate(table.schema):
        if kind := _ARROW_VIEWS.get(str(field.type)):
            table = table.set_column(j, field.name, table.column(j).cast(kind))
    return table
