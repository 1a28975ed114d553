"""Arrays that are stored in a smaller type where that holds them exactly."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from csboost._store.field_checks import array
from csboost._utils.typing import Fields


def narrowed(values: NDArray[Any], dtype: type) -> NDArray[Any]:
    with np.errstate(over="ignore"):
        narrow: NDArray[Any] = values.astype(dtype)
    return narrow if (narrow == values).all() else values


def either_array(
    fields: Fields, name: str, narrow: type, wide: type, *shape: int | None
) -> NDArray[Any]:
    """A checked field, of either type."""
    is_narrow = getattr(fields[name], "dtype", None) == narrow
    return array(fields, name, narrow if is_narrow else wide, *shape)
