"""Dates and times outside a table."""

from typing import Any

import narwhals as nw
import numpy as np

from csboost._data.clock import object_seconds, time_text
from csboost._data.column import make_column
from csboost._data.series import Cells, read_series
from csboost._data.table import as_array
from csboost._utils.typing import Floats

__all__ = ["as_seconds", "time_text"]


def as_seconds(values: Any, name: str) -> Floats:
    """A vector of dates, ISO 8601 text or numbers as floats, with NaN where one is missing.

    Numbers stay as they are. A date with a time zone is its instant, counted in UTC.
    """
    pyarrow = nw.dependencies.get_pyarrow()
    if pyarrow is not None and isinstance(values, pyarrow.Array):
        values = pyarrow.chunked_array([values])
    elif nw.dependencies.is_pandas_index(values):
        values = values.to_series()
    series = nw.from_native(values, series_only=True, pass_through=True)
    if isinstance(series, nw.Series):
        cells = read_series(series, name, False)
    elif (array := as_array(values)).ndim == 1:
        cells = Cells(array)
    else:
        raise ValueError(f"{name} must have one value for each row; got shape {array.shape}.")
    column = make_column(name, cells._replace(is_categorical=False), None, False)
    if column.cells.dtype.kind == "O":
        return column.expand(object_seconds(column.cells, name)[0])
    return column.values.astype(np.float64)
