"""Python and NumPy values as strict JSON, and back with the same types.

What JSON lacks is an object with one key, a tag that starts with "$". Estimators are left to the
caller.
"""

import math
import re
from collections.abc import Callable, KeysView, Mapping, ValuesView
from datetime import date, datetime
from decimal import Decimal
from fractions import Fraction
from importlib import import_module
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray
from sklearn.frozen import FrozenEstimator

from csboost._store import column_sum, is_column_sum
from csboost._store.state import parameters_of

_NUMBERS = re.compile(r"bool|u?int(8|16|32|64)|float(16|32|64)")
_NOT_FINITE = {None: math.nan, "inf": math.inf, "-inf": -math.inf}
_COLLECTIONS = {"$tuple": tuple, "$set": set, "$frozenset": frozenset}
_SPLITTERS = (
    "GroupKFold",
    "GroupShuffleSplit",
    "KFold",
    "LeaveOneGroupOut",
    "LeaveOneOut",
    "LeavePGroupsOut",
    "LeavePOut",
    "PredefinedSplit",
    "RepeatedKFold",
    "RepeatedStratifiedKFold",
    "ShuffleSplit",
    "StratifiedGroupKFold",
    "StratifiedKFold",
    "StratifiedShuffleSplit",
    "TimeSeriesSplit",
)
# Tag -> the type, its JSON and the way back.
_ATOMS: dict[str, tuple[type, Callable[[Any], Any], Callable[[Any], Any]]] = {
    "$bytes": (bytes, bytes.hex, bytes.fromhex),
    "$date": (date, date.isoformat, date.fromisoformat),
    "$datetime": (datetime, datetime.isoformat, datetime.fromisoformat),
    "$decimal": (Decimal, str, lambda text: Decimal(str(text))),
    "$fraction": (Fraction, lambda x: [x.numerator, x.denominator], lambda x: Fraction(x[0], x[1])),
    "$range": (range, lambda x: [x.start, x.stop, x.step], lambda x: _range(*x)),
}
_MAX_DEPTH = 40
_MAX_PADDING = 1024  # of a text array, in characters beyond its longest text
_MAX_RANGE = 1 << 24  # a few bytes must not stand for a list that fills the memory
_MT_WORDS = 624


class UnsupportedError(Exception):
    """A value that the format cannot hold. The path to it is collected on the way out."""

    def __init__(self, value: Any) -> None:
        self.value = value
        self.path: list[str] = []


