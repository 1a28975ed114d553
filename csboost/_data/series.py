"""Gets one column out of a pandas, polars or Arrow frame without losing anything."""

from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

# The distinct values, and each row's position among them; or each row's value, and None.
Cells = tuple[NDArray[Any], NDArray[np.intp] | None]

_WORTH_FACTORIZING = 200  # rows; fewer are quicker made into Python objects one by one


def read_series(series: nw.Series[Any], name: Any, as_nominal: bool) -> tuple[Cells, bool]:
    """A series' cells, and whether it has a categorical type."""
    dtype = series.dtype
    if dtype.is_float() or (dtype.is_integer() and not as_nominal):
        is_wide = dtype in (nw.Int128, nw.UInt128)
        return ((series.cast(nw.Float64) if is_wide else series).to_numpy(), None), False
    is_categorical = dtype in (nw.Categorical, nw.Enum)
    if is_categorical or dtype == nw.String or dtype.is_integer():
        return _exactly(series), is_categorical
    if refusal := _refusal(series, name):
        # A reader gives an empty column whatever type it likes.
        if series.is_null().all():
            return (np.full(len(series), np.nan), None), False
        raise refusal
    return (series.to_numpy(), None), False


def time_error(name: Any) -> ValueError:
    return ValueError(
        f"Column {name!r} holds dates, times or durations; convert it to numbers (such as days "
        "since an event) or to categories (such as the weekday), or drop it."
    )


def _refusal(series: nw.Series[Any], name: Any) -> Exception | None:
    dtype = series.dtype
    native_type = str(getattr(series.to_native(), "dtype", "")) if dtype == nw.Unknown else ""
    if dtype.is_temporal() or native_type.startswith("period"):
        return time_error(name)
    if dtype.is_nested():
        return TypeError(f"Column {name!r} holds lists or records; give each item its own column.")
    if native_type.startswith("Sparse"):
        return TypeError(f"Column {name!r} is sparse, which is not supported; make it dense.")
    return None


def _exactly(series: nw.Series[Any]) -> Cells:
    """As Python objects. `to_numpy` rounds integers beside a null, and fills Arrow's nulls."""
    native = series.to_native()
    if series.implementation.is_pandas():
        # Cells of the object type may be anything, even things that cannot be hashed.
        if native.dtype == object or len(series) < _WORTH_FACTORIZING:
            return np.asarray(native.array.astype(object, copy=False)), None
        index, found = native.array.factorize()
        distinct = found.tolist()
    elif len(series) < _WORTH_FACTORIZING:
        return _objects(series.to_list()), None
    elif series.implementation.is_pyarrow():
        if series.dtype == nw.Categorical:
            native = native.cast(native.type.value_type)
        encoded = native.dictionary_encode().combine_chunks()
        index, distinct = encoded.indices.fill_null(-1).to_numpy(), encoded.dictionary.to_pylist()
    elif series.implementation.is_polars() and not series.dtype.is_integer():
        distinct = native.drop_nulls().unique(maintain_order=True).to_list()
        codes = native.cast(nw.get_native_namespace(series).Enum(distinct)).to_physical()
        index = codes.cast(int).fill_null(-1).to_numpy()
    else:
        return _objects(series.to_list()), None
    index = index.astype(np.intp, copy=False)
    if index.min() < 0:
        return _objects([None, *distinct]), index + 1
    return _objects(distinct), index


def _objects(cells: list[Any]) -> NDArray[np.object_]:
    return np.fromiter(cells, object, len(cells))
