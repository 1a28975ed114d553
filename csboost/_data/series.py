"""Gets one column out of a pandas, polars or Arrow frame without losing anything."""

from collections import defaultdict
from itertools import count
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from csboost._core.text import factorize_text
from csboost._data.clock import TimeType, array_seconds, zone_name, zone_of_offsets
from csboost._data.kinds import ColumnKind
from csboost._utils.frames import plain_arrow
from csboost._utils.typing import Floats

_WORTH_FACTORIZING = 200  # rows; fewer are quicker made into Python objects one by one
_WORTH_AN_ENUM = 4000  # the same, in polars


class Cells(NamedTuple):
    values: NDArray[Any]
    # If the values are the distinct ones, each row's position among them.
    index: NDArray[np.intp] | None = None  # type: ignore[assignment]
    is_categorical: bool = False  # by its type
    time: TimeType | None = None  # if the values are seconds, what they stand for
    is_text: bool = False  # whether each value is known to be None or a str that is not empty
    utc_offsets: Floats | None = None  # of each moment, if no one zone gives them


def read_series(series: nw.Series[Any], name: Any, as_nominal: bool) -> Cells:
    if series.implementation.is_pandas():
        return read_pandas(series.to_native(), name, as_nominal)
    if series.implementation.is_pyarrow():
        return _read_arrow(series.to_native(), name, as_nominal)
    if series.implementation.is_polars():
        # polars takes a name such as "^a.*$" for a pattern.
        return _read_polars(series.to_native().alias(""), name, as_nominal)
    return read_pandas(series.to_pandas(), name, as_nominal)


def read_pandas(series: Any, name: Any, as_nominal: bool) -> Cells:
    pd, dtype = nw.dependencies.get_pandas(), series.dtype
    if isinstance(dtype, np.dtype):
        return Cells(series.to_numpy())
    array = series.array
    if isinstance(dtype, pd.CategoricalDtype):
        present, index = compact(array.codes.astype(np.intp) + 1, len(dtype.categories) + 1)
        levels = [None] * int(present[0] == 0) + dtype.categories[present[present > 0] - 1].tolist()
        return Cells(objects(levels), index, True)
    if isinstance(dtype, pd.ArrowDtype) or getattr(dtype, "storage", "") == "pyarrow":
        return _read_arrow(array.__arrow_array__(), name, as_nominal)
    if isinstance(dtype, pd.DatetimeTZDtype):
        return _read_zoned(array, name)
    if isinstance(dtype, pd.PeriodDtype):
        return Cells(array.to_timestamp().to_numpy())
    if isinstance(dtype, pd.SparseDtype):
        return Cells(np.asarray(array))
    if dtype.kind == "f" or (dtype.kind in "iu" and not as_nominal):
        return Cells(array.to_numpy(dtype.type if dtype.kind == "f" else float, na_value=np.nan))
    if len(series) < _WORTH_FACTORIZING:
        return Cells(np.asarray(array.astype(object, copy=False)))
    index, distinct = array.factorize()
    return _factorized(distinct.tolist(), index)


def ordered_levels(series: nw.Series[Any]) -> list[Any] | None:
    """The levels of an ordered categorical, from the least."""
    native = series.to_native()
    if series.implementation.is_polars():
        return native.dtype.categories.to_list() if series.dtype == nw.Enum else None
    if series.implementation.is_pandas_like():
        if not hasattr(native.dtype, "pyarrow_dtype"):
            is_ordered = getattr(native.dtype, "ordered", False)
            return native.dtype.categories.tolist() if is_ordered else None
        native = native.array.__arrow_array__()
    if not getattr(native.type, "ordered", False):
        return None
    return merge_orders([_arrow_objects(chunk.dictionary) for chunk in native.chunks])


def merge_orders(orders: list[Any]) -> Any:
    """The order of some levels that includes all the others, if there is one."""
    longest = max(orders, key=len)
    for order in orders:
        remaining = iter(longest)
        if order is not longest and not all(level in remaining for level in order):
            return None
    return longest