class Encoder:
    def other(self, value: Any) -> Any:
        """The JSON of a type that this module does not know."""
        raise UnsupportedError(value)

    def fields(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        found = {}
        for name, value in fields.items():
            try:
                found[name] = self.encode(value)
            except UnsupportedError as error:
                error.path.insert(0, name)
                raise
        return found

    def encode(self, value: Any) -> Any:
        kind = type(value)
        if value is None or kind in (bool, int, str):
            return value
        if kind is float:
            return value if math.isfinite(value) else {"$float": _spelt(value)}
        if kind is list or isinstance(value, KeysView | ValuesView):
            return list(map(self.encode, value))
        if kind in _COLLECTIONS.values():
            items = value if kind is tuple else sorted(value, key=repr)
            return {f"${kind.__name__}": list(map(self.encode, items))}
        if isinstance(value, Mapping):
            if all(type(key) is str and not key.startswith("$") for key in value):
                return self.fields(value)
            return {"$dict": [list(map(self.encode, pair)) for pair in value.items()]}
        for tag, (atom, write, _) in _ATOMS.items():
            if kind is atom:
                return {tag: write(value)}
        if is_column_sum(value):
            return {"$columns": {"terms": list(map(list, value.terms)), "constant": value.constant}}
        return self._from_libraries(value)

    def _from_libraries(self, value: Any) -> Any:
        kind: type = type(value)
        if isinstance(value, np.generic):
            return {"$scalar": self._array(np.asarray(value))}
        if isinstance(value, np.ma.MaskedArray):
            return {"$masked": self.encode([value.data, np.ma.getmaskarray(value)])}
        if kind is np.random.RandomState and value.get_state(False)["bit_generator"] == "MT19937":
            return {"$random_state": self.encode(list(value.get_state()[1:]))}
        if nw.dependencies.is_pandas_dataframe(value):
            labels = [axis.tolist() for axis in value.axes]
            return {"$frame": self.encode([value.to_numpy(), *labels])}
        if kind is FrozenEstimator:
            return {"$frozen": self.encode(value.estimator)}
        if hasattr(kind, "__array__"):
            return {"$array": self._array(np.asarray(value))}
        if kind.__name__ in _SPLITTERS and kind is _splitter(kind.__name__):
            # A repeated splitter keeps the arguments of its inner one apart.
            known = vars(value) | getattr(value, "cvargs", {})
            arguments = {name: known[name] for name in parameters_of(kind)}
            return {"$splitter": {"class": kind.__name__, "parameters": self.fields(arguments)}}
        return self.other(value)

    def _array(self, array: NDArray[Any]) -> dict[str, Any]:
        dtype, flat = array.dtype.name, array.ravel()
        values = flat.tolist()
        if array.dtype.kind == "O":
            values = self.encode(values)
        elif array.dtype.kind == "U":
            dtype = f"U{min(array.itemsize // 4, _longest(values) + _MAX_PADDING)}"
        elif not _NUMBERS.fullmatch(dtype):
            raise UnsupportedError(array.dtype)
        elif array.dtype.kind == "f":
            for at in np.flatnonzero(~np.isfinite(flat)).tolist():
                values[at] = _spelt(values[at])
        return {"dtype": dtype, "shape": list(array.shape), "values": values}


class Decoder:
    """Raises one of MALFORMED on what no Encoder wrote, and allocates in proportion to `size`."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._characters_left = (1 << 22) + 16 * size
        self._depth = 0

    def other(self, tag: str, content: Any) -> Any:
        """The value of a tag that this module does not know."""
        raise ValueError(f"the tag {tag!r:.40} is unknown")

    def decode(self, data: Any) -> Any:
        if not isinstance(data, list | dict):
            return data
        self._depth += 1
        if self._depth > _MAX_DEPTH:
            raise ValueError("it is nested too deeply")
        if isinstance(data, list):
            value: Any = list(map(self.decode, data))
        elif len(data) == 1 and (tag := next(iter(data))).startswith("$"):
            value = self._tagged(tag, data[tag])
        else:
            value = {key: self.decode(item) for key, item in data.items()}
        self._depth -= 1
        return value

    def _tagged(self, tag: str, content: Any) -> Any:
        if tag == "$array":
            return self._array(**content)
        if tag == "$scalar":
            return self._array(**content).reshape(())[()]
        if tag == "$float":
            return _NOT_FINITE[content]
        if tag == "$columns":
            return column_sum(**content)
        if tag in _ATOMS:
            return _ATOMS[tag][2](content)
        if tag in _COLLECTIONS:
            return _COLLECTIONS[tag](self._list(content))
        if tag == "$dict":
            return dict(map(self._list, content))
        if tag == "$masked":
            data, mask = self._list(content)
            if (_as_array(data).shape, bool) != (_as_array(mask).shape, mask.dtype):
                raise ValueError("an array's mask does not fit it")
            return np.ma.MaskedArray(data, mask=mask)
        if tag == "$frozen":
            return FrozenEstimator(self.decode(content))
        if tag == "$random_state":
            return _random_state(*self._list(content))
        if tag == "$frame":
            values, index, columns = self._list(content)
            if _as_array(values).shape != (len(index), len(columns)):
                raise ValueError("a table's labels do not fit its values")
            return import_module("pandas").DataFrame(values, index, columns)
        if tag == "$splitter" and content["class"] in _SPLITTERS:
            arguments = self.decode(content["parameters"])
            if "test_fold" in arguments:
                _as_array(arguments["test_fold"])
            return _splitter(content["class"])(**arguments)
        return self.other(tag, content)

    def _list(self, content: Any) -> list[Any]:
        if not isinstance(content, list):
            raise ValueError("a list is something else")
        return self.decode(content)

    def _array(self, dtype: str, shape: list[int], values: list[Any]) -> NDArray[Any]:
        is_shape = all(type(n) is int and 0 <= n <= self._size for n in shape) and len(shape) <= 4
        if not is_shape or not isinstance(values, list) or math.prod(shape) != len(values):
            raise ValueError("an array's values do not fill its shape")
        if dtype == "object":
            return np.fromiter(map(self.decode, values), object, len(values)).reshape(shape)
        kinds = set(map(type, values))
        if re.fullmatch(r"U\d{1,9}", dtype) and kinds <= {str}:
            width = int(dtype[1:])
            self._characters_left -= width * len(values)
            if not 0 <= width - _longest(values) <= _MAX_PADDING or self._characters_left < 0:
                raise ValueError("an array of text has the wrong width")
        elif not _NUMBERS.fullmatch(dtype):
            raise ValueError(f"an array cannot be of the type {dtype!r:.40}")
        elif dtype.startswith("float") and kinds <= {float, int, str, type(None)}:
            if str in kinds:
                values = [_NOT_FINITE[x] if type(x) is str else x for x in values]
        elif not kinds <= {bool if dtype == "bool" else int}:
            raise ValueError(f"an array of {dtype} holds something else")
        elif values and dtype != "bool":
            limits = np.iinfo(dtype)  # NumPy 1 would wrap round what is outside them
            if not limits.min <= min(values) <= max(values) <= limits.max:
                raise ValueError(f"an array of {dtype} holds a number out of its range")
        with np.errstate(over="raise"):
            return np.array(values, dtype).reshape(shape)


# What Python and NumPy raise on being handed the wrong thing.
MALFORMED = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError)


def _spelt(number: float) -> str | None:
    return None if math.isnan(number) else str(number)


def _range(start: int, stop: int, step: int) -> range:
    numbers = range(start, stop, step)
    if len(numbers) > _MAX_RANGE:
        raise ValueError("a range is too long")
    return numbers


def _longest(texts: list[str]) -> int:
    return max(map(len, texts), default=0)


def _as_array(value: Any) -> NDArray[Any]:
    if type(value) is not np.ndarray:
        raise ValueError("an array is something else")
    return value


def _splitter(name: str) -> type:
    return getattr(import_module("sklearn.model_selection"), name)


def _random_state(key: Any, position: int, has_gauss: int, gauss: float) -> np.random.RandomState:
    # NumPy takes any position, and then reads outside the key.
    if _as_array(key).shape != (_MT_WORDS,) or not key[1:].any() or not 0 <= position <= _MT_WORDS:
        raise ValueError("a RandomState has no valid state")
    generator = np.random.RandomState(0)
    generator.set_state(("MT19937", key, position, has_gauss, gauss))
    return generator
