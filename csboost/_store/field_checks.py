"""The checks on one field of a saved estimator."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from csboost._utils.typing import Fields

# Beyond any weight or score that a fit can give, and far enough from overflow to add up.
_LARGEST = 1e250


def require(holds: Any, fault: str) -> None:
    if not holds:
        raise ValueError(fault)


def check_keys(fields: Any, names: Any, what: str) -> None:
    require(type(fields) is dict, f"{what} is not an object")
    wrong = sorted(map(str, fields.keys() ^ set(names)))
    require(not wrong, f"{what} has unknown or missing fields, {wrong!s:.100}")


def array(fields: Fields, name: str, dtype: Any, *shape: int | None) -> NDArray[Any]:
    """One field, of this type and shape. A length of None is any."""
    value = fields[name]
    require(
        type(value) is np.ndarray and value.dtype == dtype,
        f"{name} is not an array of {np.dtype(dtype).name}",
    )
    fits = value.ndim == len(shape) and all(
        wanted in (None, found) for wanted, found in zip(shape, value.shape, strict=True)
    )
    require(fits, f"{name} has the wrong shape, {value.shape}")
    return value


def finite(fields: Fields, name: str, *shape: int | None, low: float = -_LARGEST) -> NDArray[Any]:
    value = array(fields, name, np.float64, *shape)
    require(((low <= value) & (value <= _LARGEST)).all(), f"{name} holds a number out of range")
    return value
