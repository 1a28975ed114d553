"""Checks and encodes what comes with each row: its label, its weight and its cost."""

from collections import Counter
from collections.abc import Iterator
from numbers import Integral, Real
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse
from sklearn.utils import column_or_1d

from csboost._data.spelling import Spellings, merge_spellings

_MAX_SUM = 1e100  # so that a product of weights and costs cannot overflow
_BLOCK = 1 << 16  # rows encoded at a time, so that temporaries stay in cache


def check_row_values(
    values: ArrayLike, n_rows: int, name: str, *, allow_all_zero: bool = False
) -> NDArray[np.float64]:
    """Return one finite, non-negative number per row, in a new array."""
    array = check_row_numbers(values, n_rows, name)
    bad = ~np.isfinite(array) | (array < 0)
    if bad.any():
        row = int(bad.argmax())
        raise ValueError(
            f"{name} must be finite and not negative, but row {row} holds {array[row]}."
        )
    largest = array.max(initial=0.0)
    if largest == 0 and not allow_all_zero:
        raise ValueError(f"{name} is zero in every row; at least one value must be positive.")
    if largest > _MAX_SUM or array.sum() > _MAX_SUM:
        raise ValueError(f"{name} sums to more than {_MAX_SUM:g}; scale it down.")
    return array


def check_row_numbers(values: ArrayLike, n_rows: int, name: str) -> NDArray[np.float64]:
    """Return one number per row, of any sign but not missing, in a new array."""
    array = _to_array(values, name)
    if array.shape != (n_rows,):
        raise ValueError(
            f"{name} must hold one value per row, shape ({n_rows},); got shape {array.shape}."
        )
    _refuse_missing(array, name)
    if array.dtype.kind not in "biufO":
        raise ValueError(f"{name} must hold numbers; got dtype {array.dtype}.")
    try:
        with np.errstate(over="raise"):
            return array.astype(np.float64)
    except (TypeError, ValueError, ArithmeticError) as error:
        raise ValueError(f"{name} must hold numbers: {error}.") from None


def check_labels(y: Any, n_rows: int | None = None, *, name: str = "y") -> NDArray[Any]:
    """Return class labels as a 1-D array of their own type, which may share memory with y.

    A rare spelling of a label becomes the usual one.
    """
    labels = check_raw_labels(y, n_rows, name=name)
    if labels.dtype.kind not in "UO":
        return labels
    counts: Counter[Any] = Counter()
    for rows in _blocks(labels):
        counts.update(labels[rows].tolist())
    if not (usual := usual_labels(counts)):
        return labels
    return np.array([usual.get(label, label) for label in labels.tolist()], labels.dtype)


def usual_labels(counts: dict[Any, Any]) -> dict[str, str]:
    """From each rare spelling among some labels to the usual one."""
    return merge_spellings(counts) if isinstance(next(iter(counts), None), str) else {}


def class_positions(labels: list[Any], classes: NDArray[Any]) -> list[int | None]:
    """The position in `classes` of each distinct label, however it is spelt, or None."""
    position = {label: k for k, label in enumerate(classes.tolist())}
    spellings = Spellings(label for label in position if isinstance(label, str))
    return [
        position.get(
            spellings.find(label) if type(label) is str and label not in position else label
        )
        for label in labels
    ]


def check_raw_labels(y: Any, n_rows: int | None = None, *, name: str = "y") -> NDArray[Any]:
    """As `check_labels`, but in their own spellings: for rows that are not all of a fit's."""
    if y is None:
        raise ValueError(
            f"This method requires {name} to be passed, but the target {name} is None."
        )
    labels = _to_array(y, name)
    if labels.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} must hold class labels.")
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = column_or_1d(labels, warn=True)
    if labels.ndim != 1:
        raise ValueError(f"{name} should be a 1d array of labels; got shape {labels.shape}.")
    if n_rows is not None and len(labels) != n_rows:
        raise ValueError(
            f"Found input variables with inconsistent numbers of samples: {name} has "
            f"{len(labels)} labels for {n_rows} rows."
        )
    if labels.dtype.kind == "S":
        labels = labels.astype(object)
    if labels.dtype.kind == "O":
        labels = _narrow(labels, name)
    if labels.dtype.kind == "f":
        _refuse_non_integers(labels, name)
    elif labels.dtype.kind not in "biuUO":
        raise ValueError(
            f"Unknown label type: {labels.dtype}. {name} must hold text, integers or booleans."
        )
    elif labels.dtype.kind in "UO" and (blank := labels == "").any():
        raise _missing(name, int(blank.argmax()))
    return labels


