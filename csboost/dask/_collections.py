"""The partitions and the columns of Dask's collections."""

from typing import Any

import dask.array as da
import dask.dataframe as dd
import numpy as np


def partitions_of(values: Any) -> list[Any]:
    """A task for each partition that the collection says it has."""
    if isinstance(values, da.Array):
        return list(np.ravel(values.to_delayed()))
    # The full optimiser merges Parquet files by how many columns are read, so two selections
    # from one table would no longer line up.
    return values.simplify().to_delayed(optimize_graph=False)


def column_named(X: Any, name: str, argument: str) -> dd.Series:
    if not isinstance(X, dd.DataFrame) or name not in X.columns:
        raise ValueError(f"{argument}={name!r} is not a column of X.")
    return X[name]