def compact(index: NDArray[np.intp], size: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """As `np.unique(index, return_inverse=True)`, for numbers below `size`."""
    if size > 8 * len(index):
        return np.unique(index, return_inverse=True)
    is_present = np.zeros(size, bool)
    is_present[index] = True
    present = np.flatnonzero(is_present)
    return present, index if len(present) == size else (np.cumsum(is_present) - 1)[index]


def factorize(cells: NDArray[np.object_]) -> tuple[NDArray[np.object_], NDArray[np.intp]]:
    """The distinct cells, and each one's position among them."""
    index_of: dict[Any, int] = defaultdict(count().__next__)
    index = np.fromiter(map(index_of.__getitem__, cells.flat), np.intp, len(cells))
    return objects(list(index_of)), index


def objects(cells: list[Any]) -> NDArray[np.object_]:
    return np.fromiter(cells, object, len(cells))


def _read_zoned(array: Any, name: Any) -> Cells:
    """pandas allows zones that have no name, such as `dateutil.tz.tzlocal()`."""
    in_utc = array.tz_convert(None).to_numpy()
    if zone := zone_name(array.tz):
        return _dates(in_utc, name, zone)
    offsets = (array.tz_localize(None).to_numpy() - in_utc) / np.timedelta64(1, "s")
    return _dates(in_utc, name, zone_of_offsets(offsets))._replace(utc_offsets=offsets)


def _read_arrow(array: Any, name: Any, as_nominal: bool) -> Cells:
    array = plain_arrow(array)
    pa, kind = nw.dependencies.get_pyarrow(), array.type
    types = pa.types
    if array.null_count == len(array):
        return _empty(len(array))
    if len(array) >= _WORTH_FACTORIZING and (types.is_large_string(kind) or types.is_string(kind)):
        return _read_text(array)
    if types.is_dictionary(kind):
        return _read_dictionary(array)
    if _is_from_pandas(kind):
        return read_pandas(array.to_pandas(), name, as_nominal)
    if types.is_floating(kind) or (types.is_integer(kind) and not as_nominal):
        return Cells(array.to_numpy())
    if types.is_time(kind):
        return _times(array.cast(pa.time64("ns")).cast(pa.int64()).cast(pa.duration("ns")), name)
    if types.is_timestamp(kind) or types.is_date(kind) or types.is_duration(kind):
        return _dates(array.to_numpy(), name, getattr(kind, "tz", None))
    if types.is_nested(kind):
        raise _nested_error(name)
    if len(array) < _WORTH_FACTORIZING or not (types.is_integer(kind) or types.is_boolean(kind)):
        return Cells(objects(array.to_pylist()))
    encoded = array.combine_chunks().dictionary_encode(null_encoding="encode")
    return Cells(objects(encoded.dictionary.to_pylist()), _arrow_index(encoded.indices))


def _read_text(chunks: Any) -> Cells:
    array = (
        chunks.chunk(0) if chunks.num_chunks == 1 else chunks.cast("large_string").combine_chunks()
    )
    validity, offsets, data = (np.frombuffer(one or b"", np.uint8) for one in array.buffers())
    width = np.dtype(np.int32 if str(array.type) == "string" else np.int64)
    offsets = np.frombuffer(offsets, width, len(array) + 1, array.offset * width.itemsize)
    validity = validity if array.null_count else validity[:0]
    texts, index = factorize_text(np.require(offsets, None, "A"), data, validity, array.offset)
    return Cells(objects(texts), index, is_text=True)


def _read_dictionary(array: Any) -> Cells:
    levels: list[Any] = [None]
    indexes, last, start = [], None, 0
    for chunk in array.chunks:
        if last is None or not chunk.dictionary.equals(last):
            last, start = chunk.dictionary, len(levels)
            levels += _arrow_objects(last)
        index = _arrow_index(chunk.indices.cast("int64"))
        indexes.append(np.where(index < 0, 0, index + start))
    present, index = compact(np.concatenate(indexes), len(levels))
    return Cells(objects(levels)[present], index, True)


def _arrow_index(indices: Any) -> NDArray[np.intp]:
    return np.asarray(indices.fill_null(-1) if indices.null_count else indices, np.intp)


def _arrow_objects(array: Any) -> list[Any]:
    if str(array.type).endswith("string"):  # by far the quicker way
        return array.to_numpy(zero_copy_only=False).tolist()
    return array.to_pandas().tolist() if _is_from_pandas(array.type) else array.to_pylist()


def _is_from_pandas(kind: Any) -> bool:
    """Whether an Arrow type holds periods or intervals, whose storage means nothing alone."""
    return getattr(kind, "extension_name", "").startswith("pandas.")


def _read_polars(series: Any, name: Any, as_nominal: bool) -> Cells:
    pl, dtype = nw.dependencies.get_polars(), series.dtype
    if series.null_count() == len(series):
        return _empty(len(series))
    if dtype.is_float() or (dtype.is_integer() and not as_nominal):
        # NumPy has no 128 bits, and beside a null polars would make short integers float32.
        is_cast = dtype.is_integer() and ("128" in str(dtype) or series.null_count())
        return Cells((series.cast(float) if is_cast else series).to_numpy())
    if dtype == pl.Time:
        return _times(series.to_physical().cast(pl.Duration("ns")), name)
    if dtype.is_temporal():
        return _dates(series.to_numpy(), name, getattr(dtype, "time_zone", None))
    if dtype.is_nested():
        raise _nested_error(name)
    if dtype == pl.Boolean and not series.null_count():
        return Cells(series.to_numpy())
    is_categorical = dtype in (pl.Categorical, pl.Enum)
    if len(series) < _WORTH_AN_ENUM or not (is_categorical or dtype == pl.String):
        return Cells(objects(series.to_list()), None, is_categorical)
    distinct = series.drop_nulls().unique(maintain_order=True).cast(pl.String)
    index = series.cast(pl.Enum(distinct)).to_physical().cast(int).fill_null(-1).to_numpy()
    return _factorized(distinct.to_list(), index)._replace(is_categorical=is_categorical)


def _factorized(distinct: list[Any], index: NDArray[Any]) -> Cells:
    """An index of -1 is a missing value."""
    index = index.astype(np.intp, copy=False)
    if index.min() < 0:
        return Cells(objects([None, *distinct]), index + 1)
    return Cells(objects(distinct), index)


def _dates(values: NDArray[Any], name: Any, zone: str | None) -> Cells:
    seconds, time = array_seconds(values, name)
    return Cells(seconds, time=time._replace(zone=zone))


def _times(since_midnight: Any, name: Any) -> Cells:
    return Cells(array_seconds(since_midnight.to_numpy(), name)[0], time=TimeType(ColumnKind.TIME))


def _empty(n_rows: int) -> Cells:
    """A reader gives an empty column whatever type it likes."""
    return Cells(np.full(n_rows, np.nan, np.float32))


def _nested_error(name: Any) -> TypeError:
    return TypeError(f"Column {name!r} holds lists or records; give each item its own column.")