def encode_labels(labels: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.int32]]:
    """Return the sorted classes of checked labels, and each row's index among them."""
    codes = np.empty(len(labels), dtype=np.int32)
    if len(labels) == 0:
        return labels.copy(), codes
    if labels.dtype.kind in "UO":
        names = sorted(set().union(*(labels[rows].tolist() for rows in _blocks(labels))))
        code_of = {label: code for code, label in enumerate(names)}.__getitem__
        for rows in _blocks(labels):
            codes[rows] = np.fromiter(map(code_of, labels[rows].tolist()), dtype=np.int32)
        return np.array(names, dtype=labels.dtype), codes

    low, high = labels.min(), labels.max()
    is_high = labels == high
    if low != high and (is_high | (labels == low)).all():
        codes[:] = is_high
        return np.array([low, high], dtype=labels.dtype), codes
    classes = np.unique(np.concatenate([_distinct(labels[rows]) for rows in _blocks(labels)]))
    for rows in _blocks(labels):
        codes[rows] = np.searchsorted(classes, labels[rows])
    return classes, codes


def _blocks(array: NDArray[Any]) -> Iterator[slice]:
    return (slice(start, start + _BLOCK) for start in range(0, len(array), _BLOCK))


def _distinct(numbers: NDArray[Any]) -> NDArray[Any]:
    # On few distinct values a vectorised sort is several times faster than np.unique's hashing.
    ordered = np.sort(numbers)
    return ordered[np.append(True, ordered[1:] != ordered[:-1])]


def _to_array(values: Any, name: str) -> NDArray[Any]:
    """Convert to NumPy, refusing what the conversion would hide."""
    if issparse(values):
        raise ValueError(f"{name} is sparse; pass a dense 1d array.")
    # NumPy drops a mask, and Arrow turns a dictionary column's nulls into one of its values.
    if np.ma.is_masked(values):
        raise _missing(name, int(np.nonzero(np.ma.getmaskarray(np.ma.atleast_1d(values)))[0][0]))
    if nw.dependencies.is_pyarrow_table(values) and values.num_columns == 1:
        return _to_array(values.column(0), name)[:, np.newaxis]
    if nw.dependencies.is_pyarrow_chunked_array(values) and values.null_count:
        raise _missing(name, int(np.argmax(np.asarray(values.is_null()))))
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{name} should be a 1d array: {error}") from None
    if array.dtype.kind == "U" and isinstance(values, list | tuple):
        # NumPy has made text of any numbers and NaNs among the strings.
        cells = np.array(values, dtype=object)
        if not all(issubclass(kind, str) for kind in set(map(type, cells.flat))):
            return cells
    return array.astype(object) if array.dtype.kind == "T" else array


def _missing(name: str, row: int) -> ValueError:
    return ValueError(
        f"{name} contains NaN or another missing value, first in row {row}; "
        "drop or fill in those rows."
    )


def _is_missing(cell: Any) -> bool:
    try:
        return cell is None or bool(cell != cell)
    except (TypeError, ArithmeticError):  # pandas.NA has no truth value, nor has a signalling NaN
        return True
    except ValueError:  # nor has an array, which is refused later for its type
        return False


def _refuse_missing(array: NDArray[Any], name: str) -> None:
    if array.dtype.kind == "f":
        missing = np.isnan(array)
    elif array.dtype.kind == "O":
        missing = np.fromiter(map(_is_missing, array), dtype=bool, count=len(array))
    else:
        return
    if missing.any():
        raise _missing(name, int(missing.argmax()))


def _refuse_non_integers(labels: NDArray[Any], name: str) -> None:
    _refuse_missing(labels, name)
    if np.isinf(labels).any():
        raise ValueError(f"{name} contains infinity, first in row {np.isinf(labels).argmax()}.")
    fractional = labels != np.floor(labels)
    if fractional.any():
        raise ValueError(
            f"Unknown label type: continuous. {name} must hold class labels, but row "
            f"{fractional.argmax()} holds {labels[fractional.argmax()]}."
        )


def _narrow(labels: NDArray[np.object_], name: str) -> NDArray[Any]:
    """Make text of bytes, and give numbers or booleans held as objects their own dtype."""
    kinds = set(map(type, labels))
    if all(issubclass(kind, str) for kind in kinds):
        return labels
    _refuse_missing(labels, name)
    if all(issubclass(kind, Real | np.bool_) for kind in kinds):
        numbers = np.array(labels.tolist())
        # What has no dtype is too large for one, or a fraction.
        if numbers.dtype.kind != "O" or all(issubclass(kind, Integral) for kind in kinds):
            return numbers
    if all(issubclass(kind, bytes) for kind in kinds):
        texts = {label: label.decode("utf-8", "backslashreplace") for label in set(labels)}
        return np.array(list(map(texts.get, labels)), object)
    found = " and ".join(sorted(kind.__name__ for kind in kinds))
    raise ValueError(
        f"Unknown label type: {name} holds {'mixed types, ' if len(kinds) > 1 else ''}{found}. "
        "Labels must be all text, all integers or all booleans."
    )
